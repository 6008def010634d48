package report

import (
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/rehearse/compare"
)

func TestReportsKeepTextAsTextAndFitAComment(t *testing.T) {
	odd := Row{
		Dir: "a|b\x1b[2J", Verdict: Differs,
		Comparison: compare.Comparison{Differences: []compare.Difference{{Address: "a.b[\"<img>@team\n\"]"}}},
	}
	report := Report{Roots: append(slices.Repeat([]Row{{Dir: strings.Repeat("x", 100), Verdict: Same}}, 1000), odd)}
	markdown := written(t, report, finding.AsMarkdown)
	if len(markdown) > 65_536 || !strings.Contains(markdown, "| differs |") || !strings.Contains(markdown, "roots left out") {
		t.Errorf("got %d bytes:\n%.500s", len(markdown), markdown)
	}
	for _, raw := range []string{"a|b", "<img>", "@team", "\x1b"} {
		if strings.Contains(markdown, raw) {
			t.Errorf("the Markdown holds %q", raw)
		}
	}
	text := written(t, report, finding.AsText)
	if strings.Contains(text, "\x1b") || !strings.HasSuffix(text, "Rehearsed 1001 plans of 2 roots: 1000 same, 1 differs.\n") {
		t.Errorf("the text ends in %q", text[len(text)-200:])
	}
	for want, verdicts := range [][2]Verdict{{Same, Same}, {Unchecked, Fails}, {Same, Unchecked}} {
		if got := (Report{Roots: []Row{{Verdict: verdicts[0]}, {Verdict: verdicts[1]}}}).ExitCode(); got != want {
			t.Errorf("%s: exit %d, want %d", verdicts, got, want)
		}
	}
}

func TestAFaultIsShownAndKeepsTheReportFromPassing(t *testing.T) {
	report := Report{Roots: []Row{{Verdict: Same}}, Faults: []string{"The command made no plan."}}
	for _, format := range Formats {
		if text := written(t, report, format); !strings.Contains(text, "made no plan") || report.ExitCode() != 2 {
			t.Errorf("exit %d:\n%s", report.ExitCode(), text)
		}
	}
}

func written(t *testing.T, report Report, format finding.Format) string {
	var text strings.Builder
	testtools.Must(t, report.Write(&text, format))
	return text.String()
}
