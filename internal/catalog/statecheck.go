package catalog

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"tofuw/cache"
	"tofuw/exec"
	"tofuw/internal/download"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

// The state check needs OpenTofu 1.12 or later, because older releases drop skip_destroy from what state pull prints.

// ErrNoStateCheck means that no release which knows skip_destroy is available.
var ErrNoStateCheck = errors.New("reading it takes OpenTofu 1.12 or later, which is not available (tofuw install says why)")

// stateCheckFlag is a file beside a binary that only the state check has asked for. If that binary counted as the
// newest installed release, its download would move every directory that has no pin and has not been initialised.
func stateCheckFlag(binary string) string { return filepath.Join(filepath.Dir(binary), "reader-only") }

func (c *Catalog) isOnlyForStateCheck(v release.Version) bool {
	if !release.Forgets.Contains(v) {
		return false
	}
	path, installed := c.Cache.Binary(v)
	return installed && safefile.Exists(stateCheckFlag(path))
}

// installedToRun leaves out a release that came for the state check, unless the index lists it or the directory runs it.
func (c *Catalog) installedToRun(lastInit release.Version) []release.Version {
	return slices.DeleteFunc(slices.Clone(c.Installed()), func(v release.Version) bool {
		return v != lastInit && !slices.Contains(c.index.known(), v) && c.isOnlyForStateCheck(v)
	})
}

func (c *Catalog) checksState(v release.Version) bool {
	return release.Forgets.Contains(v) && c.Settings.Require.Admits(v)
}

// StateCheckBinary returns the OpenTofu that the state check uses, and downloads one if it must.
func (c *Catalog) StateCheckBinary() (string, error) {
	if path, found := c.NewestLocalBinary(c.checksState); found {
		return path, nil
	}
	// A mirror that has no such release should not cost every apply the same attempts.
	// The words are part of a key in the cache, which earlier builds wrote too.
	failure := "no reader from " + c.indexName() + " " + c.Settings.Require.Text
	age, failed := c.Cache.Age(cache.Index, failure)
	if c.Settings.Offline || failed && isRecent(age) {
		return "", ErrNoStateCheck
	}
	c.Observer.Say("downloading OpenTofu 1.12 or later, once, to check the state for resources with destroy = false, " +
		"which older releases would destroy")
	path, _, err := c.InstallForStateCheck()
	if err != nil && !errors.Is(err, exec.ErrInterrupted) {
		c.Observer.Debugf("no release for the state check: %v", err)
		c.Cache.Remember(cache.Index, failure, "", "")
		err = ErrNoStateCheck
	}
	return path, err
}

// InstallForStateCheck makes sure that the state check needs no download later. added is zero if it needed none.
func (c *Catalog) InstallForStateCheck() (path string, added release.Version, err error) {
	if path, found := c.NewestLocalBinary(c.checksState); found {
		return path, release.Version{}, nil
	}
	if c.Settings.Offline {
		return "", release.Version{}, ErrOffline
	}
	added, err = c.obtainForStateCheck([]release.Platform{c.Cache.Platform}, func(v release.Version) (err error) {
		path, err = c.install(context.Background(), v, toCheckState)
		return err
	})
	return path, added, err
}

// MirrorForStateCheck is InstallForStateCheck for the mirror in dir.
func (c *Catalog) MirrorForStateCheck(dir string, platforms []release.Platform) (added release.Version, err error) {
	lacking := slices.DeleteFunc(slices.Clone(platforms), func(platform release.Platform) bool {
		return slices.ContainsFunc(download.Mirrored(dir, platform), c.checksState)
	})
	if len(lacking) == 0 {
		return release.Version{}, nil
	}
	return c.obtainForStateCheck(lacking, func(v release.Version) error {
		return c.online(context.Background(), func(ctx context.Context, source *download.Source) error {
			return source.MirrorForStateCheck(ctx, dir, v, lacking)
		})
	})
}

// obtainForStateCheck calls obtain with the newest patch of the first minor version that will do.
func (c *Catalog) obtainForStateCheck(
	platforms []release.Platform, obtain func(release.Version) error,
) (release.Version, error) {
	// An exact release needs no index, so even a proxy that has none serves it.
	first, _ := release.Forgets.Set().Next(release.First)
	if newest := release.NewestPatch(first, nil); c.checksState(newest) {
		if err := obtain(newest); !errors.Is(err, download.ErrNotFound) {
			return newest, err
		}
	}
	var listed []release.Version
	err := c.online(context.Background(), func(ctx context.Context, source *download.Source) (err error) {
		listed, err = source.AllReleases(ctx, platforms...)
		return err
	})
	// Earlier versions of tofuw asked for this patch by name, so a mirror without an index may hold only that one.
	usual := release.Version{Major: 1, Minor: 12, Patch: 6}
	if errors.Is(err, download.ErrNotFound) && c.checksState(usual) {
		return usual, obtain(usual)
	}
	if err != nil {
		return release.Version{}, err
	}
	minors := release.ByMinorVersion(slices.DeleteFunc(listed, func(v release.Version) bool { return !c.checksState(v) }))
	if len(minors) == 0 {
		return release.Version{}, noneListed(c.Settings.Require)
	}
	v := minors[0][len(minors[0])-1]
	return v, obtain(v)
}

func noneListed(require resolve.Pin) error {
	if require.IsZero() {
		return errors.New("the index lists no release of 1.12 or later")
	}
	return fmt.Errorf("the index lists no release of 1.12 or later that TOFUW_REQUIRE (%s) allows", require.Text)
}
