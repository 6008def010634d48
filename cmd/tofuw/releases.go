package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"tofuw/cache"
	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/resolve"
)

const indexLifetime = time.Hour

// releaseList is this run's knowledge of the index. The mirror is asked at most once.
type releaseList struct {
	versions []release.Version
	asked    bool
	err      error
}

func (a *app) source() (*download.Source, error) {
	source, err := download.NewSource(a.Mirror, a.MirrorToken)
	if err == nil {
		source.KeyFile = a.SigningKey
	}
	return source, err
}

// indexName tells apart the indexes of mirrors and platforms. It holds no secret.
func (a *app) indexName() string {
	source, err := a.source()
	if err != nil {
		return ""
	}
	return source.String() + " " + a.cache.Platform.String()
}

// knownReleases is the last index that was seen, however old, or else the built-in list.
func (a *app) knownReleases() []release.Version {
	if a.releases.versions == nil {
		for text := range strings.FieldsSeq(a.cache.Recall(cache.Index, a.indexName(), "")) {
			if v, err := release.Parse(text); err == nil {
				a.releases.versions = append(a.releases.versions, v)
			}
		}
	}
	if len(a.releases.versions) == 0 {
		return release.Runnable().Filter(release.BuiltIn())
	}
	return release.Runnable().Filter(a.releases.versions)
}

// isRelease reports whether v is known to exist, without asking the mirror.
func (a *app) isRelease(v release.Version) bool {
	return release.Known(v) || slices.Contains(a.knownReleases(), v)
}

func (a *app) indexIsFresh() bool {
	age, found := a.cache.Age(cache.Index, a.indexName())
	return found && len(a.releases.versions) > 0 && age > -time.Minute && age < indexLifetime
}

func (a *app) currentReleases() ([]release.Version, error) {
	if !a.releases.asked {
		a.releases.asked = true
		a.releases.err = a.online(func(ctx context.Context, source *download.Source) error {
			versions, err := source.Releases(ctx, a.cache.Platform)
			if err == nil && len(versions) == 0 {
				err = fmt.Errorf("%s lists no release for %s", source, a.cache.Platform)
			}
			if err == nil {
				a.releases.versions = versions
				a.cache.Remember(cache.Index, a.indexName(), "", strings.Trim(fmt.Sprint(versions), "[]"))
				a.debugf("%s lists %d releases", source, len(versions))
			}
			return err
		})
	}
	return a.knownReleases(), a.releases.err
}

var errInterrupted = errors.New("interrupted")

func isInterrupted(err error) bool { return errors.Is(err, errInterrupted) }

// online runs work against the source. A signal cancels it, so that it cleans up and tofuw exits 1, also as process 1.
func (a *app) online(work func(context.Context, *download.Source) error) error {
	source, err := a.source()
	if err != nil {
		return err
	}
	var wipe func()
	source.Progress, wipe = a.progressBar()
	defer wipe()

	signals := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(os.Interrupt) {
		signals = append(signals, os.Interrupt)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	if err = work(ctx, source); ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// atHand returns a release's binary if it needs no download.
func (a *app) atHand(v release.Version) (string, bool) {
	if path, installed := a.cache.Binary(v); installed {
		return path, true
	}
	found := a.onPath()
	return found.Path, found.Version == v && !v.IsZero()
}

func (a *app) binary(v release.Version) (string, error) {
	if path, found := a.atHand(v); found {
		return path, nil
	}
	return a.install(v)
}

// chosenBinary is binary, with the place that asked for a release that does not exist.
func (a *app) chosenBinary(choice resolve.Choice) (string, error) {
	path, err := a.binary(choice.Version)
	if errors.Is(err, download.ErrNotFound) && choice.Exact() {
		err = fmt.Errorf("%s: %w", choice.Reasons[len(choice.Reasons)-1].Place, err)
	}
	return path, err
}

func (a *app) install(v release.Version) (string, error) {
	path, installed := a.cache.Binary(v)
	if installed {
		return path, nil
	}
	if a.Offline {
		return "", fmt.Errorf("OpenTofu %s is not installed, and TOFUW_OFFLINE is set\nRun tofuw install %s where the mirror can be reached", v, v)
	}
	err := a.online(func(ctx context.Context, source *download.Source) (err error) {
		path, err = a.cache.Install(ctx, v, func(ctx context.Context, binary *os.File) error {
			a.debugf("downloading OpenTofu %s from %s", v, source)
			return source.Binary(ctx, v, a.cache.Platform, binary)
		})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot install OpenTofu %s: %w", v, err)
	}
	return path, nil
}
