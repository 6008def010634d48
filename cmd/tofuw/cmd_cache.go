package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"tofuw/cache"
	"tofuw/internal/finding"
)

type cacheReport struct {
	Dir      string          `json:"dir"`
	Releases []cachedRelease `json:"releases"`
	// Bytes is all that the cache holds, or all that prune freed.
	Bytes int64 `json:"bytes"`
}

type cachedRelease struct {
	Version  string `json:"version"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	LastUsed string `json:"last_used"`
}

func (a *app) cacheReport(entries []cache.Entry, bytes int64) cacheReport {
	report := cacheReport{Dir: a.catalog.Cache.Dir, Releases: []cachedRelease{}, Bytes: bytes}
	for _, entry := range entries {
		report.Releases = append(report.Releases, cachedRelease{entry.Version.String(), entry.Path, entry.Size, entry.LastUsed.Format(time.DateOnly)})
	}
	return report
}

func (a *app) cacheContents() cacheReport {
	entries, bytes := a.catalog.Cache.List()
	for _, entry := range entries {
		bytes += entry.Size
	}
	return a.cacheReport(entries, bytes)
}

func defineCache(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases as JSON")
	days := flags.Uint("days", 30, "for prune: keep what was used within this `number` of days")
	all := flags.Bool("all", false, "for prune: keep nothing")
	return func(a *app, _ string, operands []string) error {
		var report cacheReport
		var err error
		closing := "%s, %s in %s\n"
		switch {
		case slices.Equal(operands, []string{"list"}):
			report = a.cacheContents()
		case slices.Equal(operands, []string{"prune"}):
			cutoff := time.Now().AddDate(0, 0, -int(min(*days, 36500)))
			if *all {
				cutoff = time.Now().AddDate(100, 0, 0)
			}
			removed, freed, pruneErr := a.catalog.Cache.Prune(cutoff)
			report, err, closing = a.cacheReport(removed, freed), pruneErr, "Removed %s, and freed %s in %s\n"
		default:
			return usageError{"say list or prune"}
		}
		if *asJSON {
			return errors.Join(err, finding.WriteJSON(os.Stdout, report))
		}
		for _, entry := range report.Releases {
			fmt.Printf("%-14s %9s  last used %s\n", entry.Version, megabytes(entry.Bytes), entry.LastUsed)
		}
		fmt.Printf(closing, finding.Plural(len(report.Releases), "release"), megabytes(report.Bytes), report.Dir)
		return err
	}
}
