// Package estate answers for many root modules at once: where they stand, and which edits migrate or upgrade them.
// Every answer is put together from the decisions of package project.
package estate

import (
	"slices"
	"time"

	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/preflight"
)

// Preflight checks each root on one release.
func Preflight(roots project.Roots, q project.Question) *finding.Report {
	report := &finding.Report{Findings: slices.Clone(roots.Faults), Describe: preflight.Describe}
	for _, root := range roots.Selected {
		d := root.Check(q)
		report.Findings = append(report.Findings, affecting(root, d.Choice.Version, d.Findings)...)
		if v := d.Choice.Version; !v.IsZero() {
			report.Roots = append(report.Roots, finding.Root{Dir: root.Name(), Release: v.String(), Unchecked: root.View(v).Unchecked, Unfollowed: root.Unfollowed})
		}
	}
	report.Findings = merged(report.Findings)
	return report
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

// PreflightLines checks the roots on the newest release of every line, and says which lines can run them all.
func PreflightLines(tree *project.Tree, roots project.Roots, q project.Question) *finding.Report {
	report := &finding.Report{Findings: slices.Clone(roots.Faults), Describe: preflight.Describe}
	var newest release.Version
	for _, releases := range release.ByLine(tree.Catalog.Judgeable()) {
		newest = releases[len(releases)-1]
		var findings []finding.Finding
		for _, root := range roots.Selected {
			findings = append(findings, affecting(root, newest, root.CheckOn(newest, q.From).Findings)...)
		}
		// A warning that no release is to blame for, such as one on the lock file, does not count against a line.
		findings = merged(finding.Where(findings, func(f *finding.Finding) bool { return f.Release != "" || f.Severity == finding.Error }))
		line := finding.Line{Line: newest.Line(), Release: newest.String(), HeldBackBy: []string{}, Warnings: finding.Count(findings, finding.Warning)}
		for _, f := range finding.Errors(findings) {
			line.HeldBackBy, report.Findings = append(line.HeldBackBy, f.Rule+" at "+f.Place.String()), append(report.Findings, f)
		}
		line.Runs = len(line.HeldBackBy) == 0
		report.Lines = append(report.Lines, line)
	}
	for _, root := range roots.Selected {
		report.Roots = append(report.Roots, finding.Root{Dir: root.Name(), Unchecked: root.View(newest).Unchecked, Unfollowed: root.Unfollowed})
		if q.Portable {
			report.Findings = append(report.Findings, affecting(root, release.Version{}, root.Portable())...)
		}
	}
	report.Findings = merged(report.Findings)
	return report
}

// Bar is what fails a check, beside errors.
type Bar struct {
	Warnings bool
	// Support is a release that is out of support, or lacks a security fix.
	Support bool
}

// Fails reports whether a report falls short of the bar. With a table of lines, one line that passes is enough.
func (b Bar) Fails(report *finding.Report) bool {
	if report.Lines != nil {
		return !slices.ContainsFunc(report.Lines, b.passedBy) ||
			slices.ContainsFunc(finding.Errors(report.Findings), func(f finding.Finding) bool { return f.Release == finding.Terraform })
	}
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
		if f.Known {
			return false
		}
		if v, err := release.Parse(f.Release); b.Support && err == nil && preflight.IsAboutSupport(f.Rule) && !isSound(v) {
			return true
		}
		return f.Severity == finding.Error || b.Warnings && f.Severity == finding.Warning
	})
}

func (b Bar) passedBy(line finding.Line) bool {
	v, _ := release.Parse(line.Release)
	return line.Runs && (!b.Warnings || line.Warnings == 0) && (!b.Support || isSound(v))
}

func isSound(v release.Version) bool {
	return release.Supported(v, time.Now()) && len(preflight.Advisories(v)) == 0
}
