// Package preflight says what an OpenTofu release will refuse in a configuration, or run differently.
//
// Scan finds constructs in one file. Analyze looks at them in the whole configuration, and works out for each
// the releases that accept it and the stage that refuses it. Needs, Gate and Check then answer for one release.
package preflight

import (
	_ "embed"
	"iter"
	"slices"
	"sort"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Effect is what a construct does on the releases outside a rule's Accepts.
type Effect uint8

const (
	// Refused constructs fail.
	Refused Effect = iota
	// Differs constructs run, but not as one would expect.
	Differs
	// Changed constructs behave one way inside Accepts and another outside, so a move matters.
	Changed
	// Advisory constructs expose a published vulnerability.
	Advisory
)

// Rule is one row of the rule table. Rows that differ only by syntax or place share an ID.
// A row with no ID reports nothing: it finds clues, which other rows look up.
type Rule struct {
	ID     string
	Effect Effect
	// What names a Refused construct. For the other effects it is a whole sentence.
	// Here and in Fix, {} stands for the name that was found, and {release} for the release.
	What, Fix string
	// Accepts is the OpenTofu releases on which the construct works, and Terraform the versions of that tool,
	// unless support.tsv gives them name by name. Always also stands for "since some version that is not known".
	Accepts, Terraform release.Spec
	Stage              Stage

	traits traits
	steers choiceEffect
	// cause names the construct as the reason for a choice of release, where What does not.
	cause string
	// about describes a setup rule in the manual, where What is mostly its subject.
	about string
	// warnsOnlyIf keeps a warning for the commands that it picks. Check leaves such a row out.
	warnsOnlyIf func(Run) bool
	// on lists the blocks, arguments and functions at which the scanner tries the rule; see triggers.
	on string
	// match decides by what the file shows. examine takes its place if there is more to say than yes or no.
	match   func(*cursor) bool
	examine func(*cursor) answer
	// when decides by what only the whole configuration shows.
	when func(scope, config.Match) certainty
	edit func(*cursor) []finding.Edit
}

type traits uint16

const (
	// lazy constructs fail only when they are evaluated.
	lazy traits = 1 << iota
	// unsure constructs depend on values or schemas, or were not measured: always a warning.
	unsure
	// defect is a crash that any later patch may fix: an error only on known releases.
	defect
	// constraint is a version constraint, which a release does not meet rather than not support.
	constraint
	// onCreation fails only when a resource is created, and so stops a command only where there is no state yet.
	onCreation
	// announced warnings are shown at each command that may fail on them, not only at init.
	announced
	// danger is a risk to data, which plan and apply mention too.
	danger
	// unprompted changes of behaviour are reported even when the previous release is unknown.
	unprompted
	// unsafeFix marks a fix that can change what the configuration means.
	unsafeFix
	// tabled rules take their support from support.tsv.
	tabled
	// perInstance constructs do no harm in a resource or module call that has no instances.
	perInstance
	// standalone fails only where a module that expects a caller is checked on its own.
	standalone
	// rootOnly constructs mean nothing in a called module.
	rootOnly
	// forwarded refusals never stop a command, because OpenTofu's own error is the more helpful.
	forwarded
)

func (r *Rule) is(t traits) bool { return r.traits&t != 0 }

// Rules is the whole table. A match's Row is an index into it.
var Rules = slices.Concat(
	blockRules, staticRules, callRules, encryptionRules, expressionRules, testRules, backendRules, fileRules, commandRules,
	advisoryRules, exposureRules, floorRules, setupRules, unseenRules, providerRules, terraformRules, firstApplyRules,
)

// supportTable has a row for each function, backend argument, region, command and flag that some
// release or Terraform lacks, and for each advisory. What it does not list is never an error,
// apart from a function that isInEveryRelease does not know either. A fifth column, if any, is the fix.
// The rows are sorted bytewise.
//
//go:embed support.tsv
var supportTable string

// Support is one row of support.tsv.
type Support struct {
	Name               string
	Accepts, Terraform release.Spec
	// Fix replaces the rule's, if the row has one.
	Fix string
}

func parseSupport(row string) Support {
	row, _, _ = strings.Cut(row, "\n")
	name, rest, _ := strings.Cut(row, "\t")
	accepts, rest, _ := strings.Cut(rest, "\t")
	terraform, fix, _ := strings.Cut(rest, "\t")
	return Support{Name: name, Accepts: specOf(accepts), Terraform: specOf(terraform), Fix: strings.TrimSpace(fix)}
}

func specOf(cell string) release.Spec {
	cell = strings.TrimSpace(cell)
	switch cell {
	case "none", "no", "-":
		return release.Never
	case "yes":
		return release.Always
	}
	return release.Spec(cell)
}

// rowsFrom returns support.tsv from its first row that starts with prefix, or would.
// It searches the text in place, since building an index would cost every run more than all its look-ups.
func rowsFrom(prefix string) string {
	lineStart := func(offset int) int { return strings.LastIndexByte(supportTable[:offset], '\n') + 1 }
	return supportTable[sort.Search(len(supportTable), func(offset int) bool {
		return supportTable[lineStart(offset):] >= prefix
	}):]
}

// support says where the rule's construct works for one subject.
func (r *Rule) support(subject string) (Support, bool) {
	if !r.is(tabled) {
		return Support{Accepts: r.Accepts, Terraform: r.Terraform}, true
	}
	key := r.ID + "\t" + subject + "\t"
	if row := rowsFrom(key); strings.HasPrefix(row, key) {
		return parseSupport(row[len(r.ID)+1:]), true
	}
	return Support{}, false
}

// Table yields the rule's rows of support.tsv, if it has any.
func (r *Rule) Table() iter.Seq[Support] {
	return func(yield func(Support) bool) {
		for row := range strings.Lines(rowsFrom(r.ID + "\t")) {
			if row, ours := strings.CutPrefix(row, r.ID+"\t"); !ours || !yield(parseSupport(row)) {
				return
			}
		}
	}
}
