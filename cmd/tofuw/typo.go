package main

import (
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/release"
)

// mistypedCommand returns an error if the call's command is a misspelling of one of tofuw's. Forwarding
// that would download OpenTofu, only for it to suggest one of its own commands.
func (a *app) mistypedCommand(call cmdline.Call) error {
	words := call.Rest
	if len(words) == 2 && words[0] == string(cmdline.Help) {
		words = words[1:]
	}
	if len(words) == 0 || cmdline.IsKnownCommand(words[0]) {
		return nil
	}
	names := commandNames()
	meant := cmdline.Meant(words[0], names)
	if !slices.ContainsFunc(meant, func(name string) bool { return slices.Contains(names, name) }) {
		return nil
	}
	// A release that is newer than this tofuw may well have such a command.
	if v, found := a.tree(call.Dir).Open(call).BestGuess(); found && release.Unmeasured.Contains(v) {
		return nil
	}
	if words[0] == "uninstall" {
		return fmt.Errorf("there is no command %q\nTo remove a release, run tofuw cache prune VERSION", words[0])
	}
	return fmt.Errorf("there is no command %q. Did you mean %s?\nRun tofuw -help for the list",
		words[0], strings.Join(meant, " or "))
}
