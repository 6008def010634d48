package privatedir

import "syscall"

// dieWithParent covers the moment before the janitor is told of a program.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
