// Package safefile is how tofuw touches files. It reads only regular ones, so it never consumes a pipe,
// and it writes so that a crash leaves either the old contents or the new.
package safefile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// Write creates or replaces a file, with the mode that the umask gives. A link at path is replaced, never followed.
func Write(path string, data []byte) error { return replace(path, data, nil) }

// Rewrite replaces the contents of a user's existing file. Its mode and owner stay, and so do symbolic links to it.
func Rewrite(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !old.Mode().IsRegular() {
		return &os.PathError{Op: "write", Path: path, Err: ErrNotRegular}
	}
	return replace(target, data, old)
}

func replace(path string, data []byte, old fs.FileInfo) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = 0o600 // Until it has the old file's owner and mode.
	}
	// The leading dot keeps OpenTofu from loading a file that a kill leaves behind.
	partial, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".tofuw-"+rand.Text()[:10]),
		os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	defer os.Remove(partial.Name())
	_, err = partial.Write(data)
	if old != nil {
		takeOwner(partial, old)
		err = errors.Join(err, partial.Chmod(old.Mode()))
	}
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(partial.Name(), path)
}

// Change is a file's new contents, worked out before anything is written.
type Change struct {
	Path string
	// Before is nil for a file that does not exist yet.
	Before, After []byte
}

// Apply writes the change, unless the file is no longer what it was worked out from.
func (c Change) Apply() error {
	now, err := Read(c.Path, int64(len(c.Before)))
	switch {
	case c.Before == nil && errors.Is(err, fs.ErrNotExist):
		return Write(c.Path, c.After)
	case err != nil && !errors.Is(err, ErrTooLarge):
		return err
	case err != nil || string(now) != string(c.Before):
		return &os.PathError{Op: "write", Path: c.Path, Err: errors.New("it changed after tofuw had read it")}
	}
	// A rename would replace even a file that the user has made read-only.
	file, err := os.OpenFile(c.Path, os.O_WRONLY, 0)
	if err != nil {
		return &os.PathError{Op: "write", Path: c.Path, Err: errors.Unwrap(err)}
	}
	return errors.Join(file.Close(), Rewrite(c.Path, c.After))
}
