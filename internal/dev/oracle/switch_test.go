//go:build unix

package oracle

import (
	"fmt"
	"sync"
	"testing"

	"tofuw/internal/dev/testtools"
)

// quickSeeds between them have each verdict, a unit, workspaces, -run and each kind of module.
var quickSeeds = map[string][]uint64{newestTerraform: {1, 4, 17, 30}, terraform15: {13, 29}}

const longSeeds = 100

// With -v it prints the counts. To repeat one seed:
//
//	TOFUW_TEST_LONG=1 go test ./internal/dev/oracle -v -run 'Switch/^terraform-1.5.7$/^17$'
func TestVerdictsAgreeWithTheRealSwitch(t *testing.T) {
	for from, seeds := range quickSeeds {
		if testtools.Long() {
			seeds = nil
			for seed := range uint64(longSeeds) {
				seeds = append(seeds, seed)
			}
		}
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			judgeSeeds(t, from, seeds)
		})
	}
}

func judgeSeeds(t *testing.T, from string, seeds []uint64) {
	var mutex sync.Mutex
	counts, total := map[string]int{}, 0
	t.Cleanup(func() {
		t.Logf("%d roots: %d same, %d differs, %d fails, %d unchecked (%d%%)",
			total, counts["same"], counts["differs"], counts["fails"], counts["unchecked"], 100*counts["unchecked"]/max(total, 1))
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := draw(from, seed)
			t.Logf("%+v", s)
			verdict := s.build(t).judge()
			mutex.Lock()
			defer mutex.Unlock()
			counts[verdict]++
			total++
		})
	}
}

// judge rehearses the root, makes the switch, and returns the verdict.
func (w *world) judge() string {
	var got row
	w.writes.Store(0)
	w.onCopy(func() { got = w.rehearseAsTold() })
	if w.writes.Load() > 0 {
		w.Error("the rehearsal wrote state")
	}
	w.Logf("%+v", got)

	old, err := w.nextPlan("")
	if err != nil {
		w.Fatalf("Terraform cannot plan the scenario: %v", err)
	}
	if got.From != "Terraform "+w.planner {
		w.Errorf("the rehearsal came from %s, but the team runs %s", got.From, w.planner)
	}
	switched, err := w.switchedPlan("")
	truth := "same"
	if err != nil {
		truth, switched = "fails", err.Error()
	} else if switched != old {
		truth = "differs"
	}
	if err == nil && got.To != "OpenTofu "+w.planner {
		w.Errorf("the rehearsal tried %s, but the switch runs %s", got.To, w.planner)
	}
	// A rehearsal that was not told where the state is can only refuse, or find what the real state would show too.
	if w.forgetful && (truth == "same" || got.Verdict == "unchecked") {
		truth = "unchecked"
	}
	if got.Verdict != truth {
		w.Errorf("the verdict is %s, but should be %s.\nTerraform: %s\nOpenTofu: %s", got.Verdict, truth, old, switched)
	}
	return got.Verdict
}

func (w *world) rehearseAsTold() row {
	if w.migrated {
		_, _ = w.try("tofuw migrate")
	}
	switch {
	case w.viaRun:
		return w.rehearse(fmt.Sprintf("-run '%[1]s init %s && %[1]s plan'", w.program, w.initArgs))
	case w.forgetful:
		told := w.env
		defer func() { w.env = told }()
		w.env = append(w.env[:len(w.env):len(w.env)], "TF_WORKSPACE=")
	case w.fresh:
		return w.rehearse(w.initArgs + " app")
	}
	return w.rehearse("app")
}
