package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"tofuw/cache"
	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/resolve"
)

type cacheReport struct {
	Dir      string          `json:"dir"`
	Releases []cachedRelease `json:"releases"`
	Modules  []cachedModule  `json:"modules"`
	// Bytes is all that the cache holds, or all that prune freed.
	Bytes int64 `json:"bytes"`
}

type cachedRelease struct {
	Version  string `json:"version"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	LastUsed string `json:"last_used"`
}

// cachedModule is a remote module's package. One that a newer copy has replaced has no source.
type cachedModule struct {
	Source   string `json:"source"`
	Version  string `json:"version,omitempty"`
	Path     string `json:"path"`
	Bytes    int64  `json:"bytes"`
	LastUsed string `json:"last_used"`
}

// cacheReport builds the report. bytes is the size of everything but the modules, which it adds.
func (a *app) cacheReport(entries []cache.Entry, modules []cache.Module, bytes int64) cacheReport {
	report := cacheReport{Dir: a.catalog.Cache.Dir, Releases: []cachedRelease{}, Modules: []cachedModule{}, Bytes: bytes}
	for _, entry := range entries {
		report.Releases = append(report.Releases,
			cachedRelease{entry.Version.String(), entry.Path, entry.Size, entry.LastUsed.Format(time.DateOnly)})
	}
	for _, module := range modules {
		report.Modules = append(report.Modules,
			cachedModule{module.Source, module.Version, module.Path, module.Size, module.LastUsed.Format(time.DateOnly)})
		report.Bytes += module.Size
	}
	return report
}

func (a *app) cacheContents() cacheReport {
	entries, bytes := a.catalog.Cache.List()
	for _, entry := range entries {
		bytes += entry.Size
	}
	return a.cacheReport(entries, a.catalog.Cache.Modules(), bytes)
}

func defineCache(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the releases and modules as JSON")
	days := flags.Uint("days", 30, "for prune: keep what was used within this `number` of days")
	all := flags.Bool("all", false, "for prune: remove everything")
	return func(a *app, _ string, operands []string) error {
		var report cacheReport
		var err error
		closing := "Removed %s, and freed %s in %s\n"
		switch {
		case slices.Equal(operands, []string{"list"}):
			report, closing = a.cacheContents(), "%s, %s in %s\n"
		case len(operands) == 0 || operands[0] != "prune":
			return usageError{"give a subcommand: list or prune"}
		case len(operands) > 1 && isGiven(flags, "days", "all"):
			return usageError{"-days and -all cannot be combined with a VERSION"}
		case len(operands) > 1:
			versions, mistake := a.installedAmong(operands[1:])
			if mistake != nil {
				return mistake
			}
			report, err = a.removeReleases(versions)
		case *all:
			report, err = a.prune(time.Now().AddDate(100, 0, 0))
		default:
			report, err = a.prune(time.Now().AddDate(0, 0, -int(min(*days, 36500))))
		}
		if *asJSON {
			return errors.Join(err, finding.WriteJSON(os.Stdout, report))
		}
		report.print(closing)
		return err
	}
}

func (a *app) prune(cutoff time.Time) (cacheReport, error) {
	removed, freed, err := a.catalog.Cache.Prune(cutoff)
	modules, modulesErr := a.catalog.Cache.PruneModules(cutoff)
	return a.cacheReport(removed, modules, freed), cmp.Or(err, modulesErr)
}

// installedAmong lists the installed releases that the operands name. Each has to name at least one.
func (a *app) installedAmong(operands []string) ([]release.Version, error) {
	var named []release.Version
	for _, operand := range operands {
		pin, err := resolve.ParsePin(operand, cmdline.Typed)
		if err != nil {
			return nil, err
		}
		// A keyword admits every release, which is not what anyone means by removing the latest.
		if strings.HasPrefix(pin.Text, "latest") || pin.Wish == resolve.Oldest {
			return nil, usageError{fmt.Sprintf("%q does not say which releases to remove", operand)}
		}
		matches := slices.DeleteFunc(a.catalog.Cache.Installed(), func(v release.Version) bool { return !pin.Admits(v) })
		if len(matches) == 0 {
			return nil, fmt.Errorf("OpenTofu %s is not installed, so nothing was removed\n"+
				"Run tofuw cache list to see the installed releases", pin.Text)
		}
		named = append(named, matches...)
	}
	return release.Sorted(named), nil
}

func (a *app) removeReleases(versions []release.Version) (cacheReport, error) {
	var removed []cache.Entry
	var freed int64
	var failures error
	for _, v := range versions {
		entry, err := a.catalog.Cache.Remove(v)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		removed = append(removed, entry)
		freed += entry.Size
	}
	return a.cacheReport(removed, nil, freed), failures
}

// print ends with closing, a format that takes the counts, the size and the directory.
func (report cacheReport) print(closing string) {
	for _, entry := range report.Releases {
		fmt.Printf("%-14s %9s  last used %s\n", entry.Version, megabytes(entry.Bytes), entry.LastUsed)
	}
	for _, module := range report.Modules {
		name := cmp.Or(strings.TrimSpace(module.Source+" "+module.Version), "(replaced by a newer copy)")
		fmt.Printf("%-14s %9s  last used %s  %s\n", "module", megabytes(module.Bytes), module.LastUsed, finding.Printable(name))
	}
	counts := finding.Plural(len(report.Releases), "release")
	if len(report.Modules) > 0 {
		counts += " and " + finding.Plural(len(report.Modules), "module")
	}
	fmt.Printf(closing, counts, megabytes(report.Bytes), report.Dir)
}
