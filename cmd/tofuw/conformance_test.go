//go:build unix

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
)

// undetected is the refusals that tofuw does not see. docs/preflight.md gives the reasons.
var undetected = []string{"test-override-configured-attribute", "yamldecode-merge-list"}

// onlyWarned is the refusals that depend on values, so that tofuw warns and forwards.
var onlyWarned = []string{
	"function--for-each-without-instances", "function--replace-triggered-by", "provider-terraform-registry-show",
	"issensitive-function--try-last-argument", "issensitive-unknown-count",
	"logical-short-circuit", "logical-short-circuit--validation",
	"merge-null-object", "test-directory-tfvars", "test-run-variables-file-reference",
	"test-run-variables-file-reference--module-default",
	"test-variables-sibling", "tofu-file", "output-sensitive-attribute",
	"function-unknown", "function-unknown--core", // These are certain, but OpenTofu's own error suggests the right name.
}

// notWarned is the differences that no command is told of.
var notWarned = []string{"graph-default-type"}

// notPortable is what Terraform refuses and -portable does not report: a version that is the author's choice,
// a matter of values, or an oddity of one case.
var notPortable = []string{
	"required-version--upper-bound", "test-variables-reference--module-default", "tofu-file", "yamldecode-merge-list",
	"address-resource-prefix--removed", "module-ignore-nested-deprecations--variable",
}

func eachCase(t *testing.T, test func(t *testing.T, c conformance.Case, results conformance.Record)) {
	t.Helper()
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	record, err := conformance.Recorded()
	testtools.Must(t, err)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			results := record.Of(c.Name)
			if len(results) == 0 {
				t.Fatal("the case has no recorded results")
			}
			test(t, c, results)
		})
	}
}

// enter makes the case this process's directory and environment.
func enter(t *testing.T, c conformance.Case) {
	t.Helper()
	t.Chdir(t.TempDir())
	testtools.Must(t, c.Write("."))
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "TF_") || strings.HasPrefix(name, "TOFU") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range c.Env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// pointsAt reports whether a finding is within two lines of one of the case's places.
func pointsAt(c conformance.Case, f finding.Finding) bool {
	if f.Place.Line == 0 {
		return c.At == "command-line" || c.At == "environment"
	}
	return slices.ContainsFunc(append([]string{c.At}, c.Also...), func(place string) bool {
		file, number, _ := strings.Cut(place[strings.LastIndex(place, " ")+1:], ":")
		line, _ := strconv.Atoi(number)
		return filepath.ToSlash(f.Place.File) == file && line-2 <= f.Place.Line && f.Place.Line <= line+2
	})
}

// TestGateAgreesWithRealBinaries plays every case on every recorded release, with no binary.
func TestGateAgreesWithRealBinaries(t *testing.T) {
	totals := map[string]int{}
	count := func(name string, holds bool) {
		if holds {
			totals[name]++
		}
	}
	defer func() { t.Log("totals:", totals) }()
	eachCase(t, func(t *testing.T, c conformance.Case, results conformance.Record) {
		enter(t, c)
		missed, forwarded, warned := false, false, false
		for _, result := range results {
			if result.Binary.IsTerraform() {
				continue
			}
			reported := false
			for _, step := range c.Steps {
				findings, silent := gateStep(t, step, result.Binary.Version())
				if silent {
					break
				}
				stopped := finding.Count(findings, finding.Error) > 0
				reported = reported || slices.ContainsFunc(findings, func(f finding.Finding) bool {
					return f.Severity > finding.Note && pointsAt(c, f)
				})
				if conformance.StepName(step) == result.Step {
					missed, forwarded = missed || !reported, forwarded || !stopped
					count("refusals", true)
					count("reported", reported)
					count("stopped", reported && stopped)
					break
				}
				if stopped && conformance.StepName(step) == c.Harmful {
					break
				}
				if stopped {
					t.Errorf("%s accepts %v, but it is stopped: %+v", result.Binary, step, findings)
				}
			}
			count("accepted", result.Step == "")
			warned = warned || reported && result.Step == ""
		}
		if want := slices.Contains(undetected, c.Name); missed != want {
			t.Errorf("a refusal goes unreported: %t, want %t", missed, want)
		}
		if want := slices.Contains(slices.Concat(undetected, onlyWarned), c.Name); forwarded != want {
			t.Errorf("a refusal is forwarded: %t, want %t", forwarded, want)
		}
		if c.Warns && warned == slices.Contains(notWarned, c.Name) {
			t.Errorf("a difference is reported: %t, want the opposite", warned)
		}
	})
}

