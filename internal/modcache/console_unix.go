//go:build unix

package modcache

import osexec "os/exec"

// withoutConsole has nothing to do, since the sandbox gives each program a session with no terminal.
func withoutConsole(*osexec.Cmd) {}
