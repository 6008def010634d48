package preflight

import (
	"flag"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/memo"
)

var sweep = flag.String("sweep", "",
	"`names` in .tools/bin, with commas, on which to play and record each stop that has no result yet")

// layOut writes a case's files, and returns a function that analyses them for a command line.
func layOut(t *testing.T, c conformance.Case) func(args []string) (*cmdline.Call, *Analysis) {
	t.Helper()
	dir := t.TempDir()
	testtools.Must(t, c.Write(dir))
	getenv := func(name string) string {
		for _, pair := range c.Env {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
	loader := config.NewLoader(Scan, memo.Open(""))
	return func(args []string) (*cmdline.Call, *Analysis) {
		call := cmdline.Parse(args, getenv)
		call.Dir = filepath.Join(dir, call.Dir)
		return &call, Analyze(loader.Load(config.RequestFor(&call, getenv)), getenv, nil)
	}
}

// stopsOf lists the commands that the gate stops, for each case and each of the binaries that has a result for it.
func stopsOf(
	t *testing.T, cases []conformance.Case, record conformance.Record, binaries []conformance.Binary,
) map[conformance.Swept][]string {
	t.Helper()
	stops := map[conformance.Swept][]string{}
	for _, c := range cases {
		prepare, results := layOut(t, c), record.Of(c.Name)
		for _, command := range conformance.Commands {
			call, analysis := prepare(strings.Fields(command))
			for _, result := range results {
				if !slices.Contains(binaries, result.Binary) {
					continue
				}
				findings := analysis.Gate(Run{Call: call, Stateless: func() bool { return false }},
					Target{Release: result.Binary.Version()})
				if key := (conformance.Swept{Case: c.Name, Binary: result.Binary}); finding.Count(findings, finding.Error) > 0 {
					stops[key] = append(stops[key], command)
				}
			}
		}
	}
	return stops
}

// sweepMissing plays the stops that have no result yet, and saves as it goes.
func sweepMissing(t *testing.T, cases []conformance.Case, record conformance.Record, sweeps conformance.Sweeps, path string) {
	t.Helper()
	playerOf := func(path string) conformance.Player {
		player, err := conformance.NewPlayer(path, testtools.Need(t, "providers"))
		testtools.Must(t, err)
		return player
	}
	var others []conformance.Player
	for _, name := range []string{"tofu-1.12.6", "tofu-1.11.5", "tofu-1.9.1", "tofu-1.8.11", "tofu-1.6.3", "terraform"} {
		if path, found := testtools.Find(name); found {
			others = append(others, playerOf(path))
		}
	}
	for name := range strings.SplitSeq(*sweep, ",") {
		sweeper, err := conformance.NewSweeper(playerOf(testtools.Need(t, name)), others, record)
		testtools.Must(t, err)
		stops := stopsOf(t, cases, record, []conformance.Binary{sweeper.Binary})
		var group errgroup.Group
		var saving sync.Mutex
		group.SetLimit(4)
		for _, c := range cases {
			key := conformance.Swept{Case: c.Name, Binary: sweeper.Binary}
			saving.Lock()
			missing := slices.DeleteFunc(stops[key], func(command string) bool {
				_, played := sweeps[key][command]
				return played
			})
			saving.Unlock()
			if len(missing) == 0 {
				continue
			}
			group.Go(func() error {
				outcomes, err := sweeper.Sweep(c, missing)
				if err != nil {
					return err
				}
				saving.Lock()
				defer saving.Unlock()
				sweeps.Add(key, outcomes)
				return sweeps.Save(path)
			})
		}
		testtools.Must(t, group.Wait())
	}
}

// TestEveryStopIsARecordedFailure plays every case under every gated command, with no binary.
func TestEveryStopIsARecordedFailure(t *testing.T) {
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	record, err := conformance.Recorded()
	testtools.Must(t, err)
	path := filepath.Join(testtools.Top(), conformance.SweepFile)
	sweeps, err := conformance.ReadSweeps(path)
	testtools.Must(t, err)
	if *sweep != "" {
		sweepMissing(t, cases, record, sweeps, path)
	}
	var binaries []conformance.Binary
	totals := map[string]int{}
	for key, outcomes := range sweeps {
		totals["played"] += len(outcomes)
		if !slices.Contains(binaries, key.Binary) {
			binaries = append(binaries, key.Binary)
		}
	}
	for _, name := range []conformance.Binary{"tofu-1.9.1", "tofu-1.11.5", "tofu-1.12.6"} {
		if !slices.Contains(binaries, name) {
			t.Errorf("%s has no results for %s", conformance.SweepFile, name)
		}
	}
	notSetUp := regexp.MustCompile(
		`Backend initialization required,|Cloud backend initialization|not installed|` +
			`Inconsistent dependency lock|No value for required variable`)
	for key, commands := range stopsOf(t, cases, record, binaries) {
		for _, command := range commands {
			totals["stopped"]++
			switch refusal, played := sweeps[key][command]; {
			case !played:
				t.Errorf("%s: %s is stopped on %s, but was never played; run this test with -sweep %[3]s", key.Case,
					command, key.Binary)
			case refusal == "":
				t.Errorf("%s: %s runs on %s, but is stopped", key.Case, command, key.Binary)
			case notSetUp.MatchString(refusal):
				// A backend that needs a real service cannot be set up here.
				// The command still has no way to succeed if init is refused too.
				totals["for want of an init that is refused too"]++
				if sweeps[key]["init"] == "" {
					t.Errorf("%s: %s is stopped on %s, but its failure there proves nothing: %s", key.Case, command,
						key.Binary, refusal)
				}
			}
		}
	}
	t.Log("totals:", totals)
}
