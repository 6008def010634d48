//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestTheActionsScript(t *testing.T) {
	t.Parallel()
	const directory = `-x $(touch injected); "live"`
	u, runner := newUser(t, directory+"/main.tf", "action \"a\" \"b\" {}\n"), t.TempDir()
	// The script builds tofuw, so it needs this machine's Go and its caches.
	u.env = append(os.Environ(), "TOFUW_CACHE_DIR="+u.cache, "TOFUW_OFFLINE=1",
		"RUNNER_TEMP="+runner, "GITHUB_ACTION_PATH="+testtools.Top(),
		"JOB_GOROOT=/the/jobs/go", "JOB_GOTOOLCHAIN=auto", "GITHUB_ENV="+runner+"/env",
		"GITHUB_PATH="+runner+"/path", "GITHUB_OUTPUT="+runner+"/output",
		"GITHUB_STEP_SUMMARY="+runner+"/summary", "GITHUB_WORKSPACE="+u.dir,
		"INPUT_DIRECTORY="+directory, "INPUT_RECURSIVE=true", "INPUT_STRICT=false",
		"INPUT_PORTABLE=false", "INPUT_OPENTOFU_VERSION=1.12",
		"INPUT_BASELINE=", "INPUT_EXCLUDE=", "INPUT_FROM=", "INPUT_FAIL_ON=")
	action := func(env ...string) outcome {
		return u.capture(u.with(env...).program("bash", filepath.Join(testtools.Top(), "integrations", "github", "action.sh")))
	}

	// Any one of these settings would break the build, or make a program that cannot run here.
	testtools.Write(t, runner, "go.work", "go 1.99\n", "go.env", "GOFLAGS=-mod=vendor\nGOOS=plan9\n")
	action("INPUT_PREFLIGHT=false", "GOWORK="+runner+"/go.work", "GOENV="+runner+"/go.env", "GOFLAGS=-race", "GOOS=js", "GOARCH=wasm",
		"GOROOT=/the/jobs/go", "GOTOOLCHAIN=go1.21.0", "GO111MODULE=off", "GOEXPERIMENT=arenas").exits(0).silently()
	bin := filepath.Join(runner, "tofuw-bin")
	later := testtools.Read(t, runner, "path") + testtools.Read(t, runner, "env")
	if later != "/the/jobs/go/bin\n"+bin+"\nGOTOOLCHAIN=auto\n" {
		t.Errorf("later steps get %q", later)
	}
	u.capture(u.program(filepath.Join(bin, "tofu"), "-help")).exits(0, "preflight")

	action("INPUT_PREFLIGHT=true").exits(1, "::error file="+directory+"/main.tf,line=1,")
	summary := testtools.Read(t, runner, "summary")
	report := testtools.Read(t, strings.TrimSpace(strings.TrimPrefix(testtools.Read(t, runner, "output"), "report=")))
	status, found := strings.CutSuffix(summary, report)
	if !found || !strings.Contains(status, "blocked") || !strings.Contains(report, "action-block") {
		t.Errorf("the summary: %s", summary)
	}

	baseline := u.run("preflight", "-recursive", "-format=json", "-opentofu-version=1.12", "--", directory).exits(1).stdout
	testtools.Write(t, u.dir, "old report.json", baseline,
		"ready/main.tf", plainResource, "legacy one/main.tf", "action \"c\" \"d\" {}\n")
	action("INPUT_PREFLIGHT=true", "INPUT_BASELINE=old report.json").exits(0)
	testtools.Write(t, runner, "summary", "")
	action("INPUT_PREFLIGHT=true", "INPUT_DIRECTORY=.", "INPUT_EXCLUDE=-x*\r\n\n  legacy one \n", "INPUT_FROM=1.9").exits(0)
	if summary := testtools.Read(t, runner, "summary"); !strings.Contains(summary, "ready") || strings.Contains(summary, "legacy") {
		t.Errorf("the summary without the excluded roots: %s", summary)
	}
	action("INPUT_PREFLIGHT=true", "INPUT_DIRECTORY=ready", "INPUT_OPENTOFU_VERSION=1.6").exits(0)
	action("INPUT_PREFLIGHT=true", "INPUT_DIRECTORY=ready", "INPUT_OPENTOFU_VERSION=1.6", "INPUT_FAIL_ON=support").exits(1)
	testtools.Write(t, u.dir, ".the base/legacy one/main.tf", "",
		"remote/main.tf", "module \"m\" {\n  source = \"git::file:///nowhere\"\n}\n")
	action("INPUT_PREFLIGHT=true", "INPUT_DIRECTORY=legacy one", "INPUT_OPENTOFU_VERSION=", "INPUT_BASE=.the base").
		exits(0, "Left out: 1 root")
	action("INPUT_PREFLIGHT=true", "INPUT_DIRECTORY=remote", "INPUT_FETCH=true").
		exits(0, "-fetch fetches nothing while TOFUW_OFFLINE is set", "Only partly checked")
	action("INPUT_PREFLIGHT=true", "INPUT_FETCH=$(touch injected)").exits(2, "-fetch")
	action("INPUT_PREFLIGHT=true", "INPUT_FROM=$(touch injected)").exits(2, "-from")
	action("INPUT_PREFLIGHT=true", "INPUT_OPENTOFU_VERSION=$(touch injected)").exits(2, "names no release")
	if _, err := os.Stat(filepath.Join(u.dir, "injected")); err == nil {
		t.Error("an input was run as shell code")
	}
}

func TestTheWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	u := newUser(t, ".git/HEAD", "", ".github/actions/tofuw/action.yml", testtools.Read(t, testtools.Top(), "action.yml"))
	workflows, _ := filepath.Glob(filepath.Join(testtools.Top(), "integrations", "github", "*.yml"))
	for _, path := range workflows {
		testtools.Write(t, filepath.Join(u.dir, ".github", "workflows"), filepath.Base(path), testtools.Read(t, path))
	}
	u.capture(u.program(testtools.Need(t, "actionlint"), "-verbose")).
		exits(0, fmt.Sprintf("Found 0 errors in %d files", len(workflows)))
}
