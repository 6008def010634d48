package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/lockfile"
)

// builder makes a site for one side in an empty directory.
type builder func(ctx context.Context, which side, place string) (*site, error)

// hearing is the rehearsal of one root in one environment.
type hearing struct {
	run     *Run
	build   builder
	scratch string
	row     *report.Row
	// oldVersions is what the old program's plan was made with.
	oldVersions map[string]string
}

// judge fills in a row's verdict. Whatever keeps it from one makes the row unchecked.
func (r *Run) judge(ctx context.Context, row *report.Row, build builder) {
	scratch, err := r.folder.MakeDir()
	if err == nil {
		defer func() { _ = privatedir.RemoveAll(scratch) }() // Now, so that the disk holds only the roots in progress.
		err = (&hearing{run: r, build: build, scratch: scratch, row: row}).judge(ctx)
	}
	if err != nil {
		row.Verdict, row.Reason, row.Comparison = report.Unchecked, finding.Sentences(err), compare.Comparison{}
	}
}

// The places of a hearing's plans. The new program first plans beside the old one, and then here if that is to be confirmed.
const here, beside = "here", "beside"

// planIn makes one side's plan from the user's files, in a place that it empties first.
func (h *hearing) planIn(ctx context.Context, place string, which side) (*plan, error) {
	place = filepath.Join(h.scratch, place)
	if err := errors.Join(privatedir.RemoveAll(place), os.Mkdir(place, 0o700)); err != nil {
		return nil, err
	}
	s, err := h.build(ctx, which, place)
	if err != nil {
		return nil, err
	}
	var covered report.Coverage
	p, err := s.plan(ctx, &covered)
	if which == oldSide && h.row.State == "" {
		if h.row.Coverage = covered; covered.Workspace == "" {
			h.row.Coverage = s.subject.named()
		}
	}
	return p, err
}

// attempt is a side's plan, or else why there is none.
type attempt struct {
	plan *plan
	err  error
}

// planBoth gives each program a place of its own, so that they can plan at the same time.
func (h *hearing) planBoth(ctx context.Context, together bool) (old, proposed attempt) {
	besideCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var both sync.WaitGroup
	planNew := func() { proposed.plan, proposed.err = h.planIn(besideCtx, beside, newSide) }
	if together {
		both.Go(planNew)
	}
	if old.plan, old.err = h.planIn(ctx, here, oldSide); old.err != nil {
		cancel()
	} else if !together {
		planNew()
	}
	both.Wait()
	return old, proposed
}

// judge needs only one plan of each program if those agree, as most do.
func (h *hearing) judge(ctx context.Context) error {
	old, proposed := h.planBoth(ctx, h.run.together)
	if refusal, refused := errors.AsType[*failure](old.err); refused && refusal.command == cmdline.Plan && h.run.together {
		// Something that the two plans share outside their copies, such as a port, may be to blame.
		old, proposed = h.planBoth(ctx, false)
	}
	if old.err != nil {
		return old.err
	}
	defer old.plan.close()
	defer proposed.plan.close()
	h.oldVersions = old.plan.versions()
	if proposed.err == nil {
		if agree, err := h.agree(ctx, old.plan, proposed.plan); agree || err != nil {
			return err
		}
	} else if _, refused := errors.AsType[*failure](proposed.err); !refused {
		return proposed.err
	}
	return h.confirm(ctx, old.plan)
}

// agree settles the verdict if the plans are the same.
func (h *hearing) agree(ctx context.Context, old, proposed *plan) (bool, error) {
	h.noteVersions(proposed)
	comparison, proved := compare.ProveSame(old.saved, proposed.saved)
	if !proved {
		var proposedErr error
		var both sync.WaitGroup
		if both.Go(func() { proposedErr = proposed.show(ctx) }); !h.run.together {
			both.Wait()
		}
		err := old.show(ctx)
		both.Wait()
		if _, refused := errors.AsType[*failure](proposedErr); err != nil || proposedErr != nil && !refused {
			return false, cmp.Or(err, proposedErr)
		} else if refused {
			return false, nil
		}
		if comparison, err = compare.Plans(old.shown, proposed.shown, nil); err != nil || len(comparison.Differences) > 0 {
			return false, err
		}
	}
	return true, h.conclude(old, proposed, comparison)
}

