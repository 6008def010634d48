package memo

import (
	"os"

	"tofuw/internal/safefile"
)

// stampOf gives no change time, so on Windows every file is compared by hash.
func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	if !info.Mode().IsRegular() {
		return stamp{}, &os.PathError{Op: "read", Path: path, Err: safefile.ErrNotRegular}
	}
	return stamp{size: info.Size(), modified: info.ModTime().UnixNano()}, nil
}
