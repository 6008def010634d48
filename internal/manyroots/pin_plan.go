package manyroots

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Repinning is the edits that pin roots to a release, and what they mean for those roots.
type Repinning struct {
	Edits
	// Warnings is what the user should know about how the edits were worked out.
	Warnings []string

	// written has the release that each pin file names afterwards, and what it or its directory had before.
	written map[string]rewrite
	// moves is the roots that were selected, and leftAlone the others that the edits could reach.
	moves, leftAlone []*move
	// alsoPinned is the roots that were to be left alone, and that a written pin reaches without changing their release.
	alsoPinned []*move
	// leavesOnVersion is set if a root that cannot move is left on its version. Otherwise the new pin may break it.
	leavesOnVersion bool
	// unreached is the roots that keep a nearer pin, and onTerraform the selected ones that are left to Terraform.
	unreached, onTerraform []*move
}

type rewrite struct {
	from string
	to   release.Version
}

func (p *Repinning) warn(text string) {
	if text != "" && !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

// write adds the changes that make one pin file name a release.
func (p *Repinning) write(path string, what rewrite, changes ...safefile.Change) {
	for _, change := range changes {
		p.add(change, Pinning, 1)
	}
	if p.written == nil {
		p.written = map[string]rewrite{}
	}
	p.written[path] = what
}

// preview returns a finder that sees the edits as made.
func (p *Repinning) preview(tree *project.Tree) *pins.Finder {
	changes := make([]safefile.Change, len(p.Changes))
	for i, edit := range p.Changes {
		changes[i] = edit.Change
	}
	return tree.Pins().After(changes)
}

// isRepinned reports whether a root has another pin after the edits than before them.
func isRepinned(before, after *project.Root) bool {
	return before.Pins.Pin.Text != after.Pins.Pin.Text || before.Pins.Pin.File != after.Pins.Pin.File
}

// planner finds pin edits that move as many roots as possible, and change the release of no other directory.
// It drafts edits, and resolves every directory as if they were made. If a file would give some directory
// the wrong release, it bars that file and drafts again.
type planner struct {
	tree *project.Tree
	// tops is the directories in which files may be written. These and the other paths here are absolute.
	tops  []string
	spell func(path string) string
	// moves has every root that an edit could reach.
	moves  []*move
	groups []*group
	git    gitIgnores
	// barred has the files that must not be written, each with a root that it would harm.
	barred map[string]*move
}

// group is the roots that share a pin file within the tops, or those in one top that have no pin file there.
type group struct {
	// dir is the directory of the pin, or else the top.
	dir   string
	found pins.Found
	moves []*move
	// places has, for each move, the nearest directory in which a new pin would reach its root, or "" if there is none.
	places []string
}

// planPins works out the edits for the moves. It adds the obstacle of each root that they cannot move.
func planPins(tree *project.Tree, dirs []string, moves []*move, excluded []*project.Root) (Repinning, error) {
	p := planner{
		tree: tree, tops: outermost(dirs), spell: spelledAs(dirs[0]), moves: slices.Clone(moves), barred: map[string]*move{},
	}
	known, editable := slices.Clone(excluded), map[string]bool{}
	for _, m := range moves {
		known = append(known, m.root)
		if !m.wish().IsZero() && p.owns(m.root.Pins) {
			editable[safefile.Physical(m.root.Pins.Pin.File)] = true
		}
	}
	for _, root := range append(bystanders(tree, p.tops, p.spell, known, editable), excluded...) {
		m, err := newMove(root)
		if err != nil {
			return Repinning{}, err
		}
		p.moves = append(p.moves, m)
	}
	p.formGroups()
	for {
		draft := p.draft()
		after := draft.preview(tree)
		if isSafe, err := p.check(&draft, after); err != nil {
			return Repinning{}, err
		} else if isSafe {
			p.conclude(&draft, after)
			draft.moves, draft.leftAlone, draft.leavesOnVersion = moves, p.moves[len(moves):], true
			return draft, nil
		}
	}
}

func (p *planner) topOf(path string) string {
	if i := slices.IndexFunc(p.tops, func(top string) bool { return safefile.IsWithin(top, path) }); i >= 0 {
		return p.tops[i]
	}
	return ""
}

// owns reports whether the command may edit a pin. It may not if the pin is above the tops or was downloaded.
func (p *planner) owns(found pins.Found) bool {
	return found.Pin.File != "" && p.topOf(safefile.Physical(found.Home)) != "" && (!found.IsCopied || !found.IsFetched)
}

// placeOf is the nearest directory in which a new pin would reach a root and last, or "" if there is none.
func placeOf(root *project.Root) string {
	if root.Pins.IsCopied {
		return ""
	}
	return safefile.Physical(cmp.Or(root.Pins.Stack, root.Dir))
}

func (p *planner) formGroups() {
	type key struct{ dir, file string }
	byKey, folders := map[key]*group{}, map[string]bool{}
	for _, m := range p.moves {
		place := placeOf(m.root)
		g := &group{dir: p.topOf(place)}
		if p.owns(m.root.Pins) {
			g = &group{dir: safefile.Physical(m.root.Pins.Home), found: m.root.Pins}
		} else if g.dir == "" {
			continue
		}
		k := key{g.dir, safefile.Physical(g.found.Pin.File)}
		if byKey[k] == nil {
			byKey[k] = g
			p.groups = append(p.groups, g)
		}
		g = byKey[k]
		g.moves = append(g.moves, m)
		g.places = append(g.places, place)
		for dir := cmp.Or(place, g.dir); !m.wish().IsZero() && !folders[dir] && p.topOf(dir) != ""; dir = filepath.Dir(dir) {
			folders[dir] = true
		}
	}
	p.git = askGit(slices.Sorted(maps.Keys(folders)))
}

// draft orders the edits: new files before changed ones, and deeper before higher.
// So a run that is cut short never moves a root that was meant to stay.
func (p *planner) draft() (draft Repinning) {
	var edited []func()
	for _, g := range p.groups {
		pin, next := g.found.Pin, g.next()
		if pin.File == "" || next == pin.Exact || p.git.dirs[g.dir] || p.barred[safefile.Physical(pin.File)] != nil {
			next = release.Version{}
		}
		if !next.IsZero() {
			if changes, err := p.tree.Pins().Edit(g.found, next); err != nil {
				draft.note(err)
				next = release.Version{}
			} else {
				edited = append(edited, func() { draft.write(pin.File, rewrite{pin.Text, next}, changes...) })
			}
		}
		wishes, leftAlone := g.wishes(next)
		mayPin := func(dir string) bool {
			return (pin.File == "" || dir != g.dir) && !p.git.dirs[dir] && p.barred[filepath.Join(dir, pins.VersionFile)] == nil
		}
		files := placePins(g.dir, wishes, leftAlone, mayPin)
		if len(files) > mostLines && len(leftAlone) > 0 {
			draft.warn(p.whySoMany(len(files), len(placePins(g.dir, wishes, nil, mayPin)), leftAlone))
		}
		for _, placed := range files {
			change := pins.Create(p.spell(placed.dir), placed.release)
			draft.write(change.Path, rewrite{to: placed.release}, change)
			if p.git.pinFiles[placed.dir] {
				draft.warn(ignoredByName)
			}
		}
	}
	for _, add := range edited {
		add()
	}
	return draft
}

// whySoMany explains why there are many new pin files, if the roots that must stay unpinned at least double them.
// Otherwise it is empty.
func (p *planner) whySoMany(files, fewest int, leftAlone []string) string {
	if files < 2*fewest {
		return ""
	}
	names := make([]string, len(leftAlone))
	for i, dir := range leftAlone {
		names[i] = nameOf(p.spell(dir))
	}
	return fmt.Sprintf("this needs %d pin files instead of %d, "+
		"since a pin further up would also apply to roots that are blocked or excluded: %s",
		files, fewest, finding.Abridged(slices.Compact(names), 3))
}

// next is the release for the group's pin: that of the root in the pin's own directory, or else the most common one.
// It is zero if the pin should stay as it is.
func (g *group) next() (best release.Version) {
	votes := map[release.Version]int{}
	for i, m := range g.moves {
		moves := m.obstacle == "" && !m.to.IsZero()
		switch standsIn := g.places[i] == g.dir && m.root.Pins.Stack == ""; {
		case standsIn && moves:
			return m.to
		case standsIn:
			return release.Version{}
		case moves:
			votes[m.to]++
			if votes[m.to] > votes[best] {
				best = m.to
			}
		}
	}
	return best
}

// wishes says which release each root needs once the group's pin names next, and which roots must get no pin.
func (g *group) wishes(next release.Version) (wishes []wish, leftAlone []string) {
	for i, m := range g.moves {
		v, mustStay := m.wish(), m.obstacle != ""
		switch {
		case g.places[i] == "":
		case v.IsZero():
			leftAlone = append(leftAlone, g.places[i])
		default:
			met := v == next || next.IsZero() && m.hasPin() && (mustStay || v == m.root.Pins.Pin.Exact)
			wishes = append(wishes, wish{dir: g.places[i], release: v, met: met, mustStay: mustStay})
		}
	}
	return wishes, leftAlone
}

// check resolves every root under a draft, and bars each file that would give one the wrong release.
func (p *planner) check(draft *Repinning, after *pins.Finder) (isSafe bool, err error) {
	isSafe = true
	for _, m := range p.moves {
		root := m.root.Under(after)
		if !isRepinned(m.root, root) && root.Pins.Pin.Exact == m.root.Pins.Pin.Exact {
			continue
		}
		v, err := releaseOf(root)
		if err != nil {
			return false, err
		}
		if !v.IsZero() && (v == m.wish() || v == m.from && !m.staysUnpinned) {
			continue
		}
		file := safefile.Physical(root.Pins.Pin.File)
		if !draft.targets[file] {
			return false, fmt.Errorf("nothing was written, since that would change the release of %s through %s\n"+
				"Give that root a pin file of its own",
				nameOf(root.Dir), nameOf(cmp.Or(m.root.Pins.Pin.Place, root.Pins.Pin.Place)))
		}
		isSafe, p.barred[file] = false, cmp.Or(p.barred[file], m)
	}
	return isSafe, nil
}

// conclude notes which roots a safe draft fails to move, and which others it pins.
func (p *planner) conclude(draft *Repinning, after *pins.Finder) {
	for _, m := range p.moves {
		root := m.root.Under(after)
		if m.wish().IsZero() && isRepinned(m.root, root) {
			draft.alsoPinned = append(draft.alsoPinned, m)
		}
		if m.obstacle == "" && !m.to.IsZero() && (root.Pins.Pin.Exact != m.to || !m.hasPin() && !isRepinned(m.root, root)) {
			m.obstacle, m.unseen = p.whyUnpinned(m.root), ""
		}
	}
	draft.warn(p.git.fault)
}

// mustStay names a root that is in the way of another's pin, and says what would help.
func (m *move) mustStay() string {
	if m.today.StaysOnTerraform() { // A pin of its own would move it too.
		return nameOf(m.root.Dir) + ", which stays on Terraform. Move both at once"
	}
	return nameOf(m.root.Dir) + ", which must stay. Give that root a pin file of its own"
}

func (p *planner) whyUnpinned(root *project.Root) string {
	found, place := root.Pins, placeOf(root)
	below, sharer := p.barred[filepath.Join(place, pins.VersionFile)], p.barred[safefile.Physical(found.Pin.File)]
	pinPlace := " (" + found.Pin.Place + ")"
	switch {
	case found.Stack != "" && !found.IsCopied && p.topOf(place) != "" && !p.git.dirs[place]:
		return "all the units of its stack share one pin (" + nameOf(found.Stack) + "), and some of them cannot move"
	case sharer != nil && (found.IsCopied || safefile.Physical(found.Home) == place):
		return "its pin" + pinPlace + " also applies to " + sharer.mustStay()
	case found.IsCopied:
		return "its pin" + pinPlace + " is in a template that was downloaded, or is outside the given directories"
	case below != nil:
		return "a pin in its directory (" + nameOf(p.spell(place)) + ") would also move " + below.mustStay()
	case p.git.dirs[place]:
		return "git ignores its directory, and a pin further up will not do. To pin it on this machine only, run tofuw pin there"
	case p.topOf(place) == "":
		return "its pin belongs beside its stack file (" + nameOf(found.Stack) + "), so run the command on that directory"
	}
	return "its pin" + pinPlace + " cannot be edited"
}
