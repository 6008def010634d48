package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"tofuw/internal/safefile"
)

// Answer is what came of asking for a remote module's package. It holds no credential.
type Answer struct {
	// Package names the directory of its files. Link takes its place for a package that is a local directory.
	Package string `json:"package,omitempty"`
	Link    string `json:"link,omitempty"`
	// Within is the directory in the package that a registry named.
	Within  string `json:"within,omitempty"`
	Source  string `json:"source"`
	Version string `json:"version,omitempty"`
	// Failure says why the last request failed. Absent is set if a registry said that it has no such package.
	Failure string `json:"failure,omitempty"`
	Absent  bool   `json:"absent,omitempty"`
	// Fetched is set if an earlier package was kept after a failure, and is when that was fetched.
	Fetched time.Time `json:"fetched,omitzero"`
	// Asked is the time of the answer's file.
	Asked time.Time `json:"-"`
}

// The directories of the module cache.
const answers, packages, partials, moduleLocks = "answers", "packages", "partial", "locks"

// A team's private modules are not for every member of a group that shares the cache.
const privateDirMode, privateFileMode = 0o700, 0o600

func (c Cache) modulesPath(elements ...string) string {
	return filepath.Join(c.Dir, "modules", strconv.Itoa(os.Geteuid()), filepath.Join(elements...))
}

// Answer returns the last answer under a key, with the directory that holds its package, and notes the package's use.
// An answer whose package has gone is a miss.
func (c Cache) Answer(key string) (answer Answer, dir string, found bool) {
	answer, found = c.readAnswer(key)
	if !found || answer.Package == "" {
		return answer, answer.Link, found
	}
	dir = c.modulesPath(packages, answer.Package)
	info, err := os.Stat(dir)
	if err != nil {
		return Answer{}, "", false
	}
	if time.Since(info.ModTime()) > day {
		_ = os.Chtimes(dir, time.Time{}, time.Now()) // Only prune reads that time.
	}
	return answer, dir, true
}

func (c Cache) readAnswer(key string) (answer Answer, found bool) {
	path := c.modulesPath(answers, key)
	info, err := os.Stat(path)
	if c.Dir == "" || err != nil {
		return answer, false
	}
	if data, err := safefile.Read(path, 64<<10); err != nil || json.Unmarshal(data, &answer) != nil {
		return Answer{}, false
	}
	answer.Asked = info.ModTime()
	return answer, true
}

// PackageLock is the right to store the packages and answers of one address.
type PackageLock struct {
	cache Cache
	id    string
	lock  *flock.Flock
}

func (c Cache) packageLock(id string) *flock.Flock {
	return flock.New(c.modulesPath(moduleLocks, id), flock.SetPermissions(privateFileMode))
}

// LockPackage waits until no other process is fetching from the address with that id.
func (c Cache) LockPackage(ctx context.Context, id string) (PackageLock, error) {
	if c.Dir == "" {
		return PackageLock{}, errNoCache
	}
	held := PackageLock{c, id, c.packageLock(id)}
	err := os.MkdirAll(filepath.Dir(c.modulesPath()), dirMode)
	for _, dir := range []string{answers, packages, partials, moduleLocks} {
		if err == nil {
			err = os.MkdirAll(c.modulesPath(dir), privateDirMode)
		}
	}
	if err == nil {
		_, err = held.lock.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return held, c.writeError(err)
	}
	return held, nil
}

// Unlock lets the next process in.
func (l PackageLock) Unlock() { _ = l.lock.Close() }

