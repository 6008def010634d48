// Package finding holds what a check reports, and writes it in each format.
package finding

import (
	"cmp"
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
	// Subject tells apart the findings of one rule at one place.
	Subject string
	// Title says what goes wrong, Detail when and why, Accepts on which releases it does not.
	Title, Detail, Accepts string
	Fix                    string
	// Brief asks for one line where a format has the choice.
	Brief bool
	// Edits is the mechanical fix, if there is one. Unsafe marks one that can change the meaning.
	Edits  []Edit
	Unsafe bool
}

// OfFault is the finding about a file that could not be read in full.
func OfFault(path string, fault syntax.Fault) Finding {
	return Finding{Rule: Unreadable, Severity: Error, Place: Place{File: path, Span: fault.Span}, Title: strings.TrimRight(fault.Text, ". "), Brief: !fault.Syntax}
}

// Sorted orders findings by place, and keeps the most severe of those that say the same thing.
// Findings with no place in a file come last.
func Sorted(findings []Finding) []Finding {
	identity := func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(min(b.Place.Line, 1), min(a.Place.Line, 1)), cmp.Compare(a.Place.File, b.Place.File),
			cmp.Compare(a.Place.Line, b.Place.Line), cmp.Compare(a.Place.Column, b.Place.Column),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Subject, b.Subject))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Or(identity(a, b), cmp.Compare(b.Severity, a.Severity)) })
	return slices.CompactFunc(findings, func(a, b Finding) bool { return identity(a, b) == 0 })
}

// Count returns how many findings have the severity.
func Count(findings []Finding, severity Severity) int {
	n := 0
	for i := range findings {
		if findings[i].Severity == severity {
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
