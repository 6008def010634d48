//go:build unix

package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestAPipeIsNeverOpened(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	testtools.Must(t, syscall.Mkfifo(pipe, 0o600)) // With no writer, opening it would wait for ever.
	_, readErr := Read(pipe, 1)
	_, openErr := Open(pipe)
	for _, err := range []error{readErr, openErr, Rewrite(pipe, nil), Change{Path: pipe}.Apply()} {
		if !errors.Is(err, ErrNotRegular) {
			t.Errorf("got %v", err)
		}
	}
}

func TestARewriteKeepsModeOwnerAndLinks(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "main.tf"), filepath.Join(dir, "link.tf")
	testtools.Write(t, dir, "main.tf", "old")
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
	}
	testtools.Must(t, errors.Join(os.Chmod(path, 0o640), os.Chown(path, owner, -1), os.Symlink(path, link)))
	testtools.Must(t, Change{Path: link, Before: []byte("old"), After: []byte("new")}.Apply())
	info, err := os.Stat(path)
	testtools.Must(t, err)
	entries, _ := os.ReadDir(dir)
	if testtools.Read(t, path) != "new" || info.Mode() != 0o640 ||
		int(info.Sys().(*syscall.Stat_t).Uid) != owner || len(entries) != 2 {
		t.Errorf("mode %v, %+v, among %v", info.Mode(), info.Sys(), entries)
	}
}
