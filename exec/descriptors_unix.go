//go:build unix

package exec

import (
	"os"
	osexec "os/exec"
	"strconv"

	"golang.org/x/sys/unix"
)

// Isolate keeps from a child the files that tofuw inherited beyond the standard streams. Go would pass them on,
// and a child that reads the pipe of -var-file=<(...) leaves it empty for the user's command.
// Every process that tofuw starts for its own purposes needs this.
func Isolate(child *osexec.Cmd) {
	dir, err := os.Open(descriptorDir)
	if err != nil {
		return // Without that directory, the child cannot open them by name either.
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	highest := unix.Stderr
	for _, name := range names {
		descriptor, _ := strconv.Atoi(name)
		highest = max(highest, descriptor)
	}
	child.ExtraFiles = make([]*os.File, highest-unix.Stderr) // A nil entry is closed in the child.
}

// originalStderr keeps the collector from closing descriptor 2, which OpenTofu inherits.
var originalStderr *os.File //nolint:unused // It only keeps the file alive.

// surviveClosedStderr points os.Stderr at a copy of descriptor 2. Go ends a program that writes to a broken pipe
// only on descriptors 1 and 2. Ignoring SIGPIPE would do too, but OpenTofu would inherit that.
func surviveClosedStderr() {
	if duplicate, err := unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, 0); err == nil {
		originalStderr, os.Stderr = os.Stderr, os.NewFile(uintptr(duplicate), os.Stderr.Name())
	}
}
