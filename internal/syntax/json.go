package syntax

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// uncut is the size of piece that keeps a file whole.
const uncut = math.MaxInt

// jsonReader builds, from a stream of tokens, the tree that the same file would have in native syntax, so that one
// walker serves both. A value of the wrong shape is skipped: it is OpenTofu's to report.
type jsonReader struct {
	decoder *jsontext.Decoder
	// skipped is the length of a byte order mark, which the decoder does not see.
	skipped int
	// stopped is set by a syntax error, and when no more pieces are wanted.
	stopped bool

	// piece is being filled. It has so many tokens, and is handed to yield once they reach size.
	piece        *File
	tokens, size int
	yield        func(*File) bool
	// measured is the top-level block or argument being read, or the whole file if it is uncut.
	measured extent
}

func readJSON(whole *File, size int, yield func(*File) bool) {
	text, marked := bytes.CutPrefix(whole.Source, []byte(byteOrderMark))
	r := &jsonReader{
		// hcl allows both. The decoder reads a bytes.Buffer in place.
		decoder: jsontext.NewDecoder(bytes.NewBuffer(text),
			jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		skipped: len(whole.Source) - len(text), piece: whole.piece(0, len(whole.Source)), size: size, yield: yield,
	}
	if marked {
		r.fault("Byte order mark. OpenTofu refuses a JSON file that starts with one; save it as UTF-8 without BOM.", 0)
	}
	if kind := r.decoder.PeekKind(); kind != '{' && kind != '[' && kind != 0 {
		r.fault("Root value must be object", r.offset())
	}
	r.members(r.topLevel)
	if r.measured.passed != 0 && r.piece != nil {
		r.piece.refuse(r.measured)
	} else if end := r.offset(); !r.stopped && end < len(whole.Source) {
		r.fault("Extraneous data after value", end)
	}
	if r.piece != nil {
		yield(r.piece)
	}
}

func (r *jsonReader) fault(text string, offset int) {
	if r.piece != nil && !r.piece.Fault.Syntax {
		r.piece.Fault = Fault{Text: text, Span: r.piece.Span(between(offset, offset+1)), Syntax: true}
	}
}

// check stops the reading at an error of the decoder's. Its own message would name the keys that lead to the place.
func (r *jsonReader) check(err error) {
	if err == nil || r.stopped {
		return
	}
	r.stopped = true
	invalid, located := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case r.decoder.StackDepth() > MaxNesting: // The decoder has a limit too, which OpenTofu does not share.
		r.measured.pass(tooDeep, r.end())
		r.piece.refuse(r.measured)
	case located && !errors.Is(err, io.ErrUnexpectedEOF):
		r.fault("Invalid JSON: "+invalid.Err.Error(), r.skipped+int(invalid.ByteOffset))
	default:
		r.fault("Invalid JSON: the file ends too soon", len(r.piece.Source))
	}
}

// end is the offset just past the last token.
func (r *jsonReader) end() int { return r.skipped + int(r.decoder.InputOffset()) }

// offset is where the next token starts.
func (r *jsonReader) offset() int {
	if r.stopped {
		return r.end()
	}
	source, filler := r.piece.Source, " \t\r\n,:"
	if r.decoder.StackDepth() == 0 {
		filler = " \t\r\n"
	}
	return len(source) - len(bytes.TrimLeft(source[r.end():], filler))
}

// halted reports whether what is being built has to be abandoned. The functions that build it then read nothing more.
func (r *jsonReader) halted() bool { return r.stopped || r.measured.passed != 0 }

// next reads a token, and returns its text too if it is a string or a number.
func (r *jsonReader) next() (kind jsontext.Kind, text string, at hcl.Range) {
	if r.halted() {
		return 0, "", at
	}
	start := r.offset()
	token, err := r.decoder.ReadToken()
	r.check(err)
	r.measured.end, r.measured.tokens = r.end(), r.measured.tokens+1
	r.measured.checkSize(r.measured.start)
	if r.decoder.StackDepth() > MaxNesting {
		r.measured.pass(tooDeep, start)
	}
	kind = token.Kind()
	if (kind == '"' || kind == '0') && !r.halted() {
		text = token.String()
	}
	return kind, text, between(start, r.end())
}

