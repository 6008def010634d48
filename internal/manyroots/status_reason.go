package manyroots

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/preflight"
)

// This file has the ways to put a root's findings in a few words.

func leavesUnchecked(f *finding.Finding) bool { return preflight.LeavesUnchecked(f.Rule) }

func isFailedLookup(f *finding.Finding) bool { return f.Rule == preflight.ProviderUnchecked.ID }

// failsEveryInit reports whether a finding is about a provider or a module that no release can get.
func failsEveryInit(f finding.Finding) bool {
	return f.Severity == finding.Error && (preflight.IsAboutProviders(f.Rule) || preflight.IsUninstallableModule(f.Rule))
}

// isConcern reports whether a finding is a warning or an error that bears on the verdict.
func isConcern(f *finding.Finding) bool {
	return f.Severity > finding.Note && !preflight.IsAboutSupport(f.Rule)
}

func needsAPerson(f *finding.Finding) bool { return isConcern(f) || leavesUnchecked(f) }

// verdictFor is the verdict of a root that has only this finding, which needs a person.
func verdictFor(f *finding.Finding) Verdict {
	switch {
	case leavesUnchecked(f) || isFailedLookup(f):
		return Unchecked
	case f.Severity == finding.Error:
		return Blocked
	}
	return Attention
}

func headline(f finding.Finding) string { return cmp.Or(f.Headline, f.Title) }

// remedy is a finding's advice, and the command that follows it if there is one.
func remedy(f finding.Finding) string {
	switch {
	case len(f.Edits) == 0:
		return f.Fix
	case f.Unsafe:
		return f.Fix + " (tofuw migrate -unsafe-fixes)"
	}
	return f.Fix + " (tofuw migrate)"
}

// gist names the first finding, and counts the others.
func gist(findings []finding.Finding) string {
	text := headline(findings[0])
	if place := findings[0].Place; place.Line > 0 {
		text += " (" + place.String() + ")"
	}
	if len(findings) > 1 {
		text += ", and " + finding.Plural(len(findings)-1, "other")
	}
	return text
}

// explained is the gist, and the advice for the first finding.
func explained(findings []finding.Finding) string {
	return strings.TrimSuffix(gist(findings)+". "+remedy(findings[0]), ". ")
}

// tally counts findings by rule.
func tally(findings []finding.Finding) string {
	var parts []string
	for _, same := range groupBy(findings, ruleOf) {
		switch rule := same[0].Rule; {
		case rule == preflight.LockedVersionDropped.ID:
			parts = append(parts, finding.Plural(len(same), "locked version")+" to copy")
		case len(same) > 1:
			parts = append(parts, fmt.Sprintf("%s ×%d", rule, len(same)))
		default:
			parts = append(parts, rule)
		}
	}
	return strings.Join(parts, ", ")
}

// kinds is the tally of a root's causes in a form that many roots can share: with no counts, and in one order.
func (r *Row) kinds() string {
	if r.Verdict == Unchecked && len(r.causes) == 0 {
		return "code that was not read" // The rule that would say more is turned off.
	}
	var parts []string
	for _, f := range r.causes {
		if f.Rule == preflight.LockedVersionDropped.ID {
			parts = append(parts, "locked versions to copy")
		} else {
			parts = append(parts, f.Rule)
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), ", ")
}

func ruleOf(f finding.Finding) string { return f.Rule }

// groupBy gathers the items that have the same key, in the order in which each key is first met.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i = len(groups)
			groups = append(groups, nil)
			index[k] = i
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}
