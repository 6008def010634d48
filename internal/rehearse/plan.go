package rehearse

import (
	"context"
	"os"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
)

// plan is one program's saved plan, in the workdir where it was made.
type plan struct {
	workdir *workdir
	saved   *compare.Saved
	// shown is nil until show has run.
	shown *compare.Plan
	// madeElsewhere is set if the plan was made in the real directory and copied in, so it has other paths in it.
	madeElsewhere bool
}

func (w *workdir) planFile() string { return filepath.Join(w.scratch, "plan") }

// plan makes the workdir's plan, and tells covered which state the old program plans.
// The error is a *failure if the program refused.
func (w *workdir) plan(ctx context.Context, covered *report.Coverage) (*plan, error) {
	err := w.prepared(ctx, covered, func() error {
		return w.execute(ctx,
			step{
				command: cmdline.Plan, flags: w.root.args.plan,
				args: []string{"-input=false", "-lock=false", "-out=" + w.planFile()},
			})
	})
	if err != nil {
		return nil, err
	}
	return &plan{workdir: w, saved: compare.ReadSaved(w.planFile())}, w.writeLock(w.locked.WithoutHashes())
}

// show reads the whole plan. It starts the providers again, so it runs only if the saved plans do not settle the matter.
func (p *plan) show(ctx context.Context) error {
	if p.shown != nil {
		return nil
	}
	shown, err := p.workdir.output(ctx, cmdline.Show, "-json", p.workdir.planFile())
	if err != nil {
		return err
	}
	defer os.Remove(shown.Name())
	defer shown.Close()
	p.shown, err = compare.Read(shown, filepath.Dir(p.workdir.scratch))
	return err
}

func (p *plan) summary() compare.Summary {
	if p.shown != nil {
		return p.shown.Summary
	}
	return p.saved.Summary
}

func (p *plan) close() {
	if p != nil && p.shown != nil {
		p.shown.Close()
	}
}
