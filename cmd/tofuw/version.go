package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/console"
	"tofuw/internal/release"
)

// version is tofuw's own. A release's tag has to agree with it, and a snapshot build replaces it.
var version = "0.4.0"

func startedAsTofuw() bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(os.Args[0])), "tofuw")
}

// introduce adds tofuw's own version to OpenTofu's, but only for a person: programs parse the answer, stderr included.
func introduce(call cmdline.Call) {
	if call.Command == cmdline.Version && !call.Has("json") && startedAsTofuw() &&
		console.IsTerminal(os.Stderr) && console.IsTerminal(os.Stdout) {
		fmt.Fprintf(os.Stderr, "tofuw %s, which here runs\n", version)
	}
}

// answerProbe answers tofu -version when OpenTofu could not be started. If that call fails, Terragrunt takes OpenTofu
// for absent and quietly runs Terraform on the same state. So it succeeds, and the command that follows reports the fault.
func answerProbe(cause error, call cmdline.Call) {
	v := slices.MaxFunc(release.BuiltIn(), release.Compare)
	defer func() {
		_ = recover() // Whatever went wrong the first time may again.
		fmt.Printf("OpenTofu v%s\non %s\n(tofuw could not start this release)\n", v, release.Host())
		printLines("warning: " + cause.Error())
	}()
	if guess, found := newApp(manner{silent: true}).tree(call.Dir).Open(call).BestGuess(); found {
		v = guess
	}
}
