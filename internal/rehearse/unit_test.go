//go:build unix

package rehearse

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

const terragruntTool = "terragrunt"

func (e *example) withTerragrunt() {
	bin := e.TempDir()
	testtools.Must(e, os.Symlink(testtools.Need(e, terragruntTool), filepath.Join(bin, terragruntTool)))
	e.setenv("PATH="+bin+":/usr/bin:/bin", "TG_TF_PATH="+binary(e.T, theirs).Path, "TG_NON_INTERACTIVE=1")
}

func (e *example) rehearseUnits(dirs ...string) []report.Row {
	e.Helper()
	return e.rehearseAll(theirs, newer, dirs...)
}

func TestUnitsWithDependenciesOnlyReadTheirState(t *testing.T) {
	server := newStateServer(t)
	const unit = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n" +
		"terraform { source = \"${get_repo_root()}//module\" }\n"
	e := newExample(t,
		"module/main.tf", "variable \"a\" {}\nvariable \"b\" {}\noutput \"out\" { value = \"${var.a}${var.b}\" }\n"+
			backendBlock("s3", ""),
		"live/first/terragrunt.hcl", unit+"inputs = { a = \"SECRET\" }\n",
		"live/second/terragrunt.hcl",
		unit+"dependency \"first\" { config_path = \"../first\" }\ninputs = { a = dependency.first.outputs.out }\n",
		"live/root.hcl", fmt.Sprintf(`
remote_state {
  backend = "s3"
  config = {
    key = "${get_env("TG_OWN_PREFIX")}/${path_relative_to_include()}"
    %s
  }
}
generate "extra" {
  path      = "extra.tf"
  if_exists = "overwrite"
  contents  = "resource \"terraform_data\" \"generated\" {}"
}
terraform {
  # before_hook "off" {}
  extra_arguments "plan" {
    commands  = ["plan", "apply"]
    arguments = concat(["-var", "b=it's"], get_terraform_command() == "plan" ? ["-out=${get_terragrunt_dir()}/saved", "-lock=true"] : [])
  }
}`, s3Settings(server)))
	e.withTerragrunt()
	e.setenv("TG_OWN_PREFIX=live", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=SECRET")
	e.run("git", "init -q")
	e.run(terragruntTool, "apply --working-dir live/first -auto-approve", "apply --working-dir live/second -auto-approve")
	e.setenv("TG_BACKEND_BOOTSTRAP=1", "TG_INPUTS_DEBUG=1", "TG_REPORT_FILE="+filepath.Join(e.root, "report.csv"))
	server.take()
	e.write("module/more.tofu", data("only", "1"))
	for _, result := range e.rehearseUnits("live/first", "live/second") {
		e.expect(result, report.Differs, "(0 changes planned)", "terraform_data.only: nothing → create")
	}
	server.onlyRead(t, "/bucket/live/second")
}

func TestUnitsThatRunCommandsAreUnchecked(t *testing.T) {
	const source = "terraform {\n  source = \"../module\"\n}\n"
	e := newExample(t, "module/main.tf", data("a", "1")+"output \"out\" { value = 1 }\n", "plain/terragrunt.hcl", source)
	e.withTerragrunt()
	e.run(terragruntTool, "apply --working-dir plain -auto-approve")
	touch := fmt.Sprintf(`"touch", %q`, filepath.Join(e.root, "ran"))
	e.write(
		"hooked/terragrunt.hcl",
		strings.Replace(source, "}",
			"  before_hook \"h\" {\n    commands = [\"init\", \"plan\", \"output\"]\n    execute = ["+touch+"]\n  }\n}", 1),
		"dependent/terragrunt.hcl",
		source+"dependency \"d\" { config_path = \"../hooked\" }\ninputs = { a = dependency.d.outputs.out }\n",
		"reader/terragrunt.hcl", source+"locals { a = try(read_terragrunt_config(\"../common.txt\"), null) }\n",
		"common.txt", "locals {\n  a = run_cmd("+touch+")\n}\n",
		"own-binary/terragrunt.hcl", source+fmt.Sprintf("terraform_binary = %q\n", filepath.Join(e.root, "binary")),
		"binary", fmt.Sprintf("#!/bin/sh\nrun_cmd() { touch %s/ran; }\nrun_cmd\n", e.root),
		"its-dependent/terragrunt.hcl",
		source+"dependency \"d\" {\n  config_path = \"../own-binary\"\n  mock_outputs = { out = 1 }\n}\n"+
			"inputs = { a = dependency.d.outputs.out }\n",
		"wrong/terragrunt.hcl", source+"inputs = { a = tonumber(\"SECRET\") }\n",
	)
	testtools.Must(t, os.Chmod(filepath.Join(e.root, "binary"), 0o755))
	results := e.rehearseUnits("plain", "hooked", "dependent", "reader", "wrong", "its-dependent")
	e.expect(results[5], report.Same)
	e.expect(results[0], report.Same, "0 changes")
	e.expect(results[1], report.Unchecked, "before_hook (hooked/terragrunt.hcl:3) runs a command")
	e.expect(results[2], report.Unchecked, "before_hook (hooked/terragrunt.hcl:3)")
	e.expect(results[3], report.Unchecked, "run_cmd (common.txt:2)")
	e.expect(results[4], report.Unchecked, "terragrunt fails")
	e.setenv("PATH=/nonexistent")
	e.expect(e.rehearseUnits("plain")[0], report.Unchecked, "terragrunt is not on PATH")
}

func TestAHookThatAPlanDoesNotRunIsNoObstacle(t *testing.T) {
	e := newExample(t, "net/main.tf", "output \"id\" { value = \"n\" }\n", "app/main.tf",
		"variable \"id\" {}\n"+data("a", "var.id"),
		"net/terragrunt.hcl",
		"terraform {\n  after_hook \"say\" {\n    commands = [\"apply\"]\n    execute = [\"true\"]\n  }\n}\n",
		"app/terragrunt.hcl", "dependency \"net\" { config_path = \"../net\" }\ninputs = { id = dependency.net.outputs.id }\n")
	e.withTerragrunt()
	e.run(terragruntTool, "run --all apply")
	for _, row := range e.rehearseUnits("net", "app") {
		e.expect(row, report.Same, "0 changes")
	}
}

// Each layout keeps its state where a copy of the repository would not look.
func TestAUnitsRealStateIsFoundInEveryLayout(t *testing.T) {
	const source = "terraform { source = \"../modules//m\" }\n"
	for name, c := range map[string]struct {
		unit          string
		env, commands []string
	}{
		"in the cache":            {unit: source},
		"in its own download_dir": {unit: source + "download_dir = \"${get_repo_root()}/../downloads\"\n"},
		"in TG_DOWNLOAD_DIR":      {unit: source, env: []string{"TG_DOWNLOAD_DIR=TOP/downloads"}},
		"outside the repository":  {unit: source + remoteStateBlock("local", `path = "${get_repo_root()}/../state/a.tfstate"`)},
		"relative to the cache":   {unit: source + remoteStateBlock("local", `path = "../../../state/a.tfstate"`)},
		"named by its path": {
			unit: source + remoteStateBlock("local", `path = "${get_env("HOME")}/${get_terragrunt_dir()}.tfstate"`),
		},
		"named by -state": {unit: "terraform {\n  source = \"../modules//m\"\n  extra_arguments \"s\" {\n" +
			"    commands = [\"plan\", \"apply\"]\n" +
			"    arguments = [\"-state=${get_repo_root()}/../a.tfstate\"]\n  }\n}\n"},
		"in a selected workspace": {unit: source, commands: []string{"run --working-dir unit -- workspace new blue"}},
	} {
		if !tried(name, "relative to the cache", "in TG_DOWNLOAD_DIR") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			e := newExample(t, "modules/m/main.tf", data("a", "1"), "modules/m/old.tf", doomed, "unit/terragrunt.hcl", c.unit)
			e.withTerragrunt()
			for _, pair := range c.env {
				e.setenv(strings.Replace(pair, "TOP", e.top, 1))
			}
			e.run("git", "init -q")
			e.run(terragruntTool, append(c.commands, "apply --working-dir unit -auto-approve")...)
			e.write("modules/m/old.tf", removes)
			e.expect(e.rehearseUnits("unit")[0], report.Differs, "terraform_data.old: delete → forget", "2 resources")
		})
	}
}

