package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"tofuw/internal/release"
)

// Entry is an installed release.
type Entry struct {
	Version release.Version
	Path    string
	Size    int64
	// LastUsed is accurate to a day.
	LastUsed time.Time
}

func (c Cache) entry(v release.Version) (Entry, bool) {
	entry := Entry{Version: v, Path: c.binaryPath(v)}
	binary, err := os.Stat(entry.Path)
	if err != nil {
		return entry, false
	}
	entry.Size = binary.Size()
	if used, err := os.Stat(receiptPath(entry.Path)); err == nil {
		entry.LastUsed = used.ModTime()
	}
	return entry, true
}

// List describes the installed releases, oldest first, and the size of the cached indexes and results.
func (c Cache) List() (entries []Entry, remembered int64) {
	for _, v := range c.versions() {
		if entry, installed := c.entry(v); installed {
			entries = append(entries, entry)
		}
	}
	for _, section := range []Section{Index, Results} {
		for _, info := range c.blobs(section) {
			remembered += info.Size()
		}
	}
	return entries, remembered
}

// Prune removes what was last used before the cutoff, and whatever a killed install left.
// It skips a release that is being installed, and on Windows one that is running.
func (c Cache) Prune(cutoff time.Time) (removed []Entry, freed int64, err error) {
	for _, v := range c.versions() {
		entry, gone, pruneErr := c.pruneRelease(v, cutoff)
		err = errors.Join(err, pruneErr)
		if gone {
			removed = append(removed, entry)
			freed += entry.Size
		}
	}
	for _, section := range []Section{Index, Results} {
		for _, info := range c.blobs(section) {
			if info.ModTime().Before(cutoff) {
				if removeErr := os.Remove(filepath.Join(c.Dir, string(section), info.Name())); removeErr == nil {
					freed += info.Size()
				} else if !errors.Is(removeErr, fs.ErrNotExist) {
					err = errors.Join(err, removeErr)
				}
			}
		}
	}
	if err != nil {
		err = c.writeError(err)
	}
	return removed, freed, err
}

// Remove deletes an installed release, however lately it was used.
func (c Cache) Remove(v release.Version) (Entry, error) {
	entry, gone, err := c.pruneRelease(v, time.Now().AddDate(100, 0, 0))
	if err != nil {
		return entry, c.writeError(err)
	}
	if !gone {
		return entry, fmt.Errorf("OpenTofu %s was not removed, because another process is using it\nTry again later", v)
	}
	return entry, nil
}

func (c Cache) pruneRelease(v release.Version, cutoff time.Time) (entry Entry, gone bool, err error) {
	if entry, installed := c.entry(v); installed && !entry.LastUsed.Before(cutoff) {
		return entry, false, nil
	}
	lock, err := c.lock(v)
	if err != nil {
		return entry, false, err
	}
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return entry, false, err
	}
	// An install may have finished since the first look.
	entry, installed := c.entry(v)
	if installed && !entry.LastUsed.Before(cutoff) {
		return entry, false, nil
	}
	err = removeRelease(entry.Path)
	if err != nil && isHeldOpen(entry.Path) {
		return entry, false, nil
	}
	return entry, installed && err == nil, err
}
