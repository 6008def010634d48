package rehearse

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
	"tofuw/internal/onpath"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// The words that -from and -to take besides a release.
const (
	fromTerraform = "terraform"
	ToResolved    = "resolved"
)

// Move is the user's -from, -to and -base. Any may be empty.
type Move struct {
	From, To, Base string
	// Dir is where relative paths in those start.
	Dir string
}

// Chooser finds the programs of a move. It tries to install each release once, even if that fails.
type Chooser struct {
	// Terraform finds the program that the name stands for.
	Terraform func(environ.Variables) (string, error)

	move     Move
	catalog  *catalog.Catalog
	from, to resolve.Pin
	// path is set if From names a file.
	path     string
	base     *project.Base
	programs map[string]outcome
}

type outcome struct {
	program Program
	err     error
}

// Chooser checks the move.
func (m Move) Chooser(tree *project.Tree) (c *Chooser, err error) {
	c = &Chooser{Terraform: onpath.Terraform, move: m, catalog: tree.Catalog, programs: map[string]outcome{}}
	switch {
	case m.Base != "" && (m.From != "" || m.To != "" && m.To != ToResolved):
		return nil, errors.New("-base already chooses both programs, from the two checkouts\nLeave out -from and -to")
	case m.Base != "":
		c.move.To = ToResolved
		c.base, err = tree.OpenBase(cmdline.Within(m.Dir, m.Base), m.Dir, m.Dir)
	case strings.ContainsAny(m.From, `/\`) && !strings.HasPrefix(m.From, "latest:"):
		c.path, err = filepath.Abs(cmdline.Within(m.Dir, m.From))
	case m.From != "" && m.From != fromTerraform:
		c.from, err = resolve.ParsePin(m.From, "-from")
		if err != nil {
			err = fmt.Errorf("%w\n-from also takes terraform, or a path such as ./terraform-1.5", err)
		}
	}
	if err == nil && c.move.To != "" && c.move.To != ToResolved {
		c.to, err = resolve.ParsePin(c.move.To, "-to")
	}
	return c, err
}

// jobs gives each root its two programs, and installs the releases among them. leftOut names the roots that get no job.
func (m Move) jobs(
	ctx context.Context, tree *project.Tree, roots []*project.Root,
) (jobs []job, leftOut report.Report, err error) {
	c, err := m.Chooser(tree)
	if err != nil {
		return nil, leftOut, err
	}
	for _, root := range roots {
		switch j := c.job(ctx, root); {
		case errors.Is(j.fault, exec.ErrInterrupted) || ctx.Err() != nil:
			return nil, leftOut, exec.ErrInterrupted
		case errors.Is(j.fault, project.ErrNewRoot):
			leftOut.NotInBase = append(leftOut.NotInBase, root.Name())
		case errors.Is(j.fault, ErrUnmoved):
		case j.hasOneProgram():
			leftOut.SameProgram = append(leftOut.SameProgram, root.Name())
		default:
			jobs = append(jobs, j)
		}
	}
	return jobs, leftOut, nil
}

func (j job) hasOneProgram() bool {
	return j.fault == nil && j.programs[oldSide].Is(j.programs[newSide])
}

// job starts from what runs the root today, unless -from or -base says otherwise.
func (c *Chooser) job(ctx context.Context, root *project.Root) job {
	if c.move.From != "" || c.base != nil {
		return c.jobFrom(ctx, root, false)
	}
	today := root.Today()
	if c.isLeaving(root, today) {
		return c.jobSince(root, today)
	}
	// Where Terraform may run the root, assume that it does if there is no pin, or if the move would otherwise prove nothing.
	j := c.jobFrom(ctx, root, today.Program == project.Terraform || root.Pins.Pin.IsZero() && c.mayBeTerraforms(root))
	if c.move.To == "" && j.hasOneProgram() && c.mayBeTerraforms(root) {
		return c.jobFrom(ctx, root, true)
	}
	return j
}

// mayBeTerraforms reports whether no file shows which program has run the root, and there is a Terraform that could have.
func (c *Chooser) mayBeTerraforms(root *project.Root) bool {
	if today := root.Today(); today.Program != "" && today.Evidence != project.ByPin {
		return false
	}
	_, missing := c.Terraform(root.Variables())
	return missing == nil
}

func (c *Chooser) jobFrom(ctx context.Context, root *project.Root, byTerraform bool) job {
	j := job{root: root}
	j.programs[oldSide], j.fault = c.Old(ctx, root, root, byTerraform)
	if j.fault == nil {
		j.programs[newSide], j.fault = c.Proposed(root, j.programs[oldSide])
	}
	return j
}

// isLeaving reports whether the root's next command will run another OpenTofu release than its last one did,
// as after a raised pin.
func (c *Chooser) isLeaving(root *project.Root, today project.Today) bool {
	if today.Program != project.OpenTofu || today.Evidence == project.ByPin || !c.catalog.IsRelease(today.Version) {
		return false
	}
	next, err := root.WithoutImpossibleConstraint().Choose(catalog.ToRun)
	return err == nil && next.Version != today.Version
}

// jobSince goes from the release that ran the root last to the one that will run it next, or to that of -to.
func (c *Chooser) jobSince(root *project.Root, today project.Today) job {
	j := job{root: root}
	last, err := resolve.ParsePin(today.Version.String(), "its last run")
	j.fault = err
	if err == nil {
		j.programs[oldSide], j.fault = c.Release(root.Pinned(last))
	}
	if !c.to.IsZero() {
		root = root.Pinned(c.to)
	}
	if j.fault == nil {
		j.programs[newSide], j.fault = c.Release(root)
	}
	return j
}

// ErrUnmoved means that a root has the same release in the base.
var ErrUnmoved = errors.New("the root's version is the same in the -base checkout")

// Old finds the program that runs today. owner is the root as it is committed, which for a working copy is its unit.
// byTerraform says whether that is Terraform, unless -from or -base decides.
func (c *Chooser) Old(ctx context.Context, root, owner *project.Root, byTerraform bool) (Program, error) {
	switch {
	case c.path != "":
		return c.identify(ctx, c.path, root)
	case !c.from.IsZero():
		return c.Release(root.Pinned(c.from))
	case c.base != nil:
		changes := c.base.Changes([]*project.Root{owner}, catalog.ToRun)
		switch {
		case len(changes) == 0:
			return Program{}, ErrUnmoved
		case changes[0].Unknown != nil:
			return Program{}, changes[0].Unknown
		case !changes[0].From.IsZero():
			return c.Release(changes[0].Before)
		}
	case c.move.From == "" && !byTerraform:
		return c.Release(root)
	}
	path, err := c.Terraform(root.Variables())
	switch {
	case err != nil && c.base != nil:
		return Program{Product: terraform},
			errors.New("in the -base checkout, Terraform seems to run this root, but terraform is not on PATH; " +
				"install it, or use -from instead of -base")
	case err != nil:
		return Program{Product: terraform}, errors.New("terraform is not on PATH; install it, or name the old program with -from")
	}
	return c.identify(ctx, path, root)
}

// Proposed finds the new program.
func (c *Chooser) Proposed(root *project.Root, old Program) (Program, error) {
	switch {
	case !c.to.IsZero():
		return c.Release(root.Pinned(c.to))
	case c.move.To == ToResolved || old.Product == terraform:
		return c.Release(root)
	}
	return c.Release(root.Pinned(resolve.Pin{Text: "latest", Place: "-to", Wish: resolve.Newest}))
}

// identify asks a program for its version. Once is enough for plain roots: each plan shows which version a shim
// really picked. A unit needs its own answer, since Terragrunt has to be told the version before there is a plan.
func (c *Chooser) identify(ctx context.Context, path string, root *project.Root) (Program, error) {
	if known, found := c.programs[path]; found && !root.IsUnit {
		return known.program, nil
	}
	p, err := identify(ctx, path, existing(root.Dir), root.Variables())
	if err == nil {
		err = checkAge(p.Release())
	}
	// A shim may be OpenTofu in one root and Terraform in the next. So OpenTofu is not remembered,
	// or the next root would be left out for having the same program on both sides.
	if err == nil && (p.IsTerraform() || c.path != "") {
		c.programs[path] = outcome{program: p}
	}
	return p, err
}

// Release installs the root's release, even if that conflicts with its constraints.
// The rehearsal then reports the program's own refusal.
func (c *Chooser) Release(root *project.Root) (Program, error) {
	choice, err := root.WithoutImpossibleConstraint().Choose(catalog.ToRun)
	if err != nil {
		return Program{Product: openTofu}, err
	}
	known := c.install(choice.Version)
	return known.program, project.WhoAsked(choice, known.err)
}

func (c *Chooser) install(v release.Version) outcome {
	known, found := c.programs[v.String()]
	if !found {
		known.program = Program{Product: openTofu, Version: v.String()}
		known.program.Path, known.err = c.catalog.Binary(v)
		if known.err == nil {
			known.program.Path, known.err = filepath.Abs(known.program.Path)
		}
		c.programs[v.String()] = known
	}
	return known
}
