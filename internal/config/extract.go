package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
	"tofuw/internal/wire"
)

// Scanner finds the constructs that rules apply to. It must depend on nothing but its arguments.
type Scanner func(file *syntax.File, kind Kind) ([]Match, []Include)

// extractor gathers the facts of one file, piece by piece.
type extractor struct {
	// File is the piece that is being read.
	*syntax.File
	Facts
	kind     Kind
	scan     Scanner
	declared wire.Coder
	matched  wire.Coder
	mentions mentions
	// namesWeight is that of the declarations and mentions so far. With the facts' own, it may not pass maxFileWeight.
	namesWeight int
	// repeats counts the matches of each rule.
	repeats map[int]int
	// values is nil unless the file is being parsed a second time.
	values values
}

// Extract reduces a parsed file to its facts.
func Extract(file *syntax.File, kind Kind, scan Scanner) Facts {
	e := extractor{kind: kind, scan: scan}
	e.piece(file)
	return e.concealed()
}

// Read is Extract for a file of any size, which it parses piece by piece.
func Read(source []byte, form syntax.Form, kind Kind, scan Scanner) Facts {
	e := extractor{kind: kind, scan: scan}
	e.read(source, form)
	return e.concealed()
}

func (e *extractor) read(source []byte, form syntax.Form) {
	if e.kind == TestFile || e.kind == BackendFile {
		// The rules for a test file compare its blocks with each other, and a backend file is one block.
		e.piece(syntax.Parse(source, form))
		return
	}
	for piece := range syntax.Pieces(source, form) {
		if !e.piece(piece) {
			return
		}
	}
}

// piece adds the facts of a piece, and reports whether there is room for more.
func (e *extractor) piece(piece *syntax.File) bool {
	e.File = piece
	before := e.Facts
	e.note(piece.Fault)
	if e.kind == BackendFile {
		e.Backends = []BackendBlock{{Settings: e.settings(piece.Body)}}
		e.weight += e.weightSince(&before, nil)
		return true
	}
	for _, block := range piece.Body.Blocks {
		if block.Body == nil {
			continue
		}
		e.providersIn(block)
		if e.kind == TestFile {
			e.run(block)
		} else {
			e.block(block)
		}
		if e.kind == OverrideFile {
			e.replaces([]*hclsyntax.Block{block})
		}
	}
	matches, includes := e.scan(piece, e.kind)
	e.Ignores = append(e.Ignores, Ignores(piece)...)
	e.Includes = append(e.Includes, includes...)
	tooMany := len(matches) > MaxMatches
	matches = slices.DeleteFunc(matches, e.repeatsTooOften)

	e.weight += e.weightSince(&before, matches)
	if tooMany || e.weight+e.namesWeight > maxFileWeight {
		e.Facts = before
		e.note(syntax.Fault{Text: "the file is too large for tofuw to check from here on", Span: piece.Start()})
		return false
	}
	for i := range matches {
		stored := storedMatch{matches[i].Row, wire.Encode(matches[i].code)}
		stored.code(&e.matched)
	}
	e.matchCount += len(matches)
	return true
}

// note keeps the first fault. A syntax error outranks a limit, since it casts doubt on all that the file seems to hold.
func (e *extractor) note(fault syntax.Fault) {
	if e.Facts.Fault.Text == "" || fault.Syntax && !e.Facts.Fault.Syntax {
		e.Facts.Fault = fault
	}
}

// repeatsTooOften counts a match, and notes a fault if its rule has too many in the file.
func (e *extractor) repeatsTooOften(match Match) bool {
	if e.repeats == nil {
		e.repeats = map[int]int{}
	}
	e.repeats[match.Row]++
	if match.Silent || e.repeats[match.Row] <= maxRepeats {
		return false
	}
	if e.Facts.Fault.Text == "" {
		e.note(syntax.Fault{Text: fmt.Sprintf("more than %d places like this one", maxRepeats), Span: match.Span})
	}
	return true
}

// concealed returns the facts in the form that is safe to remember, with digests in place of remote sources.
func (e *extractor) concealed() Facts {
	e.names, e.providers, e.matches = e.declared.Written(), e.mentions.Written(), e.matched.Written()
	for pattern, reduce := range e.patterns() {
		*pattern = pattern.concealed(reduce)
	}
	return e.Facts
}
