package pins

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Create works out a new version file in dir. It writes nothing.
func Create(dir string, v release.Version) safefile.Change {
	return safefile.Change{Path: filepath.Join(dir, VersionFile), After: []byte(v.String() + "\n")}
}

// Edit works out the changes that make the pin in found.Pin.File name v, and that keep every other byte. It writes nothing.
// There are none if the pin names v already. Apply them in order: then a run that is cut short can be repeated.
func (f *Finder) Edit(found Found, v release.Version) ([]safefile.Change, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	pin := found.Pin
	if pin.File == "" {
		return nil, fmt.Errorf("%s is not a file that tofuw can edit\nSet it to %s yourself", pin.Place, v)
	}
	d, err := f.read(pin.File)
	if err != nil {
		return nil, fmt.Errorf("cannot %w", err)
	}
	r, _, err := d.request()
	if r == nil || r.isForeign {
		return nil, cmp.Or(err,
			fmt.Errorf("%s has no pin that tofuw can edit\nWrite %s there yourself", filepath.ToSlash(pin.File), v))
	}
	old, err := parseToolVersion(r.text, d.place(r.start).String())
	// A link in a checkout can lead to any file, so only one that reads as a pin is written through.
	if info, statErr := os.Lstat(pin.File); err != nil && (statErr != nil || info.Mode()&fs.ModeSymlink != 0) {
		return nil, fmt.Errorf("%s is a link to a file that has no pin\nDelete the link", filepath.ToSlash(pin.File))
	}
	if old.Exact == v {
		return nil, nil
	}
	var changes []safefile.Change
	// An entry in a monorepo's lock file may serve other projects, and an exact version does without one.
	if r.lockedAs != "" && f.monorepoRoot(found.Home) == "" {
		entry, err := f.findLockEntry(lockPath(pin.File), r.lockedAs, old)
		if err == nil && entry != nil && entry.version != v {
			changes = make([]safefile.Change, 1)
			changes[0], err = entry.moveTo(v)
		}
		if err != nil {
			return nil, err
		}
	}
	replacement := v.String()
	if r.span == (span{}) { // The file holds at most comments.
		replacement += "\n"
		if strings.Contains(d.text, "\r\n") {
			replacement = v.String() + "\r\n"
		}
	}
	change, err := d.change(d.text[:r.start] + replacement + d.text[r.end:])
	return append(changes, change), err
}
