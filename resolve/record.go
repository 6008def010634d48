package resolve

import (
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// recordFile holds one version and a line end, in OpenTofu's data directory.
const recordFile = "tofuw-release"

// Recorded returns the release of the last successful init. A damaged or foreign record gives none.
func Recorded(dataDir string) release.Version {
	const longest = 64
	text, _ := safefile.Read(filepath.Join(dataDir, recordFile), longest)
	v, err := release.Parse(strings.TrimSpace(string(text)))
	if err != nil || !release.Since(release.First).Contains(v) {
		return release.Version{}
	}
	return v
}

// Record notes the release of a successful init.
func Record(dataDir string, v release.Version) error {
	if Recorded(dataDir) == v {
		return nil
	}
	if err := os.MkdirAll(dataDir, 0o755); err != nil {
		return err
	}
	return safefile.Write(filepath.Join(dataDir, recordFile), []byte(v.String()+"\n"))
}
