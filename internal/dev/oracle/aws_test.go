//go:build unix

package oracle

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testaws"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/compare"
)

func TestTheRealAWSProviderWithStateInS3(t *testing.T) {
	account, err := testaws.Start(t.TempDir())
	if errors.Is(err, testaws.ErrMissing) {
		testtools.Skip(t, "the test of the real aws provider (run scripts/tools aws)")
	}
	testtools.Must(t, err)
	defer account.Stop()
	m := newTeam(t, account.Env, newestTerraform, "1.11.5")
	testtools.Must(t, account.WriteRoot(filepath.Join(m.repository, "app"), "app"))
	m.write("app/old.tf", `resource "aws_cloudwatch_log_group" "old" { name = "old" }`)
	m.must(m.program + " init; " + m.program + " apply -auto-approve")
	if writes := account.Writes(); !slices.Contains(writes, "PUT /"+testaws.Bucket+"/app") || !slices.Contains(writes, "CreateRole") {
		t.Fatalf("the apply's writes went unseen: %q", writes)
	}

	expect := func(name, args, verdict string, changes int) {
		got := m.rehearse("app -- " + args)
		if got.Verdict != verdict || got.Changes != changes ||
			got.Resources != testaws.Resources+1 || !strings.Contains(got.State, testaws.Bucket) {
			t.Errorf("%s: got %+v", name, got)
		}
		if writes := account.Writes(); len(writes) > 0 {
			t.Errorf("%s: the rehearsal wrote: %q", name, writes)
		}
		old, err := m.nextPlan(args)
		testtools.Must(t, err)
		oldSaved := compare.ReadSaved(filepath.Join(m.top, "plan"))
		switched, err := m.switchedPlan(args)
		testtools.Must(t, err)
		if _, proved := compare.ProveSame(oldSaved, compare.ReadSaved(filepath.Join(m.top, "plan"))); proved != (verdict == "same") {
			t.Errorf("%s: by the saved plans alone, proved is %v", name, proved)
		}
		if (old == switched) != (verdict == "same") {
			t.Errorf("%s: Terraform plans %s\nand OpenTofu %s", name, old, switched)
		}
		account.Writes() // Those plans took the lock.
	}
	expect("up to date", "", "same", 0)
	expect("pending changes", "-var generation=2", "same", 4)
	m.write("app/old.tf", "removed { from = aws_cloudwatch_log_group.old }")
	expect("a construct that differs", "", "differs", 1)
}
