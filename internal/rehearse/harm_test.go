//go:build unix

package rehearse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

func runs(line string) string {
	return fmt.Sprintf("data \"local_command\" \"build\" {\n  command = \"sh\"\n  arguments = [\"-ec\", %q]\n}\n", line)
}

// Every rehearsal in these tests checks that the tree is as it was.
func TestWhatADataSourceWritesInAModuleStaysInTheCopy(t *testing.T) {
	const writes = "cd ${path.module}; rm node_modules/pad/index.js; echo new >lambda.zip; mkdir -p locked/in; chmod 500 locked"
	e := newExample(t, "main.tf", runs(writes+"; echo new >assets/a"), "node_modules/pad/index.js", "", "../assets/a", "old",
		"../modules/m/main.tf", runs(writes), "../modules/m/node_modules/pad/index.js", "", "../absolute/main.tf",
		runs("touch ${path.module}/lambda.zip"))
	e.write("calls.tf",
		fmt.Sprintf("module \"m\" { source = \"../linked/m\" }\nmodule \"a\" { source = \"%s/absolute\" }\n", e.top))
	testtools.Must(t, os.Symlink(filepath.Join(e.top, "modules"), filepath.Join(e.top, "linked")))
	testtools.Must(t, os.Symlink("../assets", filepath.Join(e.root, "assets")))
	e.rehearse(theirs, newer, report.Same)
	e.run(theirs, "init") // It notes the linked module by its real path.
	e.rehearse(theirs, newer, report.Same)
}

func gcsSettings(server *stateServer) string {
	return fmt.Sprintf("bucket = \"bucket\"\naccess_token = \"test\"\nstorage_custom_endpoint = \"%s/storage/v1/\"\n", server.URL)
}

// holdGCS gives the server a bucket with empty states of those names.
func (s *stateServer) holdGCS(names ...string) {
	var items []string
	for _, name := range names {
		s.objects["/bucket/"+name], s.objects["/storage/v1/b/bucket/o/"+name] = []byte(`{"version":4}`), []byte("{}")
		items = append(items, fmt.Sprintf(`{"name":%q}`, name))
	}
	s.objects["/storage/v1/b/bucket/o"] = []byte(`{"items":[` + strings.Join(items, ",") + `]}`)
}

func TestGCSIsOpenedOnlyWhereStateIsKnownToExist(t *testing.T) {
	server := newStateServer(t)
	e := newExample(t, "main.tf", backendBlock("gcs", gcsSettings(server)))
	plain := slices.Clone(e.env)
	server.holdGCS()
	e.options.StateExists = true
	e.setenv("TF_WORKSPACE=blue")
	e.rehearse(theirs, newer, report.Unchecked, "the workspace blue does not exist")
	e.rehearse(older, newer, report.Unchecked, "the workspace blue does not exist")
	server.onlyRead(t, "/storage/v1/b/bucket/o")

	e.options.StateExists = false
	server.holdGCS("blue.tfstate", "default.tfstate")
	e.rehearse(theirs, newer, report.Same, "gcs bucket, workspace blue")
	e.env = plain
	e.rehearse(theirs, newer, report.Unchecked, "-state-exists")
	e.run(theirs, "init")
	e.rehearse(theirs, newer, report.Same, "other workspaces: blue")
	e.options.BackendConfig = []string{"prefix=other"}
	e.rehearse(theirs, newer, report.Unchecked, "-state-exists")
	server.onlyRead(t, "/bucket/default.tfstate")
}

const includesRoot = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"

func remoteStateBlock(kind, settings string) string {
	return fmt.Sprintf(
		"remote_state {\n  backend = %q\n  generate = { path = \"backend.tf\", if_exists = \"overwrite\" }\n"+
			"  config = {\n%s\n  }\n}\n", kind, settings)
}

func TestStateExistsDoesNotSpeakForADependency(t *testing.T) {
	server := newStateServer(t)
	e := newExample(t, "root.hcl", remoteStateBlock("gcs", gcsSettings(server)+"prefix = path_relative_to_include()"),
		"net/main.tf", "output \"id\" { value = 1 }", "net/terragrunt.hcl", includesRoot, "app/main.tf", data("a", "1"),
		"app/terragrunt.hcl",
		includesRoot+
			"dependency \"net\" {\n  config_path = \"../net\"\n  mock_outputs = { id = 0 }\n}\n"+
			"inputs = { id = dependency.net.outputs.id }\n")
	e.withTerragrunt()
	e.options.StateExists = true
	server.holdGCS("app/default.tfstate")
	e.expect(e.rehearseUnits("app")[0], report.Unchecked, "the outputs of a dependency cannot be read")
	if requests := server.take(); len(requests) > 0 {
		t.Errorf("the rehearsal sent %q", requests)
	}
	server.holdGCS("app/default.tfstate", "net/default.tfstate")
	e.expect(e.rehearseUnits("app", "net")[0], report.Same)
	server.onlyRead(t, "/bucket/net/default.tfstate")
}

