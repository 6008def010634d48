package preflight

import (
	"cmp"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

var playOn = flag.String("play", "", "the `path` of an OpenTofu on which to play the bugs' cases, printing rows for results.tsv")

// bugCase is a conformance case whose steps only set a directory up. The commands of its "then" header follow, in order.
type bugCase struct {
	conformance.Case
	then []string
}

// bugResult is a row of testdata/bugs/results.tsv.
type bugResult struct {
	name, command string
	release       release.Version
	failed        bool
}

func bugCasePaths(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/bugs/*.txtar")
	testtools.Must(t, err)
	return paths
}

func bugCases(t *testing.T) (cases []bugCase) {
	t.Helper()
	for _, path := range bugCasePaths(t) {
		archive, err := txtar.ParseFile(path)
		testtools.Must(t, err)
		c, err := conformance.ParseCase(strings.TrimSuffix(filepath.Base(path), ".txtar"), archive)
		testtools.Must(t, err)
		for i := range c.Env {
			c.Env[i] = strings.ReplaceAll(c.Env[i], `\x20`, " ")
		}
		_, then, _ := strings.Cut(string(archive.Comment), "then: ")
		cases = append(cases, bugCase{c, strings.Split(strings.TrimSpace(then), "; ")})
	}
	return cases
}

func bugResults(t *testing.T) (results []bugResult) {
	t.Helper()
	for line := range strings.Lines(testtools.Read(t, "testdata/bugs/results.tsv")) {
		if cells := strings.Split(line, "\t"); line[0] != '#' {
			results = append(results, bugResult{cells[0], cells[2], conformance.Binary(cells[1]).Version(), cells[3] == "failed"})
		}
	}
	return results
}

func TestTheBugsTableIsWellFormed(t *testing.T) {
	for line := range strings.Lines(bugsTable) {
		if line[0] != '#' && strings.Count(line, "\t") != 8 {
			t.Errorf("this row does not have 9 cells: %s", line)
		}
	}
	keywords := []string{"always", "command", "backend", "argument", "set", "blank", "state"}
	for b := range bugs() {
		set := b.releases
		if !slices.IsSorted(set) || len(slices.Compact(slices.Clone(set))) != len(set) || b.source == "" || b.what == "" {
			t.Errorf("%s: its releases are out of order or touch, or it lacks its source or text", b.id)
		}
		if !slices.Contains([]response{stop, warn, note, leaveToRule, onlyList}, b.response) {
			t.Errorf("%s: %q is no response", b.id, b.response)
		}
		isRule := slices.ContainsFunc(Rules, func(rule *Rule) bool { return rule.ID == b.id })
		if isRule != (b.response == leaveToRule) {
			t.Errorf("%s: a rule has this ID: %t, but the response is %s", b.id, isRule, b.response)
		}
		for condition := range strings.SplitSeq(b.exposure, " + ") {
			keyword, _, _ := strings.Cut(condition, " ")
			named := slices.ContainsFunc(exposureRules, func(rule *Rule) bool { return rule.What == condition })
			if !isRule && named == slices.Contains(keywords, keyword) {
				t.Errorf("%s: %q is not one condition", b.id, condition)
			}
		}
		bad, good, _ := strings.Cut(b.confirmed, "/")
		if bad != "" && !b.releases.Contains(on(bad).Release) || good != "" && b.releases.Contains(on(good).Release) {
			t.Errorf("%s: %s contradicts its releases", b.id, b.confirmed)
		}
	}
}

// TestBugsAgreeWithRealBinaries plays every recorded result through the gate, with no binary.
func TestBugsAgreeWithRealBinaries(t *testing.T) {
	results, stopped := bugResults(t), map[string]bool{}
	for _, c := range bugCases(t) {
		prepare := layOut(t, c.Case)
		told := func(command string, v release.Version) []finding.Finding {
			call, analysis := prepare(strings.Fields(command))
			if slices.ContainsFunc(c.Steps, func(step []string) bool { return step[0] == "apply" }) {
				testtools.Write(t, call.Dir, "terraform.tfstate", "{}")
			}
			run := Run{Call: call, Thorough: call.Command == "init", Stateless: func() bool { return false }}
			findings := analysis.Gate(run, Target{Release: v})
			return finding.Where(findings, func(f *finding.Finding) bool { return f.Rule == c.Rule })
		}
		own := slices.DeleteFunc(slices.Clone(results), func(r bugResult) bool { return r.name != c.Name })
		if len(own) == 0 {
			t.Errorf("%s has no recorded results", c.Name)
		}
		for _, r := range own {
			findings, atInit := told(r.command, r.release), told("init", r.release)
			stops, warned := finding.Count(findings, finding.Error) > 0, len(findings)+len(atInit) > 0
			switch {
			case stops && !r.failed:
				t.Errorf("%+v runs, but is stopped", r)
			case r.failed && !warned:
				t.Errorf("%+v goes unreported", r)
			case warned && (c.NearMiss || !slices.Contains(BugsOf(r.release), c.Rule)):
				t.Errorf("%+v is not exposed, but is warned", r)
			case stops:
				stopped[c.Rule+": "+strings.Replace(r.command, " -auto-approve", "", 1)] = true
			}
		}
	}
	for b := range bugs() {
		for command := range strings.SplitSeq(b.commands, ", ") {
			if b.response == stop && (!stopped[b.id+": "+command] || !strings.Contains(b.confirmed, "/")) {
				t.Errorf("%s may stop %s, but that is not confirmed by a case", b.id, command)
			}
		}
	}
}

// TestPlayBugCases is the maintainer's tool for confirming a row. It does nothing without -play.
func TestPlayBugCases(t *testing.T) {
	if *playOn == "" {
		return
	}
	player, err := conformance.NewPlayer(*playOn, testtools.Need(t, "providers"))
	testtools.Must(t, err)
	for _, c := range bugCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			dir := t.TempDir()
			testtools.Must(t, c.Write(dir))
			setUp, err := player.Play(c.Case, dir)
			testtools.Must(t, err)
			if setUp.Step != "" {
				t.Skipf("this release cannot set the case up: %s", setUp.Error)
			}
			for _, command := range c.then {
				c.Steps = [][]string{strings.Fields(command)}
				result, err := player.Play(c.Case, dir)
				testtools.Must(t, err)
				verdict := "ok"
				if result.Step != "" {
					verdict = "failed"
				}
				fmt.Printf("%s\t%s\t%s\t%s\t%s\n", c.Name, player.Binary, command, verdict, cmp.Or(result.Error, "-"))
			}
		})
	}
}

func TestWhatACommandIsToldOfBugs(t *testing.T) {
	const (
		ephemeral = "ephemeral \"random_password\" \"p\" {\n  length = 9\n}\n"
		locking   = "terraform {\n  backend \"http\" {\n    lock_address = \"http://127.0.0.1:1\"\n  }\n}\n"
		remote    = "terraform {\n  cloud {\n    hostname = \"a\"\n  }\n}\n"
	)
	for _, c := range []struct{ source, version, command, want string }{
		{ephemeral, "1.11.5", "plan -refresh-only", "error refresh-only-ephemeral: Fixed in 1.11.6."},
		{ephemeral, "1.11.5", "init", "warning refresh-only-ephemeral: Fixed in 1.11.6."},
		{ephemeral, "1.11.5", "plan", ""},
		{ephemeral, "1.11.5", "apply -refresh-only saved.tfplan", ""},
		{ephemeral, "1.11.6", "plan -refresh-only", ""},
		{ephemeral + remote, "1.11.5", "plan -refresh-only", ""},
		{"# tofuw:ignore refresh-only-ephemeral\n" + ephemeral, "1.11.5", "init", ""},
		{locking, "1.11.2", "init", "warning http-lock-kept: Fixed in 1.11.3. Or run force-unlock afterwards."},
		{locking, "1.11.2", "plan", ""},
		{locking, "1.10.10", "init", ""},
		{"terraform {\n  backend \"http\" {}\n}\n", "1.11.2", "init", ""},
		{"", "1.12.2", "console -lock=false", "warning console-takes-lock: Fixed in 1.12.3."},
		{"", "1.12.2", "console", ""},
		{"", "1.12.2", "init -lock=false", ""},
	} {
		files := []txtar.File{{Name: "main.tf", Data: []byte(c.source)}}
		call, analysis := layOut(t, conformance.Case{Files: files})(strings.Fields(c.command))
		var got []string
		for _, f := range analysis.gateBugs(Run{Call: call, Thorough: call.Command == "init"}, on(c.version).Release) {
			got = append(got, fmt.Sprintf("%s %s: %s", f.Severity, f.Rule, f.Fix))
		}
		if strings.Join(got, "\n") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestTheFirstApplysBugJoinsTheNoteOnSupport(t *testing.T) {
	const resource = "resource \"terraform_data\" \"a\" {}\n"
	for _, c := range []struct {
		version, fixed string
		files          []string
	}{
		{"1.12.6", "1.12.12", []string{"main.tf", resource}},
		{"1.11.5", "1.12.12", []string{"main.tf", resource}},
		{"1.13.8", "1.13.9", []string{"main.tf", resource}},
		{"1.12.12", "", []string{"main.tf", resource}},
		{"1.9.1", "", []string{"main.tf", resource}},
		{"1.12.6", "", []string{"main.tf", resource, "terraform.tfstate", "{}"}},
		{"1.12.6", "", []string{"main.tf", resource + "terraform {\n  backend \"inmem\" {}\n}\n"}},
	} {
		findings := analyseFiles(t, c.files...).Check(on(c.version))
		if len(findings) != 1 || findings[0].Severity != finding.Note {
			t.Fatalf("%+v: got %+v", c, findings)
		}
		title := findings[0].Title
		if strings.Contains(title, "first apply") != (c.fixed != "") || !strings.Contains(title, c.fixed) {
			t.Errorf("%+v: got %q", c, title)
		}
	}
}

// bugsSection is the known bugs in the manual's page of rules.
func bugsSection() string {
	responses := map[response]string{
		stop: "Stops the command where it is sure to fail, and otherwise warns", warn: "Warns",
		note: "Adds it to the `support` note", leaveToRule: "See its rule above", onlyList: "Only lists it",
	}
	var text strings.Builder
	text.WriteString("\n## Known bugs\n\n`tofuw list` counts these for each release, and `-json` names them. " +
		"\"Confirmed\" gives a release that showed the bug and, after a slash, one that did not. " +
		"The other rows come from changelogs alone. Sources are OpenTofu's pull requests, issues and changelogs.\n\n" +
		"| Rule | Releases | What goes wrong | What tofuw does | Confirmed | Source |\n|---|---|---|---|---|---|\n")
	previous := ""
	for b := range bugs() {
		if b.id != previous {
			what := cell(b.what)
			source := strings.ReplaceAll(b.source, "#", "")
			text.WriteString(tableRow("`"+b.id+"`", b.releases.String(), what, responses[b.response], b.confirmed, source))
		}
		previous = b.id
	}
	return text.String()
}
