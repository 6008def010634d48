package onpath

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Shim makes the path shim lead to self, which is this program. It overwrites nothing that is not tofuw's.
func Shim(self, shim string) error {
	if IsSelf(shim) {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(shim), 0o755)
	if err == nil {
		err = link(self, shim)
	}
	if errors.Is(err, fs.ErrExist) && runtime.GOOS == "windows" && isTofuwsFile(shim) {
		err = renew(self, shim)
	}
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is not this tofuw\nRemove it, or name a directory that comes before it on PATH", shim)
	}
	if err != nil && runtime.GOOS == "windows" {
		return fmt.Errorf("%w\nName a directory that you can write to, on the same drive as tofuw", err)
	}
	if err != nil {
		return fmt.Errorf("%w\nName a directory that you can write to", err)
	}
	return nil
}

// isTofuwsFile reports whether path is some build of this program, and not merely a symbolic link to one.
func isTofuwsFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular() && programAt(path).isTofuw()
}

// renew replaces a hard link that an upgrade has left with the old tofuw.
// The old one may be running, and Windows lets such a file be renamed but not removed.
func renew(self, shim string) error {
	prefix := filepath.Base(shim) + ".old-"
	aside := filepath.Join(filepath.Dir(shim), prefix+rand.Text()[:10])
	if err := os.Rename(shim, aside); err != nil {
		return err
	}
	if err := link(self, shim); err != nil {
		return errors.Join(err, os.Rename(aside, shim))
	}
	entries, _ := os.ReadDir(filepath.Dir(shim))
	for _, entry := range entries {
		old := filepath.Join(filepath.Dir(shim), entry.Name())
		if strings.HasPrefix(entry.Name(), prefix) && isTofuwsFile(old) {
			_ = os.Remove(old) // One that still runs goes at the next renewal.
		}
	}
	return nil
}

// link makes a hard link on Windows, where a symbolic one needs a privilege.
func link(target, name string) error {
	if runtime.GOOS == "windows" {
		return os.Link(target, name)
	}
	return os.Symlink(target, name)
}
