package rehearse

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/privatedir"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/terragrunt"
)

// Inits is what the command's inits have done in a directory.
type Inits struct {
	// Before is the lock file as the first of them found it, and After as the last one left it.
	// Terraform drops the entries of OpenTofu's, and adds some that the switch will not find.
	Before, After []byte
	// Upgraded and ReadOnly tell of the last one's flags.
	Upgraded, ReadOnly bool
}

// Rehearse fills in the row of a call of plan.
func (c *Call) Rehearse(ctx context.Context, chooser *Chooser, note Inits, row *report.Row) error {
	args := arguments{lockIsReadOnly: note.ReadOnly}
	var initArgs []string
	if note.Upgraded {
		args.init, initArgs = []flag{{"upgrade", "true"}}, []string{"-upgrade"}
	}
	root := c.Run.tree.Afresh().OpenModule(c.Line.Dir, initArgs...)
	proposed, err := chooser.Proposed(root, c.Old)
	if row.To = proposed.String(); err != nil {
		return err
	}
	if args.plan, _, err = planFlags(c.Line.Rest[min(1, len(c.Line.Rest)):], c.Env); err != nil {
		return err
	}
	s, err := c.subjectAt(root, proposed, args)
	if err != nil {
		return err
	}
	if piped := s.pipedVariables(); len(piped) > 0 {
		return errors.New(piped[0] + " is a pipe, which the command's own plan has emptied; name it with -var-file")
	}
	s.locks[newSide] = note.Before
	unlock, err := privatedir.Lock(ctx, c.Run.folder.Shared("rehearsals"), c.Run.options.Parallel)
	if err != nil {
		return err
	}
	defer unlock()
	if c.Run.judge(ctx, row, c.Run.copier(s)); c.Owner == c.Root || row.Verdict != report.Same && row.Verdict != report.Differs {
		return nil
	}
	return c.judgeTerragrunt(ctx, row, s)
}

// judgeTerragrunt adds what Terragrunt would make of the new program, since it has only met the old one.
func (c *Call) judgeTerragrunt(ctx context.Context, row *report.Row, s *subject) error {
	unit := terragrunt.Open(absolute(c.Owner.Dir), c.Env.Get)
	refusal, unknown := constraintRefusal(unit, c.Env, s.programs[newSide])
	if refusal == nil && unit.OnDefaultRegistry != "" && c.Old.Product == terraform {
		var refused bool
		err := c.fetchSource(ctx, s, unit.OnDefaultRegistry)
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
func (c *Call) fetchSource(ctx context.Context, s *subject, source string) error {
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
	if err := sandbox.Store(filepath.Join(dir, "source.tf.json"), map[string]map[string]call{"module": {"source": {address, version}}}); err != nil {
		return err
	}
	at := &site{subject: s, run: c.Run, side: newSide, program: s.programs[newSide], dir: dir, startDir: dir, scratch: dir, private: dir}
	return at.execute(ctx, step{command: cmdline.Get})
}
