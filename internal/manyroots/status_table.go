package manyroots

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/release"
)

// This file has the table of roots, and the table of groups that replaces it when it would be long.

// The cells of a minor version's column.
const (
	cellRuns     = "✓"
	cellRuledOut = "·"
	cellUnknown  = "?"
	cellRunsSome = "±"
)

// rootTable has a row for each root. A pin's place is cut to widestPin, unless that is 0.
func (s Status) rootTable(widestPin int) table {
	prefix, pinned := s.commonPrefix(), slices.ContainsFunc(s.Rows, func(r Row) bool { return !r.Pin.IsZero() })
	t := table{columns: []column{rootColumn(prefix), {name: "Today"}, {name: "Would run"}}}
	if pinned {
		t.columns = append(t.columns, column{name: "Pinned by", isOptional: true})
	}
	t.columns = append(t.columns, s.standingColumns()...)
	for i := range s.Rows {
		r := &s.Rows[i]
		cells := []string{r.Dir[len(prefix):], r.todayCell(), r.releaseCell()}
		if pinned {
			cells = append(cells, r.pinCell(widestPin))
		}
		reasons := []string{r.Reason, r.Reason}
		if len(r.causes) > 0 && r.Verdict != Attention {
			// The list below the table explains the rule, and has the advice.
			reasons = []string{gist(r.causes), cmp.Or(r.soleHeadline(), tally(r.causes)), tally(r.causes)}
		}
		t.rows = append(t.rows, s.standingRow(cells, []*Row{r}, reasons...))
	}
	return t
}

func rootColumn(prefix string) column {
	return column{name: "Root", suffix: strings.TrimSuffix(" in "+prefix, " in ")}
}

// standingColumns is the columns that both tables end in.
func (s Status) standingColumns() (columns []column) {
	if s.isNarrow {
		columns = []column{{name: "Fits"}}
	} else {
		for _, minor := range s.MinorVersions {
			columns = append(columns, column{name: minor, isMinorVersion: true})
		}
	}
	if s.rehearsals != nil {
		columns = append(columns, column{name: "Rehearsal", isVerdict: true})
	}
	return append(columns, column{name: "Verdict", isVerdict: true})
}

// standingRow adds those columns to the first cells of a root or a group. The reasons get ever shorter.
func (s Status) standingRow(cells []string, rows []*Row, reasons ...string) tableRow {
	var ticks []string
	for _, minor := range s.MinorVersions {
		ticks = append(ticks, minorVersionCell(rows, minor))
	}
	if s.isNarrow {
		ticks = []string{s.fitsCell(ticks)}
	}
	cells = append(cells, ticks...)
	if s.rehearsals != nil {
		worst := slices.MinFunc(rows, func(a, b *Row) int { return urgency(a.worstRehearsal()) - urgency(b.worstRehearsal()) })
		cells = append(cells, shared(rows, (*Row).rehearsalCell, "worst: "+worst.rehearsalCell()))
	}
	for i, reason := range reasons {
		reasons[i] = strings.TrimSuffix(string(rows[0].Verdict)+": "+reason, ": ")
	}
	return tableRow{cells: append(cells, reasons[0]), briefs: reasons[1:]}
}

func (r *Row) todayCell() string { return r.Today.Name() }

// todayOf leaves out the version, or the program too, if the roots differ in it.
func todayOf(group []*Row) string {
	program := func(r *Row) string { return project.Today{Program: r.Today.Program}.Name() }
	return shared(group, (*Row).todayCell, shared(group, program, "several"))
}

func (r *Row) releaseCell() string {
	switch {
	case r.Release.IsZero():
		return "-"
	case r.isOutOfSupport():
		return r.Release.String() + " !"
	}
	return r.Release.String()
}

// pinCell is the pin's path. A long one is cut at the front, since its end says most.
func (r *Row) pinCell(widest int) string {
	place := []rune(cmp.Or(r.Pin.Place, "-"))
	if path.Base(filepath.ToSlash(r.Pin.File)) == pins.VersionFile { // It has only the one line.
		place = []rune(filepath.ToSlash(r.Pin.File))
	}
	if widest > 0 && len(place) > widest {
		return "…" + string(place[len(place)-widest+1:])
	}
	return string(place)
}

func minorVersionCell(rows []*Row, minor string) string {
	var runs, ruledOut int
	for _, r := range rows {
		if slices.Contains(r.RunsOn, minor) {
			runs++
		} else if slices.Contains(r.ruledOut, minor) {
			ruledOut++
		}
	}
	switch {
	case runs == len(rows):
		return cellRuns
	case runs > 0:
		return cellRunsSome
	case ruledOut == len(rows):
		return cellRuledOut
	}
	return cellUnknown
}

