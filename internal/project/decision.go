package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/onpath"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/preflight"
	"tofuw/resolve"
)

// Ruling is what the user is to be told, and whether the command may go on.
type Ruling struct {
	Notices  []string
	Findings []finding.Finding
	// Stop is why the command must not run.
	Stop error
}

// Decision is a root's release, and the ruling on it.
type Decision struct {
	Root   *Root
	Choice catalog.Choice
	// Previous is the release that changes are counted from. It is zero if none is known.
	Previous release.Version
	Ruling
	// ProvidersUnasked is set by a check, if the root needs a provider that has not been looked up.
	ProvidersUnasked bool

	isSecondInit bool
}

// Decide chooses the release for a command that is on its way to OpenTofu, and runs the preflight for that command.
func (r *Root) Decide() (Decision, error) {
	choice, err := r.Choose(catalog.ToRun)
	if err != nil {
		return Decision{}, err
	}
	// The release might skip the new code without failing, so even a call that is otherwise left alone is stopped.
	if errors.Is(choice.Conflict, resolve.ErrOutgrown) && (r.Call.Command == cmdline.Init || preflight.Evaluates(r.Call)) {
		return Decision{}, choice.Conflict
	}
	d := Decision{Root: r, Choice: choice, Previous: r.previous(choice.Version)}
	if !r.Call.Silent() {
		d.Ruling = d.gate()
	}
	return d, nil
}

func (d Decision) settings() settings.Settings { return d.Root.tree.Catalog.Settings }

func (d Decision) isInit() bool { return d.Root.Call.Command == cmdline.Init }

func (d Decision) target() preflight.Target {
	releases := d.Root.tree.Catalog
	return preflight.Target{
		Release: d.Choice.Version, Previous: d.Previous, Platform: releases.Cache.Platform,
		Today: time.Now(), Index: releases.Listed,
	}
}

// Standing says whether a release is supported today, and which one to advise in its place.
func (r *Root) Standing(v release.Version) release.Standing {
	return release.StandingOf(v, time.Now(), r.tree.Catalog.Listed())
}

func (d Decision) gate() Ruling {
	mode := d.settings().Preflight
	var findings []finding.Finding
	if mode != settings.Off || d.Choice.Conflict != nil {
		findings = slices.Concat(d.commandFindings(), d.report(d.commandObservations()))
		d.Root.tree.Catalog.Observer.Debugf("the preflight has %d findings", len(findings))
	}
	failures := finding.Errors(findings)
	ruling := Ruling{Notices: d.notices(), Findings: findings}
	switch {
	case len(failures) > 0 && d.Choice.Conflict != nil:
		ruling = Ruling{Findings: failures, Stop: d.Choice.Conflict}
	case len(failures) > 0 && mode.Stops():
		ruling.Stop = fmt.Errorf("%s was not run, because it would fail on %s\n%s",
			d.Root.Call.Spelled, d.chosen(), wayOut(failures))
	case mode == settings.Strict && finding.Count(findings, finding.Warning) > 0:
		ruling.Stop = errors.New("TOFUW_PREFLIGHT=strict stops at warnings, so " + d.chosen() +
			" was not run\nFix them, or silence one with # tofuw:ignore RULE or TOFUW_DISABLE=RULE")
	}
	if mode == settings.Off {
		ruling.Findings = nil
	}
	return ruling
}

func (d Decision) chosen() string {
	return fmt.Sprintf("OpenTofu %s (%s)", d.Choice.Version, d.Choice.Cause())
}

func wayOut(failures []finding.Finding) string {
	if slices.ContainsFunc(failures, func(f finding.Finding) bool { return f.Accepts == release.NoRelease }) {
		return "No other release would help, so the configuration or the command has to change"
	}
	return "Fix it, or use a release that accepts it. If tofuw is wrong, set TOFUW_PREFLIGHT=warn to run the command anyway"
}

