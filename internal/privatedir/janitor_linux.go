package privatedir

import "syscall"

// dieWithParent has the kernel kill a program if tofuw dies before it has told the janitor of it.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
