package preflight

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tofuw/internal/config"
	"tofuw/internal/conformance"
	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
	"tofuw/internal/testtools"
)

func analyseFiles(t *testing.T, files ...string) *Analysis {
	t.Helper()
	dir := t.TempDir()
	testtools.Write(t, dir, files...)
	loaded := config.NewLoader(Scan, memo.Open("")).Load(config.Request{Dir: dir, DataDir: dir, TestDir: dir + "/tests"})
	return Analyze(loaded, func(string) string { return "" }, nil)
}

func on(version string) Target {
	v, _ := release.Parse(version)
	return Target{Release: v, Today: time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)}
}

func describe(findings []finding.Finding) string {
	var parts []string
	for _, f := range findings {
		if f.Severity > finding.Note && !f.Brief {
			parts = append(parts, fmt.Sprintf("%s %s:%d", f.Severity, f.Rule, f.Place.Line))
		}
	}
	return strings.Join(parts, ", ")
}

func TestTheTableIsWellFormed(t *testing.T) {
	rows := strings.Split(strings.TrimSpace(supportTable), "\n")
	if !slices.IsSorted(rows) {
		t.Error("support.tsv is not sorted; run LC_ALL=C sort on it")
	}
	listed := 1 // The header.
	for _, rule := range Rules {
		rule.Accepts.Set()
		for row := range rule.Table() {
			listed++
			if set := row.Accepts.Set(); !slices.IsSorted(set) {
				t.Errorf("%s %s: %q is out of order", rule.ID, row.Name, row.Accepts)
			}
		}
		if rule.ID != "" && (rule.What == "" || rule.Effect == Refused && rule.Stage == 0 || rule.Effect%Advisory != Refused && rule.Fix == "") {
			t.Errorf("%s lacks its text or stage", rule.ID)
		}
	}
	if listed != len(rows) {
		t.Errorf("%d of %d rows belong to a rule", listed, len(rows))
	}
}

// TestPatchLevels covers the floors that come from changelogs, and so have no recorded case.
func TestPatchLevels(t *testing.T) {
	const local = "terraform {\n  required_providers {\n    local = { source = \"hashicorp/local\" }\n  }\n}\n"
	for source, wants := range map[string]map[string]string{
		"terraform {\n  backend \"gcs\" {\n    universe_domain = \"a\"\n  }\n}\n": {"1.11.4": "error backend-argument:3", "1.11.5": ""},
		local + "import {\n  to = a_b.c\n  id = provider::local::f()\n}\n": {
			"1.10.9": "error provider-function-in-import:8", "1.10.10": "", "1.11.5": "error provider-function-in-import:8", "1.11.6": "",
		},
		local + "import {\n  to = local_file.c\n  id = provider::local::f()\n}\nresource \"local_file\" \"c\" {}\n": {"1.11.5": "warning provider-function-in-import:8"},
		local + "output \"a\" {\n  value = (provider::local::f())\n}\n":                                             {"1.10.6": "error provider-function-in-parentheses:7", "1.10.7": ""},
		"resource \"a_b\" \"c\" {\n  lifecycle {\n    destroy = false\n  }\n}\n":                                    {"1.12.3": "warning lifecycle-destroy-saved-plan:3", "1.12.4": ""},
		"language {\n  compatible_with {}\n}\n":                                                                     {"1.12.6": "error language-without-opentofu:2", "1.12.7": "warning language-without-opentofu:2"},
		"language {\n  experiments = [symbol_libraries]\n}\n":                                                       {"1.12.6": "error language-experiment:2", "1.13.0": ""},
		"action \"a\" \"b\" {}\n": {"1.13.9": "error action-block:1", "1.14.0": "warning action-block:1"},
	} {
		analysis := analyseFiles(t, "main.tf", source)
		for version, want := range wants {
			if got := describe(analysis.Check(on(version))); got != want {
				t.Errorf("on %s:\n%sgot %q, want %q", version, source, got, want)
			}
		}
	}
}

func TestRunsOnKeepsTestsApart(t *testing.T) {
	analysis := analyseFiles(t,
		"main.tf", "removed {\n  from = a_b.c\n}\n",
		"tests/a.tftest.hcl", "mock_provider \"a\" {}\nrun \"a\" {\n  module {\n    source = \"./setup\"\n  }\n}\n",
		"setup/main.tf", "variable \"a\" {\n  ephemeral = true\n}\n")
	for version, want := range map[string][2]bool{"1.6.3": {false, false}, "1.7.0": {true, false}, "1.10.10": {true, false}, "1.11.0": {true, true}} {
		if runs, testsRun := analysis.RunsOn(on(version).Release); [2]bool{runs, testsRun} != want {
			t.Errorf("on %s it runs: %t, and its tests: %t; want %v", version, runs, testsRun, want)
		}
	}
}

