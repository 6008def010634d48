package manyroots

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/settings"
)

// rehearsed is a row of a report. more is further fields.
func rehearsed(dir, verdict, more string) string {
	return fmt.Sprintf(
		`{"dir": %q, "from": "Terraform 1.15.5", "to": "OpenTofu 1.12.6", "verdict": %q, "changes": 0, "differences": []%s}`,
		dir, verdict, more)
}

func reportOf(rows ...string) string { return `{"roots": [` + strings.Join(rows, ",\n") + "]}\n" }

// gathered is the status of the roots app, db and net, with the files in reports.
func gathered(t *testing.T, reports ...string) (Status, *Rehearsals) {
	t.Helper()
	status, _ := standing(t, settings.Settings{}, ".opentofu-version", "1.12.6", "app/main.tf", "", "db/main.tf", "",
		"net/main.tf", "")
	testtools.Must(t, os.Mkdir("reports", 0o777))
	testtools.Write(t, "reports", reports...)
	rehearsals, err := ReadRehearsals("reports", "")
	testtools.Must(t, err)
	status.Gather(rehearsals)
	return status, rehearsals
}

func verdictsByRoot(t *testing.T, s Status) string {
	t.Helper()
	var document statusJSON
	testtools.Must(t, json.Unmarshal([]byte(printed(t, s, finding.AsJSON, 0, false)), &document))
	var parts []string
	for _, root := range document.Roots {
		parts = append(parts, root.Dir+":")
		if root.Rehearsals == nil {
			t.Errorf("%s has no list of rehearsals", root.Dir)
		}
		for _, row := range root.Rehearsals {
			parts = append(parts, string(row.Verdict))
		}
	}
	return strings.Join(parts, " ")
}

func TestOneTableHasEveryRootAndEnvironment(t *testing.T) {
	status, rehearsals := gathered(t,
		"job-0/report.json",
		reportOf(rehearsed("app", "same", `, "state": "s3 dev.tfstate", "workspace": "default", "resources": 4`)),
		"job-1/report.json",
		reportOf(rehearsed("./app/", "differs",
			`, "state": "s3 prod.tfstate", "differences": [{"address": "a.b", "from": ["delete"], "to": ["forget"]}]`)),
		"job-2/deep/report.json",
		reportOf(rehearsed("db", "same", `, "workspace": "blue", "other_workspaces": ["default", "green"]`),
			rehearsed("net", "same", `, "to": "OpenTofu 1.12.5"`), rehearsed("gone", "fails", "")),
		"job-2/log.txt", "", ".DS_Store", "")
	testtools.Must(t, rehearsals.Fault())
	if got := verdictsByRoot(t, status); got != "app: same differs db: same net:" {
		t.Errorf("got %s", got)
	}
	wantInOrder(t, printed(t, status, finding.AsText, 120, false),
		`^app .*  differs +ready$`, `^db .*  in part +ready$`, `^net .*  none +ready$`,
		`^app +differs +Terraform 1\.15\.5 +s3 prod\.tfstate\n  a\.b: delete → forget$`,
		`^db +none +- +workspace green$`, `^net +none`,
		`^app +same .* s3 dev\.tfstate, workspace default, 4 resources$`, `^db +same .* workspace blue`,
		`^Rehearsals: differs \(1\), same \(2\)\. Not rehearsed: 1 root\. With a workspace that was not rehearsed: 1 root\.$`,
		`a version that the root would not run, .* net on OpenTofu 1\.12\.5`, `roots that are not listed .* gone`,
		`^Ignored, since.*: reports/job-2/log\.txt\.$`)
	wantInOrder(t, printed(t, status, finding.AsMarkdown, 0, false),
		`^\| app \| differs \| Terraform 1\.15\.5 \| s3 prod\.tfstate<br>a\.b: delete → forget \|$`,
		`^\| net \| none \|`, `^\| app \| same \|`)
}

func TestARehearsalThatGotNoReleaseStillCounts(t *testing.T) {
	status, _ := gathered(t,
		"a.json", reportOf(rehearsed("app", "same", ""), rehearsed("app", "unchecked", `, "to": ""`),
			rehearsed("db", "unchecked", `, "to": "OpenTofu"`)))
	wantInOrder(t, printed(t, status, finding.AsText, 120, false), `^app .*  unchecked +ready$`, `^db .*  unchecked +ready$`)
}

