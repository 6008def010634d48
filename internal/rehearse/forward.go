package rehearse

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
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
)

// forwarding is the stand-in of a command of -run, for one call. It runs the old program in the real tree, so that the command
// sees what it always sees, but only for calls that are known not to write state.
type forwarding struct {
	*run
	told *commandOrders
	name string
	env  environ.Variables

	call cmdline.Call
	// root is the call's directory, and owner the root or unit that it belongs to.
	root, owner *project.Root
	chooser     *chooser
	old         program
	// isWrapped is set if the old program is the root's own release, which is run through tofuw as it is today.
	isWrapped bool
	// leftOut says why -base leaves the root out, if it does.
	leftOut error
}

const selectWorkspace cmdline.Command = "workspace select"

func (f *forwarding) forward(args []string) (exec.Result, error) {
	f.call = cmdline.Parse(args, f.env.Get)
	if reachOf(&f.call) == writesState {
		return exec.Result{}, f.refuse(errors.New("it may write state"))
	}
	ctx, stop := Interruptible()
	defer stop()
	err := f.chooseOld(ctx)
	if err == nil && reachOf(&f.call) == opensState {
		err = cmp.Or(f.readPipes(ctx), f.checkOpening(ctx))
	}
	if err != nil {
		return exec.Result{}, f.refuse(err)
	}
	switch f.call.Command {
	case cmdline.Init:
		return f.init(ctx)
	case cmdline.Plan:
		return f.plan(ctx)
	case selectWorkspace:
		return f.selectWorkspace()
	}
	return exec.Replace(f.command(f.call.Args))
}

// refuse tells the report too, since a script may go on. But some calls are expected to fail:
// scripts try to create a workspace that exists, and tools ask for a version to learn whether a program is there.
func (f *forwarding) refuse(why error) error {
	called := strings.TrimSpace(f.name + " " + string(f.call.Spelled))
	e := entry{Refusal: "was refused " + called + ": " + strings.TrimSuffix(finding.Sentences(why), ".")}
	if f.call.Command == cmdline.Plan && f.owner != nil {
		e = entry{Row: f.row()}
		e.Row.Reason = finding.Sentences(why)
	}
	why = fmt.Errorf("a rehearsal does not run %s: %w", called, why)
	if f.call.Command == cmdline.WorkspaceNew || f.call.Command == cmdline.Version && reachOf(&f.call) == leavesState {
		return why
	}
	return errors.Join(why, sandbox.Store(f.told.newEntry(), e))
}

func (f *forwarding) row() *report.Row {
	dir, err := filepath.Rel(f.told.Origin, absolute(f.owner.Dir))
	if err != nil {
		dir = absolute(f.owner.Dir)
	}
	return &report.Row{Dir: filepath.ToSlash(dir), From: f.old.String(), Verdict: report.Unchecked}
}

// readPipes gives the old program and the rehearsal the same copy of each input that can be read only once.
func (f *forwarding) readPipes(ctx context.Context) error {
	args := slices.Clone(f.call.Args)
	for _, given := range f.call.Flags {
		if !(flag{given.Name, given.Value}).namesFile() || !f.call.ReadsOnce(given.Value) {
			continue
		}
		copied, err := f.inputs.CopyOf(ctx, f.call.Path(given.Value))
		if err != nil {
			return err
		}
		if given.Origin != cmdline.Typed {
			f.env = f.env.Set(given.Origin, strings.ReplaceAll(f.env.Get(given.Origin), given.Value, copied))
		}
		for i, arg := range args {
			if before, isIt := strings.CutSuffix(arg, given.Value); isIt && (arg == given.Word || before == "" && i > 0 && args[i-1] == given.Word) {
				args[i] = before + copied
			}
		}
	}
	f.call = cmdline.Parse(args, f.env.Get)
	return nil
}

// withFlags puts flags last, where they win over the command's own.
func (f *forwarding) withFlags(flags ...string) []string {
	if len(f.call.Operands) > 0 || slices.Contains(f.call.Args, "--") {
		return f.call.Args // Neither init nor plan takes an operand, so the program will refuse the call.
	}
	return slices.Concat(f.call.Args, flags)
}

// initNote is what the inits of this run have done in a directory.
type initNote struct {
	// Before is the lock file as the first of them found it, and After as the last one left it.
	// Terraform drops the entries of OpenTofu's, and adds some that the switch will not find.
	Before, After []byte
	// Upgraded and ReadOnly tell of the last one's flags.
	Upgraded, ReadOnly bool
}

// withInitNote lets one call at a time read and change the directory's note.
// The note starts afresh if something other than an init has changed the lock file.
func (f *forwarding) withInitNote(ctx context.Context, use func(note *initNote) error) error {
	path := f.folder.Shared("inits", absolute(f.call.Dir))
	unlock, err := privatedir.Lock(ctx, path, 1)
	if err != nil {
		return err
	}
	defer unlock()
	lock, _ := readLock(f.call.Dir) // The old program will say what is wrong with it.
	note, found, _ := sandbox.Load[initNote](path)
	if !found || !bytes.Equal(note.After, lock) {
		note = initNote{Before: lock, After: lock}
	}
	if err := use(&note); err != nil {
		return err
	}
	return sandbox.Store(path, note)
}

// init may ask no question, since it would be whether to copy state.
func (f *forwarding) init(ctx context.Context) (result exec.Result, err error) {
	err = f.withInitNote(ctx, func(note *initNote) (err error) {
		result, err = exec.Supervise(f.command(f.withFlags("-input=false")))
		if err == nil && result.Code == 0 && !f.call.Is("backend", false) {
			f.noteOpenable()
		}
		note.After, _ = readLock(f.call.Dir)
		note.Upgraded, note.ReadOnly = f.call.Upgrades(), f.call.LockFileReadOnly()
		return err
	})
	return result, err
}

func (f *forwarding) selectWorkspace() (exec.Result, error) {
	args := f.call.Args
	if f.call.Has("or-create") {
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
			return strings.HasPrefix(strings.TrimLeft(arg, "-"), "or-create") && arg[0] == '-'
		})
		// This comes after the flags of a variable, and so wins over one there.
		args = slices.Insert(args, slices.Index(args, "select")+1, "-or-create=false")
	}
	result, err := exec.Supervise(f.command(args))
	if err == nil && result.Code == 0 {
		f.noteOpenable()
	}
	return result, err
}
