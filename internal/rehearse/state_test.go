package rehearse

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

const applies = "apply -auto-approve"

func TestLocalStateIsReadInTheSelectedWorkspace(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "terraform.workspace")+data("old", "1"))
	e.run(theirs, "init", "workspace new blue", applies)
	e.write("main.tf", data("a", "terraform.workspace")+"removed {\n  from = terraform_data.old\n}\n")
	e.setenv("TF_LOG=trace", "TF_LOG_PATH="+filepath.Join(e.root, "log"), "TF_CLI_ARGS_init=-upgrade -migrate-state -force-copy",
		"TF_CLI_ARGS_plan=-lock=true -out="+filepath.Join(e.root, "saved"),
		"TF_CLI_ARGS_show=-json-into="+filepath.Join(e.root, "shown"))
	result := e.rehearse(theirs, newer, report.Differs, "terraform_data.old: delete → forget\n", "(1 change planned)")
	if len(result.Differences) != 1 {
		t.Errorf("got %+v", result.Differences)
	}
}

// init would move terraform.tfstate to the backend's path, and then erase it.
func TestALocalBackendMigratesNothing(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"))
	e.run(older, applies)
	e.write("backend.tf", backendBlock("local", `path = "./terraform.tfstate"`), "../states/.keep", "")
	e.rehearse(older, newer, report.Same, "0 changes")
	e.write("backend.tf", backendBlock("local", `path = "../states/root.tfstate"`+"\n"+`workspace_dir = "../states"`))
	e.setenv("TF_WORKSPACE=missing")
	e.rehearse(older, newer, report.Unchecked, "the workspace missing does not exist")
}

func TestHTTPStateIsOnlyRead(t *testing.T) {
	server := newStateServer(t)
	e := newExample(t, "main.tf",
		data("a", "1")+backendBlock("http", fmt.Sprintf("address = \"%s/wrong\"\nlock_address = \"%[1]s/lock\"", server.URL)))
	e.run(theirs, "init -backend-config=address="+server.URL+
		"/state -backend-config=username=u -backend-config=password=${SECRET}", applies)
	server.take()
	e.rehearse(theirs, older, report.Same, "0 changes")
	server.onlyRead(t, "/state")

	// Where there is no state yet, init would copy the local one there.
	e.write("terraform.tfstate", string(server.objects["/state"]))
	e.options.BackendConfig = []string{"address=" + server.URL + "/empty"}
	e.rehearse(older, newer, report.Same, "1 change")
	server.onlyRead(t, "/empty")

	server.Close()
	e.options.BackendConfig = []string{"address=" + server.URL + "/SECRET", "retry_max=0"}
	e.rehearse(older, newer, report.Unchecked, "OpenTofu 1.9.1 fails at init", "connection refused")
	e.rehearse(theirs, newer, report.Unchecked, "fails at init", "connection refused")
}

func s3Settings(server *stateServer) string {
	return fmt.Sprintf(`
bucket = "bucket"
region = "us-east-1"
access_key = "test"
secret_key = "SECRET"
dynamodb_table = "locks"
endpoints = { s3 = %q, dynamodb = %[1]q }
use_path_style = true
skip_credentials_validation = true
skip_requesting_account_id = true
skip_metadata_api_check = true
skip_s3_checksum = true
`, server.URL)
}

func TestS3StateIsOnlyRead(t *testing.T) {
	server := newStateServer(t)
	e := newExample(t, "main.tf", data("a", "1")+backendBlock("s3", ""), "s3.tfbackend", `key = "state"`+s3Settings(server))
	e.run(theirs, "init -backend-config=s3.tfbackend", "workspace new blue", applies)
	server.take()
	e.rehearse(theirs, newer, report.Same, "0 changes")
	server.onlyRead(t, "/bucket/env:/blue/state")

	// The backend creates a workspace when it opens one: here beside another, and then as the first.
	e.setenv("TF_WORKSPACE=missing")
	e.rehearse(older, newer, report.Unchecked, "does not exist")
	server.onlyRead(t, "/bucket")
	clear(server.objects)
	e.rehearse(theirs, newer, report.Unchecked, "the workspace missing does not exist")
	e.rehearse(newer, older, report.Unchecked, "the workspace missing does not exist")
	server.onlyRead(t, "/bucket")
}

