package onpath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is not this tofuw\nRemove it, or name a directory that comes before it on PATH", shim)
	}
	if err != nil {
		return fmt.Errorf("%w\nName a directory that you can write to", err)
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
