package script

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
)

// forwarding is the stand-in of a command of -run, for one call. It runs the old program in the real tree, so that the command
// sees what it always sees, but only for calls that are known not to write state.
type forwarding struct {
	set  standin.Set
	told orders
	// name is what the program was called as.
	name    string
	tree    *project.Tree
	call    rehearse.Call
	chooser *rehearse.Chooser
	// isWrapped is set if the old program is the root's own release, which is run through tofuw as it is today.
	isWrapped bool
	// leftOut says why -base leaves the root out, if it does.
	leftOut error
}

const selectWorkspace cmdline.Command = "workspace select"

func (f *forwarding) forward(args []string) (exec.Result, error) {
	f.call.Line = cmdline.Parse(args, f.call.Env.Get)
	if reachOf(&f.call.Line) == writesState {
		return exec.Result{}, f.refuse(errors.New("it may write state"))
	}
	ctx, stop := rehearse.Interruptible()
	defer stop()
	err := f.chooseOld(ctx)
	if err == nil && reachOf(&f.call.Line) == opensState {
		err = cmp.Or(f.call.ReadPipes(ctx), f.call.CheckOpening(ctx))
	}
	if err != nil {
		return exec.Result{}, f.refuse(err)
	}
	switch f.call.Line.Command {
	case cmdline.Init:
		return f.init(ctx)
	case cmdline.Plan:
		return f.plan(ctx)
	case selectWorkspace:
		return f.selectWorkspace()
	}
	return exec.Replace(f.command(f.call.Line.Args))
}

// refuse tells the report too, since a script may go on. But some calls are expected to fail:
// scripts try to create a workspace that exists, and tools ask for a version to learn whether a program is there.
func (f *forwarding) refuse(why error) error {
	called := strings.TrimSpace(f.name + " " + string(f.call.Line.Spelled))
	refusal := fmt.Errorf("a rehearsal does not run %s: %w", called, why)
	switch command := f.call.Line.Command; {
	case command == cmdline.WorkspaceNew, command == cmdline.Version && reachOf(&f.call.Line) == leavesState:
		return refusal
	case command == cmdline.Plan && f.call.Owner != nil:
		row := f.row()
		row.Reason = finding.Sentences(why)
		return errors.Join(refusal, sandbox.Store(f.set.Notes.Next(planNotes), planNote{Row: row}))
	}
	reason := strings.TrimSuffix(finding.Sentences(why), ".")
	return errors.Join(refusal, f.set.Notes.Refuse("was refused "+called+": "+reason))
}

func (f *forwarding) row() *report.Row {
	dir, err := filepath.Rel(f.told.Origin, f.call.OwnerDir())
	if err != nil {
		dir = f.call.OwnerDir()
	}
	return &report.Row{Dir: filepath.ToSlash(dir), From: f.call.Old.String(), Verdict: report.Unchecked}
}

// withFlags puts flags last, where they win over the command's own.
func (f *forwarding) withFlags(flags ...string) []string {
	if len(f.call.Line.Operands) > 0 || slices.Contains(f.call.Line.Args, "--") {
		return f.call.Line.Args // Neither init nor plan takes an operand, so the program will refuse the call.
	}
	return slices.Concat(f.call.Line.Args, flags)
}

// withInits lets one call at a time read and change the directory's note.
// The note starts afresh if something other than an init has changed the lock file.
func (f *forwarding) withInits(ctx context.Context, use func(note *rehearse.Inits) error) error {
	path := f.set.Folder.Shared("inits", f.call.Dir())
	unlock, err := privatedir.Lock(ctx, path, 1)
	if err != nil {
		return err
	}
	defer unlock()
	lock := f.call.LockFile()
	note, found, _ := sandbox.Load[rehearse.Inits](path)
	if !found || !bytes.Equal(note.After, lock) {
		note = rehearse.Inits{Before: lock, After: lock}
	}
	if err := use(&note); err != nil {
		return err
	}
	return sandbox.Store(path, note)
}

// init may ask no question, since it would be whether to copy state.
func (f *forwarding) init(ctx context.Context) (result exec.Result, err error) {
	err = f.withInits(ctx, func(note *rehearse.Inits) (err error) {
		result, err = exec.Supervise(f.command(f.withFlags("-input=false")))
		if err == nil && result.Code == 0 && !f.call.Line.Is("backend", false) {
			f.call.NoteOpenable()
		}
		note.After = f.call.LockFile()
		note.Upgraded, note.ReadOnly = f.call.Line.Upgrades(), f.call.Line.LockFileReadOnly()
		return err
	})
	return result, err
}

func (f *forwarding) selectWorkspace() (exec.Result, error) {
	args := f.call.Line.Args
	if f.call.Line.Has("or-create") {
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
			return strings.HasPrefix(strings.TrimLeft(arg, "-"), "or-create") && arg[0] == '-'
		})
		// This comes after the flags of a variable, and so wins over one there.
		args = slices.Insert(args, slices.Index(args, "select")+1, "-or-create=false")
	}
	result, err := exec.Supervise(f.command(args))
	if err == nil && result.Code == 0 {
		f.call.NoteOpenable()
	}
	return result, err
}
