package script

import (
	"context"
	"errors"

	"tofuw/exec"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
)

// plan returns only once the plan has been rehearsed, since the command may next close a tunnel or delete the directory.
func (f *forwarding) plan(ctx context.Context) (exec.Result, error) {
	path, e := f.set.Notes.Next(planNotes), planNote{}
	if f.leftOut == nil {
		e.Row = f.row()
		e.Row.Reason = "the plan was stopped before it had been rehearsed"
	} else if errors.Is(f.leftOut, project.ErrNewRoot) {
		e.NotInBase = f.row().Dir
	}
	if err := sandbox.Store(path, e); err != nil {
		return exec.Result{}, err
	}
	// A lock would hold up real work, and stay behind after a kill.
	result, err := exec.Supervise(f.command(f.withFlags("-lock=false")))
	if err != nil || result.Interrupted || f.leftOut != nil {
		return result, err
	}
	e.Row.Reason = ""
	if err := f.rehearse(ctx, e.Row); err != nil {
		e.Row.Verdict, e.Row.Reason = report.Unchecked, finding.Sentences(err)
	}
	if failed := result.Code != 0 && (result.Code != 2 || !f.call.Line.Is("detailed-exitcode", true)); failed && e.Row.Verdict == report.Same {
		e.Row.Verdict, e.Row.Reason = report.Unchecked, "the command's own plan failed"
		if f.call.Old.IsTerraform() && f.call.Root.Lock().NamesOpenTofu {
			e.Row.Reason += "; Terraform needs an init while the lock file has OpenTofu's entries, so put one in the command"
		}
	}
	if ctx.Err() != nil {
		return result, exec.ErrInterrupted
	}
	return result, sandbox.Store(path, e)
}

func (f *forwarding) rehearse(ctx context.Context, row *report.Row) error {
	var inits rehearse.Inits
	if err := f.withInits(ctx, func(now *rehearse.Inits) error { inits = *now; return nil }); err != nil {
		return err
	}
	return f.call.Rehearse(ctx, f.chooser, inits, row)
}
