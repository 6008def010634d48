package main

import (
	"errors"
	"fmt"
	"slices"

	"tofuw/internal/cmdline"
	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// reach is how far a choice may go for the list of releases.
type reach uint8

const (
	// useIndex asks the mirror when the choice depends on it, and else settles for what is installed.
	useIndex reach = iota
	// useIndexOrList goes on to the built-in list, for a choice that will not be run.
	useIndexOrList
	// useList never asks the mirror.
	useList
	// useInstalled neither asks nor picks anything that would have to be downloaded.
	useInstalled
)

// choose gathers what resolve needs, and nothing that it does not.
func (a *app) choose(p *project, how reach) (resolve.Choice, error) {
	call := p.call
	in := resolve.Input{
		Pin: p.pin, Plan: p.plan.Writer, PlanFile: call.PlanFile(), Recorded: p.keep, Init: call.Command == cmdline.Init, Upgrade: p.upgrade,
	}
	if p.pin.Exact.IsZero() || !call.Silent() {
		in.Needs = p.analyse().Needs(p.keep)
	}
	choice, err := a.chooseFrom(in, how)
	if errors.Is(err, resolve.ErrNoRelease) && call.NeedsNoProject() {
		in.Pin = resolve.Pin{}
		choice, err = a.chooseFrom(in, how)
	}
	// State can be large, so it is read only when it could change the answer.
	if err == nil && !choice.Exact() && !release.Forgets.Contains(choice.Version) && !a.Disabled(skipDestroyRule) {
		if kept, _ := p.keptInLocalState(choice.Version); len(kept) > 0 {
			in.Needs = append(in.Needs, resolve.Need{
				Strength: resolve.Safety, Allowed: release.Forgets.Set(), Place: p.statePath(choice.Version), What: "skip_destroy on " + kept[0],
			})
			choice, err = a.chooseFrom(in, how)
		}
	}
	if old := p.previous; !old.IsZero() && old != choice.Version && !a.isRelease(old) {
		p.previous = release.Version{} // The record names no release, so nothing moves.
	}
	for _, reason := range choice.Reasons {
		a.debugf("OpenTofu %s: %s", choice.Version, reason)
	}
	return choice, err
}

// defaultPin is the zero pin if no default is set.
func (a *app) defaultPin() (resolve.Pin, error) {
	if a.DefaultVersion == "" {
		return resolve.Pin{}, nil
	}
	return resolve.ParsePin(a.DefaultVersion, "TOFUW_DEFAULT_VERSION")
}

// chooseFrom chooses from what is known already, and turns to the index only if that leaves a doubt.
func (a *app) chooseFrom(in resolve.Input, how reach) (resolve.Choice, error) {
	if !in.Pin.Exact.IsZero() && in.Plan.IsZero() {
		return resolve.Choose(in)
	}
	var err error
	if in.Default, err = a.defaultPin(); err != nil {
		return resolve.Choice{}, err
	}
	in.OnPath = func() release.Version { return a.onPath().Version }
	in.Installed = a.cache.Installed()
	in.Releases = release.Sorted(a.knownReleases(), in.Installed)

	var cause error
	if !a.Offline && how != useInstalled {
		in.Final = how == useList
		choice, err := resolve.Choose(in)
		if err != nil || !choice.WantsIndex || a.indexIsFresh() && choice.Conflict == nil && slices.Contains(in.Installed, choice.Version) {
			return choice, err
		}
		var listed []release.Version
		if listed, cause = a.currentReleases(); cause == nil {
			in.Releases, in.Final = release.Sorted(listed, in.Installed, []release.Version{in.OnPath()}), true
			return resolve.Choose(in)
		}
		if isInterrupted(cause) {
			return choice, cause
		}
	}
	return a.chooseWithoutIndex(in, how, cause)
}

func (a *app) chooseWithoutIndex(in resolve.Input, how reach, cause error) (resolve.Choice, error) {
	unreachable := cause != nil
	// Only init may settle for less than the root prefers because of a passing fault.
	choice, found := resolve.ChooseAtHand(in, release.Sorted(in.Installed, []release.Version{in.OnPath()}), in.Init || !unreachable)
	if !found {
		in.Final = true
		var err error
		choice, err = resolve.Choose(in)
		if unreachable && (err != nil || choice.Conflict == nil && how == useIndex) {
			return choice, fmt.Errorf("no installed release fits, and the index is out of reach: %w\n%s", cause, download.NetworkAdvice)
		}
		if err != nil {
			return choice, err
		}
	}
	if unreachable {
		a.sayf("warning: choosing without the index: %v", cause)
	}
	return choice, nil
}
