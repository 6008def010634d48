//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/safefile"
)

// team is a rehearser who runs Terraform and Terragrunt from scripts, with state on a server that notes every write.
type team struct {
	rehearser
	store *stateStore
}

func newTeam(t *testing.T, files ...string) team {
	t.Helper()
	t.Parallel()
	r, store, bin := newRehearser(t), newStateStore(t), t.TempDir()
	for _, name := range []string{"terraform", "terragrunt"} {
		testtools.Must(t, os.Symlink(testtools.Need(t, name), filepath.Join(bin, name)))
	}
	testtools.Must(t, os.Symlink(testtools.Need(t, "tofu-1.11.5"), filepath.Join(bin, "tofu")))
	testtools.Must(t, os.Symlink(fixture.tofuw, filepath.Join(bin, "tofuw")))
	for i := range files {
		files[i] = strings.NewReplacer("S3_BACKEND", s3Backend(store.URL, ""), "STORE", store.URL).Replace(files[i])
	}
	testtools.Write(t, r.dir, append(files, ".opentofu-version", "1.11.5")...)
	r.user = r.with("PATH="+bin+":/usr/bin:/bin", "TG_NON_INTERACTIVE=true")
	return team{r, store}
}

// rehearses checks the status, the rows as "dir verdict", and that no state was written and nothing is left.
func (m team) rehearses(code int, want string, args ...string) (report.Report, outcome) {
	m.t.Helper()
	before := m.store.history()
	result := m.run(append([]string{"rehearse", "-json"}, args...)...).exits(code)
	var written report.Report
	testtools.Must(m.t, json.Unmarshal([]byte(result.stdout), &written))
	var rows []string
	for _, row := range written.Roots {
		rows = append(rows, row.Dir+" "+string(row.Verdict))
	}
	if got := strings.Join(rows, ", "); got != want || strings.Contains(result.stdout, "SECRET") {
		m.t.Errorf("%q: got %s, want %s\n%s\n%s", args, got, want, result.stdout, result.stderr)
	}
	if after := m.store.history(); after != before {
		m.t.Errorf("%q sent %s", args, strings.TrimPrefix(after, before))
	}
	if left := m.leftovers(); len(left) > 0 {
		m.t.Errorf("%q left %q", args, left)
	}
	return written, result
}

// Terraform destroys what removed drops, and OpenTofu only forgets it. So the plans differ wherever n is 1.
const (
	doomedByN   = "variable \"n\" {}\nresource \"random_pet\" \"keep\" {}\n"
	doomedOld   = "resource \"terraform_data\" \"old\" { count = var.n }\n"
	removedOld  = "removed {\n  from = terraform_data.old\n}\n"
	autoApprove = "apply -auto-approve"
)

// Each module has a backend file for each environment, and a script that is told which.
func TestRunRehearsesEveryBackendFile(t *testing.T) {
	m := newTeam(t, "bin/tf", `set -e
terraform -chdir=infra/$1 init -input=false -reconfigure -backend-config=$2.s3.tfbackend
terraform -chdir=infra/$1 $3 -var n=$(grep -c prod infra/$1/$2.s3.tfbackend)
`, "Makefile", "all:\n\tfor m in network service; do for e in dev prod; do sh bin/tf $$m $$e '$(DO)' || exit; done; done\n")
	for _, module := range []string{"network", "service"} {
		testtools.Write(t, filepath.Join(m.dir, "infra", module),
			"main.tf", doomedByN+s3Backend(m.store.URL, "use_lockfile = true"), "old.tf", doomedOld,
			"dev.s3.tfbackend", `key = "`+module+`/dev"`, "prod.s3.tfbackend", `key = "`+module+`/prod"`)
	}
	m.inShell("make DO='" + autoApprove + "' && rm -r infra/*/.terraform").exits(0)
	testtools.Write(t, m.dir, "infra/service/old.tf", removedOld)
	written, result := m.rehearses(1, "infra/network same, infra/network same, infra/service same, infra/service differs",
		"-run", "make DO='plan -out=saved'")
	last := written.Roots[3]
	if last.State != "s3 bucket/service/prod" || *last.Resources != 2 ||
		last.From != "Terraform 1.15.5" || last.To != "OpenTofu 1.11.5" {
		t.Errorf("got %+v", last)
	}
	result.exits(1, "0 to add, 0 to change, 1 to destroy")
	m.inShell("terraform -chdir=infra/service show -no-color saved").exits(0, "will be destroyed")
}

