package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// Access says whether a choice may use the network to get the list of releases.
type Access uint8

const (
	// ToRun asks for the index when the choice depends on it. If that fails, only an installed release will do.
	ToRun Access = iota
	// ToName is ToRun for a choice that will only be named, and so may fall back to the built-in list.
	ToName
	// NoNetwork is ToName without a request. It still reads a mirror that is a directory.
	NoNetwork
	// NoDownload neither asks nor picks anything that would have to be downloaded.
	NoDownload
)

// Choice is a release, and how reliable the list was that it was picked from.
type Choice struct {
	resolve.Choice
	// Guessed is set if only the built-in list was available, and an index might give another answer.
	Guessed bool
	// IndexFault is why the index could not be fetched, if it was asked for.
	IndexFault error
}

// Choose completes the input with the releases and the user's settings.
func (c *Catalog) Choose(in resolve.Input, access Access) (Choice, error) {
	// A default that cannot be read is an error only if the choice needs the default.
	var defaultFault error
	in.Require = c.Settings.Require
	in.Default = func() (pin resolve.Pin) {
		pin, defaultFault = c.Default()
		return pin
	}
	choice, err := c.choose(in, access)
	if defaultFault != nil && !in.AnyWillDo {
		return Choice{}, defaultFault
	}
	return choice, err
}

// Default is the user's choice for wherever a project leaves room: tofuw's own setting, or a version manager's.
func (c *Catalog) Default() (resolve.Pin, error) {
	if !c.Settings.Default.IsZero() || c.Settings.GlobalVersion == nil {
		return c.Settings.Default, nil
	}
	return c.Settings.GlobalVersion()
}

// choose fetches the index only if it could change the answer.
func (c *Catalog) choose(in resolve.Input, access Access) (Choice, error) {
	if !in.Exact().IsZero() && in.Plan.IsZero() {
		choice, err := resolve.Choose(in)
		return Choice{Choice: choice}, err
	}
	in.OnPath = func() release.Version { return c.OnPath().Version }
	in.Installed, in.OnlyForStateCheck = c.Installed(), c.isOnlyForStateCheck
	in.Releases = c.knownWith(c.installedToRun(in.LastInit)...)
	if c.Settings.Offline || access == NoDownload {
		return c.chooseLocal(in, access, nil)
	}

	choice, err := resolve.Choose(in)
	if err != nil || !choice.WantsIndex ||
		choice.Conflict == nil && slices.Contains(in.Installed, choice.Version) && c.indexIsFresh() {
		return Choice{Choice: choice}, err
	}
	if access != NoNetwork || c.mirrorIsLocal() {
		if fault := c.Refresh(); errors.Is(fault, exec.ErrInterrupted) {
			return Choice{}, fault
		} else if fault != nil {
			return c.chooseLocal(in, access, fault)
		}
	}
	in.Releases = c.knownWith(append(c.installedToRun(in.LastInit), in.OnPath())...)
	return c.chooseFinally(in)
}

// Installed lists the releases in the cache, oldest first. The result is shared, and must not be changed.
func (c *Catalog) Installed() []release.Version {
	installed := c.installed.Load()
	if installed == nil {
		installed = new(c.Cache.Installed())
		c.installed.Store(installed)
	}
	return *installed
}

// knownWith is Known plus the given local releases, which it nearly always has already.
func (c *Catalog) knownWith(local ...release.Version) []release.Version {
	known := c.index.known()
	if slices.ContainsFunc(local, func(v release.Version) bool { return !v.IsZero() && !slices.Contains(known, v) }) {
		return release.Sorted(known, local)
	}
	return known
}

func (c *Catalog) mirrorIsLocal() bool {
	mirror := c.Settings.Mirror
	return mirror != "" && (!strings.Contains(mirror, "://") || strings.HasPrefix(mirror, "file://"))
}

func (c *Catalog) chooseFinally(in resolve.Input) (Choice, error) {
	in.Final = true
	choice, err := resolve.Choose(in)
	return Choice{Choice: choice, Guessed: len(c.index.listed()) == 0}, err
}

func (c *Catalog) chooseLocal(in resolve.Input, access Access, fault error) (Choice, error) {
	// Only init may settle for less than the newest release when the index cannot be fetched.
	local, found := resolve.ChooseLocal(in, release.Sorted(in.Installed, []release.Version{in.OnPath()}),
		in.Init || in.AnyWillDo || fault == nil)
	if found {
		return Choice{Choice: local, IndexFault: fault}, nil
	}
	choice, err := c.chooseFinally(in)
	if fault != nil && !errors.Is(err, resolve.ErrNotAllowed) && (err != nil || choice.Conflict == nil && access == ToRun) {
		missing := "no installed release fits"
		if err == nil {
			missing = fmt.Sprintf("this needs OpenTofu %s (%s), which is not installed", choice.Version, choice.Cause())
		}
		return choice, fmt.Errorf("%s, and the release index is not available: %w%s\n%s",
			missing, fault, choice.Demands(), download.NetworkAdvice)
	}
	choice.IndexFault = fault
	return choice, err
}

// Resolve turns a version as typed, such as 1.12, into a release, whatever any directory says.
func (c *Catalog) Resolve(pin resolve.Pin, access Access) (Choice, error) {
	return c.Choose(resolve.Input{Pin: pin.OrNewest(), Init: true}, access)
}

// Among is Resolve for a given list.
func (c *Catalog) Among(pin resolve.Pin, releases []release.Version) (release.Version, error) {
	choice, err := resolve.Choose(resolve.Input{
		Pin: pin.OrNewest(), Require: c.Settings.Require, Releases: releases, Final: true, Init: true,
	})
	return choice.Version, err
}

// Caveat warns that the choice was made without an index. It is empty if there was one.
func (c Choice) Caveat() string {
	switch {
	case c.IndexFault != nil:
		return fmt.Sprintf("choosing without the release index: %v", c.IndexFault)
	case c.Guessed:
		return "the release index is not downloaded, so the release is a guess from tofuw's built-in list. " +
			"Run tofuw list to fetch the index, or pin a release"
	}
	return ""
}
