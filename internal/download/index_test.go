package download

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func TestWhichEntriesOfTheIndexAreCandidates(t *testing.T) {
	for entries, want := range map[string]string{
		`{"id": "1.10.0", "files": ["tofu_1.10.0_linux_arm.zip"]}, {"id": "../x"}, {"id": "1.9.1"}, {"id": "1.14.0", "files": ["tofu_1.14.0_linux_amd64.zip"]}`: "[1.9.1 1.10.0]",
		`{"id": "1.10.2", "files": []}, {"id": "1.10.1", "files": null}, {"id": "1.10.0", "files": ["tofu_1.10.0_linux_arm.zip"]}`:                              "[1.10.0]",
		`{"id": "1.10.2", "files": []}, {"id": "1.10.1", "files": null}, {"id": "1.10.0"}`:                                                                      "[1.10.0 1.10.1 1.10.2]",
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, indexName, "\ufeff"+`{"versions": [`+entries+"]}\r\n")
		got, err := sourceAt(t, dir, &testmirror.Mirror{}).Releases(t.Context(), release.Platform{OS: "linux", Arch: "arm"})
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("%s gives %v, %v", entries, got, err)
		}
	}
}

func TestAMirrorWithoutAnIndex(t *testing.T) {
	for location, want := range map[string]string{
		listen(t, http.NotFound): "An exact pin", t.TempDir(): "An exact pin",
		filepath.Join(t.TempDir(), "typo"): "typo was not found",
	} {
		_, err := sourceAt(t, location, &testmirror.Mirror{}).Releases(t.Context(), release.Host())
		wantError(t, location, err, want)
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("%v is not ErrNotFound", err)
		}
	}
}

func gzipped(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, text)
	_ = writer.Close()
	return packed.Bytes()
}

func TestTheIndexArrivesCompressedOverASlowLink(t *testing.T) {
	t.Parallel()
	const stall = 400 * time.Millisecond
	source := sourceAt(t, listen(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Accept-Encoding") != "gzip" {
			t.Error("the index was not asked for compressed")
		}
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzipped(`{"versions": [{"id": "1.9.1"}]}`)
		for _, b := range packed {
			send(w, []byte{b})
			time.Sleep(5 * stall / time.Duration(len(packed)))
		}
	}), &testmirror.Mirror{})
	source.Stall = stall
	if got, err := source.Releases(t.Context(), release.Host()); fmt.Sprint(got) != "[1.9.1]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadIndexes(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		handler http.HandlerFunc
		want    string
	}{
		"a page": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") }, "not a release index"},
		"large":  {func(w http.ResponseWriter, _ *http.Request) { send(w, make([]byte, maxIndex+1)) }, "larger than 8 MiB"},
		"a bomb": {func(w http.ResponseWriter, _ *http.Request) {
			send(w, bytes.Repeat(gzipped(strings.Repeat(" ", 1<<20)), 2000))
		}, "larger than 8 MiB"},
		"silent": {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "did not answer"},
		"a drip": {func(w http.ResponseWriter, r *http.Request) {
			for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
				send(w, []byte(" "))
			}
		}, "too slowly"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int64
			source := sourceAt(t,
				listen(t, func(w http.ResponseWriter, r *http.Request) { requests.Add(1); test.handler(w, r) }), &testmirror.Mirror{})
			if name == "silent" || name == "a drip" {
				source.Stall = 200 * time.Millisecond
			}
			_, err := source.Releases(t.Context(), release.Host())
			wantError(t, name, err, test.want)
			if requests.Load() > 1 && name != "a drip" {
				t.Errorf("%d requests", requests.Load())
			}
		})
	}
}
