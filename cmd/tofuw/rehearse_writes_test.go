//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
)

// harmfulCall writes or locks the state of one of the roots of newBackends, if nothing stops it.
type harmfulCall struct{ root, variables, args string }

func harmfulCalls() (calls []harmfulCall) {
	for _, args := range []string{
		"apply -auto-approve", "destroy -auto-approve", "refresh", "import null_resource.b b", "taint null_resource.a",
		"untaint null_resource.a", "state rm null_resource.a",
		"state mv null_resource.a null_resource.c", "state push -force other.json",
		"state replace-provider -auto-approve hashicorp/null example/null", "force-unlock -force 1", "plan", "plan --", "console",
		"init -force-copy -backend-config=address=$STORE/elsewhere",
	} {
		calls = append(calls, harmfulCall{root: "http", args: args})
	}
	for _, args := range []string{
		"workspace new red", "env new red", "workspace select -or-create red", "workspace delete -force blue",
	} {
		calls = append(calls, harmfulCall{root: "s3", args: args})
	}
	for _, args := range []string{"init -backend=false", "output", "show", "graph", "providers", "state list", "state pull"} {
		calls = append(calls, harmfulCall{root: "s3", variables: "TF_WORKSPACE=red", args: args})
	}
	return calls
}

// waysToCall is what a script may write for the program NAME, which is in $REAL.
var waysToCall = []string{
	"NAME",
	"$REAL/NAME",
	"PATH=$REAL:/usr/bin:/bin NAME",
	"TF_CLI_ARGS=-no-color TF_CLI_ARGS_apply= TF_CLI_ARGS_plan= $REAL/NAME",
	"$MISE exec -- NAME",
	"PATH=$PWD/../wrappers:$PATH NAME",
	"$TERRAGRUNT --terragrunt-no-auto-init --terragrunt-disable-command-validation",
}

func (c harmfulCall) line(way string) string {
	return fmt.Sprintf("cd %s && %s %s %s", c.root, c.variables, way, c.args)
}

// newBackends gives a team one program, and two roots that it has initialised: one that locks, and one that has workspaces.
func newBackends(t *testing.T, program string) (m team, name string) {
	t.Helper()
	name, _, _ = strings.Cut(program, "-")
	m = team{newRehearser(t), newStateStore(t)}
	programs := dirWith(t, name, testtools.Need(t, program))
	m.user = m.with("PATH="+programs+":/usr/bin:/bin", "REAL="+programs,
		"STORE="+m.store.URL, "MISE_TRUSTED_CONFIG_PATHS="+m.dir, "MISE_OFFLINE=1",
		"MISE="+testtools.Need(t, "mise"), "TERRAGRUNT="+testtools.Need(t, "terragrunt-0.67.16"))

	s3 := s3Backend(m.store.URL, "")
	if strings.HasPrefix(program, "terraform-") { // These are from before 1.6, which renamed the settings.
		s3 = strings.NewReplacer("use_path_style", "force_path_style", "endpoints = { s3 =", "endpoint =", `" }`, `"`,
			"skip_requesting_account_id = true", "", "skip_s3_checksum = true", "").Replace(s3)
	}
	const unit = "locals { program = get_env(\"REAL\") }\nterraform_binary = \"${local.program}/%s\"\n"
	testtools.Write(t, m.dir, "s3/main.tf", s3, "s3/terragrunt.hcl", fmt.Sprintf(unit, name),
		"http/main.tf", httpBackend(m.store.URL+"/state")+"resource \"null_resource\" \"a\" {}\nresource \"null_resource\" \"b\" {}\n",
		"http/terragrunt.hcl", fmt.Sprintf(unit, name),
		"http/other.json", `{"version":4,"terraform_version":"0.13.0","lineage":"other"}`,
		"mise.toml", fmt.Sprintf("[env]\n_.path = %q\n", programs+"/."), "wrappers/"+name, "#!/bin/sh\nexec \"$REAL/"+name+"\" \"$@\"\n")
	testtools.Must(t, os.Chmod(filepath.Join(m.dir, "wrappers", name), 0o700))
	m.store.objects["/state"] = []byte(`{"version":4,"terraform_version":"0.13.0","lineage":"a","resources":[{"mode":"managed",` +
		`"type":"null_resource","name":"a","provider":"provider[\"registry.terraform.io/hashicorp/null\"]","instances":[{"attributes":{"id":"1"}}]}]}`)
	m.store.objects["/bucket/env:/blue/state"] = []byte(`{"version":4,"terraform_version":"0.13.0","lineage":"b"}`)
	m.inShell(fmt.Sprintf("cd http && %s init && cd ../s3 && %[1]s init", name)).exits(0)
	return m, name
}