func TestSupportNote(t *testing.T) {
	analysis := analyseFiles(t, "main.tf", "")
	later, arm := on("1.12.6"), on("1.13.1")
	later.Today, arm.Platform = time.Date(2027, 2, 2, 0, 0, 0, 0, time.UTC), release.Platform{OS: "linux", Arch: "arm"}
	for want, target := range map[string]Target{
		"": on("1.12.6"), "OpenTofu 1.12.6 is out of support": later, "OpenTofu 1.13.1 is of the last line that is built for linux_arm": arm,
		"OpenTofu 1.12.5 lacks 2 security updates that 1.12.6 has": on("1.12.5"),
	} {
		var titles []string
		for _, f := range analysis.Check(target) {
			titles = append(titles, f.Title)
		}
		if got := strings.Join(titles, "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFilesAsPeopleSaveThemGiveTheSameFindings(t *testing.T) {
	cases, err := conformance.Cases()
	testtools.Must(t, err)
	for _, c := range cases {
		var clean, saved []string
		for _, file := range c.Files {
			text := strings.ReplaceAll(string(file.Data), "\n", "\r\n")
			if strings.HasSuffix(file.Name, ".tf") {
				text = "\ufeff" + text + "\r\n# caf\xe9"
			}
			clean, saved = append(clean, file.Name, string(file.Data)), append(saved, file.Name, text)
		}
		a, b := analyseFiles(t, clean...), analyseFiles(t, saved...)
		for _, target := range []Target{on("1.6.3"), on("1.13.1")} {
			if want, got := describe(a.Check(target)), describe(b.Check(target)); got != want {
				t.Errorf("%s: got %q, want %q", c.Name, got, want)
			}
		}
	}
}

// TestFixesChangeOnlyWhatTheyMust builds files from pieces whose fixed form is known, in random order and line ends.
func TestFixesChangeOnlyWhatTheyMust(t *testing.T) {
	pieces := [][2]string{
		{"# convert(a, string) é\n\n", "# convert(a, string) é\n\n"},
		{"locals {\n\ta = \"${convert(convert(1 , number),string)}\"   # x\n}\n", "locals {\n\ta = \"${tostring(tonumber(1))}\"   # x\n}\n"},
		{"locals { a = core::convert((true), bool) }\n", "locals { a = tobool((true)) }\n"},
		{"locals {\n  a = convert(\n    1, # why\n    string\n  )\n}\n", "locals {\n  a = tostring(\n    1, # why\n    \n  )\n}\n"},
		{"locals {\n  a = convert(\n    1,\n    string,\n  )\n}\n", "locals {\n  a = tostring(\n    1,\n  )\n}\n"},
		{"locals {\n  a = convert([], list(string))\n}\n", "locals {\n  a = convert([], list(string))\n}\n"},
		{"variable \"a\" {\n  deprecated = core::upper(\"x\") # why\n}\n", "variable \"a\" {\n  # why\n}\n"},
		{"variable \"a\" {\n  deprecated = <<E\nx\nE\n  default=1\n}\n", "variable \"a\" {\n  default=1\n}\n"},
		{"moved {\n  from = module.m[0].resource.a_b.c\n  to = resource.a_b.d\n}\n", "moved {\n  from = module.m[0].a_b.c\n  to = a_b.d\n}\n"},
		{"output \"a\" {\n  type = string\n}\n", "output \"a\" {\n  type = string\n}\n"},
	}
	random := rand.New(rand.NewPCG(3, 3))
	for range 200 {
		start, lineEnd := []string{"", "\ufeff"}[random.IntN(2)], []string{"\n", "\r\n"}[random.IntN(2)]
		before, want := start, start
		for range 1 + random.IntN(6) {
			piece := pieces[random.IntN(len(pieces))]
			before, want = before+strings.ReplaceAll(piece[0], "\n", lineEnd), want+strings.ReplaceAll(piece[1], "\n", lineEnd)
		}
		for _, source := range []string{before, want} { // The second time, nothing changes.
			repairs, err := Repairs(analyseFiles(t, "main.tf", source).Check(on("1.6.3")), false)
			testtools.Must(t, err)
			got := source
			for _, repair := range repairs {
				got = string(repair.After)
			}
			if got != want {
				t.Fatalf("%q became\n%q, want\n%q", source, got, want)
			}
		}
	}
}

// FuzzScan feeds the walker directly, without the recovery that surrounds it in the loader.
func FuzzScan(f *testing.F) {
	cases, err := conformance.Cases()
	testtools.Must(f, err)
	for _, c := range cases {
		for _, file := range c.Files {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		for form, kinds := range map[syntax.Form][]config.Kind{
			syntax.Native: {config.OverrideFile, config.TestFile, config.BackendFile}, syntax.JSON: {config.ModuleFile, config.TestFile}, syntax.Template: {config.TemplateFile},
		} {
			file := syntax.Parse(source, form)
			for _, kind := range kinds {
				for _, sighting := range config.Extract(file, kind, Scan).Sightings {
					if sighting.Span.Line < 1 || sighting.Span.Column < 1 {
						t.Fatalf("%s is marked at %+v", Rules[sighting.Row].ID, sighting.Span)
					}
					if _, err := repairFile(source, []finding.Finding{{Edits: sighting.Edits}}); len(sighting.Edits) > 0 && err != nil {
						t.Fatalf("%s: %v", Rules[sighting.Row].ID, err)
					}
				}
			}
		}
	})
}
