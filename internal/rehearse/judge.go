package rehearse

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/lockfile"
)

// builder makes a workdir for one side in an empty directory.
type builder func(ctx context.Context, which side, place string) (*workdir, error)

// rehearsal plans one root in one environment with both programs, and gives the verdict.
type rehearsal struct {
	run     *Run
	build   builder
	scratch string
	row     *report.Row
	// versions is what each side's last plan was made with.
	versions [2]map[string]string
	// ownChanges counts the changes of a command's own plan. One in a copy has more if a resource stores its path.
	ownChanges *int
}

// judge fills in a row's verdict.
func (r *Run) judge(ctx context.Context, row *report.Row, build builder) {
	r.withRehearsal(row, build, func(rh *rehearsal) error {
		old, proposed := rh.planBoth(ctx, r.together)
		if refusal, refused := errors.AsType[*failure](old.err); refused && refusal.command == cmdline.Plan && r.together {
			// Something that the two plans share outside their copies, such as a port, may be to blame.
			old, proposed = rh.planBoth(ctx, false)
		}
		return rh.settle(ctx, old, proposed)
	})
}

// withRehearsal sets up a rehearsal, and calls decide with it. Any error makes the row unchecked.
func (r *Run) withRehearsal(row *report.Row, build builder, decide func(*rehearsal) error) {
	scratch, err := r.folder.MakeDir()
	if err == nil {
		defer func() { _ = privatedir.RemoveAll(scratch) }() // Now, so that the disk holds only the roots in progress.
		err = decide(&rehearsal{run: r, build: build, scratch: scratch, row: row})
	}
	if err != nil {
		row.Verdict, row.Reason, row.Comparison = report.Unchecked, finding.Sentences(err), compare.Comparison{}
	}
}

// The two directories of a rehearsal's plans. The old program first plans in "here", and the new one in "beside".
const here, beside = "here", "beside"

// workdirIn makes one side's workdir from the user's files, in a place that it empties first.
func (rh *rehearsal) workdirIn(ctx context.Context, place string, which side) (*workdir, error) {
	place = filepath.Join(rh.scratch, place)
	if err := errors.Join(privatedir.RemoveAll(place), os.Mkdir(place, 0o700)); err != nil {
		return nil, err
	}
	return rh.build(ctx, which, place)
}

// planIn makes one side's plan in a new workdir.
func (rh *rehearsal) planIn(ctx context.Context, place string, which side) (*plan, error) {
	s, err := rh.workdirIn(ctx, place, which)
	if err != nil {
		return nil, err
	}
	var covered report.Coverage
	p, err := s.plan(ctx, &covered)
	rh.noteResults(s, covered)
	return p, err
}

// noteResults notes what a workdir has shown, even if its plan failed: its versions, and which state the old program found.
func (rh *rehearsal) noteResults(w *workdir, covered report.Coverage) {
	rh.versions[w.side] = w.versions()
	if w.side == oldSide && rh.row.State == "" {
		rh.row.Coverage = covered
		if covered.Workspace == "" {
			rh.row.Coverage = w.root.named()
		}
	}
}

// attempt is a side's plan, or else why there is none.
type attempt struct {
	plan *plan
	err  error
}

// planBoth gives each program a place of its own, so that they can plan at the same time.
func (rh *rehearsal) planBoth(ctx context.Context, together bool) (old, proposed attempt) {
	besideCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var both sync.WaitGroup
	planNew := func() { proposed.plan, proposed.err = rh.planIn(besideCtx, beside, newSide) }
	if together {
		both.Go(planNew)
	}
	old.plan, old.err = rh.planIn(ctx, here, oldSide)
	if old.err != nil {
		cancel()
	} else if !together {
		planNew()
	}
	both.Wait()
	return old, proposed
}

