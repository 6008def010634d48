package manyroots

import (
	"errors"
	"os"
	osexec "os/exec"
	"path/filepath"
	"strings"

	"tofuw/exec"
	"tofuw/internal/pins"
	"tofuw/internal/safefile"
)

const ignoredByName = "git ignores files called " + pins.VersionFile + ", so add the new pins with git add -f"

// gitIgnores says where a pin could not be committed.
type gitIgnores struct {
	// pinFiles has the directories in which git ignores a version file.
	// dirs has those among them in which it ignores the configuration too.
	pinFiles, dirs map[string]bool
	// fault says why git could not be asked.
	fault string
}

func askGit(dirs []string) gitIgnores {
	const anyConfiguration = "main.tf"
	var paths []string
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, pins.VersionFile), filepath.Join(dir, anyConfiguration))
	}
	ignored, err := ignoredAmong(paths)
	answer := gitIgnores{pinFiles: map[string]bool{}, dirs: map[string]bool{}}
	for _, dir := range dirs {
		if ignored[filepath.Join(dir, pins.VersionFile)] {
			answer.pinFiles[dir], answer.dirs[dir] = true, ignored[filepath.Join(dir, anyConfiguration)]
		}
	}
	if err != nil {
		answer.fault = "cannot tell whether git ignores the new pins, since git check-ignore failed: " + err.Error()
	}
	return answer
}

// ignoredAmong returns the absolute paths that git ignores. It runs git once for each repository,
// since only git knows all of a user's rules.
func ignoredAmong(paths []string) (ignored map[string]bool, err error) {
	ignored = map[string]bool{}
	byRepository := map[string][]string{}
	for _, path := range paths {
		if top := repositoryOf(filepath.Dir(path)); top != "" {
			relative, _ := filepath.Rel(top, path)
			// The ./ stops git from reading a leading colon as pathspec syntax.
			byRepository[top] = append(byRepository[top], "./"+filepath.ToSlash(relative))
		}
	}
	for top, names := range byRepository {
		// Reading the index would start the repository's file system monitor, which can be any program.
		git := osexec.Command("git", "-C", top, "-c", "core.fsmonitor=", "check-ignore", "-z", "--stdin")
		git.Stdin = strings.NewReader(strings.Join(names, "\x00"))
		exec.Isolate(git)
		out, fault := git.Output()
		const noneIgnored = 1
		if exit, ran := errors.AsType[*osexec.ExitError](fault); fault != nil && (!ran || exit.ExitCode() != noneIgnored) {
			err = fault
		}
		for name := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
			ignored[filepath.Join(top, name)] = true
		}
	}
	return ignored, err
}

// repositoryOf is the top of the git repository that an absolute directory is in.
// It is "" outside a repository, and in one for dotfiles.
func repositoryOf(dir string) string {
	if top := safefile.RepositoryTop(dir); top != "" && !holdsEverything(top) {
		return top
	}
	return ""
}

// holdsEverything reports whether dir is the home directory or the top of the file system.
// A git repository there is for dotfiles, not for infrastructure.
func holdsEverything(dir string) bool {
	home, _ := os.UserHomeDir()
	return dir == filepath.Dir(dir) || safefile.SameFile(dir, home)
}
