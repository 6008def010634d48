package terragrunt

import (
	"crypto/sha1"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tofuw/internal/safefile"
)

// Terragrunt runs OpenTofu in a copy of the module, at DOWNLOADS/digest(unit)/digest(source)/SUBDIR.
const (
	// CacheDir is the usual DOWNLOADS, inside the unit.
	CacheDir = ".terragrunt-cache"
	// versionFile lies at the top of each copy.
	versionFile = ".terragrunt-source-version"
	// maxSearched bounds the directories that are listed in search of a copy's unit.
	maxSearched = 20_000
)

func digest(text string) string {
	sum := sha1.Sum([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func isDigest(name string) bool { return len(name) == base64.RawURLEncoding.EncodedLen(sha1.Size) }

// Copy is a directory that Terragrunt has downloaded or copied a module to.
type Copy struct {
	// Unit is whose copy it is, or empty if that cannot be found.
	Unit string
	// Outside is the nearest directory above the copy that holds the user's files, not the module author's.
	Outside string
}

// CopyAt reports whether dir is in one of Terragrunt's copies. For other directories it rarely needs more than the path.
func (r *Reader) CopyAt(dir string) (Copy, bool) {
	const separator = string(filepath.Separator)
	steps := strings.Split(r.Abs(dir), separator)
	upTo := func(n int) string { return filepath.Clean(strings.Join(steps[:n], separator) + separator) }
	for i, step := range steps {
		switch {
		case step == CacheDir:
			beside := Copy{Unit: r.spell(upTo(i), dir), Outside: r.spell(upTo(i), dir)}
			if i+1 == len(steps) || !isDigest(steps[i+1]) || steps[i+1] == digest(upTo(i)) {
				return beside, true
			}
			// The parent is not always the unit: all units may share one cache directory, or the checkout may have moved.
			unit := r.unitWith(steps[i+1], upTo(i+1))
			if _, isUnit := r.UnitFile(upTo(i)); unit != "" || !isUnit {
				beside.Unit = unit
			}
			return beside, true
		case i > 0 && i+1 < len(steps) && isDigest(step) && isDigest(steps[i+1]) &&
			r.exists(filepath.Join(upTo(i+2), versionFile)):
			return Copy{Unit: r.unitWith(step, upTo(i)), Outside: r.spell(upTo(i), dir)}, true
		}
	}
	return Copy{}, false
}

// unitWith finds the directory whose path has that digest, since nothing in a copy names its unit.
// A wrong clue costs only time: the digest proves the answer.
func (r *Reader) unitWith(wanted, downloads string) string {
	s := search{wanted: wanted, listed: map[string]bool{downloads: true}}
	clues := slices.DeleteFunc(r.whereTerragruntRuns(), func(dir string) bool {
		return strings.HasPrefix(dir, downloads+string(filepath.Separator))
	})
	if i := slices.IndexFunc(clues, s.matches); i >= 0 {
		return clues[i]
	}
	// With run --all the unit lies below, and as a dependency it may lie anywhere in the repository.
	for _, dir := range slices.Clone(clues) {
		if top, found := r.repositoryOf(dir); found {
			clues = append(clues, top)
		} else if _, isUnit := r.UnitFile(dir); isUnit {
			clues = append(clues, filepath.Dir(filepath.Dir(dir)))
		}
	}
	if top, found := r.repositoryOf(downloads); found {
		clues = append(clues, top)
	}
	for _, dir := range clues {
		if dir == filepath.Dir(dir) {
			continue // Never the whole disk.
		}
		if unit := s.below(dir); unit != "" {
			return unit
		}
	}
	return ""
}

// whereTerragruntRuns guesses its working directory. It hands its own $PWD down unchanged, and on Linux its process shows more.
func (r *Reader) whereTerragruntRuns() (dirs []string) {
	process := "/proc/" + strconv.Itoa(os.Getppid())
	cwd, _ := os.Readlink(process + "/cwd")
	commandLine, _ := safefile.Read(process+"/cmdline", maxFileSize)
	working := r.setting("TG_WORKING_DIR", "TERRAGRUNT_WORKING_DIR")
	if _, rest, found := strings.Cut(string(commandLine), "-working-dir"); found && rest != "" {
		working, _, _ = strings.Cut(rest[1:], "\x00")
	}
	for _, start := range []string{r.Getenv("PWD"), cwd} {
		if dir := within(start, working); filepath.IsAbs(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

type search struct {
	wanted string
	listed map[string]bool
}

func (s *search) matches(dir string) bool {
	return digest(dir) == s.wanted || filepath.Separator != '/' && digest(filepath.ToSlash(dir)) == s.wanted
}

// below looks at dir and what lies below it, nearest first. It follows no links.
func (s *search) below(dir string) string {
	for queue := []string{dir}; len(queue) > 0 && len(s.listed) < maxSearched; queue = queue[1:] {
		dir := queue[0]
		if s.matches(dir) {
			return dir
		}
		if s.listed[dir] {
			continue
		}
		s.listed[dir] = true
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch name := entry.Name(); {
			case name == ".git" || name == ".terraform" || name == CacheDir || name == "node_modules":
			case entry.IsDir():
				queue = append(queue, filepath.Join(dir, name))
			}
		}
	}
	return ""
}
