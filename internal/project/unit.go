package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
)

// Units returns a reader of Terragrunt's files that finds remote templates in the module cache.
func (t *Tree) Units() *terragrunt.Reader {
	return &terragrunt.Reader{Getenv: t.getenv, RemoteTemplate: t.templateDir}
}

// templateDir returns a remote template's directory, or else the end of a sentence that says why there is none.
func (t *Tree) templateDir(source string) (dir, why string) {
	source, version := withoutVersion(source)
	dir, _, unseen := t.loader().Locate(t.ModuleCache(), source, version)
	switch {
	case dir != "":
		return dir, ""
	case unseen.Cause == config.NotFetched:
		return "", "has not been fetched; run tofuw status -fetch"
	case unseen.Cause == config.NoDirectory:
		return "", "is missing: " + unseen.Detail
	}
	return "", "cannot be fetched: " + unseen.Detail
}

// OpenUnit opens the module that Terragrunt would put together: the source's files, the unit's own, and the generated ones.
// The flags are for its init.
func (t *Tree) OpenUnit(unit terragrunt.Unit, flags ...string) *Root {
	module := unit.Dir
	if known := cmp.Or(unit.Module, unit.Own); known != "" {
		module = safefile.WithoutLinks(known)
	}
	call := t.initCall(module, flags)
	stacked := pins.Stacked{Stack: unit.Stack, Copied: unit.Copied, IsFetched: unit.IsFetched, Constraint: unit.Constraint}
	r := t.locate(unit.Dir, stacked, call, t.unitRequest(unit, call))
	r.IsUnit = true
	return t.complete(r, cmp.Or(unit.LockDir, unit.Dir))
}

// unitRequest describes a unit's configuration.
// The call keeps its directory, since nothing may run or write in the module cache.
func (t *Tree) unitRequest(unit terragrunt.Unit, call *cmdline.Call) config.Request {
	request, added := config.RequestFor(call, t.getenv), t.additionsOf(unit)
	request.Replacing = false
	// With no Getenv, no variable is known: the unit's inputs set them.
	request.Preview = &config.Preview{ModuleCache: t.ModuleCache(), Unit: added}
	for _, setting := range unit.BackendConfig {
		request.BackendConfig = append(request.BackendConfig, cmdline.Flag{Value: setting.Text, Origin: setting.Place.String()})
	}
	if unit.Own == "" { // What Dir holds was generated from a template that may have changed.
		request.Dir, request.TestDir = os.DevNull, os.DevNull
	}
	if unit.Remote == "" {
		return request
	}

	const sourceName = "the unit's source"
	source, version := withoutVersion(unit.Remote)
	added.Remote = append(added.Remote, config.RemoteOf(source, version))
	dir, cached, unseen := t.loader().Locate(t.ModuleCache(), source, version)
	unseen.Name, unseen.Place = sourceName, unit.SourcePlace
	if dir == "" {
		unseen.Part = config.UnitModule
		added.Unseen = append(added.Unseen, unseen)
		return request
	}
	if unseen.Part == config.CurrentCode {
		added.Unseen = append(added.Unseen, unseen)
	}
	request.Dir, request.TestDir = dir, cmdline.Within(dir, call.TestDirectory())
	added.Downloaded, added.Download = true, config.Download{
		Address: sourceName, Source: cached.Source, Version: cached.Version,
	}
	return request
}

// additionsOf describes what Terragrunt adds to a unit's module.
func (t *Tree) additionsOf(unit terragrunt.Unit) *config.Unit {
	added := &config.Unit{Dir: unit.Own, SourcePlace: unit.SourcePlace}
	for _, file := range unit.Generated {
		added.Generated = append(added.Generated,
			config.Generated{Name: file.Name, Contents: file.Contents, PlaceOf: file.PlaceOf, Yields: file.Yields})
	}
	place := finding.Place{File: filepath.ToSlash(unit.Dir)}
	for _, template := range unit.RemoteTemplates {
		source, version := withoutVersion(template)
		added.Remote = append(added.Remote, config.RemoteOf(source, version))
		if _, _, unseen := t.loader().Locate(t.ModuleCache(), source, version); unseen.Part == config.CurrentCode {
			unseen.Name, unseen.Place = "the unit's template", place
			added.Unseen = append(added.Unseen, unseen)
		}
	}
	if unit.Ungenerated != "" {
		unseen := config.Unseen{
			Part: config.GeneratedFile, Cause: config.ContentsUnknown, Detail: unit.Ungenerated, Place: place,
		}
		if unit.NeedsVariable {
			unseen.Cause = config.VariableUnset
		}
		added.Unseen = append(added.Unseen, unseen)
	}
	if unit.Unchecked != "" && unit.Remote == "" { // A remote source may yet be in the module cache.
		added.Unseen = append(added.Unseen,
			config.Unseen{Part: config.UnitModule, Cause: config.UnitUnknown, Detail: unit.Unchecked, Place: place})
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
