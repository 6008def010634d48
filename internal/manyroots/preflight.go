// Package manyroots answers for many root modules at once: where they stand, and which edits migrate or upgrade them.
// Every answer is put together from the decisions of package project.
package manyroots

import (
	"slices"
	"time"

	"tofuw/internal/catalog"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/preflight"
)

// Preflight checks each root on one release.
func Preflight(roots discover.Found, q project.Question) *finding.Report {
	report := newReport(roots)
	for _, root := range roots.Selected {
		addChecked(report, root.Check(q), finding.Root{})
	}
	report.Findings = merged(report.Findings)
	return report
}

// PreflightSince checks the roots whose release differs from the one in the base, and counts the changes from that one.
func PreflightSince(base *project.Base, roots discover.Found, q project.Question) *finding.Report {
	report, ours := newReport(roots), slices.DeleteFunc(slices.Clone(roots.Selected), base.Holds)
	changes := base.Changes(ours, catalog.NoNetwork)
	for _, change := range changes {
		var entry finding.Root
		q.From = change.From
		switch {
		case change.Unknown != nil:
			entry.NoFrom = finding.Sentences(change.Unknown)
		case change.From.IsZero():
			entry.From = finding.Terraform
		default:
			entry.From = change.From.String()
		}
		addChecked(report, change.Root.Check(q), entry)
	}
	report.Findings, report.Unchanged = merged(report.Findings), len(ours)-len(changes)
	return report
}

func newReport(roots discover.Found) *finding.Report {
	return &finding.Report{Findings: slices.Clone(roots.Faults), Describe: preflight.Describe}
}

// addChecked adds a root's findings to a report and, if it has a release, completes and adds its entry.
func addChecked(report *finding.Report, d project.Decision, entry finding.Root) {
	v := d.Choice.Version
	report.Findings = append(report.Findings, affecting(d.Root, v, d.Findings)...)
	if !v.IsZero() {
		entry.Release = v.String()
		report.Roots = append(report.Roots, completed(entry, d))
	}
}

// completed adds to a root's entry its name, and what the decision did not see.
func completed(entry finding.Root, d project.Decision) finding.Root {
	entry.Dir, entry.Unchecked = d.Root.Name(), whyUnchecked(d)
	entry.UncheckedModules, entry.ProvidersUnasked = d.Root.View(d.Choice.Version).UnseenModules(), d.ProvidersUnasked
	return entry
}

// affecting names a root in each of its findings. v may be zero.
func affecting(root *project.Root, v release.Version, findings []finding.Finding) []finding.Finding {
	affected := []finding.Affected{{Dir: root.Name()}}
	if !v.IsZero() {
		affected[0].Release = v.String()
	}
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Roots = affected
	}
	return findings
}

func merged(findings []finding.Finding) []finding.Finding {
	return finding.Merged(findings, preflight.IsAboutSupport)
}

// PreflightMinorVersions checks the roots on the newest release of every minor version,
// and says which of those can run them all.
func PreflightMinorVersions(tree *project.Tree, roots discover.Found, q project.Question) *finding.Report {
	report := newReport(roots)
	minors := release.ByMinorVersion(tree.Catalog.Judgeable())
	for i, releases := range minors {
		newest := releases[len(releases)-1]
		var findings []finding.Finding
		unread := false
		for _, root := range roots.Selected {
			d := root.CheckOn(newest, q.From)
			findings = append(findings, affecting(root, newest, d.Findings)...)
			unread = unread || whyUnread(d) != ""
			if i == len(minors)-1 {
				// What was not seen is the same for every minor version, so it is reported once.
				unseen := finding.Where(d.Findings, func(f *finding.Finding) bool {
					return verdictFor(f) == Unchecked && f.Severity != finding.Error
				})
				report.Roots = append(report.Roots, completed(finding.Root{}, d))
				report.Findings = append(report.Findings, affecting(root, release.Version{}, unseen)...)
			}
		}
		// A warning that does not depend on the release, such as one on the lock file, is left out of the table.
		findings = merged(finding.Where(findings, func(f *finding.Finding) bool {
			return f.Release != "" || f.Severity == finding.Error
		}))
		minor := finding.MinorVersionRow{
			MinorVersion: newest.MinorVersion(), Release: newest.String(), BlockedBy: []string{},
			Warnings: finding.Count(findings, finding.Warning),
		}
		for _, f := range finding.Errors(findings) {
			minor.BlockedBy = append(minor.BlockedBy, f.Rule+" at "+f.Place.String())
			report.Findings = append(report.Findings, f)
		}
		if len(minor.BlockedBy) == 0 {
			minor.Runs, minor.Unchecked = !unread, unread
		}
		report.MinorVersions = append(report.MinorVersions, minor)
	}
	for _, root := range roots.Selected {
		if q.Portable {
			report.Findings = append(report.Findings, affecting(root, release.Version{}, root.Portable())...)
		}
	}
	report.Findings = merged(report.Findings)
	return report
}

// Threshold is what fails a check, beside errors.
type Threshold struct {
	Warnings bool
	// Support fails a release that is, or may be, out of support or without a security fix.
	// Index has the releases that are newer than the built-in list.
	Support bool
	Index   []release.Version
}

// Fails reports whether a report falls short of the bar. With a table of minor versions, one that passes is enough.
func (b Threshold) Fails(report *finding.Report) bool {
	if report.MinorVersions != nil {
		return !slices.ContainsFunc(report.MinorVersions, b.passedBy) ||
			slices.ContainsFunc(finding.Errors(report.Findings), func(f finding.Finding) bool {
				return f.Release == finding.Terraform
			})
	}
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
		if f.Known {
			return false
		}
		v, err := release.Parse(f.Release)
		if b.Support && err == nil && preflight.IsAboutSupport(f.Rule) && !b.isFullySupported(v) {
			return true
		}
		return f.Severity == finding.Error || b.Warnings && f.Severity == finding.Warning
	})
}

func (b Threshold) passedBy(minor finding.MinorVersionRow) bool {
	v, _ := release.Parse(minor.Release)
	return len(minor.BlockedBy) == 0 && (!b.Warnings || minor.Warnings == 0) && (!b.Support || b.isFullySupported(v))
}

func (b Threshold) isFullySupported(v release.Version) bool {
	standing := release.StandingOf(v, time.Now(), b.Index)
	return standing.Support == release.Supported && !standing.FixesUnknown && len(preflight.Advisories(v)) == 0
}
