package finding

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

// Format is a way to write a report.
type Format string

// The formats.
const (
	AsText     Format = "text"
	AsJSON     Format = "json"
	AsSARIF    Format = "sarif"
	AsGitHub   Format = "github"
	AsMarkdown Format = "markdown"
)

// Formats lists them.
var Formats = []Format{AsText, AsJSON, AsSARIF, AsGitHub, AsMarkdown}

// Report is the outcome of tofuw preflight.
type Report struct {
	Roots    []Root
	Findings []Finding
	// Lines is set when every line was judged.
	Lines []Line
	// Colour is for text. Base is the way from the repository's top to the working directory, for GitHub and SARIF.
	Colour bool
	Base   string
}

// Root is a root module that was checked.
type Root struct {
	Dir     string `json:"dir"`
	Release string `json:"release,omitempty"`
	// Unchecked is the module calls whose files were not at hand.
	Unchecked []string `json:"unchecked_modules,omitempty"`
}

// Line says whether a minor line can run the configuration.
type Line struct {
	Line    string `json:"line"`
	Release string `json:"release"`
	Runs    bool   `json:"runs"`
	// HeldBackBy has one "rule at place" for each error.
	HeldBackBy []string `json:"held_back_by"`
	Warnings   int      `json:"warnings"`
}

// Unreadable is the rule of a finding about a file that could not be checked.
const Unreadable = "unreadable"

// Incomplete reports whether something could not be checked.
func (r *Report) Incomplete() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Rule == Unreadable })
}

// Write writes the report in a format.
func (r *Report) Write(w io.Writer, format Format) error {
	out := bufio.NewWriter(w)
	var err error
	switch format {
	case AsText:
		err = r.text(out)
	case AsJSON:
		err = WriteJSON(out, r.json())
	case AsSARIF:
		err = WriteJSON(out, r.sarif())
	case AsGitHub:
		r.github(out)
	case AsMarkdown:
		r.markdown(out)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// WriteJSON writes any of tofuw's JSON documents.
func WriteJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func (r *Report) summary() string {
	var releases []string
	unchecked := 0
	for _, root := range r.Roots {
		if unchecked += len(root.Unchecked); root.Release != "" && !slices.Contains(releases, root.Release) {
			releases = append(releases, root.Release)
		}
	}
	text := "Checked " + Plural(len(r.Roots), "root module")
	if r.Lines == nil {
		if len(releases) > 0 {
			text += " on OpenTofu " + strings.Join(releases, ", ")
		}
		text += ": " + Plural(Count(r.Findings, Error), "error") + ", " + Plural(Count(r.Findings, Warning), "warning")
	}
	if unchecked > 0 {
		text += ". " + Plural(unchecked, "module call") + " could not be followed; run init first to include downloaded modules"
	}
	return text + "."
}

func (l Line) verdict() (runs, why string) {
	if l.Runs {
		if l.Warnings > 0 {
			why = Plural(l.Warnings, "warning")
		}
		return "yes", why
	}
	const shown = 2
	why = strings.Join(l.HeldBackBy[:min(shown, len(l.HeldBackBy))], ", ")
	if len(l.HeldBackBy) > shown {
		why += fmt.Sprintf(" and %d more", len(l.HeldBackBy)-shown)
	}
	return "no", why
}

// listed is the findings that text and Markdown spell out: beside the table of lines, only what has no release.
func (r *Report) listed() []Finding {
	if r.Lines == nil {
		return r.Findings
	}
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Release != "" && f.Release != Terraform })
}

// Terraform is the Release of a finding about Terraform.
const Terraform = "terraform"

func (r *Report) text(w io.Writer) error {
	text := Text{Colour: r.Colour}
	for _, f := range r.listed() {
		text.Write(w, &f)
	}
	if r.Lines != nil {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "LINE\tRELEASE\tRUNS\tHELD BACK BY")
		for _, line := range r.Lines {
			runs, why := line.verdict()
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", line.Line, line.Release, runs, Printable(why))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(w, r.summary())
	return err
}

type jsonReport struct {
	Roots    []Root        `json:"roots"`
	Lines    []Line        `json:"lines,omitempty"`
	Findings []jsonFinding `json:"findings"`
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
}

type jsonFinding struct {
	Rule     string `json:"rule"`
	Severity string `json:"severity"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Release  string `json:"release,omitempty"`
	Message  string `json:"message"`
	Detail   string `json:"detail,omitempty"`
	Accepts  string `json:"accepted_by,omitempty"`
	Fix      string `json:"fix,omitempty"`
	Fixable  string `json:"fixable,omitempty"`
}

func (r *Report) json() jsonReport {
	report := jsonReport{
		Roots: append([]Root{}, r.Roots...), Lines: r.Lines, Findings: []jsonFinding{}, Errors: Count(r.Findings, Error), Warnings: Count(r.Findings, Warning),
	}
	for _, f := range r.Findings {
		entry := jsonFinding{
			Rule: f.Rule, Severity: f.Severity.String(), File: filepath.ToSlash(f.Place.File), Line: f.Place.Line, Column: f.Place.Column,
			Release: f.Release, Message: f.Title, Detail: f.Detail, Accepts: f.Accepts, Fix: f.Fix,
		}
		if len(f.Edits) > 0 {
			if entry.Fixable = "safe"; f.Unsafe {
				entry.Fixable = "unsafe"
			}
		}
		report.Findings = append(report.Findings, entry)
	}
	return report
}
