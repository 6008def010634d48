//go:build unix

package safefile

import (
	"os"
	"syscall"
)

// open is os.Open without the attempt to register a regular file with the poller, which costs five system calls.
func open(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return os.Open(path) // It retries an interrupted call, and words the error.
	}
	return os.NewFile(uintptr(fd), path), nil
}

// takeOwner gives a new file the owner and group of the one that it replaces. Only root can give a file away,
// so for anyone else this keeps the group, as an editor would.
func takeOwner(file *os.File, old os.FileInfo) {
	owner := old.Sys().(*syscall.Stat_t)
	if file.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		_ = file.Chown(-1, int(owner.Gid))
	}
}
