package manyroots

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"tofuw/internal/catalog"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// Pin works out the one edit that pins dir to an exact release:
// the one that it resolves to, within version if that is given.
// It fails if that would take another root from Terraform.
// A pin file of its own is edited where it stands. One further up also serves other directories, so dir gets a nearer one.
func Pin(tree *project.Tree, dir string, below discover.Found, version resolve.Pin) (Repinning, error) {
	var p Repinning
	here, err := tree.OpenDir(dir)
	if err != nil {
		return p, err
	}
	if here.PinFault != nil && here.Pins.Home == here.Dir && here.Pins.Pin.File == "" {
		return p, here.PinFault // Its own file cannot even be read.
	}
	if here.Pins.Stack != "" {
		return p, fmt.Errorf("%s is generated, so a pin in it would not last\nPin its stack, in %s", nameOf(here.Dir),
			nameOf(here.Pins.Stack))
	}
	asked := here.WithoutImpossibleConstraint()
	if !version.IsZero() {
		asked = asked.Pinned(version)
	}
	choice, err := asked.Choose(catalog.ToName)
	if err := cmp.Or(err, choice.Conflict); err != nil {
		return p, err
	}
	v := choice.Version
	if err := tree.Catalog.Confirm(v); err != nil {
		return p, err
	}
	if isUnreleased(tree.Catalog, asked, v) {
		return p, fmt.Errorf("%s\nName a version that tofuw list shows", noSuchRelease(choice))
	}
	p.warn(cmp.Or(choice.Caveat(), tree.Catalog.WarningIfUnlisted(v)))

	top, editable := safefile.Physical(here.Dir), map[string]bool{}
	if own := filepath.Join(here.Dir, pins.VersionFile); here.Pins.Pin.File == "" || here.Pins.Home != here.Dir {
		p.write(own, rewrite{here.Pins.Pin.Text, v}, pins.Create(here.Dir, v))
		if askGit([]string{top}).pinFiles[top] {
			p.warn("git ignores " + nameOf(own) + ", so the pin applies only on this machine")
		}
	} else {
		changes, err := tree.Pins().Edit(here.Pins, v)
		if err != nil {
			return p, err
		}
		p.write(here.Pins.Pin.File, rewrite{here.Pins.Pin.Text, v}, changes...)
		editable[safefile.Physical(here.Pins.Pin.File)] = true
	}
	others := bystanders(tree, []string{top}, spelledAs(dir), below.Selected, editable)
	if err := p.foresee(tree, append(others, below.Selected...), v); err != nil {
		return p, err
	}
	if taken := where(p.moves, func(m *move) bool { return m.today.StaysOnTerraform() && placeOf(m.root) != top }); len(taken) > 0 {
		return p, fmt.Errorf("nothing was written, since a pin in %s would also move %s from Terraform: %s\n"+
			"Move them with tofuw migrate, or pin the other roots with tofuw pin -recursive",
			nameOf(here.Dir), finding.Plural(len(taken), "root"), reporter{}.roots(taken))
	}
	return p, nil
}

// foresee resolves the roots under an edit that pins v.
func (p *Repinning) foresee(tree *project.Tree, roots []*project.Root, v release.Version) error {
	after := p.preview(tree)
	for _, root := range roots {
		next := root.Under(after)
		if !isRepinned(root, next) && next.Pins.Pin.Exact != v {
			p.unreached = append(p.unreached, &move{root: root})
			continue
		}
		m, err := newMove(root)
		if err != nil {
			return err
		}
		if err := m.consider(tree.Catalog, next.Pins.Pin); err != nil {
			return err
		}
		p.moves = append(p.moves, m)
	}
	return nil
}

// PinRecursive works out the edits that move every root at or below top that can move.
// Every other directory stays on its version, and a root that Terraform runs stays on Terraform.
func PinRecursive(tree *project.Tree, top string, roots discover.Found, version resolve.Pin) (Repinning, error) {
	version, caveat, err := confirmed(tree.Catalog, version)
	if err != nil {
		return Repinning{}, err
	}
	var moves, onTerraform []*move
	leftAlone := slices.Clone(roots.Excluded)
	for _, root := range roots.Selected {
		m, err := newMove(root)
		if err != nil {
			return Repinning{}, err
		}
		if m.today.StaysOnTerraform() {
			onTerraform = append(onTerraform, m)
			leftAlone = append(leftAlone, root)
			continue
		}
		if err := m.consider(tree.Catalog, version); err != nil {
			return Repinning{}, err
		}
		if root.PinFault != nil {
			m.obstacle = finding.Sentences(root.PinFault)
		}
		moves = append(moves, m)
	}
	p, err := planPins(tree, []string{top}, moves, leftAlone)
	p.onTerraform = onTerraform
	p.warn(caveat)
	return p, err
}

// confirmed returns a typed version as a pin, once it is known to name a release.
func confirmed(c *catalog.Catalog, version resolve.Pin) (pin resolve.Pin, caveat string, err error) {
	if version.IsZero() {
		return version, "", nil
	}
	choice, err := c.Resolve(version, catalog.ToName)
	if err == nil {
		err = c.Confirm(choice.Version)
	}
	return version.OrNewest(), cmp.Or(choice.Caveat(), c.WarningIfUnlisted(choice.Version)), err
}
