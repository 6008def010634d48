package finding

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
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
	// MinorVersions is set when every minor version was judged.
	MinorVersions []MinorVersionRow
	// Unchanged counts the roots that are left out because they have the same release in the base.
	Unchanged int
	// All has text and Markdown list every place and root, however many roots there are.
	All bool
	// Colour and Width are for text. Base is the way from the repository's top to the working directory,
	// for GitHub and SARIF.
	Colour bool
	Width  int
	Base   string
	// Describe explains a rule, for SARIF.
	Describe func(rule string) RuleHelp
}

// Root is a root module that was checked.
type Root struct {
	Dir     string `json:"dir"`
	Release string `json:"release,omitempty"`
	// From is what runs the root in the base: a release, or Terraform. NoFrom says why that is not known.
	From   string `json:"from,omitempty"`
	NoFrom string `json:"from_unknown,omitempty"`
	// Unchecked says what part of the root was not read.
	// UncheckedModules is the module calls whose files are not downloaded or cannot be found.
	Unchecked        string   `json:"unchecked,omitempty"`
	UncheckedModules []string `json:"unchecked_modules,omitempty"`
	ProvidersUnasked bool     `json:"providers_unasked,omitempty"`
}

// MinorVersionRow says whether a minor version can run the configuration.
type MinorVersionRow struct {
	MinorVersion string `json:"line"`
	Release      string `json:"release"`
	Runs         bool   `json:"runs"`
	// Unchecked is set in place of Runs if nothing blocks the minor version, but some code was not read.
	Unchecked bool `json:"unchecked,omitempty"`
	// BlockedBy has one "rule at place" for each error.
	BlockedBy []string `json:"held_back_by"`
	Warnings  int      `json:"warnings"`
}

// Unreadable is the rule of a finding about a file that could not be checked.
const Unreadable = "unreadable"

// Unavailable is the rule of a finding about a pin that no available release meets, so that its roots could not be checked.
const Unavailable = "version-not-available"

// Incomplete reports whether something could not be checked.
func (r *Report) Incomplete() bool {
	return FirstUnchecked(r.Findings) != nil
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

// Screenful is the most roots that a report for people lists one by one.
const Screenful = 24

func (r *Report) isAbridged() bool { return len(r.Roots) > Screenful && !r.All }

func (r *Report) countRoots(meets func(Root) bool) (n int) {
	for _, root := range r.Roots {
		if meets(root) {
			n++
		}
	}
	return n
}

func isUnchecked(root Root) bool { return root.Unchecked != "" }

// ProvidersUnasked is a summary's sentence on the roots whose providers were not looked up.
func ProvidersUnasked(roots int) string {
	return "Providers not looked up: " + Plural(roots, "root") + ". Add -fetch to check that OpenTofu's registry has them."
}

func (r *Report) summary() []string {
	var releases []string
	for _, root := range r.Roots {
		if root.Release != "" && !slices.Contains(releases, root.Release) {
			releases = append(releases, root.Release)
		}
	}
	text := "Checked " + Plural(len(r.Roots), "root module")
	if r.MinorVersions == nil {
		if len(releases) > 0 {
			text += " on OpenTofu " + Abridged(releases, 8)
		}
		text += ": " + Plural(Count(r.Findings, Error), "error") + ", " + Plural(Count(r.Findings, Warning), "warning")
	}
	if known := len(r.Findings) - len(r.notInBaseline()); known > 0 {
		text += ", and " + Plural(known, "finding") + " that the baseline has"
	}
	sentences := []string{text + "."}
	if n := r.countRoots(isUnchecked); n > 0 {
		sentences = append(sentences,
			"Only partly checked: "+Plural(n, "root")+", since tofuw could not see all of the code or providers.")
	}
	if n := r.countRoots(func(root Root) bool { return root.ProvidersUnasked }); n > 0 {
		sentences = append(sentences, ProvidersUnasked(n))
	}
	if r.Unchanged > 0 {
		sentences = append(sentences,
			"Left out: "+Plural(r.Unchanged, "root")+" whose version is the same in the -base checkout.")
	}
	if i := slices.IndexFunc(r.Roots, func(root Root) bool { return root.NoFrom != "" }); i >= 0 {
		n := r.countRoots(func(root Root) bool { return root.NoFrom != "" })
		sentences = append(sentences, "The version in the -base checkout is unknown for "+Plural(n, "root")+
			", such as "+r.Roots[i].Dir+" ("+r.Roots[i].NoFrom+").")
	}
	return sentences
}

func (r *Report) writeSummary(w io.Writer) {
	for _, sentence := range r.summary() {
		fmt.Fprintln(w, Printable(sentence))
	}
}

func (l MinorVersionRow) verdict() (runs, why string) {
	if l.Warnings > 0 {
		why = Plural(l.Warnings, "warning")
	}
	switch {
	case l.Runs:
		return "yes", why
	case l.Unchecked:
		return "?", why
	}
	return "no", Abridged(l.BlockedBy, 2)
}

// notInBaseline is the findings that the baseline does not have.
func (r *Report) notInBaseline() []Finding {
	return Where(r.Findings, func(f *Finding) bool { return !f.Known })
}

// listed is the findings that text and Markdown spell out: beside the table of minor versions, only what has no release.
func (r *Report) listed() []Finding {
	return Where(r.Findings, func(f *Finding) bool {
		return !f.Known && (r.MinorVersions == nil || f.Release == "" || f.Release == Terraform)
	})
}

// Terraform is the Release of a finding about Terraform.
const Terraform = "terraform"

func (r *Report) text(w io.Writer) error {
	text := Text{Colour: r.Colour, Width: r.Width, Abridged: r.isAbridged()}
	text.WriteFolded(w, r.listed(), len(r.Roots) > 1)
	if r.MinorVersions != nil {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "MINOR\tRELEASE\tRUNS\tBLOCKED BY")
		for _, minor := range r.MinorVersions {
			runs, why := minor.verdict()
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", minor.MinorVersion, minor.Release, runs, Printable(why))
		}
		if err := table.Flush(); err != nil {
			return err
		}
	}
	if r.isAbridged() && len(r.listed()) > 1 {
		fmt.Fprintln(w, "Similar findings are grouped. Add -all to list every place and root.")
	}
	r.writeSummary(w)
	return nil
}

// message is an annotation's text: the finding, its place if the annotation is elsewhere,
// and its roots if the report has several.
func (r *Report) message(f *Finding) string {
	text := f.Message()
	if f.anchor() != f.Place {
		text = f.Place.String() + ": " + text
	}
	if len(r.Roots) > 1 && len(f.Roots) > 0 {
		text += " " + affects(f, r.isAbridged())
	}
	return text
}
