package pins

import (
	"fmt"
	"path/filepath"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// Create works out a new version file in dir. It writes nothing.
func Create(dir string, v release.Version) safefile.Change {
	return safefile.Change{Path: filepath.Join(dir, VersionFile), After: []byte(v.String() + "\n")}
}

// Edit works out the changes that make a pin in a file name v. It writes nothing.
func Edit(pin resolve.Pin, v release.Version) ([]safefile.Change, error) {
	return nil, fmt.Errorf("%s: tofuw cannot edit this pin\nWrite %s there", pin.Place, v)
}
