// Package safefile writes files so that a crash leaves either the old contents or the new.
package safefile

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
)

// Write creates or replaces one of tofuw's own files, readable by all. A link at path is replaced, never followed.
func Write(path string, data []byte) error {
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// Rewrite replaces the contents of a user's existing file. Its mode stays, and so do links to it.
func Rewrite(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	return atomic.WriteFile(target, bytes.NewReader(data))
}
