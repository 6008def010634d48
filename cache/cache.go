// Package cache is what tofuw keeps on disk between runs.
//
//	releases/<platform>/<version>/tofu      a verified binary
//	releases/<platform>/<version>/receipt   its size, time and CRC; the file's own time is the last use
//	locks/<platform>-<version>              an OS lock, held while installing or removing
//	index/<hash>                            a mirror's list of releases
//	results/<hash>                          cached results, which only the user who wrote them can read
//	modules/<user>/packages/<digest>/       a remote module's files; the directory's own time is the last use
//	modules/<user>/answers/<hash>           which package a source led to, or why none; the file's time is when it was asked
//	modules/<user>/locks/, partial/         an OS lock for each source, and the package that its holder is adding
//
// Reading never fails: whatever is missing, damaged or not ours to read is a miss.
package cache

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Cache is a cache directory, seen from one platform. With an empty Dir it holds nothing and takes nothing.
type Cache struct {
	Dir      string
	Platform release.Platform
}

const (
	receiptName = "receipt"
	day         = 24 * time.Hour
	// The umask decides whether the group may write. Others never may.
	dirMode, fileMode = 0o775, 0o664
)

func (c Cache) releasesDir() string { return filepath.Join(c.Dir, "releases", c.Platform.String()) }

func (c Cache) binaryPath(v release.Version) string {
	return filepath.Join(c.releasesDir(), v.String(), c.Platform.Executable("tofu"))
}

func receiptPath(binary string) string { return filepath.Join(filepath.Dir(binary), receiptName) }

// receipt detects damage, but not an attack: whoever can write the binary can write this too.
type receipt struct {
	size, modified int64
	crc            uint32
}

const receiptFormat = "%d %d %x\n"

// parseReceipt avoids fmt.Sscanf, because loading that code would slow every start.
func parseReceipt(text string) (receipt, bool) {
	fields := strings.Fields(text)
	if len(fields) != 3 {
		return receipt{}, false
	}
	size, sizeErr := strconv.ParseInt(fields[0], 10, 64)
	modified, modifiedErr := strconv.ParseInt(fields[1], 10, 64)
	crc, crcErr := strconv.ParseUint(fields[2], 16, 32)
	return receipt{size, modified, uint32(crc)}, errors.Join(sizeErr, modifiedErr, crcErr) == nil
}

// Binary returns the path of an installed release that is still as it was installed, and notes its use.
func (c Cache) Binary(v release.Version) (string, bool) {
	if c.Dir == "" {
		return "", false
	}
	path := c.binaryPath(v)
	info, err := os.Stat(path)
	if err != nil || c.Platform.OS != "windows" && info.Mode()&0o111 == 0 {
		return "", false
	}
	text, _ := safefile.Read(receiptPath(path), 128)
	want, ok := parseReceipt(string(text))
	if !ok || want.size != info.Size() {
		return "", false
	}
	if info.ModTime().Unix() != want.modified {
		// The time differs if the binary was overwritten, but also if the cache was copied. The checksum tells which.
		if crc, err := checksum(path); err != nil || crc != want.crc {
			return "", false
		}
		_ = os.Chtimes(path, time.Time{}, time.Unix(want.modified, 0)) // A read-only cache is checked again next time.
	}
	if used, err := os.Stat(receiptPath(path)); err == nil && time.Since(used.ModTime()) > day {
		noteUse(receiptPath(path), text)
	}
	return path, true
}

// noteUse updates a receipt's time by writing the same text again, since only a file's owner may set the time directly.
// A failure is ignored, because only prune reads that time.
func noteUse(path string, text []byte) {
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		_, _ = file.Write(text)
		_ = file.Close()
	}
}

func checksum(path string) (uint32, error) {
	hash := crc32.NewIEEE()
	err := safefile.Hash(hash, path)
	return hash.Sum32(), err
}

func (c Cache) versions() []release.Version {
	if c.Dir == "" {
		return nil
	}
	var versions []release.Version
	entries, _ := os.ReadDir(c.releasesDir())
	for _, entry := range entries {
		if v, err := release.Parse(entry.Name()); err == nil && v.String() == entry.Name() {
			versions = append(versions, v)
		}
	}
	return release.Sorted(versions)
}

// Installed lists the releases that have a binary, oldest first.
func (c Cache) Installed() []release.Version {
	var installed []release.Version
	for _, v := range c.versions() {
		if _, err := os.Stat(c.binaryPath(v)); err == nil {
			installed = append(installed, v)
		}
	}
	return installed
}

func (c Cache) lock(v release.Version) (*flock.Flock, error) {
	dir := filepath.Join(c.Dir, "locks")
	path := filepath.Join(dir, c.Platform.String()+"-"+v.String())
	return flock.New(path, flock.SetPermissions(fileMode)), os.MkdirAll(dir, dirMode)
}

var errNoCache = errors.New("there is no cache directory, because HOME is not set\nSet TOFUW_CACHE_DIR")

// Fetcher writes a verified binary to a file. It may use the file's directory for scratch.
type Fetcher func(ctx context.Context, binary *os.File) error

// Install makes sure that a release is in the cache. One process fetches it while the others wait.
func (c Cache) Install(ctx context.Context, v release.Version, fetch Fetcher) (string, error) {
	if c.Dir == "" {
		return "", errNoCache
	}
	lock, err := c.lock(v)
	if err == nil {
		_, err = lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	defer lock.Close()
	// Another process may have been first. A cache that cannot be locked may hold the release too.
	if path, ok := c.Binary(v); ok {
		return path, nil
	}
	if err != nil {
		return "", c.writeError(err)
	}

	// This process holds the lock, so any files here are damaged or were left by a process that died.
	path := c.binaryPath(v)
	dir := filepath.Dir(path)
	if err := errors.Join(removeRelease(path), os.MkdirAll(dir, dirMode)); err != nil {
		return "", c.writeError(err)
	}
	if err := place(ctx, path, fetch); err != nil {
		_ = os.RemoveAll(dir) // The next install would do it too.
		if pathError, ok := errors.AsType[*os.PathError](err); ok && filepath.Dir(pathError.Path) == dir {
			err = c.writeError(pathError)
		}
		return "", err
	}
	return path, nil
}

// removeRelease removes the binary first, and stops if that fails: a binary that has to stay must keep its receipt.
func removeRelease(binary string) error {
	for _, path := range []string{binary, receiptPath(binary), filepath.Dir(binary)} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}

// place makes the binary appear last, by a rename, so that its existence means "complete".
func place(ctx context.Context, path string, fetch Fetcher) error {
	partial, err := os.OpenFile(path+".partial", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer partial.Close()
	if err := fetch(ctx, partial); err != nil {
		return err
	}
	synced := make(chan error, 1)
	go func() { synced <- partial.Sync() }()
	crc, crcErr := checksum(partial.Name())
	if err := errors.Join(<-synced, crcErr, partial.Close(), os.Chmod(partial.Name(), 0o755)); err != nil {
		return err
	}
	info, err := os.Stat(partial.Name())
	if err != nil {
		return err
	}
	// The time is set back, so that even a write within the same second changes it.
	modified := info.ModTime().Add(-time.Minute)
	if err := os.Chtimes(partial.Name(), time.Time{}, modified); err != nil {
		return err
	}
	if err := os.WriteFile(receiptPath(path), fmt.Appendf(nil, receiptFormat, info.Size(), modified.Unix(), crc), fileMode); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

func (c Cache) writeError(err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("cannot write to the cache %s: %w\nMake it writable, free some space, or set TOFUW_CACHE_DIR", c.Dir, err)
}
