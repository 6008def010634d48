package catalog

import (
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// The tofuw that fills a mirror may know another newest patch than the one that reads it.
func TestAnyPatchThatAMirrorHoldsForTheStateCheckIsFound(t *testing.T) {
	s := mirrored(t, "1.11.5", "1.12.1", "1.12.2", "1.13.1")
	dir, platforms := t.TempDir(), []release.Platform{release.Host()}
	filler := New(s, Unobserved{})
	pin, err := resolve.ParsePin("1.11.5", "the test")
	testtools.Must(t, err)
	_, _, err = filler.Mirror(dir, pin, platforms)
	testtools.Must(t, err)
	if added, err := filler.MirrorForStateCheck(dir, platforms); err != nil || added.String() != "1.12.2" {
		t.Fatalf("added %s, %v", added, err)
	}

	s.Mirror = dir
	path, err := New(s, Unobserved{}).StateCheckBinary()
	if binary, _ := os.ReadFile(path); string(binary) != "1.12.2" {
		t.Errorf("the state check got %q, %v", binary, err)
	}
	if choice, err := New(s, Unobserved{}).Choose(resolve.Input{Init: true}, ToRun); choice.Version.String() != "1.11.5" {
		t.Errorf("a first init got %s, %v", choice.Version, err)
	}
}

func TestAMirrorWithoutAnIndexStillServesTheStateCheck(t *testing.T) {
	s := mirrored(t, "1.12.6")
	testtools.Must(t, os.Remove(filepath.Join(s.Mirror, "api.json")))
	_, err := New(s, Unobserved{}).StateCheckBinary()
	testtools.Must(t, err)
}
