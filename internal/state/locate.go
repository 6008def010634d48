package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/safefile"
)

// Workspace is the workspace that a call will use.
func Workspace(call *cmdline.Call, getenv func(string) string) string {
	if workspace := getenv("TF_WORKSPACE"); workspace != "" {
		return workspace
	}
	selected, _ := safefile.Read(filepath.Join(call.DataDir(getenv), "environment"), 4096) // Without it, the workspace is the default.
	return cmp.Or(strings.TrimSpace(string(selected)), "default")
}

// LocalPath returns the state file that a call will use. It is empty for another backend, or a path that only OpenTofu can work out.
func LocalPath(call *cmdline.Call, backend *config.Backend, getenv func(string) string) string {
	if !backend.Local() {
		return ""
	}
	if path, given := call.Value("state"); given && call.Command != cmdline.Show {
		return call.Path(path)
	}
	workspace := Workspace(call, getenv)
	name, fallback, below := "path", "terraform.tfstate", ""
	if workspace != "default" {
		name, fallback, below = "workspace_dir", "terraform.tfstate.d", filepath.Join(workspace, "terraform.tfstate")
	}
	setting, given := backend.Effective(name)
	if given && !setting.Known {
		return ""
	}
	return call.Path(filepath.Join(cmp.Or(setting.Value, fallback), below))
}

// Detach makes a private, initialised root module that has nothing but the backend of dataDir.
// Any release can read the state there, whatever the real configuration's constraints and modules
// say. It holds the backend's credentials, as dataDir does, so the caller must remove it.
func Detach(dataDir string) (dir string, err error) {
	saved := config.ReadSavedBackend(dataDir)
	if saved.Type == "" || saved.Type == "local" {
		return "", errors.New("init has set up no remote backend")
	}
	// Another release may no longer know an argument that was never set.
	maps.DeleteFunc(saved.Config, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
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
