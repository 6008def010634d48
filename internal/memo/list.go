package memo

import (
	"os"
	"slices"
	"strings"
	"time"
)

// listing is the question whose answer is a directory's entries.
const listing = "/"

// List returns the names in a directory, sorted, with a slash after those of directories. One that cannot be read has none.
//
// The answer is remembered only on file systems that are known to change a directory's stamp with its entries.
// A new listing alone does not make the table worth saving, since OpenTofu changes the root's directory on most runs.
func (t *Table) List(dir string) []string {
	const separator, longest = "\x00", 64 << 10
	key := Key{dir, listing}
	if answer, ok := t.Recall(key); ok {
		return strings.Split(answer, separator)
	}
	started := time.Now()
	now, stampErr := stampOfDirectory(dir)
	entries, err := os.ReadDir(dir) // It opens nothing but a directory, so never a pipe.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
		if entry.IsDir() {
			names[i] += "/"
		}
	}
	slices.Sort(names)
	if stampErr == nil && err == nil && now.settledAt(started) && stampsDirectories(dir) {
		if answer := strings.Join(names, separator); answer != "" && len(answer) <= longest {
			t.store(&entry{Key: key, stamp: now, settled: true, answer: answer}, false, 0)
		}
	}
	return names
}

// IsDirectory reports whether path is a directory itself, and not a link to one.
func (t *Table) IsDirectory(path string) bool {
	if _, ok := t.Recall(Key{path, listing}); ok {
		return true
	}
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