// One root has a workspace and a variable file for each cluster.
func TestRunRehearsesEveryWorkspace(t *testing.T) {
	m := newTeam(t, "aws/main.tf", doomedByN+"S3_BACKEND", "aws/old.tf", doomedOld,
		"aws/projects/east.tfvars", "n = 0", "aws/projects/west.tfvars", "n = 1")
	const each = "cd aws && terraform init && for c in east west; do terraform workspace select -or-create $c && terraform %s -var-file=projects/$c.tfvars || exit; done"
	m.inShell(fmt.Sprintf(each, autoApprove) + " && rm -r .terraform").exits(0)
	testtools.Write(t, m.dir, "aws/old.tf", removedOld)
	written, _ := m.rehearses(1, "aws same, aws differs", "-run", fmt.Sprintf(each, "plan"))
	got := written.Roots[1].Covered()
	if got != "s3 bucket/state, workspace west, 2 resources, with west.tfvars; other workspaces: default, east" {
		t.Errorf("got %s", got)
	}

	// The backend would create the workspace, if it had none.
	m.store.mu.Lock()
	clear(m.store.objects)
	m.store.mu.Unlock()
	m.rehearses(2, "", "-run", "cd aws; rm -r .terraform; TF_WORKSPACE=typo terraform init")
}

func TestRunRehearsesATerragruntTreeWithHooks(t *testing.T) {
	m := newTeam(t, "module/main.tf", doomedByN+"variable \"made\" {}\noutput \"n\" { value = var.n }\n",
		"module/old.tf", doomedOld, "root.hcl", `
terraform_binary = "terraform"
remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "STORE/${path_relative_to_include()}", lock_address = "STORE/lock", unlock_address = "STORE/lock" }
}
terraform {
  source = "${get_parent_terragrunt_dir()}/module"
  before_hook "make" {
    commands = ["plan", "apply"]
    execute  = ["sh", "-c", "echo made=1 >made.auto.tfvars"]
  }
}`, "live/a/terragrunt.hcl", terragruntUnit+"inputs = { n = 0 }\n",
		"live/b/terragrunt.hcl", terragruntUnit+
			"dependency \"a\" { config_path = \"../a\" }\ninputs = { n = dependency.a.outputs.n + 1 }\n",
		"live/c/terragrunt.hcl", terragruntUnit+"inputs = { n = 0 }\nterraform_version_constraint = \">= 1.15\"\n")
	m.inShell("TG_TF_PATH=terraform terragrunt run --all --working-dir live apply").exits(0)
	testtools.Write(t, m.dir, "module/old.tf", removedOld)
	const want, plan = "live/a same, live/b differs, live/c fails", "terragrunt run --all --working-dir live plan"
	m.rehearses(1, want, "-from", "terraform", "-parallel", "1", "-run", plan)
}

// Only a lock file would show that Terraform runs these, and the release that they resolve to is the one that they are pinned to.
func TestARootWithNoLockFileComesFromTheTerraformOnPath(t *testing.T) {
	m := newTeam(t, "app/main.tf", "variable \"n\" { default = 1 }\nS3_BACKEND", "app/old.tf", doomedOld)
	m.inShell("cd app; terraform init && terraform " + autoApprove + " && rm -r .terraform ../.opentofu-version").exits(0)
	testtools.Write(t, m.dir, "app/old.tf", removedOld)
	m.rehearses(1, "app differs", "app")

	base := t.TempDir()
	m.inShell("cp -R app " + base + " && v=$(tofuw resolve app) && echo $v >.opentofu-version").exits(0)
	m.rehearses(1, "app differs", "-recursive", "-base", base)
	m.rehearses(1, "app differs", "-base", base, "-run", "cd app; terraform init && terraform plan && rm -r .terraform")

	m.inShell("rm \"$(command -v terraform)\"").exits(0)
	_, result := m.rehearses(2, "app unchecked", "-recursive", "-base", base)
	result.exits(2, "in the -base checkout, Terraform seems to run this root, but terraform is not on PATH")
}

