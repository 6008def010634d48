package modcache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyPackage copies a download, and returns a digest of its files and its name. It leaves out what git and Mercurial
// keep for themselves, which has the address with its credentials.
func copyPackage(from, to, name string) (string, error) {
	digest, buffer := sha256.New(), make([]byte, 64<<10)
	fmt.Fprintln(digest, name)
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == from {
			return err
		}
		if entry.Name() == ".git" || entry.Name() == ".hg" {
			if entry.IsDir() {
				return filepath.SkipDir
			}
			return nil
		}
		target := to + path[len(from):]
		fmt.Fprintf(digest, "\x00%q %v\n", path[len(from):], entry.Type())
		switch entry.Type() {
		case fs.ModeDir:
			return os.Mkdir(target, 0o700)
		case fs.ModeSymlink:
			link, err := os.Readlink(path)
			fmt.Fprint(digest, link)
			return errors.Join(err, os.Symlink(link, target))
		case 0:
			return copyFile(path, target, digest, buffer)
		}
		return nil
	})
	return hex.EncodeToString(digest.Sum(nil)[:16]), err
}

func copyFile(from, to string, digest io.Writer, buffer []byte) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	size, err := io.CopyBuffer(io.MultiWriter(target), io.TeeReader(source, digest), buffer)
	fmt.Fprint(digest, "\x00", size)
	return errors.Join(err, target.Close())
}
