//go:build unix

package main

import (
	"os"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/testtools"
	"tofuw/preflight"
	"tofuw/resolve"
)

func openStep(t *testing.T, step []string, v release.Version) (*app, *project, resolve.Choice) {
	t.Helper()
	a, err := newApp()
	testtools.Must(t, err)
	a.cache.Dir = ""
	call := cmdline.Parse(step, os.Getenv)
	p, err := a.open(&call)
	testtools.Must(t, err)
	p.pin = resolve.Pin{Text: v.String(), Exact: v}
	choice, err := a.choose(p, useList)
	testtools.Must(t, err)
	return a, p, choice
}

// gateStep returns what a command in the working directory is told when it is pinned to v.
func gateStep(t *testing.T, step []string, v release.Version) (findings []finding.Finding, silent bool) {
	t.Helper()
	a, p, choice := openStep(t, step, v)
	return a.findings(p, choice, p.lockFile(choice.Version)), p.call.Silent()
}

// analyseStep analyses the configuration that a command in the working directory loads.
func analyseStep(t *testing.T, step []string) *preflight.Analysis {
	t.Helper()
	_, p, _ := openStep(t, step, release.First)
	return p.analyse()
}
