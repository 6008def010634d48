package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"tofuw/exec"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
)

type listedRelease struct {
	Version     string `json:"version"`
	Installed   bool   `json:"installed"`
	Supported   bool   `json:"supported"`
	SupportEnds string `json:"support_ends,omitempty"`
	// Allowed is unset for a release that TOFUW_REQUIRE rules out.
	Allowed    bool     `json:"allowed"`
	Advisories []string `json:"advisories"`
}

func defineList(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases as JSON")
	return func(a *app, _ string, operands []string) error {
		if err := atMost(0, operands); err != nil {
			return err
		}
		if !a.catalog.Settings.Offline {
			if err := a.catalog.Refresh(); errors.Is(err, exec.ErrInterrupted) {
				return err
			} else if err != nil {
				a.warn(fmt.Sprintf("listing without the index, from what tofuw knew before: %v", err))
			}
		}
		installed := release.Sorted(a.catalog.Cache.Installed(), []release.Version{a.catalog.OnPath().Version})
		var releases []listedRelease
		for _, v := range release.Sorted(a.catalog.Known(), installed) {
			line, _ := release.LineOf(v)
			releases = append(releases, listedRelease{
				Version: v.String(), Installed: slices.Contains(installed, v), Supported: release.Supported(v, time.Now()), SupportEnds: line.SupportEnds,
				Allowed: a.catalog.Settings.Require.Admits(v), Advisories: append([]string{}, preflight.Advisories(v)...),
			})
		}
		if *asJSON {
			return finding.WriteJSON(os.Stdout, releases)
		}
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "RELEASE\tINSTALLED\tSUPPORT\tSECURITY FIXES MISSING")
		for _, r := range releases {
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\n", r.Version, r.availability(), r.support(), len(r.Advisories))
		}
		return table.Flush()
	}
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
	case r.SupportEnds != "":
		return "until " + r.SupportEnds
	}
	return "current"
}
