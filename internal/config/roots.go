package config

import (
	"path/filepath"
	"slices"
	"strings"
)

// Roots finds the root modules at and below top: the directories with configuration that no other
// calls, and those that show signs of being run directly. Hidden directories are left out.
func (l *Loader) Roots(top string, request func(dir string) Request) []string {
	dirs := l.dirsWhere(top, nil, func(dir string) bool { return len(l.folder(dir, true).Files) > 0 })
	l.read()

	// A module that only a cycle calls would otherwise go unchecked, so reach is what counts.
	callees := map[string][]string{}
	called := map[string]bool{}
	direct := map[string]bool{top: true}
	for _, dir := range dirs {
		view := l.Load(request(dir))[0]
		for _, module := range view.Modules[1:] {
			callees[dir] = append(callees[dir], module.Dir)
			called[module.Dir] = called[module.Dir] || module.Dir != dir
		}
		if view.Backend.File != nil || len(view.Tests) > 0 || view.Root().entries.hasFile(".terraform.lock.hcl") {
			direct[dir] = true
		}
	}
	var roots []string
	reached := map[string]bool{}
	for _, isRoot := range []func(string) bool{
		func(dir string) bool { return direct[dir] || !called[dir] },
		func(dir string) bool { return !reached[dir] },
	} {
		for _, dir := range dirs {
			if isRoot(dir) {
				roots = append(roots, dir)
				for _, covered := range append(callees[dir], dir) {
					reached[covered] = true
				}
			}
		}
	}
	slices.Sort(roots)
	return roots
}

// Holding lists the directories at and below top that have a file of one of the names.
func (l *Loader) Holding(top string, names ...string) []string {
	return l.dirsWhere(top, nil, func(dir string) bool { return slices.ContainsFunc(names, l.list(dir).hasFile) })
}

func (l *Loader) dirsWhere(dir string, found []string, wanted func(dir string) bool) []string {
	if wanted(dir) {
		found = append(found, dir)
	}
	for _, entry := range l.list(dir) {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" {
			found = l.dirsWhere(filepath.Join(dir, entry.Name()), found, wanted)
		}
	}
	return found
}