// settle comes to a verdict from each program's first plan. It needs no more if those agree, as most do.
func (rh *rehearsal) settle(ctx context.Context, old, proposed attempt) error {
	defer old.plan.close()
	defer proposed.plan.close()
	if old.err != nil {
		return old.err
	}
	defer rh.noteVersions()
	if proposed.err != nil && !isRefusal(proposed.err) {
		return proposed.err
	}
	if proposed.err == nil {
		if agree, err := rh.agree(ctx, old.plan, proposed.plan); agree || err != nil {
			return err
		}
		if proposed.plan.shown != nil && (rh.run.together || old.plan.madeElsewhere) {
			return rh.confirmSideBySide(ctx, old.plan, proposed.plan)
		}
	}
	return rh.confirmInTurn(ctx, here, old.plan, nil)
}

// agree gives the verdict if the plans are the same.
// Otherwise it has run show on both, unless the new program's show failed.
func (rh *rehearsal) agree(ctx context.Context, old, proposed *plan) (bool, error) {
	comparison, proved := compare.ProveSame(old.saved, proposed.saved)
	if !proved {
		var oldErr, proposedErr error
		rh.both(func() { oldErr = old.show(ctx) }, func() { proposedErr = proposed.show(ctx) })
		if oldErr == nil && isRefusal(proposedErr) {
			return false, nil
		}
		err := cmp.Or(oldErr, proposedErr)
		if err == nil {
			comparison, err = compare.Plans(old.shown, proposed.shown, nil)
		}
		if old.madeElsewhere {
			rh.ownChanges = &comparison.Changes
		}
		if err != nil || len(comparison.Differences) > 0 {
			return false, err
		}
	}
	return true, rh.conclude(old, proposed, comparison)
}

// both runs the work of the two programs, at the same time if there is room.
func (rh *rehearsal) both(first, second func()) {
	var working sync.WaitGroup
	working.Go(first)
	if !rh.run.together {
		working.Wait()
	}
	second()
	working.Wait()
}

// describe fills in what the old program's plan tells: the size of the state, and the version that really ran.
// A version manager's shim picks that by directory.
func (rh *rehearsal) describe(old *plan) compare.Summary {
	summary := old.summary()
	rh.row.Resources = &summary.Resources
	if !summary.Version.IsZero() {
		rh.row.From = Program{Product: old.workdir.program.Product, Version: summary.Version.String()}.String()
	}
	return summary
}

func (rh *rehearsal) conclude(old, proposed *plan, comparison compare.Comparison) error {
	summary := rh.describe(old)
	if err := checkAge(summary.Version); err != nil { // A shim may have picked another version than it did elsewhere.
		return err
	}
	// The plan of Terraform 0.13 does not tell which outputs the state had.
	summary.Outputs = max(summary.Outputs, proposed.summary().Outputs)
	rh.row.Comparison = comparison
	if rh.ownChanges != nil {
		rh.row.Changes = *rh.ownChanges
	}
	switch {
	case len(comparison.Differences) > 0:
		rh.row.Verdict = report.Differs
	case summary.Resources+summary.Outputs == 0 && !rh.run.options.AllowEmpty:
		return errors.New("the plans agree, but the state is empty, so it may not be the one in use; " +
			"choose another with -backend-config, TF_WORKSPACE or -run, or pass -allow-empty")
	case proposed.workdir.root.args.lockIsReadOnly && proposed.workdir.changedProviders():
		rh.row.Verdict, rh.row.Reason = report.Fails, "the plans agree, but "+proposed.workdir.program.String()+
			" fails at init -lockfile=readonly; "+
			"it has to add or drop lock entries, so run its init once without that flag, and commit the lock file"
	default:
		rh.row.Verdict = report.Same
	}
	return nil
}

// changedProviders reports whether init left the lock file with other providers than it found there.
// New hashes do not count.
func (w *workdir) changedProviders() bool {
	found, _ := sandbox.ParseLockEntries(w.root.locks[w.side]) // init has read it.
	return !maps.EqualFunc(found, w.locked, func(_, _ lockfile.Locked) bool { return true })
}
