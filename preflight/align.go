package preflight

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/syntax"
)

// aligned lines up the = signs and the trailing comments of neighbouring lines, as fmt does, and changes nothing else.
// That is the only part of formatting that an edit disturbs beyond its own line. hclwrite would do it,
// but it links go-cmp, whose initialisation would cost every run of tofuw a third of a millisecond.
func aligned(source []byte) ([]byte, syntax.Fault) {
	result := make([]byte, 0, len(source))
	done := 0
	// Tokens take many times the memory of their text, so only one piece has them at a time.
	flush := func(end int) {
		const longest = 2 << 20 // A generated locals block can be larger. It stays as it is.
		text := source[done:end]
		if len(text) <= longest {
			text = alignColumn(alignColumn(text, equalsSign), trailingComment)
		}
		result = append(result, text...)
		done = end
	}
	for piece := range syntax.Pieces(source, syntax.Native) {
		if piece.Fault.Text != "" {
			return nil, piece.Fault
		}
		if blocks := piece.Body.Blocks; len(blocks) > 0 {
			end := blocks[len(blocks)-1].Range().End.Byte
			rest, _, _ := bytes.Cut(source[end:], []byte("\n"))
			if !bytes.Contains(rest, []byte("/*")) { // Such a comment may go on past the line.
				flush(min(end+len(rest)+1, len(source)))
			}
		}
	}
	flush(len(source))
	return result, syntax.Fault{}
}

// equalsSign finds the = of an argument whose value ends on its line or is a heredoc, or returns 0.
func equalsSign(line hclsyntax.Tokens) int {
	sign, depth := 0, 0
	for i, token := range line {
		switch {
		case sign == 0 && token.Type == hclsyntax.TokenEqual:
			sign = i
		case sign == 0:
		case token.Type == hclsyntax.TokenOHeredoc && depth == 0:
			return sign
		case token.Type == hclsyntax.TokenOHeredoc:
			return 0
		default:
			depth += nesting(token.Type)
		}
	}
	if depth != 0 {
		return 0
	}
	return sign
}

func nesting(token hclsyntax.TokenType) int {
	switch token {
	case hclsyntax.TokenOBrace, hclsyntax.TokenOBrack, hclsyntax.TokenOParen, hclsyntax.TokenTemplateControl,
		hclsyntax.TokenTemplateInterp:
		return 1
	case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenTemplateSeqEnd:
		return -1
	default:
		return 0
	}
}

// trailingComment finds a comment that follows code and ends the line, or returns 0.
func trailingComment(line hclsyntax.Tokens) int {
	if last := len(line) - 1; line[last].Type == hclsyntax.TokenComment {
		return last
	}
	return 0
}

// alignColumn pads the token that find picks in each line,
// so that it stands in one column in each run of lines that have one.
func alignColumn(text []byte, find func(line hclsyntax.Tokens) int) []byte {
	// gap is the space before a picked token, and the column at which it starts.
	type gap struct{ from, to, column int }
	var (
		result      []byte
		run         []gap
		done, start int
		widest      int
	)
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos) // It has parsed.
	for i, token := range tokens {
		endsLine := token.Type == hclsyntax.TokenNewline || token.Type == hclsyntax.TokenEOF ||
			token.Type == hclsyntax.TokenComment && bytes.HasSuffix(token.Bytes, []byte("\n"))
		if !endsLine {
			continue
		}
		line := tokens[start : i+1]
		start = i + 1
		if picked := find(line); picked > 0 {
			end := line[picked-1].Range.End
			run = append(run, gap{end.Byte, line[picked].Range.Start.Byte, end.Column})
			widest = max(widest, end.Column)
			continue
		}
		for _, g := range run {
			result = append(append(result, text[done:g.from]...), strings.Repeat(" ", widest-g.column+1)...)
			done = g.to
		}
		run, widest = run[:0], 0
	}
	return append(result, text[done:]...)
}
