package state

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	// Without it, the workspace is the default.
	selected, _ := safefile.Read(filepath.Join(call.DataDir(getenv), "environment"), 4096)
	return cmp.Or(strings.TrimSpace(string(selected)), DefaultWorkspace)
}

// LocalPath returns the state file that a call will use.
// It is empty for another backend, or a path that only OpenTofu can work out.
func LocalPath(call *cmdline.Call, backend *config.Backend, getenv func(string) string) string {
	if !backend.Local() {
		return ""
	}
	if path := call.File("state"); path != "" && call.Command != cmdline.Show {
		return path
	}
	if workspace := Workspace(call, getenv); workspace != DefaultWorkspace {
		return settingPath(call, backend, "workspace_dir", defaultWorkspaceDir, workspace, defaultFile)
	}
	return settingPath(call, backend, "path", defaultFile)
}

// LocalPaths is LocalPath for every workspace.
func LocalPaths(call *cmdline.Call, backend *config.Backend) []string {
	if !backend.Local() {
		return nil
	}
	paths := workspaceFiles(settingPath(call, backend, "workspace_dir", defaultWorkspaceDir))
	if path := settingPath(call, backend, "path", defaultFile); path != "" {
		paths = slices.Insert(paths, 0, path)
	}
	return paths
}

// settingPath locates a setting of the local backend, or what lies below it. It is empty if the setting is not known.
func settingPath(call *cmdline.Call, backend *config.Backend, name, fallback string, below ...string) string {
	setting, given := backend.Effective(name)
	if given && !setting.Known {
		return ""
	}
	return call.Path(filepath.Join(cmp.Or(setting.Value, fallback), filepath.Join(below...)))
}

// localSettings reads a saved local backend. Any other gives the defaults.
func localSettings(saved config.SavedBackend) (path, workspaceDir string) {
	// Each may be null or missing.
	_ = json.Unmarshal(saved.Config["path"], &path)
	_ = json.Unmarshal(saved.Config["workspace_dir"], &workspaceDir)
	return cmp.Or(path, defaultFile), cmp.Or(workspaceDir, defaultWorkspaceDir)
}

// SavedPath is LocalPath for a backend whose settings are all worked out. It leaves -state aside.
func SavedPath(call *cmdline.Call, saved config.SavedBackend, getenv func(string) string) string {
	if saved.Type != "local" {
		return ""
	}
	path, workspaceDir := localSettings(saved)
	if workspace := Workspace(call, getenv); workspace != DefaultWorkspace {
		path = filepath.Join(workspaceDir, workspace, defaultFile)
	}
	return call.Path(path)
}

// SameBackend reports whether two saved backends say the same. No backend at all is the local one.
func SameBackend(a, b config.SavedBackend) bool {
	return cmp.Or(a.Type, "local") == cmp.Or(b.Type, "local") &&
		maps.EqualFunc(withoutNulls(a.Config), withoutNulls(b.Config),
			func(x, y json.RawMessage) bool { return compact(x) == compact(y) })
}

func compact(value json.RawMessage) string {
	text, _ := json.Marshal(value) // It has been decoded before.
	return string(text)
}

// Moving lists the state files of the local backend from, in dir, that a change to the backend to may copy.
// A file stays only if its setting is known and spelled the same: OpenTofu takes "./a" for another file
// than "a", and empties it.
func Moving(dir string, from config.SavedBackend, to *config.Backend) (files []string) {
	moves := func(name, old, fallback string) bool {
		setting, given := to.Given(name)
		return !to.Local() || to.Partial || given && !setting.Known || cmp.Or(setting.Value, fallback) != old
	}
	path, workspaceDir := localSettings(from)
	if moves("path", path, defaultFile) {
		files = append(files, cmdline.Within(dir, path))
	}
	if moves("workspace_dir", workspaceDir, defaultWorkspaceDir) {
		files = append(files, workspaceFiles(cmdline.Within(dir, workspaceDir))...)
	}
	return files
}

func workspaceFiles(workspaceDir string) (files []string) {
	entries, _ := os.ReadDir(workspaceDir) // Without it, there is only the default workspace.
	for _, entry := range entries {
		if entry.IsDir() {
			files = append(files, filepath.Join(workspaceDir, entry.Name(), defaultFile))
		}
	}
	return files
}
