//go:build unix

package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func TestTheRepositorysOwnWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	u := newUser(t, ".git/HEAD", "")
	names := []string{"test.yml", "release.yml"}
	for _, name := range names {
		path := filepath.Join(".github", "workflows", name)
		testtools.Write(t, u.dir, path, testtools.Read(t, testtools.Top(), path))
	}
	u.capture(u.program(testtools.Need(t, "actionlint"), "-verbose")).exits(0, fmt.Sprintf("Found 0 errors in %d files", len(names)))
}

// The tests' tofuw is built with no version from the linker, as go install builds it.
func TestAPlainBuildReportsItsVersion(t *testing.T) {
	t.Parallel()
	_, err := release.Parse(version)
	testtools.Must(t, err)
	newUser(t).run("-help").exits(0, "tofuw "+version+"\n")
}
