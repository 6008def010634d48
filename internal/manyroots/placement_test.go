package manyroots

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

var folders = []string{".", "a", "a/x", "a/x/deep", "a/y", "b", "b/x"}

// serves reports whether each root's nearest pin is the release that it wishes for.
func serves(pinned map[string]release.Version, wishes []wish) bool {
	return !slices.ContainsFunc(wishes, func(w wish) bool {
		dir := w.dir
		for pinned[dir].IsZero() && dir != "." {
			dir = filepath.Dir(dir)
		}
		return pinned[dir] != w.release && (!pinned[dir].IsZero() || !w.met)
	})
}

// fewest tries every way to pin the folders from the nth on.
func fewest(pinned map[string]release.Version, n int, versions []release.Version, wishes []wish) int {
	if n == len(folders) {
		if serves(pinned, wishes) {
			return len(pinned)
		}
		return len(folders) + 1
	}
	best := fewest(pinned, n+1, versions, wishes)
	for _, v := range versions {
		pinned[filepath.FromSlash(folders[n])] = v
		best = min(best, fewest(pinned, n+1, versions, wishes))
	}
	delete(pinned, filepath.FromSlash(folders[n]))
	return best
}

func TestPinsAreTheFewestThatServeEveryRoot(t *testing.T) {
	random, versions := rand.New(rand.NewPCG(13, 13)), release.BuiltIn()[:2]
	for range 200 {
		var wishes []wish
		for _, dir := range folders {
			if random.IntN(3) > 0 {
				wishes = append(wishes,
					wish{filepath.FromSlash(dir), versions[random.IntN(2)], random.IntN(4) == 0, random.IntN(2) == 0})
			}
		}
		pinned := map[string]release.Version{}
		for _, pin := range placePins(".", wishes, nil, func(string) bool { return true }) {
			for earlier := range pinned {
				if safefile.IsWithin(earlier, pin.dir) {
					t.Fatalf("%v: %s is written before %s, which lies below it", wishes, earlier, pin.dir)
				}
			}
			pinned[pin.dir] = pin.release
		}
		if want := fewest(map[string]release.Version{}, 0, versions, wishes); !serves(pinned, wishes) || len(pinned) != want {
			t.Fatalf("%v gives %v; %d would do", wishes, pinned, want)
		}
	}
}
