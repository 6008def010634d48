package manyroots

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

const notChecked = "it could not be checked: "

// move is what a command means to do with one root.
type move struct {
	root  *project.Root
	today project.Today
	// from is the release that the root resolves to now, or zero if its pin is invalid.
	// to is the new release, or zero if the root is to be left alone.
	from, to release.Version
	// obstacle says why the root would not run on to, or why that cannot be known.
	// It is empty if nothing stands in the way.
	obstacle string
	// unseen says what could not be checked in a root that moves all the same.
	unseen string
	// changes is the warnings that come with the move.
	changes []finding.Finding
	// staysUnpinned is set for a root that must get no pin, since the terraform link runs OpenTofu wherever there is one.
	staysUnpinned bool
}

// newMove describes a root that is left alone. It fails only if it is interrupted.
func newMove(root *project.Root) (m *move, err error) {
	m = &move{root: root.WithoutImpossibleConstraint(), today: root.Today()}
	m.staysUnpinned = m.today.StaysOnTerraform()
	m.from, err = releaseOf(m.root)
	return m, err
}

// releaseOf is the release that a root resolves to, or zero if there is none. It fails only if it is interrupted.
func releaseOf(root *project.Root) (release.Version, error) {
	choice, err := root.Choose(catalog.ToName)
	if errors.Is(err, exec.ErrInterrupted) {
		return release.Version{}, err
	}
	return choice.Version, nil
}

// consider checks the root under another pin. The zero pin stands for the release that it has now.
// It fails only if it is interrupted.
func (m *move) consider(c *catalog.Catalog, pin resolve.Pin) error {
	root := m.root
	if !pin.IsZero() {
		root = root.Pinned(pin)
	}
	next, err := root.Choose(catalog.ToName)
	m.to = next.Version
	switch {
	case errors.Is(err, exec.ErrInterrupted):
		return err
	case err != nil:
		m.obstacle = finding.Sentences(err)
	case isUnreleased(c, root, m.to):
		m.obstacle = noSuchRelease(next)
	case m.to != m.from || !m.hasPin():
		m.compare()
	}
	return nil
}

// isUnreleased reports whether a chosen version is no known release. A default or Terragrunt's constraint can name one.
// An exact pin is trusted.
func isUnreleased(c *catalog.Catalog, root *project.Root, v release.Version) bool {
	return v != root.Pins.Pin.Exact && !exists(c, v)
}

// exists reports whether v is certainly a release, and downloads the index if it has to.
// Unlike Confirm, it says no when it cannot tell.
func exists(c *catalog.Catalog, v release.Version) bool {
	if c.IsRelease(v) {
		return true
	}
	_, isInstalled := c.LocalBinary(v)
	return isInstalled || c.Confirm(v) == nil && c.IsRelease(v)
}

func noSuchRelease(choice catalog.Choice) string {
	return "there is no OpenTofu " + choice.Version.String() + " (" + choice.Cause() + ")"
}

// hasPin reports whether the root has a pin file that its team shares.
func (m *move) hasPin() bool { return m.today.Pinned && m.root.Pins.Pin.File != "" }

// origin says what the root comes from. Its release counts only if Terraform does not run it.
func (m *move) origin() string {
	if m.today.StaysOnTerraform() {
		return m.today.Name()
	}
	return m.from.String()
}

// isNew reports whether the root has no release to stay on: it was never pinned, and never ran OpenTofu.
func (m *move) isNew() bool { return !m.hasPin() && !m.today.HasRunOpenTofu() }

// compare finds the errors and warnings that the move would add. What is wrong on both releases does not count,
// except in a root that Terraform runs now, where every error counts.
func (m *move) compare() {
	after := m.root.CheckOn(m.to, m.from)
	var before []finding.Finding
	switch {
	case m.from.IsZero():
	case m.from == m.to:
		before = after.Findings
	default:
		before = m.root.CheckOn(m.from, m.from).Findings
	}
	added := finding.Where(after.Findings, func(f *finding.Finding) bool {
		return isConcern(f) && !leavesUnchecked(f) && !slices.ContainsFunc(before, func(old finding.Finding) bool {
			return old.Rule == f.Rule && old.Place == f.Place && old.Subject == f.Subject && old.Severity >= f.Severity
		})
	})
	failures := finding.Errors(added)
	if m.today.StaysOnTerraform() {
		failures = finding.Where(finding.Errors(after.Findings), func(f *finding.Finding) bool { return !leavesUnchecked(f) })
	}
	m.judge(failures, after)
	if m.obstacle == "" {
		m.changes = affecting(m.root, m.to, added)
	}
}

// judge sets the obstacle, given the errors that count against the move and the decision on the new release.
func (m *move) judge(failures []finding.Finding, d project.Decision) {
	unseen := whyUnread(d)
	switch found := m.root.Pins; {
	case len(failures) > 0:
		m.obstacle = gist(failures)
	case !found.TerragruntAdmits(m.to):
		constraint := found.Narrowing
		if constraint.IsZero() {
			constraint = found.Impossible
		}
		m.obstacle = "the new version does not meet Terragrunt's constraint " + constraint.Text + " (" + constraint.Place + ")"
	case unseen == "":
	case m.isNew():
		m.unseen = unseen
	case m.to != m.from:
		m.obstacle = notChecked + unseen
	}
}

// block stops the root from moving. It gets no edit then, not even a first pin.
func (m *move) block(obstacle string) {
	m.obstacle, m.unseen, m.staysUnpinned = obstacle, "", !m.hasPin()
}

// wish is the release that a pin must give the root, or zero if it needs no pin.
// A root that cannot move still needs one, to stay on the release that it has.
func (m *move) wish() release.Version {
	switch {
	case m.obstacle == "":
		return m.to
	case m.hasPin() || m.root.HasLastInit() && !m.staysUnpinned:
		return m.from
	}
	return release.Version{}
}
