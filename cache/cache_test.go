package cache

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func TestWhatIsRememberedIsBounded(t *testing.T) {
	c := Cache{Dir: t.TempDir(), Platform: release.Host()}
	for i := range 12 {
		c.Remember(Results, strconv.Itoa(i), "", strings.Repeat("x", maxSectionSize/8))
	}
	if _, size := c.List(); size > maxSectionSize || size == 0 {
		t.Errorf("%d bytes are kept", size)
	}
	for i := range maxBlobs + 50 {
		testtools.Write(t, c.Dir, "index/"+strconv.FormatInt(int64(i), 16), "")
	}
	c.Remember(Index, "a", "", "x")
	if n := len(c.blobs(Index)); n != maxBlobs {
		t.Errorf("%d entries are kept", n)
	}
}

func TestRecallNeedsTheSameSalt(t *testing.T) {
	c := Cache{Dir: t.TempDir()}
	c.Remember(Results, "name", "build 1", "data")
	if same, other := c.Recall(Results, "name", "build 1"), c.Recall(Results, "name", "build 2"); same != "data" || other != "" {
		t.Errorf("got %q and %q", same, other)
	}
}

// TestTheStoredLayoutStillOpens spells out what users have on disk. It may change only together with a migration.
func TestTheStoredLayoutStillOpens(t *testing.T) {
	c := Cache{Dir: t.TempDir(), Platform: release.Platform{OS: "linux", Arch: "arm64"}}
	// The time differs from the receipt's, as after a copy, so the CRC decides.
	testtools.Write(t, c.Dir, "releases/linux_arm64/1.9.1/tofu", "hello",
		"releases/linux_arm64/1.9.1/receipt", "5 1700000000 3610a686\n")
	v := release.Version{Major: 1, Minor: 9, Patch: 1}
	testtools.Must(t, os.Chmod(c.binaryPath(v), 0o755))
	_, err := c.Install(context.Background(), v, func(context.Context, *os.File) error { return os.ErrInvalid })
	testtools.Must(t, err)
}
