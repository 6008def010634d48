package script

import (
	"bytes"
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
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/rehearse/standin"
)

// forwarding is the stand-in of a command of -run, for one call. It runs the old program in the real tree,
// so that the command sees what it always sees, but only for calls that are known not to write state.
type forwarding struct {
	set  standin.Set
	told orders
	// name is what the program was called as.
	name    string
	tree    *project.Tree
	call    rehearse.Call
	chooser *rehearse.Chooser
	// depth counts the stand-ins above this one.
	depth int
	// isWrapped is set if the old program is the root's own release, which is run through tofuw as it is today.
	isWrapped bool
	// leftOut says why -base leaves the root out, if it does.
	leftOut error
}

const (
	selectWorkspace cmdline.Command = "workspace select"
	console         cmdline.Command = "console"
)

func (f *forwarding) forward(args []string) (exec.Result, error) {
	// A script may hand on a variable's words as arguments.
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == standin.BlockingFlag })
	f.call.Line = cmdline.Parse(args, f.call.Env.Get)

	ctx, stop := rehearse.Interruptible()
	defer stop()
	switch {
	case f.depth >= maxDepth:
		return exec.Result{},
			f.refuse(errors.New(
				"the old program is a wrapper that calls the rehearsal's terraform or tofu again; " +
					"name the real binary with -from"))
	case f.call.Line.Command == cmdline.WorkspaceNew && !f.call.Line.Garbled:
		return exec.Result{}, f.newWorkspace(ctx)
	}
	if err := f.admit(ctx); err != nil {
		return exec.Result{}, f.refuse(err)
	}
	if err := f.noteUsage(); err != nil {
		return exec.Result{}, err
	}
	switch f.call.Line.Command {
	case cmdline.Init:
		return f.init(ctx)
	case cmdline.Plan:
		return f.plan(ctx)
	case selectWorkspace:
		return f.selectWorkspace(ctx)
	case console:
		return f.console()
	}
	return exec.Replace(f.command(f.call.Line.Args))
}

// admit says why the call must not run, if it must not.
func (f *forwarding) admit(ctx context.Context) error {
	reach := reachOf(&f.call.Line)
	if reach == writesState {
		return errors.New("it may write state")
	}
	if err := f.chooseOld(ctx); err != nil || reach == ignoresState {
		return err
	}
	if err := f.findRelease(); err != nil {
		return err
	}
	if err := f.call.ReadPipes(ctx); err != nil {
		return err
	}
	return f.call.CheckOpening(ctx)
}

func (f *forwarding) noteUsage() error {
	line := &f.call.Line
	if f.leftOut != nil || line.Command == "" || line.Command == cmdline.Help || line.Command == cmdline.Version {
		return nil
	}
	return sandbox.Store(f.set.Notes.Next(usageNotes), usageOf(f.row().Dir, &f.call.Line))
}

// called names the call without its arguments, which may hold a secret.
func (f *forwarding) called() string {
	return strings.TrimSpace(f.name + " " + string(f.call.Line.Spelled))
}

// refusal is what the command is told.
func (f *forwarding) refusal(why error) error {
	return fmt.Errorf("a rehearsal does not run %s: %w", f.called(), why)
}

// refuse tells the report too, since a script may go on.
func (f *forwarding) refuse(why error) error {
	var unnoted error
	switch command := f.call.Line.Command; {
	case command == cmdline.Version && reachOf(&f.call.Line) == ignoresState:
		// Tools ask for a version to learn whether a program is there.
	case command == cmdline.Plan && f.call.Owner != nil:
		row := f.row()
		row.Reason = finding.Sentences(why)
		unnoted = sandbox.Store(f.set.Notes.Next(planNotes), planNote{Row: row})
	default:
		unnoted = f.set.Notes.Refuse("tried to run " + f.called() + ", which was refused: " +
			strings.TrimSuffix(finding.Sentences(why), "."))
	}
	return errors.Join(f.refusal(why), unnoted)
}

func (f *forwarding) row() *report.Row {
	dir, err := filepath.Rel(f.told.Origin, f.call.OwnerDir())
	if err != nil {
		dir = f.call.OwnerDir()
	}
	return &report.Row{Dir: filepath.ToSlash(dir), From: f.call.Old.String(), Verdict: report.Unchecked}
}

// withFlag returns a call's arguments with one more flag, which wins over the call's own.
// So it comes after those, but before any operand or --, where the program would no longer take it for a flag.
func withFlag(call *cmdline.Call, env environ.Variables, name, value string) ([]string, error) {
	for at := len(call.Args); at > 0; at-- {
		args := slices.Insert(slices.Clone(call.Args), at, "-"+name+"="+value)
		read := cmdline.Parse(args, env.Get)
		if read.Command != call.Command || len(read.Flags) != len(call.Flags)+1 {
			continue
		}
		if last := read.Flags[len(read.Flags)-1]; last.Word == args[at] && !last.Late {
			return args, nil
		}
	}
	return nil, fmt.Errorf("tofuw cannot add -%s=%s to its arguments", name, value)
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

// init runs with -input=false, since the only question that it could ask is whether to copy state.
func (f *forwarding) init(ctx context.Context) (result exec.Result, err error) {
	args, err := withFlag(&f.call.Line, f.call.Env, "input", "false")
	if err != nil {
		return result, f.refuse(err)
	}
	err = f.withInits(ctx, func(note *rehearse.Inits) (err error) {
		result, err = exec.Supervise(f.command(args))
		if err == nil && result.Code == 0 && !f.call.Line.Is("backend", false) {
			f.call.NoteOpenable()
		}
		note.After = f.call.LockFile()
		note.Upgraded, note.ReadOnly = f.call.Line.Upgrades(), f.call.Line.LockFileReadOnly()
		return err
	})
	return result, err
}
