package syntax

import (
	"bytes"
	"fmt"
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
	lines     int
}

// longTemplate is the number of lines after which a heredoc or template file counts as long.
const longTemplate = 200

// gauge follows the nesting of a file without building anything. hcl's own scanner would need
// a hundred bytes for each bracket before it could say that there are too many.
type gauge struct {
	source    []byte
	json      bool
	at        int
	levels    []level
	operators int
	// joined is a copy of source, if it has long templates, in which their later line ends are spaces.
	joined []byte
}

// survey returns what to parse, or else the first place at which source is past a limit, and what the limit is.
func survey(source []byte, form Form) (parseable []byte, offset int, limit string) {
	g := gauge{source: source, json: form == JSON, levels: []level{{kind: inBody}}}
	if form == Template {
		g.levels[0].kind = inHeredoc
	}
	for g.at < len(source) {
		if c := source[g.at]; c == ' ' || c == '_' || c == '.' || c|0x20-'a' < 26 {
			g.at++ // Most of a file, and nothing in any mode.
			continue
		}
		offset = g.at
		top := &g.levels[len(g.levels)-1]
		switch r, size := utf8.DecodeRune(g.rest()); {
		case top.kind != inBody && top.kind != inBrackets:
			g.template(top)
		case r == utf8.RuneError && size == 1:
			// hcl may take the next byte into a name, even a quote, and the gauge would lose its place.
			return nil, offset, "the text is not UTF-8"
		case size > 1:
			g.at += size
		default:
			g.code(top)
		}
		if len(g.levels) > MaxNesting+1 {
			return nil, offset, fmt.Sprintf("nesting deeper than %d levels", MaxNesting)
		}
		if g.operators > MaxOperators {
			return nil, offset, fmt.Sprintf("more than %d operators in one expression", MaxOperators)
		}
	}
	if g.joined != nil {
		return g.joined, 0, ""
	}
	return source, 0, ""
}

// joinLine blanks the line end that was just passed. hcl takes time in the square of a template's
// lines, 18 seconds for 100,000. No rule reads the text of a long one, and every offset stays as it is.
func (g *gauge) joinLine() {
	if g.joined == nil {
		g.joined = bytes.Clone(g.source)
	}
	if g.joined[g.at-1] = ' '; g.joined[g.at-2] == '\r' {
		g.joined[g.at-2] = ' '
	}
}

func (g *gauge) code(top *level) {
	c := g.source[g.at]
	g.at++
	switch c {
	case '"':
		g.push(level{kind: inQuotes})
	case '{':
		if g.atLoop() {
			g.push(level{kind: inBrackets, closer: '}'})
		} else {
			g.push(level{kind: inBody, closer: '}'})
		}
	case '[':
		g.count(top)
		g.push(level{kind: inBrackets, closer: ']'})
	case '(':
		g.push(level{kind: inBrackets, closer: ')'})
	case '}', ']', ')':
		if c == top.closer { // hcl goes on nesting after the wrong one.
			g.pop()
		}
	case ',', '\n':
		if c == ',' || top.kind == inBody {
			g.operators -= top.operators
			top.operators = 0
		}
	case '#', '/':
		if g.at--; !g.comment() {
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

// comment skips one comment, up to but not including a line end.
func (g *gauge) comment() bool {
	switch {
	case g.accept("#"), g.accept("//"):
		g.skipTo("\n")
	case g.accept("/*"):
		g.skipTo("*/")
		g.accept("*/")
	default:
		return false
	}
	return true
}

// atLoop skips blanks and comments, and reports whether the keyword for comes next.
func (g *gauge) atLoop() bool {
	for more := true; more; more = g.comment() {
		g.at = len(g.source) - len(bytes.TrimLeft(g.rest(), " \t\r\n"))
	}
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

func (g *gauge) template(top *level) {
	if top.kind != inDirective {
		top.text = top.kind
	}
	c := g.source[g.at]
	g.at++
	switch {
	case top.text == inQuotes && c == '\\':
		g.at = min(g.at+1, len(g.source))
	case top.text == inQuotes && c == '"':
		g.endTemplate()
	case c == '\n' && top.text == inHeredoc:
		top.lines++
		if line, _, _ := bytes.Cut(g.rest(), []byte("\n")); top.marker != nil && bytes.Equal(bytes.TrimSpace(line), top.marker) {
			g.at += len(line)
			g.endTemplate()
		} else if top.lines > longTemplate {
			g.joinLine()
		}
	case g.json:
	case c == '$' && !g.accept("${") && g.accept("{"):
		g.push(level{kind: inBrackets, closer: '}'})
	case c == '%' && !g.accept("%{") && g.accept("{"):
		switch keyword := bytes.TrimLeft(g.rest(), "~ \t\r\n"); {
		case bytes.HasPrefix(keyword, []byte("end")):
			if top.kind == inDirective {
				g.pop()
			}
		case !bytes.HasPrefix(keyword, []byte("else")):
			g.push(level{kind: inDirective, text: top.text, marker: top.marker})
		}
		g.push(level{kind: inBrackets, closer: '}'})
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
