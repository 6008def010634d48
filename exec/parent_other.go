//go:build unix && !linux

package exec

import (
	"os"
	osexec "os/exec"
)

// descriptorDir lists this process's open files.
const descriptorDir = "/dev/fd"

// dieWithParent is left to the witness.
func dieWithParent(*osexec.Cmd) {}

func selfPath() (string, error) { return os.Executable() }
