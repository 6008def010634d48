package script

import (
	"cmp"
	"context"
	"errors"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/onpath"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/terragrunt"
)

// programs is what the names lead to before the command starts.
// The command may put a wrapper of its own on PATH later, and that would lead back to a stand-in.
type programs struct {
	// Terraform and Terragrunt are paths, and empty if PATH has none.
	Terraform, Terragrunt string
	// HasTofu is set if anything answers to tofu, and HasOtherTofu if something other than tofuw does.
	HasTofu, HasOtherTofu bool
	// HasLink is set if tofuw answers to terraform.
	HasLink bool
}

func programsOn(env environ.Variables) programs {
	terraform, _ := onpath.Terraform(env) // Only a call that needs it fails.
	return programs{
		Terraform:    terraform,
		Terragrunt:   standin.LookPath(standin.Terragrunt, env),
		HasTofu:      standin.LookPath(standin.Tofu, env) != "",
		HasOtherTofu: onpath.HasOtherTofu(env),
		HasLink:      onpath.IsSelf(standin.LookPath(standin.Terraform, env)),
	}
}

func (p programs) findTerraform(environ.Variables) (string, error) {
	if p.Terraform == "" {
		return "", onpath.ErrNoTerraform
	}
	return p.Terraform, nil
}

// isTerraforms reports whether Terraform is the old program, for a call under that name in a root with that history.
func (p programs) isTerraforms(name string, byTerragrunt bool, today project.Today) bool {
	if name == standin.Terraform {
		// Behind tofuw's own link, a root that has moved must not be initialised by Terraform again.
		hasMoved := today.Pinned && today.Program == project.OpenTofu && today.Evidence != project.ByPin
		return !p.HasLink || !hasMoved
	}
	// If PATH has no tofu of its own, Terragrunt picks tofu only because the stand-in is there.
	// And where tofuw has the terraform link, it passes to Terraform the units whose program no file shows.
	isHandedOn := p.HasLink && !p.HasOtherTofu && today.Program == ""
	wouldTakeTerraform := name == standin.Tofu && byTerragrunt && (!p.HasTofu || isHandedOn)
	return p.Terraform != "" && (today.Program == project.Terraform || wouldTakeTerraform)
}

// chooseOld finds the root that the call is for, and the program that runs it today.
func (f *forwarding) chooseOld(ctx context.Context) (err error) {
	call := &f.call
	call.Root = f.tree.OpenModule(call.Line.Dir)
	call.Owner = call.Root
	if unit := call.Root.Pins.Unit; unit != "" {
		call.Owner, err = f.tree.OpenDir(unit)
		if err != nil {
			return err
		}
	}
	// Terragrunt asks for the version outside any unit too.
	isProbe := call.Line.Command == cmdline.Version && call.Line.Spelled == ""
	byTerragrunt := call.Root.Pins.Unit != "" || isProbe
	today := call.Owner.Today()
	if isProbe && f.told.BelowTerragrunt && call.Root.Pins.Unit == "" {
		today = f.tellingUnit().Today() // With run --all, it takes this one answer for the units below.
	}
	byTerraform := f.told.Programs.isTerraforms(f.name, byTerragrunt, today)

	move := f.told.RunSettings.Options.Move
	err = f.chooseOldOf(ctx, move, byTerraform)
	if errors.Is(err, rehearse.ErrUnmoved) || errors.Is(err, project.ErrNewRoot) {
		f.leftOut, move.Base = err, ""
		return f.chooseOldOf(ctx, move, byTerraform)
	}
	if err != nil || !f.isWrapped {
		return err
	}
	// After a pin has been raised, the move is the one that the root's next command would make.
	move.From = call.LastRelease(f.chooser, today)
	if move.From != "" {
		move.To = cmp.Or(move.To, rehearse.ToResolved)
		return f.chooseOldOf(ctx, move, false)
	}
	return nil
}

// tellingUnit stands for the units below the call's directory: the first that has no pin, or else the first of all.
// Without any, it is that directory.
func (f *forwarding) tellingUnit() *project.Root {
	if dir := f.call.Root.FirstUnpinnedUnit(); dir != "" {
		if unit, err := f.tree.OpenDir(dir); err == nil {
			return unit
		}
	}
	reader := terragrunt.Reader{Getenv: f.call.Env.Get}
	for dir := range reader.UnitsBelow(f.call.Line.Dir) {
		if unit, err := f.tree.OpenDir(dir); err == nil {
			return unit
		}
	}
	return f.call.Root
}

func (f *forwarding) chooseOldOf(ctx context.Context, move rehearse.Move, byTerraform bool) (err error) {
	f.chooser, err = move.Chooser(f.tree)
	if err != nil {
		return err
	}
	f.chooser.Terraform = f.told.Programs.findTerraform
	f.isWrapped = move.Base == "" && move.From == "" && !byTerraform
	if !f.isWrapped {
		f.call.Old, err = f.chooser.Old(ctx, f.call.Root, f.call.Owner, byTerraform)
	}
	return err
}

// findRelease completes chooseOld for a call that tofuw has to look into.
// For any other, tofuw picks the release as it runs it.
func (f *forwarding) findRelease() (err error) {
	if f.isWrapped {
		f.call.Old, err = f.chooser.Release(f.tree.Open(f.call.Line))
	}
	return err
}

func (f *forwarding) command(args []string) exec.Command {
	if f.isWrapped {
		return exec.Command{Path: f.told.Self, Args: args, Env: f.call.Env}
	}
	return f.call.Old.Command(args, f.call.Env)
}
