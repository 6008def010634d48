package main

import (
	"cmp"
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
func (a *app) guardState(p *project, v release.Version) error {
	if !p.call.Applies() || p.call.Garbled || release.Forgets.Contains(v) || a.Preflight == settings.Off || a.Disabled(skipDestroyRule) {
		return nil
	}
	kept, readable := p.keptInLocalState(v)
	// Whoever stays on an exact pin is spared a request to the backend on every apply.
	cameDown := release.Forgets.Contains(p.previous)
	if !readable && (p.pin.Exact.IsZero() || cameDown) {
		var err error
		switch kept, err = a.keptInPulledState(p); {
		case isInterrupted(err):
			return err
		case err != nil && (cameDown || !errors.Is(err, errNoReader)):
			a.sayf("warning: the state was not checked for skip_destroy, which OpenTofu %s ignores: %v [%s]", v, err, skipDestroyRule)
		}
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

var errNoReader = errors.New("no OpenTofu 1.12 or later is to be had")

// stateReader returns a release that knows the mark. An older one drops it from what state pull prints.
func (a *app) stateReader() (string, error) {
	defer func(silent bool) { a.silent = silent }(a.silent)
	a.silent = true
	choice, err := a.chooseFrom(resolve.Input{Needs: []resolve.Need{{Strength: resolve.Constraint, Allowed: release.Forgets.Set()}}}, useIndex)
	if err == nil && choice.Conflict == nil {
		var binary string
		if binary, err = a.binary(choice.Version); err == nil {
			return binary, nil
		}
	}
	if isInterrupted(err) {
		return "", err
	}
	a.debugf("no release can read the mark: %v", errors.Join(err, choice.Conflict))
	return "", errNoReader
}

// keptInPulledState asks the backend. It tries first apart from the configuration, whose constraints
// may shut the reader out, and then within it, where the keys of encrypted state are.
func (a *app) keptInPulledState(p *project) ([]string, error) {
	reader, err := a.stateReader()
	if err != nil {
		return nil, err
	}
	env := append(withoutVariables(os.Environ(), cmdline.GeneralVariable), "TF_INPUT=0")
	if dir, err := state.Detach(p.request.DataDir); err == nil {
		defer os.RemoveAll(dir)
		apart := append(withoutVariables(env, "TF_DATA_DIR="), "TF_WORKSPACE="+state.Workspace(p.call, os.Getenv))
		if kept, err := a.pull(exec.Command{Path: reader, Args: []string{"-chdir=" + dir, "state", "pull"}, Env: apart}); err == nil || isInterrupted(err) {
			return kept, err
		}
	}
	args := []string{"-chdir=" + p.call.Dir, "state", "pull"}
	for _, flag := range p.call.Flags {
		if flag.Name == "var" || flag.Name == "var-file" {
			args = append(args, "-"+flag.Name+"="+flag.Value)
		}
	}
	return a.pull(exec.Command{Path: reader, Args: args, Env: env})
}

func (a *app) pull(command exec.Command) (kept []string, err error) {
	var readErr error
	result, err := exec.Capture(command, func(stdout io.Reader) { kept, readErr = state.KeptInOutput(stdout) })
	a.debugf("state pull by %s exited %d, and shows %d kept resources", command.Path, result.Code, len(kept))
	switch {
	case result.Interrupted:
		return nil, errInterrupted
	case err == nil && result.Code != 0:
		err = errors.New("state pull failed")
	}
	return kept, cmp.Or(err, readErr)
}

func withoutVariables(env []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, prefix) })
}
