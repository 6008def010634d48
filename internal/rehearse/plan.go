package rehearse

import (
	"context"
	"os"
	"path/filepath"

	"tofuw/internal/cmdline"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
)

// plan is one program's saved plan, in the site where it was made.
type plan struct {
	site  *site
	saved *compare.Saved
	// shown is nil until show has run.
	shown *compare.Plan
	// madeElsewhere is set if the plan was made in the real directory and copied in, so it has other paths in it.
	madeElsewhere bool
}

func (s *site) planFile() string { return filepath.Join(s.scratch, "plan") }

// plan makes the site's plan, and tells covered which state the old program plans. The error is a *failure if the program refused.
func (s *site) plan(ctx context.Context, covered *report.Coverage) (*plan, error) {
	err := s.prepared(ctx, covered, func() error {
		return s.execute(ctx, step{command: cmdline.Plan, flags: s.subject.args.plan, args: []string{"-input=false", "-lock=false", "-out=" + s.planFile()}})
	})
	if err != nil {
		return nil, err
	}
	return &plan{site: s, saved: compare.ReadSaved(s.planFile())}, s.writeLock(s.pins.Verified())
}

// show reads the whole plan. It starts the providers again, so it runs only if the saved plans do not settle the matter.
func (p *plan) show(ctx context.Context) error {
	if p.shown != nil {
		return nil
	}
	shown, err := p.site.output(ctx, cmdline.Show, "-json", p.site.planFile())
	if err != nil {
		return err
	}
	defer os.Remove(shown.Name())
	defer shown.Close()
	p.shown, err = compare.Read(shown, filepath.Dir(p.site.scratch))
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
