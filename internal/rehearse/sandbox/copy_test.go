//go:build unix

package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
)

// reachable maps each path that a program could name below dir, through links too, to what the file holds.
func reachable(dir string, depth int) map[string]string {
	files := map[string]string{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if text, err := os.ReadFile(path); err == nil {
			files[entry.Name()] = string(text)
		} else if depth > 0 {
			for below, text := range reachable(path, depth-1) {
				files[entry.Name()+"/"+below] = text
			}
		}
	}
	return files
}

func contents(t *testing.T, top string) map[string]string {
	files := map[string]string{}
	testtools.Must(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = testtools.Read(t, path)
		}
		return err
	}))
	return files
}

// In any tree of links, relative or absolute, dangling or in circles, a module's copy reads as the module does,
// and no write below it gets out.
func TestACopyReadsAlikeAndKeepsItsWrites(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		top := safefile.Physical(t.TempDir())
		dirs, targets := []string{top}, []string{filepath.Join(top, "missing")}
		for i := range 25 {
			parent := dirs[random.IntN(len(dirs))]
			path := filepath.Join(parent, fmt.Sprint([]string{"n", "node_modules"}[random.IntN(2)], i))
			target := targets[random.IntN(len(targets))]
			targets = append(targets, path)
			switch random.IntN(5) {
			case 0, 1:
				dirs = append(dirs, path)
				testtools.Write(t, path, "file", path)
			case 2:
				testtools.Must(t, os.WriteFile(path, []byte(path), 0o644))
			case 3:
				target, _ = filepath.Rel(parent, target)
				fallthrough
			default:
				testtools.Must(t, os.Symlink(target, path))
			}
		}
		module, before := dirs[random.IntN(len(dirs))], contents(t, top)
		c := &Copy{Top: t.TempDir(), Omits: func(string) bool { return false }}
		testtools.Must(t, c.Build(t.Context(), module, module))
		for _, dir := range []string{module, top} {
			if got, want := reachable(c.At(dir), 4), reachable(dir, 4); !maps.Equal(got, want) {
				t.Fatalf("seed %d: %s reads as %v, not %v", seed, dir, got, want)
			}
		}
		for name := range reachable(module, 4) {
			path := c.At(module) + "/" + name
			testtools.Must(t, os.WriteFile(path, []byte("written"), 0o644))
			testtools.Must(t, os.WriteFile(path[:strings.LastIndex(path, "/")]+"/new", nil, 0o644))
		}
		dangling, _ := os.ReadDir(module)
		for _, entry := range dangling {
			_ = os.WriteFile(filepath.Join(c.At(module), entry.Name()), nil, 0o644) // Some are directories.
		}
		if after := contents(t, top); !maps.Equal(before, after) {
			t.Fatalf("seed %d: a write below %s got out: %v", seed, module, after)
		}
	}
}
