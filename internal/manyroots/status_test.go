package manyroots

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/settings"
	"tofuw/preflight"
)

const (
	needs111    = "variable \"t\" {\n  ephemeral = true\n}\n"
	callsRemote = "module \"m\" {\n  source = \"git::file:///nowhere\"\n}\n"
)

// standing writes files in a new working directory, and gives both reports on it.
func standing(t *testing.T, s settings.Settings, files ...string) (Status, *finding.Report) {
	t.Helper()
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", files...)
	s.Offline = true
	tree := project.NewTree(catalog.New(s, catalog.Unobserved{}), ".", project.Environment{})
	roots, err := discover.Roots(tree, discover.Selection{Dirs: []string{"."}, Recursive: true})
	testtools.Must(t, err)
	return Survey(tree, roots.Selected, project.Question{}), Preflight(roots, project.Question{})
}

func printed(t *testing.T, s Status, format finding.Format, columns int, all bool) string {
	t.Helper()
	var out strings.Builder
	testtools.Must(t, s.Write(&out, format, Screen{Width: columns}, all))
	return out.String()
}

// wantInOrder checks that each pattern matches after the one before.
func wantInOrder(t *testing.T, text string, patterns ...string) {
	t.Helper()
	rest := text
	for _, pattern := range patterns {
		at := regexp.MustCompile("(?m)" + pattern).FindStringIndex(rest)
		if at == nil {
			t.Fatalf("no %q, or not in its place:\n%s", pattern, text)
		}
		rest = rest[at[1]:]
	}
}

func TestNoMinorVersionIsTickedForCodeThatWasNotRead(t *testing.T) {
	files := []string{
		"blocked/main.tf", needs111 + callsRemote, "blocked/.opentofu-version", "1.9.1",
		"broken/main.tf", "variable \"a\" {\n", "broken/.opentofu-version", "1.12.6",
		"remote/main.tf", needs111 + callsRemote, "remote/.opentofu-version", "1.12.6",
		"tofu/main.tf", "", "tofu/more.tofu", callsRemote, "tofu/.opentofu-version", "1.7.10",
		"vendored/main.tf", "module \"m\" {\n  source = \"./vendor/db\"\n}\n", "vendored/.opentofu-version", "1.12.6",
	}
	status, report := standing(t, settings.Settings{}, files...)
	wantInOrder(t, printed(t, status, finding.AsText, 120, false),
		`^blocked .* · +· +· +· +· +\? +\? +\? +blocked`, `^remote .* · +· +· +· +· +\? +\? +\? +unchecked`,
		`^tofu .* ✓ +✓ +\? +\? +\? +\? +\? +\? +attention`, `^vendored .*  \? +\? +\? +\? +\? +\? +\? +\? +unchecked`)
	var rules []string
	for _, f := range finding.Where(report.Findings, leavesUnchecked) {
		rules = append(rules, f.Rule)
	}
	silenced, _ := standing(t, settings.Settings{Disable: rules}, files...)
	for i, row := range status.Rows {
		if row.Dir != "tofu" && (len(row.RunsOn)+len(row.TestsRunOn) > 0 || report.Roots[i].Unchecked == "") {
			t.Errorf("%s runs on %q, and the preflight has %+v", row.Dir, row.RunsOn, report.Roots[i])
		}
		if quiet := silenced.Rows[i]; quiet.Verdict != row.Verdict || !slices.Equal(quiet.RunsOn, row.RunsOn) {
			t.Errorf("with its rules turned off, %s is %s on %q", row.Dir, quiet.Verdict, quiet.RunsOn)
		}
	}
}

func TestAFailedLookupLeavesARootUncheckedThoughItsCodeWasRead(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "main.tf", "", ".opentofu-version", "1.12.6")
	root, err := project.NewTree(catalog.New(settings.Settings{Offline: true}, catalog.Unobserved{}), ".",
		project.Environment{}).OpenDir(".")
	testtools.Must(t, err)
	d := root.Check(project.Question{})
	d.Findings = append(d.Findings,
		finding.Finding{Rule: preflight.ProviderUnchecked.ID, Severity: finding.Warning, Title: "No answer", Fix: "Try again."})
	row := rowOf(d, whyUnread(d))
	if row.Verdict != Unchecked || row.Reason != "No answer. Try again." ||
		row.kinds() != preflight.ProviderUnchecked.ID || whyUnread(d) != "" {
		t.Errorf("got %+v", row)
	}
}

func TestStatusAndThePreflightAdviseTheSameRelease(t *testing.T) {
	old := []string{"old/main.tf", "", "old/.opentofu-version", "1.9.1"}
	status, report := standing(t, settings.Settings{}, old...)
	advice := strings.TrimSuffix(report.Findings[0].Fix, ".")
	if text := status.supportAdvice(); !strings.HasPrefix(advice, "Move to ") || !strings.Contains(text, advice) {
		t.Errorf("the preflight says %q, and status %q", advice, text)
	}
	// Whether or not its minor version is still supported, this release lacks security fixes.
	status, report = standing(t, settings.Settings{}, "a/main.tf", "", "a/.opentofu-version", "1.12.0")
	advice = strings.TrimSuffix(report.Findings[0].Fix, ".")
	if text := strings.Join(status.summary(false), " "); !strings.HasPrefix(advice, "Move to ") ||
		!strings.Contains(text, advice) {
		t.Errorf("the preflight says %q, and status %q", advice, text)
	}
	status, _ = standing(t, settings.Settings{}, append(old, "new/main.tf", "", "new/.opentofu-version", "1.99.0")...)
	if text := status.supportAdvice(); strings.Contains(text, "-recursive") {
		t.Errorf("%q would take a root back", text)
	}
}

