package preflight

import (
	"cmp"
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// The setup rules about code that tofuw did not see.
var (
	ModuleNotFetched = &Rule{ID: "module-not-fetched", Effect: Setup, What: "Remote code has not been fetched: {}",
		Fix: "Run tofuw status -fetch."}
	ModuleFetchFailed = &Rule{ID: "module-fetch-failed", Effect: Setup, What: "Remote code could not be fetched: {}",
		Fix: "Correct the source, or this machine's access to it. Then run tofuw status -fetch."}
	ModuleMissing = &Rule{ID: "module-missing", Effect: Setup,
		What: "A module's directory is missing, or has no module file: {}",
		Fix:  "Correct the source, or run the step that puts the module there."}
	ModuleSourceUnknown = &Rule{ID: "module-source-unknown", Effect: Setup,
		What: "tofuw cannot work out this module's source: {}",
		Fix:  "Run tofu init there, with the values that it needs."}
	GeneratedUnknown = &Rule{ID: "generated-file-unknown", Effect: Setup,
		What: "tofuw cannot work out a file that Terragrunt generates: {}",
		Fix:  "Only a plan can tell: run tofuw rehearse -run with the unit's command."}
	UnitUnchecked = &Rule{ID: "terragrunt-unit-unchecked", Effect: Setup,
		What: "This Terragrunt unit's module was not checked: {}",
		Fix:  "Until that is fixed, tofuw checks only the unit's own files, pin and lock file."}
	Unreadable = &Rule{ID: finding.Unreadable, Effect: Setup, What: "{}",
		about: "A file or directory could not be read, or does not parse"}
	VersionNotAvailable = &Rule{ID: finding.Unavailable, Effect: Setup, What: "{}",
		about: "No available release meets the pin, so its roots were not checked"}

	// This one changes no verdict, but says what the verdicts rest on.
	FetchIncomplete = &Rule{ID: "fetch-incomplete", Effect: Setup,
		What: "-fetch did not get everything, so newer information may be missing: {}",
		Fix:  "Run it again with access to the network."}

	// These two leave no doubt: init fails.
	ModuleCycle = &Rule{ID: "module-cycle", Effect: Setup, What: "A module calls itself without end: {}",
		Fix: "Correct the source, or remove the call. init follows it even if count is 0."}
	ModuleNotInRegistry = &Rule{ID: "module-not-in-registry", Effect: Setup, What: "{}",
		about: "The registry has no such module, or no version that the call admits",
		Fix: "Correct the source or the version, or spell out the host of a registry that has it. " +
			"If it has been published since, run tofuw status -fetch."}
)

var unseenRules = []*Rule{
	ModuleNotFetched, ModuleFetchFailed, ModuleMissing, ModuleSourceUnknown, GeneratedUnknown, UnitUnchecked,
	Unreadable, VersionNotAvailable,
	ModuleCycle, ModuleNotInRegistry,
	FetchIncomplete,
}

// IsUninstallableModule reports whether a finding of the rule is about a module that no release can install.
func IsUninstallableModule(id string) bool {
	return id == ModuleCycle.ID || id == ModuleNotInRegistry.ID
}

// LeavesUnchecked reports whether a finding of the rule means that a part of the root was not seen.
func LeavesUnchecked(id string) bool {
	return !IsUninstallableModule(id) && id != FetchIncomplete.ID &&
		slices.ContainsFunc(unseenRules, func(rule *Rule) bool { return rule.ID == id })
}

// Unseen reports each part of a view that was not read. The modules that are not yet fetched share one note.
func Unseen(view *config.View) []Observation {
	rules := [...]*Rule{
		config.NotFetched: ModuleNotFetched, config.FetchFailed: ModuleFetchFailed, config.NotInRegistry: ModuleNotInRegistry,
		config.NoDirectory: ModuleMissing, config.SourceUnknown: ModuleSourceUnknown,
		config.ContentsUnknown: GeneratedUnknown, config.Endless: ModuleCycle,
		config.VariableUnset: GeneratedUnknown, config.UnitUnknown: UnitUnchecked, config.Unreadable: Unreadable,
	}
	var seen []Observation
	var unfetched []string
	var first finding.Place
	for _, part := range view.Unseen {
		switch o := (Observation{Rule: rules[part.Cause], Place: part.Place, Subject: part.Detail}); part.Cause {
		case config.Unreadable: // Faults reports it, with the templates and backend files.
		case config.NotFetched:
			unfetched = append(unfetched, part.Name)
			if len(unfetched) == 1 {
				first = part.Place
			}
		case config.NotInRegistry, config.Endless:
			o.Severity, o.Subject = finding.Error, cmp.Or(part.Detail, part.Name)
			seen = append(seen, o)
		case config.VariableUnset:
			o.Fix = "Set that variable as a real run would, and run this again."
			seen = append(seen, o)
		default:
			if part.Name != "" {
				o.Subject = part.Name + ", " + part.Detail
			}
			seen = append(seen, o)
		}
	}
	if len(unfetched) > 0 {
		seen = append(seen, Observation{Rule: ModuleNotFetched, Place: first, Subject: finding.Abridged(unfetched, 3)})
	}
	return seen
}

// Unread is the finding about a file that could not be read in full, unless its row is disabled.
func Unread(file finding.Place, fault syntax.Fault, disabled []string) []finding.Finding {
	file.Span = fault.Span
	findings := Report([]Observation{{Rule: Unreadable, Severity: finding.Error, Place: file,
		Subject: strings.TrimRight(fault.Text, ". ")}}, release.Version{}, disabled)
	for i := range findings {
		findings[i].Brief = !fault.Syntax // A syntax error is clearer with its line.
	}
	return findings
}
