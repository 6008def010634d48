package estate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/lockfile"
	"tofuw/resolve"
)

// Migration is the edits that take an estate from Terraform: pin files, the lock files' twins, and the mechanical fixes.
type Migration struct {
	Edits
	// Blocked is set if some root will still be blocked after them.
	Blocked bool
	// Unchecked names the first file or pin that could not be read.
	Unchecked error
	// Caveat is set if the releases were chosen without an index.
	Caveat string
	// Unpinned says of each root that gets no pin why not.
	Unpinned []string
}

// Migrate works out a migration of the roots that were found in dirs. It writes nothing.
// outer is a pin from a variable, or zero. The roots that have no pin file resolve under it.
func Migrate(roots project.Roots, dirs []string, outer resolve.Pin, unsafe bool) (Migration, error) {
	var m Migration
	var decisions []project.Decision
	var findings []finding.Finding
	for _, root := range roots.Selected {
		if root.Pins.Pin.IsZero() && root.PinFault == nil && !outer.IsZero() {
			root = root.Pinned(outer)
		}
		d, err := root.AfterFixes(unsafe)
		if errors.Is(err, exec.ErrInterrupted) {
			return m, err
		}
		// A root with a faulty pin is named among what is left, and nothing is guessed for it.
		if err != nil {
			d = root.Check(project.Question{})
		} else {
			decisions, m.Caveat = append(decisions, d), cmp.Or(m.Caveat, d.Choice.Caveat())
		}
		findings = append(findings, d.Findings...)
		m.Unchecked = cmp.Or(m.Unchecked, finding.FirstUnchecked(d.Findings))
	}
	// Pins come first, so that after a run that was cut short, every root resolves to the release that its fixes were made for.
	m.addPins(decisions, roots.Excluded, dirs)
	for _, d := range decisions {
		if len(d.Root.Lock().Mismatches) > 0 {
			change, added, err := lockfile.Twins(d.Root.Dir, d.Usage())
			if m.note(err); err == nil && added > 0 {
				m.add(change, Carrying, added)
			}
		}
	}
	m.AddFixes(merged(findings), unsafe)
	m.Blocked = slices.ContainsFunc(finding.Errors(findings), func(f finding.Finding) bool {
		return !isUnreadable(&f) && (len(f.Edits) == 0 || f.Unsafe && !unsafe)
	})
	return m, nil
}

// addPins pins the roots that have no pin. One that a team has committed stays, even if it is a line or a range.
func (m *Migration) addPins(decisions []project.Decision, excluded []*project.Root, dirs []string) {
	unpinned := slices.DeleteFunc(slices.Clone(decisions), func(d project.Decision) bool { return d.Root.Pins.Pin.File != "" })
	// A directory that lies within another adds no root.
	tops := slices.Clone(dirs)
	slices.SortFunc(tops, func(a, b string) int { return len(project.Physical(a)) - len(project.Physical(b)) })
	for _, top := range tops {
		top = project.Physical(top)
		var wishes, spared []wish
		for _, root := range excluded {
			if root.Pins.Pin.IsZero() && isWithin(top, root.Dir) {
				spared = append(spared, spare(root))
			}
		}
		unpinned = slices.DeleteFunc(unpinned, func(d project.Decision) bool {
			if !isWithin(top, d.Root.Dir) {
				return false
			}
			wishes = append(wishes, wish{dir: d.Root.Dir, release: d.Choice.Version})
			return true
		})
		wishes, dropped := dropDisturbing(wishes, spared)
		for _, dir := range slices.Sorted(maps.Keys(dropped)) {
			m.Unpinned = append(m.Unpinned, nameOf(dir)+" gets no pin, since that would also move "+nameOf(dropped[dir])+". Give that root a pin file of its own")
		}
		for _, pin := range placePins(top, wishes, spared) {
			m.add(pins.Create(pin.dir, pin.release), Pinning, 1)
		}
	}
}

// WriteMigrated says what was done, what is left for a person in each root, and the next command.
func WriteMigrated(w io.Writer, made []Edit, after Status) {
	var counts, files [Fixing + 1]int
	for _, edit := range made {
		if counts[edit.Purpose], files[edit.Purpose] = counts[edit.Purpose]+edit.Count, files[edit.Purpose]+1; edit.Purpose == Pinning {
			fmt.Fprintf(w, "Pinned OpenTofu %s in %s\n", bytes.TrimSpace(edit.After), nameOf(edit.Path))
		}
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
	after.writeLeftovers(w)
	fmt.Fprintln(w, "\n"+after.headcount()+".")
	if after.Has(Blocked) {
		fmt.Fprintln(w, "Next: mend the errors above, and run tofuw migrate again.")
	} else {
		fmt.Fprintln(w, "Next: compare the plans of both programs with tofuw rehearse -recursive -from terraform")
	}
}

// writeLeftovers gives each kind of advice once, however many roots need it.
func (s Status) writeLeftovers(w io.Writer) {
	heading := "\nLeft for a person:\n"
	advised := map[string]bool{}
	for _, row := range s.Rows {
		if row.Verdict == Ready {
			continue
		}
		fmt.Fprintf(w, "%s%s: %s\n", heading, nameOf(row.Dir), row.Verdict)
		heading = ""
		for _, f := range finding.Where(row.Findings, needsAPerson) {
			fmt.Fprintf(w, "  %s: %s [%s]\n", f.Severity, finding.Printable(strings.TrimPrefix(f.Place.String()+": "+f.Title, ": ")), f.Rule)
			if advice := remedy(f); advice != "" && !advised[advice] {
				advised[advice] = true
				fmt.Fprintln(w, "    "+finding.Printable(advice))
			}
		}
	}
}

func nameOf(path string) string { return finding.Printable(filepath.ToSlash(path)) }
