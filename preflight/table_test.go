package preflight

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

// examples returns the conformance cases, and the configurations in testdata for what no case shows.
func examples(t *testing.T) []conformance.Case {
	t.Helper()
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	paths, err := filepath.Glob("testdata/*.txtar")
	testtools.Must(t, err)
	for _, path := range append(paths, bugCasePaths(t)...) {
		archive, err := txtar.ParseFile(path)
		testtools.Must(t, err)
		c, err := conformance.ParseCase(path, archive)
		testtools.Must(t, err)
		cases = append(cases, c)
	}
	return cases
}

// firedRows returns the rows that give a use or a clue in some example, or a finding that has neither.
func firedRows(t *testing.T) map[*Rule]bool {
	t.Helper()
	fired := map[*Rule]bool{}
	for _, c := range examples(t) {
		prepare := layOut(t, c)
		for _, step := range c.Steps {
			call, analysis := prepare(step)
			for _, u := range slices.Concat(analysis.uses, analysis.commandUses(call, analysis.config[0])) {
				fired[u.rule] = true
			}
			view := analysis.indexedView(analysis.config[0])
			for _, rule := range Rules {
				fired[rule] = fired[rule] || rule.isClue() && len(view.cluesOf(rule)) > 0
			}
			for _, f := range append(analysis.Portable(), analysis.Check(Target{Release: release.First})...) {
				fired[lowFloor] = fired[lowFloor] || f.Rule == lowFloor.ID
				fired[supportRule] = fired[supportRule] || f.Rule == supportRule.ID
			}
		}
	}
	return fired
}

// TestEveryRowAndTriggerFires catches a row that can never apply, and a trigger that is misspelt.
// Each trigger gets a copy of its row for the length of the test, so that one cannot hide another.
func TestEveryRowAndTriggerFires(t *testing.T) {
	table, index := Rules, triggers
	t.Cleanup(func() { Rules, triggers = table, index })
	Rules = slices.Clone(table)
	for _, rule := range table {
		for _, trigger := range rule.triggers() {
			single := *rule
			single.on = trigger
			Rules = append(Rules, &single)
		}
	}
	split := &triggerIndex{expression: [2]map[string][]int{{}, {}}}
	for row, rule := range Rules {
		for _, trigger := range rule.triggers() {
			split.add(trigger, row)
		}
	}
	triggers = func() *triggerIndex { return split }

	fired, silent := firedRows(t), map[string]bool{}
	for _, rule := range Rules {
		if !fired[rule] && rule.Effect != Setup && len(rule.triggers()) <= 1 {
			silent[rule.ID+" ("+rule.What+") "+strings.Join(rule.triggers(), "")] = true
		}
	}
	for _, row := range slices.Sorted(maps.Keys(silent)) {
		t.Errorf("no case or example makes this fire: %s", row)
	}
}

func (r *Rule) triggers() []string {
	if r.on != "call:{}" {
		return strings.Fields(r.on)
	}
	var calls []string
	for function := range r.Table() {
		calls = append(calls, "call:"+function.Name)
	}
	return calls
}
