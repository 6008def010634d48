//go:build unix

package rehearse

import (
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

// Like setup-terraform's wrapper, this one copies what the program prints, and fails if the file for that is missing.
func TestAWrapperCopiesNothingToAStepsOutputs(t *testing.T) {
	e := newExample(t, "main.tf", data("a", `sensitive("SECRET")`))
	dir := t.TempDir()
	outputs, wrapper := filepath.Join(dir, "outputs"), filepath.Join(dir, "terraform")
	testtools.Write(t, dir, "outputs", "", "terraform", "#!/bin/sh\n[ -e \"$GITHUB_OUTPUT\" ] || exit 1\n"+
		testtools.Need(t, theirs)+" \"$@\" | tee -a \"$GITHUB_OUTPUT\"\n")
	testtools.Must(t, os.Chmod(wrapper, 0o700))
	e.setenv("GITHUB_OUTPUT=" + outputs)
	old, err := identify(t.Context(), wrapper, e.root, e.env)
	testtools.Must(t, err)
	e.expect(e.rehearseWith([2]Program{old, binary(t, newer)}, ".")[0], report.Same)
	if copied := testtools.Read(t, outputs); copied != "" {
		t.Errorf("the step's outputs have:\n%s", copied)
	}
}
