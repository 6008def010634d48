//go:build unix

package main

import "testing"

// Every plan in a copy would update the resource, but the command has printed "No changes".
func TestRunCountsTheChangesOfTheCommandsOwnPlan(t *testing.T) {
	m := newTeam(t, "main.tf", `resource "terraform_data" "a" { input = abspath(path.root) }`)
	m.inShell("terraform " + autoApprove).exits(0)
	written, _ := m.rehearses(0, ". same", "-run", "terraform plan")
	if len(written.Roots) == 1 && written.Roots[0].Changes != 0 {
		t.Errorf("it counts %d changes", written.Roots[0].Changes)
	}
}
