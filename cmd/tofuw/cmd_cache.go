package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"tofuw/cache"
	"tofuw/internal/cmdline"
	"tofuw/internal/download"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/resolve"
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
	report := cacheReport{Dir: a.cache.Dir, Releases: []cachedRelease{}, Bytes: bytes}
	for _, entry := range entries {
		report.Releases = append(report.Releases, cachedRelease{entry.Version.String(), entry.Path, entry.Size, entry.LastUsed.Format(time.DateOnly)})
	}
	return report
}

func (a *app) cacheContents() cacheReport {
	entries, bytes := a.cache.List()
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
			removed, freed, pruneErr := a.cache.Prune(cutoff)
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

type mirroredRelease struct {
	Version  string   `json:"version"`
	Archives []string `json:"archives"`
}

func defineMirror(flags *flag.FlagSet) action {
	var platforms []release.Platform
	flags.Func("platform", "a `platform` such as linux_arm64; repeat it for more (default: this machine's)", func(text string) error {
		platform, err := release.ParsePlatform(text)
		platforms = append(platforms, platform)
		return err
	})
	asJSON := flags.Bool("json", false, "print the releases and their archives as JSON")
	return func(a *app, dir string, operands []string) error {
		if len(operands) < 2 {
			return usageError{"name a directory and at least one version"}
		}
		if a.Offline {
			return errors.New("TOFUW_OFFLINE is set, and a mirror needs the signed archives\nUnset it")
		}
		if a.silent = *asJSON; len(platforms) == 0 {
			platforms = append(platforms, a.cache.Platform)
		}
		var mirrored []mirroredRelease
		for _, text := range operands[1:] {
			entry, err := a.mirrorRelease(within(dir, operands[0]), text, platforms)
			if err != nil {
				return fmt.Errorf("cannot mirror %s: %w", text, err)
			}
			if mirrored = append(mirrored, entry); !*asJSON {
				fmt.Printf("OpenTofu %s is mirrored for %s\n", entry.Version, finding.Plural(len(platforms), "platform"))
			}
		}
		if *asJSON {
			return finding.WriteJSON(os.Stdout, mirrored)
		}
		return nil
	}
}

func (a *app) mirrorRelease(dir, text string, platforms []release.Platform) (entry mirroredRelease, err error) {
	pin, err := resolve.ParsePin(text, cmdline.Typed)
	if err != nil {
		return entry, err
	}
	err = a.online(func(ctx context.Context, source *download.Source) error {
		var listed []release.Version
		if pin.Exact.IsZero() {
			if listed, err = source.Releases(ctx, platforms...); err != nil {
				return err
			}
		}
		v, err := pin.Among(listed)
		if err != nil {
			return err
		}
		entry.Version = v.String()
		entry.Archives, err = source.Mirror(ctx, dir, v, platforms)
		return err
	})
	return entry, err
}
