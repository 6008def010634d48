package state

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/exec"
	"tofuw/internal/cmdline"
	"tofuw/internal/config"
)

// ErrInterrupted means that a signal ended the reader.
var ErrInterrupted = errors.New("interrupted")

// Pull reads state that only OpenTofu can read, through a reader: a release that knows the mark.
// The reader runs state pull and workspace list, and nothing else. It gets no stdin, no inherited file and no TF_CLI_ARGS.
type Pull struct {
	Reader string
	Call   *cmdline.Call
	// Backend is as the last init saved it. Its Type is empty if there is none.
	Backend config.SavedBackend
	// Workspace is the one to read. With AllWorkspaces it is only the current one.
	Workspace     string
	AllWorkspaces bool
	// Encrypted is set if the keys are in the configuration.
	Encrypted bool
}

// place is somewhere that the reader can reach the backend from.
type place struct {
	dir        string
	env, flags []string
}

// Kept lists the resources that carry the mark. It tries two places. A private copy of the saved backend is free of the
// configuration, whose constraints may shut the reader out. The directory itself has the keys of encrypted state.
func (p Pull) Kept() ([]string, error) {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, cmdline.GeneralVariable) || strings.HasPrefix(pair, "TF_LOG") || strings.HasPrefix(pair, "TF_WORKSPACE=")
	})
	if pipe, found := p.pipeInSettings(env); found {
		return nil, pipeError(pipe)
	}
	attempts := []func([]string) ([]string, error){p.apart, p.inPlace}
	if p.Encrypted {
		slices.Reverse(attempts)
	}
	kept, err := attempts[0](env)
	if err == nil || errors.Is(err, ErrInterrupted) {
		return kept, err
	}
	kept, second := attempts[1](env)
	if second != nil && !errors.Is(second, ErrInterrupted) && !errors.Is(err, errNoBackend) {
		second = err
	}
	return kept, second
}

func pipeError(pipe string) error {
	return fmt.Errorf("reading it could use up the pipe %s, which your command needs", pipe)
}

func (p Pull) apart(env []string) ([]string, error) {
	dir, err := detach(p.Backend)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return p.keptAt(place{dir: dir, env: slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, "TF_DATA_DIR=") })})
}

// inPlace passes on the variables, which the keys may depend on, except for those that can be read only once.
// Without them the reader fails, if the keys or the backend need them, and never reads other state.
func (p Pull) inPlace(env []string) ([]string, error) {
	here := place{dir: p.Call.Dir, env: env}
	var files []string
	for _, flag := range p.Call.Flags {
		if flag.Name == "var-file" && !p.Call.ReadsOnce(flag.Value) {
			files = append(files, p.Call.Path(flag.Value))
		} else if flag.Name != "var" {
			continue
		}
		here.flags = append(here.flags, "-"+flag.Name+"="+flag.Value)
	}
	if pipe, found := p.pipeInDirectory(files); found {
		return nil, pipeError(pipe)
	}
	return p.keptAt(here)
}

func (p Pull) keptAt(at place) ([]string, error) {
	workspaces := []string{p.Workspace}
	// Most backends create a workspace that is asked for and missing, so only those that exist are pulled.
	if (p.AllWorkspaces || p.Workspace != DefaultWorkspace) && p.Backend.Type != "http" {
		var listed []string
		if err := p.run(at, p.Workspace, []string{"workspace", "list", "-no-color"}, func(stdout io.Reader) { listed = workspacesIn(stdout) }); err != nil {
			return nil, err
		}
		workspaces = slices.DeleteFunc(listed, func(name string) bool { return !p.AllWorkspaces && name != p.Workspace })
	}
	var all []string
	for _, workspace := range workspaces {
		var kept []string
		var readErr error
		err := p.run(at, workspace, []string{"state", "pull"}, func(stdout io.Reader) { kept, readErr = KeptInOutput(stdout) })
		if err := cmp.Or(err, readErr); err != nil {
			return nil, err
		}
		all = append(all, kept...)
	}
	return all, nil
}

func (p Pull) run(at place, workspace string, command []string, consume func(io.Reader)) error {
	result, err := exec.Capture(exec.Command{
		Path: p.Reader, Args: slices.Concat([]string{"-chdir=" + at.dir}, command, at.flags),
		Env: append(slices.Clone(at.env), "TF_INPUT=0", "TF_WORKSPACE="+workspace),
	}, consume)
	switch {
	case result.Interrupted:
		return ErrInterrupted
	case err == nil && result.Code != 0:
		return fmt.Errorf("%s failed on a release that knows the mark", strings.Join(command[:2], " "))
	}
	return err
}

// workspacesIn reads what workspace list prints, passing over any warning before it.
func workspacesIn(stdout io.Reader) []string {
	var names []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		line := strings.TrimRight(lines.Text(), "\r")
		if len(line) > 2 && (line[:2] == "* " || line[:2] == "  ") && !strings.ContainsAny(line[2:], " \t") {
			names = append(names, line[2:])
		}
	}
	return names
}

var errNoBackend = errors.New("init has set up no remote backend")

// detach makes a private, initialised root module that has nothing but the saved backend.
// It holds the backend's credentials, as the data directory does, so the caller must remove it.
func detach(saved config.SavedBackend) (dir string, err error) {
	if saved.Type == "" || saved.Type == "local" {
		return "", errNoBackend
	}
	// Another release may not know an argument that was never set.
	saved.Config = withoutNulls(saved.Config)
	record, recordErr := json.Marshal(struct {
		Version int                 `json:"version"`
		Backend config.SavedBackend `json:"backend"`
	}{3, saved})
	settings, settingsErr := json.Marshal(saved.Config)
	backendType, typeErr := json.Marshal(saved.Type)
	if err := errors.Join(recordErr, settingsErr, typeErr); err != nil {
		return "", err
	}
	// The values are final, and must not be taken for templates.
	settings = bytes.ReplaceAll(bytes.ReplaceAll(settings, []byte("${"), []byte("$${")), []byte("%{"), []byte("%%{"))
	block := `"backend":{` + string(backendType) + `:` + string(settings) + `}`
	if saved.Type == config.Cloud {
		block = `"cloud":` + string(settings)
	}

	if dir, err = os.MkdirTemp("", "tofuw-state-"); err != nil {
		return "", err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, "main.tf.json"), []byte(`{"terraform":{`+block+`}}`), 0o600),
		os.Mkdir(filepath.Join(dir, ".terraform"), 0o700),
		os.WriteFile(filepath.Join(dir, ".terraform", "terraform.tfstate"), record, 0o600),
	)
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, nil
}

func withoutNulls(object map[string]json.RawMessage) map[string]json.RawMessage {
	object = maps.Clone(object)
	for name, value := range object {
		var nested map[string]json.RawMessage
		if string(value) == "null" {
			delete(object, name)
		} else if json.Unmarshal(value, &nested) == nil {
			object[name], _ = json.Marshal(withoutNulls(nested)) // It has just been decoded.
		}
	}
	return object
}
