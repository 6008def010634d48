package config

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/redact"
)

// Preview makes a load show what an init would install, and not only what the directory has downloaded.
// A forwarded command has none.
type Preview struct {
	ModuleCache ModuleCache
	// Getenv and Flags give the root's variables their values. Without Getenv, no variable is known.
	Getenv func(string) string
	Flags  []cmdline.Flag
	// Unit is set for a Terragrunt unit.
	Unit *Unit
}

// ModuleCache has the remote modules that were fetched ahead of init.
type ModuleCache interface {
	// Find returns the zero CachedPackage for a package that was never asked for.
	Find(Package) CachedPackage
}

// Package is what one or more calls ask for. It holds no secret.
type Package struct {
	// ID is a digest of the address.
	ID string
	// Version is the calls' constraint, which only a registry's module has.
	Version string
}

// CachedPackage is what came of the last request for a package.
type CachedPackage struct {
	// Top is the directory that holds the package, and is empty if it could not be fetched. A registry may name one Within it.
	Top, Within string
	// InPlace is set for a package that is a local directory, which is read where it is.
	InPlace bool
	// Source is the address without its secrets, and Version the version or the git ref.
	Source, Version string
	// Failure says why the last request failed. Top is then an earlier copy, if there is one.
	// Absent is set if the registry said that it has no such module.
	Failure string
	Absent  bool
}

// Name is how reports spell the package's top directory: github.com/acme/shed@v1.
func (s CachedPackage) Name() string {
	_, _, name, _, _ := SplitSource(s.Source)
	name = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(name, "git@"), openTofuRegistry+"/"), ".git")
	return strings.TrimSuffix(name+"@"+s.Version, "@")
}

// Remote is a call that depends on the module cache, whether or not the module cache has its package.
type Remote struct {
	Package Package
	// Source reads the address, which may hold credentials and so is not among the facts.
	// It is zero if the file has changed since.
	Source func() Source
}

// RemoteOf describes a remote source that stands in no module block.
func RemoteOf(text, version string) Remote {
	source := ParseSource(text)
	return Remote{Package{source.ID(), version}, func() Source { return source }}
}

// Locate finds a remote source in the module cache. If dir is empty, unseen has the cause and the detail.
// If dir is an earlier copy of a package that could not be fetched again, unseen says so, and its part is CurrentCode.
func (l *Loader) Locate(modules ModuleCache, source, version string) (dir string, cached CachedPackage, unseen Unseen) {
	return l.locate(modules, RemoteOf(source, version), sourceID(source))
}

func (l *Loader) locate(modules ModuleCache, remote Remote, id Pattern) (dir string, cached CachedPackage, unseen Unseen) {
	wanted := remote.Package
	cached, asked := l.cached[wanted]
	if !asked {
		cached = modules.Find(wanted)
		if cached.Top != "" {
			top, _ := filepath.Abs(cached.Top) // Without a working directory it is empty, and the package is not found.
			cached.Top = l.resolveLinks(top)
		}
		l.cached[wanted] = cached
		if cached.Top != "" && !cached.InPlace {
			l.packagesDir, l.packageNames[cached.Top] = filepath.Dir(cached.Top)+string(filepath.Separator), cached.Name()
		}
	}
	switch {
	case cached.Absent:
		return "", cached, Unseen{Cause: NotInRegistry, Detail: cached.Failure}
	case cached.Failure != "":
		unseen = Unseen{Cause: FetchFailed, Detail: "from " + cached.Name() + ": " + cached.Failure}
	case cached.Top == "":
		unseen = Unseen{Cause: NotFetched}
	}
	if cached.Top == "" {
		return "", cached, unseen
	}
	if cached.Failure != "" {
		unseen.Part = CurrentCode
	}
	_, subdir, _ := strings.Cut(string(id), "//")
	shown := subdir
	if strings.HasPrefix(subdir, hiddenSubdir) {
		subdir, shown = cmp.Or(remote.Source().Subdir, subdir), redact.Hidden
	}
	dir = l.subdirectory(cached, subdir)
	if dir == "" {
		unseen = Unseen{Cause: NoDirectory, Detail: strings.TrimSuffix(cached.Name()+"/"+shown, "/")}
	}
	return dir, cached, unseen
}

// subdirectory finds a module in a package. As in OpenTofu, the subdirectory is a pattern that has to match exactly
// one name, unless the package is a registry's.
func (l *Loader) subdirectory(cached CachedPackage, subdir string) string {
	top := filepath.Join(cached.Top, cached.Within)
	subdir = cmp.Or(strings.TrimPrefix(subdir, "/"), ".")
	if strings.ContainsAny(subdir, "*?[") && !ParseSource(cached.Source).Registry {
		matches, _ := fs.Glob(os.DirFS(top), subdir)
		// A clone has a .git too, which the module cache leaves out.
		matchesGit, _ := path.Match(subdir, ".git")
		if len(matches) != 1 || matchesGit && strings.HasPrefix(cached.Source, "git::") {
			return ""
		}
		subdir = matches[0]
	}
	if !filepath.IsLocal(subdir) {
		return ""
	}
	return l.resolveLinks(filepath.Join(top, subdir))
}

