// Package syntax parses native HCL, JSON and template files into one kind of tree, within fixed limits.
package syntax

import (
	"bytes"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// The limits past which a file is not read. hcl's parser recurses, and no program survives a stack overflow.
const (
	MaxSize    = 32 << 20
	MaxNesting = 500
	// MaxOperators bounds a chain such as a+b+c or !!!a, which nests without brackets.
	MaxOperators = 10_000
)

// Form is the syntax that a file is written in.
type Form uint8

// The forms.
const (
	Native Form = iota
	JSON
	Template
)

// Span is a stretch of one line. Lines and columns start at 1 and count code points.
type Span struct{ Line, Column, Length int }

// Fault is why a file was not read in full.
type Fault struct {
	Text string
	Span Span
	// Syntax is set when OpenTofu will report the fault too, and unset when the limit is tofuw's.
	Syntax bool
}

// File is a parsed file. After a fault it holds what could be made out.
type File struct {
	Source   []byte
	Form     Form
	Body     *hclsyntax.Body
	Template hclsyntax.Expression
	Fault    Fault

	// cursor is the last place located, counted from 0.
	cursor struct{ offset, line, column int }
}

const byteOrderMark = "\xef\xbb\xbf"

// Parse reads source. The result always has a Body.
func Parse(source []byte, form Form) *File {
	f := &File{Source: source, Form: form, Body: &hclsyntax.Body{}}
	source, offset, limit := survey(source, form)
	if limit != "" {
		f.Fault = Fault{Text: limit, Span: f.Span(hcl.Range{Start: hcl.Pos{Byte: offset}, End: hcl.Pos{Byte: offset + 1}})}
		return f
	}
	var diags hcl.Diagnostics
	switch form {
	case Native:
		var parsed *hcl.File
		parsed, diags = hclsyntax.ParseConfig(source, "", hcl.InitialPos)
		f.Body = parsed.Body.(*hclsyntax.Body)
	case JSON:
		f.Body, diags = parseJSON(source)
	case Template:
		f.Template, diags = hclsyntax.ParseTemplate(source, "", hcl.InitialPos)
	}
	if i := slices.IndexFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError }); i >= 0 {
		f.Fault = Fault{Text: describe(diags[i], source), Span: Span{Line: 1, Column: 1}, Syntax: true}
		if diags[i].Subject != nil {
			f.Fault.Span = f.Span(*diags[i].Subject)
		}
	}
	return f
}

// describe words a syntax error. Faults are remembered, so it leaves out a detail that quotes a word of the source.
func describe(diagnostic *hcl.Diagnostic, source []byte) string {
	const shortestSecret = 4
	for i, part := range strings.Split(diagnostic.Detail, `"`) {
		if i%2 == 1 && len(part) >= shortestSecret && bytes.Contains(source, []byte(part)) {
			return diagnostic.Summary
		}
	}
	return diagnostic.Summary + ". " + diagnostic.Detail
}

// Span locates a range by its byte offsets. hcl's own line numbers drift in JSON strings with escapes, and after long templates.
func (f *File) Span(r hcl.Range) Span {
	text := bytes.TrimPrefix(f.Source, []byte(byteOrderMark))
	skipped := len(f.Source) - len(text)
	start := min(max(r.Start.Byte-skipped, 0), len(text))
	firstLine, _, _ := bytes.Cut(text[start:min(max(r.End.Byte-skipped, start), len(text))], []byte("\n"))

	// Moving on from the last answer needs no index of lines, and stays linear in a file that is one long line.
	at, direction := &f.cursor, 1
	if start < at.offset {
		direction = -1
	}
	passed := text[min(start, at.offset):max(start, at.offset)]
	if lines := bytes.Count(passed, []byte("\n")); lines > 0 {
		at.line += direction * lines
		at.column = utf8.RuneCount(text[bytes.LastIndexByte(text[:start], '\n')+1 : start])
	} else {
		at.column += direction * utf8.RuneCount(passed)
	}
	at.offset = start
	return Span{Line: at.line + 1, Column: max(at.column, 0) + 1, Length: utf8.RuneCount(firstLine)}
}

// Attributes lists a body's arguments in the order of the source.
func Attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	list := make([]*hclsyntax.Attribute, 0, len(body.Attributes))
	for _, attribute := range body.Attributes {
		list = append(list, attribute)
	}
	slices.SortFunc(list, func(a, b *hclsyntax.Attribute) int { return a.NameRange.Start.Byte - b.NameRange.Start.Byte })
	return list
}

// Blocks lists the blocks that a path of block types leads to.
func Blocks(body *hclsyntax.Body, path ...string) []*hclsyntax.Block {
	var found []*hclsyntax.Block
	for _, block := range body.Blocks {
		switch {
		case block.Type != path[0] || block.Body == nil:
		case len(path) == 1:
			found = append(found, block)
		default:
			found = append(found, Blocks(block.Body, path[1:]...)...)
		}
	}
	return found
}

// Argument returns the expression of a block's argument, or nil. The path may pass through nested blocks.
func Argument(block *hclsyntax.Block, path ...string) hclsyntax.Expression {
	if len(path) == 1 {
		if attribute := block.Body.Attributes[path[0]]; attribute != nil {
			return attribute.Expr
		}
		return nil
	}
	for _, nested := range Blocks(block.Body, path[0]) {
		if expr := Argument(nested, path[1:]...); expr != nil {
			return expr
		}
	}
	return nil
}

// Label returns a block's first label, or "".
func Label(block *hclsyntax.Block) string {
	if len(block.Labels) == 0 {
		return ""
	}
	return block.Labels[0]
}

// Header is where a finding about a block points: its type and labels, or in JSON its key.
func (f *File) Header(block *hclsyntax.Block) hcl.Range {
	if f.Form == JSON {
		return block.TypeRange
	}
	return block.DefRange()
}

// LabelledHeader is Header for a finding about the block's first label, which JSON gives a key of its own.
func (f *File) LabelledHeader(block *hclsyntax.Block) hcl.Range {
	if f.Form == JSON && len(block.LabelRanges) > 0 {
		return block.LabelRanges[0]
	}
	return f.Header(block)
}

// Pieces parses source a few top-level blocks at a time, in order. Offsets and places are those of the whole source.
func Pieces(source []byte, form Form) iter.Seq[*File] {
	return func(yield func(*File) bool) { yield(Parse(source, form)) }
}

// Start is the place at which a piece begins.
func (f *File) Start() Span { return f.Span(hcl.Range{}) }