func TestAReportOpensHoweverItWasSaved(t *testing.T) {
	clean := reportOf(rehearsed("app", "same", ""), rehearsed("db", "fails", `, "reason": "é"`))
	encoded := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		testtools.Must(t, err)
		return text
	}
	for name, saved := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16LE": encoded(unicode.LittleEndian),
		"UTF-16BE": encoded(unicode.BigEndian),
		"appended": reportOf(rehearsed("app", "same", "")) + reportOf() + reportOf(rehearsed("db", "fails", "")),
	} {
		status, rehearsals := gathered(t, "REPORT.JSON", saved)
		if got := verdictsByRoot(t, status); got != "app: same db: fails net:" || rehearsals.Fault() != nil {
			t.Errorf("%s: got %s, and %v", name, got, rehearsals.Fault())
		}
	}
}

func TestAReportWithNoEnvironmentsStillOpens(t *testing.T) {
	status, rehearsals := gathered(t, "old.json", `{"roots": [
  {"dir": "app", "from": "OpenTofu 1.9.1", "to": "OpenTofu 1.12.6", "verdict": "differs", "changes": 1, "noise": 1, "unlisted": 2,
   "differences": [{"address": "a.b", "from": ["no-op"], "to": ["update"], "attributes": ["input"], "only_sensitivity": true}]},
  {"dir": "db", "from": "Terraform", "to": "", "verdict": "unchecked", "reason": "terraform is not on PATH", "changes": 0, "differences": []}]}`)
	testtools.Must(t, rehearsals.Fault())
	wantInOrder(t, printed(t, status, finding.AsText, 120, false), `^app +differs +OpenTofu 1\.9\.1`,
		`sensitivity of input`, `and 2 more`, `^db +unchecked`, `not on PATH`)
}

func TestAFileThatIsNoReportIsNamedInEveryFormat(t *testing.T) {
	good := reportOf(rehearsed("app", "same", ""))
	for saved, why := range map[string]string{
		"": "empty", " \n": "empty", "\xff\xfe": "empty", good[:40]: "cut short", "Error: no plan\n": "not JSON",
		reportOf() + "make: Leaving directory": "not JSON",
		"null":                                 "not a report", "[]": "not a report", `{"format_version": "1.2"}`: "not a report",
		`{"roots": [{"dir": "db", "release": "1.12.6"}]}`:    "not a report",
		`{"roots": [{"dir": "db", "verdict": "unchecked"}]}`: "not a report",
		reportOf(rehearsed("db", "fine", "")):                "not a report",
	} {
		status, rehearsals := gathered(t, "bad.json", saved, "good.json", good)
		for _, format := range StatusFormats {
			wantInOrder(t, printed(t, status, format, 200, false), `reports/bad\.json: it is `+why)
		}
		if got := verdictsByRoot(t, status); got != "app: same db: net:" || rehearsals.Fault() == nil {
			t.Errorf("beside %q: got %s, and %v", saved, got, rehearsals.Fault())
		}
	}
	if _, rehearsals := gathered(t); rehearsals.Fault() == nil {
		t.Error("an empty directory passes")
	}
	status, _ := gathered(t, "a.json", `{"roots": [], "faults": ["The command made no plan."]}`)
	for _, format := range StatusFormats {
		wantInOrder(t, printed(t, status, format, 200, false), `reports/a\.json: The command made no plan`)
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "huge.json", "")
	testtools.Must(t, os.Truncate("huge.json", largestReport+1))
	rehearsals, err := ReadRehearsals(".", "")
	testtools.Must(t, err)
	wantInOrder(t, fmt.Sprint(rehearsals.Fault()), `huge\.json: it is larger than 128 MiB`)
}

func TestManyEnvironmentsAreFoldedToTheWorst(t *testing.T) {
	rows := slices.Repeat([]string{
		rehearsed("app", "same", `, "state": "s3 bucket/a/long/key/of/one/environment.tfstate"`),
	}, 2000)
	status, _ := gathered(t,
		"a.json", reportOf(append(rows,
			rehearsed("app", "fails", `, "state": "a|b\u001b[2J", "reason": "<img>@team\n::error::"`))...))
	for _, format := range []finding.Format{finding.AsText, finding.AsMarkdown} {
		folded, whole := printed(t, status, format, 120, false), printed(t, status, format, 120, true)
		wantInOrder(t, folded, `The worst 1 of 2003 environments`, `app[ |]+fails`)
		if strings.Count(folded, "\n") > 30 || strings.Count(whole, "environment.tfstate") != 2000 {
			t.Errorf("-all has %d lines, and without it:\n%s", strings.Count(whole, "\n"), folded)
		}
		if strings.Contains(whole, "\x1b") || strings.Contains(whole, "\n::") ||
			format == finding.AsMarkdown && strings.ContainsAny(strings.ReplaceAll(whole[30:], "<br>", ""), "<@") {
			t.Errorf("a report's text did not stay text:\n%s", folded)
		}
	}
}
