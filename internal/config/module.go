package config

import (
	"iter"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Folder is the files of one directory that a release reads as a module.
type Folder struct {
	Dir string
	// Files has override files last, in the order in which they apply.
	Files []*File
	// Skipped is the .tofu files that this release does not read.
	Skipped []*File

	entries  listing
	lookups  int
	names    map[string]declaration
	replaced map[string]*File
}

type declaration struct {
	*Name
	file *File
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
	// Downloaded is set for files that init fetched; ForTests when only tests load it;
	// Optional when the plan may hold no instance of it.
	Downloaded, ForTests, Optional bool
	// Download is the call that fetched the files, if init did.
	Download Download
	// Callees maps call names to the folders that were found for them.
	Callees map[string]*Folder
	// Templates is the files that its templatefile calls read.
	Templates []Template
}

// Download is a module call that init has fetched. Source is as OpenTofu recorded it, and may hold credentials.
type Download struct{ Address, Source, Version string }

// Template is a template file and the call that renders it.
type Template struct {
	File, Caller *File
	Proviso      Proviso
}

// find returns the declaration of a name that is in force: that of the last file to have one.
func (f *Folder) find(text string) (declaration, bool) {
	// Most modules are asked only a few times, which costs less than indexing them.
	const worthIndexing = 64
	if f.lookups++; f.lookups == worthIndexing {
		f.names = map[string]declaration{}
		for _, file := range f.Files {
			for i := range file.Names {
				f.names[file.Names[i].Text] = declaration{&file.Names[i], file}
			}
		}
	}
	if f.names != nil {
		declared, found := f.names[text]
		return declared, found
	}
	for _, file := range slices.Backward(f.Files) {
		for i := range file.Names {
			if file.Names[i].Text == text {
				return declaration{&file.Names[i], file}, true
			}
		}
	}
	return declaration{}, false
}

// Lookup finds a declaration.
func (f *Folder) Lookup(text string) (Name, bool) {
	if declared, found := f.find(text); found {
		return *declared.Name, true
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

// Names yields every declaration.
func (f *Folder) Names() iter.Seq[Name] {
	return func(yield func(Name) bool) {
		for _, file := range f.Files {
			for _, name := range file.Names {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// FileNames lists every file in the directory, whatever it is for.
func (f *Folder) FileNames() []string {
	var names []string
	for _, entry := range f.entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// HasOverrides reports whether the module has an override file.
func (f *Folder) HasOverrides() bool {
	return len(f.Files) > 0 && f.Files[len(f.Files)-1].Kind == OverrideFile
}

// Replaced reports whether a later override file replaces what file sets for an owner.
func (f *Folder) Replaced(file *File, owner string) bool {
	if !f.HasOverrides() {
		return false
	}
	if f.replaced == nil {
		f.replaced = map[string]*File{}
		for _, override := range f.Files {
			for _, owner := range override.Replaces {
				f.replaced[owner] = override
			}
		}
	}
	last := f.replaced[owner]
	return last != nil && last != file
}

// calls returns the module calls with overrides applied.
func (f *Folder) calls() []Call {
	var calls []Call
	for _, file := range f.Files {
		if file.Kind != OverrideFile {
			calls = append(calls, file.Calls...)
			continue
		}
		for _, override := range file.Calls {
			i := slices.IndexFunc(calls, func(call Call) bool { return call.Name == override.Name })
			if i < 0 {
				continue
			}
			if override.Source != "" {
				calls[i].Source = override.Source
			}
			if override.Version != "" {
				calls[i].Version, calls[i].Versions = override.Version, override.Versions
			}
			calls[i].Optional = calls[i].Optional || override.Optional
		}
	}
	return calls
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
				if f.Replaced(file, "terraform.required_version") {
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
