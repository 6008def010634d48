//go:build unix

package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestPathsAreFollowedAsTheSystemFollowsThem(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(top)
	err := errors.Join(os.MkdirAll("repo/envs/prod", 0o700),
		os.WriteFile("repo/.git", nil, 0o600), os.Symlink("repo/envs/prod", "link"))
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		".": ".", "link": "repo/envs/prod", "link/..": "repo/envs", "link/not/yet": "repo/envs/prod/not/yet", "missing/": "missing",
	} {
		if got := WithoutLinks(path); got != want {
			t.Errorf("WithoutLinks(%q) = %q, want %q", path, got, want)
		}
		if got := Physical(path); got != filepath.Join(top, want) {
			t.Errorf("Physical(%q) = %q, want %q below %s", path, got, want, top)
		}
	}
	t.Chdir(filepath.Join(top, "link")) // This sets $PWD to the link.
	if got, want := Physical(".."), filepath.Join(top, "repo/envs"); got != want {
		t.Errorf("the parent is %q, want %q", got, want)
	}
	if got, want := RepositoryTop(Physical("not/yet")), filepath.Join(top, "repo"); got != want {
		t.Errorf("the repository's top is %q, want %q", got, want)
	}
}
