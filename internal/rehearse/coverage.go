package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/redact"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
)

func missingWorkspace(name string) error {
	return fmt.Errorf("the workspace %s does not exist, and a rehearsal creates none", name)
}

// findState finds out which state an initialised workdir will plan, and which others its backend has.
// It fails if that state does not exist or cannot be read, before anything opens it.
func (w *workdir) findState(ctx context.Context) (covered report.Coverage, err error) {
	saved := config.ReadSavedBackend(w.dataPath())
	covered = w.root.named()
	var workspaces []string
	if saved.Local() {
		path := localFile(saved, w.root.workspace)
		for _, f := range named(w.root.args.plan, "state") {
			path = f.Value
		}
		covered.State, workspaces = "local "+filepath.ToSlash(path), localWorkspaces(saved, w.dir)
		if file, openErr := safefile.Open(cmdline.Within(w.dir, path)); openErr == nil {
			_ = file.Close()
		} else if !errors.Is(openErr, fs.ErrNotExist) {
			err = fmt.Errorf("the state in %s cannot be read", path)
		}
	} else {
		covered.State = remoteState(saved, w.root.env)
		workspaces, err = w.workspaces(ctx, saved.Type)
	}
	if err == nil && !slices.Contains(workspaces, w.root.workspace) {
		err = missingWorkspace(w.root.workspace)
	}
	covered.OtherWorkspaces = slices.DeleteFunc(workspaces, func(name string) bool { return name == w.root.workspace })
	return covered, err
}

// named is the part of the coverage that the user chose.
func (s *rootSetup) named() report.Coverage {
	return report.Coverage{Workspace: s.workspace, VariableFiles: s.variableFiles}
}

func (w *workdir) workspaces(ctx context.Context, backend string) ([]string, error) {
	if backend == "http" {
		return []string{state.DefaultWorkspace}, nil
	}
	listed, err := w.output(ctx, "workspace list")
	if err != nil {
		return nil, err
	}
	defer listed.Close()
	return state.WorkspacesIn(listed), nil
}

// localFile is a workspace's state file, as the backend's settings spell it.
func localFile(saved config.SavedBackend, workspace string) string {
	saved.Type = "local"
	return state.SavedPath(&cmdline.Call{Dir: "."}, saved, environ.Variables{"TF_WORKSPACE=" + workspace}.Get)
}

func localWorkspaces(saved config.SavedBackend, dir string) []string {
	names := []string{state.DefaultWorkspace}
	entries, _ := os.ReadDir(cmdline.Within(dir, filepath.Dir(filepath.Dir(localFile(saved, "any")))))
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != state.DefaultWorkspace {
			names = append(names, entry.Name())
		}
	}
	return names
}

// remoteState names a backend's state by the settings that locate it. Only an address may hold a secret, which is hidden.
func remoteState(saved config.SavedBackend, env environ.Variables) string {
	var parts []string
	if saved.Type == "http" {
		if address := cmp.Or(settings(saved.Config).text("address"), env.Get("TF_HTTP_ADDRESS")); address != "" {
			shown := redact.Address(address)
			parts = append(parts, strings.TrimPrefix(strings.TrimPrefix(shown, "https://"), "http://"))
		}
	}
	const locating = "storage_account_name container_name bucket namespace schema_name table_name " +
		"prefix key path secret_suffix"
	for name := range strings.FieldsSeq(locating) {
		if text := settings(saved.Config).text(name); text != "" {
			parts = append(parts, text)
		}
	}
	return strings.TrimSpace(saved.Type + " " + strings.Join(parts, "/"))
}
