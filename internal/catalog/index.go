package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tofuw/cache"
	"tofuw/exec"
	"tofuw/internal/download"
	"tofuw/internal/release"
)

const indexLifetime = time.Hour

// index is the source's list of releases: as an earlier run remembered it, until this run has asked.
type index struct {
	remembered func() []release.Version
	ask        func() error
	// answered is what ask got.
	answered []release.Version
	// known is Known's answer, which a survey wants for every root.
	known func() []release.Version
}

func newIndex(c *Catalog) *index {
	x := &index{known: sync.OnceValue(c.runnable)}
	x.remembered = sync.OnceValue(func() (versions []release.Version) {
		for text := range strings.FieldsSeq(c.Cache.Recall(cache.Index, c.indexName(), "")) {
			if v, err := release.Parse(text); err == nil {
				versions = append(versions, v)
			}
		}
		return versions
	})
	x.ask = sync.OnceValue(func() error {
		return c.online(context.Background(), func(ctx context.Context, source *download.Source) error {
			versions, err := source.Releases(ctx, c.Cache.Platform)
			if err == nil && len(versions) == 0 {
				err = fmt.Errorf("%s lists no release for %s", source, c.Cache.Platform)
			}
			if err == nil {
				x.answered, x.known = versions, sync.OnceValue(c.runnable)
				c.Cache.Remember(cache.Index, c.indexName(), "", strings.Trim(fmt.Sprint(versions), "[]"))
				c.Observer.Debugf("%s lists %d releases", source, len(versions))
			}
			return err
		})
	})
	return x
}

// listed is empty if no index has ever been seen.
func (x *index) listed() []release.Version {
	if x.answered != nil {
		return x.answered
	}
	return x.remembered()
}

// indexName tells apart the indexes of mirrors and platforms. It holds no secret.
func (c *Catalog) indexName() string {
	id := ""
	if source, err := c.source(); err == nil {
		id = source.ID()
	}
	return id + " " + c.Cache.Platform.String()
}

func (c *Catalog) indexIsFresh() bool {
	age, found := c.Cache.Age(cache.Index, c.indexName())
	return found && len(c.index.listed()) > 0 && isRecent(age)
}

// isRecent allows for a file server whose clock is a little ahead.
func isRecent(age time.Duration) bool { return age > -time.Minute && age < indexLifetime }

// Refresh asks the source for its index, unless this run has already.
func (c *Catalog) Refresh() error { return c.index.ask() }

// Listed is the last index that was seen, without asking. It is empty if there has been none, and must not be changed.
func (c *Catalog) Listed() []release.Version { return c.index.listed() }

// Known lists the releases that this machine can run, oldest first, without asking: the last index that was seen, or else
// the built-in list. The official index has lagged and has dropped releases, so it is joined with that list. A mirror's is not.
func (c *Catalog) Known() []release.Version { return slices.Clone(c.index.known()) }

func (c *Catalog) runnable() []release.Version {
	listed := c.index.listed()
	if len(listed) == 0 || c.Settings.Mirror == "" {
		listed = release.Sorted(listed, release.BuiltIn())
	}
	return release.Runnable().Filter(listed)
}

// Judgeable lists the releases that a root can be checked against, even those that the mirror lacks.
func (c *Catalog) Judgeable() []release.Version { return release.Sorted(release.BuiltIn(), c.Known()) }

// IsRelease reports whether v is known to exist, without asking.
func (c *Catalog) IsRelease(v release.Version) bool {
	return release.Known(v) || slices.Contains(c.index.listed(), v)
}

// WarningIfUnlisted is for a release that is not installed, and that the last index lacks. It is empty for any other.
func (c *Catalog) WarningIfUnlisted(v release.Version) string {
	if listed := c.Listed(); len(listed) == 0 || slices.Contains(listed, v) {
		return ""
	}
	if _, found := c.LocalBinary(v); found {
		return ""
	}
	return "OpenTofu " + v.String() + " is not in the release index, so it may not install. tofuw list shows what is available"
}

// Confirm catches a mistyped version before it is committed. Without an index, it accepts any version.
func (c *Catalog) Confirm(v release.Version) error {
	if _, found := c.LocalBinary(v); found || c.Settings.Offline || c.IsRelease(v) {
		return nil
	}
	switch err := c.Refresh(); {
	case errors.Is(err, exec.ErrInterrupted):
		return err
	case err == nil && !c.IsRelease(v):
		return fmt.Errorf("OpenTofu %s: %w in the index\nCheck the version; tofuw list shows the releases",
			v, download.ErrNotFound)
	}
	return nil
}