func TestARehearsalFromTerraformInstallsNoReleaseThatItDoesNotRun(t *testing.T) {
	m := newTeam(t, "main.tf", `resource "terraform_data" "a" {}`)
	m.inShell("rm .opentofu-version").exits(0)
	m.rehearses(0, ". same", "-allow-empty") // The root resolves to the tofu on PATH.
	if installed, _ := filepath.Glob(filepath.Join(m.cache, "releases", "*", "*")); len(installed) > 0 {
		t.Errorf("installed %q", installed)
	}
}

func TestAReadOnlyLockFileFailsWhereTheRealInitDoes(t *testing.T) {
	m := newTeam(t, "main.tf", `resource "random_pet" "a" {}`+"\nS3_BACKEND")
	const init = " init -reconfigure -lockfile=readonly"
	m.inShell("terraform init && terraform " + autoApprove + " && rm -r .terraform").exits(0)
	_, result := m.rehearses(1, ". fails", "-run", "terraform"+init+" && terraform plan")
	result.exits(1, "the plans agree, but OpenTofu 1.11.5 fails at init -lockfile=readonly")
	m.inShell("tofu" + init).exits(1)

	m.inShell("tofu init -reconfigure && tofu" + init).exits(0)
	m.rehearses(0, ". same", "-from", testtools.Need(t, "tofu-1.9.1"), "-to", "resolved", "-run", "tofu"+init+" && tofu plan")
}

// The jobs of a matrix often start in a root's own directory.
func TestStatusGathersReportsThatWereMadeInOtherDirectories(t *testing.T) {
	m := newTeam(t, ".git/HEAD", "", "app/main.tf", plainResource, "live/app/main.tf", plainResource, "live/db/main.tf", plainResource)
	m.inShell("mkdir reports && cd live/db && tofuw rehearse -json -allow-empty -from terraform >../../reports/db.json && " +
		"cd .. && tofuw rehearse -json -allow-empty -run 'terraform -chdir=app plan' >../reports/app.json").exits(0)
	m.run("status", "-rehearsals", "reports").exits(0, "Rehearsals: same (2). Not rehearsed: 1 root.", "\napp       none").
		lacks("Left out")
	m.inShell("cd live/app && tofuw status -rehearsals ../../reports").exits(0, "Rehearsals: same (1).", "such as ../db")
}

// Terragrunt takes the stand-in for tofu, and asks for its version before it enters any unit.
func TestRunGivesTerraformToATerragruntThatHasNoTofu(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	for _, name := range []string{"terraform", "terragrunt"} {
		testtools.Must(t, os.Symlink(testtools.Need(t, name), filepath.Join(bin, name)))
	}
	u := newRealUser(t, ".opentofu-version", "1.11.5", "live/unit/main.tf", plainResource,
		"live/unit/terragrunt.hcl", "terraform_version_constraint = \">= 1.15\"\n")
	m := team{rehearser{u.with("PATH="+bin+":/usr/bin:/bin", "TG_NON_INTERACTIVE=true"), t.TempDir()}, newStateStore(t)}
	m.inShell("terragrunt run --all apply").exits(0)
	m.rehearses(1, "live/unit fails", "-run", "terragrunt run --all plan")
}

// With the selected workspace missing, init would open the default one, which gcs creates.
func TestRunDoesNotLetInitFallBackToTheDefaultWorkspace(t *testing.T) {
	m := newTeam(t, ".terraform/environment", "typo", "main.tf",
		"terraform {\n  backend \"gcs\" {\n    bucket = \"b\"\n    access_token = \"test\"\n"+
			"    storage_custom_endpoint = \"STORE/storage/v1/\"\n  }\n}\n")
	_, result := m.rehearses(2, "", "-state-exists", "-run", "terraform init")
	result.exits(2, "tried to run terraform init, which was refused")
}

// A plan that fails proves nothing, whatever the two programs make of it without the flag or the question that failed it.
func TestRunIsUncheckedWhereTheCommandsOwnPlanFails(t *testing.T) {
	m := newTeam(t, "main.tf", plainResource)
	_, result := m.rehearses(2, ". unchecked", "-allow-empty", "-run", "terraform plan -var=password=SECRET || true")
	result.exits(2, "Value for undeclared variable")
	_, result = m.rehearses(2, ". unchecked", "-allow-empty", "-run", "terraform plan -out=missing/saved || true")
	result.exits(2, "the command's own plan failed")
}

