package discover

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
)

func covers(t *testing.T, s Selection, dir string) bool {
	t.Helper()
	excluded, err := s.exclusion()
	testtools.Must(t, err)
	return excluded.covers(filepath.FromSlash(dir))
}

func TestAPatternStartsInTheWorkingDirectoryOrInTheOneThatIsSearched(t *testing.T) {
	top := safefile.Physical(t.TempDir())
	t.Chdir(top)
	for pattern, want := range map[string]bool{
		"live": true, "live/": true, "./live": true, "/live": true,
		"prod": true, "live/prod": true, "infra/live/*": true, "**/net": true,
		"l*/*/net": true, "net*": true, "*net": true, "net/**": false, "live/prod/net/**": true, "infra": true, "../infra/live": true,
		filepath.Join(top, "infra", "live"): true,
		"./prod":                            false, "liv": false, "live/dev": false, "net/prod": false, filepath.Base(top): false,
	} {
		if got := covers(t, Selection{Dirs: []string{"infra"}, Exclude: []string{pattern}}, "infra/live/prod/net"); got != want {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
	if covers(t, Selection{WorkDir: "examples/a", Dirs: []string{"examples/a"}, Exclude: []string{"examples"}}, "examples/a/net") {
		t.Error("a name above -chdir matched")
	}
}

func TestAPatternThatWouldLeaveOutNothingIsRefused(t *testing.T) {
	for _, pattern := range []string{"{old,legacy}", "live/[[:nonsense:]]"} {
		if _, err := (Selection{Exclude: []string{pattern}}).exclusion(); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestExcludeAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Chdir(t.TempDir())
	testtools.Must(t, exec.Command("git", "init", "-q", "--template=").Run())
	var dirs []string
	for _, outer := range []string{"legacy", "legacy2", "live", "a b"} {
		for _, inner := range []string{"", "/legacy", "/net", "/net/old-legacy"} {
			dirs = append(dirs, outer+inner)
			testtools.Write(t, outer+inner, "main.tf", "")
		}
	}
	parts := []string{"legacy", "legacy*", "*legacy", "l*", "*", "net", "n?t", "[a-k]*", "legacy[0-9]", "**", "a b", "live"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(list ...string) string { return list[random.IntN(len(list))] }
	for range 60 {
		var patterns []string
		for range 1 + random.IntN(3) {
			// A final /** is left out: it matches the files of a root, which git does not count as matching the directory.
			last := pick(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "**" })...)
			patterns = append(patterns, pick("", "", "!")+pick("", "", "/")+pick("", "", pick(parts...)+"/")+last+pick("", "/"))
		}
		testtools.Write(t, ".", ".gitignore", strings.Join(patterns, "\n"))
		// It fails if none is ignored.
		out, _ := exec.Command("git", append([]string{"-c", "core.excludesFile=", "check-ignore"}, dirs...)...).Output()
		ignored := strings.Split(string(out), "\n")
		for _, dir := range dirs {
			if got := covers(t, Selection{Dirs: []string{"."}, Exclude: patterns}, dir); got != slices.Contains(ignored, dir) {
				t.Errorf("%q on %s: got %t, unlike git", patterns, dir, got)
			}
		}
	}
}
