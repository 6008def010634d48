package standin

import (
	"slices"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

func enclosed(t *testing.T, env environ.Variables) environ.Variables {
	t.Helper()
	watched, err := Notes(t.TempDir()).Watch(block(env))
	testtools.Must(t, err)
	return watched
}

func TestAStandInGetsTheVariablesAsTheUserSetThem(t *testing.T) {
	for _, env := range []environ.Variables{
		{"HOME=/home/a"},
		{"TF_CLI_ARGS_plan=-var 'a=b  c'", "TF_CLI_ARGS=-no-color", "TF_CLI_ARGS_state_rm=-dry-run"},
		{"TF_LOG=INFO"},
		{`TF_REATTACH_PROVIDERS={"a": {}}`},
		{"TF_LOG_PATH=/logs/a"},
		{"TF_LOG=trace", "TF_LOG_PATH=/logs/a", "TF_TEMP_LOG_PATH=/logs/b"},
	} {
		got := unblock(enclosed(t, env))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(env))) {
			t.Errorf("%q became %q", env, got)
		}
	}
}

func TestAStandInKeepsWhatAScriptAddsToTheVariables(t *testing.T) {
	env := enclosed(t, nil)
	env = env.Set("TF_CLI_ARGS_plan", "-a "+env.Get("TF_CLI_ARGS_apply")+" -b").Set("TF_LOG", "DEBUG")
	env = env.Set("TF_CLI_ARGS_validate", env.Get("TF_CLI_ARGS_apply"))
	env = env.Set(debugVariable, strings.ReplaceAll(env.Get(debugVariable), `"`, ""))
	if got := unblock(env); !slices.Equal(got, environ.Variables{"TF_CLI_ARGS_plan=-a -b", "TF_LOG=DEBUG"}) {
		t.Errorf("got %q", got)
	}
}

// After an operand, a program would not take it for a flag.
func TestTheBlockingFlagComesFirst(t *testing.T) {
	env := block(environ.Variables{"TF_CLI_ARGS_apply=saved", "TF_CLI_ARGS=other"})
	for _, args := range [][]string{
		{"apply"}, {"force-unlock", "1"}, {"state", "replace-provider", "a", "b"}, {"env", "new", "a"},
	} {
		if flags := cmdline.Parse(args, env.Get).Flags; len(flags) != 1 || flags[0].Word != BlockingFlag || flags[0].Late {
			t.Errorf("%q has %+v", args, flags)
		}
	}
}

func TestBypassesNamesCommandsAndNoArgument(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, logName, `
2020/01/01 [INFO] CLI args: []string{"/bin/tofu", "-version"}
2020/01/01 [INFO] CLI args: []string{"/bin/tofu", "apply", "secret"}
2020/01/01 [INFO] CLI args: []string{"/bin/tofu", "apply"}
2020/01/01 [INFO] CLI args: []string{"/bin/tofu", "workspace", "list"}
2020/01/01 [INFO] CLI args: []string{"/bin/tofu", "-chdir=a \"b\"", "", "state", "rm", "a.b"}
{"@message":"CLI args: []string{\"tofu\", \"plan\", \"-var\"}"}`)
	got, err := Notes(dir).Bypasses()
	want := []cmdline.Command{"version", "apply", "workspace list", "state rm", "plan"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
