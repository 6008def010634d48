package rehearse

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/environ"
)

// flag is one of the user's flags that is passed on.
type flag struct{ Name, Value string }

const backendConfig = "backend-config"

// arguments is the user's flags, typed or in TF_CLI_ARGS*, without any that can write.
type arguments struct {
	init, plan []flag
	// lockIsReadOnly is set if init is given -lockfile=readonly. That is not passed on, so that there are plans to compare.
	lockIsReadOnly bool
}

// planFlags passes on only the flags that it knows, so a flag of some later release cannot write either.
// It drops the flags that write, and returns in writes the first of those that the user typed.
func planFlags(args []string, env environ.Variables) (flags []flag, writes string, err error) {
	plan := cmdline.Parse(append([]string{string(cmdline.Plan)}, args...), env.Get)
	if plan.Garbled || plan.Command != cmdline.Plan || len(plan.Operands) > 0 {
		return nil, "",
			errors.New("plan takes only flags; check the quotes in its arguments, and in TF_CLI_ARGS and TF_CLI_ARGS_plan")
	}
	for _, given := range plan.Flags {
		switch given.Name {
		case "var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "refresh", "destroy",
			"parallelism", "state":
			flags = append(flags, flag{given.Name, given.Value})
		case "input", "no-color", "json", "concise", "compact-warnings", "consolidate-warnings", "consolidate-errors",
			"deprecation",
			"show-sensitive", "detailed-exitcode", "lock-timeout":
			// These change only what a person would see.
		case "out", "lock", "generate-config-out", "json-into", "state-out", "backup":
			if writes == "" && given.Origin == cmdline.Typed && (given.Name != "lock" || !plan.Is("lock", false)) {
				writes = given.Name
			}
		default:
			return nil, "", fmt.Errorf("a rehearsal cannot plan with -%s, from %s\nLeave it out", given.Name, given.Origin)
		}
	}
	return flags, writes, nil
}

// initArguments keeps the flags that decide what init gets, and where the state is.
func initArguments(args []string, env environ.Variables) (kept arguments) {
	init := cmdline.Parse(append([]string{string(cmdline.Init)}, args...), env.Get)
	for _, given := range init.Flags {
		if given.Name == backendConfig || given.Name == "plugin-dir" || given.Name == "upgrade" && init.Upgrades() {
			kept.init = append(kept.init, flag{given.Name, given.Value})
		}
	}
	kept.lockIsReadOnly = init.LockFileReadOnly()
	return kept
}

// namesFile reports whether the flag's value is a file that the program will read.
func (f flag) namesFile() bool {
	return strings.HasSuffix(f.Name, "-file") || f.Name == "state" ||
		f.Name == backendConfig && f.Value != "" && !strings.Contains(f.Value, "=")
}

func named(flags []flag, names ...string) []flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return !slices.Contains(names, f.Name) })
}

func (a arguments) upgrades() bool { return len(named(a.init, "upgrade")) > 0 }

// asVariable hands flags to a command through its TF_CLI_ARGS variable, since any user can read a command line.
func asVariable(command cmdline.Command, flags []flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = "-" + f.Name + "=" + f.Value
	}
	return command.Variable() + "=" + cmdline.Quote(words...)
}

// quiet drops the variables that add arguments, write a file, or set what a rehearsal has to set itself.
// stepOutputs replaces GITHUB_OUTPUT, since setup-terraform's wrapper copies everything that is printed to that file.
func quiet(env environ.Variables, stepOutputs string) environ.Variables {
	kept := env.OutsideGitHook().Without(cmdline.GeneralVariable, "TF_LOG", "TF_TEMP_LOG_PATH=", "TOFU_CPU_PROFILE=",
		"TF_DATA_DIR=", "TF_PLUGIN_CACHE_",
		"COMP_LINE=", "PWD=")
	if settings := env.Get("TF_CLI_CONFIG_FILE"); settings != "" {
		settings, _ = filepath.Abs(settings) // The programs run elsewhere.
		kept = kept.With("TF_CLI_CONFIG_FILE=" + settings)
	}
	if env.Get("GITHUB_OUTPUT") != "" { // Without the variable, that wrapper would print its outputs among the program's.
		kept = kept.Set("GITHUB_OUTPUT", stepOutputs)
	}
	// Without the last one, a data source that runs git status would rewrite the repository's index.
	return kept.With("TF_INPUT=0", "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1", "GIT_OPTIONAL_LOCKS=0")
}