// AddPackage has fill write a package's files, and makes them appear by a rename. fill returns a digest of them, which
// becomes the package's name. So a package never changes under a reader, and one that is fetched again is kept once.
func (l PackageLock) AddPackage(fill func(dir string) (string, error)) (string, error) {
	partial := l.cache.modulesPath(partials, l.id)
	defer os.RemoveAll(partial)
	// This process holds the lock, so any files here were left by a process that died.
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, privateDirMode)); err != nil {
		return "", l.cache.writeError(err)
	}
	name, err := fill(partial)
	if dir := l.cache.modulesPath(packages, name); err == nil && os.Chtimes(dir, time.Time{}, time.Now()) != nil {
		err = os.Rename(partial, dir)
		if safefile.IsDir(dir) {
			err = nil // The same files may have just come from another address.
		}
	}
	if err != nil {
		return "", l.cache.writeError(err)
	}
	return name, nil
}

// SetAnswer replaces the answer under a key, atomically.
func (l PackageLock) SetAnswer(key string, answer Answer) error {
	data, _ := json.Marshal(answer) // It has only strings.
	if err := safefile.Write(l.cache.modulesPath(answers, key), data); err != nil {
		return l.cache.writeError(err)
	}
	return nil
}

// Module is a package in the module cache.
type Module struct {
	Source, Version, Path string
	Size                  int64
	// LastUsed is accurate to a day.
	LastUsed time.Time
}

func (c Cache) namesIn(dir string) (names []string) {
	if c.Dir == "" {
		return nil
	}
	entries, _ := os.ReadDir(c.modulesPath(dir))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Modules lists the packages. One that a newer copy has replaced has no source.
func (c Cache) Modules() (modules []Module) {
	about := map[string]Answer{}
	for _, key := range c.namesIn(answers) {
		answer, _ := c.readAnswer(key)
		about[answer.Package] = answer
	}
	for _, name := range c.namesIn(packages) {
		path := c.modulesPath(packages, name)
		if info, err := os.Stat(path); err == nil {
			modules = append(modules, Module{about[name].Source, about[name].Version, path, DiskUse(path), info.ModTime()})
		}
	}
	slices.SortFunc(modules, func(a, b Module) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Version, b.Version))
	})
	return modules
}

// DiskUse adds up the files at and below a path. Each counts for at least a block, so that a great many empty ones weigh too.
func DiskUse(path string) (size int64) {
	const block = 4096
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += max(info.Size(), block)
			}
		}
		return nil
	})
	return size
}

// PruneModules removes the packages that were last used before the cutoff, their answers, and whatever a killed fetch left.
func (c Cache) PruneModules(cutoff time.Time) (removed []Module, err error) {
	for _, module := range c.Modules() {
		if !module.LastUsed.Before(cutoff) {
			continue
		}
		// It is renamed first, so that an interrupted prune cannot leave half a package in use.
		leaving := c.modulesPath(partials, "pruned-"+filepath.Base(module.Path))
		moveErr := errors.Join(os.RemoveAll(leaving),
			os.MkdirAll(c.modulesPath(partials), privateDirMode), os.Rename(module.Path, leaving))
		if moveErr == nil {
			removed = append(removed, module)
		} else if !errors.Is(moveErr, fs.ErrNotExist) {
			err = errors.Join(err, moveErr)
		}
	}
	for _, id := range c.namesIn(partials) {
		// A fetch that is under way holds the lock. No file means that none has ever taken it.
		lock := flock.New(c.modulesPath(moduleLocks, id), flock.SetFlag(os.O_RDWR))
		if locked, lockErr := lock.TryLock(); locked || errors.Is(lockErr, fs.ErrNotExist) {
			err = errors.Join(err, os.RemoveAll(c.modulesPath(partials, id)))
		}
		_ = lock.Close()
	}
	for _, key := range c.namesIn(answers) {
		answer, _ := c.readAnswer(key)
		if answer.Package == "" && answer.Asked.Before(cutoff) ||
			answer.Package != "" && !safefile.IsDir(c.modulesPath(packages, answer.Package)) {
			err = errors.Join(err, os.RemoveAll(c.modulesPath(answers, key)))
		}
	}
	if err != nil {
		err = c.writeError(err)
	}
	return removed, err
}
