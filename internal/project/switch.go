package project

import (
	"cmp"
	"errors"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/memo"
	"tofuw/internal/onpath"
	"tofuw/internal/pins"
	"tofuw/internal/process"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// This file decides which calls to tofuw's links go on to Terraform.

// BehindTerraformLink returns the program that the name terraform runs in dir: OpenTofu if the root is pinned, as
// Today.Pinned has it. It heeds none of tofuw's settings, and reads no configuration.
func BehindTerraformLink(dir string, variables environ.Variables) (Program, error) {
	dir = safefile.WithoutLinks(dir)
	if (&pins.Finder{Getenv: variables.Get}).DeclaredOpenTofu(dir, pins.Stacked{}).IsShared() {
		return OpenTofu, nil
	}
	working, isCopy := (&terragrunt.Reader{Getenv: variables.Get}).CopyAt(dir)
	if isCopy && working.Unit == "" && lockfile.Read(memo.Open(""), dir).NamesOpenTofu {
		return "", errors.New("this is Terragrunt's working copy of a unit that tofuw cannot find, " +
			"and its lock file names OpenTofu's registry\n" +
			"Start Terragrunt from inside the repository, or set TG_WORKING_DIR to an absolute path, so that the unit's pin can decide")
	}
	return Terraform, nil
}

// IsMeantForTerraform reports whether Terragrunt has called tofu only because PATH has one now.
// It prefers that to terraform, so installing tofuw would otherwise move every unit.
func (r *Root) IsMeantForTerraform() bool {
	isPlainlyPinned := !r.Pins.Pin.IsZero() && r.Pins.Unit == "" && r.Call.Command != cmdline.Version
	if cmdline.ProgramName(r.tree.env.Program) != "tofu" || isPlainlyPinned ||
		r.tree.pins.DeclaredOpenTofu(r.Dir, r.stacked).IsShared() {
		return false
	}
	caller := process.Parent()
	if !strings.HasPrefix(caller.Name, "terragrunt") {
		return false
	}
	unit := r.unitInQuestion()
	reader := terragrunt.Reader{Getenv: r.tree.getenv}
	told := reader.ToldToRun(cmp.Or(unit.Pins.Unit, unit.Dir), caller.Args())
	if told == "tofu" {
		return false
	}
	program := unit.Today().Program
	if program == OpenTofu {
		return false
	}
	if told == "terraform" {
		return true
	}
	// Before tofuw came, Terragrunt would have taken any other tofu, or else Terraform.
	_, noTerraform := onpath.Terraform(r.Variables())
	hasOtherTofu := onpath.HasOtherTofu(r.Variables())
	if program == Terraform {
		// Where that tofu is all there is, it has been running the unit, and Terraform's files are left over.
		return noTerraform == nil || !hasOtherTofu
	}
	return noTerraform == nil && onpath.HasTerraformLink(r.Variables()) && !hasOtherTofu
}

// unitInQuestion is the root whose files show who runs the unit that Terragrunt's call is for.
func (r *Root) unitInQuestion() *Root {
	dir := r.Pins.Unit
	switch {
	case dir == "" && r.Call.Command == cmdline.Version:
		dir = r.FirstUnpinnedUnit()
	case r.Call.Command == cmdline.Version:
		// It asks in the unit's own directory, and the signs may be in the working copy.
	case dir == r.Dir || safefile.IsDir(r.DataDir()) || r.Today().Evidence != ByLockFile:
		// Only the lock file of a new working copy can mislead, since it may be the module author's.
		return r
	}
	if dir == "" {
		return r
	}
	if unit, err := r.tree.OpenDir(dir); err == nil {
		return unit
	}
	return r
}

// FirstUnpinnedUnit is the directory of the first unit below the root that has no shared pin, or "".
// With run --all, Terragrunt asks for the version once above the units, and takes the answer for all that have no version file.
func (r *Root) FirstUnpinnedUnit() string {
	reader := terragrunt.Reader{Getenv: r.tree.getenv}
	for below := range reader.UnitsBelow(r.Dir) {
		if !r.tree.pins.DeclaredOpenTofu(below, pins.Stacked{}).IsShared() {
			return below
		}
	}
	return ""
}
