//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse"
)

// The program's last words tell whether its plan was saved, and tofuw has it saved.
func TestRunGivesTheCommandTheOutputThatItAlwaysGets(t *testing.T) {
	t.Parallel()
	programs, calls := []string{"terraform"}, []string{"plan -detailed-exitcode"}
	if testtools.Long() {
		programs = append(programs, "terraform-0.13.7", "terraform-1.3.9", "terraform-1.5.7", "terraform-1.9.8", "tofu-1.9.1")
		calls = append(calls, "plan -no-color", "plan -out=saved", "plan -var a=1", "plan -destroy", "plan -json", "console")
	}
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			m := newTeam(t, "main.tf", `resource "null_resource" "a" {}`)
			path := testtools.Need(t, program)
			m.inShell(path + " init").exits(0)
			for _, call := range calls {
				line := "echo 1+1 | %s " + call + " >%s 2>&1 || echo $? >>%[2]s"
				m.inShell(fmt.Sprintf(line, path, "plain")).exits(0)
				m.run("rehearse", "-from", path, "-to", "resolved", "-run", fmt.Sprintf(line, "terraform", "rehearsed"))
				timeless := func(name string) string {
					// A plain plan takes a lock, and says so if that is slow.
					return regexp.MustCompile(`"@timestamp":"[^"]*"|.* state lock\. .*\n`).
						ReplaceAllString(testtools.Read(t, m.dir, name), "")
				}
				if got, want := timeless("rehearsed"), timeless("plain"); got != want {
					t.Errorf("%s printed:\n%s\nand not:\n%s", call, got, want)
				}
			}
		})
	}
}

// meeting notes each plan, and lets it go on only when the other plan of its round has started too.
const meeting = `data "local_command" "meet" {
  command   = "sh"
  arguments = ["-c", <<-SH
    echo >>"$PLANS"
    for i in $(seq 600); do [ $(($(wc -l <"$PLANS") % 2)) = 0 ] && exit; sleep 0.1; done
    echo alone >>"$PLANS"
  SH
  ]
}
`

func TestRunPlansSideBySideWithTheCommandsOwnPlan(t *testing.T) {
	m := newTeam(t, "main.tf", "variable \"n\" { default = 1 }\n", "old.tf", doomedOld)
	if rehearse.ProgramsAtATime() < 2 {
		testtools.Skip(t, "the test of plans side by side (it needs more memory)")
	}
	plans := filepath.Join(t.TempDir(), "plans")
	m.user = m.with("PLANS=" + plans)
	m.inShell("terraform " + autoApprove).exits(0)
	testtools.Write(t, m.dir, "meeting.tf", meeting)
	m.inShell("terraform init").exits(0)
	made := func(want int) {
		t.Helper()
		if got := testtools.Read(t, plans); got != strings.Repeat("\n", want) {
			t.Errorf("want %d plans in pairs, got %q", want, got)
		}
		testtools.Must(t, os.Remove(plans))
	}
	m.rehearses(0, ". same", "-run", "terraform plan")
	made(2)
	testtools.Write(t, m.dir, "old.tf", removedOld)
	m.rehearses(1, ". differs", "-run", "terraform plan -out=saved")
	made(4)
}

// Before 1.12, init does not say which flag it lacks.
func TestRunFailsOnAFlagThatOnlyTheOldProgramHas(t *testing.T) {
	m := newTeam(t, "main.tf", "output \"a\" { value = 1 }\n")
	_, result := m.rehearses(1, ". fails", "-allow-empty", "-from", testtools.Need(t, "terraform-0.13.7"),
		"-run", "terraform init -get-plugins=true && terraform plan")
	result.exits(1, "OpenTofu 1.11.5 has no flag -get-plugins for init")
}

// Terragrunt calls the tofu on PATH, but Terraform has run the unit so far.
func TestRunTakesAMovingUnitFromTerraform(t *testing.T) {
	m := newTeam(t, "unit/main.tf", doomedByN, "unit/terragrunt.hcl",
		"inputs = { n = 1 }\nterraform_version_constraint = \">= 1.15\"\n")
	m.inShell("cd unit && terraform init && terraform " + autoApprove + " -var n=1").exits(0)
	// Only Terraform meets the constraint, so Terragrunt would not plan with any other.
	m.rehearses(1, "unit fails", "-run", "terragrunt run --all plan")
}

// Terragrunt asks once above the units, and takes the answer for each unit that has no version file.
func TestRunGivesTerraformsVersionToTheUnitsThatHaveNotMoved(t *testing.T) {
	m := newTeam(t, "a/main.tf", doomedByN, "a/terragrunt.hcl", "inputs = { n = 1 }\n", "a/.opentofu-version", "1.11.5",
		"b/main.tf", doomedByN, "b/terragrunt.hcl", "inputs = { n = 1 }\nterraform_version_constraint = \">= 1.15\"\n")
	m.inShell("rm .opentofu-version && cd a && tofu init && tofu " + autoApprove + " -var n=1").exits(0)
	m.inShell("cd b && terraform init && terraform " + autoApprove + " -var n=1").exits(0)
	m.rehearses(1, "b fails", "-to", "1.11.5", "-run", "terragrunt run --all plan")
}
