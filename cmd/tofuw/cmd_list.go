package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"tofuw/exec"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
)

type listedRelease struct {
	Version   string `json:"version"`
	Installed bool   `json:"installed"`
	// Supported is unset only if support is known to have ended.
	Supported      bool   `json:"supported"`
	SupportUnknown bool   `json:"support_unknown,omitempty"`
	SupportEnds    string `json:"support_ends,omitempty"`
	// Allowed is unset for a release that TOFUW_REQUIRE rules out.
	Allowed    bool     `json:"allowed"`
	Advisories []string `json:"advisories"`
	KnownBugs  []string `json:"known_bugs"`
	// Unknown is set if the release or a later patch is newer than tofuw's notes, so that the lists may be short.
	Unknown bool `json:"unknown,omitempty"`
}

func defineList(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases as JSON")
	return func(a *app, _ string, operands []string) error {
		if err := atMost(0, operands); err != nil {
			return err
		}
		if !a.catalog.Settings.Offline {
			if _, err := a.refreshIndex(); err != nil {
				return err
			}
		}
		releases := a.listReleases()
		if *asJSON {
			return finding.WriteJSON(os.Stdout, releases)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RELEASE\tINSTALLED\tSUPPORT\tSECURITY FIXES MISSING\tKNOWN BUGS")
		for _, r := range releases {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
				r.Version, r.availability(), r.support(), r.count(r.Advisories), r.count(r.KnownBugs))
		}
		return table.Flush()
	}
}

// refreshIndex fails only if it is interrupted. Any other failure is a warning, in every format.
func (a *app) refreshIndex() (refreshed bool, err error) {
	err = a.catalog.Refresh()
	if err == nil || errors.Is(err, exec.ErrInterrupted) {
		return err == nil, err
	}
	printLines(fmt.Sprintf("warning: the release index is not available, so newer releases are unknown: %v", err))
	return false, nil
}

func (a *app) listReleases() (releases []listedRelease) {
	installed := release.Sorted(a.catalog.Cache.Installed(), []release.Version{a.catalog.OnPath().Version})
	for _, v := range release.Sorted(a.catalog.Known(), installed) {
		standing := release.StandingOf(v, time.Now(), a.catalog.Listed())
		releases = append(releases, listedRelease{
			Version:        v.String(),
			Installed:      slices.Contains(installed, v),
			Supported:      standing.Support != release.Ended,
			SupportUnknown: standing.Support == release.SupportUnknown,
			SupportEnds:    standing.SupportEnds,
			Allowed:        a.catalog.Settings.Require.Admits(v),
			Advisories:     append([]string{}, preflight.Advisories(v)...),
			KnownBugs:      append([]string{}, preflight.BugsOf(v)...),
			Unknown:        standing.FixesUnknown || !release.HasNotes(v),
		})
	}
	return releases
}

// count never says 0 of a list that may be short.
func (r listedRelease) count(known []string) string {
	switch {
	case !r.Unknown:
		return strconv.Itoa(len(known))
	case len(known) == 0:
		return "unknown"
	}
	return "at least " + strconv.Itoa(len(known))
}

func (r listedRelease) availability() string {
	switch {
	case !r.Allowed:
		return "not allowed"
	case r.Installed:
		return "yes"
	}
	return "-"
}

func (r listedRelease) support() string {
	switch {
	case !r.Supported:
		return strings.TrimSpace("ended " + r.SupportEnds)
	case r.SupportUnknown:
		return "unknown"
	case r.SupportEnds != "":
		return "until " + r.SupportEnds
	}
	return "current"
}
