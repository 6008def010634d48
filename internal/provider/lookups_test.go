package provider

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tofuw/cache"
	"tofuw/internal/cliconfig"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func TestAnAnswerHoldsOnlyForTheMirrorThatGaveIt(t *testing.T) {
	full, empty, unasked := t.TempDir(), t.TempDir(), t.TempDir()
	testregistry.New(t, "").InDirectory(full, testregistry.Provider{Source: "acme/null", Version: "1.0.0"}, true)
	base := needOf(t, full+"/none.tfrc")
	in := func(dir string) Need {
		need := base
		need.Methods = []cliconfig.Method{{Kind: cliconfig.FilesystemMirror, Location: dir}}
		return need
	}
	c := cache.Cache{Dir: t.TempDir(), Platform: release.Host()}
	asking := NewLookups(c)
	asking.Ask(t.Context(), slices.Values([]Need{in(full), in(empty)}))
	for _, lookups := range []*Lookups{asking, NewLookups(c)} {
		if got := lookups.Judge(in(full), release.First); got.Problem != NoProblem || got.Unasked {
			t.Errorf("the mirror that has it gives %+v", got)
		}
		if got := lookups.Judge(in(empty), release.First); got.Problem != Missing {
			t.Errorf("the empty mirror gives %+v", got)
		}
		if got := lookups.Judge(in(unasked), release.First); !got.Unasked {
			t.Errorf("a third mirror gives %+v", got)
		}
	}
}

func TestAWrongSignatureIsRefused(t *testing.T) {
	for key, want := range map[testregistry.Key]Problem{testregistry.AuthorsKey: NoProblem, testregistry.StrangersKey: BadSignature} {
		registries := testregistry.Start(t)
		registries.OpenTofu.Provider(testregistry.Provider{Source: "acme/null", Version: "1.0.0", Key: key})
		if _, got := asked(t, needOf(t, registries.Config)); got.Problem != want || got.Failure != nil {
			t.Errorf("key %d: got %+v", key, got)
		}
	}
}

// The limits are set below the default, so that the test need not wait ten seconds to show that they count.
func TestALookupWaitsAndRetriesAsConfigured(t *testing.T) {
	t.Parallel()
	for limits, answered := range map[cliconfig.RegistryLimits]bool{
		{Timeout: 200 * time.Millisecond}:  false,
		{Timeout: time.Second, Retries: 1}: true,
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				<-r.Context().Done()
			}
			_, _ = io.WriteString(w, `{"versions": []}`)
		}))
		defer server.Close()
		dir := t.TempDir()
		testtools.Write(t, dir, "cli.tfrc", `host "registry.opentofu.org" { services = { "providers.v1" = "`+server.URL+`/" } }`)
		need := needOf(t, dir+"/cli.tfrc")
		need.Config.Registry = limits
		_, got := asked(t, need)
		if answered && got.Problem != Missing || !answered && (got.Failure == nil || !strings.Contains(got.Failure.Error(), "200ms")) {
			t.Errorf("%+v: got %+v", limits, got)
		}
	}
}

func TestAMistypedMirrorShowsNoPartOfItsPassword(t *testing.T) {
	need := needOf(t, t.TempDir()+"/none.tfrc")
	need.Methods = []cliconfig.Method{{Kind: cliconfig.NetworkMirror, Location: "https://localhost:1/secret@127.0.0.1/"}}
	if _, got := asked(t, need); got.Failure == nil || strings.Contains(got.Failure.Error(), "localhost:1") {
		t.Errorf("got %+v", got)
	}
}
