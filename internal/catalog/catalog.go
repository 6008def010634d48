// Package catalog knows which OpenTofu releases are available, and gets one. Releases come from the index,
// the built-in list, the cache and PATH. The package prints nothing, and reports slow work to an Observer.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"tofuw/cache"
	"tofuw/exec"
	"tofuw/internal/download"
	"tofuw/internal/memo"
	"tofuw/internal/onpath"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/resolve"
)

// Observer is told of work while it is under way.
type Observer interface {
	// Say explains a wait that the user did not ask for.
	Say(message string)
	Debugf(format string, args ...any)
	// Progress says how far the work that the label names has come. ProgressEnds follows the last call.
	Progress(label string, done, total int64)
	ProgressEnds()
}

// Unobserved is an Observer that drops everything.
type Unobserved struct{}

// Say does nothing.
func (Unobserved) Say(string) {}

// Debugf does nothing.
func (Unobserved) Debugf(string, ...any) {}

// Progress does nothing.
func (Unobserved) Progress(string, int64, int64) {}

// ProgressEnds does nothing.
func (Unobserved) ProgressEnds() {}

// Catalog is one run's view of the releases. It asks the mirror for its index at most once.
type Catalog struct {
	Settings settings.Settings
	Cache    cache.Cache
	Observer Observer
	// OnPath is the first real OpenTofu on PATH, or the zero Binary.
	OnPath func() onpath.Binary

	source func() (*download.Source, error)
	index  *index
	// installed is Installed's answer, which a survey wants for every root, until a release is installed.
	installed atomic.Pointer[[]release.Version]
}

// New reads nothing yet, so that a run with an exact pin pays for none of this.
func New(s settings.Settings, observer Observer) *Catalog {
	c := &Catalog{Settings: s, Cache: cache.Cache{Dir: s.CacheDir, Platform: release.Host()}, Observer: observer}
	c.source = sync.OnceValues(func() (*download.Source, error) {
		source, err := download.NewSource(s.Mirror, s.MirrorToken)
		if err == nil {
			source.KeyFile = s.SigningKey
			source.Progress = func(name string, done, total int64) { observer.Progress("downloading "+name, done, total) }
		}
		return source, err
	})
	c.OnPath = sync.OnceValue(func() onpath.Binary {
		memory := c.Memory("PATH")
		defer memory.Save()
		found := onpath.Find(memory.Table)
		observer.Debugf("the first real tofu on PATH is %q", found.Path)
		return found
	})
	c.index = newIndex(c)
	return c
}

// Source names where releases come from, without its secrets. It fails if TOFUW_MIRROR is malformed.
func (c *Catalog) Source() (string, error) {
	source, err := c.source()
	if err != nil {
		return "", err
	}
	return source.String(), nil
}

// Memory is a table of remembered results, opened on first use.
type Memory struct {
	Table func() *memo.Table
	// Save writes back what was learned, if anything.
	Save func()
}

// Memory returns the results that this build of tofuw remembered under a name.
func (c *Catalog) Memory(name string) Memory {
	var save func()
	return Memory{
		Table: sync.OnceValue(func() *memo.Table {
			build, err := memo.Build()
			if err != nil {
				return memo.Open("")
			}
			table := memo.Open(c.Cache.Recall(cache.Results, name, build))
			save = func() {
				if data, changed := table.Save(); changed {
					c.Cache.Remember(cache.Results, name, build, data)
				}
			}
			return table
		}),
		Save: func() {
			if save != nil {
				save()
			}
		},
	}
}

// online runs work against the source. A signal cancels it, so that it cleans up and tofuw exits 1, also as process 1.
func (c *Catalog) online(ctx context.Context, work func(context.Context, *download.Source) error) error {
	source, err := c.source()
	if err != nil {
		return err
	}
	defer c.Observer.ProgressEnds()
	ctx, stop := exec.Interruptible(ctx, os.Interrupt)
	defer stop()
	err = work(ctx, source)
	if ctx.Err() != nil {
		return exec.ErrInterrupted
	}
	return err
}

// Mirror copies the release that a pin means into dir, verified, and returns it with its archives' paths.
func (c *Catalog) Mirror(
	dir string, pin resolve.Pin, platforms []release.Platform,
) (v release.Version, archives []string, err error) {
	if c.Settings.Offline {
		return v, nil, errors.New("filling a mirror needs downloads, and TOFUW_OFFLINE is set\nUnset it")
	}
	err = c.online(context.Background(), func(ctx context.Context, source *download.Source) error {
		var listed []release.Version
		if pin.Exact.IsZero() {
			listed, err = source.Releases(ctx, platforms...)
			if err != nil {
				return err
			}
		}
		v, err = c.Among(pin, listed)
		if err == nil {
			archives, err = source.Mirror(ctx, dir, v, platforms)
		}
		return err
	})
	if err != nil {
		err = fmt.Errorf("cannot mirror %s: %w", pin.Text, err)
	}
	return v, archives, err
}
