package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/git-pkgs/gitignore"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
)

// exclusion is the patterns of -exclude, as .gitignore files that lie in the working directory and in
// each one that is searched.
type exclusion struct {
	matcher *gitignore.Matcher
	// here is the working directory of the process, with no links.
	here string
}

func (s Selection) exclusion() (exclusion, error) {
	e := exclusion{matcher: gitignore.New(""), here: safefile.Physical(".")}
	for _, typed := range s.Exclude {
		pattern := filepath.ToSlash(typed)
		// Read as git does, this would leave out nothing, and migrate would move what was meant to stay.
		if _, alternatives, found := strings.Cut(pattern, "{"); found && strings.Contains(alternatives, ",") {
			return e, fmt.Errorf("-exclude %q: as in .gitignore, braces do not list alternatives\n"+
				"Give each one its own -exclude", typed)
		}
		pattern, negated := strings.CutPrefix(pattern, "!")
		for _, dir := range append([]string{cmp.Or(s.WorkDir, ".")}, s.Dirs...) {
			dir = safefile.Physical(dir)
			e.add(dir, pattern, negated)
			if whole := safefile.WithoutLinks(pattern); filepath.IsAbs(whole) && safefile.IsWithin(dir, whole) {
				e.add("", "/"+fromTop(whole), negated)
			}
		}
		// Under -chdir, a path may also be written as reports spell it.
		if strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			e.add(e.here, pattern, negated)
		}
		if faults := e.matcher.Errors(); len(faults) > 0 {
			return e, fmt.Errorf("-exclude %q is not a pattern: %s", typed, faults[0].Message)
		}
	}
	return e, nil
}

// add puts a pattern in the .gitignore of dir.
// Unlike git, it follows ./ and ../ at the start, as a shell's completion writes them.
func (e exclusion) add(dir, pattern string, negated bool) {
	for {
		step, rest, _ := strings.Cut(strings.TrimPrefix(pattern, "/"), "/")
		if step != "." && step != ".." {
			break
		}
		dir, pattern = filepath.Join(dir, step), "/"+rest
	}
	if negated {
		pattern = "!" + pattern
	}
	e.matcher.AddPatterns([]byte(pattern), fromTop(dir))
}

// covers reports whether git would ignore a root's directory, which is spelled with no links.
func (e exclusion) covers(dir string) bool {
	dir = fromTop(cmdline.Within(e.here, dir))
	// legacy/** does not match legacy, but it matches all that is in it.
	contents := e.matcher.MatchDetail(dir + "/main.tf")
	return e.matcher.MatchPath(dir, true) || contents.Ignored && strings.HasSuffix(contents.Pattern, "/**")
}

// fromTop spells an absolute path as the matcher takes it, for which the whole disk is one repository.
func fromTop(path string) string { return strings.TrimPrefix(filepath.ToSlash(path), "/") }
