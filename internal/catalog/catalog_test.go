package catalog

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/cache"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/resolve"
)

// mirrored returns the settings of an empty cache, and of a mirror that has the releases.
func mirrored(t *testing.T, versions ...string) settings.Settings {
	t.Helper()
	t.Setenv("PATH", "")
	mirror, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	for _, version := range versions {
		testtools.Must(t, mirror.Publish(version, []byte(version)))
	}
	return settings.Settings{CacheDir: t.TempDir(), Mirror: mirror.Dir, SigningKey: mirror.KeyFile}
}

func TestWhatEachAccessSettlesForWithoutAnIndex(t *testing.T) {
	s := mirrored(t, "1.9.1")
	_, err := New(s, Unobserved{}).Install(release.Version{Major: 1, Minor: 9, Patch: 1})
	testtools.Must(t, err)
	testtools.Must(t, os.Remove(filepath.Join(s.Mirror, "api.json")))
	needs112 := resolve.Input{Init: true, Needs: []resolve.Need{{Strength: resolve.Constraint, Allowed: release.Spec("1.12").Set()}}}

	if choice, err := New(s, Unobserved{}).Choose(resolve.Input{Init: true}, ToRun); err != nil ||
		choice.Version.String() != "1.9.1" || choice.IndexFault == nil {
		t.Errorf("init does not settle for what is installed: %+v, %v", choice, err)
	}
	if _, err := New(s, Unobserved{}).Choose(needs112, ToRun); err == nil || !strings.Contains(err.Error(), "exact") {
		t.Errorf("a release is guessed to be run, or the way out is missing: %v", err)
	}
	if choice, err := New(s, Unobserved{}).Choose(needs112, ToName); err != nil ||
		choice.Version.String() != "1.12.15" || !choice.Guessed {
		t.Errorf("no guess is named: %+v, %v", choice, err)
	}
}

func TestACheckWithoutNetworkAgreesWithResolve(t *testing.T) {
	s := mirrored(t, "1.9.1", "1.11.5")
	for _, access := range []Access{NoNetwork, ToName} {
		if choice, err := New(s, Unobserved{}).Choose(resolve.Input{Init: true}, access); err != nil ||
			choice.Version.String() != "1.11.5" || choice.Guessed {
			t.Errorf("access %d: %+v, %v", access, choice, err)
		}
	}
}

func TestOnlyTheOfficialIndexIsJoinedWithTheBuiltInList(t *testing.T) {
	dropped, newer := release.NewestPatch(release.First, nil), release.Version{Major: 1, Minor: 19}
	for mirror, want := range map[string]bool{"": true, "/srv/tofu": false} {
		c := New(settings.Settings{CacheDir: t.TempDir(), Mirror: mirror}, Unobserved{})
		c.Cache.Remember(cache.Index, c.indexName(), "", newer.String())
		if known := c.Known(); slices.Contains(known, dropped) != want || !slices.Contains(known, newer) {
			t.Errorf("mirror %q: %v", mirror, known)
		}
	}
}

func TestTheStateCheckUsesAnExactPatchOrElseWhatTheIndexHas(t *testing.T) {
	require, err := resolve.ParseConstraintPin("!= 1.12.6", "TOFUW_REQUIRE")
	testtools.Must(t, err)
	for _, test := range []struct {
		versions []string
		require  resolve.Pin
		want     string
	}{
		{[]string{"1.12.6", "1.13.1"}, resolve.Pin{}, "1.12.6"},
		{[]string{"1.11.5", "1.12.2"}, resolve.Pin{}, "1.12.2"},
		{[]string{"1.12.6", "1.13.1"}, require, "1.13.1"},
		{[]string{"1.11.5"}, resolve.Pin{}, ""},
	} {
		s := mirrored(t, test.versions...)
		s.Require = test.require
		path, err := New(s, Unobserved{}).StateCheckBinary()
		if binary, _ := os.ReadFile(path); string(binary) != test.want || errors.Is(err, ErrNoStateCheck) != (test.want == "") {
			t.Errorf("%v: got %q, %v", test.versions, binary, err)
		}
	}
}
