package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// LocalBinary returns a release's binary if it needs no download.
func (c *Catalog) LocalBinary(v release.Version) (string, bool) {
	if path, installed := c.Cache.Binary(v); installed {
		return path, true
	}
	found := c.OnPath()
	return found.Path, found.Version == v && !v.IsZero()
}

// NewestLocalBinary returns the binary of the newest installed release that suits, or else the one on PATH if that suits.
func (c *Catalog) NewestLocalBinary(suits func(release.Version) bool) (string, bool) {
	for _, v := range slices.Backward(c.Cache.Installed()) {
		if suits(v) {
			if path, whole := c.Cache.Binary(v); whole {
				return path, true
			}
		}
	}
	found := c.OnPath()
	return found.Path, found.Path != "" && suits(found.Version)
}

// Binary returns a release's binary, and downloads it if it must.
func (c *Catalog) Binary(v release.Version) (string, error) { return c.Fetch(v).Wait() }

// Fetching is a binary that may still be on its way.
type Fetching struct {
	Wait func() (string, error)
	// Cancel stops a download, and waits until it has cleaned up.
	Cancel func()
}

// Fetch is Binary for a caller who has other work to do meanwhile.
func (c *Catalog) Fetch(v release.Version) Fetching {
	path, found := c.LocalBinary(v)
	if found {
		return Fetching{Wait: func() (string, error) { return path, nil }, Cancel: func() {}}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	var err error
	go func() {
		defer close(done)
		path, err = c.install(ctx, v, toRun)
	}()
	return Fetching{
		Wait:   func() (string, error) { <-done; return path, err },
		Cancel: func() { cancel(); <-done },
	}
}

// Install puts a release in the cache, even if PATH has it.
func (c *Catalog) Install(v release.Version) (string, error) {
	if path, installed := c.Cache.Binary(v); installed {
		_ = os.Remove(stateCheckFlag(path)) // Most releases have none.
		return path, nil
	}
	return c.install(context.Background(), v, toRun)
}

// purpose is what a release is downloaded for.
type purpose uint8

const (
	toRun purpose = iota
	toCheckState
)

// ErrOffline means that a release would have to be downloaded.
var ErrOffline = errors.New("TOFUW_OFFLINE is set")

func (c *Catalog) install(ctx context.Context, v release.Version, why purpose) (path string, err error) {
	if c.Settings.Offline {
		return "", fmt.Errorf("OpenTofu %s is not installed, and %w\n"+
			"Run tofuw install %s where the mirror can be reached", v, ErrOffline, v)
	}
	defer c.installed.Store(nil)
	err = c.online(ctx, func(ctx context.Context, source *download.Source) (err error) {
		path, err = c.Cache.Install(ctx, v, func(ctx context.Context, binary *os.File) error {
			c.Observer.Debugf("downloading OpenTofu %s from %s", v, source)
			err := source.Binary(ctx, v, c.Cache.Platform, binary)
			if err == nil && why == toCheckState {
				err = safefile.Write(stateCheckFlag(binary.Name()), nil)
			}
			return err
		})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("cannot install OpenTofu %s: %w", v, err)
	}
	return path, nil
}