// items calls each for every item of the object or array that was just opened, and returns the offset past its end.
func (r *jsonReader) items(each func()) int {
	for !r.halted() {
		if kind := r.decoder.PeekKind(); kind == '}' || kind == ']' || kind == 0 {
			_, err := r.decoder.ReadToken()
			r.check(err)
			break
		}
		each()
	}
	return r.end()
}

// open enters the next value, if it is of the kind.
func (r *jsonReader) open(kind jsontext.Kind) bool {
	if r.halted() || r.decoder.PeekKind() != kind {
		return false
	}
	r.next()
	return true
}

func (r *jsonReader) skip() {
	if !r.halted() {
		r.check(r.decoder.SkipValue())
	}
}

// members calls each with the key of every property of an object, or of an array of objects. each reads the value.
func (r *jsonReader) members(each func(key string, at hcl.Range)) {
	object := func() {
		if !r.open('{') {
			r.skip()
			return
		}
		r.items(func() {
			_, key, at := r.next()
			each(key, at)
		})
	}
	if r.open('[') {
		r.items(object)
	} else {
		object()
	}
}

// blocks reads the labels below a property that names a type of block. each reads the body of every block.
func (r *jsonReader) blocks(header hclsyntax.Block, labels int, each func(block *hclsyntax.Block, follows bool)) {
	switch {
	case labels > 0:
		r.members(func(label string, at hcl.Range) {
			inner := header
			inner.Labels = append(slices.Clip(header.Labels), label)
			inner.LabelRanges = append(slices.Clip(header.LabelRanges), at)
			r.blocks(inner, labels-1, each)
		})
	case r.open('['):
		follows := false
		r.items(func() {
			each(new(header), follows)
			follows = true
		})
	case !r.halted() && r.decoder.PeekKind() == '{':
		each(new(header), false)
	default:
		r.skip()
	}
}

// body reads a block's body. follows is set for each block of an array but the first.
func (r *jsonReader) body(block *hclsyntax.Block, follows bool) *hclsyntax.Block {
	shape, body := shapeOf(block.Type), &hclsyntax.Body{}
	r.members(func(key string, at hcl.Range) {
		if labels, isBlock := shape.labelsOf(key); isBlock {
			r.blocks(hclsyntax.Block{Type: key, TypeRange: at}, labels, func(nested *hclsyntax.Block, follows bool) {
				body.Blocks = append(body.Blocks, r.body(nested, follows))
			})
		} else {
			r.argument(body, shape, key, at)
		}
	})
	// The blocks of an array share one key, so the later ones are known by their first argument.
	block.Body = body
	if follows && len(block.Labels) == 0 && len(body.Attributes) > 0 {
		block.TypeRange = Attributes(body)[0].NameRange
	}
	return block
}

const jsonComment = "//"

func (r *jsonReader) argument(body *hclsyntax.Body, shape jsonShape, name string, at hcl.Range) {
	if name == jsonComment || body.Attributes[name] != nil {
		r.skip()
		return
	}
	expr := r.expression(shape.kindOf(name))
	if r.halted() {
		return
	}
	if body.Attributes == nil {
		body.Attributes = hclsyntax.Attributes{}
	}
	body.Attributes[name] = &hclsyntax.Attribute{
		Name: name, Expr: expr, NameRange: at, SrcRange: between(at.Start.Byte, r.end()),
	}
}

// topLevel reads one property of the file's own body.
func (r *jsonReader) topLevel(key string, at hcl.Range) {
	shape := shapeOf("")
	labels, isBlock := shape.labelsOf(key)
	if !isBlock {
		r.unit(func(piece *hclsyntax.Body) { r.argument(piece, shape, key, at) })
		return
	}
	r.blocks(hclsyntax.Block{Type: key, TypeRange: at}, labels, func(block *hclsyntax.Block, follows bool) {
		if key == "locals" {
			r.locals(block)
			return
		}
		r.unit(func(piece *hclsyntax.Body) {
			r.body(block, follows)
			if r.measured.passed == 0 {
				piece.Blocks = append(piece.Blocks, block)
			}
		})
	})
}

