//go:build unix && !linux

package privatedir

import "syscall"

// dieWithParent is left to the janitor.
func dieWithParent(*syscall.SysProcAttr) {}
