// Package preflight says what an OpenTofu release will refuse in a configuration, or run differently.
//
// Scan finds constructs in one file. Analyze puts them in context and yields uses: a construct, the
// releases that accept it, and the stage that refuses it. Needs, Gate and Check then judge the uses.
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
	// Crossing constructs behave one way inside Accepts and another outside, so a move matters.
	Crossing
	// Advisory constructs expose a published vulnerability.
	Advisory
)

// Rule is one row of the rule table. Rows that differ only by syntax or place share an ID.
type Rule struct {
	ID     string
	Effect Effect
	// What names a Refused construct. For the other effects it is a whole sentence.
	// Here and in Fix, {} stands for the subject and {release} for the release.
	What, Fix string
	// Accepts and Terraform say where the construct works, unless support.tsv does so name by name.
	Accepts   release.Spec
	Terraform bool
	Stage     Stage

	traits traits
	// title replaces the usual wording of a refusal.
	title string
	// on lists the triggers that make the scanner look; see triggers.
	on string
	// match narrows a trigger down by what the file shows, and may fill in the sighting.
	match func(*site) bool
	// when decides by what only the whole configuration shows.
	when func(scope, *config.Sighting) certainty
	edit func(*site) []finding.Edit
}

type traits uint16

const (
	// lazy constructs fail only when they are evaluated.
	lazy traits = 1 << iota
	// unsure constructs depend on values or schemas, or were not measured: always a warning.
	unsure
	// defect is a crash that any later patch may mend: an error only on known releases.
	defect
	// steersDown lets the construct hold a directory back on an older release.
	steersDown
	// danger is a risk to data, which plan and apply mention too.
	danger
	// unprompted crossings are mentioned even when the previous release is unknown.
	unprompted
	// unsafeFix can change what the configuration means.
	unsafeFix
	// tabled rules take their support from support.tsv.
	tabled
	// perInstance constructs do no harm in a module that has no instances.
	perInstance
	// rootOnly constructs mean nothing in a called module.
	rootOnly
)

func (r *Rule) is(t traits) bool { return r.traits&t != 0 }

type certainty uint8

const (
	absent certainty = iota
	possible
	certain
)

func certainIf(condition bool, otherwise certainty) certainty {
	if condition {
		return certain
	}
	return otherwise
}

// Rules is the whole table. A sighting's Row is an index into it.
var Rules = slices.Concat(blockRules, encryptionRules, expressionRules, testRules, backendRules, fileRules, commandRules, advisoryRules, setupRules)

// supportTable has a row for each function, backend argument, region, command and flag that some
// release or Terraform lacks, and for each advisory. What it does not list is never an error.
// The rows are sorted bytewise.
//
//go:embed support.tsv
var supportTable string

// Support is one row of support.tsv.
type Support struct {
	Name      string
	Accepts   release.Spec
	Terraform bool
}

func parseSupport(row string) Support {
	row, _, _ = strings.Cut(row, "\n")
	name, rest, _ := strings.Cut(row, "\t")
	accepts, terraform, _ := strings.Cut(rest, "\t")
	if accepts == "none" {
		accepts = string(release.Never)
	}
	return Support{Name: name, Accepts: release.Spec(accepts), Terraform: strings.HasPrefix(terraform, "yes")}
}

// rowsFrom returns support.tsv from its first row that starts with prefix, or would.
// It searches the text in place, since building an index would cost every run more than all its look-ups.
func rowsFrom(prefix string) string {
	lineStart := func(offset int) int { return strings.LastIndexByte(supportTable[:offset], '\n') + 1 }
	return supportTable[sort.Search(len(supportTable), func(offset int) bool { return supportTable[lineStart(offset):] >= prefix }):]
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
