package rehearse

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/safefile"
	"tofuw/internal/state"
	"tofuw/internal/syntax"
)

// readOnlySettings returns the settings under which init and plan -lock=false write nothing to a backend,
// or says why there are none.
// Most backends also create a named workspace when it is first opened; initBackend and findState prevent that.
func readOnlySettings(kind string) (flags []flag, err error) {
	var settings []string
	switch {
	case slices.Contains([]string{"", "local", "http", "s3", "oss", "cos", "inmem"}, kind), sandbox.CreatesState(kind):
	case kind == "consul":
		settings = []string{"lock=false"} // It locks a named workspace to open it, whatever -lock says.
	case kind == "pg":
		settings = []string{"skip_schema_creation=true", "skip_table_creation=true", "skip_index_creation=true"}
	case (&config.Backend{Type: kind}).MayRunRemotely():
		return nil, errors.New("this backend plans on its own server, so tofuw cannot choose the program")
	default:
		return nil, fmt.Errorf("tofuw does not know whether the %s backend can be read without writing to it", kind)
	}
	for _, setting := range settings {
		flags = append(flags, flag{backendConfig, setting})
	}
	return flags, nil
}

// settings is a backend's arguments. A nil value is one that only the program can work out.
type settings map[string]json.RawMessage

// settingsIn reads a backend block's body, or a -backend-config file's.
func settingsIn(body *hclsyntax.Body) settings {
	found := settings{}
	for name, argument := range body.Attributes {
		if value, isConstant := syntax.Constant(argument.Expr); !isConstant {
			found[name] = nil
		} else if !value.IsNull() {
			found[name], _ = json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // What JSON cannot hold is left to the program.
		}
	}
	for _, block := range body.Blocks {
		found[block.Type] = nil
	}
	return found
}

func pieces(path string) func(func(*syntax.File) bool) {
	source, _ := safefile.Read(path, syntax.MaxSize) // The program will fail on a file that cannot be read.
	return syntax.Pieces(source, syntax.FormOf(path))
}

// blockSettings reads the backend block from its file again, since the loader keeps no setting that may be secret.
func blockSettings(backend *config.Backend) (found settings) {
	if backend.File != nil {
		for piece := range pieces(backend.File.Path) {
			for _, block := range syntax.Blocks(piece.Body, "terraform", "backend") {
				found = settingsIn(block.Body)
			}
		}
	}
	return found
}

// with lays the -backend-config flags over the settings. Relative paths start at dir.
func (s settings) with(flags []flag, dir string) settings {
	all := settings{}
	maps.Copy(all, s)
	for _, f := range named(flags, backendConfig) {
		switch name, value, _ := strings.Cut(f.Value, "="); {
		case f.Value == "":
			all = s.with(nil, dir)
		case f.namesFile():
			for piece := range pieces(cmdline.Within(dir, f.Value)) {
				maps.Copy(all, settingsIn(piece.Body))
			}
		default:
			all[strings.TrimSpace(name)], _ = json.Marshal(value)
		}
	}
	return all
}

func (s settings) text(name string) (text string) {
	_ = json.Unmarshal(s[name], &text) // Any other type gives "".
	return text
}

// sameValue allows for what the program does to a setting before it saves it:
// it converts types, sorts sets, and fills in nulls.
func sameValue(a, b json.RawMessage) bool { return plainValue(a) == plainValue(b) }

func plainValue(value json.RawMessage) string {
	var (
		text   string
		list   []json.RawMessage
		object settings
		parts  []string
	)
	switch {
	case len(value) == 0 || json.Unmarshal(value, &text) == nil:
		return text
	case json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			parts = append(parts, plainValue(item))
		}
	case json.Unmarshal(value, &object) == nil:
		for name, item := range object {
			if text := plainValue(item); text != "" {
				parts = append(parts, name+"="+text)
			}
		}
	default:
		return string(value)
	}
	return strings.Join(slices.Sorted(slices.Values(parts)), "\x00")
}

// asFlag writes settings to a file for -backend-config. Copying what the last init saved would not do:
// a program refuses a saved backend that names an argument which it lacks, even one that was never set.
func (s settings) asFlag(path string) ([]flag, error) {
	if len(s) == 0 {
		return nil, nil
	}
	return []flag{{backendConfig, path}}, os.WriteFile(path, state.BackendFile(config.SavedBackend{Config: s}), 0o600)
}
