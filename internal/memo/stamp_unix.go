//go:build unix

package memo

import (
	"os"

	"tofuw/internal/safefile"

	"golang.org/x/sys/unix"
)

func stampOf(path string) (stamp, error) { return stampOfType(path, unix.S_IFREG, 0) }

func stampOfType(path string, fileType uint32, flags int) (stamp, error) {
	var info unix.Stat_t
	err := unix.Fstatat(unix.AT_FDCWD, path, &info, flags)
	if err == nil && uint32(info.Mode)&unix.S_IFMT != fileType { //nolint:unconvert // Mode is narrower on macOS.
		err = safefile.ErrNotRegular
	}
	if err != nil {
		return stamp{}, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return stamp{size: info.Size, modified: info.Mtim.Nano(), changed: info.Ctim.Nano(), inode: info.Ino}, nil
}