func TestPortableAgreesWithTerraform(t *testing.T) {
	eachCase(t, func(t *testing.T, c conformance.Case, results conformance.Record) {
		// The newer cases have no result for 1.16, so that of 1.15 stands in.
		terraform, _ := results.Nearest("terraform-1.16.0-rc2")
		previous, _ := results.Nearest("terraform-1.15.5")
		// -portable speaks for every command, so a case that runs only some cannot contradict it.
		narrowed := slices.ContainsFunc(slices.Concat(c.Steps...), func(arg string) bool {
			return arg == "-backend=false" || arg == "get"
		})
		if c.At == "command-line" || narrowed {
			return
		}
		enter(t, c)
		findings := analyseStep(t, c.Steps[0]).Portable()
		if terraform.Step == "" && finding.Count(findings, finding.Error) > 0 {
			t.Errorf("Terraform accepts it, but: %+v", findings)
		}
		refusal := cmp.Or(terraform.Error, previous.Error)
		if refusal != "" && (len(findings) == 0) != slices.Contains(notPortable, c.Name) {
			t.Errorf("Terraform refuses it (%s), and there are %d findings", refusal, len(findings))
		}
	})
}

// TestSafeFixesLeaveWhatTerraformRuns applies the safe fixes for the oldest release, which calls for the most of them.
func TestSafeFixesLeaveWhatTerraformRuns(t *testing.T) {
	terraform := realPlayers(t, "terraform")[0]
	eachCase(t, func(t *testing.T, c conformance.Case, results conformance.Record) {
		if before, _ := results.Nearest(terraform.Binary); before.Step != "" {
			return
		}
		enter(t, c)
		repairs, err := preflight.Repairs(analyseStep(t, c.Steps[0]).Check(preflight.Target{Release: release.First}), false)
		testtools.Must(t, err)
		if len(repairs) == 0 {
			return
		}
		for _, repair := range repairs {
			testtools.Must(t, os.WriteFile(repair.Path, repair.After, 0o644))
		}
		after, err := terraform.Play(c, ".")
		testtools.Must(t, err)
		if after.Step != "" {
			t.Errorf("after the fix: %+v", after)
		}
	})
}

func realPlayers(t *testing.T, names ...string) []conformance.Player {
	t.Helper()
	var players []conformance.Player
	for _, name := range names {
		player, err := conformance.NewPlayer(testtools.Need(t, name), testtools.Need(t, "providers"))
		testtools.Must(t, err)
		players = append(players, player)
	}
	return players
}

// TestRecordHoldsOnRealBinaries replays a sample of the cases that need no service.
func TestRecordHoldsOnRealBinaries(t *testing.T) {
	t.Parallel()
	players, n := realPlayers(t, "tofu-1.9.1", "tofu-1.11.5", "terraform"), 0
	every := testtools.Pick(20, 5)
	eachCase(t, func(t *testing.T, c conformance.Case, results conformance.Record) {
		n++
		if n%every != 0 || c.AcceptedIf != "" {
			return
		}
		t.Parallel()
		for _, player := range players {
			dir := t.TempDir()
			testtools.Must(t, c.Write(dir))
			got, err := player.Play(c, dir)
			testtools.Must(t, err)
			if want, _ := results.Nearest(player.Binary); got.Step != want.Step {
				t.Errorf("got %+v, recorded %+v", got, want)
			}
		}
	})
}

// TestFixesGetPastRealBinaries fixes each fixable case for each real binary that refused it, and runs it there.
func TestFixesGetPastRealBinaries(t *testing.T) {
	t.Parallel()
	players := realPlayers(t, "tofu-1.9.1", "tofu-1.11.5")
	if _, found := testtools.Find("tofu-1.6.3"); found {
		players = append(players, realPlayers(t, "tofu-1.6.3")...)
	}
	eachCase(t, func(t *testing.T, c conformance.Case, results conformance.Record) {
		for _, player := range players {
			// On 1.6 a removed block is refused whatever it holds.
			before, _ := results.Nearest(player.Binary)
			if !c.Fixable || before.Step == "" || strings.Contains(c.Name, "removed") && player.Binary.Version().Minor == 6 {
				continue
			}
			u := newUser(t).with(c.Env...)
			testtools.Must(t, c.Write(u.dir))
			args := []string{"preflight", "-fix", "-unsafe-fixes", "-opentofu-version", player.Binary.Version().String()}
			u.run(append(args, c.Steps[0][1:]...)...)
			// The second time there is nothing left to fix.
			u.run(append(args, c.Steps[0][1:]...)...).lacks("tofuw: fixed ", "-fix")
			after, err := player.Play(c, u.dir)
			testtools.Must(t, err)
			if after.Step != "" {
				t.Errorf("after the fix: %+v", after)
			}
		}
	})
}
