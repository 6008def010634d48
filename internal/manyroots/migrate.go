package manyroots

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

// Migration is the edits that move a repository from Terraform: pins, copied lock entries, and the mechanical fixes.
// It edits no file that is used by a root that does not move.
type Migration struct {
	Repinning
	// Blocked is set if some root does not move, or will still be blocked after the edits.
	Blocked bool
	// Unchecked names the first file or pin that could not be read.
	Unchecked error

	dirs []string
	// to is the release that was asked for, if one was, and preferred the user's default version otherwise.
	to, preferred resolve.Pin
}

// Migrate works out a migration of the roots that were found in dirs. to is the release to pin, or zero. It writes nothing.
func Migrate(tree *project.Tree, roots discover.Found, dirs []string, to resolve.Pin, unsafe bool) (Migration, error) {
	to, caveat, err := confirmed(tree.Catalog, to)
	if err != nil {
		return Migration{}, err
	}
	m := Migration{dirs: dirs, to: to}
	preferred, err := tree.Catalog.Default()
	if err != nil && to.IsZero() {
		return m, err
	}
	if to.IsZero() && (preferred.Exact.IsZero() || exists(tree.Catalog, preferred.Exact)) {
		m.preferred = preferred.OrNewest()
	}
	var candidates []candidate
	for _, root := range roots.Selected {
		next, d, err := m.consider(tree.Catalog, root, unsafe)
		if err != nil {
			return m, err
		}
		candidates = append(candidates, candidate{move: next, decision: d, lock: copiedEntries(d)})
		caveat, m.Unchecked = cmp.Or(caveat, d.Choice.Caveat()), cmp.Or(m.Unchecked, finding.FirstUnchecked(d.Findings))
	}
	// Pins come first, so that after a run that was cut short,
	// every root resolves to the release that its fixes were made for.
	staying, err := m.settle(tree, candidates, roots.Excluded, unsafe)
	if err != nil {
		return m, err
	}
	m.warn(caveat)
	var fixable []finding.Finding
	for _, c := range candidates {
		m.Blocked = m.Blocked || c.obstacle != "" || len(unfixable(c.decision.Findings, unsafe)) > 0
		if c.stays() {
			continue
		}
		m.note(c.lock.fault)
		if c.lock.Count > 0 {
			m.add(c.lock.Change, Copying, c.lock.Count)
		}
		fixable = append(fixable, finding.Where(c.decision.Findings, func(f *finding.Finding) bool {
			return len(f.Edits) > 0 && staying.userOf(f.Place.File) == ""
		})...)
	}
	m.AddFixes(merged(fixable), unsafe)
	return m, nil
}

// candidate is a selected root, with the edits that moving it takes.
type candidate struct {
	*move
	// decision has the findings on the new release, and so the fixes.
	decision project.Decision
	lock     lockEdit
}

// stays reports whether the migration leaves the root as it is. One whose pin is at fault has no release.
func (c candidate) stays() bool { return c.obstacle != "" || c.decision.Choice.Version.IsZero() }

// settle plans the pins, and returns the files that must not be edited because a root that stays uses them.
// A root that needs an edit in one of those stays too, so the pins are planned again until no further root stays.
func (m *Migration) settle(
	tree *project.Tree, candidates []candidate, excluded []*project.Root, unsafe bool,
) (*stayingFiles, error) {
	var moves []*move
	var edited []string
	for _, c := range candidates {
		moves = append(moves, c.move)
		edited = append(edited, c.edits(c.decision.Findings, unsafe)...)
	}
	staying := newStayingFiles(edited)
	staying.add(excluded...)
	if len(edited) > 0 {
		staying.add(rootsAround(tree, m.dirs, edited)...)
	}
	staying.blockSharers(candidates, unsafe)
	for {
		var err error
		m.Repinning, err = planPins(tree, m.dirs, moves, excluded)
		if err != nil {
			return nil, err
		}
		for _, other := range m.leftAlone {
			staying.add(other.root)
		}
		if !staying.blockSharers(candidates, unsafe) {
			return staying, nil
		}
	}
}

// consider returns the release to pin a root to, and the decision on that once the fixes are made.
// A pin that a team has committed stays, even if it is a minor version or a range. It fails only if it is interrupted.
func (m *Migration) consider(c *catalog.Catalog, root *project.Root, unsafe bool) (next *move, d project.Decision, err error) {
	next, err = newMove(root)
	if err != nil {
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
		tries = []*project.Root{unbiased.Pinned(newest)}
		if !m.preferred.IsZero() {
			tries = slices.Insert(tries, 0, unbiased.Pinned(m.preferred))
		}
	}
	for _, try := range tries {
		d, err = try.AfterFixes(unsafe)
		next.obstacle, next.to = "", d.Choice.Version
		switch {
		case errors.Is(err, exec.ErrInterrupted):
			return next, d, err
		case err != nil:
			// A root whose pin is invalid is reported as not moved. No release is guessed for it.
			d = try.Check(project.Question{})
			if isToPin {
				next.obstacle = finding.Sentences(err)
			}
		case !isToPin:
			next.to = release.Version{}
		case isUnreleased(c, try, next.to):
			next.obstacle = noSuchRelease(d.Choice)
		case next.isNew() || next.to != next.from:
			next.judge(unfixable(d.Findings, unsafe), d)
		}
		if next.obstacle == "" {
			return next, d, nil
		}
	}
	next.block(next.obstacle)
	return next, d, nil
}

// unfixable is the errors that this run cannot fix.
func unfixable(findings []finding.Finding, unsafe bool) []finding.Finding {
	return finding.Where(finding.Errors(findings), func(f *finding.Finding) bool {
		return !leavesUnchecked(f) && !f.IsFixable(unsafe)
	})
}

// lockEdit is the change to a root's lock file. Its Count is 0 if there is none.
type lockEdit struct {
	Edit
	fault error
}

// copiedEntries copies the locked versions to OpenTofu's registry.
// A stack's unit gets its lock file from a template, which is edited only if it was not downloaded.
func copiedEntries(d project.Decision) lockEdit {
	lock, found := d.Root.Lock(), d.Root.Pins
	dir := filepath.Dir(lock.Path)
	if len(lock.Mismatches) == 0 || d.Choice.Version.IsZero() || found.IsFetched && dir != d.Root.Dir {
		return lockEdit{}
	}
	change, added, err := lockfile.MissingCopies(dir, d.Usage())
	if err != nil {
		return lockEdit{fault: err}
	}
	return lockEdit{Edit: Edit{change, Copying, added}}
}
