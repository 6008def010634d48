package rehearse

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
)

// confirmSideBySide checks a difference with a second round of plans, in which the programs swap directories.
// If both repeat their side of it, then no path, clock or colleague's apply caused it. Most differences are so.
func (rh *rehearsal) confirmSideBySide(ctx context.Context, old, proposed *plan) error {
	var oldAgain, proposedAgain attempt
	rh.both(
		func() { proposedAgain = rh.shownIn(ctx, here, newSide) },
		func() { oldAgain = rh.shownIn(ctx, beside, oldSide) },
	)
	defer oldAgain.plan.close()
	defer proposedAgain.plan.close()
	for _, err := range []error{oldAgain.err, proposedAgain.err} {
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	if cmp.Or(oldAgain.err, proposedAgain.err) != nil { // Running at the same time may have caused it.
		return rh.confirmInTurn(ctx, here, old, nil)
	}

	if agree, err := rh.agree(ctx, oldAgain.plan, proposed); agree || err != nil {
		return err
	}
	madeBeside := compare.Pair{Old: oldAgain.plan.shown, Proposed: proposed.shown}
	others := compare.Pair{Old: old.shown, Proposed: proposedAgain.plan.shown}
	switch comparison, settled, err := compare.Steady(madeBeside, others, filepath.Base(rh.run.folder.Path)); {
	case err != nil:
		return err
	case settled:
		return rh.conclude(old, proposed, comparison)
	case old.madeElsewhere:
		return rh.confirmInTurn(ctx, beside, oldAgain.plan, nil)
	}
	return rh.confirmInTurn(ctx, here, old, proposedAgain.plan)
}

// shownIn makes a plan, and reads the whole of it.
func (rh *rehearsal) shownIn(ctx context.Context, place string, which side) (made attempt) {
	made.plan, made.err = rh.planIn(ctx, place, which)
	if made.err == nil {
		made.err = made.plan.show(ctx)
	}
	return made
}

// confirmInTurn checks a failure, or a difference that varies. The new program plans in the directory of the old one's
// plan, so that it sees the same absolute paths; proposed is that plan, if it has been made. The old program then plans
// again, since a clock, a colleague's apply or an outage would otherwise be blamed on the new one.
func (rh *rehearsal) confirmInTurn(ctx context.Context, place string, old, proposed *plan) error {
	err := old.show(ctx)
	if err != nil {
		return err
	}
	if proposed == nil {
		proposed, err = rh.planIn(ctx, place, newSide)
		defer proposed.close()
	}
	if err == nil {
		if agree, err := rh.agree(ctx, old, proposed); agree || err != nil {
			return err
		}
		err = proposed.show(ctx)
	}
	refusal, refused := errors.AsType[*failure](err)
	if err != nil && !refused {
		return err
	}

	again, err := rh.planIn(ctx, place, oldSide)
	if err != nil {
		return err
	}
	defer again.close()
	switch {
	case refused:
		rh.describe(old)
		rh.row.Verdict, rh.row.Reason = report.Fails, refusal.Error()
		return nil
	case old.madeElsewhere: // It saw other paths, which would be mistaken for noise.
		return rh.confirmInTurn(ctx, place, again, nil)
	}
	if err := again.show(ctx); err != nil {
		return err
	}
	comparison, err := compare.Plans(old.shown, proposed.shown, again.shown)
	if err != nil {
		return err
	}
	return rh.conclude(old, proposed, comparison)
}
