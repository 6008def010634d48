package main

import (
	"errors"
	"os"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/onpath"
	"tofuw/internal/project"
)

func startedAsTerraform() bool {
	return cmdline.ProgramName(os.Args[0]) == "terraform"
}

// passOn hands a call of the terraform link to Terraform, unless its root is pinned to OpenTofu.
func passOn(call cmdline.Call, args []string) (result exec.Result, isTerraforms bool) {
	if os.Getenv(onpath.TerraformOnly) != "" {
		return runTerraform(args), true
	}
	switch program, err := project.BehindTerraformLink(call.Dir, os.Environ()); {
	case err != nil:
		return failAsTerraform(err), true
	case program == project.Terraform:
		return runTerraform(args), true
	}
	return result, false
}

// runTerraform returns on Unix only if it fails.
func runTerraform(args []string) exec.Result {
	command, err := onpath.PassOn(args, os.Environ())
	if errors.Is(err, onpath.ErrNoTerraform) {
		err = errors.New("this directory has no OpenTofu pin, and PATH has no Terraform other than the link to tofuw\n" +
			"Install Terraform to go on using it here, or run tofuw migrate to move to OpenTofu")
	}
	if err != nil {
		return failAsTerraform(err)
	}
	result, err := exec.Replace(command)
	if err != nil {
		return failAsTerraform(err)
	}
	return result
}

// failAsTerraform fails even a call of -version, so that Terragrunt is not told of an OpenTofu.
func failAsTerraform(err error) exec.Result {
	if os.Getenv("COMP_LINE") == "" {
		printLines("error: " + err.Error())
	}
	return exec.Result{Code: 1}
}
