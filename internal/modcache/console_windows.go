package modcache

import (
	osexec "os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// withoutConsole takes the user's console away, on which git and ssh would ask their questions.
func withoutConsole(child *osexec.Cmd) {
	child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