// locals reads a locals block, which each piece that it reaches gets a part of.
func (r *jsonReader) locals(header *hclsyntax.Block) {
	var holder, part *hclsyntax.Body
	partIn := func(piece *hclsyntax.Body) *hclsyntax.Body {
		if holder != piece {
			block := *header
			holder, part = piece, &hclsyntax.Body{}
			block.Body, piece.Blocks = part, append(piece.Blocks, &block)
		}
		return part
	}
	partIn(r.piece.Body)
	r.members(func(name string, at hcl.Range) {
		r.unit(func(piece *hclsyntax.Body) { r.argument(partIn(piece), jsonShape{}, name, at) })
	})
}

// unit reads one value that is never cut, or skips it if it is past a limit. Then it yields the piece if that is full.
func (r *jsonReader) unit(read func(piece *hclsyntax.Body)) {
	if r.stopped {
		return
	}
	depth := r.decoder.StackDepth()
	if r.size != uncut && r.measured.passed == 0 {
		r.measured = extent{start: r.offset()}
	}
	read(r.piece.Body)
	if r.measured.passed != 0 {
		for !r.stopped && r.decoder.StackDepth() > depth {
			_, err := r.decoder.ReadToken()
			r.check(err)
		}
	}
	if r.size == uncut || r.stopped {
		return
	}
	if r.measured.passed != 0 && r.piece.Fault.Text == "" {
		r.piece.refuse(r.measured)
	}
	r.tokens, r.measured = r.tokens+r.measured.tokens, extent{start: r.end()}
	if full := r.piece; r.tokens >= r.size || r.end()-full.start >= pieceBytes || full.Fault.Text != "" {
		full.end, r.tokens, r.piece = r.end(), 0, full.piece(r.end(), len(full.Source))
		if !r.yield(full) {
			r.piece, r.stopped = nil, true
		}
	}
}

func (r *jsonReader) expression(stringsAre stringKind) hclsyntax.Expression {
	value := cty.NullVal(cty.DynamicPseudoType)
	kind, text, at := r.next()
	switch kind {
	case '[':
		tuple := &hclsyntax.TupleConsExpr{}
		tuple.SrcRange = between(at.Start.Byte, r.items(func() { tuple.Exprs = append(tuple.Exprs, r.expression(stringsAre)) }))
		return tuple
	case '{':
		object := &hclsyntax.ObjectConsExpr{}
		object.SrcRange = between(at.Start.Byte, r.items(func() {
			// The object may be a provider's nested block, which can have a comment.
			if _, key, at := r.next(); key == jsonComment {
				r.skip()
			} else {
				object.Items = append(object.Items,
					hclsyntax.ObjectConsItem{KeyExpr: r.text(key, at, stringsAre), ValueExpr: r.expression(stringsAre)})
			}
		}))
		return object
	case '"':
		return r.text(text, at, stringsAre)
	case 't', 'f':
		value = cty.BoolVal(kind == 't')
	case '0':
		if len(text) > maxDigits {
			r.measured.pass(tooManyDigits, at.Start.Byte)
			break
		}
		number, err := cty.ParseNumberVal(text)
		if err != nil {
			return unknown(at)
		}
		value = number
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
}

// text parses a JSON string as its kind asks. OpenTofu does so only when it uses one, so an error here is not a Fault.
func (r *jsonReader) text(text string, at hcl.Range, kind stringKind) hclsyntax.Expression {
	isTemplate := strings.Contains(text, "${") || strings.Contains(text, "%{")
	if kind == plainString || !isTemplate && kind != bareString {
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal(text), SrcRange: at}
	}
	g, parse := newGauge([]byte(text), Template), hclsyntax.ParseTemplate
	if !isTemplate {
		g.levels[0].kind, parse = inBrackets, hclsyntax.ParseExpression // Line ends mean nothing in a bare expression.
	}
	start := hcl.Pos{Line: 1, Column: 1, Byte: at.Start.Byte + len(`"`)}
	if measured := g.all(); measured.passed == 0 {
		r.measured.tokens += measured.tokens
		r.measured.checkSize(r.measured.start)
		if !r.halted() {
			if parsed, diags := parse(g.text, "", start); !diags.HasErrors() {
				return parsed
			}
		}
	}
	return unknown(hcl.Range{Start: start, End: start})
}

// Opaque reports whether expr stands for a JSON string that could not be parsed.
func Opaque(expr hclsyntax.Expression) bool {
	literal, ok := expr.(*hclsyntax.LiteralValueExpr)
	return ok && !literal.Val.IsKnown()
}

func unknown(at hcl.Range) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: at}
}
