package script

import (
	"cmp"

	"tofuw/internal/cmdline"
)

// reach is what a command does to the state.
type reach int

const (
	writesState reach = iota
	ignoresState
	// opensState reads it, which on most backends creates a workspace that is missing.
	opensState
)

// reachOf assumes that a command which it does not know writes state.
func reachOf(call *cmdline.Call) reach {
	command := call.Command
	if command == cmdline.Help || command == cmdline.Version {
		// As in apply -help. The flag might be another flag's value, so the call is judged by the command that was named.
		command = cmp.Or(call.Spelled, command)
	} else if call.Garbled {
		return writesState
	}
	switch command {
	case "", cmdline.Help, cmdline.Version, cmdline.Fmt, cmdline.Get, "validate", "modules", "metadata functions",
		cmdline.ProvidersLock, "providers mirror",
		"workspace list", "workspace show", selectWorkspace:
		return ignoresState
	case cmdline.Init, cmdline.Plan, cmdline.Show, cmdline.Output, console, "graph", "providers", "providers schema",
		"state list", "state show", cmdline.StatePull, "state identities":
		if call.Command == command {
			return opensState
		}
		return ignoresState
	}
	return writesState
}
