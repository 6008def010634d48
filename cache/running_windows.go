package cache

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// isHeldOpen reports whether a file cannot be removed because it is in use, as a running program's is.
// The removal's own error does not tell that from a lack of rights.
func isHeldOpen(path string) bool {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}