// fitsCell puts the cells of the minor versions in a few characters, as the ranges that have a tick.
func (s Status) fitsCell(ticks []string) string {
	var ranges []string
	for i, tick := range ticks {
		switch {
		case tick != cellRuns:
		case i > 0 && ticks[i-1] == cellRuns:
			first, _, _ := strings.Cut(ranges[len(ranges)-1], "-")
			ranges[len(ranges)-1] = first + "-" + s.MinorVersions[i]
		default:
			ranges = append(ranges, s.MinorVersions[i])
		}
	}
	switch {
	case len(ranges) > 0:
		return strings.Join(ranges, ",")
	case slices.Contains(ticks, cellRunsSome):
		return "varies"
	case slices.Contains(ticks, cellUnknown):
		return cellUnknown
	}
	return "none"
}

// commonPrefix is the directories that all roots lie in, if the names are so long that leaving those out is worth it.
func (s Status) commonPrefix() string {
	const longName = 32
	if !slices.ContainsFunc(s.Rows, func(r Row) bool { return width(r.Dir) > longName }) {
		return ""
	}
	prefix, _ := path.Split(s.Rows[0].Dir)
	for _, row := range s.Rows {
		for !strings.HasPrefix(row.Dir, prefix) {
			prefix, _ = path.Split(strings.TrimSuffix(prefix, "/"))
		}
	}
	return prefix
}

// groups gathers the roots that share a program, a release, a verdict, the rules behind it and their worst rehearsal.
// The worst verdict comes first, and then the largest group.
// Past a few groups of one verdict the rest are joined, so that every root is still counted.
func (s Status) groups() (groups [][]*Row) {
	const mostPerVerdict = 6
	type standing struct {
		program          project.Program
		release          release.Version
		kinds, rehearsal string
	}
	for _, verdict := range verdicts {
		var rows []*Row
		for i := range s.Rows {
			if s.Rows[i].Verdict == verdict {
				rows = append(rows, &s.Rows[i])
			}
		}
		alike := groupBy(rows, func(r *Row) standing {
			return standing{r.Today.Program, r.Release, r.kinds(), r.rehearsalCell()}
		})
		slices.SortStableFunc(alike, func(a, b []*Row) int {
			return cmp.Or(urgency(a[0].worstRehearsal())-urgency(b[0].worstRehearsal()), len(b)-len(a))
		})
		if len(alike) > mostPerVerdict {
			alike = append(alike[:mostPerVerdict-1], slices.Concat(alike[mostPerVerdict-1:]...))
		}
		groups = append(groups, alike...)
	}
	return groups
}

// groupTable has a row for each group, and below it as many of its roots as fit a width.
func (s Status) groupTable(room int) table {
	t := table{columns: append([]column{{name: "Roots"}, {name: "Today"}, {name: "Would run"}}, s.standingColumns()...)}
	for _, group := range s.groups() {
		kinds := shared(group, (*Row).kinds, "other reasons")
		cells := []string{strconv.Itoa(len(group)), todayOf(group), shared(group, (*Row).releaseCell, "several")}
		row := s.standingRow(cells, group, cmp.Or(shared(group, (*Row).soleHeadline, ""), kinds), kinds)
		names := make([]string, len(group))
		for i, r := range group {
			names[i] = r.Dir
		}
		lines := 1
		if group[0].Verdict == Blocked {
			lines = 3 // These are the ones that someone has to go and fix.
		}
		row.below = []string{namesWithin(names, lines*room)}
		t.rows = append(t.rows, row)
	}
	return t
}

// shared is what every root of a group has in a cell, if they agree.
func shared(group []*Row, cell func(*Row) string, otherwise string) string {
	first := cell(group[0])
	if slices.ContainsFunc(group, func(r *Row) bool { return cell(r) != first }) {
		return otherwise
	}
	return first
}

// soleHeadline is the one thing that is wrong with a root that is blocked or unchecked, or empty if there are several.
func (r *Row) soleHeadline() string {
	if r.Verdict == Attention || len(groupBy(r.causes, headline)) != 1 {
		return ""
	}
	return headline(r.causes[0])
}

// namesWithin lists as many names as fit, and at least one, and counts the rest.
func namesWithin(names []string, room int) string {
	room -= width(fmt.Sprintf("  and %d more", len(names)))
	n := 1
	for room -= width(names[0]); n < len(names) && room >= width(names[n])+2; n++ {
		room -= width(names[n]) + 2
	}
	return finding.Abridged(names, n)
}
