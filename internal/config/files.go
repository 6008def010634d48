package config

import (
	"io/fs"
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
}

// At is a place in the file.
func (f *File) At(span syntax.Span) finding.Place {
	return finding.Place{File: f.Path, Span: span, Private: f.Kind == BackendFile}
}

func (f *File) form() syntax.Form {
	switch {
	case f.Kind == TemplateFile:
		return syntax.Template
	case strings.HasSuffix(f.Path, ".json"):
		return syntax.JSON
	}
	return syntax.Native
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

// Classify says what OpenTofu takes a file name for. The kind is empty for a name that it skips.
// hiddenBy is the name that would be read in its place, and is empty for OpenTofu's own extensions.
func Classify(name string) (kind Kind, hiddenBy string) {
	if strings.HasPrefix(name, ".") {
		return "", ""
	}
	for _, extension := range extensions {
		stem, found := strings.CutSuffix(name, extension.tofu)
		if !found {
			if stem, found = strings.CutSuffix(name, extension.shared); !found {
				continue
			}
			hiddenBy = stem + extension.tofu
		}
		if extension.kind == ModuleFile && (stem == "override" || strings.HasSuffix(stem, "_override")) {
			return OverrideFile, hiddenBy
		}
		return extension.kind, hiddenBy
	}
	return "", ""
}

// listing is a directory's entries, sorted by name.
type listing []fs.DirEntry

func (l listing) hasFile(name string) bool {
	i, found := slices.BinarySearchFunc(l, name, func(entry fs.DirEntry, name string) int { return strings.Compare(entry.Name(), name) })
	return found && !l[i].IsDir()
}
