package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/store"
	"tofuw/internal/terragrunt"
	"tofuw/lockfile"
)

func (t *Tree) store() store.Store { return store.Store{Cache: t.Catalog.Cache} }

// requestFor describes the configuration of an init that is only imagined. Unlike a forwarded command's, it reads the store.
func (t *Tree) requestFor(call *cmdline.Call) config.Request {
	request := config.RequestFor(call, t.getenv)
	request.Sight = &config.Sight{Store: t.store(), Getenv: t.getenv, Flags: call.Flags}
	return request
}

// storedDir returns a remote source's directory in the store, or else a predicate that says why there is none.
// A selection with Fetch gets every source that is asked about here.
func (t *Tree) storedDir(source string) (dir, why string) {
	loader := t.loader()
	source, version := withoutVersion(source)
	loader.Sought = append(loader.Sought, config.RemoteOf(source, version))
	dir, _, unseen := loader.Locate(t.store(), source, version)
	if dir != "" {
		return dir, ""
	}
	return "", predicate(unseen)
}

func predicate(unseen config.Unseen) string {
	switch unseen.Cause {
	case config.NotFetched:
		return "has not been fetched; run tofuw status -fetch"
	case config.NoDirectory:
		return "is missing: " + unseen.Detail
	}
	return "cannot be fetched: " + unseen.Detail
}

// openUnit opens the module that Terragrunt would put together: the source's files, the unit's own, and the generated ones.
func (t *Tree) openUnit(unit terragrunt.Unit, flags []string) *Root {
	module := unit.Dir
	if known := cmp.Or(unit.Module, unit.Own); known != "" {
		module = safefile.WithoutLinks(known)
	}
	r := t.openModule(unit.Dir, module, flags)
	r.IsUnit, r.Unfollowed = true, unit.Unchecked
	if unit.LockDir != unit.Dir {
		r.lock = sync.OnceValue(func() lockfile.File { return lockfile.Read(t.memory.Table(), cmp.Or(unit.LockDir, unit.Dir)) })
	}
	added := t.additionsOf(unit)
	// With no Getenv, no variable is known: the unit's inputs set them.
	r.request.Sight = &config.Sight{Store: t.store(), Unit: added}
	if unit.Own == "" { // What Dir holds was generated from a template that may have changed.
		r.request.Dir, r.request.TestDir = os.DevNull, os.DevNull
	}
	if unit.Remote == "" {
		return r
	}

	const sourceName = "the unit's source"
	source, version := withoutVersion(unit.Remote)
	added.Source = []config.Remote{config.RemoteOf(source, version)}
	dir, stored, unseen := t.loader().Locate(t.store(), source, version)
	if dir == "" {
		unseen.Name, unseen.Place = sourceName, unit.SourcePlace
		r.Unfollowed, added.Unseen = "its source "+predicate(unseen), append(added.Unseen, unseen)
		return r
	}
	// The call keeps its directory, since nothing may run or write in the store.
	r.Unfollowed, r.request.Dir, r.request.TestDir = "", dir, cmdline.Within(dir, r.Call.TestDirectory())
	added.Downloaded, added.Download = true, config.Download{Address: sourceName, Source: stored.Source, Version: stored.Version}
	return r
}

// additionsOf describes what Terragrunt adds to a unit's module.
func (t *Tree) additionsOf(unit terragrunt.Unit) *config.Unit {
	added := &config.Unit{Dir: unit.Own, SourcePlace: unit.SourcePlace}
	for _, file := range unit.Generated {
		added.Generated = append(added.Generated, config.Generated{Name: file.Name, Contents: file.Contents, PlaceOf: file.PlaceOf, Yields: file.Yields})
	}
	if unit.Ungenerated != "" {
		added.Unseen = []config.Unseen{{Cause: config.ContentsUnknown, Detail: unit.Ungenerated, Place: finding.Place{File: unit.Dir}}}
	}
	workingCopy := unit.WorkingCopy
	if !safefile.IsDir(workingCopy) {
		return added
	}
	if cwd, err := syscall.Getwd(); err == nil && !filepath.IsAbs(unit.Dir) {
		if relative, err := filepath.Rel(cwd, workingCopy); err == nil {
			workingCopy = relative
		}
	}
	added.Downloaded = unit.Module != "" && safefile.WithoutLinks(unit.Module) == safefile.WithoutLinks(workingCopy)
	if dataDir := t.initCall(workingCopy, nil).DataDir(t.getenv); safefile.IsDir(dataDir) {
		added.WorkingCopy, added.DataDir = workingCopy, dataDir
	}
	return added
}

// withoutVersion takes the version off a unit's source in a registry.
func withoutVersion(remote string) (source, version string) {
	if source, version, found := strings.Cut(remote, "?version="); found && config.ParseSource(source).Registry {
		return source, version
	}
	return remote, ""
}

// traced names the call behind each finding that is in a downloaded module.
func traced(findings []finding.Finding, view *config.View) []finding.Finding {
	var downloads map[string]*config.Module
	for i := range findings {
		f := &findings[i]
		if f.Place.Line == 0 {
			continue
		}
		if downloads == nil {
			downloads = map[string]*config.Module{}
			for _, module := range view.Modules {
				if module.Download.Address != "" {
					downloads[module.Dir] = module
				}
			}
		}
		if module := downloads[filepath.Dir(cmp.Or(f.Place.Stored, f.Place.File))]; module != nil {
			f.Module, f.Call = module.Download, module.Origin
		}
	}
	return findings
}