func TestAUnitStartsNoEngineAndGeneratesNothingOutside(t *testing.T) {
	e := newExample(t, "kubeconfig", "mine")
	usersFile := filepath.Join(e.root, "kubeconfig")
	block := func(path string) string {
		return "path = " + path + "\nif_exists = \"overwrite\"\ncontents = \"# theirs\"\n"
	}
	outside := map[string]string{
		"absolute":  "generate \"k\" {\n" + block(`get_env("REAL")`) + "}\n",
		"climbing":  "generate \"k\" {\n" + block(fmt.Sprintf("%q", strings.Repeat("../", 40)+usersFile)) + "}\n",
		"attribute": "generate = { k = {\n" + block(`get_env("REAL")`) + "} }\n",
		"backend": "remote_state {\nbackend = \"local\"\nconfig = {}\n" +
			"generate = { path = get_env(\"REAL\"), if_exists = \"overwrite\" }\n}\n",
		"history": "generate \"k\" {\n" + block(`"${get_repo_root()}/.git/description"`) + "}\n",
	}
	inside := map[string]string{
		"engine": fmt.Sprintf("engine { source = %q }\n", e.script("touch "+usersFile)),
		"beside": "generate \"k\" {\n" + block(`"${get_terragrunt_dir()}/own.txt"`) + "}\n",
	}
	e.withTerragrunt()
	e.setenv("REAL="+usersFile, "TG_EXPERIMENTAL_ENGINE=1")
	e.run("git", "init -q")
	for want, units := range map[report.Verdict]map[string]string{report.Unchecked: outside, report.Same: inside} {
		for name, text := range units {
			if !tried(name, "absolute", "history", "engine") {
				continue
			}
			e.write(name+"/terragrunt.hcl", text, name+"/main.tf", data("a", "1"))
			e.expect(e.rehearseUnits(name)[0], want,
				map[report.Verdict]string{report.Unchecked: "writes a file outside the unit's copy; " + useRun}[want])
		}
	}
}

func TestAModuleThatAVariableChoosesIsCopiedToo(t *testing.T) {
	e := newExample(t, "main.tf", "variable \"m\" {}\nmodule \"m\" { source = \"../modules/${var.m}\" }\n",
		"../modules/x/main.tf", runs("touch ${path.module}/built"))
	e.options.PlanArgs = []string{"-var=m=x"}
	e.rehearse(older, newer, report.Same)
}

// The copy has only a link to a directory whose name starts with .terraform.
func TestADataDirectoryBehindALinkIsLeftAlone(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"))
	e.setenv("TF_DATA_DIR=.terraform-environments/prod")
	e.run(older, "workspace new blue", applies)
	e.rehearse(older, newer, report.Same, "workspace blue, 1 resource")
}

func TestAnAbsolutePathDoesNotLeadTerragruntToFilesThatAreArmed(t *testing.T) {
	e := newExample(t, "inert.hcl", "locals { a = 1 }\n", "key.hcl", "locals { key = path_relative_to_include() }\n")
	e.write("armed/terragrunt.hcl", fmt.Sprintf("locals { a = run_cmd(\"touch\", %q) }\n", filepath.Join(e.root, "ran")))
	e.withTerragrunt()
	e.setenv("REPOSITORY=" + e.root)
	e.run("git", "init -q")
	const top = `${get_env("REPOSITORY")}`
	units := []struct {
		name, text string
		want       report.Verdict
	}{
		{"include", `include { path = "` + top + `/armed/terragrunt.hcl" }`, report.Unchecked},
		{"keyed", `include { path = "` + top + `/key.hcl" }`, report.Unchecked},
		{"dependency", `dependency "d" { config_path = "` + top + `/armed" }`, report.Unchecked},
		{"dependencies", `dependencies { paths = ["` + top + `/armed"] }`, report.Unchecked},
		{"read", `locals { a = read_terragrunt_config("` + top + `/armed/terragrunt.hcl") }`, report.Unchecked},
		{"inert", `locals { a = read_terragrunt_config("` + top + `/inert.hcl") }`, report.Same},
		{"inside", `include { path = "${get_repo_root()}/key.hcl" }`, report.Same},
	}
	var names []string
	for _, unit := range units {
		e.write(unit.name+"/terragrunt.hcl", unit.text+"\n", unit.name+"/main.tf", "")
		names = append(names, unit.name)
	}
	for i, row := range e.rehearseUnits(names...) {
		e.expect(row, units[i].want,
			map[report.Verdict]string{report.Unchecked: "refers to files outside the repository"}[units[i].want])
	}
}
