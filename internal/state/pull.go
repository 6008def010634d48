package state

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/environ"
)

// Pull reads state that only OpenTofu can read. It runs state pull and workspace list, and nothing else.
// Those get no stdin, no inherited file and no TF_CLI_ARGS.
type Pull struct {
	// Binary is a release that knows skip_destroy.
	Binary string
	// Call and Variables are those of the user's command.
	Call      *cmdline.Call
	Variables environ.Variables
	// The state is in File, or else in Backend. With neither, only the directory's configuration can tell where.
	File    string
	Backend config.SavedBackend
	// Foreign is set if that is not the state which the directory itself would pull.
	Foreign bool
	// Workspace is the one to read. With AllWorkspaces it is only the current one.
	Workspace     string
	AllWorkspaces bool
	// ModuleFiles is the root module's. Encrypted is set if they or a variable ask for encryption.
	ModuleFiles []string
	Encrypted   bool
}

// fileBackend is a backend whose default workspace is the state in a file.
func fileBackend(path string) config.SavedBackend {
	path, _ = filepath.Abs(path)
	quoted, _ := json.Marshal(path)
	return config.SavedBackend{Type: "local", Config: map[string]json.RawMessage{"path": quoted}}
}

// place is somewhere that the pull can reach the backend from.
type place struct {
	dir string
	env environ.Variables
	// flags gives the values of input variables, and evaluated is the text of the blocks that the pull will evaluate with them.
	flags     []string
	evaluated string
}

// SkipDestroy lists the resources that have an instance with skip_destroy.
func (p Pull) SkipDestroy() ([]string, error) {
	return pull(p, func(state io.Reader) ([]string, error) {
		summary, err := Read(state)
		return summary.SkipDestroy, err
	})
}

// Resources lists every resource.
func (p Pull) Resources() ([]Resource, error) { return pull(p, ReadResources) }

// pull gathers what read finds in the state of each workspace.
func pull[T any](p Pull, read func(state io.Reader) ([]T, error)) ([]T, error) {
	var all []T
	err := p.inEitherPlace(func(p Pull, at place) error {
		all = nil
		return p.eachState(at, func(state io.Reader) error {
			found, err := read(state)
			all = append(all, found...)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// inEitherPlace tries two places. A private root module is free of the configuration, whose
// constraints may refuse the binary. The directory itself has the files that the backend or the keys may name.
func (p Pull) inEitherPlace(try func(Pull, place) error) error {
	env := p.withoutPipes(p.Variables.Without(cmdline.GeneralVariable, "TF_LOG"))
	err := p.inPrivateRoot(env, try)
	if err == nil || errors.Is(err, exec.ErrInterrupted) || p.Foreign {
		return err
	}
	if pipe, found := p.pipeLoadedFromDirectory(); found {
		return pipeError(pipe)
	}
	directory := place{dir: p.Call.Dir, env: env, flags: p.variableFlags()}
	for _, file := range p.ModuleFiles {
		directory.evaluated += string(excerpt(file, "encryption", "backend", "cloud"))
	}
	return try(p, directory)
}

func (p Pull) inPrivateRoot(env environ.Variables, try func(Pull, place) error) error {
	if p.File != "" {
		p.Backend, p.Workspace = fileBackend(p.File), DefaultWorkspace
	} else if p.Backend.Local() { // A relative path would lead nowhere.
		return errors.New("init has set up no remote backend")
	}
	private, keys := place{env: env.Without("TF_DATA_DIR=")}, map[string][]byte{}
	if p.Encrypted {
		private.flags = p.variableFlags()
		for _, file := range p.ModuleFiles {
			// The name decides the syntax, and whether the file overrides others.
			name := filepath.Base(file)
			keys[name] = excerpt(file, "encryption")
			private.evaluated += string(keys[name])
		}
	}
	top, err := os.MkdirTemp("", "tofuw-state-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(top)
	private.dir, err = writePrivateRoot(top, p.Backend, keys)
	if err != nil {
		return err
	}
	return try(p, private)
}

const varFileFlag = "-var-file="

// variableFlags gives the pull the variables that the keys may depend on, wherever it runs, except for those
// that can be read only once.
// Without them the pull fails, if the keys or the backend need them, and never reads other state.
func (p Pull) variableFlags() (flags []string) {
	addFile := func(name string) {
		if path, err := filepath.Abs(p.Call.Path(name)); err == nil && !cmdline.ReadsOnce(path) {
			flags = append(flags, varFileFlag+path)
		}
	}
	for _, name := range p.Call.AutomaticVariableFiles() {
		addFile(name)
	}
	for _, flag := range p.Call.Flags {
		_, value, _ := strings.Cut(flag.Value, "=")
		if flag.Name == "var" && !p.Call.NamesPipe(value) {
			flags = append(flags, "-var="+flag.Value)
		} else if flag.Name == "var-file" {
			addFile(flag.Value)
		}
	}
	return flags
}

func (p Pull) eachState(at place, read func(state io.Reader) error) error {
	if pipe, found := p.pipeNamedAt(at); found {
		return pipeError(pipe)
	}
	workspaces := []string{p.Workspace}
	// Most backends create a workspace that is asked for and missing, so only those that exist are pulled.
	if (p.AllWorkspaces || p.Workspace != DefaultWorkspace) && p.Backend.Type != "http" {
		var listed []string
		err := p.run(at, p.Workspace, []string{"workspace", "list", "-no-color"},
			func(stdout io.Reader) { listed = WorkspacesIn(stdout) })
		if err != nil {
			return err
		}
		workspaces = slices.DeleteFunc(listed, func(name string) bool { return !p.AllWorkspaces && name != p.Workspace })
	}
	for _, workspace := range workspaces {
		var readErr error
		err := p.run(at, workspace, []string{"state", "pull"}, func(stdout io.Reader) {
			if state, found := stateIn(stdout); found {
				readErr = read(state)
			}
		})
		if err := cmp.Or(err, readErr); err != nil {
			return err
		}
	}
	return nil
}

// stateIn finds the state in what state pull prints. From 1.12 a warning may come first, and there may be no state yet.
func stateIn(stdout io.Reader) (state io.Reader, found bool) {
	lines := bufio.NewReader(stdout)
	for {
		switch first, _ := lines.Peek(1); string(first) {
		case "":
			return nil, false
		case "{":
			return lines, true
		case "\x1b":
			_, _ = lines.ReadSlice('m') // A colour code, which may stand on the state's own line.
		default:
			_, _ = lines.ReadSlice('\n')
		}
	}
}

func (p Pull) run(at place, workspace string, command []string, consume func(io.Reader)) error {
	result, err := exec.Capture(exec.Command{
		Path: p.Binary, Args: slices.Concat([]string{"-chdir=" + at.dir}, command, at.flags),
		Env: at.env.Set("TF_INPUT", "0").Set("TF_WORKSPACE", workspace),
	}, consume)
	switch {
	case result.Interrupted:
		return exec.ErrInterrupted
	case err == nil && result.Code != 0:
		return fmt.Errorf("%s failed on OpenTofu 1.12 or later", strings.Join(command[:2], " "))
	}
	return err
}

// WorkspacesIn reads what workspace list prints, ignoring any warning before it.
func WorkspacesIn(stdout io.Reader) []string {
	var names []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		line := strings.TrimRight(lines.Text(), "\r")
		if len(line) > 2 && (line[:2] == "* " || line[:2] == "  ") && !strings.ContainsAny(line[2:], " \t") {
			names = append(names, line[2:])
		}
	}
	return names
}
