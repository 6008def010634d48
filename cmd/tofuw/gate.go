package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/preflight"
	"tofuw/resolve"
)

// The rules that are about how tofuw was reached, not about the configuration.
const (
	wrongEngineRule   = "wrong-engine"
	terragruntDirRule = "terragrunt-download-dir"
)

func (p *project) target(v release.Version) preflight.Target {
	return preflight.Target{Release: v, Previous: p.previous, Platform: p.app.cache.Platform, Today: time.Now()}
}

// gate says what the command should know, and returns that. It fails if the command must not run.
func (a *app) gate(p *project, choice resolve.Choice, lock *lockfile.File) ([]finding.Finding, error) {
	if a.silent {
		return nil, nil
	}
	findings := a.findings(p, choice, lock)
	fails := finding.Count(findings, finding.Error) > 0
	if choice.Conflict != nil && fails {
		a.show(slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Severity != finding.Error }))
		return nil, choice.Conflict
	}
	a.announce(p, choice)
	a.show(findings)
	chosen := fmt.Sprintf("OpenTofu %s (%s)", choice.Version, choice.Cause())
	switch {
	case fails && a.stops():
		return nil, fmt.Errorf("%s was not run, because it would fail on %s\nTo run it anyway, set TOFUW_PREFLIGHT=warn", p.call.Spelled, chosen)
	case a.Preflight == settings.Strict && finding.Count(findings, finding.Warning) > 0:
		return nil, errors.New("TOFUW_PREFLIGHT=strict stops at warnings, so " + chosen + " was not run\nMend them, or silence one with # tofuw:ignore RULE or TOFUW_DISABLE=RULE")
	}
	return findings, nil
}

func (a *app) stops() bool { return a.Preflight == settings.On || a.Preflight == settings.Strict }

func (a *app) findings(p *project, choice resolve.Choice, lock *lockfile.File) []finding.Finding {
	if a.Preflight == settings.Off && choice.Conflict == nil {
		return nil
	}
	call, v := p.call, choice.Version
	isInit := call.Command == cmdline.Init
	findings := p.analyse().Gate(preflight.Run{
		Call: call, Thorough: isInit || a.Preflight == settings.Strict && preflight.Evaluates(call), Pinned: choice.Exact(),
		Stateless: func() bool {
			path := p.statePath(v)
			_, err := os.Stat(path)
			return path != "" && os.IsNotExist(err)
		},
	}, p.target(v))

	outlook := lockfile.Untouched
	switch {
	case call.LockFileReadOnly():
		outlook = lockfile.ReadOnly
	case a.carriesPins(call):
		outlook = lockfile.Carried
	case isInit:
		outlook = lockfile.Upgraded
	}
	// providers lock is the repair, so it is told nothing.
	if isInit || call.Command != cmdline.ProvidersLock && preflight.ReadsConfiguration(call) {
		findings = append(findings, lock.Findings(outlook, len(p.config.For(v).Unchecked) > 0)...)
	}
	if isInit {
		findings = append(findings, a.setupFindings(p, lock, v)...)
	}
	a.debugf("the preflight has %d findings", len(findings))
	return a.enabled(findings)
}

func (a *app) enabled(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return a.Disabled(f.Rule) })
}

// setupFindings is about an init that may not be running what the user meant.
func (a *app) setupFindings(p *project, lock *lockfile.File, v release.Version) []finding.Finding {
	if !p.pin.IsZero() || a.DefaultVersion != "" {
		return nil
	}
	var findings []finding.Finding
	warn := func(rule string, place finding.Place, title, fix string) {
		findings = append(findings, finding.Finding{Rule: rule, Severity: finding.Warning, Place: place, Title: title, Fix: fix, Brief: true})
	}
	if p.previous.IsZero() && !lock.KnowsOpenTofu() && !p.analysis.SpeaksOfOpenTofu() {
		if path, found := pins.Nearest(p.call.Dir, ".terraform-version"); found {
			warn(wrongEngineRule, finding.WholeFile(path), "This project names a Terraform version, but OpenTofu "+v.String()+" is about to run",
				"If that is right, run tofuw pin.")
		}
	}
	if pins.HiddenByTerragrunt(p.call.Dir) {
		warn(terragruntDirRule, finding.Place{}, "Terragrunt's download directory is outside the unit, so no pin file of yours is in sight",
			"Unset TG_DOWNLOAD_DIR, or set TOFUW_VERSION.")
	}
	return findings
}

// announce says in one line when a directory gets a release that nobody named, or moves to another.
func (a *app) announce(p *project, choice resolve.Choice) {
	isInit := p.call.Command == cmdline.Init
	switch {
	case choice.Exact():
	case !p.previous.IsZero() && p.previous != choice.Version:
		a.sayf("this directory moves from OpenTofu %s to %s (%s)", p.previous, choice.Version, choice.Cause())
	case isInit && p.previous.IsZero() && p.pin.IsZero() && choice.PassedOver == "":
		a.sayf("using OpenTofu %s (%s); tofuw pin makes every machine agree", choice.Version, choice.Cause())
	}
	if isInit && choice.PassedOver != "" {
		a.sayf("using OpenTofu %s: %s; tofuw pin settles it", choice.Version, choice.PassedOver)
	}
}

// reportDownloaded shows what was not to be seen before init had downloaded the modules.
func (a *app) reportDownloaded(p *project, choice resolve.Choice, said []finding.Finding) {
	if a.silent {
		return
	}
	a.show(slices.DeleteFunc(a.findings(p, choice, &lockfile.File{}), func(f finding.Finding) bool {
		return f.Place.Line == 0 || slices.ContainsFunc(said, func(old finding.Finding) bool { return old.Rule == f.Rule && old.Place == f.Place })
	}))
}

// show prints findings, a few of each rule, errors last so that they end up on the screen.
func (a *app) show(findings []finding.Finding) {
	const mostPerRule = 5
	if len(findings) == 0 || a.Preflight == settings.Off {
		return
	}
	text := finding.Text{Colour: a.colours(os.Stderr)}
	left := 0
	for _, severity := range []finding.Severity{finding.Note, finding.Warning, finding.Error} {
		shown := map[string]int{}
		for _, f := range findings {
			if f.Severity != severity {
				continue
			}
			if shown[f.Rule]++; shown[f.Rule] > mostPerRule && !f.Brief {
				left++
			} else {
				text.Write(os.Stderr, &f)
			}
		}
	}
	if left > 0 {
		a.sayf("and %d more like these; tofuw preflight lists them all", left)
	}
}
