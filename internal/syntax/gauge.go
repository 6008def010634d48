package syntax

import (
	"bytes"
	"unicode/utf8"
)

type levelKind uint8

const (
	inBody     levelKind = iota // A line end finishes an expression.
	inBrackets                  // Only a comma does.
	inQuotes
	inHeredoc
	inDirective // Between %{if} or %{for} and its end.
)

type level struct {
	kind      levelKind
	text      levelKind // For inDirective, the kind of template around it.
	closer    byte      // The bracket that ends it.
	marker    []byte    // What ends the heredoc.
	operators int
	parts     int // Of the template, so far.
}

// longTemplate is the number of parts after which a template counts as long. Each line is one, and each $ or %.
const longTemplate = 200

// gauge follows the nesting of native syntax, and counts its tokens, without building anything.
// hcl's own scanner would need a hundred bytes for each token before it could say that there are too many.
type gauge struct {
	source []byte
	// text is what hcl is to parse: source, with blanks in place of what would only cost time. Every offset stays as it is.
	text   []byte
	copied bool

	at     int
	levels []level
	// measured is the stretch being measured.
	// operators counts those of the open expressions, nameParts those of a function's name.
	measured             extent
	operators, nameParts int
}

func newGauge(source []byte, form Form) *gauge {
	g := &gauge{source: source, text: source, levels: append(make([]level, 0, 8), level{kind: inBody})}
	if form == Template {
		g.levels[0].kind = inHeredoc
	}
	return g
}

// all measures the whole source, or as much of it as shows that it is past a limit.
func (g *gauge) all() extent {
	g.measured = extent{end: len(g.source)}
	for g.measured.checkSize(0); g.at < len(g.source) && g.measured.passed == 0; g.measured.checkSize(0) {
		g.step()
	}
	return g.measured
}

// statement measures the next top-level argument or block, with the comments above it and its line end.
func (g *gauge) statement() extent {
	g.measured = extent{start: g.at}
	g.skipFiller()
	first := g.at
	for g.at < len(g.source) {
		g.step()
		if len(g.levels) == 1 && g.source[g.at-1] == '\n' {
			break
		}
	}
	g.measured.end = g.at
	g.measured.checkSize(first)
	return g.measured
}

// step passes one token, or part of one.
func (g *gauge) step() {
	offset, top := g.at, &g.levels[len(g.levels)-1]
	if top.kind == inBody || top.kind == inBrackets {
		g.code(top)
	} else {
		g.template(top)
	}
	if g.operators > MaxOperators {
		g.measured.pass(tooManyOperators, offset)
	}
	if len(g.levels) > MaxNesting+1 {
		// It goes on for a while, to find where the block ends.
		g.measured.pass(tooDeep, offset)
		if len(g.levels) > 100*MaxNesting {
			g.giveUp()
		}
	}
}

// giveUp takes the rest of the source for part of the stretch being measured, which is past a limit.
func (g *gauge) giveUp() {
	g.push(level{})
	g.at = len(g.source)
}

// blank hides from hcl what lies between an offset and the gauge's place.
func (g *gauge) blank(from int) {
	if !g.copied {
		g.text, g.copied = bytes.Clone(g.source), true
	}
	for i := from; i < g.at; i++ {
		g.text[i] = ' '
	}
}

