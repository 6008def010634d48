package state

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/safefile"
)

// DefaultWorkspace is the one that every backend has.
const DefaultWorkspace = "default"

const (
	defaultFile         = "terraform.tfstate"
	defaultWorkspaceDir = "terraform.tfstate.d"
)

// Workspace is the workspace that a call will use.
func Workspace(call *cmdline.Call, getenv func(string) string) string {
	if workspace := getenv("TF_WORKSPACE"); workspace != "" {
		return workspace
	}
	selected, _ := safefile.Read(filepath.Join(call.DataDir(getenv), "environment"), 4096) // Without it, the workspace is the default.
	return cmp.Or(strings.TrimSpace(string(selected)), DefaultWorkspace)
}

// LocalPath returns the state file that a call will use. It is empty for another backend, or a path that only OpenTofu can work out.
func LocalPath(call *cmdline.Call, backend *config.Backend, getenv func(string) string) string {
	if !backend.Local() {
		return ""
	}
	if path := call.File("state"); path != "" && call.Command != cmdline.Show {
		return path
	}
	workspace := Workspace(call, getenv)
	name, fallback, below := "path", defaultFile, ""
	if workspace != DefaultWorkspace {
		name, fallback, below = "workspace_dir", defaultWorkspaceDir, filepath.Join(workspace, defaultFile)
	}
	setting, given := backend.Effective(name)
	if given && !setting.Known {
		return ""
	}
	return call.Path(filepath.Join(cmp.Or(setting.Value, fallback), below))
}

// LocalFiles lists the state files of every workspace, as the local backend keeps them in dir. Either setting may be empty.
func LocalFiles(dir, path, workspaceDir string) []string {
	files := []string{cmdline.Within(dir, cmp.Or(path, defaultFile))}
	workspaceDir = cmdline.Within(dir, cmp.Or(workspaceDir, defaultWorkspaceDir))
	entries, _ := os.ReadDir(workspaceDir) // Without it, there is only the default workspace.
	for _, entry := range entries {
		if entry.IsDir() {
			files = append(files, filepath.Join(workspaceDir, entry.Name(), defaultFile))
		}
	}
	return files
}
