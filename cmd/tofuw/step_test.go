//go:build unix

package main

import (
	"os"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/finding"
	"tofuw/internal/project"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/preflight"
	"tofuw/resolve"
)

// openStep opens the root of a command in the working directory, with no cache.
func openStep(step []string) *project.Root {
	s, _ := settings.Read(os.Getenv)
	s.CacheDir = ""
	return project.NewTree(catalog.New(s, catalog.Unobserved{}), ".", project.Environment{Variables: os.Environ()}).
		Open(cmdline.Parse(step, os.Getenv))
}

// gateStep returns what a command in the working directory is told when it is pinned to v.
func gateStep(t *testing.T, step []string, v release.Version) (findings []finding.Finding, silent bool) {
	t.Helper()
	root := openStep(step).Pinned(resolve.Pin{Text: v.String(), Exact: v})
	decision, err := root.Decide()
	testtools.Must(t, err)
	return decision.Findings, root.Call.Silent()
}

// analyseStep analyses the configuration that a command in the working directory loads.
func analyseStep(t *testing.T, step []string) *preflight.Analysis {
	t.Helper()
	return openStep(step).Analysis()
}