func isWord(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' }

func (g *gauge) code(top *level) {
	for g.source[g.at] == ' ' && g.at+1 < len(g.source) {
		g.at++
	}
	start, c := g.at, g.source[g.at]
	g.at++
	g.measured.tokens++
	switch c {
	default:
		g.word(start)
	case ' ', '\t', '\r':
		if c != '\r' || bytes.HasPrefix(g.rest(), []byte("\n")) {
			g.measured.tokens--
		}
	case ':':
		if g.accept(":") {
			g.nameParts++
			if g.nameParts >= maxNameParts {
				g.measured.pass(tooManyNameParts, start)
			}
		}
	case '"':
		g.push(level{kind: inQuotes})
	case '{':
		g.push(level{kind: inBody, closer: '}'})
		if g.atLoop() {
			g.levels[len(g.levels)-1].kind = inBrackets
		}
	case '[':
		g.count(top)
		g.push(level{kind: inBrackets, closer: ']'})
	case '(':
		g.nameParts = 0
		g.push(level{kind: inBrackets, closer: ')'})
	case '}', ']', ')':
		if c == top.closer { // After a mismatched bracket, hcl goes on nesting.
			g.pop()
		}
	case ',', '\n':
		if c == ',' || top.kind == inBody {
			g.operators -= top.operators
			top.operators, g.nameParts = 0, 0
		}
	case '#', '/':
		g.at--
		if !g.comment() {
			g.at++
			g.count(top)
		}
	case '<':
		if !g.heredoc() {
			g.count(top)
		}
	case '!', '-', '+', '*', '%', '?', '>', '=', '&', '|':
		g.count(top)
	}
}

// word passes a name, a number, or a character that means nothing to the gauge.
func (g *gauge) word(start int) {
	switch c := g.source[start]; {
	case c >= utf8.RuneSelf:
		r, size := utf8.DecodeRune(g.source[start:])
		g.at = start + size
		if r == utf8.RuneError && size == 1 {
			// hcl may take the next byte into a name, even a quote, and the gauge would lose its place.
			g.measured.pass(notUTF8, start)
			g.giveUp()
		}
	case isWord(c):
		for g.at < len(g.source) && isWord(g.source[g.at]) {
			g.at++
		}
		if c-'0' < 10 && g.at-start > maxDigits {
			g.measured.pass(tooManyDigits, start)
		}
	}
}

// comment skips one comment, up to but not including a line end, and blanks it: hcl would count its graphemes one by one.
func (g *gauge) comment() bool {
	start := g.at
	switch {
	case g.accept("#"), g.accept("//"):
		g.skipTo("\n")
	case g.accept("/*"):
		g.skipTo("*/")
		if !g.accept("*/") {
			start += len("/*") // It is never closed, and hcl has to say so.
		}
	default:
		return false
	}
	g.blank(start)
	return true
}

// skipFiller skips blanks, line ends and comments. At the top level it stops after very many lines, to end a piece.
func (g *gauge) skipFiller() {
	for start := g.measured.tokens; ; {
		switch {
		case len(g.levels) == 1 && g.measured.tokens-start > MaxTokens/100:
			return
		case g.accept("\n"), g.accept("\r\n"):
			g.measured.tokens++
		case g.accept(" "), g.accept("\t"), g.at == 0 && g.accept(byteOrderMark), g.comment():
		default:
			return
		}
	}
}

// atLoop skips blanks and comments, and reports whether the keyword for comes next.
func (g *gauge) atLoop() bool {
	g.skipFiller()
	after, found := bytes.CutPrefix(g.rest(), []byte("for"))
	return found && len(after) > 0 && bytes.IndexByte([]byte(" \t\r\n/#"), after[0]) >= 0
}

func (g *gauge) heredoc() bool {
	rest, doubled := bytes.CutPrefix(g.rest(), []byte("<"))
	if !doubled {
		return false
	}
	rest = bytes.TrimPrefix(rest, []byte("-"))
	after := bytes.TrimLeftFunc(rest, func(r rune) bool {
		return r == '_' || r == '-' || r > 0x7f || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
	})
	if len(after) == len(rest) || !bytes.HasPrefix(bytes.TrimPrefix(after, []byte("\r")), []byte("\n")) {
		return false
	}
	g.at = len(g.source) - len(after)
	g.push(level{kind: inHeredoc, marker: rest[:len(rest)-len(after)]})
	return true
}

func isPlainText(c byte) bool {
	return c > '%' && c < utf8.RuneSelf && c != '\\' || c == ' ' || c == '\t' || c == '!' || c == '#'
}

func (g *gauge) template(top *level) {
	if top.kind != inDirective {
		top.text = top.kind
	}
	for isPlainText(g.source[g.at]) && g.at+1 < len(g.source) {
		g.at++
	}
	start, c := g.at, g.source[g.at]
	g.at++
	switch {
	case c >= utf8.RuneSelf:
		r, size := utf8.DecodeRune(g.source[start:])
		g.at = start + size
		if r == utf8.RuneError && size == 1 {
			g.measured.tokens += 2
		}
	case top.text == inQuotes && c == '\\':
		g.at = min(g.at+1, len(g.source))
		g.measured.tokens++
	case top.text == inQuotes && c == '"':
		g.measured.tokens += 2
		g.endTemplate()
	case top.text == inHeredoc && (c == '\n' || c == '\r' && g.accept("\n")):
		line, _, _ := bytes.Cut(g.rest(), []byte("\n"))
		if top.marker != nil && bytes.Equal(bytes.TrimSpace(line), top.marker) {
			g.at += len(line)
			g.measured.tokens += 2
			g.endTemplate()
		} else {
			g.part(top, start)
		}
	case c == '\n', c == '\r':
		g.measured.tokens += 2 // hcl refuses it here.
	case c != '$' && c != '%':
	case g.accept(string(c) + "{"), !g.accept("{"):
		g.part(top, start)
	default:
		g.measured.tokens += 2
		if c == '%' {
			g.directive(top)
		}
		g.push(level{kind: inBrackets, closer: '}'})
	}
}

// part notes text, from an offset on, at which hcl would end one part of a template and start another. hcl joins
// the parts in quadratic time, 18 seconds for 100,000. No rule reads the text of a long template, so there it is blanked.
func (g *gauge) part(top *level, from int) {
	top.parts++
	if top.parts > longTemplate {
		g.blank(from)
	} else {
		g.measured.tokens += 2
	}
}

func (g *gauge) directive(top *level) {
	switch keyword := bytes.TrimLeft(g.rest(), "~ \t\r\n"); {
	case bytes.HasPrefix(keyword, []byte("end")):
		if top.kind == inDirective {
			g.pop()
			g.levels[len(g.levels)-1].parts = top.parts
		}
	case !bytes.HasPrefix(keyword, []byte("else")):
		g.push(level{kind: inDirective, text: top.text, marker: top.marker, parts: top.parts})
	}
}

func (g *gauge) endTemplate() {
	for g.levels[len(g.levels)-1].kind == inDirective {
		g.pop()
	}
	g.pop()
}

func (g *gauge) rest() []byte { return g.source[g.at:] }

func (g *gauge) accept(text string) bool {
	found := bytes.HasPrefix(g.rest(), []byte(text))
	if found {
		g.at += len(text)
	}
	return found
}

func (g *gauge) skipTo(text string) {
	skipped, _, _ := bytes.Cut(g.rest(), []byte(text))
	g.at += len(skipped)
}

func (g *gauge) count(top *level) {
	top.operators++
	g.operators++
}

func (g *gauge) push(l level) { g.levels = append(g.levels, l) }

func (g *gauge) pop() {
	if last := len(g.levels) - 1; last > 0 {
		g.operators -= g.levels[last].operators
		g.levels = g.levels[:last]
	}
}
