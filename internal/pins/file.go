package pins

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/resolve"
)

const (
	// VersionFile is the file that tofuw pin creates.
	VersionFile  = ".opentofu-version"
	toolVersions = ".tool-versions"
	maxFileSize  = 1 << 20
)

// document is a text file, and what it takes to save it again in the same encoding.
type document struct {
	path string
	// stored is the bytes on disk. text is UTF-8, without the byte order mark.
	stored, byteOrderMark []byte
	text                  string
	encoding              encoding.Encoding
}

// read returns a file as it is on disk, or as it is planned to be.
func (f *Finder) read(path string) (*document, error) {
	if f.lastRead != nil && f.lastRead.path == path {
		return f.lastRead, nil
	}
	var stored []byte
	var err error
	if len(f.planned) > 0 {
		stored = f.planned[safefile.Physical(path)]
	}
	if stored == nil {
		stored, err = safefile.Read(path, maxFileSize)
		if err != nil {
			return nil, err
		}
	}
	d := &document{path: path, stored: stored, encoding: encoding.Nop}
	switch {
	case bytes.HasPrefix(stored, []byte("\xef\xbb\xbf")):
		d.byteOrderMark = stored[:3]
	case bytes.HasPrefix(stored, []byte("\xff\xfe")):
		d.byteOrderMark, d.encoding = stored[:2], unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(stored, []byte("\xfe\xff")):
		d.byteOrderMark, d.encoding = stored[:2], unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	d.text = string(stored[len(d.byteOrderMark):])
	if len(d.byteOrderMark) == 2 {
		d.text, err = d.encoding.NewDecoder().String(d.text)
	}
	if err == nil {
		f.lastRead = d
	}
	return d, err
}

// change is the file with another text.
func (d *document) change(text string) (safefile.Change, error) {
	encoded, err := d.encoding.NewEncoder().String(text)
	return safefile.Change{Path: d.path, Before: d.stored, After: []byte(string(d.byteOrderMark) + encoded)}, err
}

// span is a stretch of a document's text.
type span struct{ start, end int }

func (d *document) at(s span) string { return d.text[s.start:s.end] }

func (d *document) place(offset int) finding.Place {
	before := d.text[:offset]
	lineEnds := strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
	return finding.Place{File: d.path, Span: syntax.Span{Line: lineEnds + 1, Column: 1}}
}

// statements yields what each line holds before its comment, if anything.
func (d *document) statements() iter.Seq[span] {
	return func(yield func(span) bool) {
		for start := 0; start < len(d.text); {
			line := d.text[start:]
			if end := strings.IndexAny(line, "\r\n"); end >= 0 {
				line = line[:end]
			}
			statement, _, _ := strings.Cut(line, "#")
			if trimmed := strings.TrimSpace(statement); trimmed != "" {
				from := start + strings.Index(statement, trimmed)
				if !yield(span{from, from + len(trimmed)}) {
					return
				}
			}
			start += len(line) + 1
		}
	}
}

// request is where a pin file asks for a version. Reading a pin and editing it both start from this.
type request struct {
	span
	// text is the version as the file's own tool reads it.
	text string
	// lockedAs is the tool's name in mise's lock file, if that file applies.
	lockedAs string
	// isForeign is set if every version in the file is for another platform.
	isForeign bool
}

// request returns nil if the file asks for no release of OpenTofu. With an error, it may still say what to replace.
func (d *document) request() (*request, []Remark, error) {
	switch {
	case filepath.Base(d.path) == VersionFile:
		r, err := d.versionFileRequest()
		return r, nil, err
	case filepath.Ext(d.path) != ".toml":
		return d.toolVersionsRequest()
	}
	return d.miseRequest()
}

func (d *document) versionFileRequest() (r *request, err error) {
	for statement := range d.statements() {
		if r != nil {
			return nil, fmt.Errorf("%s: a second pin follows %.40q\nKeep one", d.place(statement.start), r.text)
		}
		r = &request{span: statement, text: d.at(statement)}
	}
	if r == nil {
		return &request{}, fmt.Errorf("%s: the file has no pin\nWrite a version in it, or delete it", d.place(0))
	}
	return r, nil
}

func (d *document) toolVersionsRequest() (r *request, unfollowed []Remark, err error) {
	for statement := range d.statements() {
		text := d.at(statement)
		fields := strings.Fields(text)
		switch tool := strings.TrimSuffix(fields[0], ":"); {
		case tool == unknownTool:
			unfollowed = []Remark{unknownToolRemark(d.place(statement.start))}
		case !namesOpenTofu(tool):
		case len(fields) == 1:
			return nil, nil, fmt.Errorf("%s: %s has no version\nWrite one after it", d.place(statement.start), tool)
		default:
			rest := strings.TrimSpace(text[len(fields[0]):])
			start, version := statement.end-len(rest), fields[1]
			if isTemplate(version) {
				version = rest
			}
			return &request{span: span{start, start + len(version)}, text: version}, nil, nil
		}
	}
	return nil, unfollowed, nil
}

// readPin returns the zero pin if the file, which was found in home, has none.
func (f *Finder) readPin(path, home string) (resolve.Pin, []Remark, error) {
	isOurs := filepath.Base(path) == VersionFile
	d, err := f.read(path)
	switch {
	case err != nil && isOurs:
		return resolve.Pin{}, nil, fmt.Errorf("cannot %w\nMake it a readable text file, or delete it", err)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, safefile.ErrNotRegular):
		return resolve.Pin{}, nil, nil
	case err != nil:
		// It belongs to another tool, and may well say nothing about OpenTofu.
		return resolve.Pin{}, []Remark{
			{finding.WholeFile(path), "any pin in this file is not followed: " + errors.Unwrap(err).Error(),
				"Make it a readable text file of at most 1 MB"},
		}, nil
	}
	r, unfollowed, err := d.request()
	if r == nil && err == nil {
		return resolve.Pin{}, unfollowed, nil
	}
	if r == nil {
		return resolve.Pin{File: path, Line: 1}, nil, err
	}
	var pin resolve.Pin
	place := d.place(r.start)
	switch {
	case err != nil:
	case isOurs:
		pin, err = resolve.ParsePin(r.text, place.String())
	default:
		pin, err = parseToolVersion(r.text, place.String())
	}
	if err == nil && r.lockedAs != "" {
		pin, err = f.locked(pin, r.lockedAs, f.lockFiles(path, home))
	}
	pin.File, pin.Line = path, place.Line
	return pin, nil, err
}
