//go:build unix

package script

import (
	"slices"
	"strings"
	"testing"
)

func TestWhatMayWriteStateIsRefused(t *testing.T) {
	m := newTeam(t)
	for _, call := range []string{
		"apply -auto-approve", "destroy", "refresh", "import a.b c", "test", "taint a.b", "untaint a.b", "force-unlock -force 1",
		"state rm a.b", "state mv a.b a.c", "state push a", "state replace-provider a b", "workspace delete a", "invented-later",
		"apply -auto-approve -var -help",
		// Neither names a command where tofuw looks for one.
		"-no-color apply", "-auto-approve",
	} {
		m.refuses("terraform "+call, "it may write state")
	}
	for _, line := range []string{
		"tofu apply", "TF_CLI_ARGS=destroy terraform -auto-approve", `env -i PATH="$PATH" terraform apply`,
		"env -i $(command -v terraform) apply", `TF_CLI_ARGS_output="'" terraform output`,
	} {
		m.refuses(line, "it may write state")
	}
}

func TestWhatWouldWriteAsItReadsIsRefused(t *testing.T) {
	m := newTeam(t, slices.Concat(initialised("s3", "s3"), initialised("was-remote", "remote"), []string{
		"was-remote/main.tf", "locals {}\n", "cloud/main.tf", "terraform {\n  cloud {}\n}\n", "gcs/main.tf", backend("gcs"),
		"fresh/main.tf", backend("s3"),
		"fresh/terraform.tfstate", `{"version":4,"resources":[{"type":"a","name":"b","instances":[{}]}]}`,
	})...)
	const missing = "the workspace typo does not exist"
	for line, why := range map[string]string{
		"terraform init -force-copy":                                "it would copy state",
		"terraform -chdir=fresh init":                               "it would copy state",
		"terraform init -from-module=a":                             "cannot see the backend",
		"terraform -chdir=cloud init":                               "plans on its own server",
		"terraform -chdir=gcs init":                                 "writes an empty state",
		"terraform init s3":                                         "no directory as an argument; use -chdir",
		"terraform plan s3":                                         "no directory as an argument; use -chdir",
		"terraform plan -out":                                       "cannot add -lock=false",
		"terraform -chdir=s3 console":                               "it would lock the state",
		"terraform -chdir=was-remote init -backend=false":           "plans on its own server",
		"TF_WORKSPACE=typo terraform -chdir=s3 init -backend=false": missing,
		"TF_WORKSPACE=typo terraform -chdir=s3 output":              missing,
		"TF_WORKSPACE=typo terraform -chdir=s3 plan":                missing,
	} {
		m.refuses(line, why)
	}
	m.forwards("cd s3; TF_WORKSPACE=blue terraform init -backend=false", "terraform init -backend=false -input=false")
	m.forwards("cd gcs; TF_WORKSPACE=typo terraform init -backend=false", "terraform init -backend=false -input=false")
}

func TestTheOldProgramGetsTheCallWithNoLockAndNoQuestion(t *testing.T) {
	m := newTeam(t)
	for line, want := range map[string]string{
		"terraform plan":                                                   "terraform plan -lock=false",
		"terraform plan -lock=true -- ":                                    "terraform plan -lock=true -lock=false --",
		"terraform plan -var -- ":                                          "terraform plan -var -- -lock=false",
		"terraform init -input=true --":                                    "terraform init -input=true -input=false --",
		"terraform state show a.b":                                         "terraform state show a.b",
		"terraform init $TF_CLI_ARGS_init":                                 "terraform init -input=false",
		`TF_LOG=warn terraform validate`:                                   "terraform validate [TF_LOG=warn]",
		`TF_CLI_ARGS_output="${TF_CLI_ARGS_output}-json" terraform output`: "terraform output [TF_CLI_ARGS_output=-json]",
	} {
		m.forwards(line, want)
	}
}

func TestConsoleLocksOnlyACopyOfLocalState(t *testing.T) {
	m := newTeam(t, "terraform.tfstate", "the state")
	m.install(m.bin, "terraform", "#!/bin/sh\n[ $1 = version ] && exec echo Terraform v1.5.7\n"+
		"[ \"${2#-state=}\" -ef terraform.tfstate ] || cat \"${2#-state=}\"\n")
	if got := m.rehearse("terraform console"); got.output != "the state" {
		t.Errorf("got %+v", got)
	}
}