func TestTheNewProgramHasToMeetTerragruntsConstraint(t *testing.T) {
	e := newExample(t, "plain/main.tf", data("a", "1"), "plain/terragrunt.hcl", "terraform_version_constraint = \">= 1.15\"\n",
		"worked-out/main.tf", data("a", "1"), "worked-out/terragrunt.hcl",
		"terraform_version_constraint = uuid() == \"\" ? \"> 1\" : \">= 1.15\"\n")
	e.withTerragrunt()
	rows := e.rehearseUnits("plain", "worked-out")
	e.expect(rows[0], report.Fails, "terraform_version_constraint is >= 1.15 (terragrunt.hcl:1)")
	e.expect(rows[1], report.Fails, "terraform_version_constraint")
}

func TestAStacksUnitsAreGeneratedAfresh(t *testing.T) {
	stack := func(input string) string {
		return "unit \"a\" {\n  source = \"../template\"\n  path = \"a\"\n  values = { input = " + input + " }\n}\n"
	}
	e := newExample(t, "template/main.tf", "variable \"input\" {}\n"+data("a", "var.input"),
		"live/terragrunt.stack.hcl", stack("1"),
		"template/terragrunt.hcl",
		remoteStateBlock("local", `path = "${get_repo_root()}/../a.tfstate"`)+"inputs = { input = values.input }\n")
	e.withTerragrunt()
	e.run("git", "init -q")
	e.run(terragruntTool, "run --all --working-dir live apply")
	if testtools.Long() {
		e.expect(e.rehearseUnits("live/.terragrunt-stack/a")[0], report.Same, "0 changes")
	}
	e.write("live/terragrunt.stack.hcl", stack("2"))
	e.expect(e.rehearseUnits("live/.terragrunt-stack/a")[0], report.Same, "1 change")
	e.remove("live/.terragrunt-stack")
	e.expect(e.rehearseUnits("live/.terragrunt-stack/a")[0], report.Same, "1 change", "1 resource")
}