func TestRunCopesWithWhatScriptsDo(t *testing.T) {
	const root = "variable \"a\" {}\nresource \"terraform_data\" \"a\" { input = [var.a, file(\"${path.cwd}/note\")] }\n"
	m := newTeam(t, "one/main.tf", root, "two/main.tf", root, "note", "")
	m.inShell("for d in one two; do terraform -chdir=$d " + autoApprove + " -var a=SECRET; done").exits(0)
	m.rehearses(0, "one same, two same", "-parallel", "1", "-run",
		"terraform -chdir=one plan -var a=1 & terraform -chdir=two plan -var a=1 & wait")
	m.rehearses(0, "gone same", "-run", "cp -R one gone && terraform -chdir=gone plan -var a=1 && rm -r gone")
	m.rehearses(0, "one same", "-run", `echo 'a = "SECRET"' | terraform -chdir=one plan -var-file /dev/stdin -detailed-exitcode`)
	_, result := m.rehearses(2, "", "-run", "tofuw rehearse -run 'terraform -chdir=one plan -var a=1'")
	result.exits(2, "cannot run inside another rehearsal")
	m.run("rehearse", "-recursive", "-run", "true").exits(2, "the command chooses")
}

// Terraform's init drops OpenTofu's entry from the lock file, before the plan that is rehearsed.
func TestRunGivesTheNewProgramTheLockFileAsItWas(t *testing.T) {
	m := newTeam(t, "main.tf", `resource "random_pet" "a" {}`)
	m.inShell("terraform init && terraform " + autoApprove).exits(0)
	m.inShell(`printf 'provider "registry.opentofu.org/hashicorp/random" {\n  version = "0.0.1"\n}\n' >>.terraform.lock.hcl`).exits(0)
	m.rehearses(1, ". fails, . fails", "-run", "terraform init && terraform plan", "-run", "terraform init && terraform plan")
}

func TestRunStopsAllThatItStarted(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			m := newTeam(t, "main.tf", "data \"local_command\" \"slow\" {\n  command = \"sh\"\n"+
				"  arguments = [\"-c\", \"touch planning; sleep 600\"]\n}\n")
			if _, err := exec.LookPath("setsid"); err != nil {
				testtools.Skip(t, "the test of programs that leave their session (it needs setsid)")
			}
			command := m.command("rehearse", "-run", "setsid sleep 600 & sleep 600 & terraform init && terraform plan")
			testtools.Must(t, command.Start())
			eventually(t, "the plan to start", func() bool { return safefile.Exists(filepath.Join(m.dir, "planning")) })
			testtools.Must(t, command.Process.Signal(signal))
			_ = command.Wait()
			eventually(t, "the private folder and the programs to go", func() bool {
				// The command's own provider is killed with its socket open.
				return !slices.ContainsFunc(m.leftovers(), func(path string) bool {
					return !strings.HasPrefix(filepath.Base(path), "plugin")
				})
			})
		})
	}
}

func TestEachRootGoesFromItsReleaseInTheBase(t *testing.T) {
	t.Parallel()
	const root = "variable \"i\" { default = -1 }\n" +
		"resource \"terraform_data\" \"a\" { input = try(element([\"x\", \"y\"], var.i), \"z\") }\n"
	u := newRealUser(t, "raised/main.tf", root, "untouched/main.tf", root, ".opentofu-version", "1.9.1")
	m := team{rehearser{u.with(onPathAsTofu(t)), t.TempDir()}, newStateStore(t)}
	m.inShell("for d in raised untouched; do tofu -chdir=$d " + autoApprove + "; done; cp -R . ../base").exits(0)
	testtools.Write(t, m.dir, "raised/.opentofu-version", "1.11.5", "added/main.tf", root)
	written, _ := m.rehearses(1, "raised differs", "-recursive", "-base", "../base")
	if got := fmt.Sprint(written.Roots[0].Programs(), written.NotInBase); got != "OpenTofu 1.9.1 → OpenTofu 1.11.5[added]" {
		t.Errorf("got %s", got)
	}
	m.run("rehearse", "-format", "markdown", "-base", "../base", "-run", "for d in * added; do tofu -chdir=$d plan; done").
		exits(1, "Rehearsed 1 root: 1 differs. Left out, since the -base checkout lacks them: added.", "| differs | raised |")
	m.rehearses(0, "", "-base", "../base", "-run", "tofu -version && tofu -chdir=untouched validate && tofu -chdir=untouched plan")
	m.rehearses(1, "untouched differs", "-run", "tofu -chdir=untouched init && tofu -chdir=untouched plan")
}
