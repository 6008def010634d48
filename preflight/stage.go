package preflight

import (
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/release"
)

// Stage is a step of OpenTofu's work that can refuse a construct. Stages combine as bits.
type Stage uint16

const (
	// Load decodes the root module's files.
	Load Stage = 1 << iota
	// Modules decodes the files of the called modules too.
	Modules
	// Assemble checks that the modules fit together.
	Assemble
	// CoreVersion is the separate check of required_version that releases up to 1.11 make.
	CoreVersion
	// Fetch installs modules.
	Fetch
	// TestLoad decodes test files.
	TestLoad
	// Backend configures the backend and state encryption.
	Backend
	// BackendSetup evaluates the backend block with -backend-config over it. Later commands run with what that saved.
	BackendSetup
	// Validate evaluates every expression, with variables unknown.
	Validate
	// Plan evaluates every instance, with real values.
	Plan
	// Apply creates resources.
	Apply
	// Test executes every run block.
	Test
	// ShowState prints the whole state.
	ShowState
	// CommandLine parses the arguments.
	CommandLine
)

// String names the first command that reaches the stage.
func (s Stage) String() string {
	switch s {
	case Validate:
		return "validate"
	case Plan:
		return "plan"
	case Apply:
		return "apply"
	case Test:
		return "test"
	case ShowState:
		return "show"
	case CommandLine:
		return "the command"
	default:
		return "init"
	}
}

// stagesOf is the one table of what each command reaches. A stage is listed only where a
// refusal in it certainly fails the command, as internal/dev/conformance/cases/commands.tsv records.
func stagesOf(command cmdline.Command) Stage {
	const (
		assembled = Load | Modules | Assemble
		checked   = assembled | CoreVersion
	)
	switch command {
	case "init":
		return checked | Fetch | TestLoad | Backend | BackendSetup
	case "get":
		return Load | Modules | CoreVersion | Fetch | TestLoad
	case "validate":
		return checked | TestLoad | Validate
	case "plan":
		return checked | Backend | Validate | Plan
	case "apply":
		return checked | Backend | Validate | Plan | Apply
	case "destroy", "refresh":
		return checked | Backend | Validate
	case "import":
		return assembled | Backend
	case "test":
		return assembled | TestLoad | Test
	case "providers":
		return assembled | TestLoad
	case "taint", "state mv", "state rm", "state push", "state replace-provider":
		return checked
	case "show":
		return assembled | ShowState
	case "console", "graph", "state show", "providers lock", "providers schema":
		return assembled
	case "untaint", "state list", "workspace list", "workspace new", "workspace select":
		return Load
	default:
		return 0
	}
}

// stagesFor narrows a command's stages by its flags and its backend.
func stagesFor(call *cmdline.Call, backend *config.Backend, v release.Version) Stage {
	stages := stagesOf(call.Command)
	switch {
	case call.Garbled:
		return 0
	case call.Has("config", "module", "from-module"), call.Command == "graph" && call.Has("plan"):
		stages = 0 // It reads another directory.
	case call.Command == "state mv" && call.Has("state", "state-out"), call.Command == "state rm" && call.Has("state"):
		stages = 0
	case call.PlanFile() != "":
		// The plan holds its own configuration, yet from 1.7 the root module on disk has to load.
		stages = Load
		if release.Spec("1.6").Contains(v) {
			stages = 0
		}
	}
	for _, narrowing := range []struct {
		applies bool
		skips   Stage
	}{
		{call.Is("backend", false), Backend | BackendSetup},
		{call.Is("get", false), Fetch},
		{call.Is("no-tests", true), TestLoad},
		{call.Has("filter"), Test},
		{call.Has("target", "target-file", "exclude", "exclude-file", "destroy", "refresh-only"), Plan | Apply},
		{backend.MayRunRemotely() && stages&Backend != 0, Validate | Plan | Apply},
	} {
		if narrowing.applies {
			stages &^= narrowing.skips
		}
	}
	return stages | CommandLine
}

// ReadsConfiguration reports whether the call looks at the module files at all.
func ReadsConfiguration(call *cmdline.Call) bool { return stagesOf(call.Command)&Modules != 0 }

// Evaluates reports whether the call works out what the configuration means, as validate, plan and test do.
func Evaluates(call *cmdline.Call) bool {
	return stagesOf(call.Command)&(Validate|Test) != 0 || call.Command == "import"
}