// manyRoots is a repository of a few kinds of root, on many releases.
func manyRoots(random *rand.Rand, n int) (files []string) {
	for i := range n {
		dir := fmt.Sprintf("live/team%d/root%d", i%7, i)
		text := []string{
			"", needs111, callsRemote, "variable \"a\" {\n", fmt.Sprintf("module \"m\" {\n  source = \"./m%d\"\n}\n", i),
		}[random.IntN(5)]
		files = append(files, dir+"/main.tf", text, dir+"/.opentofu-version",
			fmt.Sprintf("1.%d.%d", 7+random.IntN(6), random.IntN(4)))
	}
	return files
}

func TestAFoldedReportIsShortAndCountsEveryRoot(t *testing.T) {
	for seed := range uint64(3) {
		n := finding.Screenful + 1 + 100*int(seed)
		status, report := standing(t, settings.Settings{}, manyRoots(rand.New(rand.NewPCG(seed, 0)), n)...)
		text := printed(t, status, finding.AsText, 80, false)
		wantInOrder(t, text, fmt.Sprintf(`\A%d roots: `, n), ` blocked: `, ` unchecked: `, ` ready$`,
			`^Problems, with one example each`)
		for format, row := range map[finding.Format]string{
			finding.AsText:     `(?m)^(\d+) +OpenTofu.*  (blocked|unchecked|ready)`,
			finding.AsMarkdown: `(?m)^\| (\d+) \|.*\| (blocked|unchecked|ready)`,
		} {
			counts := map[Verdict]int{}
			for _, match := range regexp.MustCompile(row).FindAllStringSubmatch(printed(t, status, format, 80, false), -1) {
				size, _ := strconv.Atoi(match[1])
				counts[Verdict(match[2])] += size
			}
			for _, verdict := range verdicts {
				if want := status.count(func(r *Row) bool { return r.Verdict == verdict }); counts[verdict] != want {
					t.Errorf("seed %d, %s: the groups have %d %s roots of %d", seed, format, counts[verdict], verdict, want)
				}
			}
			listed := strings.Count(printed(t, status, format, 80, true),
				"\n"+map[finding.Format]string{finding.AsMarkdown: "| "}[format]+"live/")
			if listed != n {
				t.Errorf("seed %d, %s: -all lists %d roots of %d", seed, format, listed, n)
			}
		}
		lines := strings.Split(text, "\n")
		if len(lines) > 100 || slices.ContainsFunc(lines, func(line string) bool { return width(line) > 80 }) {
			t.Errorf("seed %d: too long or too wide:\n%s", seed, text)
		}
		var document statusJSON
		testtools.Must(t, json.Unmarshal([]byte(printed(t, status, finding.AsJSON, 80, false)), &document))
		if len(document.Roots) != n {
			t.Errorf("seed %d: the JSON has %d roots of %d", seed, len(document.Roots), n)
		}

		var folded, whole strings.Builder
		testtools.Must(t, report.Write(&folded, finding.AsText))
		report.All = true
		testtools.Must(t, report.Write(&whole, finding.AsText))
		if strings.Count(folded.String(), "\n") > 100 {
			t.Errorf("seed %d: the preflight is too long:\n%s", seed, &folded)
		}
		for _, row := range status.Rows {
			if row.Verdict == Blocked && !strings.Contains(whole.String(), row.Dir+"/") {
				t.Errorf("seed %d: preflight -all lacks %s", seed, row.Dir)
			}
		}
	}
}

func TestAGroupTicksAMinorVersionOnlyIfItRunsEveryRoot(t *testing.T) {
	files := []string{".opentofu-version", "1.12.6", "new/main.tf", needs111}
	for i := range finding.Screenful {
		files = append(files, fmt.Sprint("r", i, "/main.tf"), "")
	}
	status, _ := standing(t, settings.Settings{}, files...)
	wantInOrder(t, printed(t, status, finding.AsText, 120, false),
		`^25 +OpenTofu 1\.12\.6 +1\.12\.6[ !]+(± +){5}(✓ +){3}ready$`, `^  new, r0, `)
}

func TestANarrowScreenLosesThePinAndKeepsNamesAndVerdicts(t *testing.T) {
	const long = "live/a-name-that-is-longer-than-its-column"
	status, _ := standing(t, settings.Settings{}, "live/.opentofu-version", "1.9.1", "live/app/main.tf", needs111,
		long+"/main.tf", "")
	wantInOrder(t, printed(t, status, finding.AsText, 80, false),
		`\AROOT in live/  TODAY +WOULD RUN  FITS +VERDICT$`,
		`^a-name-that-is-longer-than-its-column\n {15}OpenTofu 1\.9\.1  1\.9\.1 ! +1\.6-1\.13 +ready$`,
		`^app .* 1\.11-1\.13 +blocked: ephemeral`)
	wantInOrder(t, printed(t, status, finding.AsText, 180, false), `PINNED BY +1\.6 1\.7 `,
		`^a-name-.* live/\.opentofu-version .* ready$`)
}
