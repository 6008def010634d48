package finding

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// group is findings of one rule that the same advice fixes, in the order of their places.
type group []Finding

// few is how many groups of one rule, places of one group, and roots of one finding an abridged report names.
const few = 3

// fold groups sorted findings. Long groups come first and errors last, so that what matters most ends up on the screen.
// Notes follow, since they are about the whole report.
func fold(findings []Finding, abridged bool) []group {
	type kind struct {
		rule, fix, accepts, title string
		severity                  Severity
	}
	var groups []group
	index, perRule := map[kind]int{}, map[kind]int{}
	for _, f := range findings {
		key := kind{rule: f.Rule, fix: f.Fix, accepts: f.Accepts, severity: f.Severity}
		if f.isToldByTitle() {
			key.title = f.Place.File + f.Title
		}
		// Past the first few kinds of a rule, the rest share one group.
		if _, seen := index[key]; abridged && !seen {
			rule := kind{rule: f.Rule, severity: f.Severity}
			perRule[rule]++
			if perRule[rule] >= few {
				key = rule
			}
		}
		if i, seen := index[key]; seen {
			groups[i] = append(groups[i], f)
		} else {
			index[key] = len(groups)
			groups = append(groups, group{f})
		}
	}
	rank := [...]int{Warning: 0, Error: 1, Note: 2}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(rank[a[0].Severity], rank[b[0].Severity]), cmp.Compare(len(b), len(a)))
	})
	return groups
}

// isToldByTitle reports whether the finding needs its title, beside its place, to be told from others of its rule.
func (f *Finding) isToldByTitle() bool { return f.Place.Line == 0 || f.StoppedTheCheck() }

// WriteFolded prints the first finding of each kind in full, and below it the places of the others.
func (t *Text) WriteFolded(w io.Writer, findings []Finding, nameRoots bool) {
	for _, g := range fold(findings, t.Abridged) {
		t.write(w, &g[0], g.elsewhere(nameRoots, t.Abridged))
	}
}

// elsewhere says which roots the first finding affects, and gives a line to each file that has more of its kind.
func (g group) elsewhere(nameRoots, abridged bool) []string {
	var lines []string
	if nameRoots && len(g[0].Roots) > 0 {
		lines = append(lines, affects(&g[0], abridged))
	}
	if slices.ContainsFunc(g, func(f Finding) bool { return f.Fix != g[0].Fix || f.Accepts != g[0].Accepts }) {
		lines = append(lines, "The same rule, with different fixes, in "+Plural(len(g)-1, "more place")+":")
	} else if len(g) > 1 {
		lines = append(lines, "The same in "+Plural(len(g)-1, "more place")+":")
	}
	most := few
	if g[0].Severity == Error {
		most = 3 * few // These are the places that someone has to go and fix.
	}
	for rest, listed := g[1:], 0; len(rest) > 0; listed++ {
		if abridged && listed == most {
			return append(lines, "  and "+strconv.Itoa(len(rest))+" more, which affect "+Plural(rest.countRoots(), "root"))
		}
		first, n := &rest[0], 1
		for n < len(rest) && !first.isToldByTitle() && rest[n].Place.File == first.Place.File &&
			slices.Equal(rest[n].Roots, first.Roots) {
			n++
		}
		lines = append(lines, "  "+rest[:n].places(g[0].Subject, nameRoots, abridged))
		rest = rest[n:]
	}
	return lines
}

func (g group) countRoots() int {
	dirs := map[string]bool{}
	for i := range g {
		for _, root := range g[i].Roots {
			dirs[root.Dir] = true
		}
	}
	return len(dirs)
}

// places is one line for findings that share a file and their roots.
// It names a finding's subject only if that differs from usual.
func (g group) places(usual string, nameRoots, abridged bool) string {
	first := &g[0]
	if first.isToldByTitle() {
		return strings.TrimPrefix(first.Place.String()+": "+first.Title, ": ")
	}
	var parts []string
	for _, f := range g {
		part := strconv.Itoa(f.Place.Line)
		if f.Subject != usual && f.Subject != "" {
			part += " (" + f.Subject + ")"
		}
		parts = append(parts, part)
	}
	text := filepath.ToSlash(first.Place.File) + ":" + strings.Join(slices.Compact(parts), ", ")
	if first.Module.Address != "" {
		text += ". " + strings.TrimSuffix(first.Module.String(), ".")
	}
	switch {
	case !nameRoots || len(first.Roots) == 0:
	case len(first.Roots) > 1 || first.Roots[0].Dir != filepath.ToSlash(filepath.Dir(first.Place.File)):
		text += ". " + affects(first, abridged)
	case first.Release != "":
		text += ", on " + first.Roots[0].Release
	}
	return text
}

// affects names a finding's roots, release by release. For a note it only counts them.
func affects(f *Finding, abridged bool) string {
	if f.Severity == Note && len(f.Roots) > few {
		return "Affects " + Plural(len(f.Roots), "root") + "."
	}
	var releases []string
	dirs := map[string][]string{}
	for _, root := range f.Roots {
		if dirs[root.Release] == nil {
			releases = append(releases, root.Release)
		}
		dirs[root.Release] = append(dirs[root.Release], root.Dir)
	}
	parts := make([]string, len(releases))
	for i, v := range releases {
		most := len(dirs[v])
		if abridged {
			most = max(few/len(releases), 1)
		}
		parts[i] = strings.TrimSuffix(Abridged(dirs[v], most)+" on "+v, " on ")
	}
	return "Affects " + strings.Join(parts, "; ") + "."
}