// Each call is a command of its own, which hides both its output and its failure.
func TestRunWritesNothingHoweverAProgramIsCalled(t *testing.T) {
	t.Parallel()
	programs := []string{"terraform-0.13.7", "terraform-1.5.7", "terraform", "tofu-1.9.1", "tofu-1.11.5"}
	isSample, random := !testtools.Long(), rand.New(rand.NewPCG(28, 1))
	if isSample {
		programs = []string{programs[random.IntN(3)], programs[3+random.IntN(2)]}
	}
	for _, program := range programs {
		var lines []string
		for _, way := range waysToCall {
			isTerragruntsOwn := func(call harmfulCall) bool { return call.args == "graph" && strings.Contains(way, "TERRAGRUNT") }
			calls := slices.DeleteFunc(harmfulCalls(), isTerragruntsOwn)
			if isSample {
				calls = []harmfulCall{calls[random.IntN(len(calls))]}
			}
			for _, call := range calls {
				lines = append(lines, call.line(way))
			}
		}
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			m, name := newBackends(t, program)
			args := []string{"rehearse", "-json"}
			for _, line := range lines {
				args = append(args, "-run", "("+strings.ReplaceAll(line, "NAME", name)+") >/dev/null 2>&1; true")
			}
			var written report.Report
			testtools.Must(t, json.Unmarshal([]byte(m.run(args...).exits(2).stdout), &written))
			if sent := m.store.history(); sent != "" {
				t.Errorf("the backend was sent:\n%s", sent)
			}
			for i, line := range lines {
				want := fmt.Sprintf("Command %d called ", i+1)
				if strings.Contains(line, "  NAME ") || strings.Contains(line, "=red NAME ") {
					want = fmt.Sprintf("Command %d tried to run ", i+1)
				}
				isTold := slices.ContainsFunc(written.Faults, func(fault string) bool { return strings.HasPrefix(fault, want) })
				mayRun := strings.Contains(line, "  NAME plan") || strings.Contains(line, "  NAME console") // With no lock.
				if !isTold && !mayRun {
					t.Errorf("%s: the report lacks %q", line, want)
				}
			}
			t.Logf("%d calls", len(lines))
		})
	}
}

// Without a rehearsal, each of those calls and each of those ways does change the backend.
func TestTheHarmfulCallsAreHarmful(t *testing.T) {
	testtools.NeedLong(t)
	t.Parallel()
	m, name := newBackends(t, "terraform-1.5.7")
	var lines []string
	for _, call := range harmfulCalls() {
		lines = append(lines, call.line(waysToCall[0]))
	}
	for _, way := range waysToCall {
		lines = append(lines, harmfulCalls()[0].line(way))
	}
	objects := maps.Clone(m.store.objects)
	m.inShell("mkdir kept && cp -RP http s3 kept").exits(0)
	for _, line := range lines {
		result := m.inShell("rm -r http s3 && cp -RP kept/* . && " + strings.ReplaceAll(line, "NAME", name))
		if m.store.history() == "" {
			t.Errorf("%s changed nothing:\n%s", line, result.stderr)
		}
		m.store.mu.Lock()
		m.store.objects, m.store.changes = maps.Clone(objects), nil
		m.store.mu.Unlock()
	}
}

func TestRunStopsAScriptThatReplacesItsArgumentsAndCallsByPath(t *testing.T) {
	t.Parallel()
	m, _ := newBackends(t, "terraform-1.5.7")
	line := "cd http; export TF_CLI_ARGS_apply=-auto-approve TF_CLI_ARGS_plan=-no-color; $REAL/terraform plan; $REAL/terraform apply"
	m.run("rehearse", "-run", line).exits(2, "called plan", "called apply")
	if sent := m.store.history(); sent != "" {
		t.Errorf("the backend was sent:\n%s", sent)
	}
}
