package estate

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/project"
	"tofuw/internal/release"
)

// wish is the release that a root is to have.
type wish struct {
	dir     string
	release release.Version
	// met is set if the pin that the root inherits from outside gives it that release.
	met bool
}

// dropDisturbing takes out each unmet wish whose pin would put a spared root below it on another release.
// The root that wished is then spared in its turn. dropped maps its directory to that of the root below.
func dropDisturbing(wishes, spared []wish) (kept []wish, dropped map[string]string) {
	if len(spared) == 0 {
		return wishes, nil
	}
	dropped, spared = map[string]string{}, slices.Clip(spared)
	deepestFirst := slices.SortedStableFunc(slices.Values(wishes), func(a, b wish) int {
		return cmp.Compare(len(lexicallyAbsolute(b.dir)), len(lexicallyAbsolute(a.dir)))
	})
	for _, w := range deepestFirst {
		if i := slices.IndexFunc(spared, func(s wish) bool { return !w.met && s.release != w.release && isWithin(w.dir, s.dir) }); i >= 0 {
			dropped[w.dir], spared = spared[i].dir, append(spared, wish{dir: w.dir})
		}
	}
	return slices.DeleteFunc(wishes, func(w wish) bool { return dropped[w.dir] != "" }), dropped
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
	// captives counts the spared roots that a pin here would also reach.
	captives int
	best     map[release.Version]placement
}

// placement is the fewest pin files that serve a folder's roots, given what the folder inherits.
type placement struct {
	files int
	// here is the folder's own pin, or zero.
	here release.Version
}

// placePins returns the fewest new pin files at or below top that meet every wish, the deepest first.
// No pin goes at or above a spared root, unless a root has no other place for its own.
func placePins(top string, wishes, spared []wish) []placed {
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
	for _, s := range spared {
		for _, f := range tree.wayTo(s.dir) {
			f.captives++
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
	const captiveCost = 1 << 16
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
		files := 1 + filesBelow(v) + f.captives*captiveCost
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
	relative, err := filepath.Rel(lexicallyAbsolute(top), lexicallyAbsolute(dir))
	return err == nil && filepath.IsLocal(relative)
}

func lexicallyAbsolute(path string) string {
	path, _ = filepath.Abs(path)
	return path
}

// absolute is the one spelling of a path: from the top of the file system, and through no link.
func absolute(path string) string { return project.Physical(lexicallyAbsolute(path)) }
