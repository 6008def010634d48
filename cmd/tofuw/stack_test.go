//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// verdictsOf runs status, and returns a line for each root: its directory, release, verdict and oldest minor version.
func (u *user) verdictsOf(args ...string) string {
	u.t.Helper()
	var report struct {
		Roots []struct {
			Dir, Release, Verdict string
			RunsOn                []string `json:"runs_on"`
		}
	}
	testtools.Must(u.t, json.Unmarshal([]byte(u.run(append([]string{"status", "-json"}, args...)...).exits(0).stdout), &report))
	var lines []string
	for _, root := range report.Roots {
		lines = append(lines,
			strings.Join(append([]string{root.Dir, root.Release, root.Verdict}, root.RunsOn[:min(1, len(root.RunsOn))]...), " "))
	}
	return strings.Join(lines, "\n")
}

func TestAStacksUnitsAreListedAndFollowAnUpgrade(t *testing.T) {
	t.Parallel()
	const web = "live/prod/.terragrunt-stack/web"
	u := newUser(t, ".opentofu-version", "1.11.14", "modules/m/main.tf", plainResource,
		"catalog/web/terragrunt.hcl", `terraform { source = "${get_repo_root()}/modules//${values.module}" }`,
		"catalog/web/extra.tf", "",
		"live/prod/terragrunt.stack.hcl", "unit \"web\" {\n  source = \"../../catalog/web\"\n"+
			"  path = \"web\"\n  values = { module = \"m\" }\n}\n",
	).withPath(dirWith(t, "terragrunt", testtools.Need(t, "terragrunt")))
	const generate = "terragrunt --working-dir live stack generate"
	expect := func(when, want string) {
		t.Helper()
		for _, dir := range []string{".", "live/prod", web} {
			if got := u.verdictsOf(dir); got != web+" "+want+" ready 1.6" {
				t.Errorf("%s, status %s lists\n%s", when, dir, got)
			}
		}
	}
	u.inShell("git init -q").exits(0)
	expect("before it is generated", "1.11.14")
	u.run("resolve", web).exits(0, "1.11.14")
	u.run("preflight", "live/prod").exits(0)
	u.run("status", "catalog").exits(2, "only templates")

	// A pin in the template is copied, and so is the unit's.
	testtools.Write(t, u.dir, "catalog/web/.opentofu-version", "1.13.1")
	expect("with a pin in the template", "1.13.1")
	u.inShell(generate).exits(0)
	u.run("resolve", web).exits(0, "1.13.1")
	testtools.Must(t, os.Remove(filepath.Join(u.dir, "catalog/web/.opentofu-version")))
	testtools.Write(t, u.dir, web+"/extra.tf", "not { code")
	expect("with a stale copy", "1.11.14")

	u.run("pin", "-recursive", "1.12").exits(0)
	expect("after the upgrade", "1.12.6")
	u.inShell(generate + "; test ! -e catalog/web/.opentofu-version").exits(0)
	u.run("resolve", web).exits(0, "1.12.6")
}

func TestWhatAUnitGeneratesIsJudged(t *testing.T) {
	t.Parallel()
	generating := func(contents string) string {
		return "generate \"a\" {\n  path = \"a.tf\"\n  if_exists = \"overwrite\"\n  contents = <<EOF\n" + contents + "\nEOF\n}\n"
	}
	const id = "${get_aws_account_id()}"
	u := newUser(t, ".opentofu-version", "1.12.6",
		"unknown/main.tf", plainResource, "unknown/terragrunt.hcl",
		generating("terraform {\n  required_version = \""+id+"\"\n  backend \"s3\" {\n    bucket = \"a-"+id+
			"\"\n    region = \""+id+"\"\n    encrypt = "+id+"\n  }\n}\nvariable \"a\" {\n  default = ["+id+"]\n}"),
		"hidden/main.tf", plainResource,
		"hidden/terragrunt.hcl", generating(`%{ if get_env("STAGE") == "prod" }`+"\nlocals {}\n%{ endif }"),
		"newer/main.tf", plainResource,
		"newer/terragrunt.hcl", generating("variable \"a\" {\n  default = \""+id+"\"\n  ephemeral = true\n}"),
		"flags/main.tf", "terraform {\n  backend \"s3\" {}\n}\n",
		"flags/terragrunt.hcl", "remote_state {\n  backend = \"s3\"\n  config = {\n    use_lockfile = true\n  }\n}\n",
	)
	const want = "flags 1.12.6 ready 1.10\nhidden 1.12.6 unchecked\nnewer 1.12.6 ready 1.11\nunknown 1.12.6 ready 1.6"
	if got := u.verdictsOf(); got != want {
		t.Errorf("status lists\n%s", got)
	}
	u.run("status", "-json", "hidden").exits(0, "the variable STAGE is not set")
	u.run("preflight", "-opentofu-version", "1.9", "newer", "flags").exits(1, "newer/terragrunt.hcl:7", "flags/terragrunt.hcl:4")
}
