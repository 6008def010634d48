package finding

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"tofuw/internal/release"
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

// Text writes findings in the manner of OpenTofu's own diagnostics.
type Text struct {
	Colour bool
	// Width is a terminal's, at which sentences are wrapped. Zero leaves each on one line, as logs want.
	Width int
	// Abridged has WriteFolded name only a few of the places and roots of each kind of finding.
	Abridged bool
	source   excerpts
}

func (t *Text) paint(code, text string) string {
	if !t.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// Write prints one finding.
func (t *Text) Write(w io.Writer, f *Finding) { t.write(w, f, nil) }

// write prints a finding, and below it the lines that say where else it applies.
func (t *Text) write(w io.Writer, f *Finding, elsewhere []string) {
	colour := [...]string{Note: "36", Warning: "33", Error: "31"}[f.Severity]
	if f.Brief {
		severity := f.Severity.String()
		text := strings.Join(Wrap("tofuw: "+severity+": "+Printable(f.oneLine())+" ["+f.Rule+"]", t.Width), "\n  ")
		fmt.Fprintln(w, strings.Replace(text, severity, t.paint(colour, severity), 1))
		for _, line := range elsewhere {
			fmt.Fprintln(w, "  "+Printable(line))
		}
		return
	}
	lines := append(t.heading(f, colour), "")
	if f.Place.File != "" {
		lines = append(lines, "  on "+Printable(f.Place.String()))
	}
	if source, ok := t.source.of(f); ok {
		before := fmt.Sprintf("%4d: ", f.Place.Line) + strings.ReplaceAll(source.before, "\t", "  ")
		lines = append(lines, before+source.construct+source.after,
			strings.Repeat(" ", utf8.RuneCountInString(before))+
				t.paint(colour, strings.Repeat("^", utf8.RuneCountInString(source.construct))))
	} else {
		lines = append(lines, "")
	}
	if explanation := f.explanation(); explanation != "" {
		lines = append(lines, Wrap(Printable(explanation), t.Width)...)
	}
	if f.Fix != "" {
		lines = append(lines, Wrap(Printable(f.remedy()), t.Width)...)
	}
	for _, line := range elsewhere {
		lines = append(lines, Printable(line))
	}
	var out strings.Builder
	out.WriteString(t.paint(colour, "╷") + "\n")
	for _, line := range lines {
		out.WriteString(strings.TrimRight(t.paint(colour, "│")+" "+line, " ") + "\n")
	}
	fmt.Fprint(w, out.String(), t.paint(colour, "╵"), "\n")
}

// heading is a finding's severity, title and rule.
func (t *Text) heading(f *Finding, colour string) []string {
	label := [...]string{Note: "Note:", Warning: "Warning:", Error: "Error:"}[f.Severity]
	lines := Wrap(label+" "+Printable(f.Title), t.Width)
	rule := "[tofuw " + f.Rule + "]"
	last := len(lines) - 1
	ruleFits := t.Width == 0 || utf8.RuneCountInString("│ "+lines[last]+" "+rule) <= t.Width
	for i, line := range lines {
		if title, hasLabel := strings.CutPrefix(line, label+" "); hasLabel && i == 0 {
			lines[i] = t.paint("1;"+colour, label) + " " + t.paint("1", title)
		} else {
			lines[i] = t.paint("1", line)
		}
	}
	if !ruleFits {
		return append(lines, rule)
	}
	lines[last] += " " + rule
	return lines
}

func (f *Finding) oneLine() string {
	text := f.Title + "."
	if f.Place.File != "" {
		text = f.Place.String() + ": " + text
	}
	if f.Module.Address != "" {
		text += " " + f.Module.String()
	}
	return strings.TrimSpace(text + " " + f.Fix)
}

func (f *Finding) explanation() string {
	text := f.Detail
	if f.Accepts == release.NoRelease {
		text += " No known release accepts it."
	} else if f.Accepts != "" {
		text += " Accepted by: " + f.Accepts + "."
	}
	if f.Module.Address != "" {
		text += " " + f.Module.String()
	}
	return strings.TrimSpace(text)
}

func (f *Finding) remedy() string {
	switch {
	case f.Fix == "", strings.HasPrefix(f.Fix, "Fixed in "): // That needs no label.
		return f.Fix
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
