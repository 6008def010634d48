// Package testtools finds the real programs that some tests use. scripts/tools installs them.
package testtools

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"tofuw/internal/cmdline"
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

// Long reports whether this run tries every variant. An ordinary run has a seeded sample of them.
func Long() bool { return os.Getenv("TOFUW_TEST_LONG") != "" }

// Pick returns the first value in an ordinary run, and the second in a long one.
func Pick[T any](ordinary, long T) T {
	if Long() {
		return long
	}
	return ordinary
}

// NeedLong skips a test in an ordinary run.
func NeedLong(t testing.TB) {
	t.Helper()
	if !Long() {
		t.Skip("only with TOFUW_TEST_LONG")
	}
}

// Thrifty adds to an environment the variables that nearly halve what a real program's small plan costs:
// it makes no certificate for each start of a provider, and collects garbage less often.
func Thrifty(env []string) []string {
	return append(env, "TF_DISABLE_PLUGIN_TLS=1", "GOGC=400")
}

// Launcher is a script that becomes a real program. It stands in for that program where a test packs or copies one,
// since unpacking and hashing up to 100 MB each time would take most of the suite's time.
func Launcher(program string) []byte {
	return []byte("#!/bin/sh\nexec " + cmdline.Quote(program) + " \"$@\"\n")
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
