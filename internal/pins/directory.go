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
	// asked has the answers that the listing could not give.
	asked   map[string]bool
	folders tree
	here    *local
	// hasEnvironments is the answer of mayHaveEnvironments, once that is known.
	hasEnvironments *bool
	// lacksForeignPin spares the roots below this directory a second search for another tool's pin.
	lacksForeignPin bool
}

// local is what the pin files of one directory say.
type local struct {
	settings   miseSettings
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
	exists, isKnown := d.asked[name]
	if !isKnown {
		exists = safefile.Exists(filepath.Join(d.path, name))
		if d.asked == nil {
			d.asked = map[string]bool{}
		}
		d.asked[name] = exists
	}
	return exists
}

func (d *directory) first(names []string) (string, bool) {
	if i := slices.IndexFunc(names, d.has); i >= 0 {
		return filepath.Join(d.path, names[i]), true
	}
	return "", false
}

// pinsIn reads the three kinds of pin file, for a search that began in start. The first that names OpenTofu wins.
func (f *Finder) pinsIn(d *directory, start string) *local {
	// The answer depends on start only through mise's settings, so it is reused while those are the same.
	settings := f.miseSettings(d, start)
	if d.here != nil && d.here.settings == settings {
		return d.here
	}
	d.here = &local{settings: settings}
	own := filepath.Join(d.path, VersionFile)
	if d.has(VersionFile) || len(f.planned) > 0 && f.planned[safefile.Physical(own)] != nil {
		d.here.add(f.readPin(own, d.path))
	}
	for _, paths := range [][]string{f.miseFiles(d, settings), f.toolVersionsFiles(d, settings)} {
		// Files of one kind override one another on purpose, so only the first that names OpenTofu counts.
		for _, path := range paths {
			if d.here.add(f.readPin(path, d.path)) {
				break
			}
		}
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
