package config

import (
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"tofuw/internal/memo"
)

// Loader reads each directory and file at most once, however many configurations share it.
type Loader struct {
	scan     Scanner
	table    *memo.Table
	listings map[string]*listing
	folders  map[folderKey]*Folder
	// named has the files that a path names: templates and backend files.
	named    map[memo.Key]*File
	physical map[string]string
	unread   []*File
	// values has the files that were parsed a second time.
	values map[*File]values
	// cached is the module cache's answers.
	// packageNames has the name of each of its packages' directories, which lie in packagesDir.
	cached       map[Package]CachedPackage
	packageNames map[string]string
	packagesDir  string
	// byContent maps a contentKey to its answer.
	byContent sync.Map
	// parsing admits files to the parser by size, and weight is that of all the facts that the loader holds.
	parsing *semaphore.Weighted
	weight  atomic.Int64
}

type folderKey struct {
	dir       string
	readsTofu bool
}

// NewLoader returns a loader that keeps facts in table. It sees the disk as it was at first reading.
func NewLoader(scan Scanner, table *memo.Table) *Loader {
	return &Loader{
		scan: scan, table: table, listings: map[string]*listing{}, folders: map[folderKey]*Folder{},
		named: map[memo.Key]*File{}, physical: map[string]string{}, parsing: semaphore.NewWeighted(maxParsing),
		values: map[*File]values{}, cached: map[Package]CachedPackage{}, packageNames: map[string]string{},
	}
}

// list returns nothing for a directory that cannot be read; OpenTofu will say why.
func (l *Loader) list(dir string) *listing {
	entries := l.listings[dir]
	if entries == nil {
		entries = &listing{names: l.table.List(dir)}
		l.listings[dir] = entries
	}
	return entries
}

// resolveLinks follows links as OpenTofu does, so that a linked module's "../" leads where OpenTofu's will.
// It returns "" for a path that is missing. Modules share most of their way, and each step is looked at once.
func (l *Loader) resolveLinks(dir string) string {
	resolved, seen := l.physical[dir]
	if seen {
		return resolved
	}
	parent := filepath.Dir(dir)
	if parent == dir || filepath.Base(dir) == ".." || l.table.IsDirectory(dir) && l.resolveLinks(parent) == parent {
		resolved = dir
	} else {
		resolved, _ = filepath.EvalSymlinks(dir)
	}
	l.physical[dir] = resolved
	return resolved
}

// folder selects a directory's files. Their facts arrive with the next call to read.
func (l *Loader) folder(dir string, readsTofu bool) *Folder {
	key := folderKey{dir, readsTofu}
	if folder := l.folders[key]; folder != nil {
		return folder
	}
	folder := &Folder{Dir: dir, name: l.nameInCache(dir), entries: l.list(dir)}
	l.folders[key] = folder
	folder.Files = l.choose(folder, false, readsTofu)
	return folder
}

// choose picks a folder's test files, or its module files with the overrides last.
func (l *Loader) choose(folder *Folder, tests, readsTofu bool) []*File {
	var files, overrides []*File
	entries := folder.entries
	prefix := strings.TrimSuffix(filepath.Join(folder.Dir, "_"), "_") // Cleaned once, not for each file.
	for i, entry := range entries.names {
		name := classify(entry)
		if name.kind == "" || (name.kind == TestFile) != tests ||
			readsTofu && name.hiddenBy != "" && entries.hasFile(name.stem+name.hiddenBy) {
			continue
		}
		if entries.files == nil {
			entries.files = make([]*File, len(entries.names))
		}
		if entries.files[i] == nil {
			entries.files[i] = l.newFile(prefix+entry, name.kind)
		}
		file := entries.files[i]
		file.Tofu = name.hiddenBy == ""
		switch {
		case file.Tofu && !readsTofu:
			folder.Skipped = append(folder.Skipped, file)
		case file.Kind == OverrideFile:
			overrides = append(overrides, file)
		default:
			files = append(files, file)
		}
	}
	return append(files, overrides...)
}

// file returns a template or a backend file. Its facts arrive with the next call to read.
func (l *Loader) file(path string, kind Kind) *File {
	key := memo.Key{Path: path, Question: string(kind)}
	if l.named[key] == nil {
		l.named[key] = l.newFile(path, kind)
	}
	return l.named[key]
}

func (l *Loader) newFile(path string, kind Kind) *File {
	file := &File{Path: path, Kind: kind, name: l.nameInCache(path)}
	l.unread = append(l.unread, file)
	return file
}
