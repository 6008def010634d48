// Package modcache fetches remote modules ahead of init, so that they can be checked, and finds them again.
//
// OpenTofu itself does each download, in a private directory, so every source, credential and CLI setting works as it
// will at init. Only the package's files are kept, in the cache.
package modcache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-version"
	"golang.org/x/sync/errgroup"

	"tofuw/cache"
	"tofuw/internal/catalog"
	"tofuw/internal/cliconfig"
	"tofuw/internal/config"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/privatedir"
	"tofuw/internal/redact"
)

const (
	// lifetime is how long an answer holds for what can move: a branch, a tag, a range of versions or a plain URL.
	lifetime = time.Hour
	atOnce   = 6
)

// Modules is the module cache. It is a config.ModuleCache.
type Modules struct {
	Cache cache.Cache
	// abandoned has the packages that this run meant to fetch and could not, by key. The cache may not be writable then.
	abandoned map[string]cache.Answer
}

// New reads nothing yet.
func New(c cache.Cache) Modules { return Modules{c, map[string]cache.Answer{}} }

// Find returns the last answer for a package, however old. It makes no request.
func (s Modules) Find(p config.Package) config.CachedPackage {
	key := keyOf(p)
	answer, dir, _ := s.Cache.Answer(key)
	if failed, found := s.abandoned[key]; found {
		answer = failed
	}
	if answer.Failure != "" && dir != "" {
		answer.Failure += " (its copy of " + answer.Fetched.Format(time.DateOnly) + " was checked instead)"
	}
	return config.CachedPackage{
		Top: dir, Within: answer.Within, InPlace: answer.Link != "",
		Source: answer.Source, Version: answer.Version, Failure: answer.Failure, Absent: answer.Absent,
	}
}

// Abandon makes cause the answer, for this run, to each package that is still due.
func (s Modules) Abandon(wanted []Wanted, cause error) {
	for _, w := range wanted {
		for _, constraint := range s.Due(w).Versions {
			s.abandoned[w.key(constraint)] = s.afterFailure(w, constraint, finding.Sentences(cause))
		}
	}
}

// afterFailure keeps an earlier copy, if there is one. Its findings probably still apply, and an outage must not hide them.
func (s Modules) afterFailure(w Wanted, constraint, failure string) cache.Answer {
	answer, dir, _ := s.Cache.Answer(w.key(constraint))
	if dir == "" {
		answer = w.answer()
	}
	answer.Failure, answer.Fetched = failure, cmp.Or(answer.Fetched, answer.Asked)
	return answer
}

func keyOf(p config.Package) string {
	sum := sha256.Sum256([]byte(p.ID + "\x00" + cmp.Or(exactVersion(p.Version), p.Version)))
	return hex.EncodeToString(sum[:16])
}

// exactVersion returns the one version that a constraint names, or "".
func exactVersion(constraint string) string {
	if v, err := version.NewVersion(strings.TrimSpace(strings.TrimLeft(constraint, "= "))); err == nil {
		return v.String()
	}
	return ""
}

// Wanted is a package's address, and each constraint under which it is called. A call with no version has "".
type Wanted struct {
	config.Source
	Versions []string
}

// parameter returns a value from the address's query.
func (w Wanted) parameter(name string) string {
	_, query, _ := strings.Cut(w.Package, "?")
	values, _ := url.ParseQuery(query) // OpenTofu refuses a query that does not parse.
	return values.Get(name)
}

func (w Wanted) key(constraint string) string {
	return keyOf(config.Package{ID: w.ID(), Version: constraint})
}

// answer starts an answer with what can be said of the address and gives nothing away.
func (w Wanted) answer() cache.Answer {
	return cache.Answer{Source: w.Public(), Version: redact.Revision(w.String())}
}

// canMove reports whether the same request may bring other files later.
func (w Wanted) canMove(constraint string) bool {
	ref := w.parameter("ref")
	_, notHex := hex.DecodeString(ref)
	isCommit := strings.HasPrefix(w.Package, "git::") && notHex == nil && (len(ref) == 40 || len(ref) == 64)
	isDigest := strings.HasPrefix(w.Package, "oci://") && w.parameter("digest") != ""
	return !isCommit && !isDigest && (!w.Registry || exactVersion(constraint) == "")
}

// Due returns w with only the versions that have to be asked for. A failure is always asked about again.
func (s Modules) Due(w Wanted) Wanted {
	due := Wanted{Source: w.Source}
	for _, constraint := range w.Versions {
		answer, dir, _ := s.Cache.Answer(w.key(constraint))
		// A file server's clock may be a little ahead.
		age := time.Since(answer.Asked)
		isOld := age > lifetime || age < -time.Minute
		if dir == "" || answer.Failure != "" || isOld && w.canMove(constraint) {
			due.Versions = append(due.Versions, constraint)
		}
	}
	return due
}

