//go:build unix

package memo

import (
	"os"

	"golang.org/x/sys/unix"
)

func stampOf(path string) (stamp, error) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	if err == nil && info.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrNotRegular
	}
	if err != nil {
		return stamp{}, &os.PathError{Op: "read", Path: path, Err: err}
	}
	return stamp{size: info.Size, modified: info.Mtim.Nano(), changed: info.Ctim.Nano(), inode: info.Ino}, nil
}

// open is os.Open without the attempt to register a regular file with the poller, which costs five system calls.
func open(path string) (*os.File, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(path) // It retries an interrupted call, and words the error.
	}
	return os.NewFile(uintptr(fd), path), nil
}