// ForgetModuleCache makes later loads ask the module cache again.
func (l *Loader) ForgetModuleCache() { clear(l.cached) }

// nameInCache is how reports spell a path in the module cache. It is empty for any other path.
func (l *Loader) nameInCache(path string) string {
	if l.packagesDir == "" || !strings.HasPrefix(path, l.packagesDir) {
		return ""
	}
	top, rest, _ := strings.Cut(filepath.ToSlash(path[len(l.packagesDir):]), "/")
	if name := l.packageNames[l.packagesDir+top]; name != "" {
		return strings.TrimSuffix(name+"/"+rest, "/")
	}
	return ""
}

func (l *Loader) spell(path string) string {
	return cmp.Or(l.nameInCache(path), filepath.ToSlash(path))
}

// whereabouts is where a call's files are, or else why that is not known.
type whereabouts struct {
	dir        string
	downloaded bool
	download   Download
	link       link
	unseen     Unseen
}

// link is how init installs a source that is an absolute path: as a link at path, with the module in the subdirectory within.
type link struct{ path, within string }

func (c Call) isComputed() bool {
	return c.Source == computed || c.Source == needsLocals || c.Version == string(computed)
}

// whereIs tries, in order, a local path, the directory's own download, the module cache and Terraform's download.
func (w *walk) whereIs(from step, call Call, key, address string) whereabouts {
	parent, preview := from.module, w.request.Preview
	if preview != nil && call.isComputed() {
		var obstacle string
		call, obstacle = w.workOut(parent, call)
		if obstacle != "" {
			// The last init knew the variables' values, so its download is the best guess.
			record, found := w.installed.record(key)
			if found && (record.serves(call, record.id, false) || record.serves(call, record.openTofuID, false)) {
				return w.recorded(parent, record, address)
			}
			return whereabouts{unseen: Unseen{Cause: SourceUnknown, Detail: obstacle}}
		}
	}
	if IsLocalSource(string(call.Source)) {
		return w.beside(from, string(call.Source))
	}
	record, recorded := w.installed.record(key)
	if recorded && record.serves(call, record.id, w.request.Installing) {
		if own := w.recorded(parent, record, address); own.dir != "" || preview == nil {
			return own
		}
	}
	if call.Source == "" {
		return whereabouts{unseen: Unseen{Cause: NoDirectory, Detail: "which has no source"}}
	}
	if preview == nil {
		return whereabouts{unseen: Unseen{Cause: NotFetched}}
	}

	digest, subdir, _ := strings.Cut(string(call.Source), "//")
	remote := Remote{Package{digest, call.Version}, w.sourceOf(parent, call)}
	w.Remote = append(w.Remote, remote)
	dir, cached, unseen := w.locate(preview.ModuleCache, remote, call.Source)
	if dir == "" && !cached.Absent && recorded && record.serves(call, record.openTofuID, true) {
		if terraforms := w.recorded(parent, record, address); terraforms.dir != "" {
			if unseen.Cause == FetchFailed {
				terraforms.unseen = Unseen{Part: CurrentCode, Cause: FetchFailed, Detail: unseen.Detail}
			}
			return terraforms
		}
	}
	found := whereabouts{
		dir: dir, downloaded: true,
		download: Download{Address: address, Source: cached.Source, Version: cached.Version}, unseen: unseen,
	}
	if cached.InPlace {
		found.link = link{filepath.Join(w.installed.dataDir, "modules", key), subdir}
	}
	return found
}

func (w *walk) recorded(parent *Module, record manifestEntry, address string) whereabouts {
	found := whereabouts{
		dir:        w.resolveLinks(filepath.Clean(cmdline.Within(w.installed.dir, record.Dir))),
		downloaded: parent.Downloaded, download: parent.Download,
		unseen: Unseen{Cause: NoDirectory, Detail: record.Dir},
	}
	if !IsLocalSource(record.Source) {
		found.downloaded, found.download = true, Download{Address: address, Source: record.Source, Version: record.Version}
	}
	return found
}

// beside follows a relative path.
func (w *walk) beside(from step, source string) whereabouts {
	parent := from.module
	if unit := w.request.unit(); unit != nil && unit.Dir != "" && parent.Role == Root && filepath.IsLocal(source) {
		// Terragrunt copies the unit's directories over the module's too.
		if dir := w.resolveLinks(filepath.Join(unit.Dir, source)); dir != "" {
			return whereabouts{dir: dir}
		}
	}
	path := filepath.Join(parent.Dir, source)
	if inPackage := filepath.Join(from.link.within, source); from.link.path != "" && !filepath.IsLocal(inPackage) {
		// OpenTofu joins the path before it follows the link, so ../ leads into the data directory, not beside the real module.
		path = filepath.Join(from.link.path, inPackage)
	}
	found := whereabouts{dir: w.resolveLinks(path), downloaded: parent.Downloaded, download: parent.Download}
	if found.dir == "" {
		found.unseen = Unseen{Cause: NoDirectory, Detail: w.spell(path)}
	}
	return found
}
