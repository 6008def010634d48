package main

import (
	"errors"
	"io/fs"
	"os"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/release"
	"tofuw/internal/settings"
)

// run is a forwarded command from start to finish. Unless work follows the command, it does not return on Unix.
func (a *app) run(call *cmdline.Call) (exec.Result, error) {
	a.silent, a.noColor = call.Silent(), call.Has("no-color")

	p, err := a.open(call)
	if err != nil {
		return exec.Result{}, err
	}
	defer p.save()
	choice, err := a.choose(p, useIndex)
	if err != nil {
		return exec.Result{}, err
	}
	lock := p.lockFile(choice.Version)
	said, err := a.gate(p, choice, lock)
	if err != nil {
		return exec.Result{}, err
	}
	binary, err := a.chosenBinary(choice)
	if err != nil {
		return exec.Result{}, err
	}
	if err := a.guardState(p, choice.Version); err != nil {
		return exec.Result{}, err
	}
	args := a.withDestroyExitCode(p, choice.Version)
	p.save() // Nothing deferred runs once the process is replaced.
	if call.Command != cmdline.Init && call.Command != cmdline.ProvidersLock {
		return a.handOver(exec.Replace, choice.Version, binary, args)
	}

	a.carryPins(call, lock)
	result, err := a.handOver(exec.Supervise, choice.Version, binary, args)
	if err == nil && call.Command == cmdline.Init {
		result, err = a.finishInit(p, choice, result, said)
	}
	if err != nil || result.Code != 0 {
		a.restorePins(lock)
	}
	return result, err
}

func (a *app) handOver(start func(exec.Command) (exec.Result, error), v release.Version, binary string, args []string) (exec.Result, error) {
	a.debugf("handing over to %s", binary)
	result, err := start(exec.Command{Path: binary, Args: args, Env: os.Environ()})
	if errors.Is(err, fs.ErrNotExist) {
		// cache prune came between the look and the start.
		if binary, err = a.binary(v); err == nil {
			result, err = start(exec.Command{Path: binary, Args: args, Env: os.Environ()})
		}
	}
	return result, err
}

// withDestroyExitCode makes a destroy that only forgets exit 0, and names what OpenTofu then no longer does.
func (a *app) withDestroyExitCode(p *project, v release.Version) []string {
	call := p.call
	savedPlan := call.Command == cmdline.Apply && call.PlanFile() != ""
	if !call.Destroys() && !savedPlan || !release.Forgets.Contains(v) || a.Disabled(settings.DestroyExitCode) {
		return call.Args
	}
	args, added := call.WithFlag("suppress-forget-errors")
	if added && !a.silent && (call.Destroys() || p.plan.Destroys || p.plan.Writer.IsZero()) {
		if kept := p.kept(v); len(kept) > 0 {
			a.sayf("a destroy forgets these, and leaves them in place: %s", abridge(kept))
		}
	}
	return args
}
