package finding

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// Printable spells out whatever a terminal or a CI runner would act on, so that text stays text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "##[", `##\[`) {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// excerpts reads source lines. Findings come sorted, so it keeps one file at a time, and reads on through it.
type excerpts struct {
	path   string
	rest   []byte
	number int
	line   []rune
}

// excerpt is a source line around a place, cut to a readable length.
type excerpt struct{ before, marked, after string }

func (e excerpt) String() string { return strings.TrimSpace(e.before + e.marked + e.after) }

func (x *excerpts) of(f *Finding) (excerpt, bool) {
	place := f.Place
	if f.Brief || place.Private || place.Line == 0 || place.Length == 0 {
		return excerpt{}, false
	}
	if x.path != place.File || x.number > place.Line {
		source, _ := safefile.Read(place.File, syntax.MaxSize) // A finding stands without its excerpt.
		*x = excerpts{path: place.File, rest: bytes.TrimPrefix(source, []byte("\ufeff"))}
	}
	for x.number < place.Line {
		if len(x.rest) == 0 {
			return excerpt{}, false
		}
		var line []byte
		line, x.rest, _ = bytes.Cut(x.rest, []byte("\n"))
		if x.number++; x.number == place.Line {
			x.line = hideCredentials(string(bytes.TrimRight(line, "\r")))
		}
	}
	const margin = 80
	start := min(place.Column-1, len(x.line))
	end := min(start+min(place.Length, margin), len(x.line))
	from, to := max(start-margin, 0), min(end+margin, len(x.line))
	found := excerpt{shown(x.line[from:start]), shown(x.line[start:end]), shown(x.line[end:to])}
	if from > 0 {
		found.before = "…" + found.before
	}
	if to < len(x.line) {
		found.after += "…"
	}
	return found, true
}

// hidden stands for one character of a secret, so that columns stay where they are.
const hidden rune = -1

// hideCredentials blanks the user and password of any URL, as in a module source.
// It needs the whole line: a piece of a URL cannot be recognised.
func hideCredentials(line string) []rune {
	var runes []rune
	for i, part := range strings.SplitAfter(line, "://") {
		authority := part
		if end := strings.IndexAny(part, "/\" "); end >= 0 {
			authority = part[:end]
		}
		if at := strings.LastIndexByte(authority, '@'); i > 0 && at >= 0 && part[:at] != "git" {
			runes = append(runes, slices.Repeat([]rune{hidden}, utf8.RuneCountInString(part[:at]))...)
			part = part[at:]
		}
		runes = append(runes, []rune(part)...)
	}
	return runes
}

// shown spells a piece of a line, with three stars for a secret of any length.
func shown(piece []rune) string {
	var out strings.Builder
	for i, r := range piece {
		if r != hidden {
			out.WriteRune(r)
		} else if i == 0 || piece[i-1] != hidden {
			out.WriteString("***")
		}
	}
	return Printable(out.String())
}

// Text writes findings in the manner of OpenTofu's own diagnostics.
type Text struct {
	Colour bool
	source excerpts
}

func (t *Text) paint(code, text string) string {
	if !t.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Write prints one finding.
func (t *Text) Write(w io.Writer, f *Finding) {
	colour := [...]string{Note: "36", Warning: "33", Error: "31"}[f.Severity]
	if f.Brief {
		fmt.Fprintf(w, "tofuw: %s: %s [%s]\n", t.paint(colour, f.Severity.String()), Printable(f.oneLine()), f.Rule)
		return
	}
	label := [...]string{Note: "Note:", Warning: "Warning:", Error: "Error:"}[f.Severity]
	lines := []string{t.paint("1;"+colour, label) + " " + t.paint("1", Printable(f.Title)) + " [tofuw " + f.Rule + "]", ""}
	if f.Place.File != "" {
		lines = append(lines, "  on "+Printable(f.Place.String()))
	}
	if source, ok := t.source.of(f); ok {
		before := fmt.Sprintf("%4d: ", f.Place.Line) + strings.ReplaceAll(source.before, "\t", "  ")
		lines = append(lines, before+source.marked+source.after,
			strings.Repeat(" ", utf8.RuneCountInString(before))+t.paint(colour, strings.Repeat("^", utf8.RuneCountInString(source.marked))))
	} else {
		lines = append(lines, "")
	}
	if explanation := f.explanation(); explanation != "" {
		lines = append(lines, Printable(explanation))
	}
	if f.Fix != "" {
		lines = append(lines, Printable(f.remedy()))
	}
	var out strings.Builder
	out.WriteString(t.paint(colour, "╷") + "\n")
	for _, line := range lines {
		out.WriteString(strings.TrimRight(t.paint(colour, "│")+" "+line, " ") + "\n")
	}
	fmt.Fprint(w, out.String(), t.paint(colour, "╵"), "\n")
}

func (f *Finding) oneLine() string {
	text := f.Title + "."
	if f.Place.File != "" {
		text = f.Place.String() + ": " + text
	}
	return strings.TrimSpace(text + " " + f.Fix)
}

func (f *Finding) explanation() string {
	switch f.Accepts {
	case "":
		return f.Detail
	case release.NoRelease:
		return strings.TrimSpace(f.Detail + " No known release accepts it.")
	}
	return strings.TrimSpace(f.Detail + " Accepted by: " + f.Accepts + ".")
}

func (f *Finding) remedy() string {
	switch {
	case f.Fix == "":
		return ""
	case len(f.Edits) == 0:
		return "Fix: " + f.Fix
	case f.Unsafe:
		return "Fix: " + f.Fix + " (tofuw preflight -fix -unsafe-fixes)"
	}
	return "Fix: " + f.Fix + " (tofuw preflight -fix)"
}

// Message is the whole finding as plain sentences.
func (f *Finding) Message() string {
	return strings.Join(strings.Fields(f.Title+". "+f.explanation()+" "+f.remedy()), " ")
}
