package syntax

import (
	"bytes"
	"iter"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A piece is cut once it has so many tokens or bytes.
// hcl grows its list of tokens as it goes, so small pieces are also the fastest.
const (
	pieceTokens = 192
	pieceBytes  = 64 << 10
)

// Pieces parses source a few top-level blocks at a time, in order, so that memory follows the largest block and not the file.
// Offsets and places are those of the whole source. A long locals block comes as several, each with some of its arguments.
//
// Each piece has its own Fault. A block that is past a limit is left out, and the others still come.
func Pieces(source []byte, form Form) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		switch whole := newFile(source, form); {
		case form == JSON && len(source) <= MaxSize:
			readJSON(whole, pieceTokens, yield)
		case form == Native && len(source) <= MaxSize && len(source) > 0:
			cutNative(whole, newGauge(source, form), yield)
		default:
			yield(Parse(source, form))
		}
	}
}

// piece returns an empty piece of f, for a stretch of its source.
func (f *File) piece(start, end int) *File {
	return &File{Source: f.Source, Form: f.Form, Body: &hclsyntax.Body{}, start: start, end: end, milestones: f.milestones}
}

// cutNative yields the pieces of what remains for g to measure. It reports false once yield has.
func cutNative(whole *File, g *gauge, yield func(*File) bool) bool {
	pending := extent{start: g.at, end: g.at}
	flush := func() bool {
		if pending.end == pending.start {
			return true
		}
		piece := whole.piece(pending.start, pending.end)
		piece.parse(g.text)
		return yield(piece)
	}
	for g.at < len(g.source) {
		statement := g.statement()
		locals := longLocals(g, statement)
		if locals == nil && statement.passed == 0 {
			pending.end, pending.tokens = statement.end, pending.tokens+statement.tokens
			if pending.tokens < pieceTokens && pending.end-pending.start < pieceBytes {
				continue
			}
		}
		if !flush() {
			return false
		}
		pending = extent{start: statement.end, end: statement.end}
		if locals != nil {
			if !cutLocals(whole, g.text, statement, locals, yield) {
				return false
			}
		} else if statement.passed != 0 {
			skipped := whole.piece(statement.start, statement.end)
			skipped.refuse(statement)
			if !yield(skipped) {
				return false
			}
		}
	}
	return flush()
}

// longLocals returns a block with no body yet, if the statement is a locals block that is worth cutting up.
// Generators put whole data sets in one, and its arguments have nothing to do with each other.
func longLocals(g *gauge, statement extent) *hclsyntax.Block {
	const worthCutting, blanks = 2 * pieceTokens, " \t\r\n"
	if statement.tokens < worthCutting && statement.passed == 0 || len(g.levels) > 1 {
		return nil
	}
	// The gauge has blanked the comments. Trimming past the statement's start would go over a long run of blanks
	// again for each part of it.
	text := bytes.TrimRight(g.text[statement.start:statement.end], blanks)
	header := bytes.TrimLeft(bytes.TrimPrefix(text, []byte(byteOrderMark)), blanks)
	brace, isLocals := bytes.CutPrefix(header, []byte("locals"))
	body, opens := bytes.CutPrefix(bytes.TrimLeft(brace, " \t"), []byte("{"))
	if !isLocals || !opens || !bytes.HasPrefix(bytes.TrimLeft(body, " \t\r"), []byte("\n")) ||
		!bytes.HasSuffix(body, []byte("}")) {
		return nil
	}
	end := statement.start + len(text)
	return &hclsyntax.Block{
		Type: "locals", TypeRange: between(end-len(header), end-len(brace)),
		OpenBraceRange: between(end-len(body)-1, end-len(body)), CloseBraceRange: between(end-1, end),
	}
}

// cutLocals cuts up the inside of a block as if it were a file, and puts each part back into a block.
func cutLocals(whole *File, text []byte, statement extent, block *hclsyntax.Block, yield func(*File) bool) bool {
	inside := newGauge(text[:block.CloseBraceRange.Start.Byte], Native)
	inside.at = block.OpenBraceRange.End.Byte
	first := inside.at
	return cutNative(whole, inside, func(piece *File) bool {
		part := *block
		if piece.start == first {
			piece.start = statement.start // A comment above the block is about all of it.
		}
		if piece.end == len(inside.source) {
			piece.end = statement.end
		}
		part.Body, piece.Body = piece.Body, &hclsyntax.Body{Blocks: hclsyntax.Blocks{&part}}
		return yield(piece)
	})
}
