// Package finding holds what a check reports, and writes it in each format.
package finding

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/syntax"
)

// Severity says what a finding means for the run.
type Severity uint8

const (
	// Note is background, and fails nothing even in strict mode.
	Note Severity = iota
	// Warning is something that may fail, will fail later, or runs differently.
	Warning
	// Error is something that certainly fails.
	Error
)

func (s Severity) String() string { return [...]string{"note", "warning", "error"}[s] }

// Place is where something is written. Without a line, File is a label such as "the command line".
type Place struct {
	File string
	syntax.Span
	// Private keeps the source line out of reports, for files that are likely to hold secrets.
	Private bool
	// CachePath is the real path of a file in the module cache. File then names the module's source and the file in it.
	CachePath string
}

// WholeFile is the place of a finding about a file as such.
func WholeFile(path string) Place { return Place{File: path, Span: syntax.Span{Line: 1, Column: 1}} }

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return filepath.ToSlash(p.File) + ":" + strconv.Itoa(p.Line)
}

// Edit replaces Old, which starts at a byte offset, with New.
type Edit struct {
	Offset   int
	Old, New string
}

// Finding is one thing that goes wrong, or differently, on one release.
type Finding struct {
	Rule     string
	Severity Severity
	Place    Place
	// Release is what was judged: a version, or Terraform.
	Release string
	// Subject is what the finding names, such as an argument. It tells apart the findings of one rule at one place.
	Subject string
	// Title says what goes wrong, Detail when and why, Accepts on which releases it does not.
	Title, Detail, Accepts string
	Fix                    string
	// Headline is Title for a table in which the release stands beside it. It is empty if Title will do.
	Headline string
	// Brief asks for one line where a format has the choice.
	Brief bool
	// Edits is the mechanical fix, if there is one. Unsafe marks one that can change the meaning.
	Edits  []Edit
	Unsafe bool

	// Module is set for a place in a downloaded module, and Call is the block in the user's own files that leads to it.
	Module Module
	Call   Place
	// Roots is set in a report, where many root modules can share one finding.
	Roots []Affected
	// Known is set for a finding that the baseline has too. Such a finding never fails a check.
	Known bool
}

// IsFixable reports whether the finding has a mechanical fix that may be made. unsafe allows one that can change the meaning.
func (f *Finding) IsFixable(unsafe bool) bool { return len(f.Edits) > 0 && (unsafe || !f.Unsafe) }

// Module is the call that downloaded a module. Source has no credentials in it.
type Module struct {
	Address string `json:"address"`
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
}

func (m Module) String() string {
	return "In " + m.Address + ", downloaded from " + strings.TrimSpace(m.Source+" "+m.Version) + "."
}

// Affected is a root module that has a finding, and the release that it was judged on.
type Affected struct{ Dir, Release string }

// RuleHelp is what a rule is about, and how its findings are fixed, as whole sentences.
type RuleHelp struct{ About, Fixes []string }

// byPlace orders findings by place, those with no place in a file last. It gives 0 for two that say the same thing.
func byPlace(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(min(b.Place.Line, 1), min(a.Place.Line, 1)), cmp.Compare(a.Place.File, b.Place.File),
		cmp.Compare(a.Place.Line, b.Place.Line), cmp.Compare(a.Place.Column, b.Place.Column),
		cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
}

func byPlaceAndSeverity(a, b Finding) int {
	return cmp.Or(byPlace(a, b), cmp.Compare(b.Severity, a.Severity))
}

// Sorted orders one root's findings by place, and keeps the most severe of those that say the same thing.
func Sorted(findings []Finding) []Finding {
	slices.SortStableFunc(findings, byPlaceAndSeverity)
	return slices.CompactFunc(findings, func(a, b Finding) bool { return byPlace(a, b) == 0 })
}

// Merged orders the findings of many roots by place, and makes one of those that several share.
// A rule that oncePerRelease picks gets one finding for each release, wherever it was found.
func Merged(findings []Finding, oncePerRelease func(rule string) bool) []Finding {
	type identity struct {
		rule, subject string
		severity      Severity
		place         Place
	}
	slices.SortStableFunc(findings, byPlaceAndSeverity)
	var merged []Finding
	index := map[identity]int{}
	for _, f := range findings {
		key := identity{f.Rule, f.Subject, f.Severity, f.Place}
		if oncePerRelease(f.Rule) {
			key.subject, key.place = f.Title, Place{} // The title names the release.
		}
		if i, seen := index[key]; seen {
			merged[i].Roots = append(merged[i].Roots, f.Roots...)
		} else {
			f.Roots = slices.Clone(f.Roots)
			index[key] = len(merged)
			merged = append(merged, f)
		}
	}
	for i := range merged {
		slices.SortStableFunc(merged[i].Roots, func(a, b Affected) int { return cmp.Compare(a.Dir, b.Dir) })
		merged[i].Roots = slices.Compact(merged[i].Roots)
	}
	return merged
}

// Where returns the findings that meet a condition.
func Where(findings []Finding, wanted func(*Finding) bool) []Finding {
	var chosen []Finding
	for i := range findings {
		if wanted(&findings[i]) {
			chosen = append(chosen, findings[i])
		}
	}
	return chosen
}

// Errors returns the findings that are errors.
func Errors(findings []Finding) []Finding {
	return Where(findings, func(f *Finding) bool { return f.Severity == Error })
}

// Abridged lists the first few names, and counts the rest.
func Abridged(names []string, most int) string {
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(names, ", ")
}

// Count returns how many findings have the severity, leaving out those that the baseline knows.
func Count(findings []Finding, severity Severity) int {
	n := 0
	for i := range findings {
		if findings[i].Severity == severity && !findings[i].Known {
			n++
		}
	}
	return n
}

// Plural counts things in words: "1 error", "2 errors".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Sentences puts an error's lines, which are its cause and its remedy, on one line.
func Sentences(err error) string {
	return strings.NewReplacer(":\n  ", ": ", "\n  ", "; ", "\n", ". ").Replace(err.Error())
}

// StoppedTheCheck reports whether the finding is about a file, a directory or a pin that could not be checked at all.
func (f *Finding) StoppedTheCheck() bool { return f.Rule == Unreadable || f.Rule == Unavailable }

// FirstUnchecked names the first file, directory or pin that could not be read, unless the baseline has it.
func FirstUnchecked(findings []Finding) error {
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.StoppedTheCheck() && !f.Known }); i >= 0 {
		return fmt.Errorf("could not check %s: %s", findings[i].Place, findings[i].Title)
	}
	return nil
}
