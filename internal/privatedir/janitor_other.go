//go:build unix && !linux

package privatedir

import "syscall"

// dieWithParent does nothing here, since only Linux offers it. The janitor ends the programs.
func dieWithParent(*syscall.SysProcAttr) {}