func TestConsulIsNotLocked(t *testing.T) {
	server := newStateServer(t)
	e := newExample(t, "main.tf",
		data("a", "1")+backendBlock("consul", fmt.Sprintf("address = %q\npath = \"state\"\nlock = true", server.Listener.Addr())))
	e.setenv("TF_WORKSPACE=blue")
	e.rehearse(theirs, newer, report.Same)
	server.onlyRead(t, "/v1/kv/state-env:blue")
}

func TestBackendsThatWriteAreNotOpened(t *testing.T) {
	server := newStateServer(t)
	gcs := backendBlock("gcs",
		fmt.Sprintf("bucket = \"bucket\"\naccess_token = \"test\"\nstorage_custom_endpoint = \"%s/storage/v1/\"", server.URL))
	e := newExample(t,
		"gcs/main.tf", gcs, "azurerm/main.tf", backendBlock("azurerm", ""), "kubernetes/main.tf", backendBlock("kubernetes", ""),
		"masked/main.tf", "", "masked/main.tofu", gcs, "override/main.tf", backendBlock("local", ""), "override/override.tf", gcs,
		"remote/main.tf", backendBlock("remote", ""), "cloud/main.tf", "terraform {\n  cloud {}\n}\n", "other/main.tf",
		backendBlock("swift", ""),
		"broken/main.tf", "locals {\n", "empty/notes.txt", "",
		"damaged/main.tf", "", "damaged/.terraform/terraform.tfstate", "{",
		"moved/main.tf", "", "moved/.terraform/terraform.tfstate", `{"version":3,"backend":{"type":"s3","config":{}}}`,
	)
	for dir, reason := range map[string]string{
		"gcs": "-state-exists", "azurerm": "-state-exists", "kubernetes": "-state-exists", "masked": "gcs",
		"override": "gcs", "remote": "own server",
		"cloud": "own server", "other": "does not know", "broken": "a syntax error (main.tf:1)",
		"empty": "no configuration", "moved": "run init first",
		"damaged": "run init again",
	} {
		e.expect(e.rehearseAll(theirs, newer, dir)[0], report.Unchecked, reason)
	}
	e.write("broken/main.tf", "", "broken/more.tofu", gcs[:len(gcs)-2])
	e.options.StateExists = true
	e.expect(e.rehearseAll(theirs, newer, "broken")[0], report.Fails, "a syntax error (more.tofu:")
	if requests := server.take(); len(requests) > 0 {
		t.Errorf("the rehearsal sent %q", requests)
	}

	server.objects["/storage/v1/b/bucket/o"], server.objects["/bucket/default.tfstate"] = []byte("{}"), []byte(`{"version":4}`)
	server.objects["/storage/v1/b/bucket/o/default.tfstate"] = []byte("{}")
	e.expect(e.rehearseAll(theirs, newer, "gcs")[0], report.Same)
	server.onlyRead(t, "/bucket/default.tfstate")
}

func TestEncryptedStateAndPlans(t *testing.T) {
	e := newExample(t, "main.tf", data("a", `"SECRET"`)+`
variable "passphrase" {}
terraform {
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = var.passphrase
      iterations = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
    state { method = method.aes_gcm.main }
    plan { method = method.aes_gcm.main }
  }
}`)
	const passphrase = `-var=passphrase=it's-a-"SECRET"-$and\long`
	e.run(older, applies+" "+passphrase)
	e.options.PlanArgs = []string{passphrase}
	e.rehearse(older, newer, report.Same, "0 changes")
}

func TestADataDirectoryElsewhere(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"))
	e.setenv("TF_DATA_DIR=" + filepath.Join(e.top, "data"))
	e.run(older, "workspace new blue", applies)
	testtools.Must(t, os.Symlink(e.root, filepath.Join(e.top, "link")))
	e.root = filepath.Join(e.top, "link")
	e.rehearse(older, newer, report.Same, "0 changes")
}
