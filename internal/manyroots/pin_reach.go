package manyroots

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"tofuw/internal/config"
	"tofuw/internal/discover"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

// mostOutsideRepository bounds the directories that are listed outside the user's repository.
const mostOutsideRepository = 5_000

// bystanders opens the roots that the search did not find, but that an edit could still affect. Those are the roots in
// hidden directories within the tops, and the roots elsewhere that use an editable pin through a link or a template.
func bystanders(
	tree *project.Tree, tops []string, spell func(string) string, known []*project.Root, editable map[string]bool,
) (roots []*project.Root) {
	seen := map[string]bool{}
	for _, root := range known {
		seen[safefile.Physical(root.Dir)] = true
	}
	called := sync.OnceValue(func() map[string]bool { return calledBy(known) })
	add := func(root *project.Root, isWithinTops bool) {
		if dir := safefile.Physical(root.Dir); !seen[dir] && (isWithinTops || editable[safefile.Physical(root.Pins.Pin.File)]) {
			seen[dir] = true
			roots = append(roots, root)
		}
	}
	pinsOnly := tree.Pins().After(nil)
	visit := func(dir string, entries []fs.DirEntry) {
		top := slices.IndexFunc(tops, func(top string) bool { return safefile.IsWithin(top, dir) })
		if top >= 0 && !strings.Contains(filepath.ToSlash(dir[len(filepath.Clean(tops[top])):]), "/.") {
			return // The search for roots has been here.
		}
		if hasFile(entries, func(name string) bool { return name == terragrunt.StackFile }) {
			stack, _ := discover.Roots(tree, discover.Selection{Dirs: []string{spell(dir)}, Recursive: true})
			for _, root := range stack.Selected {
				add(root, top >= 0)
			}
		}
		if !hasFile(entries, isConfiguration) ||
			top >= 0 && called()[dir] && !safefile.IsFile(filepath.Join(dir, lockfile.Name)) {
			return
		}
		if found, _ := pinsOnly.Find(spell(dir)); top >= 0 || editable[safefile.Physical(found.Pin.File)] {
			if root, err := tree.OpenDir(spell(dir)); err == nil {
				add(root, top >= 0)
			}
		}
	}
	w := walker{visit: visit, seen: map[string]bool{}}
	for _, top := range tops {
		w.walk(top, math.MaxInt)
	}
	for _, file := range slices.Sorted(maps.Keys(editable)) {
		for _, top := range tops {
			w.walk(surroundings(top, file))
		}
	}
	return roots
}

// calledBy has the directories of the modules that the roots call.
func calledBy(roots []*project.Root) map[string]bool {
	spelled, called := map[string]bool{}, map[string]bool{}
	for _, root := range roots {
		for _, module := range root.Config()[0].Modules {
			if !spelled[module.Dir] {
				spelled[module.Dir], called[safefile.Physical(module.Dir)] = true, true
			}
		}
	}
	return called
}

func hasFile(entries []fs.DirEntry, wanted func(name string) bool) bool {
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() && wanted(entry.Name()) })
}

func isConfiguration(name string) bool {
	return config.IsModuleFile(name) || slices.Contains(terragrunt.UnitFiles, name)
}

// surroundings says where to look for other roots that use a pin file, and through how many directories at most.
// Links to a file cannot be listed, so that is the whole repository, or outside git a directory above top.
func surroundings(top, file string) (dir string, most int) {
	dir = repositoryOf(top)
	if dir != "" && safefile.IsWithin(dir, file) {
		return dir, math.MaxInt
	}
	here, _ := syscall.Getwd()
	isTooLow := func(dir string) bool {
		return dir == top || !safefile.IsWithin(dir, file) || safefile.IsWithin(here, filepath.Dir(dir))
	}
	dir = top
	for isTooLow(dir) && !holdsEverything(filepath.Dir(dir)) {
		dir = filepath.Dir(dir)
	}
	return dir, mostOutsideRepository
}

// walker visits each directory once. It follows no link, and leaves out what programs download or generate for themselves.
type walker struct {
	visit func(dir string, entries []fs.DirEntry)
	seen  map[string]bool
}

// walk goes through at most so many directories at and below top, the nearest first.
func (w walker) walk(top string, most int) {
	for queue := []string{top}; len(queue) > 0 && most > 0; queue = queue[1:] {
		dir := queue[0]
		if w.seen[dir] {
			continue
		}
		entries, _ := os.ReadDir(dir)
		w.seen[dir], most = true, most-1
		w.visit(dir, entries)
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); entry.IsDir() && !holdsDownloads(path) {
				queue = append(queue, path)
			}
		}
	}
}

// holdsDownloads reports whether a program fills the directory with code that is not the team's own.
func holdsDownloads(dir string) bool {
	switch name := filepath.Base(dir); name {
	case ".git", ".terraform", terragrunt.CacheDir, ".terragrunt-stack", ".external_modules", "node_modules":
		return true
	default: // TF_DATA_DIR can give the data directory another name.
		return name[0] == '.' && safefile.IsFile(filepath.Join(dir, "modules", "modules.json"))
	}
}

// outermost returns the directories as absolute paths, without those that lie within another.
func outermost(dirs []string) (tops []string) {
	for _, dir := range dirs {
		tops = append(tops, safefile.Physical(dir))
	}
	slices.Sort(tops)
	all := slices.Compact(tops)
	return slices.DeleteFunc(slices.Clone(all), func(dir string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != dir && safefile.IsWithin(other, dir) })
	})
}

// spelledAs returns a function that makes an absolute path relative to the working directory, if like is relative.
func spelledAs(like string) func(path string) string {
	here := safefile.Physical(".")
	return func(path string) string {
		if relative, err := filepath.Rel(here, path); err == nil && !filepath.IsAbs(like) {
			return relative
		}
		return path
	}
}
