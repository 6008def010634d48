package terragrunt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/safefile"
)

// alias is another spelling of a directory: through a link, or in other capitals.
type alias struct{ physical, spelled string }

// aliases has the deepest directory first.
type aliases []alias

// copyOf returns the top of a unit's working copy, for a source whose relative paths begin at start.
// Terragrunt names the copy after the paths as its $PWD spells them, so the copy to come is that of the present $PWD.
// If there is none yet, one that was made from the physical path is taken, as those of run --all are.
func (r *Reader) copyOf(downloads, unit, source, start string) string {
	named := func(unit, source, start string) string {
		return filepath.Join(downloads, digest(unit), digest(r.parseSource(source, start).address))
	}
	physical := named(unit, source, start)
	known := r.aliasesAbove(unit)
	spelled := known.respell(unit)
	if spelled == unit {
		return physical
	}
	// An absolute source follows $PWD if it comes from get_terragrunt_dir, but not if it comes from git or is written out.
	candidates := []string{
		named(spelled, known.respell(source), known.respell(start)),
		named(spelled, source, known.respell(start)),
		physical,
	}
	return candidates[max(slices.IndexFunc(candidates, safefile.IsDir), 0)]
}

// aliasesAbove pairs the directories on the way to a physical path with those on the way to $PWD.
func (r *Reader) aliasesAbove(physical string) (found aliases) {
	pwd := r.Getenv("PWD")
	if !filepath.IsAbs(pwd) || pwd == r.Abs(".") {
		return nil
	}
	way := stepsUp(filepath.Clean(pwd))
	for _, step := range stepsUp(physical) {
		if i := slices.IndexFunc(way, func(other directory) bool { return os.SameFile(step.info, other.info) }); i >= 0 {
			found = append(found, alias{step.path, way[i].path})
		}
	}
	return found
}

// respell writes the physical path in a text as it is reached from $PWD.
func (known aliases) respell(text string) string {
	for _, a := range known {
		before, after, found := strings.Cut(text, a.physical)
		if found && (after == "" || os.IsPathSeparator(after[0])) {
			return before + a.spelled + after
		}
	}
	return text
}

type directory struct {
	path string
	info os.FileInfo
}

// stepsUp lists dir and the directories above it, short of the top.
func stepsUp(dir string) (steps []directory) {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil {
			steps = append(steps, directory{dir, info})
		}
	}
	return steps
}
