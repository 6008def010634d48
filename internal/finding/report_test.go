package finding

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/syntax"
)

const hostileName = "a,b: 100%\n::stop::<img>|[x](y).tf"

func hostileReport(t *testing.T) *Report {
	t.Helper()
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", hostileName, "version = \"\x1b[2J ##[error] </code>| @team `y`\", \"https://ci:hunter2@host\"\r\n")
	return &Report{Findings: []Finding{
		{Rule: "r", Severity: Error, Place: Place{File: hostileName, Span: syntax.Span{Line: 1, Column: 1, Length: 72}},
			Title: "{0} *a*\n::error::b"},
		{Rule: "s", Severity: Warning, Place: Place{File: "TF_ENCRYPTION"}, Title: "No file"},
	}}
}

func write(t *testing.T, report *Report, format Format) string {
	t.Helper()
	var out strings.Builder
	testtools.Must(t, report.Write(&out, format))
	return out.String()
}

func TestUsersTextStaysText(t *testing.T) {
	report := hostileReport(t)
	for format, test := range map[Format]struct{ has, lacks []string }{
		AsText: {[]string{`100%\n::stop`, `\x1b[2J`, "https://***@host"}, []string{"\x1b", "\n::", "##[", "\r"}},
		AsGitHub: {[]string{"::error file=a%2Cb%3A 100%25%0A%3A%3Astop%3A%3A<img>|[x](y).tf,line=1,"},
			[]string{"\n::stop", "\n::error"}},
		AsMarkdown: {[]string{"&#60;/code&#62;&#124; &#64;&#8203;team"},
			[]string{"<img>", "[x]", "*a*", "`y`", "\n::", "\x1b", "https://"}},
		AsSARIF: {[]string{`"./a,b:%20100%25%0A::stop::%3Cimg%3E%7C%5Bx%5D%28y%29.tf"`, "{{0}}"}, nil},
		AsJSON:  {[]string{`100%\n::stop`}, nil},
	} {
		out := write(t, report, format)
		for _, text := range test.has {
			if !strings.Contains(out, text) {
				t.Errorf("%s lacks %q:\n%s", format, text, out)
			}
		}
		for _, text := range append(test.lacks, "hunter2") {
			if strings.Contains(out, text) {
				t.Errorf("%s holds %q:\n%s", format, text, out)
			}
		}
	}
}

func TestSARIFResultsAllHaveAFile(t *testing.T) {
	var log sarifLog
	testtools.Must(t, json.Unmarshal([]byte(write(t, hostileReport(t), AsSARIF)), &log))
	run := log.Runs[0]
	if len(run.Results) != 1 || len(run.Invocations[0].Notifications) != 1 ||
		run.Tool.Driver.Rules[run.Results[0].RuleIndex].ID != "r" {
		t.Errorf("got %+v", run)
	}
	if empty := write(t, &Report{}, AsSARIF); strings.Contains(empty, "null") {
		t.Errorf("an empty report: %s", empty)
	}
}

func TestMarkdownFitsOneCommentWithErrorsFirst(t *testing.T) {
	report := &Report{}
	for i := range 5000 {
		report.Findings = append(report.Findings, Finding{Rule: "w", Severity: Warning, Title: fmt.Sprint("Warning ", i)},
			Finding{Rule: "folded", Severity: Warning, Title: "A warning", Place: WholeFile(fmt.Sprint(i, ".tf"))})
	}
	report.Findings = append(report.Findings, Finding{Rule: "e", Severity: Error, Title: "The error"})
	out := write(t, report, AsMarkdown)
	if len(out) > 65536 || !strings.Contains(out, "The error") || !strings.Contains(out, "findings left out") ||
		!strings.Contains(out, "Further places") {
		t.Errorf("%d bytes, ending in %q", len(out), out[len(out)-100:])
	}
}

func TestAFindingInAFetchedModuleIsShownFromTheModuleCacheAndAnnotatedAtItsCall(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "stored.tf", "ephemeral = true\n")
	place := Place{File: "host/acme/shed@v1/main.tf", CachePath: "stored.tf", Span: syntax.Span{Line: 1, Column: 1, Length: 9}}
	report := &Report{
		Findings: []Finding{{Rule: "r", Severity: Error, Title: "No", Place: place, Call: WholeFile("live/main.tf")}},
	}
	for format, want := range map[Format]string{
		AsText:   "1: ephemeral = true",
		AsGitHub: "file=live/main.tf,line=1,col=1,title=tofuw r::host/acme/shed@v1/main.tf:1: No",
		AsSARIF:  `"uri": "live/main.tf"`,
	} {
		if out := write(t, report, format); !strings.Contains(out, want) {
			t.Errorf("%s lacks %q:\n%s", format, want, out)
		}
	}
}

func TestAnAbridgedReportCountsWhatItLeavesOut(t *testing.T) {
	report := &Report{}
	for i := range 100 {
		dir := fmt.Sprintf("r%02d", i)
		roots := []Affected{{dir, "1.9.1"}}
		report.Roots = append(report.Roots, Root{Dir: dir})
		report.Findings = append(report.Findings,
			Finding{Rule: "shared", Severity: Error, Title: "Shared", Place: WholeFile("m/main.tf"), Roots: roots},
			Finding{
				Rule: "own", Severity: Warning, Title: "Own", Fix: "Fix " + dir + ".",
				Place: WholeFile(dir + "/main.tf"), Roots: roots,
			})
	}
	report.Findings = Merged(report.Findings, func(string) bool { return false })
	for _, format := range []Format{AsText, AsMarkdown} {
		report.All = false
		out := write(t, report, format)
		for _, want := range []string{
			"Affects r00, r01, r02 and 97 more on 1.9.1.", "Fix r02.", "with different fixes, in 97 more places",
			"and 94 more, which affect 94 roots",
		} {
			if !strings.Contains(out, want) || strings.Contains(out, "r99") {
				t.Errorf("%s lacks %q, or is not abridged:\n%s", format, want, out)
			}
		}
		report.All = true
		if !strings.Contains(write(t, report, format), "Fix r99.") {
			t.Errorf("%s leaves a finding out in spite of All", format)
		}
	}
}
