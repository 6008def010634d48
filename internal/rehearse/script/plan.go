package script

import (
	"context"
	"errors"
	"sync"

	"tofuw/exec"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
)

// plan returns only once the plan has been rehearsed, since the command may next close a tunnel or delete the directory.
func (f *forwarding) plan(ctx context.Context) (exec.Result, error) {
	// A lock would hold up real work, and stay behind after a kill.
	args, err := withFlag(&f.call.Line, f.call.Env, "lock", "false")
	if err != nil {
		return exec.Result{}, f.refuse(err)
	}
	path, note := f.set.Notes.Next(planNotes), planNote{}
	switch {
	case f.leftOut == nil:
		note.Row = f.row()
		note.Row.Reason = "the plan was stopped before its rehearsal finished"
	case errors.Is(f.leftOut, project.ErrNewRoot):
		note.NotInBase = f.row().Dir
	}
	if err := sandbox.Store(path, note); err != nil {
		return exec.Result{}, err
	}
	if f.leftOut != nil {
		return exec.Supervise(f.command(args))
	}

	dir, err := f.set.Folder.MakeDir()
	if err != nil {
		return exec.Result{}, err
	}
	defer func() { _ = privatedir.RemoveAll(dir) }() // Now, so that the disk holds only the plans in progress.
	own := newOwnPlan(f.command(args), &f.call.Line, f.call.Old, dir)
	note = f.rehearse(ctx, own)
	switch {
	case own.err != nil || own.result.Interrupted:
		return own.result, own.err
	case ctx.Err() != nil:
		return own.result, exec.ErrInterrupted
	}
	return own.result, sandbox.Store(path, note)
}

// rehearse runs the command's own plan, whatever becomes of the rehearsal beside it.
func (f *forwarding) rehearse(ctx context.Context, own *ownPlan) planNote {
	rehearsing, cancel := context.WithCancel(ctx)
	defer cancel()
	run := sync.OnceValue(func() (saved string) {
		if ctx.Err() != nil { // The signal came too early for the program to get it.
			return ""
		}
		saved = own.run(&f.call.Line)
		if own.err != nil || own.result.Interrupted {
			cancel()
		}
		return saved
	})
	row := f.row()
	err := f.judge(rehearsing, row, rehearse.OwnPlan{Run: run, Saves: own.file != ""})
	run()

	switch {
	case errors.Is(err, rehearse.ErrSameProgram):
		return planNote{SameProgram: row.Dir}
	case err != nil:
		row.Verdict, row.Reason = report.Unchecked, finding.Sentences(err)
	case row.Verdict == report.Same && !own.succeeded(&f.call.Line):
		row.Verdict, row.Reason = report.Unchecked, "the command's own plan failed"
		if f.call.Old.IsTerraform() && f.call.Root.Lock().NamesOpenTofu {
			row.Reason += "; the lock file has OpenTofu's entries, so add terraform init to the command"
		}
	}
	return planNote{Row: row, Proposed: f.call.Proposed, OldFailed: !own.succeeded(&f.call.Line)}
}

func (f *forwarding) judge(ctx context.Context, row *report.Row, own rehearse.OwnPlan) error {
	if err := f.checkWorkspace(); err != nil {
		return err
	}
	var inits rehearse.Inits
	if err := f.withInits(ctx, func(now *rehearse.Inits) error { inits = *now; return nil }); err != nil {
		return err
	}
	return f.call.Rehearse(ctx, f.chooser, inits, own, row)
}
