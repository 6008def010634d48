package project

import (
	"testing"

	"tofuw/internal/dev/testtools"
)

// TestTheSavedLastInitStillOpens spells out what users have on disk. It may change only together with a migration.
func TestTheSavedLastInitStillOpens(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "tofuw-release", "1.11.5\n")
	if got := readLastInit(dir).String(); got != "1.11.5" {
		t.Errorf("got %s", got)
	}
}

func TestALastInitOfNoOpenTofuReleaseIsIgnored(t *testing.T) {
	for _, text := range []string{"1.5.7\n", "1.11\n", ""} {
		dir := t.TempDir()
		testtools.Write(t, dir, lastInitFile, text)
		if got := readLastInit(dir); !got.IsZero() {
			t.Errorf("%q gives %s", text, got)
		}
	}
}
