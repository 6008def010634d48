//go:build unix && !linux

package rehearse

import "syscall"

// dieWithParent is left to the janitor.
func dieWithParent(*syscall.SysProcAttr) {}
