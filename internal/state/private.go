package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// writePrivateRoot makes an initialised root module below top.
// It has nothing but the backend, and the files that set up the keys.
// So it holds credentials, as the data directory does, and the caller must remove top.
func writePrivateRoot(top string, saved config.SavedBackend, keys map[string][]byte) (dir string, err error) {
	// Another release may not know an argument that was never set.
	saved.Config = withoutNulls(saved.Config)
	backendState, err := json.Marshal(struct {
		Version int                 `json:"version"`
		Backend config.SavedBackend `json:"backend"`
	}{3, saved})
	if err != nil {
		return "", err
	}
	header := fmt.Sprintf("backend %q", saved.Type)
	if saved.Type == config.Cloud {
		header = config.Cloud
	}

	// It lies deep, so that a setting such as "../bin/get-key" finds nothing, and never another user's file
	// in the temporary directory.
	dir = filepath.Join(top, strings.Repeat("_/", 16))
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, ".terraform"), 0o700),
		os.WriteFile(filepath.Join(dir, "tofuw-backend.tf"),
			fmt.Appendf(nil, "terraform {\n%s {\n%s}\n}\n", header, BackendFile(saved)), 0o600),
		os.WriteFile(filepath.Join(dir, ".terraform", "terraform.tfstate"), backendState, 0o600),
	)
	for name, text := range keys {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	return dir, err
}

// excerpt cuts a module file down to some blocks of its terraform block, and the variables and locals that those can use.
// What cannot be read is left out, and the pull then fails if it needs that.
func excerpt(path string, blockTypes ...string) []byte {
	source, _ := safefile.Read(path, syntax.MaxSize)
	if filepath.Ext(path) == ".json" {
		return excerptOfJSON(source, blockTypes)
	}
	var text bytes.Buffer
	for piece := range syntax.Pieces(source, syntax.Native) {
		for _, block := range piece.Body.Blocks {
			switch block.Type {
			case "variable":
				text.WriteString(string(block.Range().SliceBytes(piece.Source)) + "\n")
			case "locals": // A piece may hold only a part of the block.
				for _, local := range syntax.Attributes(block.Body) {
					text.WriteString("locals {\n" + string(local.Range().SliceBytes(piece.Source)) + "\n}\n")
				}
			case "terraform":
				for _, inner := range block.Body.Blocks {
					if slices.Contains(blockTypes, inner.Type) {
						text.WriteString("terraform {\n" + string(inner.Range().SliceBytes(piece.Source)) + "\n}\n")
					}
				}
			}
		}
	}
	return text.Bytes()
}

func excerptOfJSON(source []byte, blockTypes []string) []byte {
	var file struct {
		Variable  json.RawMessage `json:"variable,omitempty"`
		Locals    json.RawMessage `json:"locals,omitempty"`
		Terraform json.RawMessage `json:"terraform,omitempty"`
	}
	_ = json.Unmarshal(source, &file)
	blocks := []map[string]json.RawMessage{{}}
	if json.Unmarshal(file.Terraform, &blocks[0]) != nil { // Blocks may also come as a list.
		_ = json.Unmarshal(file.Terraform, &blocks)
	}
	for _, block := range blocks {
		maps.DeleteFunc(block, func(name string, _ json.RawMessage) bool { return !slices.Contains(blockTypes, name) })
	}
	file.Terraform, _ = json.Marshal(blocks) // Both have just been decoded.
	text, _ := json.Marshal(file)
	return text
}
