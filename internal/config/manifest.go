package config

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
)

// manifest is modules.json, where init records what it installed. It is read only if a call needs it.
// OpenTofu never prunes it, so it is asked about calls and never listed.
type manifest struct {
	request Request
	records map[string]manifestRecord
	// prefixes holds each key, with a final dot, that has a download somewhere below it.
	prefixes map[string]bool
}

type manifestRecord struct{ Key, Source, Version, Dir string }

func (m *manifest) load() {
	m.records, m.prefixes = map[string]manifestRecord{}, map[string]bool{}
	var stored struct{ Modules []manifestRecord }
	data, err := safefile.Read(filepath.Join(m.request.DataDir, "modules", "modules.json"), syntax.MaxSize)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return
	}
	for _, record := range stored.Modules {
		m.records[record.Key] = record
		if !IsLocalSource(record.Source) {
			for i, r := range record.Key {
				if r == '.' {
					m.prefixes[record.Key[:i+1]] = true
				}
			}
		}
	}
}

func (m *manifest) leadsToDownload(key string) bool { return m.prefixes[key] }

// find returns what is installed for a call, unless it is out of date or about to be replaced.
func (m *manifest) find(key string, call Call, source string, sourceKnown bool) (manifestRecord, bool) {
	if m.request.Replacing {
		return manifestRecord{}, false
	}
	if m.records == nil {
		m.load()
	}
	record, found := m.records[key]
	switch {
	case !found || record.Dir == "", sourceKnown && looseSource(source) != looseSource(record.Source):
		return record, false
	case !sourceKnown || call.Version == string(computed):
		// Only OpenTofu knows what the variables make of the call, and only an install acts on it.
		return record, !m.request.Installing
	case call.Version == "" || strings.TrimLeft(call.Version, "=v ") == record.Version:
		return record, true
	}
	version, err := release.Parse(record.Version)
	return record, err == nil && version.Stable() && call.Versions.Contains(version)
}

// looseSource drops what OpenTofu adds or rewrites when it records a source, so that
// github.com/a/b matches git::https://github.com/a/b.git.
func looseSource(source string) string {
	source, query, _ := strings.Cut(source, "?")
	if _, rest, forced := strings.Cut(source, "::"); forced {
		source = rest
	}
	if _, rest, found := strings.Cut(source, "://"); found {
		source = rest
	}
	parts := strings.FieldsFunc(strings.TrimPrefix(source, "registry.opentofu.org/"), func(r rune) bool { return r == '/' || r == ':' })
	for i, part := range parts {
		parts[i] = strings.TrimSuffix(part, ".git")
	}
	return strings.Join(parts, "/") + "?" + strings.ReplaceAll(query, "%2F", "/")
}
