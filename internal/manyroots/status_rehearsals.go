package manyroots

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/rehearse/report"
)

// notRehearsed stands where a verdict would, for a root or a workspace that no report covers.
const notRehearsed report.Verdict = "none"

// Gather gives each root the rehearsals whose new release is its own. They do not change its verdict.
func (s *Status) Gather(rehearsals *Rehearsals) {
	cwd, _ := syscall.Getwd() // It has no links in it, as the roots' directories have none.
	spelled := func(dir string) string { return filepath.Clean(cmdline.Within(cwd, dir)) }
	roots := make(map[string]*Row, len(s.Rows))
	for i := range s.Rows {
		roots[spelled(s.Rows[i].Dir)] = &s.Rows[i]
	}
	s.rehearsals = rehearsals
	for i := range rehearsals.rows {
		row := &rehearsals.rows[i]
		_, to, namesRelease := strings.Cut(row.To, " ")
		switch root := roots[spelled(row.Dir)]; {
		case root == nil:
			s.ofOtherRoots = append(s.ofOtherRoots, row)
		// A rehearsal that failed before it chose a release is counted too, so that the failure is not hidden.
		case to == root.Release.String() || !namesRelease && row.Verdict != report.Same:
			root.rehearsals = append(root.rehearsals, row)
		default:
			s.ofOtherReleases = append(s.ofOtherReleases, row)
		}
	}
	for i := range s.Rows {
		s.Rows[i].environments = environmentsOf(&s.Rows[i])
	}
}

// environmentsOf is a root's rehearsals, and a row for each workspace that they name and do not cover,
// or for the root itself.
func environmentsOf(root *Row) []*report.Row {
	if len(root.rehearsals) == 0 {
		return []*report.Row{{Dir: root.Dir, Verdict: notRehearsed}}
	}
	// The default workspace exists whether or not anyone uses it.
	rows, listed := slices.Clone(root.rehearsals), map[string]bool{"default": true}
	for _, row := range root.rehearsals {
		listed[row.Workspace] = true
	}
	for _, row := range root.rehearsals {
		for _, workspace := range row.OtherWorkspaces {
			if !listed[workspace] {
				listed[workspace] = true
				rows = append(rows,
					&report.Row{Dir: root.Dir, Verdict: notRehearsed, Coverage: report.Coverage{Workspace: workspace}})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b *report.Row) int { return urgency(a.Verdict) - urgency(b.Verdict) })
	return rows
}

// urgency is lowest for what most needs a person.
func urgency(verdict report.Verdict) int {
	return slices.Index([]report.Verdict{report.Fails, report.Differs, report.Unchecked, notRehearsed, report.Same}, verdict)
}

// worstRehearsal is empty if no reports were read.
func (r *Row) worstRehearsal() report.Verdict {
	if len(r.environments) == 0 {
		return ""
	}
	return r.environments[0].Verdict
}

// rehearsalCell is the worst verdict, or "in part" if all are the same but some workspace was not rehearsed.
func (r *Row) rehearsalCell() string {
	if r.worstRehearsal() == notRehearsed && len(r.rehearsals) > 0 {
		return "in part"
	}
	return string(r.worstRehearsal())
}

// environmentTable has a row for each root and environment, the worst first. If they would fill more than a screen
// and all is not set, it has only the first few that fail, differ or are unchecked.
func (s Status) environmentTable(all bool) table {
	const mostFolded, mostDetails = finding.Screenful / 2, 3
	type environment struct {
		dir string
		*report.Row
	}
	var environments []environment
	prefix := s.commonPrefix()
	for _, root := range s.Rows {
		for _, row := range root.environments {
			environments = append(environments, environment{root.Dir[len(prefix):], row})
		}
	}
	slices.SortStableFunc(environments, func(a, b environment) int { return urgency(a.Verdict) - urgency(b.Verdict) })
	t := table{
		caption: "Every root and environment:",
		columns: []column{rootColumn(prefix), {name: "Rehearsal", isVerdict: true}, {name: "From"}, {name: "Environment"}},
	}
	if total := len(environments); total > finding.Screenful && !all {
		environments = slices.DeleteFunc(environments[:mostFolded], func(e environment) bool {
			return urgency(e.Verdict) >= urgency(notRehearsed)
		})
		t.caption = fmt.Sprintf("The worst %d of %d environments (-all lists each):", len(environments), total)
	}
	for _, e := range environments {
		details := e.Details()
		if len(details) > mostDetails && !all {
			details = append(details[:mostDetails], "…")
		}
		cells := []string{e.dir, string(e.Verdict), cmp.Or(e.From, "-"), cmp.Or(e.Covered(), "-")}
		t.rows = append(t.rows, tableRow{cells: cells, below: details})
	}
	return t
}

// rehearsalSummary counts the rehearsals, and names all that may be missing from them.
func (s Status) rehearsalSummary(all bool) []string {
	counts := map[report.Verdict]int{}
	for _, root := range s.Rows {
		for _, row := range root.rehearsals {
			counts[row.Verdict]++
		}
	}
	var parts []string
	for _, verdict := range report.WorstFirst {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%s (%d)", verdict, counts[verdict]))
		}
	}
	text := "Rehearsals: " + cmp.Or(strings.Join(parts, ", "), "none") + "."
	if n := s.count(func(r *Row) bool { return len(r.rehearsals) == 0 }); n > 0 {
		text += " Not rehearsed: " + finding.Plural(n, "root") + "."
	}
	if n := s.count(func(r *Row) bool { return len(r.rehearsals) > 0 && len(r.environments) > len(r.rehearsals) }); n > 0 {
		text += " With a workspace that was not rehearsed: " + finding.Plural(n, "root") + "."
	}
	sentences := []string{text}
	if rows := s.ofOtherReleases; len(rows) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("Left out: %s of a version that the root would not run, such as %s on %s.",
				finding.Plural(len(rows), "rehearsal"), rows[0].Dir, rows[0].To))
	}
	if rows := s.ofOtherRoots; len(rows) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("Left out: %s of roots that are not listed here, such as %s.",
				finding.Plural(len(rows), "rehearsal"), rows[0].Dir))
	}
	if skipped := s.rehearsals.skipped; len(skipped) > 0 {
		sentences = append(sentences, "Ignored, since the name does not end in .json: "+finding.Abridged(skipped, 3)+".")
	}
	faults := slices.Concat(s.rehearsals.unread, s.rehearsals.faults)
	const mostFaults = 5
	for i, fault := range faults {
		if i == mostFaults && !all {
			return append(sentences, fmt.Sprintf("And %d more like these, which -all lists.", len(faults)-i))
		}
		sentences = append(sentences, "Environments may be missing from "+strings.TrimSuffix(fault, ".")+".")
	}
	return sentences
}
