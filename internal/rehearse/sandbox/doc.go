// Package sandbox fills the private folder of a rehearsal: with copies of the user's files,
// and with the providers and clones that its plans share.
package sandbox

import "path/filepath"

// Physical makes a path absolute, and resolves its links.
func Physical(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
