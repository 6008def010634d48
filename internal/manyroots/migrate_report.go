package manyroots

import (
	"fmt"
	"io"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Write says what was done, what is left for a person, and the next command.
// after is the status of the selected roots once the edits were made. hasLink is set if the terraform on PATH is tofuw.
func (m Migration) Write(out io.Writer, made []Edit, after Status, screen Screen, all, hasLink bool) {
	w := reporter{out, all}
	m.writePinned(w, made)
	var counts, files [Fixing + 1]int
	for _, edit := range made {
		counts[edit.Purpose], files[edit.Purpose] = counts[edit.Purpose]+edit.Count, files[edit.Purpose]+1
	}
	if files[Copying] > 0 {
		fmt.Fprintf(w, "Copied %s to OpenTofu's registry, in %s\n", finding.Plural(counts[Copying], "locked version"),
			finding.Plural(files[Copying], "lock file"))
	}
	if files[Fixing] > 0 {
		fmt.Fprintf(w, "Fixed %s in %s\n", finding.Plural(counts[Fixing], "finding"), finding.Plural(files[Fixing], "file"))
	}
	if len(made) == 0 {
		fmt.Fprintln(w, "There is nothing to change.")
	}
	w.writeMoved(m.arrived(after))
	m.writeAlsoPinned(w)
	m.writeExceptions(w)
	w.writeUnsupported(after.Rows)
	m.writeKnownBugs(w)
	m.WriteUnpinned(out, all)
	stuck := map[string]bool{}
	for _, next := range m.moves {
		stuck[next.root.Name()] = next.obstacle != ""
	}
	// Of a root that did not move, only the errors matter yet.
	after.keeping(func(r *Row) bool { return r.Verdict == Blocked || r.Verdict != Ready && !stuck[r.Dir] }).
		writeUnready(out, screen)
	scripts := findCallers(m.dirs)
	scripts.write(w, hasLink)
	others := after.keeping(func(r *Row) bool { return !stuck[r.Dir] })
	outcomes, notMoved := others.verdictCounts(), len(after.Rows)-len(others.Rows)
	if notMoved > 0 {
		outcomes = append(outcomes, fmt.Sprint(notMoved, " not moved"))
	}
	fmt.Fprintln(w, "\n"+headcount(len(after.Rows), outcomes)+".")
	switch {
	case notMoved > 0:
		fmt.Fprintf(w, "Next: fix what keeps %s from moving, and run tofuw migrate again.\n", finding.Plural(notMoved, "root"))
	case after.Has(Blocked) || m.Blocked:
		fmt.Fprintln(w, "Next: fix the errors above, and run tofuw migrate again.")
	case slices.ContainsFunc(scripts, func(c call) bool { return c.kind == byName }):
		fmt.Fprintln(w, "Next: compare the plans of both programs with tofuw rehearse -run 'YOUR INIT AND PLAN COMMAND'")
	default:
		fmt.Fprintln(w, "Next: compare the plans of both programs with tofuw rehearse -recursive -from terraform")
	}
}

// arrived is the moves that the files now show, with the release that each root really has. A write may have failed.
func (m Migration) arrived(after Status) (moves []*move) {
	rows := map[string]*Row{}
	for i := range after.Rows {
		rows[after.Rows[i].Dir] = &after.Rows[i]
	}
	for _, planned := range m.moves {
		if row := rows[planned.root.Name()]; row != nil && row.Today.Pinned {
			actual := *planned
			actual.to = row.Release
			moves = append(moves, &actual)
		}
	}
	return moves
}

// writeExceptions names the roots that run another release than the one that was asked for, or than the default.
func (m Migration) writeExceptions(w reporter) {
	notOnDefault := where(m.moves, func(next *move) bool {
		return next.isNew() && !next.wish().IsZero() && !m.preferred.Admits(next.to)
	})
	if len(notOnDefault) > 0 {
		fmt.Fprintf(w, "%s cannot run the default, %s: %s\n", finding.Plural(len(notOnDefault), "root"),
			finding.Printable(m.preferred.Text), w.roots(notOnDefault))
	}
	pinnedBefore := where(m.moves, func(next *move) bool {
		return next.hasPin() && !next.from.IsZero() && !m.to.Admits(next.from)
	})
	if len(pinnedBefore) > 0 {
		fmt.Fprintf(w, "Left %s on an existing pin, which tofuw pin -recursive changes: %s\n",
			finding.Plural(len(pinnedBefore), "root"), w.roots(pinnedBefore))
	}
}

// WriteUnpinned says why each root that was not moved stays as it is.
func (m Migration) WriteUnpinned(out io.Writer, all bool) {
	stuck := where(m.moves, func(next *move) bool { return next.obstacle != "" })
	reporter{out, all}.writeReasons("Not moved, "+finding.Plural(len(stuck), "root")+":", stuck,
		func(next *move) (string, string) {
			switch {
			case !next.from.IsZero() && !next.isNew():
				return " stays on " + next.from.String(), next.obstacle
			case next.to.IsZero():
				return " gets no pin", next.obstacle
			}
			return " gets no pin for " + next.to.String(), next.obstacle
		})
}

// writeUnsupported names the pinned releases that get no more fixes.
func (w reporter) writeUnsupported(rows []Row) {
	ended := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool {
		return row.Pin.File == "" || row.Release.IsZero() || row.Supported
	})
	for _, same := range groupBy(ended, func(row Row) release.Version { return row.Release }) {
		names := make([]string, len(same))
		for i, row := range same {
			names[i] = nameOf(row.Dir)
		}
		fmt.Fprintf(w, "%s Pinned to it: %s\n", outOfSupport(same[0].Release, same[0].standing), w.names(names))
	}
}

func outOfSupport(v release.Version, standing release.Standing) string {
	text := "OpenTofu " + v.String() + " is out of support"
	if next := standing.Advised; !next.IsZero() {
		text += "; the nearest supported minor version is " + next.MinorVersion()
	}
	return text + "."
}
