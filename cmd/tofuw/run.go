package main

import (
	"errors"
	"io/fs"
	"os"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/resolve"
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

// finishInit looks again, now that modules have been downloaded. A failed init runs once more if
// they lead to another release; a successful one is recorded, and what they hold is reported.
func (a *app) finishInit(p *project, choice resolve.Choice, result exec.Result, said []finding.Finding) (exec.Result, error) {
	if result.Interrupted && result.Code != 0 {
		return result, nil
	}
	if len(p.load().For(choice.Version).Unchecked) > 0 || p.config.Empty() { // Empty before init -from-module.
		p.reload(choice.Version)
		next, err := a.choose(p, useIndex)
		switch moves := err == nil && next.Conflict == nil && next.Version != choice.Version; {
		case moves && result.Code != 0 && !p.call.Has("from-module"): // That one needs an empty directory.
			a.sayf("the downloaded modules need another release; running init again on OpenTofu %s (%s)", next.Version, next.Cause())
			binary, err := a.binary(next.Version)
			if err != nil {
				return result, err
			}
			choice = next
			if result, err = a.handOver(exec.Supervise, next.Version, binary, p.call.Args); err != nil {
				return result, err
			}
		case moves:
			a.sayf("the downloaded modules need OpenTofu %s (%s); run init again to move this directory", next.Version, next.Cause())
		}
		a.reportDownloaded(p, choice, said)
	}
	if result.Code == 0 && !p.config.Empty() {
		if err := resolve.Record(p.request.DataDir, choice.Version); err != nil {
			a.debugf("the release is not recorded: %v", err)
		}
	}
	return result, nil
}

func (a *app) carriesPins(call *cmdline.Call) bool {
	return call.RewritesPins() && a.Preflight != settings.Off && !a.Disabled(settings.LockCarry)
}

func (a *app) carryPins(call *cmdline.Call, lock *lockfile.File) {
	if !a.carriesPins(call) {
		return
	}
	// A file that tofuw cannot write, OpenTofu cannot rewrite either, so no pin is lost by going on.
	if err := lock.Carry(); err != nil {
		a.sayf("warning: the provider pins were not carried over: %v", err)
	}
}

func (a *app) restorePins(lock *lockfile.File) {
	switch restored, err := lock.Restore(); {
	case err != nil:
		a.sayf("warning: %s still holds the carried pins: %v", lockfile.Name, err)
	case restored:
		a.sayf("%s is as it was. If a carried pin caused the failure, run init -upgrade, or set TOFUW_DISABLE=%s", lockfile.Name, settings.LockCarry)
	}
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
