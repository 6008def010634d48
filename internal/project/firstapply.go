package project

import (
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/lockfile"
	"tofuw/preflight"
)

// This file has what goes wrong with the state of a root that leaves Terraform. It reads local state,
// so only init and the commands that judge a root ask.

// afterFirstApply finds what will break once OpenTofu has written the state. It applies to a root that OpenTofu
// has not run yet, or that has to go on working with Terraform.
func (r *Root) afterFirstApply(v release.Version, portable bool) []preflight.Observation {
	today := r.Today()
	hasMoved := today.HasRunOpenTofu()
	if hasMoved && !portable {
		return nil
	}
	use := preflight.TerraformUse{
		Runs:          today.Program == Terraform,
		StaysPortable: portable && (r.View(v).Backend.Type != "" || safefile.Exists(r.statePath(v))),
		SavedBackend:  func() config.SavedBackend { return config.ReadSavedBackend(r.request.DataDir) },
	}
	if use.Runs {
		use.Version = today.Version
	} else if declared := r.tree.pins.DeclaredTerraform(r.Dir, r.stacked); declared.IsShared() {
		use.Runs, use.Version = true, declared.Version
	}
	return r.analysis().AfterFirstApply(use)
}

// legacyProviders finds Terraform 0.12's provider addresses in the local state of every workspace.
func (r *Root) legacyProviders(v release.Version, severity finding.Severity) []preflight.Observation {
	var seen []preflight.Observation
	for _, path := range r.stateFiles()[r.View(v)] {
		summary, _ := r.readState(path) // OpenTofu reports a state that cannot be read.
		// Terraform 0.13 saves an old address under its own registry's host. OpenTofu cannot parse such a state at all.
		needsTerraform := slices.ContainsFunc(summary.Providers, func(address string) bool {
			return strings.HasPrefix(address, lockfile.TerraformHost+"/"+state.LegacyNamespace)
		})
		var names, commands []string
		for _, address := range summary.Providers {
			name, isLegacy := strings.CutPrefix(strings.TrimPrefix(address, lockfile.TerraformHost+"/"), state.LegacyNamespace)
			if isLegacy && name != "terraform" { // OpenTofu still knows the built-in provider by its old address.
				names = append(names, name)
				commands = append(commands, r.replacesProvider(name, preflight.ProviderSource(r.View(v), name), needsTerraform))
			}
		}
		if len(names) == 0 {
			continue
		}
		fix := "In this state's workspace, run " + strings.Join(commands, " and ") + "."
		if needsTerraform {
			fix += " Only Terraform can do that, so do it before you switch."
		}
		seen = append(seen, preflight.Observation{
			Rule: preflight.LegacyProviderInState, Severity: severity, Place: finding.WholeFile(path),
			Subject: finding.Abridged(names, 5), Fix: fix,
		})
	}
	return seen
}

// replacesProvider is the command that gives a provider of Terraform 0.12 its source, in backquotes.
func (r *Root) replacesProvider(name, source string, needsTerraform bool) string {
	old := state.LegacyNamespace + name
	switch {
	case needsTerraform:
		return "`" + cmdline.Quote("terraform", "state", "replace-provider", lockfile.TerraformHost+"/"+old, source) + "`"
	case r.Pins.Unit != "": // Terragrunt does not pass -- on.
		return r.spell("state", "replace-provider", lockfile.OpenTofuHost+"/"+old, source)
	}
	return r.spell("state", "replace-provider", "--", old, source)
}
