package manyroots

import (
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// Verdict says whether a root can run as it is. Support and advisories do not change it.
type Verdict string

// The verdicts.
const (
	Ready     Verdict = "ready"
	Attention Verdict = "attention"
	Blocked   Verdict = "blocked"
	Unchecked Verdict = "unchecked"
)

// verdicts has first what most needs a person.
var verdicts = []Verdict{Blocked, Unchecked, Attention, Ready}

// Status is where every root stands.
type Status struct {
	Rows []Row
	// MinorVersions is the minor versions that were judged, oldest first.
	MinorVersions []string
	// Guessed is set if a release was chosen from the built-in list alone.
	Guessed bool

	// isWhatIf is set if the roots were judged on a release that was asked for, and not on their own.
	isWhatIf bool
	// isNarrow is set while the status is written for a screen that has no room for a column for each minor version.
	isNarrow bool
	// rehearsals is nil unless reports were read.
	// ofOtherRoots and ofOtherReleases are the rehearsals that match no listed root, or not its release.
	rehearsals                    *Rehearsals
	ofOtherRoots, ofOtherReleases []*report.Row
}

// Row is one root's standing.
type Row struct {
	Dir   string
	Today project.Today
	// Release is the one that tofuw would run, whatever runs the root today. It is zero if none could be chosen.
	Release   release.Version
	Pin       resolve.Pin
	Verdict   Verdict
	Supported bool
	// Reason is the verdict's cause in a few words. For an unchecked root, it also says what would settle it.
	Reason string
	// RunsOn and TestsRunOn list minor versions. They leave out any for which some of the root's code was not read.
	RunsOn, TestsRunOn []string
	Findings           []finding.Finding
	// UncheckedModules is the module calls whose files are not downloaded or cannot be found.
	UncheckedModules []string

	standing release.Standing
	// causes is the findings behind a verdict other than ready.
	causes []finding.Finding
	// ruledOut is the minor versions that certainly cannot run the root.
	ruledOut         []string
	providersUnasked bool
	// environments is the rehearsals, plus a row for each workspace that was not rehearsed, the worst first.
	rehearsals, environments []*report.Row
}

// Survey judges each root on its release, and on every minor version.
func Survey(tree *project.Tree, roots []*project.Root, q project.Question) Status {
	status := Status{Rows: make([]Row, 0, len(roots)), isWhatIf: !q.Version.IsZero()}
	minors := release.ByMinorVersion(tree.Catalog.Judgeable())
	for _, minor := range minors {
		status.MinorVersions = append(status.MinorVersions, minor[0].MinorVersion())
	}
	for _, root := range roots {
		d := root.Check(q)
		unread := whyUnread(d)
		row, own := rowOf(d, unread), root.View(d.Choice.Version)
		failsOnEveryRelease := slices.ContainsFunc(d.Findings, failsEveryInit)
		for i, minor := range minors {
			runs, testsRun := runsOnMinorVersion(root, minor)
			switch name, view := status.MinorVersions[i], root.View(minor[0]); {
			case !runs || failsOnEveryRelease:
				row.ruledOut = append(row.ruledOut, name)
			case unread != "" || view != own && len(unreadIn(view)) > 0: // Not every minor version reads .tofu files.
			case testsRun:
				row.RunsOn = append(row.RunsOn, name)
				row.TestsRunOn = append(row.TestsRunOn, name)
			default:
				row.RunsOn = append(row.RunsOn, name)
			}
		}
		status.Rows = append(status.Rows, row)
		status.Guessed = status.Guessed || d.Choice.Guessed
	}
	return status
}

// runsOnMinorVersion counts a minor version if any of its releases can run the root,
// since a pin such as 1.11 finds that one.
func runsOnMinorVersion(root *project.Root, minor []release.Version) (runs, testsRun bool) {
	for i := len(minor) - 1; i >= 0 && !testsRun; i-- {
		var thisRuns bool
		thisRuns, testsRun = root.RunsOn(minor[i])
		runs = runs || thisRuns
	}
	return runs, testsRun
}

// rowOf gives a root its verdict. unread is whyUnread of the decision.
func rowOf(d project.Decision, unread string) Row {
	v := d.Choice.Version
	row := Row{Dir: d.Root.Name(), Today: d.Root.Today(), Release: v, Pin: d.Root.Pin(), Verdict: Ready, Findings: d.Findings}
	if !v.IsZero() {
		row.standing = d.Root.Standing(v)
		row.Supported = row.standing.Support != release.Ended
		row.UncheckedModules, row.providersUnasked = d.Root.View(v).UnseenModules(), d.ProvidersUnasked
	}
	concerns := finding.Where(d.Findings, isConcern)
	failures := finding.Where(concerns, func(f *finding.Finding) bool { return verdictFor(f) == Blocked })
	switch lookups := finding.Where(d.Findings, isFailedLookup); {
	case len(failures) > 0:
		row.Verdict, row.Reason, row.causes = Blocked, gist(failures), failures
	case unread != "":
		row.Verdict, row.Reason, row.causes = Unchecked, unread, finding.Where(d.Findings, leavesUnchecked)
	case len(lookups) > 0:
		row.Verdict, row.Reason, row.causes = Unchecked, explained(lookups), lookups
	case len(concerns) > 0:
		row.Verdict, row.Reason, row.causes = Attention, tally(concerns), concerns
	}
	return row
}

// count returns how many roots meet a condition.
func (s Status) count(meets func(*Row) bool) (n int) {
	for i := range s.Rows {
		if meets(&s.Rows[i]) {
			n++
		}
	}
	return n
}

// keeping returns the status of the roots that meet a condition.
func (s Status) keeping(meets func(*Row) bool) Status {
	s.Rows = slices.DeleteFunc(slices.Clone(s.Rows), func(r Row) bool { return !meets(&r) })
	return s
}

func (r *Row) hasMoved() bool { return r.Today.Program == project.OpenTofu }

// isOutOfSupport is false for a root on Terraform, which is on no release.
func (r *Row) isOutOfSupport() bool {
	return !r.Release.IsZero() && !r.Supported && !r.Today.StaysOnTerraform()
}

// Has reports whether any root has the verdict.
func (s Status) Has(verdict Verdict) bool {
	return slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Verdict == verdict })
}

// Fault names the first file or pin that could not be read, if there is one.
func (s Status) Fault() error {
	for _, row := range s.Rows {
		if err := finding.FirstUnchecked(row.Findings); err != nil {
			return err
		}
	}
	return nil
}
