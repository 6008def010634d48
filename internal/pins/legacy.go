package pins

import (
	"os"
	"path/filepath"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/terragrunt"
	"tofuw/resolve"
)

// HiddenByTerragrunt reports whether dir is a copy whose unit cannot be found.
func HiddenByTerragrunt(dir string) bool {
	working, isCopy := (&terragrunt.Reader{Getenv: os.Getenv}).CopyAt(dir)
	return isCopy && working.Unit == ""
}

// WritePin makes dir's pin file name v. Comments in an existing file stay.
func WritePin(dir string, v release.Version) (path string, err error) {
	path = filepath.Join(dir, VersionFile)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return path, safefile.Write(path, Create(dir, v).After)
	}
	changes, err := Edit(resolve.Pin{File: path}, v)
	for _, change := range changes {
		err = change.Apply()
	}
	return path, err
}
