package safefile

import (
	"os"
	"path/filepath"
	"syscall"
)

// IsWithin reports whether path is top or lies below it. Both are spelled from the same place.
func IsWithin(top, path string) bool {
	relative, err := filepath.Rel(top, path)
	return err == nil && filepath.IsLocal(relative)
}

// WithoutLinks follows the links in a path, as changing to that directory would. The last steps need not exist.
// A relative path stays relative if its links are, so the result is fit for reports.
func WithoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	return filepath.Join(WithoutLinks(parent), filepath.Base(path))
}

// Physical is the one spelling of a path: absolute, and through no link. The last steps need not exist.
func Physical(path string) string {
	path = WithoutLinks(path)
	if filepath.IsAbs(path) {
		return path
	}
	here, _ := syscall.Getwd() // filepath.Abs would ask $PWD, whose links lead a ".." astray.
	return filepath.Join(WithoutLinks(here), path)
}

// IsRepositoryTop reports whether dir is the top of a git checkout. In a worktree or a submodule, .git is a file.
func IsRepositoryTop(dir string) bool { return Exists(filepath.Join(dir, ".git")) }

// RepositoryTop is the top of the git checkout that an absolute directory is in, or "" if it is in none.
// It keeps the directory's spelling, so a Physical path gives git's own answer.
func RepositoryTop(dir string) string {
	for ; !IsRepositoryTop(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}

// SameFile reports whether two paths lead to one file. If the second is empty, it does not look at the disk.
func SameFile(path, other string) bool {
	if other == "" {
		return false
	}
	first, err := os.Stat(path)
	second, otherErr := os.Stat(other)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}
