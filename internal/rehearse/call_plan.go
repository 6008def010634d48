package rehearse

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/compare"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/terragrunt"
)

// Inits is what the command's inits have done in a directory.
type Inits struct {
	// Before is the lock file as the first of them found it, and After as the last one left it.
	// Terraform's init drops OpenTofu's entries, and adds some that will not be there at the real switch.
	Before, After []byte
	// Upgraded and ReadOnly tell of the last one's flags.
	Upgraded, ReadOnly bool
}

// OwnPlan is the plan that the command has asked the old program for, in the real directory.
type OwnPlan struct {
	// Run runs the plan on the first call. Later calls wait for it. It returns the saved plan, or "" if there is none.
	Run func() string
	// Saves is set if the plan is to be saved.
	Saves bool
}

// ErrSameProgram means that a plan has one program on both sides, which would prove nothing.
var ErrSameProgram = errors.New("the old and the new program are the same")

// Rehearse fills in the row for a call of plan. It may return without calling own.Run, which the caller must then do.
func (c *Call) Rehearse(ctx context.Context, chooser *Chooser, inits Inits, own OwnPlan, row *report.Row) error {
	args := arguments{lockIsReadOnly: inits.ReadOnly}
	var initArgs []string
	if inits.Upgraded {
		args.init, initArgs = []flag{{"upgrade", "true"}}, []string{"-upgrade"}
	}
	root := c.Run.tree.Afresh().OpenModule(c.Line.Dir, initArgs...)
	proposed, err := chooser.Proposed(root, c.Old)
	row.To = proposed.String()
	if err != nil {
		return err
	}
	if proposed.Is(c.Old) {
		return ErrSameProgram
	}
	c.Proposed = proposed
	args.plan, _, err = planFlags(c.Line.Rest[min(1, len(c.Line.Rest)):], c.Env)
	if err != nil {
		return err
	}
	s, err := c.setupAt(root, proposed, args)
	if err != nil {
		return err
	}
	if piped := s.pipedVariables(); len(piped) > 0 {
		return errors.New(piped[0] + " is a pipe, which the command's own plan has already read; pass it with -var-file")
	}
	s.locks[newSide] = inits.Before
	c.Run.withRehearsal(row, c.Run.copier(s), func(rh *rehearsal) error { return rh.judgeBeside(ctx, own) })
	if c.Owner == c.Root || row.Verdict != report.Same && row.Verdict != report.Differs {
		return nil
	}
	return c.judgeTerragrunt(ctx, row, s)
}

// judgeBeside has the new program plan while the command's own plan runs, and compares the two.
func (rh *rehearsal) judgeBeside(ctx context.Context, own OwnPlan) error {
	// The copies come first, since a plan may write beside its modules.
	oldDir, err := rh.workdirIn(ctx, here, oldSide)
	if err != nil {
		return err
	}
	newDir, err := rh.workdirIn(ctx, beside, newSide)
	if err != nil {
		return err
	}
	if rh.run.together {
		go own.Run()
	} else {
		own.Run()
	}

	var old, proposed attempt
	var covered report.Coverage
	readyOld := func() {
		if own.Saves { // The workdir will only show the plan.
			old.err = oldDir.prepared(ctx, &covered, func() error { return nil })
		} else {
			old.plan, old.err = oldDir.plan(ctx, &covered)
		}
	}
	planNew := func() { proposed.plan, proposed.err = newDir.plan(ctx, &report.Coverage{}) }
	if err := rh.inTurn(ctx, func() error { rh.both(readyOld, planNew); return nil }); err != nil {
		return err
	}
	rh.noteResults(oldDir, covered)
	rh.noteResults(newDir, report.Coverage{})

	// Wait outside inTurn: the command may not read this plan's output until another plan has ended.
	saved := own.Run()
	return rh.inTurn(ctx, func() error {
		refusal, refused := errors.AsType[*failure](old.err)
		switch {
		case old.err == nil && saved != "":
			old.plan, old.err = oldDir.takePlan(saved)
		case old.err == nil && own.Saves, refused && refusal.command == cmdline.Plan:
			// The command's plan failed, or the private one did, perhaps because they ran at the same time.
			old.plan, old.err = rh.planIn(ctx, here, oldSide)
		}
		return rh.settle(ctx, old, proposed)
	})
}

// inTurn does the work once fewer than -parallel rehearsals are running, across all the run's processes.
func (rh *rehearsal) inTurn(ctx context.Context, work func() error) error {
	unlock, err := privatedir.Lock(ctx, rh.run.folder.Shared("rehearsals"), rh.run.options.Parallel)
	if err != nil {
		return err
	}
	defer unlock()
	return work()
}

// takePlan copies in a plan that was made in the real directory.
func (w *workdir) takePlan(saved string) (*plan, error) {
	if err := sandbox.CopyTree(saved, w.planFile()); err != nil {
		return nil, err
	}
	return &plan{workdir: w, saved: compare.ReadSaved(w.planFile()), madeElsewhere: true}, w.writeLock(w.locked.WithoutHashes())
}

// judgeTerragrunt checks whether Terragrunt would accept the new program, since the command gave it only the old one.
func (c *Call) judgeTerragrunt(ctx context.Context, row *report.Row, s *rootSetup) error {
	unit := terragrunt.Open(c.OwnerDir(), c.Env.Get)
	refusal, unknown := constraintRefusal(unit, c.Env, s.programs[newSide])
	if refusal == nil && unit.OnDefaultRegistry != "" && c.Old.Product == terraform {
		var refused bool
		err := c.fetchSource(ctx, s, unit.OnDefaultRegistry)
		refusal, refused = errors.AsType[*failure](err)
		if err != nil && !refused {
			return err
		}
	}
	switch {
	case refusal != nil:
		*row = report.Row{
			Dir: row.Dir, From: row.From, To: row.To, Coverage: row.Coverage, Verdict: report.Fails, Reason: refusal.Error(),
		}
	case unknown != nil && row.Verdict == report.Same:
		return errors.New("the plans agree, but tofuw cannot work out terraform_version_constraint, because " + unknown.Why)
	}
	return nil
}

// fetchSource has the new program get a unit's source from its own registry, as Terragrunt then will.
func (c *Call) fetchSource(ctx context.Context, s *rootSetup, source string) error {
	dir, err := c.Run.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(dir) }()
	address, version, _ := strings.Cut(source, "?version=")
	type call struct {
		Source  string `json:"source"`
		Version string `json:"version,omitempty"`
	}
	file := map[string]map[string]call{"module": {"source": {address, version}}}
	if err := sandbox.Store(filepath.Join(dir, "source.tf.json"), file); err != nil {
		return err
	}
	at := &workdir{
		root: s, run: c.Run, side: newSide, program: s.programs[newSide], dir: dir, startDir: dir, scratch: dir, private: dir,
	}
	return at.execute(ctx, step{command: cmdline.Get})
}
