package finding

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"tofuw/internal/redact"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// excerpts reads source lines. Findings come sorted, so it keeps one file at a time, and reads on through it.
type excerpts struct {
	path   string
	rest   []byte
	number int
	line   []byte
}

// excerpt is a source line around a place, cut to a readable length. Reports end up in logs and on pull requests,
// so it shows no string but labels and the construct's own, no comment, and no URL's credentials or query values.
type excerpt struct{ before, construct, after string }

func (e excerpt) String() string { return strings.TrimSpace(e.before + e.construct + e.after) }

const (
	margin = 80
	// longestLine bounds the work for one excerpt. Only a generated file has longer lines.
	longestLine = 4096
)

func (x *excerpts) of(f *Finding) (excerpt, bool) {
	place := f.Place
	if f.Brief || place.Private || place.Line == 0 || place.Length == 0 {
		return excerpt{}, false
	}
	if path := cmp.Or(place.CachePath, place.File); x.path != path || x.number > place.Line {
		source, _ := safefile.Read(path, syntax.MaxSize) // If this fails, the finding is shown without an excerpt.
		*x = excerpts{path: path, rest: bytes.TrimPrefix(source, []byte("\ufeff"))}
	}
	for ; x.number < place.Line; x.number++ {
		if len(x.rest) == 0 {
			return excerpt{}, false
		}
		x.line, x.rest, _ = bytes.Cut(x.rest, []byte("\n"))
	}
	if len(x.line) > longestLine {
		return excerpt{}, false
	}
	// In a line that does not parse, the strings cannot be told from the code. A quote in a password is one cause.
	if f.Rule == Unreadable && (bytes.ContainsAny(x.line, "@?") || bytes.Contains(x.line, []byte("://"))) {
		return excerpt{}, false
	}
	line := bytes.Runes(bytes.TrimRight(x.line, "\r"))
	start := min(place.Column-1, len(line))
	end := min(start+place.Length, len(line))
	found, ok := blankAround(string(line[:start]), string(line[start:end]), string(line[end:]),
		strings.HasSuffix(place.File, ".json"))
	if before := []rune(found.before); len(before) > margin {
		found.before = "…" + string(before[len(before)-margin:])
	}
	return excerpt{
		Printable(found.before), Printable(Shortened(found.construct, margin)), Printable(Shortened(found.after, margin)),
	}, ok
}

// Shortened cuts text to at most so many characters, the last of them an ellipsis.
func Shortened(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:max(most-1, 0)]) + "…"
}

// blockHeader matches the start of a line that opens a block with labels. Those are names, and no secrets.
var blockHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*\w+(\s+"[\w-]+")+\s*\{`) })

// blankAround hides the strings and comments around a construct. It fails if the construct starts or ends
// inside a string, as it can in JSON, where escapes shift the columns.
func blankAround(before, construct, after string, isJSON bool) (found excerpt, ok bool) {
	if i := strings.LastIndex(before, "*/"); i >= 0 {
		found.before, before = "…", before[i+2:]
	}
	// Text around an interpolation is a string too, though in a heredoc or a template file no quote on the line shows it.
	if i := openInterpolation(before); i > 0 {
		found.before, before = "…", before[i:]
	}
	b := blanker{isJSON: isJSON}
	if found.before == "" {
		b.labels = strings.Count(blockHeader().FindString(before+construct+after), `"`) / 2
	}
	found.before += b.blank(before)
	b.blank(construct)
	if b.cutString {
		return excerpt{}, false
	}
	found.construct = withoutSecrets(construct)
	// A module's source or version is what its finding is about.
	if name := strings.Trim(construct, `"`); name == "source" || name == "version" {
		if gap, value, quoted := strings.Cut(after, `"`); quoted && slices.Contains([]string{"=", ":"}, strings.TrimSpace(gap)) {
			n := stringEnd(value)
			found.after, after = gap+withoutSecrets(`"`+value[:n]), value[n:]
			if name == "source" {
				found.after = gap + `"` + markedAddress(value[:n])
			}
		}
	}
	found.after += b.blank(after)
	return found, true
}

