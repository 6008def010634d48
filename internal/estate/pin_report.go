package estate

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
)

// step is a move from one release to another.
type step struct{ from, to release.Version }

// Write says what the edits that were made mean: the old and the new release, what changes between them, and which roots stay behind.
func (p Repinning) Write(w io.Writer, made []Edit, colour bool) {
	for _, path := range slices.Sorted(maps.Keys(p.written)) {
		pin := p.written[path]
		switch {
		case slices.ContainsFunc(made, func(edit Edit) bool { return edit.Path == path }):
			was := ""
			if pin.from != "" {
				was = " (it was " + finding.Printable(pin.from) + ")"
			}
			fmt.Fprintf(w, "Pinned OpenTofu %s in %s%s\n", pin.to, nameOf(path), was)
			if target := project.Physical(path); target != filepath.Join(project.Physical(filepath.Dir(path)), filepath.Base(path)) {
				fmt.Fprintf(w, "That is a link to %s, so every directory that shares this file moves too.\n", nameOf(target))
			}
		case len(p.Changes) == 0:
			fmt.Fprintf(w, "%s pins OpenTofu %s already\n", nameOf(path), pin.to)
		}
	}
	if len(made) < len(p.Changes) {
		return // What follows would not be true.
	}
	var steps []step
	moved := map[step][]string{}
	var changes []finding.Finding
	var stuck []*move
	for _, m := range p.moves {
		if m.obstacle != "" {
			stuck = append(stuck, m)
		} else if s := (step{m.from, m.to}); m.from != m.to && !m.from.IsZero() {
			if moved[s] == nil {
				steps = append(steps, s)
			}
			moved[s], changes = append(moved[s], nameOf(m.root.Dir)), append(changes, m.changes...)
		}
	}
	for _, s := range steps {
		fmt.Fprintf(w, "Moved %s from %s to %s: %s\n", finding.Plural(len(moved[s]), "root"), s.from, s.to, finding.Abridged(moved[s], 8))
	}
	if len(p.written) == 0 && len(steps) == 0 {
		fmt.Fprintln(w, "There is nothing to change.")
	}
	if len(changes) > 0 {
		fmt.Fprintln(w, "\nWhat changes between these releases:")
		(&finding.Text{Colour: colour}).WriteFolded(w, merged(changes), len(p.moves) > 1)
	}
	p.writeLeftBehind(w, stuck)
	if len(steps) > 0 {
		p.writeNextStep(w, steps)
	}
}

func (p Repinning) writeLeftBehind(w io.Writer, stuck []*move) {
	if len(stuck) > 0 && p.holds {
		fmt.Fprintf(w, "\nHeld back, %s:\n", finding.Plural(len(stuck), "root"))
	} else if len(stuck) > 0 {
		fmt.Fprintf(w, "\nThe new pin breaks %s, or may. In its place, tofuw pin -recursive holds such roots back.\n", finding.Plural(len(stuck), "root"))
	}
	for _, m := range stuck {
		name := nameOf(m.root.Dir)
		if !m.from.IsZero() && p.holds {
			name += " stays on " + m.from.String()
		} else if !m.from.IsZero() {
			name += " ran on " + m.from.String()
		}
		fmt.Fprintf(w, "  %s: %s\n", name, finding.Printable(m.obstacle))
	}
	if len(p.unreached) > 0 {
		fmt.Fprintf(w, "\nThe new pin does not reach %s with a nearer one. tofuw pin -recursive edits those too.\n", finding.Plural(len(p.unreached), "root"))
	}
	for _, root := range p.unreached {
		fmt.Fprintf(w, "  %s: %s pins %s\n", nameOf(root.Dir), finding.Printable(root.Pins.Pin.Place), finding.Printable(root.Pins.Pin.Text))
	}
}

// writeNextStep names the old releases, since the pins no longer say where the roots came from.
func (p Repinning) writeNextStep(w io.Writer, steps []step) {
	var olds []string
	for _, s := range steps {
		if !slices.Contains(olds, s.from.String()) {
			olds = append(olds, s.from.String())
		}
	}
	command := "tofuw rehearse -from " + olds[0] + " -to resolved"
	if len(p.moves) > 1 || p.holds {
		command += " -recursive"
	}
	fmt.Fprintf(w, "\nNext: compare the plans of both releases with %s\n", command)
	if len(olds) > 1 {
		fmt.Fprintf(w, "Do the same for the roots that came from %s.\n", strings.Join(olds[1:], ", "))
	}
}
