package terragrunt

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tofuconfig "tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

// Unit is a directory that Terragrunt runs OpenTofu for. Its paths are relative if Dir is, unless a field says otherwise.
type Unit struct {
	// Dir may be missing or out of date if a stack generates it.
	Dir string
	// Own holds the unit's own files: Dir, or a stack's template. It is empty if the template is not downloaded.
	Own string
	// LockDir is where the lock file is read: Dir, or a template that has one to copy over it.
	LockDir string
	// Module is the directory whose files the unit runs: Own, its local source, or its downloaded copy.
	// If there is none, Unchecked says why.
	Module, Unchecked string
	// IsIncluded is set by Survey if another unit includes this one's file.
	IsIncluded bool

	// Remote is the unit's source as a module block would spell it, if that is remote and the unit has no current download.
	// A registry's version follows as ?version=. It may hold credentials. SourcePlace is where the source is set.
	Remote      string
	SourcePlace finding.Place
	// OnDefaultRegistry is the source, spelled as Remote is, if it leaves the choice of registry to the
	// program that Terragrunt runs.
	OnDefaultRegistry string
	// WorkingCopy is the absolute directory in which Terragrunt runs OpenTofu, whether or not it exists.
	// It is empty if it is not known.
	WorkingCopy string
	// Included is the absolute paths of the other files that are known to be part of the unit's configuration.
	Included []string

	// Generated is the module files that the unit's generate and remote_state blocks write.
	// If there may be more, Ungenerated says why.
	Generated   []GeneratedFile
	Ungenerated string
	// NeedsVariable is set if the cause of that is an environment variable which is not set.
	NeedsVariable bool
	// BackendConfig is the NAME=value settings of a remote_state that writes no file.
	// Terragrunt gives them to init as -backend-config.
	BackendConfig []Setting

	// Stack is the directory of the outermost stack file that generates the unit. The fields below are set only with it.
	Stack string
	// Copied is the directories whose files will lie in the unit or above it, short of Stack's own, nearest first.
	Copied []string
	// IsFetched is set if one of those is a remote template, which is not the user's to edit.
	IsFetched bool
	// RemoteTemplates is the sources of the remote templates that the unit comes from, fetched or not.
	// They may hold credentials.
	RemoteTemplates []string
	// Constraint is the terraform_version_constraint that the unit will have.
	Constraint Setting
}

// Open reads the unit in dir as it is on the disk.
func Open(dir string, getenv func(string) string) Unit {
	unit, _ := (&Reader{Getenv: getenv}).unit(dir, true)
	return unit
}

// IsUnit reports whether dir has a unit's file on the disk.
func IsUnit(dir string) bool {
	return slices.ContainsFunc(UnitFiles, func(name string) bool { return safefile.IsFile(filepath.Join(dir, name)) })
}

func holdsAModule(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return tofuconfig.IsModuleFile(entry.Name()) })
}

// unit reads the unit in dir. isAlone tells a run in that directory from a run --all above it.
func (r *Reader) unit(dir string, isAlone bool) (Unit, *config) {
	absolute := r.Abs(dir)
	spell := func(path string) string {
		if path == absolute {
			return dir
		}
		return r.spell(path, dir)
	}
	u := Unit{Dir: dir, Own: spell(r.origin(absolute)), LockDir: dir}
	if u.Own != dir && safefile.IsFile(filepath.Join(u.Own, lockfile.Name)) {
		u.LockDir = u.Own
	}
	path, found := r.UnitFile(absolute)
	if !found {
		u.Unchecked = "it has no terragrunt.hcl"
		return u, nil
	}
	c := r.open(r.spell(path, dir))
	c.findModule(&u, absolute, isAlone)
	if u.Module != "" {
		u.Module = spell(u.Module)
	}
	if missed := c.generate(&u); missed != nil {
		u.Ungenerated, u.NeedsVariable = missed.String(), missed.NeedsVariable
	}
	u.Included = slices.Compact(slices.Sorted(slices.Values(c.consulted)))
	return u, c
}

// source returns the source that the unit runs, which is empty if it runs its own files, and where a relative one starts.
func (c *config) source(unit string, isAlone bool) (setting Setting, start string) {
	const variable = "TG_SOURCE"
	setting = c.merged("terraform", "source")
	switch given := c.setting(variable, "TERRAGRUNT_SOURCE"); {
	case given != "" && isAlone:
		return Setting{Text: given, Place: finding.Place{File: variable}}, unit
	case setting.Text == "":
		return setting, unit
	case given != "":
		return Setting{Text: redirected(setting.Text, given), Place: finding.Place{File: variable}}, unit
	}
	setting.Text = c.mapped(setting.Text)
	if strings.HasPrefix(setting.Text, "tfr://") && !strings.Contains(setting.Text, "?") {
		version := c.merged("terraform", "version")
		setting.Blocked = version.Blocked
		if version.Text != "" {
			setting.Text += "?version=" + url.QueryEscape(version.Text)
		}
	}
	if c.merged("terraform", keepsItsPlace).Text == "true" {
		return setting, filepath.Dir(c.file.path)
	}
	return setting, unit
}

// findModule sets the fields that follow from the source, with an absolute Module.
func (c *config) findModule(u *Unit, unit string, isAlone bool) {
	setting, start := c.source(unit, isAlone)
	u.SourcePlace = setting.Place
	if setting.Blocked != nil {
		u.Unchecked = "its source cannot be worked out: " + setting.Blocked.String()
		return
	}
	from := c.parseSource(cmp.Or(setting.Text, "."), start)
	if strings.HasPrefix(setting.Text, onDefaultRegistry) && c.Getenv(defaultRegistryVariable) == "" {
		u.OnDefaultRegistry = from.remote
	}
	downloads, blocked := c.downloadDir(unit)
	copied := c.copyOf(downloads, unit, cmp.Or(setting.Text, "."), start)
	if blocked == nil {
		u.WorkingCopy = filepath.Join(copied, from.subdir)
	}

	subject := "its source (" + setting.Place.String() + ")"
	if from.local != "" {
		u.Module = c.origin(filepath.Join(from.local, from.subdir))
		if !safefile.IsDir(u.Module) {
			u.Module, u.Unchecked = "", subject+" is not a directory"
		}
		return
	}
	switch version, err := safefile.Read(filepath.Join(copied, versionFile), maxFileSize); {
	case blocked != nil:
		u.Remote, u.Unchecked = from.remote, "its download_dir cannot be worked out: "+blocked.String()
	case err != nil:
		u.Remote, u.Unchecked = from.remote, subject+" is not downloaded; run terragrunt init"
	case string(version) != digest(from.query) || !safefile.IsDir(u.WorkingCopy):
		u.Remote, u.Unchecked = from.remote, subject+" has changed since it was downloaded; run terragrunt init"
	default:
		u.Module = u.WorkingCopy
	}
}

func (c *config) downloadDir(unit string) (string, *Obstacle) {
	if dir := c.setting("TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"); dir != "" {
		return within(unit, dir), nil
	}
	setting := c.merged("download_dir")
	return within(unit, cmp.Or(setting.Text, CacheDir)), setting.Blocked
}
