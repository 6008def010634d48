package estate

import (
	"errors"
	"slices"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// move is what going to another release would mean for one root.
type move struct {
	root *project.Root
	// from is zero if the root has no release now, because its pin is at fault.
	from, to release.Version
	// obstacle says why the root would not run on to, or why that cannot be known. It is empty if nothing stands in the way.
	obstacle string
	// changes is the warnings that come with the move.
	changes []finding.Finding
}

// considerMove judges a root under another pin. With the zero pin it stays where it is. It fails only if it is interrupted.
func considerMove(root *project.Root, pin resolve.Pin) (*move, error) {
	now, err := root.Choose(catalog.ToName)
	m := &move{root: root, from: now.Version, to: now.Version}
	if !pin.IsZero() && !errors.Is(err, exec.ErrInterrupted) {
		var next catalog.Choice
		next, err = root.Pinned(pin).Choose(catalog.ToName)
		m.to = next.Version
	}
	if errors.Is(err, exec.ErrInterrupted) {
		return m, err
	}
	if err != nil {
		m.obstacle = finding.Sentences(err)
	} else if m.to != m.from {
		m.compare()
	}
	return m, nil
}

// compare leaves aside what is wrong with the root on both releases, since the move is not to blame for that.
func (m *move) compare() {
	var before []finding.Finding
	if !m.from.IsZero() {
		before = m.root.CheckOn(m.from, m.from).Findings
	}
	after := m.root.CheckOn(m.to, m.from).Findings
	added := finding.Where(after, func(f *finding.Finding) bool {
		return isConcern(f) && !slices.ContainsFunc(before, func(old finding.Finding) bool {
			return old.Rule == f.Rule && old.Place == f.Place && old.Subject == f.Subject && old.Severity >= f.Severity
		})
	})
	switch narrowing, unreadable := m.root.Pins.Narrowing, finding.Where(after, isUnreadable); {
	case len(finding.Errors(added)) > 0:
		m.obstacle = gist(finding.Errors(added))
	case !narrowing.Admits(m.to):
		m.obstacle = "Terragrunt would refuse it, for its constraint " + narrowing.Text + " (" + narrowing.Place + ")"
	case len(unreadable) > 0:
		m.obstacle = "it could not be checked: " + gist(unreadable)
	case m.root.Unfollowed != "":
		m.obstacle = "it could not be checked: " + m.root.Unfollowed
	default:
		m.changes = affecting(m.root, m.to, added)
	}
}

// end is the release that the root has afterwards, if a root that cannot move is held.
func (m *move) end() release.Version {
	if m.obstacle != "" {
		return m.from
	}
	return m.to
}

// spare describes a root that -exclude leaves out. Its release is zero if it has none.
func spare(root *project.Root) wish {
	now, _ := root.Choose(catalog.ToName)
	return wish{dir: root.Dir, release: now.Version}
}
