package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// BackendFile spells a saved backend's settings as a file for -backend-config, which is also the body of a backend block.
// It leaves out what was never set, since another program may not know that argument. The text holds the backend's credentials.
func BackendFile(saved config.SavedBackend) []byte {
	return []byte(syntax.Verbatim(spell(withoutNulls(saved.Config))))
}

// spell relies on a JSON value being an HCL expression as well. Only blocks differ.
func spell(settings map[string]json.RawMessage) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		blocks, isBlock := blocksOf(name, settings[name])
		if !isBlock {
			fmt.Fprintf(&text, "%s = %s\n", name, compact(settings[name]))
		}
		for _, block := range blocks {
			fmt.Fprintf(&text, "%s {\n%s}\n", name, spell(withoutNulls(block)))
		}
	}
	return text.String()
}

// blocksOf returns the blocks that a saved setting stands for. In JSON, a single block looks like an object,
// and no blocks like an empty list, so those settings are recognised by name.
func blocksOf(name string, value json.RawMessage) (blocks []map[string]json.RawMessage, isBlock bool) {
	if name == "workspaces" {
		value = json.RawMessage("[" + string(value) + "]")
	}
	if json.Unmarshal(value, &blocks) != nil {
		return nil, false
	}
	return blocks, len(blocks) > 0 || name == "exec" || name == "assume_role"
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
