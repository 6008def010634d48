package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/onpath"
)

// ownPath prefers the path that tofuw was started by: a package manager's link outlives the versioned file behind it.
func ownPath() (string, error) {
	if path, err := osexec.LookPath(os.Args[0]); err == nil && onpath.IsSelf(path) {
		return filepath.Abs(path)
	}
	return os.Executable()
}

// firstOnPath returns what a name leads to, and whether that is this tofuw.
func firstOnPath(name string) (path string, isSelf bool) {
	path, _ = osexec.LookPath(name)
	return path, onpath.IsSelf(path)
}

// terragruntAdvice is for a team whose Terragrunt has run Terraform so far, and that has only the tofu link.
func terragruntAdvice() (advice string, applies bool) {
	terragrunt, _ := firstOnPath("terragrunt")
	_, noTerraform := onpath.Terraform(os.Environ())
	isTold := cmp.Or(os.Getenv("TG_TF_PATH"), os.Getenv("TERRAGRUNT_TFPATH")) != ""
	hasRunTerraform := terragrunt != "" && noTerraform == nil && !onpath.HasOtherTofu(os.Environ())
	advice = "Terragrunt prefers tofu to terraform, so it will run OpenTofu in any unit that has no lock file, " +
		"local state or .terraform-version. Run tofuw shim -terraform to leave those units on Terraform until they have a pin"
	return advice, hasRunTerraform && !isTold && !onpath.HasTerraformLink(os.Environ())
}

func defineShim(flags *flag.FlagSet) action {
	withTerraform := flags.Bool("terraform", false,
		"also link terraform, which then runs OpenTofu where there is a pin, and Terraform elsewhere")
	return func(a *app, dir string, operands []string) error {
		self, err := ownPath()
		if err := cmp.Or(atMost(1, operands), err); err != nil {
			return err
		}
		home := filepath.Dir(self)
		if len(operands) == 1 {
			home = cmdline.Within(dir, operands[0])
		}
		names := []string{"tofu"}
		if *withTerraform {
			// The name terraform is the more likely to exist already. Trying it first means that a failure does not
			// leave only the tofu link, which could move Terragrunt's units to OpenTofu.
			names = []string{"terraform", "tofu"}
		}
		for _, name := range names {
			shim := filepath.Join(home, a.catalog.Cache.Platform.Executable(name))
			if err := onpath.Shim(self, shim); err != nil {
				return err
			}
			fmt.Printf("%s runs tofuw\n", shim)
		}
		if slices.ContainsFunc(names, func(name string) bool { _, isSelf := firstOnPath(name); return !isSelf }) {
			a.warn(home + " does not come first on PATH yet")
		}
		if advice, applies := terragruntAdvice(); applies && !*withTerraform {
			a.warn(advice)
		}
		return nil
	}
}