// commandFindings is what the configuration and the command line give for this very command.
func (d Decision) commandFindings() []finding.Finding {
	r, v := d.Root, d.Choice.Version
	return d.finished(r.analysis().Gate(preflight.Run{
		Call: r.Call, Thorough: d.isInit() || d.settings().Preflight == settings.Strict && preflight.Evaluates(r.Call),
		Pinned: d.Choice.Exact(),
		Stateless: func() bool {
			path := r.statePath(v)
			_, err := os.Stat(path)
			return path != "" && os.IsNotExist(err)
		},
	}, d.target()))
}

// finished drops the findings of disabled rules, and names the call behind each one that is in a downloaded module.
func (d Decision) finished(findings []finding.Finding) []finding.Finding {
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool { return d.settings().Disabled(f.Rule) })
	if len(findings) == 0 {
		return nil
	}
	return withModuleCalls(findings, d.Root.View(d.Choice.Version))
}

func (d Decision) report(observations []preflight.Observation) []finding.Finding {
	return preflight.Report(observations, d.Choice.Version, d.settings().Disable)
}

// notices says in one line each when a command gets a release that nobody named.
func (d Decision) notices() []string {
	var notices []string
	choice := d.Choice
	if choice.IndexFault != nil {
		notices = append(notices, "warning: "+choice.Caveat())
	}
	switch {
	case choice.Exact():
	case !d.isInit() && d.changesRelease() && d.Root.Pins.Pin.Admits(d.Previous):
		notices = append(notices, fmt.Sprintf("using %s; the last init used %s", d.chosen(), d.Previous))
	case d.isInit() && d.Previous.IsZero() && d.Root.Pin().IsZero() && choice.IgnoredConstraint == "", d.takesOverBlindly():
		notices = append(notices, "using "+d.chosen()+"; run tofuw pin to use it on every machine")
	}
	if d.isInit() && choice.IgnoredConstraint != "" {
		notices = append(notices, fmt.Sprintf("using OpenTofu %s: %s", choice.Version, choice.IgnoredConstraint))
	}
	return notices
}

// takesOverBlindly reports whether a directory gets its first version from tofuw with nothing to go by, while PATH has
// a tofu that may have run it on another: a script, for one, which tofuw does not ask.
func (d Decision) takesOverBlindly() bool {
	isGuess := d.Choice.Basis == resolve.ByNewest || d.Choice.Basis == resolve.ByCache
	return isGuess && d.Root.Pin().IsZero() && !d.isInit() && d.adopts() && onpath.HasOtherTofu(d.Root.Variables())
}

func (d Decision) changesRelease() bool {
	return !d.Previous.IsZero() && d.Previous != d.Choice.Version
}

// moveNotice is for an init that has succeeded. A pin file that rules out the old release has said as much itself.
func (d Decision) moveNotice() []string {
	pin := d.Root.Pins.Pin
	if !d.changesRelease() || d.Root.Call.Silent() || pin.File != "" && !pin.Admits(d.Previous) {
		return nil
	}
	return []string{
		fmt.Sprintf("this directory moves from OpenTofu %s to %s (%s)", d.Previous, d.Choice.Version, d.Choice.Cause()),
	}
}

// withModuleCalls names the call behind each finding that is in a downloaded module.
func withModuleCalls(findings []finding.Finding, view *config.View) []finding.Finding {
	var downloads map[string]*config.Module
	for i := range findings {
		f := &findings[i]
		if f.Place.Line == 0 {
			continue
		}
		if downloads == nil {
			downloads = map[string]*config.Module{}
			for _, module := range view.Modules {
				if module.Download.Address != "" {
					downloads[module.Dir] = module
				}
			}
		}
		if module := downloads[filepath.Dir(cmp.Or(f.Place.CachePath, f.Place.File))]; module != nil {
			f.Module, f.Call = module.Download, module.Origin
		}
	}
	return findings
}
