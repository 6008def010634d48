package rehearse

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
)

// flag is one of the user's flags that is passed on.
type flag struct{ name, value string }

// arguments is what is left of the user's flags, typed or in TF_CLI_ARGS*, once nothing in them can write.
type arguments struct{ init, plan []flag }

// parseArguments passes on only the flags that it knows, so a flag of some later release cannot write either.
func parseArguments(options Options) (arguments, error) {
	var parsed arguments
	getenv := lookup(options.Env)
	plan := cmdline.Parse(append([]string{string(cmdline.Plan)}, options.PlanArgs...), getenv)
	if plan.Garbled || plan.Command != cmdline.Plan || len(plan.Operands) > 0 {
		return parsed, errors.New("plan takes only flags; check the quotes in the arguments after --, and in TF_CLI_ARGS and TF_CLI_ARGS_plan")
	}
	for _, given := range plan.Flags {
		switch given.Name {
		case "var", "var-file", "target", "target-file", "exclude", "exclude-file", "replace", "refresh", "destroy", "parallelism", "state":
			parsed.plan = append(parsed.plan, flag{given.Name, given.Value})
		case "input", "no-color", "json", "concise", "compact-warnings", "consolidate-warnings", "consolidate-errors", "deprecation",
			"show-sensitive", "detailed-exitcode", "lock-timeout":
			// These change only what a person would see.
		case "out", "lock", "generate-config-out", "json-into", "state-out", "backup":
			// A variable is there for the user's ordinary plans, so it is no mistake.
			if given.Origin == cmdline.Typed && (given.Name != "lock" || !plan.Is("lock", false)) {
				return parsed, fmt.Errorf("a rehearsal writes and locks nothing, so it cannot plan with -%s\nLeave it out", given.Name)
			}
		default:
			return parsed, fmt.Errorf("a rehearsal cannot plan with -%s, from %s\nLeave it out", given.Name, given.Origin)
		}
	}
	for _, given := range cmdline.Parse([]string{string(cmdline.Init)}, getenv).Flags {
		if given.Name == "backend-config" || given.Name == "plugin-dir" {
			parsed.init = append(parsed.init, flag{given.Name, given.Value})
		}
	}
	for _, value := range options.BackendConfig {
		parsed.init = append(parsed.init, flag{"backend-config", value})
	}
	return parsed, nil
}

// namesFile reports whether the flag's value is a file that the program will read.
func (f flag) namesFile() bool {
	return strings.HasSuffix(f.name, "-file") || f.name == "state" || f.name == "backend-config" && f.value != "" && !strings.Contains(f.value, "=")
}

func named(flags []flag, names ...string) []flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f flag) bool { return !slices.Contains(names, f.name) })
}

// asVariable hands flags to a command through its TF_CLI_ARGS variable, since any user can read a command line.
func asVariable(command cmdline.Command, flags []flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = "-" + f.name + "=" + f.value
	}
	return variableOf(command) + "=" + quoted(words)
}

func variableOf(command cmdline.Command) string {
	return cmdline.GeneralVariable + "_" + string(command)
}

// quoted joins words so that a TF_CLI_ARGS variable gives them back.
func quoted(words []string) (line string) {
	for _, word := range words {
		line += " '" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
	}
	return line
}

// quietEnvironment drops the variables that add arguments, write a file or choose what a rehearsal chooses itself.
func quietEnvironment(env []string) []string {
	prefixes := []string{cmdline.GeneralVariable, "TF_LOG", "TF_TEMP_LOG_PATH=", "TOFU_CPU_PROFILE=", "TF_DATA_DIR=", "TF_WORKSPACE=", "TF_PLUGIN_CACHE_", "COMP_LINE=", "PWD="}
	quiet := slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) })
	})
	if settings := lookup(env)("TF_CLI_CONFIG_FILE"); settings != "" {
		settings, _ = filepath.Abs(settings) // The programs run elsewhere.
		quiet = append(quiet, "TF_CLI_CONFIG_FILE="+settings)
	}
	// Without the last one, a data source that runs git status would rewrite the repository's index.
	return append(quiet, "TF_INPUT=0", "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1", "GIT_OPTIONAL_LOCKS=0")
}

func lookup(env []string) func(name string) string {
	return func(name string) string {
		for _, pair := range slices.Backward(env) {
			if value, found := strings.CutPrefix(pair, name+"="); found {
				return value
			}
		}
		return ""
	}
}
