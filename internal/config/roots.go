package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Roots finds the root modules at and below top: the directories with configuration that no other
// calls, and those that show signs of being run directly. Hidden directories are left out.
func (l *Loader) Roots(top string, request func(dir string) Request) []string {
	l.table.CheckAhead()
	defer l.table.StopCheckingAhead()
	dirs := l.dirsWhere(top, nil, func(dir string) bool { return len(l.folder(dir, true).Files) > 0 })
	boundary := map[string]bool{}
	for _, dir := range dirs {
		boundary[dir] = true
		(&walk{Loader: l, View: &View{}, request: request(dir), readsTofu: true}).chooseTests()
	}
	l.read() // All in one batch, which keeps every core busy.

	// Each directory's calls are followed only as far as the next, so a shared module is not walked once for each caller.
	callees := map[string][]string{}
	called := map[string]bool{}
	direct := map[string]bool{top: true}
	for _, dir := range dirs {
		request := request(dir)
		w := l.walk(request, l.manifest(request), true, boundary)
		for _, module := range w.Modules[1:] {
			callees[dir] = append(callees[dir], module.Dir)
			called[module.Dir] = called[module.Dir] || module.Dir != dir
		}
		hasBackend := slices.ContainsFunc(w.Root().Files, func(file *File) bool { return len(file.Backends) > 0 })
		direct[dir] = direct[dir] || hasBackend || len(w.Tests) > 0 || w.Root().entries.hasFile(".terraform.lock.hcl")
	}

	// A module that only a cycle calls would otherwise go unchecked, so what a root reaches is what counts.
	var roots []string
	reached := map[string]bool{}
	var visit func(dir string)
	visit = func(dir string) {
		if !reached[dir] {
			reached[dir] = true
			for _, callee := range callees[dir] {
				visit(callee)
			}
		}
	}
	for _, isRoot := range []func(string) bool{
		func(dir string) bool { return direct[dir] || !called[dir] },
		func(dir string) bool { return !reached[dir] },
	} {
		for _, dir := range dirs {
			if isRoot(dir) {
				roots = append(roots, dir)
				visit(dir)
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

// Unlistable has the directories at and below top that cannot be read, each with the reason.
func (l *Loader) Unlistable(top string) map[string]error {
	faults := map[string]error{}
	for _, dir := range l.dirsWhere(top, nil, func(dir string) bool { return len(l.list(dir).names) == 0 }) {
		if _, err := os.ReadDir(dir); err != nil {
			faults[dir] = err
		}
	}
	return faults
}

func (l *Loader) dirsWhere(dir string, found []string, wanted func(dir string) bool) []string {
	if wanted(dir) {
		found = append(found, dir)
	}
	for _, name := range l.list(dir).names {
		if isDirectory(name) && !strings.HasPrefix(name, ".") && name != "node_modules/" {
			found = l.dirsWhere(filepath.Join(dir, name), found, wanted)
		}
	}
	return found
}
