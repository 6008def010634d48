package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/rehearse/compare"
)

// Formats is the ways in which a report can be written.
var Formats = []finding.Format{finding.AsText, finding.AsMarkdown, finding.AsJSON}

// markdownMarker lets a job find its own comment again and edit it.
const markdownMarker = "<!-- tofuw-rehearse -->"

// Write writes the report in one of Formats.
func (r Report) Write(w io.Writer, format finding.Format) error {
	var out bytes.Buffer
	switch format {
	case finding.AsJSON:
		r.Roots = append([]Row{}, r.Roots...) // No list is null.
		for i := range r.Roots {
			row := &r.Roots[i]
			row.Differences = append([]compare.Difference{}, row.Differences...)
			row.OtherWorkspaces = append([]string{}, row.OtherWorkspaces...)
		}
		return finding.WriteJSON(w, r)
	case finding.AsMarkdown:
		r.markdown(&out)
	default:
		r.text(&out)
	}
	_, err := out.WriteTo(w)
	return err
}

func (r Report) summary(escape func(string) string) string {
	var counts []string
	for _, verdict := range []Verdict{Same, Differs, Fails, Unchecked} {
		word, n := string(verdict), r.count(verdict)
		if n > 1 {
			word = strings.TrimSuffix(word, "s") // Two differ, and two fail.
		}
		if n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", word))
		}
	}
	dirs := map[string]bool{}
	for _, row := range r.Roots {
		dirs[row.Dir] = true
	}
	what := finding.Plural(len(dirs), "root")
	if len(dirs) < len(r.Roots) {
		what = finding.Plural(len(r.Roots), "plan") + " of " + what
	}
	text := "Rehearsed " + what + ": " + strings.Join(counts, ", ") + "."
	if len(counts) == 0 {
		text = "Rehearsed no root."
	}
	if len(r.NotInBase) > 0 {
		text += " Left out, since the -base checkout lacks them: " + escape(finding.Abridged(r.NotInBase, 10)) + "."
	}
	if len(r.SameProgram) > 0 {
		text += " Left out " + finding.Plural(len(r.SameProgram), "root") + " with the same program on both sides: " +
			escape(finding.Abridged(r.SameProgram, 10)) + "."
		if len(r.Roots) == 0 {
			text += " Choose another program with -from or -to."
		}
	}
	return text
}

// Programs names the move.
func (r Row) Programs() string { return cmp.Or(r.From, "?") + " → " + cmp.Or(r.To, "?") }

// extent says how much was compared.
func (r Row) extent() string {
	if r.Verdict != Same && r.Verdict != Differs {
		return ""
	}
	text := finding.Plural(r.Changes, "change") + " planned"
	if r.Noise > 0 {
		text += ", ignoring values that vary in " + finding.Plural(r.Noise, "place")
	}
	return text
}

// Details has a line for the reason, for each difference and for each note.
func (r Row) Details() []string {
	if r.Reason != "" {
		return append([]string{r.Reason}, r.Notes...)
	}
	return append(r.Lines(), r.Notes...)
}

// Covered says in one line which environment was planned. It is empty if the rehearsal did not get that far.
func (c Coverage) Covered() string {
	var parts []string
	if c.State != "" {
		parts = append(parts, c.State)
	}
	if c.Workspace != "" {
		parts = append(parts, "workspace "+c.Workspace)
	}
	if c.Resources != nil {
		parts = append(parts, finding.Plural(*c.Resources, "resource"))
	}
	if len(c.VariableFiles) > 0 {
		parts = append(parts, "with "+finding.Abridged(c.VariableFiles, 3))
	}
	text := strings.Join(parts, ", ")
	if len(c.OtherWorkspaces) > 0 {
		text += "; other workspaces: " + finding.Abridged(c.OtherWorkspaces, 10)
	}
	return text
}

func (r Report) text(w io.Writer) {
	width := 0
	for _, row := range r.Roots {
		width = max(width, min(len(row.Dir), 50))
	}
	for _, row := range r.Roots {
		line := fmt.Sprintf("%-9s  %-*s  %s", row.Verdict, width, finding.Printable(row.Dir), row.Programs())
		if extent := row.extent(); extent != "" {
			line += " (" + extent + ")"
		}
		fmt.Fprintln(w, line)
		for _, detail := range append(row.Details(), row.Covered()) {
			if detail != "" {
				fmt.Fprintf(w, "%13s%s\n", "", finding.Printable(detail))
			}
		}
	}
	fmt.Fprintf(w, "\n%s\n", r.summary(finding.Printable))
	for _, fault := range r.Faults {
		fmt.Fprintln(w, finding.Printable(fault))
	}
}

// markdown puts the roots that need a person first, so that they are the last to be left out.
func (r Report) markdown(w *bytes.Buffer) {
	fmt.Fprintf(w, "%s\n### OpenTofu rehearsal\n\n%s\n\n", markdownMarker, r.summary(finding.MarkdownText))
	if len(r.Faults) > 0 {
		fmt.Fprintf(w, "**%s**\n\n", finding.MarkdownText(strings.Join(r.Faults[:min(len(r.Faults), 20)], " ")))
	}
	if len(r.Roots) > 0 {
		w.WriteString("| Verdict | Root | Programs | Covered | Details |\n|---|---|---|---|---|\n")
	}
	rows := slices.SortedStableFunc(slices.Values(r.Roots), func(a, b Row) int {
		return slices.Index(WorstFirst, a.Verdict) - slices.Index(WorstFirst, b.Verdict)
	})
	for i, row := range rows {
		details := row.Details()
		if extent := row.extent(); extent != "" {
			details = append(details, extent)
		}
		for i := range details {
			details[i] = finding.MarkdownText(details[i])
		}
		line := fmt.Sprintf("| %s | %s | %s | %s | %s |\n", row.Verdict, finding.MarkdownText(row.Dir),
			finding.MarkdownText(row.Programs()),
			finding.MarkdownText(row.Covered()), strings.Join(details, "<br>"))
		if w.Len()+len(line) > finding.MarkdownBudget {
			fmt.Fprintf(w, "\n%s left out, to fit a comment. Run `tofuw rehearse` to see all.\n",
				finding.Plural(len(rows)-i, "root"))
			return
		}
		w.WriteString(line)
	}
}
