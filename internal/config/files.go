package config

import (
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/syntax"
)

// Kind is what a file is for.
type Kind string

// The kinds.
const (
	ModuleFile   Kind = "module"
	OverrideFile Kind = "override"
	TestFile     Kind = "test"
	TemplateFile Kind = "template"
	BackendFile  Kind = "backend"
)

// File is one file and its facts.
type File struct {
	Path string
	Kind Kind
	// Tofu is set for the extensions that only OpenTofu 1.8 and later read.
	Tofu bool
	Facts

	// ignored is Ignores, made ready for searching.
	ignored []Ignore
	// name is how reports spell a file in the module cache.
	name      string
	generated *Generated
}

// At is a place in the file.
func (f *File) At(span syntax.Span) finding.Place {
	switch {
	case f.name != "":
		return finding.Place{File: f.name, Span: span, CachePath: f.Path}
	case f.generated == nil:
		return finding.Place{File: f.Path, Span: span, Private: f.Kind == BackendFile}
	}
	place := f.generated.PlaceOf(span.Line)
	place.Length = 0 // Indentation and interpolations shift the columns, so no excerpt would be right.
	return place
}

// Whole is the place of a finding about the file as such.
func (f *File) Whole() finding.Place { return f.At(finding.WholeFile("").Span) }

func (f *File) form() syntax.Form {
	if f.Kind == TemplateFile {
		return syntax.Template
	}
	return syntax.FormOf(f.Path)
}

// extensions pairs each extension with the one that hides it.
var extensions = [...]struct {
	shared, tofu string
	kind         Kind
}{
	{".tf", ".tofu", ModuleFile},
	{".tf.json", ".tofu.json", ModuleFile},
	{".tftest.hcl", ".tofutest.hcl", TestFile},
	{".tftest.json", ".tofutest.json", TestFile},
}

// fileName is what OpenTofu takes a file's name for.
type fileName struct {
	// kind is empty for a name that it skips.
	kind Kind
	// hiddenBy is the extension that would be read in its place. OpenTofu's own extensions have none.
	stem, hiddenBy string
}

func classify(name string) fileName {
	if strings.HasPrefix(name, ".") {
		return fileName{}
	}
	for _, extension := range extensions {
		result := fileName{kind: extension.kind}
		var found bool
		result.stem, found = strings.CutSuffix(name, extension.shared)
		if found {
			result.hiddenBy = extension.tofu
		} else {
			result.stem, found = strings.CutSuffix(name, extension.tofu)
		}
		if !found {
			continue
		}
		if result.kind == ModuleFile && (result.stem == "override" || strings.HasSuffix(result.stem, "_override")) {
			result.kind = OverrideFile
		}
		return result
	}
	return fileName{}
}

// IsModuleFile reports whether some release loads a file of that name as part of a module.
func IsModuleFile(name string) bool {
	kind := classify(name).kind
	return kind == ModuleFile || kind == OverrideFile
}

// listing is a directory's entries.
type listing struct {
	// names is sorted. That of a directory ends in a slash.
	names []string
	// files has the module or test file of each name, once it has been chosen.
	files []*File
}

func isDirectory(name string) bool { return strings.HasSuffix(name, "/") }

func (l *listing) hasFile(name string) bool {
	_, found := slices.BinarySearch(l.names, name)
	return found
}
