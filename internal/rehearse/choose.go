package rehearse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// The words that -from and -to take besides a release.
const fromTerraform, toResolved = "terraform", "resolved"

// Move is the user's -from and -to. Either may be empty.
type Move struct{ From, To string }

// chooser finds the programs of a move. It asks for each binary once, however many roots fail to get it.
type chooser struct {
	Move
	catalog  *catalog.Catalog
	from, to resolve.Pin
	// path is set if From names a file.
	path     string
	programs map[string]outcome
}

type outcome struct {
	Program
	err error
}

// Roots gives each root its two programs, and installs the releases among them. A root that lacks one is unchecked.
// A relative path in From starts at dir.
func (m Move) Roots(ctx context.Context, c *catalog.Catalog, dir string, found []*project.Root) (roots []Root, err error) {
	choose := chooser{Move: m, catalog: c, programs: map[string]outcome{}}
	if err := choose.parse(dir); err != nil {
		return nil, err
	}
	for _, r := range found {
		root := Root{Dir: r.Name(), Unit: r.IsUnit}
		if root.From, err = choose.old(ctx, r); err == nil {
			root.To, err = choose.proposed(r, root.From)
		}
		if errors.Is(err, exec.ErrInterrupted) || ctx.Err() != nil {
			return nil, exec.ErrInterrupted
		}
		if err != nil {
			root.Unchecked = finding.Sentences(err)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (c *chooser) parse(dir string) (err error) {
	switch {
	case strings.ContainsAny(c.From, `/\`) && !strings.HasPrefix(c.From, "latest:"):
		if c.path = c.From; !filepath.IsAbs(c.path) {
			c.path, err = filepath.Abs(filepath.Join(dir, c.path))
		}
	case c.From != "" && c.From != fromTerraform:
		if c.from, err = resolve.ParsePin(c.From, "-from"); err != nil {
			err = fmt.Errorf("%w\n-from also takes terraform, or a path such as ./terraform-1.5", err)
		}
	}
	if err == nil && c.To != "" && c.To != toResolved {
		c.to, err = resolve.ParsePin(c.To, "-to")
	}
	return err
}

func (c *chooser) old(ctx context.Context, root *project.Root) (Program, error) {
	switch {
	case c.path != "":
		return c.identify(ctx, c.path, root)
	case !c.from.IsZero():
		return c.release(root.Pinned(c.from))
	case c.From == "" && !root.IsTerraforms():
		return c.release(root)
	}
	path, err := findTerraform(ctx)
	if err != nil {
		return Program{Product: Terraform}, err
	}
	return c.identify(ctx, path, root)
}

func (c *chooser) proposed(root *project.Root, old Program) (Program, error) {
	switch {
	case !c.to.IsZero():
		return c.release(root.Pinned(c.to))
	case c.To == toResolved || old.Product == Terraform:
		return c.release(root)
	}
	return c.release(root.Pinned(resolve.Pin{Text: "latest", Place: "-to", Wish: resolve.Newest}))
}

// identify does not remember a failure, since a version manager's shim may fail in only some directories.
func (c *chooser) identify(ctx context.Context, path string, root *project.Root) (Program, error) {
	if known, found := c.programs[path]; found {
		return known.Program, nil
	}
	program, err := identify(ctx, path, root.Dir, os.Environ())
	if err == nil {
		c.programs[path] = outcome{Program: program}
	}
	return program, err
}

// release goes ahead in spite of a conflict with the root's constraints: the program's refusal is then the answer.
func (c *chooser) release(root *project.Root) (Program, error) {
	choice, err := root.Choose(catalog.ToRun)
	if err != nil {
		return Program{Product: OpenTofu}, err
	}
	known := c.install(choice.Version)
	return known.Program, project.WhoAsked(choice, known.err)
}

func (c *chooser) install(v release.Version) outcome {
	known, found := c.programs[v.String()]
	if !found {
		known.Program = Program{Product: OpenTofu, Version: v}
		if known.Path, known.err = c.catalog.Binary(v); known.err == nil {
			known.Path, known.err = filepath.Abs(known.Path)
		}
		c.programs[v.String()] = known
	}
	return known
}
