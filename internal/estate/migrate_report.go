package estate

import (
	"fmt"
	"io"
	"slices"

	"tofuw/internal/catalog"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/release"
)

// Write says what was done, what is left for a person, and the next command.
// roots is the estate as it is after the edits that were made, and after is the status of its selected roots.
func (m Migration) Write(out io.Writer, made []Edit, roots discover.Found, after Status, screen Screen, all bool) {
	w := reporter{out, all}
	m.writePinned(w, made)
	var counts, files [Fixing + 1]int
	for _, edit := range made {
		counts[edit.Purpose], files[edit.Purpose] = counts[edit.Purpose]+edit.Count, files[edit.Purpose]+1
	}
	if files[Carrying] > 0 {
		fmt.Fprintf(w, "Carried %s over to OpenTofu's registry, in %s\n", finding.Plural(counts[Carrying], "provider pin"), finding.Plural(files[Carrying], "lock file"))
	}
	if files[Fixing] > 0 {
		fmt.Fprintf(w, "Fixed %s in %s\n", finding.Plural(counts[Fixing], "finding"), finding.Plural(files[Fixing], "file"))
	}
	if len(made) == 0 {
		fmt.Fprintln(w, "There is nothing to change.")
	}
	for _, same := range groupBy(m.movedTo(roots), stepOf) {
		fmt.Fprintf(w, "OpenTofu %s is now the release of %s that resolved to %s: %s\n", same[0].to, finding.Plural(len(same), "root"), same[0].from, w.roots(same))
	}
	m.writeCaptured(w)
	m.writeExceptions(w)
	w.writeUnsupported(after.Rows)
	m.WriteUnpinned(out, all)
	after.writeUnready(out, screen)
	scripts := findCallers(m.dirs)
	scripts.write(w)
	fmt.Fprintln(w, "\n"+after.headcount()+".")
	switch {
	case after.Has(Blocked) || m.Blocked:
		fmt.Fprintln(w, "Next: mend the errors above, and run tofuw migrate again.")
	case slices.ContainsFunc(scripts, func(c call) bool { return c.kind == byName }):
		fmt.Fprintln(w, "Next: compare the plans of both programs with tofuw rehearse -run 'YOUR INIT AND PLAN COMMAND'")
	default:
		fmt.Fprintln(w, "Next: compare the plans of both programs with tofuw rehearse -recursive -from terraform")
	}
}

// movedTo compares the roots with what they were. It reads the real files, so it also sees a fix in a module move an excluded root.
func (m Migration) movedTo(roots discover.Found) (moved []*move) {
	before := map[string]release.Version{}
	for _, was := range slices.Concat(m.moves, m.spared) {
		before[was.root.Dir] = was.from
	}
	for _, root := range slices.Concat(roots.Selected, roots.Excluded) {
		if now, err := root.Meetable().Choose(catalog.ToName); err == nil && !before[root.Dir].IsZero() && now.Version != before[root.Dir] {
			moved = append(moved, &move{root: root, from: before[root.Dir], to: now.Version})
		}
	}
	return moved
}

// writeExceptions names the roots that run another release than the one that was asked for, or than the default.
func (m Migration) writeExceptions(w reporter) {
	passed := where(m.moves, func(next *move) bool { return next.isNew() && !next.wish().IsZero() && !m.preferred.Admits(next.to) })
	if len(passed) > 0 {
		fmt.Fprintf(w, "%s cannot run the default, %s: %s\n", finding.Plural(len(passed), "root"), finding.Printable(m.preferred.Text), w.roots(passed))
	}
	kept := where(m.moves, func(next *move) bool { return next.hasPin() && !next.from.IsZero() && !m.to.Admits(next.from) })
	if len(kept) > 0 {
		fmt.Fprintf(w, "Left %s on a pin from before, which tofuw pin -recursive moves: %s\n", finding.Plural(len(kept), "root"), w.roots(kept))
	}
}

// WriteUnpinned says of each root that does not get the pin that it was to get why not.
func (m Migration) WriteUnpinned(out io.Writer, all bool) {
	stuck := where(m.moves, func(next *move) bool { return next.obstacle != "" })
	reporter{out, all}.writeReasons("Not moved, "+finding.Plural(len(stuck), "root")+":", stuck, func(next *move) (string, string) {
		switch {
		case !next.wish().IsZero() && !next.isNew():
			return " stays on " + next.from.String(), next.obstacle
		case next.to.IsZero():
			return " gets no pin", next.obstacle
		}
		return " gets no pin for " + next.to.String(), next.obstacle
	})
}

// writeUnsupported names the pinned releases that get no more fixes.
func (w reporter) writeUnsupported(rows []Row) {
	ended := slices.DeleteFunc(slices.Clone(rows), func(row Row) bool { return row.Pin.File == "" || row.Release.IsZero() || row.Supported })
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
		text += "; the nearest line that gets fixes is " + next.Line()
	}
	return text + "."
}
