//go:build unix

package pins

import (
	"os"
	"syscall"
)

// openDir opens nothing but a directory, so never a pipe. os.Open would spend four more system calls on the poller.
func openDir(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}
