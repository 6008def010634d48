package preflight

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tofuw/internal/config"
	"tofuw/internal/dev/conformance"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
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
		if rule.ID != "" &&
			(rule.What == "" || rule.Effect == Refused && rule.Stage == 0 ||
				(rule.Effect == Differs || rule.Effect == Changed) && rule.Fix == "") {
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
		"terraform {\n  backend \"gcs\" {\n    universe_domain = \"a\"\n  }\n}\n": {"1.11.4": "error backend-argument:3",
			"1.11.5": ""},
		local + "import {\n  to = a_b.c\n  id = provider::local::f()\n}\n": {
			"1.10.9": "error provider-function-in-import:8", "1.10.10": "",
			"1.11.5": "error provider-function-in-import:8", "1.11.6": "",
		},
		local + "import {\n  to = local_file.c\n  id = provider::local::f()\n}\nresource \"local_file\" \"c\" {}\n": {
			"1.11.5": "warning provider-function-in-import:8",
		},
		local + "output \"a\" {\n  value = (provider::local::f())\n}\n": {"1.10.6": "error provider-function-in-parentheses:7",
			"1.10.7": ""},
		"resource \"a_b\" \"c\" {\n  lifecycle {\n" +
			"    destroy = false\n  }\n}\n": {"1.12.3": "warning lifecycle-destroy-saved-plan:3", "1.12.4": ""},
		"language {\n  compatible_with {}\n}\n": {"1.12.6": "error language-without-opentofu:2",
			"1.12.7": "warning language-without-opentofu:2"},
		"language {\n  experiments = [symbol_libraries]\n}\n": {"1.12.6": "error language-experiment:2", "1.13.0": ""},
		"action \"a\" \"b\" {}\n": {"1.13.9": "error action-block:1",
			"1.14.0": "warning action-block:1"},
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
	for version, want := range map[string][2]bool{
		"1.6.3": {false, false}, "1.7.0": {true, false}, "1.10.10": {true, false}, "1.11.0": {true, true},
	} {
		if runs, testsRun := analysis.RunsOn(on(version).Release); [2]bool{runs, testsRun} != want {
			t.Errorf("on %s it runs: %t, and its tests: %t; want %v", version, runs, testsRun, want)
		}
	}
}

func TestAdvisories(t *testing.T) {
	var before release.Version
	for _, v := range release.BuiltIn() {
		for _, name := range Advisories(v) {
			if v.MinorVersion() == before.MinorVersion() && !slices.Contains(Advisories(before), name) {
				t.Errorf("%s lacks the fix for %s, which %s has", v, name, before)
			}
		}
		before = v
	}
	for name, edge := range map[string][2]string{
		"CVE-2024-24790": {"1.7.5", "1.7.6"}, "CVE-2024-45338": {"1.8.7", "1.8.8"}, "GO-2025-3783": {"1.10.5", "1.10.6"},
	} {
		if !slices.Contains(Advisories(on(edge[0]).Release), name) || slices.Contains(Advisories(on(edge[1]).Release), name) {
			t.Errorf("%s is not fixed first in %s", name, edge[1])
		}
	}
}

func TestAdviceNeverEditsADownloadedModule(t *testing.T) {
	analysis := analyseFiles(t,
		"main.tf", "module \"a\" {\n  source = \"example/a/b\"\n}\n",
		"modules/modules.json",
		`{"Modules": [{"Key": "a", "Source": "registry.opentofu.org/example/a/b", "Version": "1.0.0", "Dir": "modules/a"}]}`,
		"modules/a/main.tf", "output \"a\" {\n  type       = string\n  deprecated = \"Old.\"\n}\nremoved {\n  from = a_b.c\n}\n")
	var got []string
	for _, f := range analysis.Check(on("1.9.1")) {
		if !f.Brief {
			got = append(got, fmt.Sprintf("%s %d %s", f.Rule, len(f.Edits), strings.TrimPrefix(f.Fix, downloadedFix)))
		}
	}
	want := []string{
		"output-type 0 .", "deprecated-argument 0 , or another release (1.10 and later).", "removed-without-lifecycle 0 .",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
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
			clean = append(clean, file.Name, string(file.Data))
			saved = append(saved, file.Name, text)
		}
		a, b := analyseFiles(t, clean...), analyseFiles(t, saved...)
		for _, target := range []Target{on("1.6.3"), on("1.13.1")} {
			if want, got := describe(a.Check(target)), describe(b.Check(target)); got != want {
				t.Errorf("%s: got %q, want %q", c.Name, got, want)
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
			syntax.Native: {config.OverrideFile, config.TestFile, config.BackendFile},
			syntax.JSON:   {config.ModuleFile, config.TestFile}, syntax.Template: {config.TemplateFile},
		} {
			file := syntax.Parse(source, form)
			for _, kind := range kinds {
				extracted := config.File{Facts: config.Extract(file, kind, Scan)}
				for match := range extracted.Matches(func(int) bool { return true }) {
					if match.Span.Line < 1 || match.Span.Column < 1 {
						t.Fatalf("%s is marked at %+v", Rules[match.Row].ID, match.Span)
					}
					if _, err := repaired(source, []finding.Finding{{Edits: match.Edits}}); len(match.Edits) > 0 && err != nil {
						t.Fatalf("%s: %v", Rules[match.Row].ID, err)
					}
				}
			}
		}
	})
}

func TestAConstraintIsCalledUnmetOnlyIfTheIndexLacksItToo(t *testing.T) {
	analysis := analyseFiles(t, "main.tofu", "terraform {\n  required_version = \">= 1.90\"\n}\n")
	for newest, want := range map[string]finding.Finding{
		"1.89.2": {Fix: "No release meets this; the newest that tofuw knows is 1.89.2."},
		"1.90.0": {Accepts: "1.90 and later", Fix: "Use a release that meets it, or change it."},
	} {
		errors := finding.Errors(analysis.Check(inYear(2027, "1.9.1", newest)))
		if len(errors) != 1 {
			t.Fatalf("with %s: %+v", newest, errors)
		}
		f := errors[0]
		if f.Accepts != want.Accepts || f.Fix != want.Fix {
			t.Errorf("with %s: accepted by %q, and the fix is %q", newest, f.Accepts, f.Fix)
		}
	}
}
