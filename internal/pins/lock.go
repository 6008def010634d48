package pins

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// lockPath names the lock file that goes with one of mise's files: mise.ci.lock for mise.ci.toml, and mise.lock for most.
func lockPath(config string) string {
	middle := ""
	stem := strings.TrimPrefix(strings.TrimSuffix(filepath.Base(config), ".toml"), ".")
	if first, rest, found := strings.Cut(stem, "."); found && (first == "mise" || first == "config" || rest == "local") {
		middle = "." + rest
	}
	return filepath.Join(miseFolder(config), "mise"+middle+".lock")
}

// lockEntry is the version that mise's lock file holds for a pin.
type lockEntry struct {
	*document
	values  []tomlValue
	index   int
	version release.Version
}

// findLockEntry returns nil if there is no lock file, or if the pin has moved on from what it holds.
func findLockEntry(config, tool string, pin resolve.Pin) (*lockEntry, error) {
	d, err := readDocument(lockPath(config))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot %w\nMake it a readable text file, or write an exact version at %s", err, pin.Place)
	case !strings.Contains(d.text, tool):
		return nil, nil
	}
	values, err := d.parseTOML()
	if err != nil {
		return nil, err
	}
	for i, v := range values {
		if v.kind != tomlString || !slices.Equal(v.key, []string{"tools", tool, "version"}) && !slices.Equal(v.key, []string{"tools", tool}) {
			continue
		}
		if version, err := release.Parse(v.text); err == nil && pin.Admits(version) {
			return &lockEntry{d, values, i, version}, nil
		}
	}
	return nil, nil
}

// lockedPin makes a pin exact if mise's lock file does.
func lockedPin(config, tool string, pin resolve.Pin) (resolve.Pin, error) {
	entry, err := findLockEntry(config, tool, pin)
	if err != nil {
		return resolve.Pin{}, err
	}
	if entry == nil || pin.Text == systemPin {
		return pin, nil
	}
	return resolve.ParsePin(entry.version.String(), entry.place(entry.values[entry.index].start).String())
}

// moveTo rewrites the entry's version, and drops its URLs and checksums. They are the old release's, and mise would install that.
func (e *lockEntry) moveTo(v release.Version) (safefile.Change, error) {
	version := e.values[e.index]
	tool := version.key[:2]
	// The entry reaches from the tool's header before the version to its next header.
	isHeader := func(v tomlValue) bool { return v.kind == tomlHeader && slices.Equal(v.key, tool) }
	first := e.index
	for first > 0 && !isHeader(e.values[first]) {
		first--
	}
	var text strings.Builder
	copied := 0
	for i := first; i < len(e.values) && (i == first || !isHeader(e.values[i])); i++ {
		switch value := e.values[i]; {
		case i == e.index:
			text.WriteString(e.text[copied:version.start] + v.String())
			copied = version.end
		case value.statement < copied || value.statement == version.statement || len(value.key) < 3 || !slices.Equal(value.key[:2], tool):
		case value.key[2] != "backend" && value.key[2] != "options":
			text.WriteString(e.text[copied:max(e.boundary(value.statement), copied)])
			copied = len(e.text)
			if next := slices.IndexFunc(e.values[i:], func(v tomlValue) bool { return v.statement > value.statement }); next >= 0 {
				copied = e.boundary(e.values[i+next].statement)
			}
		}
	}
	return e.change(text.String() + e.text[copied:])
}

// boundary is where the statement at offset starts, with the blank lines before it.
func (e *lockEntry) boundary(offset int) int {
	lineStart := strings.LastIndexByte(e.text[:offset], '\n') + 1
	filled := len(strings.TrimRight(e.text[:lineStart], " \t\r\n"))
	return filled + strings.IndexByte(e.text[filled:lineStart], '\n') + 1
}
