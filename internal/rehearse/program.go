package rehearse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"strings"
	"time"

	"tofuw/exec"
	"tofuw/internal/environ"
	"tofuw/internal/onpath"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// product is what a program calls itself.
type product string

const (
	openTofu  product = "OpenTofu"
	terraform product = "Terraform"
)

// Program is a binary that can plan. The zero Program is one that was not found.
type Program struct {
	Product product
	// Version is text, so that a stand-in can be told it.
	Version string
	// Path is absolute.
	Path string
}

func (p Program) String() string { return strings.TrimSpace(string(p.Product) + " " + p.Version) }

// Release is Version as a value, or zero for a program that was not found.
func (p Program) Release() release.Version {
	v, _ := release.Parse(p.Version)
	return v
}

// IsTerraform tells Terraform from OpenTofu.
func (p Program) IsTerraform() bool { return p.Product == terraform }

// Command runs the program as the user would.
func (p Program) Command(args []string, env environ.Variables) exec.Command {
	return exec.Command{Path: p.Path, Args: args, Env: env.With(p.variables()...)}
}

// hosts returns the registry that a program takes providers and modules from by default, and the other product's.
func (p Program) hosts() (own, other string) {
	if p.Product == terraform {
		return lockfile.TerraformHost, lockfile.OpenTofuHost
	}
	return lockfile.OpenTofuHost, lockfile.TerraformHost
}

// variables is what the program needs besides the user's.
// A version manager's shim may lead to tofuw under the name terraform.
func (p Program) variables() []string {
	if p.Product == terraform {
		return []string{onpath.TerraformOnly + "=1"}
	}
	return nil
}

// identify asks a program what it is. It asks in dir, where a version manager's shim finds its pin.
func identify(ctx context.Context, path, dir string, env environ.Variables) (Program, error) {
	command := osexec.CommandContext(ctx, path, "version")
	exec.Isolate(command)
	command.Dir, command.WaitDelay = dir, time.Second
	command.Env = quiet(env, os.DevNull).With(onpath.TerraformOnly + "=1")
	if onpath.IsSelf(path) {
		command.Env = append(command.Env, onpath.ProbeVariable+"=1")
	}
	output, err := command.Output()
	for line := range bytes.Lines(output) {
		name, text, _ := strings.Cut(strings.TrimSpace(string(line)), " v")
		if _, err := release.Parse(text); err == nil && (product(name) == openTofu || product(name) == terraform) {
			return Program{product(name), text, path}, nil
		}
	}
	if _, ran := errors.AsType[*osexec.ExitError](err); err != nil && !ran {
		return Program{}, err
	}
	return Program{},
		fmt.Errorf("%s does not identify itself as Terraform or OpenTofu; "+
			"run its version command to see why, or name the real binary with -from", path)
}
