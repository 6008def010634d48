package finding

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// MarkdownMarker starts every Markdown report, so that a job can find its own comment again and edit it.
const MarkdownMarker = "<!-- tofuw-preflight -->"

// markdownBudget leaves room below GitHub's limit of 65,536 characters for a comment.
const markdownBudget = 60_000

// markdownText turns whatever Markdown or HTML could act on into character references.
func markdownText(text string) string {
	var out strings.Builder
	previous := ' '
	for _, r := range Printable(text) {
		switch {
		case r == '@' || r == '#':
			fmt.Fprintf(&out, "&#%d;&#8203;", r) // The invisible space stops a mention or a reference.
		case strings.ContainsRune("\\`*[]<>&|~$!", r), r == '_' && !unicode.IsLetter(previous), r == '/' && previous == ':', r == '.' && previous == 'w':
			fmt.Fprintf(&out, "&#%d;", r)
		default:
			out.WriteRune(r)
		}
		previous = r
	}
	return out.String()
}

func (r *Report) markdown(w io.Writer) {
	fmt.Fprintf(w, "%s\n### OpenTofu preflight\n\n%s\n", MarkdownMarker, markdownText(r.summary()))
	if r.Lines != nil {
		fmt.Fprint(w, "\n| Line | Release | Runs | Held back by |\n|---|---|---|---|\n")
		for _, line := range r.Lines {
			runs, why := line.verdict()
			fmt.Fprintf(w, "| %s | %s | %s | %s |\n", line.Line, line.Release, runs, markdownText(why))
		}
	}
	findings := r.listed()
	if len(findings) == 0 {
		return
	}
	fmt.Fprint(w, "\n| Severity | Place | Finding | Rule |\n|---|---|---|---|\n")
	var source excerpts
	budget, left := markdownBudget, len(findings)
	for _, severity := range []Severity{Error, Warning, Note} {
		for _, f := range findings {
			if f.Severity != severity {
				continue
			}
			row := "| " + severity.String() + " | " + markdownText(f.Place.String()) + " | " + markdownText(f.Message())
			if line, ok := source.of(&f); ok {
				row += "<br><code>" + markdownText(line.String()) + "</code>"
			}
			row += " | `" + f.Rule + "` |\n"
			if budget -= len(row); budget < 0 {
				fmt.Fprintf(w, "\n%s left out. Run `tofuw preflight` to see all.\n", Plural(left, "finding"))
				return
			}
			fmt.Fprint(w, row)
			left--
		}
	}
}
