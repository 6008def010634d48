package memo

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tofuw/internal/dev/testtools"
)

func TestAnswersAreNeverStale(t *testing.T) {
	dir, saved := t.TempDir(), ""
	path, past := filepath.Join(dir, "a"), time.Unix(1e9, 0)
	// Each step is a new run, which starts from what the last one saved.
	step := func(what, want string, wantDerived int) {
		t.Helper()
		table := Open(saved)
		got, err := table.Answer(Key{path, "q"}, func(contents io.Reader, _ int64) (string, error) {
			first := make([]byte, 3)
			_, err := io.ReadFull(contents, first)
			return string(first), err
		})
		if got != want || err != nil || table.Derived() != wantDerived {
			t.Errorf("%s: got %q, %v, derived %d", what, got, err, table.Derived())
		}
		if data, changed := table.Save(); changed {
			saved = data
		}
	}
	write := func(name, text string) {
		testtools.Write(t, dir, name, text)
		testtools.Must(t, os.Chtimes(filepath.Join(dir, name), past, past))
	}
	write("a", "one")
	step("first sight", "one", 1)
	step("at once again", "one", 0)
	write("a", "two")
	step("an edit within the clock's tick", "two", 1)
	time.Sleep(60 * time.Millisecond)
	step("settled", "two", 0)
	write("a", "six")
	step("an edit that keeps size and time", "six", 1)
	write("a", "six")
	step("a rewrite with the same bytes", "six", 0)
	write("b", "ten")
	testtools.Must(t, os.Rename(filepath.Join(dir, "b"), path))
	step("another file in its place", "ten", 1)
	saved = saved[:len(saved)-1]
	step("a damaged table", "ten", 1)
}

func TestSaveDropsDeletedFiles(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "a", "1", "b", "2")
	ask := func(table *Table, name string) string {
		_, err := table.Answer(Key{Path: filepath.Join(dir, name)}, func(io.Reader, int64) (string, error) { return name, nil })
		testtools.Must(t, err)
		data, _ := table.Save()
		return data
	}
	saved := ask(Open(""), "a")
	testtools.Must(t, os.Remove(filepath.Join(dir, "a")))
	if n := len(Open(ask(Open(saved), "b")).stored); n != 1 {
		t.Errorf("%d entries are left", n)
	}
}

func TestListingsAreNeverStale(t *testing.T) {
	dir, saved := t.TempDir(), ""
	step := func(what, want string) {
		t.Helper()
		for range 4 { // At once, until it has settled, and remembered.
			table := Open(saved)
			if got := strings.Join(table.List(dir), " "); got != want {
				t.Errorf("%s: got %q, want %q", what, got, want)
			}
			table.changed = true
			saved, _ = table.Save()
			time.Sleep(30 * time.Millisecond)
		}
	}
	testtools.Write(t, dir, "a", "", "b/c", "")
	step("first sight", "a b/")
	before, err := os.Stat(dir)
	testtools.Must(t, err)
	testtools.Must(t, os.Rename(filepath.Join(dir, "b"), filepath.Join(dir, "d")))
	testtools.Must(t, os.Chtimes(dir, before.ModTime(), before.ModTime()))
	step("a rename that keeps the time", "a d/")
	testtools.Write(t, dir, "e", "")
	step("a new file", "a d/ e")
}

func TestADirectoryThatBecomesALinkIsNoLongerOne(t *testing.T) {
	top := t.TempDir()
	dir, moved := filepath.Join(top, "module"), filepath.Join(top, "moved")
	testtools.Write(t, dir, "main.tf", "")
	time.Sleep(60 * time.Millisecond) // The stamp settles, so the listing is remembered.
	table := Open("")
	table.List(dir)
	if !table.IsDirectory(dir) || table.IsDirectory(filepath.Join(dir, "main.tf")) || table.IsDirectory(moved) {
		t.Error("only the directory is one")
	}

	testtools.Must(t, os.Rename(dir, moved))
	if err := os.Symlink(moved, dir); err != nil {
		t.Skip("links cannot be made here:", err)
	}
	time.Sleep(60 * time.Millisecond)
	if names := table.List(dir); len(names) != 1 || table.IsDirectory(dir) {
		t.Errorf("the link lists %q, and is a directory: %t", names, table.IsDirectory(dir))
	}
}
