package pins

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// maxListed is the size from which listing a directory costs more than asking for each name that matters.
const maxListed = 128

// directory is one level of the search. One listing answers for the twenty names that may matter in it.
type directory struct {
	path     string
	names    []string
	isListed bool
	here     *local
}

// local is what the pin files of one directory say.
type local struct {
	pin        resolve.Pin
	err        error
	losers     []resolve.Pin
	unfollowed []Remark
}

func list(path string) *directory {
	d := &directory{path: path}
	file, err := openDir(path)
	if err != nil {
		return d
	}
	defer file.Close()
	d.names, err = file.Readdirnames(maxListed)
	d.isListed = len(d.names) < maxListed && (err == nil || errors.Is(err, io.EOF))
	return d
}

// has reports whether there is something of that name. Where the case differs, the file system decides.
func (d *directory) has(name string) bool {
	if d.isListed {
		if slices.Contains(d.names, name) {
			return true
		}
		if !slices.ContainsFunc(d.names, func(other string) bool { return strings.EqualFold(name, other) }) {
			return false
		}
	}
	return safefile.Exists(filepath.Join(d.path, name))
}

func (d *directory) first(names []string) (string, bool) {
	if i := slices.IndexFunc(names, d.has); i >= 0 {
		return filepath.Join(d.path, names[i]), true
	}
	return "", false
}

// pins reads the three kinds of pin file. The first that names OpenTofu wins.
func (d *directory) pins(getenv func(string) string) *local {
	if d.here != nil {
		return d.here
	}
	d.here = &local{}
	if d.has(VersionFile) {
		d.here.add(readPin(filepath.Join(d.path, VersionFile), getenv))
	}
	for _, path := range miseFiles(d, getenv) {
		// mise's files override one another on purpose, so only the first that speaks counts.
		if d.here.add(readPin(path, getenv)) {
			break
		}
	}
	if d.has(toolVersions) {
		d.here.add(readPin(filepath.Join(d.path, toolVersions), getenv))
	}
	return d.here
}

// add takes in one file, and reports whether it names OpenTofu.
func (l *local) add(pin resolve.Pin, unfollowed []Remark, err error) bool {
	switch {
	case l.err != nil:
	case l.pin.IsZero():
		l.pin, l.err, l.unfollowed = pin, err, append(l.unfollowed, unfollowed...)
	case !pin.IsZero():
		if wins, err := l.pin.Among(release.BuiltIn()); err == nil && !pin.Admits(wins) {
			l.losers = append(l.losers, pin)
		}
	}
	return err != nil || !pin.IsZero()
}
