package project

import (
	"errors"
	"fmt"
	"path/filepath"

	"tofuw/internal/catalog"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// Base is another checkout of the same repository, such as the base of a pull request.
type Base struct {
	// top is the other checkout. here is the directory in this checkout that corresponds to it.
	// Both are absolute, with no links.
	top, here string
	// tree follows no pin in a variable, since a variable says nothing of what was committed there.
	tree *Tree
}

// ErrNewRoot means that the base has no such root.
var ErrNewRoot = errors.New("the base has no such root")

// OpenBase opens the other checkout at dir, for the roots at or below start.
// dir is a copy of the whole repository or, failing that, of workDir.
func (t *Tree) OpenBase(dir, workDir, start string) (*Base, error) {
	if err := safefile.CheckDir(dir); err != nil {
		return nil, fmt.Errorf("-base %s: %w", dir, err)
	}
	b := &Base{top: safefile.Physical(dir), here: safefile.Physical(workDir), tree: t.FilePinsOnly()}
	top, way := checkoutOf(start)
	if top != "" && (safefile.IsRepositoryTop(b.top) || safefile.IsDir(filepath.Join(b.top, way))) {
		b.here = top
	}
	if b.top == b.here {
		return nil, fmt.Errorf("-base %s is this checkout\nMake another with git worktree add --detach DIR COMMIT", dir)
	}
	return b, nil
}

// Of returns the same root in the base, or ErrNewRoot.
func (b *Base) Of(root *Root) (*Root, error) {
	before, err := b.counterpart(root)
	if err != nil {
		return nil, err
	}
	if file := before.Pins.Pin.File; file != "" && b.isOurs(filepath.Dir(file)) {
		before = before.Pinned(resolve.Pin{}) // The search went up from a base that lies within this checkout.
	}
	pin := root.Pins.Pin
	if !pin.IsZero() && pin.File == "" && before.Pins.Pin.IsZero() &&
		before.PinFault == nil && before.Today().Program != Terraform {
		return nil, fmt.Errorf("%s pins it here, and no file pins it in the base, so its release there is not known", pin.Place)
	}
	// A fresh checkout has never run init, so it borrows this one's version of the last init.
	// Otherwise a root that is pinned to a minor version would seem to move to an older patch.
	if before.stayOn.IsZero() {
		adjusted := *before
		adjusted.stayOn = root.stayOn
		before = &adjusted
	}
	return before, nil
}

// counterpart opens the root's directory in the base.
func (b *Base) counterpart(root *Root) (*Root, error) {
	dir, isInside := b.there(root.Dir)
	if !isInside {
		return nil, fmt.Errorf("it is outside %s, which is the directory that -base is a copy of", b.here)
	}
	before, err := b.tree.OpenDir(dir)
	if err == nil && (before.IsUnit || !before.HoldsNothing()) {
		return before, nil
	}
	// A stack's unit has no directory until it is generated.
	if stack, isInside := b.there(root.stacked.Stack); isInside && root.stacked.Stack != "" {
		for _, unit := range b.tree.Units().Survey(stack, nil, []string{stack}).Units {
			if unit.Dir == dir {
				return b.tree.OpenUnit(unit), nil
			}
		}
	}
	return nil, ErrNewRoot
}

// there returns the base's directory that corresponds to one in this checkout.
func (b *Base) there(dir string) (string, bool) {
	way, err := filepath.Rel(b.here, safefile.Physical(dir))
	return filepath.Join(b.top, way), err == nil && filepath.IsLocal(way)
}

// Change is a root whose release differs, or may differ, from the one that it has in the base.
type Change struct {
	Root *Root
	// Before is the same root in the base, and From its release there. From is zero if Terraform runs it there.
	Before *Root
	From   release.Version
	// Unknown says why From is not known: ErrNewRoot, or why no release can be chosen in the base.
	Unknown error
}

// Changes leaves out the roots that have the same release in both checkouts, and those of a base that lies within this one.
func (b *Base) Changes(roots []*Root, access catalog.Access) []Change {
	var changes []Change
	for _, root := range roots {
		if b.Holds(root) {
			continue
		}
		if change, differs := b.change(root, access); differs {
			changes = append(changes, change)
		}
	}
	return changes
}

func (b *Base) change(root *Root, access catalog.Access) (change Change, differs bool) {
	before, err := b.Of(root)
	if err != nil {
		return Change{Root: root, Unknown: err}, true
	}
	then, err := before.Choose(access)
	if err != nil {
		return Change{Root: root, Unknown: fmt.Errorf("it has no release in the base: %w", err)}, true
	}
	now, err := root.Choose(access)
	change, differs = Change{Root: root, Before: before, From: then.Version}, err != nil || now.Version != then.Version
	was, is := before.Today(), root.Today()
	// A first pin is the switch to OpenTofu, whichever release the root would have resolved to without one.
	isFirstPin := is.Pinned && !was.Pinned || before.Pins.Pin.IsZero() && !root.Pins.Pin.IsZero()
	if was.Program == Terraform || isFirstPin && (was.Program == "" || was.Evidence == ByPin) {
		change.From = release.Version{}
		differs = differs || isFirstPin || is.Program == OpenTofu
	}
	return change, differs
}

// Holds reports whether a root is one of the base's own, which a search finds if the base lies within this checkout.
func (b *Base) Holds(root *Root) bool {
	return safefile.IsWithin(b.top, safefile.Physical(root.Dir)) && !b.isOurs(root.Dir)
}

// isOurs reports whether dir belongs to this checkout alone. Where one checkout lies within the other, the inner one has it.
func (b *Base) isOurs(dir string) bool {
	dir = safefile.Physical(dir)
	return safefile.IsWithin(b.here, dir) && (!safefile.IsWithin(b.top, dir) || len(b.here) > len(b.top))
}
