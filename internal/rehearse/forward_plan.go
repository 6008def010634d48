package rehearse

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/terragrunt"
)

// plan returns only once the plan has been rehearsed, since the command may next close a tunnel or delete the directory.
func (f *forwarding) plan(ctx context.Context) (exec.Result, error) {
	path, e := f.told.newEntry(), entry{}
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
	if err := f.rehearsePlan(ctx, e.Row); err != nil {
		e.Row.Verdict, e.Row.Reason = report.Unchecked, finding.Sentences(err)
	}
	if failed := result.Code != 0 && (result.Code != 2 || !f.call.Is("detailed-exitcode", true)); failed && e.Row.Verdict == report.Same {
		e.Row.Verdict, e.Row.Reason = report.Unchecked, "the command's own plan failed"
		if f.old.Product == terraform && f.root.Lock().NamesOpenTofu {
			e.Row.Reason += "; Terraform needs an init while the lock file has OpenTofu's entries, so put one in the command"
		}
	}
	if ctx.Err() != nil {
		return result, exec.ErrInterrupted
	}
	return result, sandbox.Store(path, e)
}

func (f *forwarding) rehearsePlan(ctx context.Context, row *report.Row) error {
	var note initNote
	if err := f.withInitNote(ctx, func(now *initNote) error { note = *now; return nil }); err != nil {
		return err
	}
	args := arguments{lockIsReadOnly: note.ReadOnly}
	var initArgs []string
	if note.Upgraded {
		args.init, initArgs = []flag{{"upgrade", "true"}}, []string{"-upgrade"}
	}
	root := f.tree.Afresh().OpenModule(f.call.Dir, initArgs...)
	proposed, err := f.chooser.proposed(root, f.old)
	if row.To = proposed.String(); err != nil {
		return err
	}
	if args.plan, _, err = planFlags(f.call.Rest[min(1, len(f.call.Rest)):], f.env); err != nil {
		return err
	}
	s, err := f.subjectAt(root, proposed, args)
	if err != nil {
		return err
	}
	if piped := s.pipedVariables(); len(piped) > 0 {
		return errors.New(piped[0] + " is a pipe, which the command's own plan has emptied; name it with -var-file")
	}
	s.locks[newSide] = note.Before
	unlock, err := privatedir.Lock(ctx, f.folder.Shared("rehearsals"), f.Parallel)
	if err != nil {
		return err
	}
	defer unlock()
	if f.judge(ctx, row, f.copier(s)); f.owner == f.root || row.Verdict != report.Same && row.Verdict != report.Differs {
		return nil
	}
	return f.judgeTerragrunt(ctx, row, s)
}

// subjectAt describes the call's directory as the command has set it up.
func (f *forwarding) subjectAt(root *project.Root, proposed program, args arguments) (*subject, error) {
	s, err := f.subjectOf(func() *project.Root { return root }, [2]program{f.old, proposed}, args)
	if err != nil {
		return nil, err
	}
	s.env = f.env
	s.start, err = sandbox.Physical(".")
	return s, err
}

// judgeTerragrunt adds what Terragrunt would make of the new program, since it has only met the old one.
func (f *forwarding) judgeTerragrunt(ctx context.Context, row *report.Row, s *subject) error {
	unit := terragrunt.Open(absolute(f.owner.Dir), f.env.Get)
	refusal, unknown := constraintRefusal(unit, f.env, s.programs[newSide])
	if refusal == nil && unit.OnDefaultRegistry != "" && f.old.Product == terraform {
		var refused bool
		err := f.fetchSource(ctx, s, unit.OnDefaultRegistry)
		if refusal, refused = errors.AsType[*failure](err); err != nil && !refused {
			return err
		}
	}
	switch {
	case refusal != nil:
		*row = report.Row{Dir: row.Dir, From: row.From, To: row.To, Coverage: row.Coverage, Verdict: report.Fails, Reason: refusal.Error()}
	case unknown != nil && row.Verdict == report.Same:
		return errors.New("the plans agree, but terraform_version_constraint cannot be worked out, because " + unknown.Why)
	}
	return nil
}

// fetchSource has the new program get a unit's source from its own registry, as Terragrunt then will.
func (f *forwarding) fetchSource(ctx context.Context, s *subject, source string) error {
	dir, err := f.folder.MakeDir()
	if err != nil {
		return err
	}
	defer func() { _ = privatedir.RemoveAll(dir) }()
	address, version, _ := strings.Cut(source, "?version=")
	type call struct {
		Source  string `json:"source"`
		Version string `json:"version,omitempty"`
	}
	if err := sandbox.Store(filepath.Join(dir, "source.tf.json"), map[string]map[string]call{"module": {"source": {address, version}}}); err != nil {
		return err
	}
	at := &site{subject: s, run: f.run, side: newSide, program: s.programs[newSide], dir: dir, startDir: dir, scratch: dir, private: dir}
	return at.execute(ctx, step{command: cmdline.Get})
}
