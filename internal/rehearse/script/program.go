package script

import (
	"context"
	"errors"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/onpath"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/standin"
)

// chooseOld finds the root that the call is for, and the program that would answer it today.
func (f *forwarding) chooseOld(ctx context.Context) (err error) {
	f.call.Root = f.tree.OpenModule(f.call.Line.Dir)
	if f.call.Owner = f.call.Root; f.call.Root.Pins.Unit != "" {
		if f.call.Owner, err = f.tree.OpenDir(f.call.Root.Pins.Unit); err != nil {
			return err
		}
	}
	move := f.told.Terms.Options.Move
	if f.chooser, err = move.Chooser(f.tree); err != nil {
		return err
	}
	byTerraform := f.runsTerraform()
	if move.Base != "" {
		if f.call.Old, err = f.chooser.Old(ctx, f.call.Root, f.call.Owner, byTerraform); !errors.Is(err, rehearse.ErrUnmoved) && !errors.Is(err, project.ErrNewRoot) {
			return err
		}
		f.leftOut, move.Base = err, ""
		if f.chooser, err = move.Chooser(f.tree); err != nil {
			return err
		}
	}
	if f.isWrapped = move.From == "" && !byTerraform; f.isWrapped {
		if reachOf(&f.call.Line) != opensState {
			return nil // tofuw picks the release as it runs the call.
		}
		f.call.Old, err = f.chooser.Release(f.tree.Open(f.call.Line))
		return err
	}
	f.call.Old, err = f.chooser.Old(ctx, f.call.Root, f.call.Owner, byTerraform)
	return err
}

// runsTerraform reports whether the call would reach Terraform if the stand-ins were not there.
func (f *forwarding) runsTerraform() bool {
	if f.name != standin.Terraform {
		// With no tofu on PATH, Terragrunt takes this one only because it is there. It asks for the version outside any unit too.
		byTerragrunt := f.call.Root.Pins.Unit != "" || f.call.Line.Command == cmdline.Version && f.call.Line.Spelled == ""
		_, err := onpath.Terraform(f.call.Env)
		return f.name == standin.Tofu && byTerragrunt && standin.LookPath(standin.Tofu, f.call.Env) == "" && err == nil
	}
	// Behind tofuw's own link, a root that has moved must not be initialised by Terraform again.
	return !onpath.IsSelf(standin.LookPath(standin.Terraform, f.call.Env)) || f.call.Root.Pins.Pin.IsZero() || f.call.Root.IsTerraforms() || !f.call.Root.Lock().NamesOpenTofu
}

func (f *forwarding) command(args []string) exec.Command {
	if f.isWrapped {
		return exec.Command{Path: f.told.Self, Args: args, Env: f.call.Env}
	}
	return f.call.Old.Command(args, f.call.Env)
}
