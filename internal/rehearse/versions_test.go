//go:build unix

package rehearse

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/lockfile"
)

const terraform013 = "terraform-0.13.7"

func TestTerraform013PlansWhatOpenTofuDoes(t *testing.T) {
	const main = `
variable "v" { default = "a" }
resource "random_password" "p" { length = 8 }
resource "null_resource" "n" { triggers = { v = var.v } }
locals { name = null_resource.n.triggers.v }
data "local_file" "f" { filename = "${local.name}.txt" }
output "text" { value = data.local_file.f.content }
output "partly_known" { value = [var.v, null_resource.n.id] }
output "nothing" { value = null }
output "secret" {
  value     = random_password.p.result
  sensitive = true
}
`
	server := newStateServer(t)
	backend := backendBlock("http", fmt.Sprintf("address = \"%s/state\"\nlock_address = \"%[1]s/lock\"", server.URL))
	e := newExample(t, "main.tf", main+backend, "a.txt", "a", "b.txt", "b", "more.tf", `output "o" { value = 1 }`)
	e.run(terraform013, "init", applies)
	server.take()
	e.rehearse(terraform013, newer, report.Same, "0 changes")
	e.options.PlanArgs = []string{"-var=v=b"}
	e.write("more.tofu", `output "o" { value = 2 }`)
	if got := e.rehearse(terraform013, newer, report.Differs).Details(); len(got) != 1 ||
		got[0] != "output.o: update, differs in value" {
		t.Errorf("got %q", got)
	}
	server.onlyRead(t, "/state")
}

// publishNull puts the null provider in a mirror of the test's own, as acme/null, in both registries.
func (e *example) publishNull(version string) {
	mirror := filepath.Join(e.env.Get("HOME"), "mirror")
	packages, _ := filepath.Glob(filepath.Join(testtools.Need(e, "providers"), terraformHost, "hashicorp/null/*"))
	for _, host := range []string{terraformHost, openTofuHost} {
		testtools.Must(e, sandbox.CopyTree(packages[0], filepath.Join(mirror, host, "acme/null", version)))
	}
	testtools.Write(e, mirror, "cli.tfrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror))
	e.setenv("TF_CLI_CONFIG_FILE=" + filepath.Join(mirror, "cli.tfrc"))
}

func TestAProviderThatTerraform013HasKeptIsNamedIfItJumps(t *testing.T) {
	e := newExample(t, "main.tf", needs("acme/null")+`resource "null_resource" "a" {}`)
	e.publishNull("1.0.0")
	e.run(terraform013, "init")
	e.publishNull("2.0.0")
	const note = "provider acme/null goes from 1.0.0 to 2.0.0"
	e.rehearse(terraform013, newer, report.Same, note)
	e.write("more.tofu", `resource "null_dropped" "a" {}`)
	e.rehearse(terraform013, newer, report.Fails, note)
}

func TestALockFileGetsNoHashFromItsNeighbour(t *testing.T) {
	main := needs("acme/null") + `resource "null_resource" "a" {}`
	e := newExample(t, "a/main.tf", main, "b/main.tf", main)
	e.publishNull("1.0.0")
	e.run(newer, "-chdir=a init")
	e.remove("a/.terraform")
	locked, otherPlatform := testtools.Read(t, e.root, "a", lockfile.Name), "h1:"+strings.Repeat("A", 43)+"="
	e.write("a/"+lockfile.Name, strings.Replace(locked, `"h1:`, `"`+otherPlatform+`", "h1:`, 1))
	e.write("b/"+lockfile.Name,
		string(sandbox.LockEntries{openTofuHost + "acme/null": {Version: "1.0.0", Hashes: []string{otherPlatform}}}.Text()))
	e.options.Parallel = 1
	rows := e.rehearseAll(theirs, newer, "a", "b")
	e.expect(rows[0], report.Same)
	e.expect(rows[1], report.Fails, "acme/null", "checksums")
}

// The script refuses what Terraform 0.15.0 to 1.0.9 do.
func TestInitGetsNoFlagThatTerraform1Lacks(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"))
	old := binary(t, theirs)
	old.Path = e.script(`case "$* $TF_CLI_ARGS_init" in init*-lock*) exit 1;; esac; exec ` + old.Path + ` "$@"`)
	e.expect(e.rehearseWith([2]Program{old, binary(t, newer)}, ".")[0], report.Same)
}

func TestTerraform013CreatesNoWorkspace(t *testing.T) {
	testtools.NeedLong(t)
	server := newStateServer(t)
	e := newExample(t, "main.tf", backendBlock("s3", fmt.Sprintf(`
bucket = "bucket"
key = "state"
region = "us-east-1"
access_key = "test"
secret_key = "SECRET"
endpoint = %q
force_path_style = true
skip_credentials_validation = true
skip_metadata_api_check = true`, server.URL)))
	e.setenv("TF_WORKSPACE=missing")
	e.rehearse(terraform013, newer, report.Unchecked, "the workspace missing does not exist")
	server.onlyRead(t, "/bucket")
}
