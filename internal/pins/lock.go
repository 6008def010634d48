package pins

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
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

// monorepoRoot returns the directory at or above dir whose lock file serves all the projects below it, or "" if there is none.
func (f *Finder) monorepoRoot(dir string) string {
	for d := range f.upward(dir) {
		for _, path := range f.miseFiles(d, f.miseSettings(d, dir)) {
			values := f.tomlValues(path, "monorepo_root")
			says := func(key ...string) bool {
				return slices.ContainsFunc(values, func(v tomlValue) bool {
					return slices.Equal(v.key, key) && v.text == "true"
				})
			}
			if isRoot := says("monorepo_root") || says("experimental_monorepo_root"); isRoot && says("monorepo", "lockfile") {
				return d.path
			} else if isRoot {
				return ""
			}
		}
	}
	return ""
}

// lockFiles yields the lock files for one of mise's files that was found in home: the monorepo's, and then its own.
func (f *Finder) lockFiles(config, home string) iter.Seq[string] {
	return func(yield func(string) bool) {
		own := lockPath(config)
		if root := f.monorepoRoot(home); root == "" || yield(filepath.Join(root, filepath.Base(own))) {
			yield(own)
		}
	}
}

// allLockFiles yields the lock files for a version that mise is given in a variable. It reads the outermost first.
func (f *Finder) allLockFiles(start string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, d := range slices.Backward(slices.Collect(f.upward(start))) {
			for _, config := range f.miseFiles(d, f.miseSettings(d, start)) {
				for path := range f.lockFiles(config, d.path) {
					if !yield(path) {
						return
					}
				}
			}
		}
	}
}

// lockEntry is the version that mise's lock file holds for a pin.
type lockEntry struct {
	*document
	values  []tomlValue
	index   int
	version release.Version
}

// findLockEntry returns nil if there is no lock file, or if the pin has moved on from what it holds.
func (f *Finder) findLockEntry(path, tool string, pin resolve.Pin) (found *lockEntry, err error) {
	d, err := f.read(path)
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
		if v.kind != tomlString ||
			!slices.Equal(v.key, []string{"tools", tool, "version"}) && !slices.Equal(v.key, []string{"tools", tool}) {
			continue
		}
		// mise takes the first that fits, but for latest the newest.
		version, err := release.Parse(v.text)
		if err == nil && pin.Admits(version) &&
			(found == nil || pin.Text == "latest" && release.Compare(version, found.version) > 0) {
			found = &lockEntry{d, values, i, version}
		}
	}
	return found, nil
}

// locked makes a pin exact if one of mise's lock files does.
func (f *Finder) locked(pin resolve.Pin, tool string, lockFiles iter.Seq[string]) (resolve.Pin, error) {
	if !pin.Exact.IsZero() || pin.Text == systemPin || isOff(f.Getenv("MISE_LOCKFILE")) {
		return pin, nil
	}
	for path := range lockFiles {
		if entry, err := f.findLockEntry(path, tool, pin); err != nil {
			return resolve.Pin{}, err
		} else if entry != nil {
			return resolve.ParsePin(entry.version.String(), entry.place(entry.values[entry.index].start).String())
		}
	}
	return pin, nil
}

// moveTo rewrites the entry's version, and drops its URLs and checksums.
// They are the old release's, and mise would install that.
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
		case value.statement < copied || value.statement == version.statement ||
			len(value.key) < 3 || !slices.Equal(value.key[:2], tool):
		case value.key[2] != "backend" && value.key[2] != "options":
			text.WriteString(e.text[copied:max(e.boundary(value.statement), copied)])
			copied = len(e.text)
			next := slices.IndexFunc(e.values[i:], func(v tomlValue) bool { return v.statement > value.statement })
			if next >= 0 {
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
