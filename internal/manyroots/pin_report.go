package manyroots

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// mostLines is how many lines one part of a report takes before it is folded.
const mostLines = 10

// reporter writes the reports of pin and migrate. Unless all is set, it folds what repeats.
type reporter struct {
	io.Writer
	all bool
}

func nameOf(path string) string { return finding.Printable(filepath.ToSlash(path)) }

func (w reporter) names(names []string) string {
	const room = 80 // In characters.
	if len(names) == 1 && names[0] == "." {
		return "this directory" // At the end of a line, "." would read as a full stop.
	}
	if w.all || len(names) <= mostLines/2 {
		return strings.Join(names, ", ")
	}
	return namesWithin(names, room)
}

func (w reporter) roots(moves []*move) string {
	names := make([]string, len(moves))
	for i, m := range moves {
		names[i] = nameOf(m.root.Dir)
	}
	return w.names(names)
}

func where(moves []*move, wanted func(*move) bool) []*move {
	return slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return !wanted(m) })
}

// writeReasons gives each root a line that says what happens to it and why.
// With many roots, it gives a line to each kind of reason, the most common first.
func (w reporter) writeReasons(heading string, moves []*move, describe func(*move) (fate, reason string)) {
	if len(moves) == 0 {
		return
	}
	fmt.Fprintln(w, "\n"+heading)
	folds := !w.all && len(moves) > mostLines
	kinds := groupBy(moves, func(m *move) string {
		if !folds {
			return m.root.Dir
		}
		fate, reason := describe(m)
		// What follows a colon or a bracket differs from root to root.
		kind, _, _ := strings.Cut(strings.TrimPrefix(reason, notChecked), " (")
		kind, _, _ = strings.Cut(kind, ": ")
		return fate + kind
	})
	slices.SortStableFunc(kinds, func(a, b []*move) int { return len(b) - len(a) })
	for i, same := range kinds {
		if folds && i == mostLines/2 {
			rest := slices.Concat(kinds[i:]...)
			fmt.Fprintf(w, "  And %s for other reasons, which -all lists: %s\n", finding.Plural(len(rest), "root"), w.roots(rest))
			return
		}
		fate, reason := describe(same[0])
		fmt.Fprintf(w, "  %s%s: %s\n", nameOf(same[0].root.Dir), fate, finding.Printable(reason))
		if len(same) > 1 {
			fmt.Fprintf(w, "    Likewise %s: %s\n", finding.Plural(len(same)-1, "root"), w.roots(same[1:]))
		}
	}
}

// step is what a root goes from and to.
type step struct {
	from string
	to   release.Version
}

func stepOf(m *move) step { return step{m.origin(), m.to} }

// changesRelease reports whether the root goes from Terraform, or from one release to another.
func (m *move) changesRelease() bool {
	return m.obstacle == "" && !m.to.IsZero() && (m.today.StaysOnTerraform() || m.from != m.to && !m.from.IsZero())
}

// writeMoved names every root whose program or release changes.
// That includes a first pin, since the terraform link runs OpenTofu in each root that has one.
func (w reporter) writeMoved(moves []*move) {
	for _, same := range groupBy(where(moves, (*move).changesRelease), stepOf) {
		to := same[0].to.String()
		if same[0].today.StaysOnTerraform() {
			to = "OpenTofu " + to
		}
		fmt.Fprintf(w, "Moved %s from %s to %s: %s\n", finding.Plural(len(same), "root"), same[0].origin(), to,
			w.movedRoots(same))
	}
	first := where(moves, func(m *move) bool {
		return !m.hasPin() && !m.wish().IsZero() && m.obstacle == "" && !m.changesRelease()
	})
	for _, same := range groupBy(first, (*move).wish) {
		fmt.Fprintf(w, "OpenTofu %s is the first pin of %s: %s\n", same[0].to, finding.Plural(len(same), "root"),
			w.movedRoots(same))
	}
}

// movedRoots leaves no name out if the program of any of the roots may change. A second run with -all could not
// give the rest, since the roots have moved by then.
func (w reporter) movedRoots(moves []*move) string {
	w.all = w.all ||
		slices.ContainsFunc(moves, func(m *move) bool { return !m.today.Pinned && m.today.Program != project.OpenTofu })
	return w.roots(moves)
}

// Write says what the edits that were made mean:
// the old and the new release, what changes between them, and which roots stay behind.
func (p Repinning) Write(out io.Writer, made []Edit, screen Screen, all bool) {
	w := reporter{out, all}
	p.writePinned(w, made)
	if len(made) < len(p.Changes) {
		return // What follows would not be true.
	}
	moved := where(p.moves, (*move).changesRelease)
	w.writeMoved(p.moves)
	if len(p.written) == 0 {
		fmt.Fprintln(w, "There is nothing to change.")
	}
	p.writeAlsoPinned(w)
	if n := len(p.onTerraform); n > 0 {
		fmt.Fprintf(w, "Left %s on Terraform, which tofuw migrate moves: %s\n", finding.Plural(n, "root"), w.roots(p.onTerraform))
	}
	var changes []finding.Finding
	for _, m := range moved {
		changes = append(changes, m.changesBesideBugs()...)
	}
	unblocked := where(p.moves, func(m *move) bool { return m.obstacle == "" })
	for _, same := range groupBy(unblocked, func(m *move) release.Version { return m.to }) {
		if standing := same[0].root.Standing(same[0].to); standing.Support == release.Ended {
			fmt.Fprintln(w, outOfSupport(same[0].to, standing))
		}
	}
	if len(changes) > 0 {
		fmt.Fprintln(w, "\nWhat changes between these releases:")
		text := finding.Text{Colour: screen.Colour, Width: screen.Width, Abridged: !all && len(p.moves) > finding.Screenful}
		text.WriteFolded(w, merged(changes), len(p.moves) > 1)
	}
	p.writeKnownBugs(w)
	p.writeLeftBehind(w)
	if len(moved) > 0 {
		p.writeNextStep(w, moved)
	}
}

