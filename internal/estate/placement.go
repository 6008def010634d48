package estate

import (
	"cmp"
	"maps"
	"math"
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
}

// placed is a new pin file.
type placed struct {
	dir     string
	release release.Version
}

// folder is a directory on the way to some root.
type folder struct {
	dir     string
	wish    *wish
	below   map[string]*folder
	options []release.Version
	// shunned is set where a pin would also capture a root that must be left alone.
	shunned bool
	best    map[release.Version]placement
}

// placement is the fewest pin files that serve a folder's roots, given what the folder inherits.
type placement struct {
	files int
	// here is the folder's own pin, or zero.
	here release.Version
}

// placePins returns the fewest new pin files at or below top that meet every wish, the deepest first.
// No pin goes at or above a directory in spared, unless a root has no other place for its own.
func placePins(top string, wishes []wish, spared []string) []placed {
	tree := &folder{dir: top}
	for i, w := range wishes {
		way := tree.wayTo(w.dir)
		way[len(way)-1].wish = &wishes[i]
		for _, f := range way {
			if !slices.Contains(f.options, w.release) {
				f.options = append(f.options, w.release)
			}
		}
	}
	for _, dir := range spared {
		for _, f := range tree.wayTo(dir) {
			f.shunned = true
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

// place takes the zero version for the pin that comes from outside. Of equal placements it prefers the deeper, which reaches fewer directories.
func (f *folder) place(inherited release.Version) placement {
	if best, known := f.best[inherited]; known {
		return best
	}
	const shunnedCost = 1 << 16
	filesBelow := func(v release.Version) (files int) {
		for _, child := range f.below {
			files += child.place(v).files
		}
		return files
	}
	best := placement{files: math.MaxInt}
	if f.wish == nil || f.wish.release == inherited || inherited.IsZero() && f.wish.met {
		best.files = filesBelow(inherited)
	}
	for _, v := range f.options {
		files := 1 + filesBelow(v)
		if f.shunned {
			files += shunnedCost
		}
		if (f.wish == nil || f.wish.release == v) && files < best.files {
			best = placement{files, v}
		}
	}
	if f.best == nil {
		f.best = map[release.Version]placement{}
	}
	f.best[inherited] = best
	return best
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

// isWithin reports whether dir is top or lies below it.
func isWithin(top, dir string) bool {
	top, _ = filepath.Abs(top)
	dir, _ = filepath.Abs(dir)
	relative, err := filepath.Rel(top, dir)
	return err == nil && filepath.IsLocal(relative)
}
