package exec

import (
	osexec "os/exec"
	"syscall"
)

// descriptorDir lists this process's open files.
const descriptorDir = "/proc/self/fd"

// dieWithParent has the kernel kill the child if tofuw dies. That also covers the moment before the witness knows the child.
func dieWithParent(child *osexec.Cmd) {
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

// selfPath gives the witness a process name that pkill tofuw does not match.
func selfPath() (string, error) { return "/proc/self/exe", nil }
