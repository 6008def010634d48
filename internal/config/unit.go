package config

import (
	"maps"
	"path/filepath"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Unit is what Terragrunt adds to a root module before it runs OpenTofu.
type Unit struct {
	// Dir has the files that are copied over the module's. It is empty if they are not available.
	Dir       string
	Generated []Generated
	// WorkingCopy is where Terragrunt has run init, if it has, and DataDir the data directory there.
	WorkingCopy, DataDir string
	// Downloaded is set if the module is not the user's to edit. Download says what it is, if it is from the module cache.
	Downloaded bool
	Download   Download
	// Remote is what the unit needs of the module cache: its source, and the templates that it is generated from.
	Remote []Remote
	// SourcePlace is where its source is set.
	SourcePlace finding.Place
	// Unseen is what the caller has found to be missing.
	Unseen []Unseen
}

// Generated is a file that a block of the unit's configuration writes.
type Generated struct {
	Name, Contents string
	// PlaceOf returns where a line of Contents was written.
	PlaceOf func(line int) finding.Place
	// Yields is set if a file of that name stays as it is.
	Yields bool
}

func (r Request) unit() *Unit {
	if r.Preview == nil {
		return nil
	}
	return r.Preview.Unit
}

// root returns the root module, with a unit's own and generated files in the place of those that they overwrite.
func (l *Loader) root(request Request, readsTofu bool) *Module {
	module, unit := &Module{Folder: l.folder(request.Dir, readsTofu), Role: Root}, request.unit()
	if unit == nil {
		return module
	}
	module.Download, module.Downloaded, module.Origin = unit.Download, unit.Downloaded, unit.SourcePlace
	own := module.Folder
	if unit.Dir != "" {
		own = l.folder(unit.Dir, readsTofu)
	}
	if len(unit.Generated) == 0 && (own == module.Folder || len(own.Files)+len(own.Skipped) == 0) {
		return module
	}
	files := map[string]*File{}
	for _, file := range slices.Concat(module.Files, module.Skipped, own.Files, own.Skipped) {
		files[filepath.Base(file.Path)] = file
	}
	for _, generated := range unit.Generated {
		name := filepath.Clean(generated.Name)
		if IsModuleFile(name) && name == filepath.Base(name) && (!generated.Yields || files[name] == nil) {
			files[name] = l.generate(filepath.Join(own.Dir, name), classify(name).kind, generated)
			if generated.Contents == "" {
				delete(files, name)
			}
		}
	}
	merged := &listing{names: slices.Sorted(maps.Keys(files))}
	for _, name := range merged.names {
		merged.files = append(merged.files, files[name])
	}
	folder := &Folder{Dir: request.Dir, name: module.name, entries: merged}
	folder.Files = l.choose(folder, false, readsTofu)
	folder.entries, module.Folder = module.entries, folder
	return module
}

// generate reads a generated file. Its facts are not remembered, since its contents may hold secrets and have no stamp.
func (l *Loader) generate(path string, kind Kind, generated Generated) *File {
	file := &File{Path: path, Kind: kind, generated: &generated}
	var answer string
	err := l.parse(memo.ContentsOf(generated.Contents), func(source []byte, sum string) {
		answer = l.factsOf(file, source, sum)
	})
	switch {
	case err != nil:
		file.fail(err)
	case !wire.Decode(answer, file.code) || !l.hold(file):
		file.fail(errFull)
	case file.Fault.Syntax: // The placeholder for an unknown value may be the cause.
		file.Facts = Facts{Fault: syntax.Fault{Text: "which does not parse", Span: file.Fault.Span}}
	}
	for i, ignore := range file.Ignores {
		file.Ignores[i].From, file.Ignores[i].To = generated.PlaceOf(ignore.From).Line, generated.PlaceOf(ignore.To).Line
	}
	return file
}

// IsGenerated reports whether the file exists only as a block in a unit's configuration.
func (f *File) IsGenerated() bool { return f.generated != nil }

// noteUnit adds what a unit asks of the module cache, and the parts of it that were not seen.
func (v *View) noteUnit(unit *Unit) {
	if unit == nil {
		return
	}
	v.Remote, v.Unseen = append(v.Remote, unit.Remote...), slices.Concat(unit.Unseen, v.Unseen)
	for _, file := range v.Root().Files {
		if !file.IsGenerated() {
			continue
		}
		note := func(detail string, at syntax.Span) {
			v.Unseen = append(v.Unseen, Unseen{
				Part: GeneratedFile, Cause: ContentsUnknown, Name: file.generated.Name, Detail: detail, Place: file.At(at),
			})
		}
		if file.Fault.Text != "" {
			note(file.Fault.Text, file.Fault.Span)
		}
		for m := range wire.Items(file.providers, (*mention).code) {
			if m.source == UnknownSource {
				note("in the source of the provider "+m.local, m.span)
			}
		}
	}
}
