// Package testtools finds the real programs that some tests use. scripts/tools installs them.
package testtools

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// Top is the top of the checkout.
func Top() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Find returns the path of a program, of the "providers" mirror or of the "aws" environment, if it is installed.
func Find(name string) (string, bool) {
	if name != "providers" && name != "aws" {
		name = filepath.Join("bin", name)
	}
	path, err := filepath.EvalSymlinks(filepath.Join(cmp.Or(os.Getenv("TOFUW_TEST_TOOLS"),
		filepath.Join(Top(), ".tools")), name))
	return path, err == nil
}

// Need is Find for a test that cannot run without. It skips the test, or fails it where every tool is required.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, found := Find(name)
	if !found {
		if os.Getenv("TOFUW_TEST_REQUIRE_TOOLS") != "" {
			t.Fatalf("%s is missing; run scripts/tools %s", name, name)
		}
		Skip(t, "the tests that need "+name+" (run scripts/tools "+name+")")
	}
	return path
}

// Skip skips a test, and leaves word for scripts/test to print, since go test hides skips.
func Skip(t testing.TB, what string) {
	t.Helper()
	if log, err := os.OpenFile(os.Getenv("TOFUW_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(log, "Skipped:", what)
		_ = log.Close()
	}
	t.Skip("skipped: " + what)
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Write lays out files, given as pairs of relative path and contents, in dir.
func Write(t testing.TB, dir string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(pairs[i+1]), 0o644))
	}
}

// Read returns a file's contents.
func Read(t testing.TB, elements ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elements...))
	Must(t, err)
	return string(data)
}
