package estate

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	gowordwrap "github.com/mitchellh/go-wordwrap"

	"tofuw/internal/finding"
)

// StatusFormats lists the ways to write a status.
var StatusFormats = []finding.Format{finding.AsText, finding.AsMarkdown, finding.AsJSON}

// Screen is what text is written for.
type Screen struct {
	Width  int
	Colour bool
}

// Write writes the status in a format.
func (s Status) Write(w io.Writer, format finding.Format, screen Screen) error {
	out := bufio.NewWriter(w)
	switch format {
	case finding.AsJSON:
		if err := finding.WriteJSON(out, s.json()); err != nil {
			return err
		}
	case finding.AsMarkdown:
		s.markdown(out)
	default:
		s.text(out, screen)
	}
	return out.Flush()
}

func (r Row) releaseCell() string {
	switch {
	case r.Release.IsZero():
		return "-"
	case !r.Supported:
		return r.Release.String() + " !"
	}
	return r.Release.String()
}

// pinCell leaves out the directory if it is the root's own.
func (r Row) pinCell() string { return cmp.Or(strings.TrimPrefix(r.Pin.Place, r.Dir+"/"), "-") }

func (r Row) lineCell(line string) string {
	switch {
	case r.Verdict == Unchecked:
		return "?"
	case slices.Contains(r.RunsOn, line):
		return "✓"
	}
	return "·"
}

func (r Row) verdictCell() string { return strings.TrimSuffix(string(r.Verdict)+": "+r.Reason, ": ") }

func width(text string) int { return utf8.RuneCountInString(text) }

func padded(text string, columns int) string {
	return text + strings.Repeat(" ", max(columns-width(text), 0))
}

func (s Status) text(w io.Writer, screen Screen) {
	const widestPin, narrowestVerdict = 24, 36
	prefix := s.commonPrefix()
	heading := "ROOT"
	if prefix != "" {
		heading += " in " + finding.Printable(prefix)
	}
	rootWidth, releaseWidth, pinWidth := width(heading), width("RELEASE"), 0
	for _, row := range s.Rows {
		rootWidth, releaseWidth = max(rootWidth, width(row.Dir)-width(prefix)), max(releaseWidth, width(row.releaseCell()))
		if !row.Pin.IsZero() {
			pinWidth = min(max(pinWidth, width("PINNED BY"), width(row.pinCell())), widestPin)
		}
	}
	middle := func(release, pin string, line func(name string) string) string {
		text := "  " + padded(release, releaseWidth) + "  "
		if pinWidth > 0 {
			if width(pin) > pinWidth {
				pin = finding.Shortened("…/"+path.Base(pin), pinWidth)
			}
			text += padded(pin, pinWidth) + "  "
		}
		cells := make([]string, len(s.Lines))
		for i, name := range s.Lines {
			cells[i] = padded(line(name), width(minorOf(name))+1)
		}
		return text + strings.Join(cells, "") + " "
	}
	header := middle("RELEASE", "PINNED BY", minorOf)
	rootWidth = min(rootWidth, max(screen.Width-width(header)-narrowestVerdict, 16))
	room := max(screen.Width-rootWidth-width(header), narrowestVerdict/2)

	fmt.Fprintln(w, padded(heading, rootWidth)+header+"VERDICT")
	for _, row := range s.Rows {
		// A name is never cut, since it is what a reader looks for. One that does not fit gets a line of its own.
		name := finding.Printable(row.Dir[len(prefix):])
		if width(name) > rootWidth {
			fmt.Fprintln(w, name)
			name = ""
		}
		verdict := finding.Printable(row.verdictCell())
		if width(verdict) > room && row.Verdict != Attention {
			verdict = string(row.Verdict) + ": " + tally(row.causes) // The list below the table explains the rule.
		}
		verdict = finding.Shortened(verdict, room)
		if colour := map[Verdict]string{Ready: "32", Attention: "33", Blocked: "31", Unchecked: "36"}[row.Verdict]; screen.Colour {
			verdict = strings.Replace(verdict, string(row.Verdict), "\x1b["+colour+"m"+string(row.Verdict)+"\x1b[0m", 1)
		}
		fmt.Fprintln(w, padded(name, rootWidth)+middle(row.releaseCell(), finding.Printable(row.pinCell()), row.lineCell)+verdict)
	}
	if obstacles := s.obstacles(); len(obstacles) > 0 {
		fmt.Fprintln(w, "\nWhat stands in the way, with one example each (tofuw preflight -recursive has every place):")
		for _, o := range obstacles {
			fmt.Fprintf(w, "  %s %s, in %s\n", o.first.Severity, o.first.Rule, finding.Plural(o.findings, "root"))
			fmt.Fprintln(w, wordwrap("    ", finding.Printable(strings.TrimSpace(gist([]finding.Finding{o.first})+". "+remedy(o.first))), screen.Width))
		}
	}
	fmt.Fprintln(w)
	for _, sentence := range s.summary() {
		fmt.Fprintln(w, wordwrap("", sentence, screen.Width))
	}
}

