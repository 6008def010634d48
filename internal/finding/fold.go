package finding

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// group is findings of one rule that the same advice mends, in the order of their places.
type group []Finding

// fold groups sorted findings. Long groups come first and errors last, so that what matters most ends up on the screen.
// Notes follow, since they are about the whole report.
func fold(findings []Finding) []group {
	type kind struct {
		rule, fix, accepts, title string
		severity                  Severity
	}
	var groups []group
	index := map[kind]int{}
	for _, f := range findings {
		key := kind{rule: f.Rule, fix: f.Fix, accepts: f.Accepts, severity: f.Severity}
		if f.Place.Line == 0 || f.Rule == Unreadable {
			key.title = f.Place.File + f.Title // Nothing else would tell it from the others.
		}
		if i, seen := index[key]; seen {
			groups[i] = append(groups[i], f)
		} else {
			index[key], groups = len(groups), append(groups, group{f})
		}
	}
	rank := [...]int{Warning: 0, Error: 1, Note: 2}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(rank[a[0].Severity], rank[b[0].Severity]), cmp.Compare(len(b), len(a)))
	})
	return groups
}

// WriteFolded prints the first finding of each kind in full, and below it the places of the others.
func (t *Text) WriteFolded(w io.Writer, findings []Finding, nameRoots bool) {
	for _, g := range fold(findings) {
		t.write(w, &g[0], g.elsewhere(nameRoots))
	}
}

// elsewhere says which roots the first finding affects, and gives a line to each file that has more of its kind.
func (g group) elsewhere(nameRoots bool) []string {
	var lines []string
	if nameRoots && len(g[0].Roots) > 0 {
		lines = append(lines, affects(&g[0]))
	}
	if len(g) > 1 {
		lines = append(lines, "The same in "+Plural(len(g)-1, "more place")+":")
	}
	for rest := g[1:]; len(rest) > 0; {
		first, n := &rest[0], 1
		for n < len(rest) && rest[n].Place.File == first.Place.File && slices.Equal(rest[n].Roots, first.Roots) {
			n++
		}
		lines, rest = append(lines, "  "+rest[:n].places(g[0].Subject, nameRoots)), rest[n:]
	}
	return lines
}

// places is one line for findings that share a file and their roots. A subject is named unless it is the usual one.
func (g group) places(usual string, nameRoots bool) string {
	first := &g[0]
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
		text += ". " + affects(first)
	case first.Release != "":
		text += ", on " + first.Roots[0].Release
	}
	return text
}

// affects names a finding's roots, release by release. For a note it only counts them.
func affects(f *Finding) string {
	if f.Severity == Note && len(f.Roots) > 3 {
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
		parts[i] = strings.TrimSuffix(strings.Join(dirs[v], ", ")+" on "+v, " on ")
	}
	return "Affects " + strings.Join(parts, "; ") + "."
}
