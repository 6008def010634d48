package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"tofuw/internal/cmdline"
	"tofuw/internal/finding"
	"tofuw/internal/safefile"
)

// Cloud is the backend type that a cloud block stands for.
const Cloud = "cloud"

// Backend is the root module's effective backend, with -backend-config applied.
type Backend struct {
	// Type is empty, and File nil, when the configuration names none.
	Type  string
	File  *File
	Place finding.Place
	// Settings has the block's first, then the flags'.
	Settings []Setting
	// Partial is set when a -backend-config file could not be read.
	Partial bool

	saved func() map[string]json.RawMessage
}

// Local reports whether state is a local file.
func (b *Backend) Local() bool { return b.Type == "" || b.Type == "local" }

// MayRunRemotely reports whether plans may run on a server, with a binary of its own choice.
func (b *Backend) MayRunRemotely() bool { return b.Type == Cloud || b.Type == "remote" }

// Given returns a setting from the block or the flags.
func (b *Backend) Given(name string) (Setting, bool) {
	for _, setting := range slices.Backward(b.Settings) {
		if setting.Name == name {
			return setting, !setting.Empty
		}
	}
	return Setting{}, false
}

// Effective is Given, except that what an earlier init saved comes first unless a flag is given:
// later commands run with the -backend-config values of that init.
func (b *Backend) Effective(name string) (Setting, bool) {
	setting, given := b.Given(name)
	if b.File == nil || given && setting.Place.File != b.Place.File {
		return setting, given
	}
	value := string(b.saved()[name])
	if strings.HasPrefix(value, `"`) {
		_ = json.Unmarshal([]byte(value), &value) // It parsed as part of the file.
	}
	if value == "" || value == "null" {
		return setting, given
	}
	return settingOf(name, value, b.Place), true
}

func settingOf(name, value string, place finding.Place) Setting {
	setting := Setting{Name: name, Known: true, Empty: value == "", Place: place}
	switch name {
	case "region", "skip_region_validation", "use_msi", "path", "workspace_dir":
		setting.Value = value
	case "endpoint", "endpoints.s3":
		setting.Value = HostOf(value)
	}
	return setting
}

// HostOf returns the host of an endpoint, which may lack a scheme, or "" if it has none.
func HostOf(endpoint string) string {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

func (l *Loader) backend(root *Folder, request Request) Backend {
	var backend Backend
	for _, file := range root.Files {
		for _, block := range file.Backends {
			backend = Backend{Type: block.Type, File: file, Place: file.At(block.Span), Settings: file.placed(block.Settings)}
		}
	}
	if backend.File == nil {
		return backend
	}
	fromBlock := len(backend.Settings)
	for _, flag := range request.BackendConfig {
		name, value, isPair := strings.Cut(flag.Value, "=")
		switch {
		case flag.Value == "":
			backend.Settings = backend.Settings[:fromBlock]
		case isPair:
			backend.Settings = append(backend.Settings,
				settingOf(strings.TrimSpace(name), value, finding.Place{File: flag.Origin}))
		default:
			file := l.file(cmdline.Within(request.Dir, flag.Value), BackendFile)
			l.read()
			if file.Fault.Text != "" {
				backend.Partial = true
			} else {
				backend.Settings = append(backend.Settings, file.placed(file.Backends[0].Settings)...)
			}
		}
	}
	backend.saved = sync.OnceValue(func() map[string]json.RawMessage {
		if saved := ReadSavedBackend(request.DataDir); saved.Type == backend.Type {
			return saved.Config
		}
		return nil
	})
	return backend
}

func (f *File) placed(settings []Setting) []Setting {
	settings = slices.Clone(settings)
	for i := range settings {
		settings[i].Place = f.At(settings[i].Place.Span)
	}
	return settings
}

// SavedBackend is the backend as the last init configured it, with variables and -backend-config worked in.
type SavedBackend struct {
	Type   string                     `json:"type"`
	Config map[string]json.RawMessage `json:"config"`
}

// Local reports whether state is a local file.
func (b SavedBackend) Local() bool { return (&Backend{Type: b.Type}).Local() }

// LastInit is all that the last init saved of the backend.
type LastInit struct {
	SavedBackend
	// Hash stands for the block, without what -backend-config added.
	Hash uint64
	// Damaged is set if the saved backend is there, but cannot be read.
	Damaged bool `json:"-"`
}

// ReadLastInit returns the zero value if the directory has no saved backend.
func ReadLastInit(dataDir string) LastInit {
	var stored struct{ Backend LastInit }
	data, err := safefile.Read(filepath.Join(dataDir, "terraform.tfstate"), maxSavedBackend)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return LastInit{Damaged: len(data) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)}
	}
	return stored.Backend
}

// ReadSavedBackend returns the zero value if the directory has none, or a damaged one.
func ReadSavedBackend(dataDir string) SavedBackend { return ReadLastInit(dataDir).SavedBackend }
