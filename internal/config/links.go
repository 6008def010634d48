package config

import (
	"errors"
	"slices"

	"tofuw/internal/memo"
	"tofuw/internal/wire"
)

// links is how a folder leads to other files, with local values and overrides worked in.
type links struct {
	calls    []Call
	includes []include
}

type include struct {
	Include
	caller *File
}

func (l *Loader) links(folder *Folder) *links {
	if folder.links != nil {
		return folder.links
	}
	found := &links{}
	filled := l.fillLocals(folder)
	fill := func(pattern *Pattern) {
		if *pattern == needsLocals {
			*pattern = computed
			if len(filled) > 0 {
				*pattern, filled = filled[0], filled[1:]
			}
		}
	}
	var overrides map[string][]Call
	for _, file := range folder.Files {
		for _, call := range file.Calls {
			call.file = file
			fill(&call.Source)
			if file.Kind != OverrideFile {
				found.calls = append(found.calls, call)
				continue
			}
			if overrides == nil {
				overrides = map[string][]Call{}
			}
			overrides[call.Name] = append(overrides[call.Name], call)
		}
		for _, call := range file.Includes {
			fill(&call.Path)
			if call.Path != computed {
				found.includes = append(found.includes, include{call, file})
			}
		}
	}
	for i := range found.calls {
		call := &found.calls[i]
		for _, override := range overrides[call.Name] {
			call.merge(override)
		}
		delete(overrides, call.Name)
	}
	folder.links = found
	return found
}

func (f *File) needsLocals() bool {
	return slices.ContainsFunc(f.Calls, func(call Call) bool { return call.Source == needsLocals }) ||
		slices.ContainsFunc(f.Includes, func(call Include) bool { return call.Path == needsLocals })
}

// fillLocals returns, in order, what each of a folder's patterns that need local values comes to. Neither those
// patterns nor the values are remembered. Only the outcome is, for as long as no file of the folder changes.
func (l *Loader) fillLocals(folder *Folder) []Pattern {
	first := slices.IndexFunc(folder.Files, (*File).needsLocals)
	if first < 0 {
		return nil
	}
	var basis []byte
	for _, file := range folder.Files {
		// The loader's memory limit may have dropped the facts of a file that has not changed.
		basis = append(basis, file.Path+"\x00"+l.table.Sum(file.key())+file.Fault.Text+"\x00"...)
		if file.IsGenerated() {
			basis = append(basis, file.generated.Contents...)
		}
	}
	key := memo.Key{Path: folder.Files[first].Path, Question: "locals"}
	if len(folder.Skipped) > 0 {
		key.Question += " without .tofu files"
	}
	answer, _ := l.table.Combine(key, basis, func() (string, error) { return l.deriveLocals(folder) })
	return slices.Collect(wire.Items(answer, wire.String[Pattern])) // After an error, nothing is known.
}

// deriveLocals parses the files that it needs a second time, each once.
func (l *Loader) deriveLocals(folder *Folder) (string, error) {
	var failure error
	parsed := map[*File]*extractor{}
	parse := func(file *File) *extractor {
		if parsed[file] == nil {
			parsed[file] = &extractor{kind: file.Kind, scan: l.scan, values: values{}}
			failure = errors.Join(failure, l.reread(file, parsed[file]))
		}
		return parsed[file]
	}
	holders := map[string]*File{} // An override comes later, and replaces the whole value.
	for _, file := range folder.Files {
		for name := range file.declarations() {
			holders[name.Text] = file
		}
	}
	local := func(symbol string) Pattern {
		if file := holders[declarationOf(symbol)]; file != nil {
			if value, found := parse(file).values[symbol]; found {
				return value
			}
		}
		return computed
	}
	var filled wire.Coder
	for _, file := range folder.Files {
		if !file.needsLocals() {
			continue
		}
		for pattern, reduce := range parse(file).patterns() {
			if pattern.concealed(reduce) == needsLocals {
				result := reduce(pattern.withLocals(local))
				wire.String(&result, &filled)
			}
		}
	}
	if failure != nil {
		return "", failure
	}
	return filled.Written(), nil
}
