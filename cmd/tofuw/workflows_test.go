//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	yaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tofuw/internal/dev/testtools"
)

// workflow is as much of a shipped workflow as the tests play.
type workflow struct {
	On struct {
		PullRequest struct{ Paths []string } `json:"pull_request"`
	}
	Jobs map[string]struct {
		Env   struct{ Plan string }
		Steps []struct{ Name, Run string }
	}
}

func readWorkflow(t *testing.T, name string) (w workflow) {
	t.Helper()
	// Else it means true.
	text := strings.Replace(testtools.Read(t, testtools.Top(), "integrations", "github", name), "\non:", "\n\"on\":", 1)
	value, err := yaml.Unmarshal([]byte(text), cty.DynamicPseudoType)
	testtools.Must(t, err)
	document, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	testtools.Must(t, err)
	testtools.Must(t, json.Unmarshal(document, &w))
	return w
}

// play runs the step of that name as a runner would.
func (w workflow) play(u *user, name string) outcome {
	u.t.Helper()
	for _, job := range w.Jobs {
		if i := slices.IndexFunc(job.Steps, func(step struct{ Name, Run string }) bool { return step.Name == name }); i >= 0 {
			return u.capture(u.with("PLAN="+job.Env.Plan).program("bash", "-e", "-o", "pipefail", "-c", job.Steps[i].Run))
		}
	}
	u.t.Fatalf("no step %s", name)
	return outcome{}
}

// onRunner gives a user a runner's variables, and a PATH with tofuw and with the scripts, each a name and its text.
func onRunner(u *user, scripts ...string) (runner *user, temp string) {
	temp = u.t.TempDir()
	for pair := range slices.Chunk(scripts, 2) {
		testtools.Must(u.t, os.WriteFile(filepath.Join(temp, pair[0]), []byte("#!/bin/sh\n"+pair[1]), 0o755))
	}
	return u.with("RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+temp+"/summary",
		"PATH="+temp+":"+filepath.Dir(fixture.tofuw)+":/usr/bin:/bin"), temp
}

// changedElement plans otherwise from 1.10.
const changedElement = "variable \"i\" { default = -1 }\n" +
	"resource \"terraform_data\" \"a\" { input = try(element([\"x\", \"y\"], var.i), \"z\") }\n"

func TestTheRehearsalWorkflowStartsForEveryKindOfPin(t *testing.T) {
	t.Parallel()
	const mise, lock = "[tools]\nopentofu = \"1.9.1\"\n", "[[tools.opentofu]]\nversion = \"1.9.1\"\n"
	const line, constraint = "[tools]\nopentofu = \"1.9\"\n", "terraform_version_constraint = \"= 1.9.1\"\n"
	paths := readWorkflow(t, "rehearse.yml").On.PullRequest.Paths
	// The first file of each is the one that a pull request would change.
	for _, files := range [][]string{
		{".opentofu-version", "1.9.1"}, {".tool-versions", "opentofu 1.9.1"},
		{"mise.toml", mise}, {".mise.local.toml", mise}, {"mise.ci.toml", mise},
		{".rtx.toml", mise}, {"mise/config.toml", mise}, {"mise/conf.d/a.toml", mise},
		{".mise/config.ci.toml", mise}, {".config/mise.toml", mise},
		{".config/mise/conf.d/a.toml", mise}, {"mise.lock", lock, "mise.toml", line}, {"mise.ci.lock", lock, "mise.ci.toml", line},
		{"terragrunt.hcl", constraint}, {"common.hcl", constraint, "terragrunt.hcl", "include {\n  path = \"common.hcl\"\n}\n"},
	} {
		newUser(t, files...).with("MISE_ENV=ci").run("resolve").exits(0, "1.9.1\n")
		for _, changed := range []string{files[0], "live/app/" + files[0]} {
			if !slices.ContainsFunc(paths, func(glob string) bool { return doublestar.MatchUnvalidated(glob, changed) }) {
				t.Errorf("it does not start for %s", changed)
			}
		}
	}
}

func TestRealRehearsalWorkflowGoesFromEachRootsOwnRelease(t *testing.T) {
	t.Parallel()
	u, temp := onRunner(newRealUser(t, ".gitignore", ".terraform\n", "raised/main.tf", changedElement, "kept/main.tf", changedElement,
		".opentofu-version", "1.9.1"), "gh", `case $* in *body=*) echo "$*" >>"$RUNNER_TEMP/posted" ;; esac`)
	const commit = "git add -A; git -c user.name=test -c user.email=test@example.invalid commit -qm change --allow-empty;"
	u.inShell("git init -q; tofuw -chdir=raised apply -auto-approve;" +
		commit + "echo 1.11.5 >raised/.opentofu-version;" + commit).exits(0)
	u, w := u.with("REPORT="+temp+"/rehearsal.md", "NUMBER=7", "GITHUB_REPOSITORY=a/b"), readWorkflow(t, "rehearse.yml")
	w.play(u, "Rehearse").exits(1)
	w.play(u, "Comment").exits(0)
	outcome{t: t, stdout: testtools.Read(t, temp, "summary")}.exits(0,
		"| differs | raised | OpenTofu 1.9.1 → OpenTofu 1.11.5").lacks("| kept |")

	// A pull request that moves no root gets no comment.
	u.inShell(`git worktree remove --force "$RUNNER_TEMP/base";` + commit).exits(0)
	w.play(u, "Rehearse").exits(0)
	w.play(u, "Comment").exits(0)
	if posted := testtools.Read(t, temp, "posted"); strings.Count(posted, "repos/a/b/issues/7/comments") != 1 {
		t.Errorf("posted %q", posted)
	}
}

func TestRealManyRootsWorkflowGathersEveryRootAndEnvironment(t *testing.T) {
	t.Parallel()
	const odd = `$(touch injected); "db"`
	files := []string{".opentofu-version", "1.11.5"}
	for _, root := range []string{"app", odd} {
		files = append(files, root+"/main.tf", "terraform {\n  backend \"local\" {}\n}\n"+changedElement,
			root+"/staging.tfvars", "i = 0", root+"/prod.tfvars", "",
			root+"/Makefile",
			"plan apply:\n\ttofu init -reconfigure -backend-config=path=$(ENV).tfstate\n\ttofu $@ -var-file=$(ENV).tfvars $(MORE)\n")
	}
	u, temp := onRunner(newRealUser(t, files...), "tofu", `exec tofuw "$@"`)
	if u.inShell("command -v jq && command -v make").code != 0 {
		testtools.Skip(t, "the test of the workflow for many roots (it needs jq and make)")
	}
	u.with("TOFUW_VERSION=1.9.1").
		inShell(`for root in */; do for env in staging prod; do make -C "$root" apply ENV=$env MORE=-auto-approve; done; done`).exits(0)
	w := readWorkflow(t, "rehearse-estate.yml")
	// The fourth job, which has app in prod, dies.
	for job, want := range []int{0, 0, 1} {
		w.play(u.with("FROM=1.9.1", "SHARDS=2", fmt.Sprint("SHARD=", job%2),
			"ENVIRONMENT="+[]string{"staging", "prod"}[job/2], fmt.Sprint("JOB=", job)), "Rehearse").exits(want)
	}
	w.play(u.with("JOBS=4"), "Gather").exits(2, "job3-finished.json: it is empty")
	outcome{t: t, stdout: testtools.Read(t, temp, "summary")}.
		exits(0, "Rehearsals: differs (1), same (2).", `(touch injected); "db" | differs |`,
			"prod.tfstate", "| app | same |", "job3-finished.json")
	u.inShell("find . -name injected").exits(0).lacks("injected")
}
