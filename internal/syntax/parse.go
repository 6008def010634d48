// Package syntax parses native HCL, JSON and template files into one kind of tree, within fixed limits.
package syntax

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Form is the syntax that a file is written in.
type Form uint8

// The forms.
const (
	Native Form = iota
	JSON
	Template
)

// FormOf is the form of a configuration or a variable file, by its name.
func FormOf(path string) Form {
	if strings.HasSuffix(path, ".json") {
		return JSON
	}
	return Native
}

// Fault is why a file was not read in full.
type Fault struct {
	Text string
	Span Span
	// Syntax is set when OpenTofu will report the fault too, and unset when the limit is tofuw's.
	Syntax bool
}

// FaultOf is the fault of a file that could not be read at all. It leaves out the path, which its place gives.
func FaultOf(err error) Fault {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return Fault{Text: err.Error(), Span: Span{Line: 1, Column: 1}}
}

// File is a parsed file, or a piece of one. After a fault it holds what could be made out.
type File struct {
	Source   []byte
	Form     Form
	Body     *hclsyntax.Body
	Template hclsyntax.Expression
	Fault    Fault

	// start and end are the offsets in Source of what was parsed.
	start, end int
	milestones *milestones
}

const byteOrderMark = "\xef\xbb\xbf"

func newFile(source []byte, form Form) *File {
	return &File{Source: source, Form: form, Body: &hclsyntax.Body{}, end: len(source), milestones: new(milestones)}
}

// Parse reads a text whole, so the limits on one block apply to all of it. Pieces is for what may be larger.
// The result always has a Body.
func Parse(source []byte, form Form) *File {
	f := newFile(source, form)
	if form == JSON && len(source) <= MaxBlockSize {
		readJSON(f, uncut, func(whole *File) bool {
			f = whole
			return true
		})
		return f
	}
	g := newGauge(source, form)
	if measured := g.all(); measured.passed != 0 {
		f.refuse(measured)
	} else {
		f.parse(g.text)
	}
	return f
}

// refuse reports the limit that a stretch is past.
func (f *File) refuse(measured extent) {
	f.Fault = Fault{Text: measured.passed.String(), Span: f.Span(between(measured.passedAt, measured.passedAt+1))}
}

// parse hands hcl the piece's part of text, which a gauge has made of the source.
func (f *File) parse(text []byte) {
	text = text[f.start:f.end]
	if f.Form == Native {
		text = bytes.TrimLeft(text, " \t\n") // Often a licence, or code that is commented out.
	}
	start := hcl.Pos{Line: 1, Column: 1, Byte: f.end - len(text)}
	var diags hcl.Diagnostics
	if f.Form == Template {
		f.Template, diags = hclsyntax.ParseTemplate(text, "", start)
	} else {
		var parsed *hcl.File
		parsed, diags = hclsyntax.ParseConfig(text, "", start)
		f.Body = parsed.Body.(*hclsyntax.Body)
	}
	if i := slices.IndexFunc(diags, func(d *hcl.Diagnostic) bool { return d.Severity == hcl.DiagError }); i >= 0 {
		f.Fault = Fault{Text: describe(diags[i], text), Span: f.Start(), Syntax: true}
		if diags[i].Subject != nil {
			f.Fault.Span = f.Span(*diags[i].Subject)
		}
	}
}

// describe words a syntax error. Faults are remembered, so it leaves out a detail that quotes a word of the source.
// Nor does it keep one that names another place, by hcl's own count of lines.
func describe(diagnostic *hcl.Diagnostic, source []byte) string {
	const shortestSecret = 4
	if strings.Contains(diagnostic.Detail, " at :") {
		return diagnostic.Summary
	}
	for i, part := range strings.Split(diagnostic.Detail, `"`) {
		if i%2 == 1 && len(part) >= shortestSecret && bytes.Contains(source, []byte(part)) {
			return diagnostic.Summary
		}
	}
	return diagnostic.Summary + ". " + diagnostic.Detail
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
