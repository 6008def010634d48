package config

import (
	"cmp"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/wire"
)

// Folder is the files of one directory that a release reads as a module.
type Folder struct {
	Dir string
	// Files has override files last, in the order in which they apply.
	Files []*File
	// Skipped is the .tofu files that this release does not read.
	Skipped []*File

	entries *listing
	lookups int
	// name is how reports spell a folder in the module cache.
	name string
	// names, declarers and overrides are indexes, built when first needed.
	declarers map[string][]*File
	names     map[string]Name
	overrides *overrides
	// links is set once the folder's calls and templates have been worked out.
	links *links
	// uses is set once the providers that it uses as a called module have been.
	uses atomic.Pointer[[]ProviderUse]
}

// Role is how a module comes to be loaded.
type Role uint8

// The roles.
const (
	Root Role = iota
	Child
	// Tested is a module that a test's run block loads as its root.
	Tested
)

// Module is a folder in its place in a configuration.
type Module struct {
	*Folder
	Role Role
	// Address is the prefix of its resources' addresses, by the first call that reaches it.
	Address string
	// Downloaded is set for files that were fetched; ForTests when only tests load it;
	// Optional when the plan may hold no instance of it.
	Downloaded, ForTests, Optional bool
	// Download is the call that fetched the files, if one did.
	Download Download
	// Origin is the last block in the user's own files on the way to the module.
	Origin finding.Place
	// Callees maps call names to the folders that were found for them.
	Callees map[string]*Folder
	// Templates is the files that its templatefile calls read.
	Templates []Template
}

// Download is a module call whose files were fetched. Source is as OpenTofu records it, without credentials and query.
type Download = finding.Module

// IsDownload reports whether a place in the module is in a downloaded file. Those that a unit adds to its source are not.
func (m *Module) IsDownload(place finding.Place) bool {
	return m.Downloaded &&
		(m.Role != Root || strings.HasPrefix(cmp.Or(place.CachePath, place.File), m.Dir+string(filepath.Separator)))
}

// Template is a template file and the call that renders it.
type Template struct {
	File, Caller *File
	Condition    Condition
}

// Lookup finds a declaration, with overrides applied.
func (f *Folder) Lookup(text string) (Name, bool) {
	// Most modules are asked only a few times, which costs less than indexing them.
	const worthIndexing = 16
	f.lookups++
	if f.lookups == worthIndexing {
		f.names = map[string]Name{}
		for name := range f.Names() {
			if _, repeated := f.names[name.Text]; !repeated {
				f.names[name.Text] = name
			}
		}
	}
	if f.names != nil {
		name, found := f.names[text]
		return name, found
	}
	for name := range f.Names() {
		if name.Text == text {
			return name, true
		}
	}
	return Name{}, false
}

// Traits returns a declaration's traits, or none if there is no such declaration.
func (f *Folder) Traits(text string) Traits {
	name, _ := f.Lookup(text)
	return name.Traits
}

// Lacks reports whether the module certainly has no such declaration.
func (f *Folder) Lacks(text string) bool {
	_, found := f.Lookup(text)
	return !found && !slices.ContainsFunc(f.Files, func(file *File) bool { return file.Fault.Text != "" })
}

// Names yields every declaration once, with overrides applied.
func (f *Folder) Names() iter.Seq[Name] {
	return func(yield func(Name) bool) {
		overrides := f.overridden()
		for _, file := range f.Files {
			if file.Kind == OverrideFile {
				break
			}
			for name := range file.declarations() {
				if !yield(overrides.applyTo(name)) {
					return
				}
			}
		}
		for _, name := range overrides.added {
			if !yield(name) {
				return
			}
		}
	}
}

// FirstDeclared returns the first declaration that is wanted, as its file has it. The file is nil if there is none.
func (f *Folder) FirstDeclared(wanted func(Name) bool) (Name, *File) {
	for _, file := range f.Files {
		for name := range file.declarations() {
			if wanted(name) {
				return name, file
			}
		}
	}
	return Name{}, nil
}

func (f *Facts) declarations() iter.Seq[Name] { return wire.Items(f.names, (*Name).code) }

// FileNames lists every file in the directory, whatever it is for.
func (f *Folder) FileNames() []string {
	return slices.DeleteFunc(slices.Clone(f.entries.names), isDirectory)
}

// PlaceOf is the place of a finding about one of FileNames.
func (f *Folder) PlaceOf(name string) finding.Place {
	file := File{Path: filepath.Join(f.Dir, name)}
	if f.name != "" {
		file.name = f.name + "/" + name
	}
	return file.Whole()
}

// Requirement is a constraint in force.
type Requirement struct {
	Constraint
	File *File
	// Enforcers is the releases that check it, if they read the file.
	Enforcers release.Set
}

// ForOpenTofu reports whether the constraint certainly speaks of OpenTofu's version, not Terraform's.
func (r Requirement) ForOpenTofu() bool { return r.Language || r.File.Tofu }

// Place is where the constraint is written.
func (r Requirement) Place() finding.Place { return r.File.At(r.Span) }

// Requirements lists the module's constraints. Up to 1.11, the last override file that sets
// required_version replaces the others; from 1.12 it adds to them, and only .tofu files count.
func (f *Folder) Requirements() []Requirement {
	var list []Requirement
	for _, file := range f.Files {
		for _, constraint := range file.Constraints {
			enforcers := release.All()
			if !constraint.Language {
				recent := release.IgnoresTerraformVersion.Set()
				if !file.Tofu {
					enforcers = enforcers.Without(recent)
				}
				if f.overridden().replace(file, "terraform.required_version") {
					enforcers = enforcers.And(recent)
				}
			}
			if !enforcers.Empty() {
				list = append(list, Requirement{constraint, file, enforcers})
			}
		}
	}
	return list
}
