package project

import "tofuw/internal/pins"

// Pins is the finder that the tree's roots got their pins from.
func (t *Tree) Pins() *pins.Finder { return t.pins }

// Under returns the root with the pin that another finder sees, such as one that sees planned edits.
func (r *Root) Under(finder *pins.Finder) *Root {
	other := *r
	found, err := finder.FindGenerated(r.Dir, r.stacked)
	other.Pins.Pin, other.Pins.Home, other.Pins.Losers, other.PinFault = found.Pin, found.Home, found.Losers, err
	return &other
}

// HasLastInit reports whether the directory has a release of its own from an earlier init.
func (r *Root) HasLastInit() bool { return !r.lastInit.IsZero() }
