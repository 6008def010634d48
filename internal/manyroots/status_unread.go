package manyroots

import (
	"cmp"

	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/project"
)

// whyUnread says what part of a root was not read, and what would settle it. It is empty if there is none.
// It does not rely on the findings alone, since disabling a rule must not make a root look ready.
func whyUnread(d project.Decision) string {
	switch unseen := finding.Where(d.Findings, leavesUnchecked); {
	case len(unseen) > 0:
		return explained(unseen)
	case d.Choice.Version.IsZero():
		return "no release can be chosen"
	}
	if names := unreadIn(d.Root.View(d.Choice.Version)); len(names) > 0 {
		return "not read: " + finding.Abridged(names, 2)
	}
	return ""
}

// whyUnchecked is whyUnread, or else a failed lookup of a provider. That is kept apart because it is the same
// for every release, so the root's minor versions can still be shown.
func whyUnchecked(d project.Decision) string {
	why := whyUnread(d)
	if failed := finding.Where(d.Findings, isFailedLookup); why == "" && len(failed) > 0 {
		return explained(failed)
	}
	return why
}

// unreadIn names the module calls and the files that were not read in full.
func unreadIn(view *config.View) (names []string) {
	for _, unseen := range view.Unseen {
		if unseen.Cause != config.Endless { // Every module of a cycle has been read once.
			names = append(names, cmp.Or(unseen.Name, unseen.Detail))
		}
	}
	return names
}
