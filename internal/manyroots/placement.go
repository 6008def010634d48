package manyroots

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
)

// wish is the release that a root is to have.
type wish struct {
	dir     string
	release release.Version
	// met is set if the pin that the root inherits from outside gives it that release.
	met bool
	// mustStay is set if any other release would harm the root.
	mustStay bool
}

// placed is a new pin file.
type placed struct {
	dir     string
	release release.Version
}

// folder is a directory on the way to some root.
type folder struct {
	dir string
	// wishes has more than one for the units of a stack.
	wishes []wish
	below  map[string]*folder
	// options is the releases that a pin here could usefully name.
	options []release.Version
	// alsoPinned counts the roots that should get no pin, and that a pin here would reach.
	alsoPinned int64
	best       map[release.Version]placement
}

// What a placement costs. One of each outweighs any number of those before it, up to some tens of thousands of roots.
const (
	fileCost int64 = 1 << (15 * iota)
	alsoPinnedCost
	unmovedCost
	wrongMoveCost
)

// placement is the best way to serve a folder's roots, given what the folder inherits.
type placement struct {
	cost int64
	// here is the folder's own pin, or zero.
	here release.Version
}

// placePins returns the fewest new pin files at or below top that meet as many wishes as can be met, the deepest first.
// No pin goes at or above a directory in leftAlone, unless some root has no other place for its pin.
func placePins(top string, wishes []wish, leftAlone []string, mayPin func(dir string) bool) []placed {
	tree := &folder{dir: top}
	for _, w := range wishes {
		way := tree.wayTo(w.dir)
		way[len(way)-1].wishes = append(way[len(way)-1].wishes, w)
		for _, f := range way {
			if !slices.Contains(f.options, w.release) && mayPin(f.dir) {
				f.options = append(f.options, w.release)
			}
		}
	}
	for _, dir := range leftAlone {
		for _, f := range tree.wayTo(dir) {
			f.alsoPinned++
		}
	}
	return tree.pins(release.Version{}, nil)
}

// wayTo lists the folders from f down to dir, which lies at or below it.
func (f *folder) wayTo(dir string) []*folder {
	way := []*folder{f}
	relative, _ := filepath.Rel(f.dir, dir)
	if relative == "." {
		return way
	}
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		if f.below == nil {
			f.below = map[string]*folder{}
		}
		if f.below[name] == nil {
			f.below[name] = &folder{dir: filepath.Join(f.dir, name)}
		}
		f = f.below[name]
		way = append(way, f)
	}
	return way
}

// place finds the cheapest placement under an inherited pin, which is zero if it comes from outside the tree.
// Of equal placements it prefers the deeper, which reaches fewer directories.
func (f *folder) place(inherited release.Version) placement {
	if best, known := f.best[inherited]; known {
		return best
	}
	best := placement{cost: f.costUnder(inherited)}
	for _, v := range f.options {
		if cost := fileCost + f.alsoPinned*alsoPinnedCost + f.costUnder(v); cost < best.cost {
			best = placement{cost, v}
		}
	}
	if f.best == nil {
		f.best = map[release.Version]placement{}
	}
	f.best[inherited] = best
	return best
}

// costUnder is the cost of the folder's own roots and of all below it, when v is the pin in force there.
func (f *folder) costUnder(v release.Version) (cost int64) {
	for _, w := range f.wishes {
		switch {
		case w.release == v || v.IsZero() && w.met:
		case w.mustStay:
			cost += wrongMoveCost
		default:
			cost += unmovedCost
		}
	}
	for _, child := range f.below {
		cost += child.place(v).cost
	}
	return cost
}

func (f *folder) pins(inherited release.Version, list []placed) []placed {
	here := f.place(inherited).here
	for _, name := range slices.Sorted(maps.Keys(f.below)) {
		list = f.below[name].pins(cmp.Or(here, inherited), list)
	}
	if !here.IsZero() {
		list = append(list, placed{f.dir, here})
	}
	return list
}