func TestConsoleOpensABackendOnlyWhereItTakesNoLock(t *testing.T) {
	m := newTeam(t, initialised(".", "http")...)
	for program, want := range map[string]string{
		"Terraform v1.15.5": "terraform console", "OpenTofu v1.12.3": "terraform console -lock=false", "OpenTofu v1.12.2": "",
	} {
		m.install(m.bin, "terraform", strings.Replace(recorder, "Terraform v1.5.7", program, 1))
		if got := m.rehearse("terraform console"); got.calls != want {
			t.Errorf("%s: got %+v", program, got)
		}
	}
}

func TestARefusedWorkspaceCountsUnlessItWasNeedless(t *testing.T) {
	m := newTeam(t, append(initialised("s3", "s3"), "fresh/main.tf", backend("s3"))...)
	m.forwards("cd s3; terraform workspace new blue || terraform workspace select blue", "terraform workspace select blue")
	m.forwards("cd s3; terraform workspace select -or-create blue", "terraform workspace select -or-create -or-create=false blue")
	m.forwards("cd fresh; terraform workspace new red || true", "") // Without an init, it fails in any case.

	const wrong = "the command meant to plan the workspace red"
	for _, create := range []string{
		"terraform workspace new red", "terraform env new red", "terraform workspace select -or-create red",
		"TF_CLI_ARGS_workspace_select=-or-create terraform workspace select red",
	} {
		got := m.rehearse("cd s3; " + create + "; terraform plan; terraform workspace select blue; terraform plan")
		if !strings.Contains(got.faults, "it would create the workspace red") || strings.Contains(got.calls, "new") ||
			len(got.rows) != 2 || !strings.Contains(got.rows[0].Reason, wrong) || strings.Contains(got.rows[1].Reason, wrong) {
			t.Errorf("%s: got %+v", create, got)
		}
	}
}

// wrapper hands its call to the program that the script has found for it. It counts, and so ends any loop.
const wrapper = `#!/bin/sh
echo >>"$CALLS.wrapped"; [ "$(wc -l <"$CALLS.wrapped")" -le 8 ] || exit 99
exec "$REAL" "$@"
`

func TestAScriptsOwnWrapperRunsOnce(t *testing.T) {
	m := newTeam(t)
	m.install(m.dir, "tools/terraform", wrapper)
	got := m.forwards(`export REAL=$(command -v terraform) PATH=$PWD/tools:$PATH; terraform plan; wc -l <"$CALLS.wrapped"`,
		"terraform plan -lock=false")
	if strings.TrimSpace(got.output) != "1" {
		t.Errorf("the wrapper ran %s times", got.output)
	}
}

func TestAnOldProgramThatLeadsBackToTheStandInIsRefused(t *testing.T) {
	m := newTeam(t)
	m.install(m.bin, "terraform", wrapper)
	got := m.rehearse(`REAL=$(command -v terraform) terraform validate 2>/dev/null; wc -l <"$CALLS.wrapped"`)
	if !strings.Contains(got.faults, "name the real binary with -from") || strings.TrimSpace(got.output) != "3" {
		t.Errorf("got %+v", got)
	}
}

func TestTerragruntIsLedBackToTheStandIns(t *testing.T) {
	m := newTeam(t)
	other := m.install(m.dir, "tools/other", recorder)
	// Like the real one, it prefers a variable to its terraform_binary.
	m.install(m.bin, "terragrunt", "#!/bin/sh\nexec \"${TG_TF_PATH:-"+other+"}\" \"$@\"\n")
	for _, start := range []string{
		"TG_TF_PATH=$PWD/tools/other terragrunt", "TERRAGRUNT_TFPATH=tools/other terragrunt", "terragrunt --tf-path tools/other",
		"PATH=$PATH:$PWD/tools terragrunt --terragrunt-tfpath=other",
	} {
		m.refuses(start+" destroy", "it may write state")
		m.forwards(start+" plan", "other plan -lock=false")
	}
	m.move.From = other
	m.refuses("terragrunt destroy", "it may write state")
	m.forwards("terragrunt plan", "other plan -lock=false")

	m.move.From, m.env = "", m.env.With("TG_TF_PATH="+other)
	m.refuses(`"$TG_TF_PATH" destroy`, "it may write state")
}

func TestACommandThatFailsOrPlansNothingIsAFault(t *testing.T) {
	m := newTeam(t)
	for line, want := range map[string]string{
		"terraform plan; false": "failed (exit status 1)", "terraform validate": "made no plan",
	} {
		if got := m.rehearse(line); !strings.Contains(got.faults, "The command "+want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}
