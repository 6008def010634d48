package exec

import (
	osexec "os/exec"
	"syscall"
)

// descriptorDir lists this process's open files.
const descriptorDir = "/proc/self/fd"

// dieWithParent has the kernel do what the witness would, without the moment before the witness is told.
func dieWithParent(child *osexec.Cmd) {
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// selfPath gives the witness a process name that pkill tofuw does not match.
func selfPath() (string, error) { return "/proc/self/exe", nil }
