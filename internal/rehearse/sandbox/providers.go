package sandbox

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"tofuw/internal/privatedir"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/internal/syntax"
	"tofuw/lockfile"
)

// Providers sees to it that a run downloads each provider once. Before 1.10, two inits cannot share a plugin cache,
// so each has its own, with links to the packages that earlier ones have finished.
type Providers struct {
	folder *privatedir.Folder
	// index is the shared path of the packages.
	index string
	// foreignHost is the other product's registry, whose entries in a lock file are mostly not for this one.
	foreignHost string
}

// NewProviders returns the providers that are shared by programs of one product and one CLI configuration.
// So no program is given a package that it could not have downloaded itself.
func NewProviders(f *privatedir.Folder, foreignHost, cliConfiguration string) Providers {
	return Providers{f, f.Shared("providers", foreignHost, cliConfiguration), foreignHost}
}

// packages is keyed by the package's path within a cache.
type packages map[string]providerPackage

// providerPackage holds only what is known of the package itself, so that no hash passes between roots' lock files.
type providerPackage struct {
	Dir string
	// Contents is the h1: hash of the directory.
	Contents string
	// Archives has the zh: hash of the archive that it came from, among others. It is empty if that is not known.
	Archives []string
}

// meets reports whether init would accept a download of the package, given a lock file's hashes.
func (p providerPackage) meets(hashes []string) bool {
	isMissing := func(hash string) bool { return !slices.Contains(hashes, hash) }
	return len(hashes) == 0 || !isMissing(p.Contents) || len(p.Archives) > 0 && !slices.ContainsFunc(p.Archives, isMissing)
}

func packagePath(address string, entry lockfile.Locked) string {
	return filepath.Join(address, entry.Version, release.Host().String())
}

// Install writes dir's lock file, has init run there with a plugin cache, and returns the versions that init chose.
// needsNone says that the configuration is known to use no provider.
func (s Providers) Install(
	ctx context.Context, dir string, wanted LockEntries, needsNone bool, init func(env ...string) error,
) (LockEntries, error) {
	cached, _, err := Load[packages](s.index)
	downloads := !needsNone && !s.hasAll(cached, wanted)
	if downloads && err == nil {
		// One init downloads at a time, since the next most likely wants the same.
		var unlock func()
		unlock, err = privatedir.Lock(ctx, s.index, 1)
		if err != nil {
			return nil, err
		}
		defer unlock()
		cached, _, err = Load[packages](s.index)
		downloads = !s.hasAll(cached, wanted)
		if !downloads {
			unlock()
		}
	}
	cache, cacheErr := s.folder.MakeDir()
	if err := errors.Join(err, cacheErr); err != nil {
		return nil, err
	}
	lockFile := filepath.Join(dir, lockfile.Name)
	completed, err := cached.lend(cache, wanted)
	if err == nil {
		err = safefile.Write(lockFile, completed.Text())
	}
	if err == nil {
		// The second variable lets the cache serve a provider that has no hashes. One that has them is still checked.
		err = init("TF_PLUGIN_CACHE_DIR="+cache, "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1")
	}
	if err != nil {
		return nil, err
	}
	text, err := safefile.Read(lockFile, syntax.MaxSize)
	chosen, parseErr := ParseLockEntries(text)
	if err := errors.Join(err, parseErr); err != nil || !downloads {
		return chosen, err
	}
	return chosen, Store(s.index, cached.with(cache, wanted, chosen))
}

// hasAll reports whether a program will find its providers here. With no locked versions, that is not known.
func (s Providers) hasAll(cached packages, wanted LockEntries) bool {
	own := 0
	for address, entry := range wanted {
		if strings.HasPrefix(address, s.foreignHost+"/") {
			continue
		}
		if p, isCached := cached[packagePath(address, entry)]; !isCached || !p.meets(entry.Hashes) {
			return false
		}
		own++
	}
	return own > 0
}

// lend links the packages into a cache, and returns the lock entries to use with it. A lock file from another platform
// has only the hash of a package's archive, which is gone. So it gains the hash of the contents, as after a download.
func (p packages) lend(cache string, wanted LockEntries) (LockEntries, error) {
	lent, wanted := maps.Clone(p), maps.Clone(wanted)
	for address, entry := range wanted {
		path := packagePath(address, entry)
		switch cached := lent[path]; {
		case !cached.meets(entry.Hashes):
			delete(lent, path) // Only a download can tell whether it is the same package.
		case len(entry.Hashes) > 0 && !slices.Contains(entry.Hashes, cached.Contents):
			entry.Hashes = slices.Concat(entry.Hashes, []string{cached.Contents})
			wanted[address] = entry
		}
	}
	for path, cached := range lent {
		path = filepath.Join(cache, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := Link(cached.Dir, path); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// with adds the packages that an init has downloaded to its cache.
// wanted is the lock file before that init, and chosen the one after it.
func (p packages) with(cache string, wanted, chosen LockEntries) packages {
	all := packages{}
	maps.Copy(all, p)
	for address, entry := range chosen {
		path := packagePath(address, entry)
		dir, err := filepath.EvalSymlinks(filepath.Join(cache, path))
		// A mirror's unpacked package is only linked, so it may be the same directory again.
		if err != nil || all[path].Dir == dir {
			continue
		}
		contents, err := dirhash.HashDir(dir, "", dirhash.Hash1)
		if err != nil {
			continue // The next init gets its own.
		}
		added := providerPackage{Dir: dir, Contents: contents}
		switch given := wanted[address]; {
		case given.Version != entry.Version || len(given.Hashes) == 0:
			added.Archives = archiveHashes(entry.Hashes) // They all come from the package's source.
		case !slices.Contains(given.Hashes, contents):
			added.Archives = archiveHashes(given.Hashes) // init accepted the package by one of them.
		}
		all[path] = added
	}
	return all
}

func archiveHashes(hashes []string) []string {
	return slices.DeleteFunc(slices.Clone(hashes), func(hash string) bool { return !strings.HasPrefix(hash, "zh:") })
}
