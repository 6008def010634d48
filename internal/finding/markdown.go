package finding

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// MarkdownMarker starts every Markdown report, so that a job can find its own comment again and edit it.
const MarkdownMarker = "<!-- tofuw-preflight -->"

// MarkdownBudget leaves room below GitHub's limit of 65,536 characters for a comment.
const MarkdownBudget = 60_000

// MarkdownText turns whatever Markdown or HTML could act on into character references.
func MarkdownText(text string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range Printable(text) {
		switch {
		case r == '@' || r == '#':
			fmt.Fprintf(&out, "&#%d;&#8203;", r) // The invisible space stops a mention or a reference.
		case strings.ContainsRune("\\`*[]<>&|~$!", r), r == '_' && !unicode.IsLetter(previous),
			r == '/' && previous == ':', r == '.' && previous == 'w':
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

func (r *Report) markdown(w io.Writer) {
	fmt.Fprintf(w, "%s\n### OpenTofu preflight\n\n%s\n", MarkdownMarker, MarkdownText(strings.Join(r.summary(), " ")))
	if r.MinorVersions != nil {
		fmt.Fprint(w, "\n| Minor version | Release | Runs | Blocked by |\n|---|---|---|---|\n")
		for _, line := range r.MinorVersions {
			runs, why := line.verdict()
			fmt.Fprintf(w, "| %s | %s | %s | %s |\n", line.MinorVersion, line.Release, runs, MarkdownText(why))
		}
	}
	groups := fold(r.listed(), r.isAbridged())
	if len(groups) == 0 {
		return
	}
	fmt.Fprint(w, "\n| Severity | Place | Finding | Rule |\n|---|---|---|---|\n")
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(b[0].Severity, a[0].Severity) })
	var source excerpts
	budget, left := MarkdownBudget, len(r.listed())
	for _, g := range groups {
		f := &g[0]
		row := "| " + f.Severity.String() + " | " + MarkdownText(f.Place.String()) + " | " + MarkdownText(f.Message())
		if line, ok := source.of(f); ok {
			row += "<br><code>" + MarkdownText(line.String()) + "</code>"
		}
		// One rule with a great many places must leave room for the others.
		row += markdownLines(g.elsewhere(len(r.Roots) > 1, r.isAbridged()), max(MarkdownBudget/(len(groups)+1), 2000))
		row += " | `" + f.Rule + "` |\n"
		budget -= len(row)
		if budget < 0 {
			fmt.Fprintf(w, "\n%s left out, to fit a comment. Run `tofuw preflight -all` to see all.\n", Plural(left, "finding"))
			return
		}
		fmt.Fprint(w, row)
		left -= len(g)
	}
}

// markdownLines appends lines to a cell, as many as there is room for.
func markdownLines(lines []string, room int) string {
	var cell strings.Builder
	for _, line := range lines {
		line = "<br>" + MarkdownText(strings.TrimSpace(line))
		if cell.Len()+len(line) > room {
			return cell.String() + "<br>Further places are left out. Run <code>tofuw preflight -all</code> to see all."
		}
		cell.WriteString(line)
	}
	return cell.String()
}
