package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/internal/state"
	"tofuw/resolve"
)

const skipDestroyRule = "skip-destroy"

// guardState stops a release that ignores skip_destroy from applying to state that carries the mark.
// It is the one check that also stops a machine-readable call.
func (a *app) guardState(p *project, choice resolve.Choice, binary string) error {
	v := choice.Version
	if !p.call.Applies() || p.call.Garbled || release.Forgets.Contains(v) || a.Preflight == settings.Off || a.Disabled(skipDestroyRule) {
		return nil
	}
	kept, readable := p.keptInLocalState(v)
	// Whoever pins an old release exactly is spared a request to the backend on every apply.
	if !readable && (p.pin.Exact.IsZero() || p.config.For(v).Backend.Local()) {
		result, err := exec.Capture(statePull(p.call, v, binary), func(stdout io.Reader) { kept, _ = state.Kept(stdout) })
		if result.Interrupted {
			return errInterrupted
		}
		a.debugf("state pull exited %d (%v), and shows %d kept resources", result.Code, err, len(kept))
	}
	if len(kept) == 0 {
		return nil
	}
	danger := fmt.Sprintf("OpenTofu %s ignores skip_destroy, and could destroy what the state marks as kept: %s", v, abridge(kept))
	if !a.stops() {
		a.sayf("warning: %s", danger)
		return nil
	}
	return errors.New(danger + "\nUse 1.12 or later, or take them out of the state with state rm. TOFUW_DISABLE=" + skipDestroyRule + " runs it anyway")
}

// statePull is the command that prints the state that call would use.
func statePull(call *cmdline.Call, v release.Version, binary string) exec.Command {
	var args []string
	if call.Dir != "." {
		args = append(args, "-chdir="+call.Dir)
	}
	args = append(args, "state", "pull")
	for _, flag := range call.Flags {
		// From 1.8, the backend and the encryption key may depend on variables.
		if (flag.Name == "var" || flag.Name == "var-file") && release.Spec("1.8+").Contains(v) {
			args = append(args, "-"+flag.Name+"="+flag.Value)
		}
	}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, cmdline.GeneralVariable) })
	return exec.Command{Path: binary, Args: args, Env: append(env, "TF_INPUT=0")}
}
