package estate

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/lockfile"
	"tofuw/resolve"
)

// Migration is the edits that take an estate from Terraform: pin files, the lock files' twins, and the mechanical fixes.
type Migration struct {
	Repinning
	// Blocked is set if some root will still be blocked after them, or cannot run the release that was asked for.
	Blocked bool
	// Unchecked names the first file or pin that could not be read.
	Unchecked error

	dirs []string
	// to is the release that was asked for, if one was, and preferred the fleet's default otherwise.
	to, preferred resolve.Pin
}

// Migrate works out a migration of the roots that were found in dirs. to is the release to pin, or zero. It writes nothing.
func Migrate(tree *project.Tree, roots discover.Found, dirs []string, to resolve.Pin, unsafe bool) (Migration, error) {
	to, caveat, err := confirmed(tree.Catalog, to)
	if err != nil {
		return Migration{}, err
	}
	m := Migration{dirs: dirs, to: to}
	if preferred := tree.Catalog.Settings.Default; to.IsZero() && (preferred.Exact.IsZero() || exists(tree.Catalog, preferred.Exact)) {
		m.preferred = preferred.OrNewest()
	}
	var moves []*move
	var decisions []project.Decision
	var findings []finding.Finding
	for _, root := range roots.Selected {
		next, d, err := m.consider(tree.Catalog, root, unsafe)
		if err != nil {
			return m, err
		}
		moves, decisions, findings = append(moves, next), append(decisions, d), append(findings, d.Findings...)
		caveat, m.Unchecked = cmp.Or(caveat, d.Choice.Caveat()), cmp.Or(m.Unchecked, finding.FirstUnchecked(d.Findings))
		m.Blocked = m.Blocked || next.obstacle != "" || len(lasting(d.Findings, unsafe)) > 0
	}
	// Pins come first, so that after a run that was cut short, every root resolves to the release that its fixes were made for.
	if m.Repinning, err = planPins(tree, dirs, moves, roots.Excluded); err != nil {
		return m, err
	}
	m.warn(caveat)
	for _, d := range decisions {
		m.addTwins(d)
	}
	m.AddFixes(merged(findings), unsafe)
	return m, nil
}

// consider returns the release to pin a root to, and the decision on that once the fixes are made.
// A pin that a team has committed stays, even if it is a line or a range. It fails only if it is interrupted.
func (m *Migration) consider(c *catalog.Catalog, root *project.Root, unsafe bool) (next *move, d project.Decision, err error) {
	if next, err = stay(root); err != nil {
		return next, d, err
	}
	isToPin := !next.hasPin() && root.PinFault == nil
	tries := []*project.Root{next.root}
	switch unbiased := next.root.WithoutPreference(); {
	case !isToPin:
	case !m.to.IsZero():
		tries = []*project.Root{unbiased.Pinned(m.to)}
	case next.isNew():
		newest, _ := resolve.ParsePin("latest", "migrate")
		if tries = []*project.Root{unbiased.Pinned(newest)}; !m.preferred.IsZero() {
			tries = slices.Insert(tries, 0, unbiased.Pinned(m.preferred))
		}
	}
	for _, try := range tries {
		d, err = try.AfterFixes(unsafe)
		switch next.obstacle, next.to = "", d.Choice.Version; {
		case errors.Is(err, exec.ErrInterrupted):
			return next, d, err
		case err != nil:
			// A root with a faulty pin is named among what is left, and nothing is guessed for it.
			if d = try.Check(project.Question{}); isToPin {
				next.obstacle = finding.Sentences(err)
			}
		case !isToPin:
			next.to = release.Version{}
		case isImaginary(c, try, next.to):
			next.obstacle = noSuchRelease(d.Choice)
		case next.isNew() || next.to != next.from:
			next.judge(lasting(d.Findings, unsafe), d)
		}
		if next.obstacle == "" {
			return next, d, nil
		}
	}
	next.keepsTerraform = next.isNew()
	return next, d, nil
}

// lasting is the errors that no fix of this run mends.
func lasting(findings []finding.Finding, unsafe bool) []finding.Finding {
	return finding.Where(finding.Errors(findings), func(f *finding.Finding) bool {
		return !leavesUnchecked(f) && (len(f.Edits) == 0 || f.Unsafe && !unsafe)
	})
}

// addTwins carries the providers' pins over. A stack's unit has its lock file from a template, and only one of the user's own is edited.
func (m *Migration) addTwins(d project.Decision) {
	lock, found := d.Root.Lock(), d.Root.Pins
	dir := filepath.Dir(lock.Path)
	if len(lock.Mismatches) == 0 || d.Choice.Version.IsZero() || found.IsFetched && dir != d.Root.Dir {
		return
	}
	change, added, err := lockfile.Twins(dir, d.Usage())
	if m.note(err); err == nil && added > 0 {
		m.add(change, Carrying, added)
	}
}