// openInterpolation returns where the innermost ${ or %{ starts that text leaves open, or -1.
func openInterpolation(text string) int {
	var open []int
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"' && slices.Max(append(open, -1)) >= 0:
			// A brace in a string closes nothing. A string that has not ended may hold a further interpolation.
			if n := stringEnd(text[i+1:]); i+n < len(text)-1 {
				i += n
			}
		case text[i] == '{' && i > 0 && (text[i-1] == '$' || text[i-1] == '%'):
			open = append(open, i-1)
		case text[i] == '{':
			open = append(open, -1)
		case text[i] == '}' && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	return slices.Max(append(open, -1))
}

// stringEnd returns the length of a string's contents and its closing quote.
// Quotes within an interpolation do not close it.
func stringEnd(text string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{' && (depth > 0 || i > 0 && (text[i-1] == '$' || text[i-1] == '%')):
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '"' && depth == 0:
			return i + 1
		}
	}
	return len(text)
}

// blanker hides the strings and comments in code that it is given piece by piece.
type blanker struct {
	isJSON bool
	depth  int
	// labels counts the strings that are yet to come and are a block's labels.
	labels int
	// ended is set past the brace that closes what the line started in, and past the start of a comment.
	ended bool
	// cutString is set if a piece ended within a string.
	cutString bool
}

func (b *blanker) blank(code string) string {
	var out strings.Builder
	for code != "" && !b.ended {
		n := 1
		switch c := code[0]; {
		case strings.HasPrefix(code, `\"`): // A string in an interpolation, in JSON.
			contents, _, _ := strings.Cut(code[2:], `\"`)
			n = min(len(contents)+4, len(code))
			if contents != "" {
				contents = redact.Hidden
			}
			out.WriteString(`\"` + contents + `\"`)
		case c == '"':
			n += stringEnd(code[1:])
			b.cutString = b.cutString || n == 1 || code[n-1] != '"'
			isLabel := b.labels > 0
			b.labels--
			if isLabel || code[:n] == `""` || b.isJSON && isJSONKey(code[:n], code[n:]) {
				out.WriteString(code[:n])
			} else {
				out.WriteString(`"` + redact.Hidden + `"`)
			}
		case c == '#', strings.HasPrefix(code, "//"), strings.HasPrefix(code, "/*"):
			b.ended = true
			return strings.TrimRight(out.String(), " \t")
		case c == '{':
			b.depth++
			out.WriteByte(c)
		case c == '}':
			b.depth--
			b.ended = b.depth <= 0
			out.WriteByte(c)
		default:
			out.WriteByte(c)
		}
		code = code[n:]
	}
	return out.String()
}

// isJSONKey reports whether a quoted string names an argument, as a bare word does in native syntax.
func isJSONKey(quoted, rest string) bool {
	return strings.HasPrefix(rest, ":") && strings.Trim(quoted, `"abcdefghijklmnopqrstuvwxyz0123456789_`) == ""
}

// withoutSecrets hides the secrets of each string in code that looks like an address.
func withoutSecrets(code string) string {
	var out strings.Builder
	for {
		before, rest, quoted := strings.Cut(code, `"`)
		if redact.MayHoldSecret(before) {
			before = redact.Hidden
		}
		out.WriteString(before)
		if !quoted {
			return out.String()
		}
		n := stringEnd(rest)
		contents := rest[:n]
		if strings.Contains(contents, "://") || redact.MayHoldSecret(contents) {
			contents = markedAddress(contents)
		}
		out.WriteString(`"` + contents)
		code = rest[n:]
	}
}

// markedAddress hides the secrets of an address, given a string's contents and its closing quote.
// An interpolation is shown if its part of the address is, though without the strings in it.
func markedAddress(contents string) string {
	contents, closed := strings.CutSuffix(contents, `"`)
	var address strings.Builder
	var interpolations []string
	for placeholder := redact.Placeholder; contents != ""; placeholder++ {
		text, _, found := strings.Cut(contents, "${")
		address.WriteString(text)
		if !found {
			break
		}
		code := contents[len(text):]
		n := interpolationEnd(code)
		address.WriteRune(placeholder)
		interpolations = append(interpolations, string(placeholder), new(blanker).blank(code[:n]))
		contents = code[n:]
	}
	marked := strings.NewReplacer(interpolations...).Replace(redact.WithPlaceholders(address.String()))
	if closed {
		marked += `"`
	}
	return marked
}

// interpolationEnd returns the length of the interpolation that code starts with.
func interpolationEnd(code string) int {
	depth := 0
	for i := 0; i < len(code); i++ {
		switch code[i] {
		case '"':
			i += stringEnd(code[i+1:])
		case '{':
			depth++
		case '}':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(code)
}