// confirm looks into a difference or a failure. The new program plans where the old one did, so that it sees the same absolute paths.
// The old one then plans again, since a clock, a colleague's apply or an outage would otherwise be blamed on the new one.
func (h *hearing) confirm(ctx context.Context, old *plan) error {
	if err := old.show(ctx); err != nil {
		return err
	}
	proposed, err := h.planIn(ctx, here, newSide)
	defer proposed.close()
	if err == nil {
		if agree, err := h.agree(ctx, old, proposed); agree || err != nil {
			return err
		}
		err = proposed.show(ctx)
	}
	refusal, refused := errors.AsType[*failure](err)
	if err != nil && !refused {
		return err
	}
	again, err := h.planIn(ctx, here, oldSide)
	if err != nil {
		return err
	}
	defer again.close()
	if refused {
		h.describe(old)
		h.row.Verdict, h.row.Reason = report.Fails, refusal.Error()
		return nil
	}
	if err := again.show(ctx); err != nil {
		return err
	}
	comparison, err := compare.Plans(old.shown, proposed.shown, again.shown)
	if err != nil {
		return err
	}
	return h.conclude(old, proposed, comparison)
}

// describe fills in what the old program's plan tells: the size of the state, and the version that really ran, which a shim picks by directory.
func (h *hearing) describe(old *plan) compare.Summary {
	summary := old.summary()
	if h.row.Resources = &summary.Resources; !summary.Version.IsZero() {
		h.row.From = Program{Product: old.site.program.Product, Version: summary.Version.String()}.String()
	}
	return summary
}

func (h *hearing) conclude(old, proposed *plan, comparison compare.Comparison) error {
	summary := h.describe(old)
	switch h.row.Comparison = comparison; {
	case len(comparison.Differences) > 0:
		h.row.Verdict = report.Differs
	case summary.Resources+summary.Outputs == 0 && !h.run.options.AllowEmpty:
		return errors.New("the plans agree, but the state is empty, so it may not be the one in use; " +
			"choose another with -backend-config, TF_WORKSPACE or -run, or pass -allow-empty")
	case proposed.site.subject.args.lockIsReadOnly && proposed.site.changedProviders():
		h.row.Verdict, h.row.Reason = report.Fails, "the plans agree, but "+proposed.site.program.String()+
			" fails at init -lockfile=readonly, since it has to add or drop entries; run its init once without that flag, and commit the lock file"
	default:
		h.row.Verdict = report.Same
	}
	return nil
}

// changedProviders reports whether init left the lock file with other providers than it found there. New hashes do not count.
func (s *site) changedProviders() bool {
	found, _ := sandbox.ParsePins(s.subject.locks[s.side]) // init has read it.
	return !maps.EqualFunc(found, s.pins, func(_, _ lockfile.Locked) bool { return true })
}

// versions is the version of each provider and registry module, by names that are the same for both programs.
func (p *plan) versions() map[string]string {
	versions := map[string]string{}
	own, _ := p.site.program.hosts()
	for address, pin := range p.site.pins {
		if name, isOwn := strings.CutPrefix(address, own+"/"); isOwn || p.site.pins[own+address[strings.Index(address+"/", "/"):]].Version == "" {
			versions["provider "+name] = pin.Version
		}
	}
	for _, module := range readManifest(p.site.dataPath()).Modules {
		versions["module "+module.Key] = module.Version
	}
	return versions
}

func (h *hearing) noteVersions(proposed *plan) {
	h.row.Notes = nil
	theirs := proposed.versions()
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if old := h.oldVersions[name]; old != "" && theirs[name] != "" && old != theirs[name] {
			h.row.Notes = append(h.row.Notes, fmt.Sprintf("%s goes from %s to %s", name, old, theirs[name]))
		}
	}
	if h.row.From == h.row.To {
		h.row.Notes = append(h.row.Notes, "one program is on both sides, so no move was tried")
	}
}
