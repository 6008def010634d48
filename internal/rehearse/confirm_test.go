//go:build unix

package rehearse

import (
	"fmt"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

func TestASteadyDifferenceTakesTwoRoundsOfPlans(t *testing.T) {
	if ProgramsAtATime() < 2 {
		testtools.Skip(t, "the test of plans side by side, for lack of memory")
	}
	log := filepath.Join(t.TempDir(), "plans")
	// Each plan waits for a partner, and notes it if none comes.
	meets := fmt.Sprintf(
		`echo >>%[1]s; for i in $(seq 600); do [ $(($(wc -l <%[1]s) %% 2)) = 0 ] && exit; sleep 0.1; done; echo alone >>%[1]s`,
		log)
	e := newExample(t, "main.tf", runs(meets), "size.tf", data("size", "1"), "size.tofu", data("size", "2"))
	row := e.rehearse(theirs, newer, report.Differs, "terraform_data.size: create, differs in input")
	if plans := testtools.Read(t, log); plans != "\n\n\n\n" || len(row.Differences) != 1 {
		t.Errorf("the plans noted %q, and found %+v", plans, row.Differences)
	}
}

// Nothing in the configuration shows that these values depend on the place, and the hash hides it in the plan.
func TestAHashOfThePlaceIsNoDifferenceAndHidesNone(t *testing.T) {
	main := runs("pwd") + data("a", `sha1("${data.local_command.build.stdout}${local.size}")`)
	e := newExample(t, "main.tf", main, "size.tf", "locals { size = 1 }")
	e.rehearse(theirs, newer, report.Same)
	e.write("size.tofu", "locals { size = 2 }")
	e.rehearse(theirs, newer, report.Differs, "terraform_data.a: create, differs in input")
}
