package config

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/memo"
	"tofuw/internal/redact"
	"tofuw/internal/release"
	"tofuw/internal/wire"
)

// manifest is modules.json, where init records what it installed. It is read only if a call needs it.
// OpenTofu never prunes it, so it is asked about calls and never listed.
type manifest struct {
	// dir is where init ran, and replacing is set if it is about to replace all that it installed.
	dir, dataDir string
	replacing    bool
	table        *memo.Table
	loaded       bool
	// records is sorted by key.
	records []manifestEntry
}

func (l *Loader) manifest(request Request) *manifest {
	m := &manifest{dir: request.Dir, dataDir: request.DataDir, replacing: request.Replacing, table: l.table}
	if unit := request.unit(); unit != nil && unit.DataDir != "" {
		m.dir, m.dataDir = unit.WorkingCopy, unit.DataDir
	}
	return m
}

type manifestEntry struct {
	Key, Source, Version, Dir string
	// id stands for the source as it was recorded. Source itself loses its secrets.
	// openTofuID is set for a module from Terraform's registry, and is the id of the same one in OpenTofu's.
	id, openTofuID Pattern
}

func (r *manifestEntry) code(c *wire.Coder) {
	wire.String(&r.Key, c)
	wire.String(&r.Source, c)
	wire.String(&r.Version, c)
	wire.String(&r.Dir, c)
	wire.String(&r.id, c)
	wire.String(&r.openTofuID, c)
}

func (m *manifest) code(c *wire.Coder) { wire.Slice(&m.records, c, (*manifestEntry).code) }

// load leaves the manifest empty if the file is missing, broken or past the limits. The calls are then unchecked.
func (m *manifest) load() {
	m.loaded = true
	key := memo.Key{Path: filepath.Join(m.dataDir, "modules", "modules.json"), Question: "manifest"}
	answer, err := m.table.Derive(key, func(contents *memo.Contents) (string, error) {
		if contents.Size > maxManifestSize {
			return "", nil
		}
		data, _, err := contents.Bytes()
		var stored struct{ Modules []manifestEntry }
		if err != nil || bytes.Count(data, []byte(",")) > maxManifestValues || json.Unmarshal(data, &stored) != nil {
			return "", err
		}
		for i := range stored.Modules {
			record := &stored.Modules[i]
			if len(record.Source) > maxPattern {
				record.Source = ""
			}
			if short, isTerraforms := strings.CutPrefix(record.Source, terraformRegistry+"/"); isTerraforms {
				record.openTofuID = sourceID(short)
			}
			record.id = sourceID(record.Source)
			if record.Source != "" && !IsLocalSource(record.Source) {
				record.Source = redact.Address(record.Source)
			}
		}
		slices.SortStableFunc(stored.Modules, func(a, b manifestEntry) int { return strings.Compare(a.Key, b.Key) })
		return wire.Encode((&manifest{records: stored.Modules}).code), nil
	})
	if err != nil || !wire.Decode(answer, m.code) {
		m.records = nil
	}
}

// from returns the records from the first whose key is not below key.
func (m *manifest) from(key string) []manifestEntry {
	i, _ := slices.BinarySearchFunc(m.records, key, func(record manifestEntry, key string) int {
		return strings.Compare(record.Key, key)
	})
	return m.records[i:]
}

// leadsToDownload reports whether a key, which ends in a dot, has a download somewhere below it.
func (m *manifest) leadsToDownload(key string) bool {
	for _, record := range m.from(key) {
		if !strings.HasPrefix(record.Key, key) {
			break
		}
		if !IsLocalSource(record.Source) {
			return true
		}
	}
	return false
}

// record returns what is installed under a key, unless it is about to be replaced.
func (m *manifest) record(key string) (manifestEntry, bool) {
	if m.replacing {
		return manifestEntry{}, false
	}
	if !m.loaded {
		m.load()
	}
	if records := m.from(key); len(records) > 0 && records[0].Key == key && records[0].Dir != "" {
		return records[0], true
	}
	return manifestEntry{}, false
}

// serves reports whether an installed module, whose source has that id, is still the one that a call asks for.
func (r manifestEntry) serves(call Call, id Pattern, installing bool) bool {
	switch sourceKnown := call.Source != computed && call.Source != needsLocals; {
	case sourceKnown && call.Source != id:
		return false
	case !sourceKnown || call.Version == string(computed):
		// Only OpenTofu can evaluate this call, and the result matters only when it installs modules.
		return !installing
	case call.Version == "" || strings.TrimLeft(call.Version, "=v ") == r.Version:
		return true
	}
	version, err := release.Parse(r.Version)
	return err == nil && version.Stable() && call.Versions.Contains(version)
}
