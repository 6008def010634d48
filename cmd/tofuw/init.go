package main

import (
	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/resolve"
)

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