// changesBesideBugs leaves out the warnings that writeKnownBugs would repeat.
func (m *move) changesBesideBugs() []finding.Finding {
	bugs := m.root.Analysis().KnownBugs(m.to)
	return finding.Where(m.changes, func(f *finding.Finding) bool {
		return !slices.ContainsFunc(bugs, func(sentence string) bool { return strings.HasPrefix(sentence, f.Title) })
	})
}

// writeKnownBugs names the bugs of the new releases that the roots are exposed to, each once.
func (p Repinning) writeKnownBugs(w reporter) {
	var sentences []string
	exposed := map[string][]*move{}
	for _, m := range where(p.moves, func(m *move) bool { return m.obstacle == "" && !m.to.IsZero() }) {
		for _, sentence := range m.root.Analysis().KnownBugs(m.to) {
			if exposed[sentence] == nil {
				sentences = append(sentences, sentence)
			}
			exposed[sentence] = append(exposed[sentence], m)
		}
	}
	for _, sentence := range sentences {
		fmt.Fprintf(w, "%s It affects %s: %s\n", sentence, finding.Plural(len(exposed[sentence]), "root"),
			w.roots(exposed[sentence]))
	}
}

// writePinned names the pin files that were written.
func (p Repinning) writePinned(w reporter, made []Edit) {
	isMade := map[string]bool{}
	for _, edit := range made {
		isMade[edit.Path] = true
	}
	paths := slices.Sorted(maps.Keys(p.written))
	if len(p.Changes) == 0 && len(paths) == 1 {
		fmt.Fprintf(w, "%s pins OpenTofu %s already\n", nameOf(paths[0]), p.written[paths[0]].to)
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !isMade[path] })
	if !w.all && len(paths) > mostLines {
		for _, same := range groupBy(paths, func(path string) release.Version { return p.written[path].to }) {
			fmt.Fprintf(w, "Pinned OpenTofu %s in %s: %s\n", p.written[same[0]].to, finding.Plural(len(same), "file"),
				nameOf(w.names(same)))
		}
		return
	}
	for _, path := range paths {
		was := ""
		if from := p.written[path].from; from != "" {
			was = " (it was " + finding.Printable(from) + ")"
		}
		fmt.Fprintf(w, "Pinned OpenTofu %s in %s%s\n", p.written[path].to, nameOf(path), was)
		target := safefile.Physical(path)
		if target != filepath.Join(safefile.Physical(filepath.Dir(path)),
			filepath.Base(path)) {
			fmt.Fprintf(w, "That is a link to %s, so every directory that shares this file has the new pin too.\n",
				nameOf(spelledAs(path)(target)))
		}
	}
}

func (p Repinning) writeAlsoPinned(w reporter) {
	if len(p.alsoPinned) > 0 {
		fmt.Fprintf(w, "These pins also apply to %s, with no change of version: %s\n",
			finding.Plural(len(p.alsoPinned), "other root"), w.movedRoots(p.alsoPinned))
	}
}

func (p Repinning) writeLeftBehind(w reporter) {
	unseen := where(p.moves, func(m *move) bool { return m.unseen != "" })
	const unseenHeading = "Pinned without a full check, since there is no earlier version to stay on, "
	w.writeReasons(unseenHeading+finding.Plural(len(unseen), "root")+":", unseen,
		func(m *move) (string, string) { return "", m.unseen })

	stuck := where(p.moves, func(m *move) bool { return m.obstacle != "" })
	heading, verb := "Not moved, "+finding.Plural(len(stuck), "root")+":", " stays on "
	if !p.leavesOnVersion {
		heading = "The new pin may break " + finding.Plural(len(stuck), "root") +
			". Use tofuw pin -recursive instead, which leaves such roots on their version."
		verb = " ran on "
	}
	w.writeReasons(heading, stuck, func(m *move) (string, string) {
		if m.from.IsZero() {
			return "", m.obstacle
		}
		return verb + m.origin(), m.obstacle
	})

	w.writeReasons("The new pin does not apply to "+finding.Plural(len(p.unreached), "root")+
		" with a nearer pin. tofuw pin -recursive changes those too.", p.unreached,
		func(m *move) (string, string) {
			if m.root.PinFault != nil {
				return "", "its pin cannot be used (" + finding.Sentences(m.root.PinFault) + ")"
			}
			return "", "it is pinned to " + m.root.Pins.Pin.Text + " (" + m.root.Pins.Pin.Place + ")"
		})
}

// writeNextStep names the old releases, since the pins no longer say where the roots came from.
func (p Repinning) writeNextStep(w io.Writer, moved []*move) {
	var olds []string
	for _, m := range moved {
		old := m.from.String()
		if m.today.StaysOnTerraform() {
			old = string(project.Terraform)
		}
		if !slices.Contains(olds, old) {
			olds = append(olds, old)
		}
	}
	command := "tofuw rehearse -from " + olds[0] + " -to resolved"
	if len(p.moves) > 1 || p.leavesOnVersion {
		command += " -recursive"
	}
	fmt.Fprintf(w, "\nNext: compare the plans of both releases with %s\n", command)
	if len(olds) > 1 {
		fmt.Fprintf(w, "Do the same for the roots that came from %s.\n", strings.Join(olds[1:], ", "))
	}
}