// Fetcher fills a module cache.
type Fetcher struct {
	Modules
	// Binary is an OpenTofu, and Variables the environment that holds the user's credentials.
	Binary    string
	Variables environ.Variables
	Observer  catalog.Observer
	// Registry is how long OpenTofu waits for a registry.
	Registry cliconfig.RegistryLimits
	// Published lists the versions of a registry's module.
	Published func(ctx context.Context, address string) ([]string, error)

	// folder takes the downloads, which have the addresses' credentials. It is not in the cache, which CI jobs upload.
	folder *privatedir.Folder
	// Tests set these in place of the stated limits.
	maxSize  int64
	patience time.Duration
}

// Fetch gets packages, several at a time. A failure becomes that package's answer.
// An error means that the module cache cannot be written.
func (f Fetcher) Fetch(ctx context.Context, wanted []Wanted) (err error) {
	f.folder, err = privatedir.New()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, f.folder.Remove()) }()
	f.maxSize = cmp.Or(f.maxSize, maxSize)
	f.patience = cmp.Or(f.patience, patienceFor(f.Registry))
	var done atomic.Int64
	progress := func(n int64) {
		f.Observer.Progress(fmt.Sprintf("fetching modules, %d of %d", n, len(wanted)), n, int64(len(wanted)))
	}
	progress(0)
	defer f.Observer.ProgressEnds()
	var workers errgroup.Group
	workers.SetLimit(atOnce)
	for _, w := range wanted {
		workers.Go(func() error {
			defer func() { progress(done.Add(1)) }()
			return f.fetch(ctx, w)
		})
	}
	return workers.Wait()
}

func (f Fetcher) fetch(ctx context.Context, w Wanted) error {
	lock, err := f.Cache.LockPackage(ctx, w.ID())
	if err != nil {
		return err
	}
	defer lock.Unlock()
	// Another process may have fetched it in the meantime.
	w = f.reuse(ctx, lock, f.Due(w))
	if len(w.Versions) == 0 {
		return nil
	}
	f.Observer.Debugf("fetching %s, for %d version constraints", w.answer().Source, len(w.Versions))
	return f.download(ctx, w, func(constraint string, got outcome) error { return f.keep(lock, w, constraint, got) })
}

// reuse answers each range that comes to a version which the module cache has, and returns what is left to download.
// After any failure, the range is left for OpenTofu, which will give the reason.
func (f Fetcher) reuse(ctx context.Context, lock cache.PackageLock, w Wanted) Wanted {
	if !w.Registry || !slices.ContainsFunc(w.Versions, w.canMove) {
		return w
	}
	published, _ := f.Published(ctx, w.Package)
	w.Versions = slices.DeleteFunc(w.Versions, func(constraint string) bool {
		newest := newestWithin(constraint, published)
		answer, dir, _ := f.Cache.Answer(w.key(newest))
		return newest != "" && dir != "" && lock.SetAnswer(w.key(constraint), answer) == nil
	})
	return w
}

// newestWithin picks as OpenTofu does for a range, which admits no prerelease. It returns "" if no version fits.
func newestWithin(constraint string, published []string) string {
	admitted, err := version.NewConstraint(cmp.Or(constraint, ">= 0"))
	var newest *version.Version
	for _, text := range published {
		v, _ := version.NewVersion(text)
		if v != nil && v.Prerelease() == "" && admitted.Check(v) && (newest == nil || v.GreaterThan(newest)) {
			newest = v
		}
	}
	if err != nil || newest == nil {
		return ""
	}
	return newest.String()
}

// keep stores what came of one call.
func (f Fetcher) keep(lock cache.PackageLock, w Wanted, constraint string, got outcome) (err error) {
	key, answer := w.key(constraint), w.answer()
	answer.Version = cmp.Or(got.version, answer.Version)
	answer.Within, answer.Link = got.within, got.link
	answer.Failure, answer.Absent = got.failure, got.absent
	if got.failure != "" && !got.absent {
		return lock.SetAnswer(key, f.afterFailure(w, constraint, got.failure))
	}
	if got.dir != "" {
		answer.Package, err = lock.AddPackage(func(dir string) (string, error) {
			return copyPackage(got.dir, dir, answer.Source+" "+answer.Version)
		})
		if err == nil && w.Registry && exactVersion(constraint) == "" {
			// A later call of that very version then needs no download.
			err = lock.SetAnswer(w.key(got.version), answer)
		}
	}
	if err != nil {
		return err
	}
	return lock.SetAnswer(key, answer)
}
