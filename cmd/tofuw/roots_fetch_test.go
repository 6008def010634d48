//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

func TestMigrateAndPinFetchWhatTheyJudge(t *testing.T) {
	t.Parallel()
	packages := t.TempDir()
	testtools.Write(t, packages,
		"net.zip", string(testmirror.Zip(testmirror.Member{Name: "main.tf", Contents: []byte(ephemeralVariable)})))
	url, requests := serve(t, packages, nil)
	repository := func() *user {
		u, _ := newFetchingUser(t, "net/main.tf", moduleCall(url+"/net.zip", ""), "gone/main.tf", moduleCall(url+"/gone.zip", ""))
		return u
	}

	u := repository()
	u.with("TOFUW_OFFLINE=1").run("pin", "-recursive", "1.9.1").exits(0, "net stays on 1.11.5: it could not be checked")
	u.with("TOFUW_OFFLINE=1").run("migrate").exits(0, "2 unchecked")
	u.run("pin", "-diff", "1.9.1").exits(0)
	if requests.total() > 0 {
		t.Fatalf("%d requests were made offline, or for a plain pin", requests.total())
	}
	u.run("pin", "-recursive", "1.9.1").exits(0, "net stays on 1.11.5: ephemeral", "gone stays on 1.11.5: it could not be checked")

	// A package that is missing is asked for again by every fetch, so it counts them.
	oneFetch := requests.ending("gone.zip")
	u = repository()
	testtools.Must(t, os.Remove(filepath.Join(u.dir, ".opentofu-version")))
	u.run("migrate", "-to", "1.9.1").exits(1, "net gets no pin for 1.9.1: ephemeral", "gone/.opentofu-version", "1 unchecked")
	if got := requests.ending("gone.zip") - oneFetch; got != oneFetch || got == 0 {
		t.Errorf("migrate made %d requests where one fetch makes %d", got, oneFetch)
	}
}