// commonPrefix is the directories that all roots lie in, if the names are so long that leaving those out is worth it.
func (s Status) commonPrefix() string {
	const longName = 32
	if !slices.ContainsFunc(s.Rows, func(r Row) bool { return width(r.Dir) > longName }) {
		return ""
	}
	prefix, _ := path.Split(s.Rows[0].Dir)
	for _, row := range s.Rows {
		for !strings.HasPrefix(row.Dir, prefix) {
			prefix, _ = path.Split(strings.TrimSuffix(prefix, "/"))
		}
	}
	return prefix
}

func wordwrap(indent, text string, columns int) string {
	return indent + strings.ReplaceAll(gowordwrap.WrapString(text, uint(max(columns-len(indent), 20))), "\n", "\n"+indent)
}

// minorOf heads the column of a line: 12 for 1.12.
func minorOf(line string) string { return strings.TrimPrefix(line, "1.") }

// obstacles counts, for each rule, the roots that it concerns. Errors come first, and then what concerns the most.
func (s Status) obstacles() []ruleCount {
	var firsts []finding.Finding
	for _, row := range s.Rows {
		for _, c := range countByRule(finding.Where(row.Findings, needsAPerson)) {
			firsts = append(firsts, c.first)
		}
	}
	counts := countByRule(firsts)
	slices.SortStableFunc(counts, func(a, b ruleCount) int {
		return cmp.Or(cmp.Compare(b.first.Severity, a.first.Severity), cmp.Compare(b.findings, a.findings))
	})
	return counts
}

func (s Status) headcount() string {
	var counts []string
	for _, verdict := range []Verdict{Ready, Attention, Blocked, Unchecked} {
		switch n := s.count(verdict); {
		case n == 1 && verdict == Attention:
			counts = append(counts, "1 needs attention")
		case n > 0 && verdict == Attention:
			counts = append(counts, fmt.Sprint(n, " need attention"))
		case n > 0:
			counts = append(counts, fmt.Sprint(n, " ", verdict))
		}
	}
	return strings.TrimSuffix(finding.Plural(len(s.Rows), "root")+": "+strings.Join(counts, ", "), ": ")
}

func (s Status) summary() []string {
	sentences := []string{s.headcount() + ". A ✓ is a line of OpenTofu that can run the root."}
	var unsupported, movable, unpinned, partial int
	for _, row := range s.Rows {
		if !row.Release.IsZero() && !row.Supported {
			unsupported++
			if slices.Contains(row.RunsOn, s.Newest) && row.Release.Line() != s.Newest {
				movable++
			}
		}
		if row.Pin.IsZero() && !row.Release.IsZero() {
			unpinned++
		}
		if len(row.UncheckedModules) > 0 {
			partial++
		}
	}
	if unsupported > 0 {
		text := "! Out of support: " + finding.Plural(unsupported, "root") + "."
		if movable > 0 {
			text += fmt.Sprintf(" tofuw pin -recursive %s moves %s.", s.Newest, finding.Plural(movable, "root"))
		}
		sentences = append(sentences, text)
	}
	if unpinned > 0 {
		text := "No pin: " + finding.Plural(unpinned, "root") + ". tofuw migrate writes the pins, so that every machine runs the same release."
		sentences = append(sentences, text)
	}
	if s.Guessed {
		sentences = append(sentences, "No index is at hand, so unpinned releases are guesses from the built-in list. tofuw list fetches the index.")
	}
	if partial > 0 {
		sentences = append(sentences, "Modules not downloaded yet: "+finding.Plural(partial, "root")+". They count once init has run.")
	}
	return sentences
}

func (s Status) markdown(w io.Writer) {
	fmt.Fprint(w, "<!-- tofuw-status -->\n### OpenTofu status\n\n")
	for _, sentence := range s.summary() {
		fmt.Fprint(w, "- ", finding.MarkdownText(sentence), "\n")
	}
	fmt.Fprint(w, "\n| Root | Release | Pinned by | ", strings.Join(s.Lines, " | "), " | Verdict |\n|", strings.Repeat("---|", len(s.Lines)+4), "\n")
	// A comment has a limited length, so the roots that need a person come first.
	rows, order := slices.Clone(s.Rows), []Verdict{Blocked, Unchecked, Attention, Ready}
	slices.SortStableFunc(rows, func(a, b Row) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	budget := finding.MarkdownBudget
	for i, row := range rows {
		cells := []string{finding.MarkdownText(row.Dir), finding.MarkdownText(row.releaseCell()), finding.MarkdownText(row.pinCell())}
		for _, line := range s.Lines {
			cells = append(cells, row.lineCell(line))
		}
		text := "| " + strings.Join(append(cells, finding.MarkdownText(row.verdictCell())), " | ") + " |\n"
		if budget -= width(text); budget < 0 {
			fmt.Fprintf(w, "\n%s left out. Run `tofuw status` to see all.\n", finding.Plural(len(rows)-i, "root"))
			return
		}
		fmt.Fprint(w, text)
	}
}
