package preflight

import (
	_ "embed"
	"iter"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/release"
)

// bugsTable has a row for each known bug. Its header explains the columns.
//
//go:embed bugs.tsv
var bugsTable string

// response is what tofuw does about a bug that a root is exposed to.
type response string

const (
	// stop refuses the bug's commands where the exposure is certain, and otherwise warns.
	stop response = "stop"
	warn response = "warn"
	// note joins the note on support, and changes no verdict.
	note response = "note"
	// leaveToRule is for a bug that the rule of the same ID finds and reports.
	leaveToRule response = "rule"
	// onlyList is for a bug whose command tofuw must add nothing to.
	onlyList response = "list"
)

// bug is one row of bugs.tsv. Its cells stay text, since a command looks at very few of them.
type bug struct {
	id       string
	releases release.Set
	response response

	commands, exposure, confirmed, source, what, workaround string
}

// bugs is the whole table, for commands that judge many roots or releases.
func bugs() iter.Seq[bug] { return slices.Values(parsedBugs()) }

var parsedBugs = sync.OnceValue(func() []bug { return slices.Collect(bugsMentioning("")) })

// blockingBugs is those that leave an exposed root no way to a plan.
var blockingBugs = sync.OnceValue(func() []bug {
	return slices.DeleteFunc(slices.Collect(bugs()), func(b bug) bool { return b.response != stop || !b.hitsEveryRun() })
})

// bugsMentioning skips the rows that do not have the word, so that a command parses little of the table.
func bugsMentioning(word string) iter.Seq[bug] {
	return func(yield func(bug) bool) {
		for line := range strings.Lines(bugsTable) {
			if line[0] != '#' && strings.Contains(line, word) && !yield(parseBug(strings.TrimSpace(line))) {
				return
			}
		}
	}
}

func parseBug(row string) bug {
	next := func() (cell string) {
		cell, row, _ = strings.Cut(row, "\t")
		if cell == "-" {
			return ""
		}
		return cell
	}
	return bug{
		id: next(), releases: release.Spec(next()).Set(), response: response(next()), commands: next(), exposure: next(),
		confirmed: next(), source: next(), what: next(), workaround: next(),
	}
}

// title also starts the sentences of KnownBugs. That is how pin recognises a finding that they repeat.
func (b bug) title(v release.Version) string {
	return "OpenTofu " + v.String() + " has a known bug: " + b.what
}

// givesFinding reports whether a root that is exposed to the bug is told so in a finding.
func (b bug) givesFinding() bool { return b.response == stop || b.response == warn }

// fixed is the releases that do not have the bug.
func (b bug) fixed() release.Set { return release.All().Without(b.releases) }

// fix names the first release after v that does not have the bug, and how to do without that.
func (b bug) fix(v release.Version) string {
	text := "No release is known to fix it."
	if next, found := b.fixed().Next(v); found {
		text = "Fixed in " + next.String() + "."
	}
	return strings.TrimSpace(text + " " + b.workaround)
}

// hits reports whether the call is one of the bug's commands, each of which is a command and at most one flag.
func (b bug) hits(call *cmdline.Call) bool {
	for command := range strings.SplitSeq(b.commands, ", ") {
		name, flag, _ := strings.Cut(command, " -")
		if name == "" || name != string(call.Command) {
			continue
		}
		flag, off := strings.CutSuffix(flag, "=false")
		// -backend=false leaves out so much of init that a row has to name it.
		if flag == "" && !call.Is("backend", false) || call.Has(flag) && call.Is(flag, false) == off {
			return true
		}
	}
	return false
}

// hitsEveryRun reports whether the bug stands between an exposed root and any plan.
func (b bug) hitsEveryRun() bool {
	return b.hits(&cmdline.Call{Command: cmdline.Init}) || b.hits(&cmdline.Call{Command: cmdline.Plan})
}

// BugsOf lists the IDs of the bugs that a release is known to have, whatever a configuration is exposed to.
func BugsOf(v release.Version) []string {
	var ids []string
	for b := range bugs() {
		if surelyLacks(v, b.fixed()) {
			ids = append(ids, b.id)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// RuleIDs lists, in order, every ID that a finding can have.
func RuleIDs() []string {
	var ids []string
	for _, rule := range Rules {
		if !rule.isClue() {
			ids = append(ids, rule.ID)
		}
	}
	for b := range bugs() {
		if b.givesFinding() {
			ids = append(ids, b.id)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// bugRules gives the known bugs of one ID the form of rules, for the formats that describe each rule.
func bugRules(id string) (rules []*Rule) {
	for b := range bugs() {
		if b.id == id && b.response != leaveToRule {
			rules = append(rules, &Rule{ID: id, Effect: Differs, What: "On some releases, " + b.what, Fix: b.workaround})
		}
	}
	return rules
}
