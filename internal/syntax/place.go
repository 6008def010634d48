package syntax

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

// Span is a stretch of one line. Lines and columns start at 1 and count code points.
type Span struct{ Line, Column, Length int }

// position is a line and a column, counted from 0.
type position struct{ line, column int }

func (p position) after(text []byte) position {
	if lines := bytes.Count(text, []byte("\n")); lines > 0 {
		p, text = position{line: p.line + lines}, text[bytes.LastIndexByte(text, '\n')+1:]
	}
	for _, c := range text {
		if utf8.RuneStart(c) {
			p.column++
		}
	}
	return p
}

// milestones holds the position of every thousandth byte that has been needed so far. All pieces of a file share it.
// Locating a place then takes the same time in any order, even in a file that is one long line.
type milestones []position

func (m *milestones) locate(text []byte, offset int) position {
	const stride = 1000
	if *m == nil {
		*m = milestones{{}}
	}
	for n := len(*m); n <= offset/stride; n++ {
		*m = append(*m, (*m)[n-1].after(text[(n-1)*stride:n*stride]))
	}
	return (*m)[offset/stride].after(text[offset-offset%stride : offset])
}

// Span locates a range by its byte offsets. hcl's own lines and columns are not to be trusted:
// they drift in JSON strings with escapes, after long templates, and in every piece but the first.
func (f *File) Span(r hcl.Range) Span {
	text := bytes.TrimPrefix(f.Source, []byte(byteOrderMark))
	skipped := len(f.Source) - len(text)
	start := min(max(r.Start.Byte-skipped, 0), len(text))
	firstLine, _, _ := bytes.Cut(text[start:min(max(r.End.Byte-skipped, start), len(text))], []byte("\n"))
	at := f.milestones.locate(text, start)
	return Span{Line: at.line + 1, Column: at.column + 1, Length: utf8.RuneCount(firstLine)}
}

func between(start, end int) hcl.Range {
	return hcl.Range{Start: hcl.Pos{Byte: start}, End: hcl.Pos{Byte: end}}
}

// Start is the place at which a piece begins.
func (f *File) Start() Span { return f.Span(between(f.start, f.start)) }

// Text is the part of Source that a piece stands for, with the comments above its blocks.
func (f *File) Text() []byte {
	return bytes.TrimPrefix(f.Source[f.start:f.end], []byte(byteOrderMark))
}

// Lines yields the lines of Text, with their numbers in the whole source.
func (f *File) Lines() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		number := f.Start().Line
		for line := range bytes.Lines(f.Text()) {
			if !yield(number, line) {
				return
			}
			number++
		}
	}
}
