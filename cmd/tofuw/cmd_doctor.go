package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/safefile"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/preflight"
)

// version is set by the release build.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

type doctorReport struct {
	Version        string      `json:"version"`
	Platform       string      `json:"platform"`
	Path           string      `json:"path"`
	FirstTofu      string      `json:"first_tofu_on_path"`
	FirstIsTofuw   bool        `json:"first_tofu_is_tofuw"`
	RealTofu       string      `json:"opentofu_on_path,omitempty"`
	Pin            string      `json:"pin,omitempty"`
	DefaultVersion string      `json:"default_version,omitempty"`
	Source         string      `json:"source"`
	HasToken       bool        `json:"mirror_token_set"`
	SigningKey     string      `json:"signing_key"`
	Offline        bool        `json:"offline"`
	Preflight      string      `json:"preflight"`
	Disabled       []string    `json:"disabled"`
	Cache          cacheReport `json:"cache"`
	Problems       []string    `json:"problems"`
	Advice         []string    `json:"advice"`
}

func defineDoctor(flags *flag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print the report as JSON")
	return func(a *app, dir string, operands []string) error {
		if err := atMost(0, operands); err != nil {
			return err
		}
		report := a.examine(dir)
		if !*asJSON {
			report.print()
		} else if err := finding.WriteJSON(os.Stdout, report); err != nil {
			return err
		}
		if len(report.Problems) > 0 {
			return exitError{code: 1}
		}
		return nil
	}
}

func (a *app) examine(dir string) doctorReport {
	r := doctorReport{
		Version: buildVersion(), Platform: a.cache.Platform.String(), DefaultVersion: a.DefaultVersion, HasToken: a.MirrorToken != "",
		SigningKey: cmp.Or(a.SigningKey, "built in"), Offline: a.Offline, Preflight: string(a.Preflight), Disabled: append([]string{}, a.Disable...),
		Cache: a.cacheContents(), Problems: []string{}, Advice: []string{},
	}
	sound := func(err error) bool {
		if err != nil {
			r.Problems = append(r.Problems, strings.ReplaceAll(err.Error(), "\n", ". "))
		}
		return err == nil
	}
	r.Path, _ = ownPath()
	_, err := settings.Read(os.Getenv)
	sound(err)
	if source, err := a.source(); sound(err) {
		r.Source = source.String()
	}
	if pin, err := findPin(physical(dir)); sound(err) && !pin.IsZero() {
		r.Pin = pin.Text + " (" + pin.Place + ")"
	}
	_, err = a.defaultPin()
	sound(err)
	if _, err := safefile.Read(a.SigningKey, 1<<20); a.SigningKey != "" && err != nil {
		sound(fmt.Errorf("TOFUW_SIGNING_KEY: cannot %w", err))
	}
	if found := a.onPath(); found.Path != "" {
		r.RealTofu = found.Version.String() + " (" + found.Path + ")"
	}
	var advice string
	r.FirstTofu, advice = firstOnPath()
	if r.FirstIsTofuw = advice == ""; !r.FirstIsTofuw {
		r.Advice = append(r.Advice, advice)
	}
	if a.CacheDir == "" {
		r.Advice = append(r.Advice, "there is no cache directory, so nothing can be installed; set TOFUW_CACHE_DIR")
	}
	for _, id := range a.Disable {
		if !canDisable(id) {
			r.Advice = append(r.Advice, "TOFUW_DISABLE names "+id+", which is no rule")
		}
	}
	return r
}

func canDisable(id string) bool {
	others := []string{settings.LockCarry, settings.DestroyExitCode, skipDestroyRule, wrongEngineRule, terragruntDirRule, lockfile.Rule, lockfile.ReadOnlyRule}
	return slices.Contains(others, id) || slices.ContainsFunc(preflight.Rules, func(rule *preflight.Rule) bool { return rule.ID == id })
}

func (r doctorReport) print() {
	var installed []string
	for _, entry := range r.Cache.Releases {
		installed = append(installed, entry.Version)
	}
	if r.FirstIsTofuw {
		r.FirstTofu += " (tofuw)"
	}
	if r.HasToken {
		r.Source += " (with a token)"
	}
	if r.Offline {
		r.Source += " (offline)"
	}
	row := func(label, value string) { fmt.Printf("%-17s %s\n", label, finding.Printable(cmp.Or(value, "none"))) }
	row("tofuw", r.Version+" for "+r.Platform+" ("+r.Path+")")
	row("tofu on PATH", r.FirstTofu)
	row("OpenTofu on PATH", r.RealTofu)
	row("Pin", r.Pin)
	row("Default version", r.DefaultVersion)
	row("Source", r.Source)
	row("Signing key", r.SigningKey)
	row("Preflight", r.Preflight)
	row("Disabled", strings.Join(r.Disabled, ", "))
	row("Cache", r.Cache.Dir+" ("+megabytes(r.Cache.Bytes)+")")
	row("Installed", strings.Join(installed, ", "))
	for _, advice := range r.Advice {
		row("Advice", advice)
	}
	for _, problem := range r.Problems {
		row("Problem", problem)
	}
}
