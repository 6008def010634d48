package rehearse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// readOnlySettings returns the settings under which init and plan -lock=false write nothing to a backend, or says why there are none.
//
// Most backends create a named workspace when it is first opened. init opens only one that the backend lists,
// unless TF_WORKSPACE names it, so the planner selects the workspace by file.
func readOnlySettings(backend *config.Backend, stateExists bool) ([]flag, error) {
	off := func(settings ...string) (flags []flag) {
		for _, setting := range settings {
			flags = append(flags, flag{"backend-config", setting})
		}
		return flags
	}
	switch backend.Type {
	case "", "local", "http", "s3", "oss", "cos", "inmem":
		return nil, nil
	case "consul":
		return off("lock=false"), nil // It locks a named workspace to open it, whatever -lock says.
	case "pg":
		return off("skip_schema_creation=true", "skip_table_creation=true", "skip_index_creation=true"), nil
	case "gcs", "azurerm", "kubernetes":
		// They list the default workspace whether it has state or not, so no command can ask without creating it.
		if !stateExists {
			return nil, fmt.Errorf("the %s backend writes an empty state if it finds none; pass -state-exists if this root and workspace have been applied", backend.Type)
		}
		return nil, nil
	}
	if backend.MayRunRemotely() {
		return nil, errors.New("the backend plans on its own server, with a program of its own choice")
	}
	return nil, fmt.Errorf("tofuw does not know whether the %s backend can be read without a write", backend.Type)
}

// isComputed reports whether a setting of the block is more than a constant. An object is listed together with its items.
func isComputed(backend *config.Backend, setting config.Setting) bool {
	isObject := slices.ContainsFunc(backend.Settings, func(item config.Setting) bool { return strings.HasPrefix(item.Name, setting.Name+".") })
	return !setting.Known && !isObject
}

// backendFile spells the settings of the last init as a file for -backend-config. The record itself would not do:
// a program refuses one that names an argument which it lacks, even if that was never set.
func backendFile(settings map[string]json.RawMessage) []byte {
	var text bytes.Buffer
	writeSettings(&text, settings)
	return []byte(syntax.Verbatim(text.String()))
}

// writeSettings relies on a JSON value being an HCL expression as well.
func writeSettings(text *bytes.Buffer, settings map[string]json.RawMessage) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		var blocks []map[string]json.RawMessage
		if json.Unmarshal(settings[name], &blocks) != nil {
			fmt.Fprintf(text, "%s = %s\n", name, settings[name])
			continue
		}
		for _, block := range blocks { // A null has none.
			fmt.Fprintf(text, "%s {\n", name)
			writeSettings(text, block)
			text.WriteString("}\n")
		}
	}
}