func TestMisesShimsWorkAsInTheRepository(t *testing.T) {
	e := newExample(t, "mise.toml", "[tools]\nterragrunt = \"1.0.6\"\nterraform = \"1.15.5\"\n[env]\nTF_VAR_region = \"x\"\n",
		"main.tf", "variable \"region\" {}\n", "unit/main.tf", "variable \"region\" {}\n", "unit/terragrunt.hcl", "")
	home, installs := e.env.Get("HOME"), t.TempDir()
	e.setenv("MISE_OFFLINE=1", "PATH="+home+"/.local/share/mise/shims:/usr/bin:/bin")
	for _, tool := range []string{terragruntTool, theirs} {
		testtools.Must(t, os.MkdirAll(filepath.Join(installs, tool, "bin"), 0o755))
		for _, dir := range []string{".", "bin"} {
			testtools.Must(t, os.Symlink(testtools.Need(t, tool), filepath.Join(installs, tool, dir, tool)))
		}
	}
	e.run("mise", "trust", "link terragrunt@1.0.6 "+installs+"/terragrunt",
		"link terraform@1.15.5 "+installs+"/terraform", "reshim")
	e.run("git", "init -q")
	old := binary(t, theirs)
	old.Path = home + "/.local/share/mise/shims/terraform"
	// Only a shim gives its program the variables of mise.toml, so the new program goes without in a plain root.
	rows := e.rehearseWith([2]Program{old, binary(t, newer)}, ".", "unit")
	e.expect(rows[0], report.Fails, "OpenTofu 1.11.5 fails at plan: No value for required variable region")
	e.expect(rows[1], report.Same)
}

func TestAPathClimbsOutOfAWorkingCopyAsItDoesToday(t *testing.T) {
	e := newExample(t, "note", "", "module/main.tf", data("a", `file("../../../../note")`), "unit/terragrunt.hcl",
		"terraform { source = \"../module\" }\n")
	e.withTerragrunt()
	e.run("git", "init -q")
	e.run(terragruntTool, "apply --working-dir unit -auto-approve")
	e.expect(e.rehearseUnits("unit")[0], report.Same, "0 changes", "1 resource")
}
