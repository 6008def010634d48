package provider

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"tofuw/cache"
	"tofuw/internal/cliconfig"
	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/memo"
	"tofuw/internal/release"
)

// What init makes of each supply is tested beside the real programs, in cmd/tofuw.

func needOf(t *testing.T, configFile string) Need {
	config := cliconfig.Load(environ.Variables{"HOME=" + t.TempDir(), "XDG_DATA_DIRS=/none", "TF_CLI_CONFIG_FILE=" + configFile})
	return Need{
		Address: Address{"registry.opentofu.org", "acme", "null"}, Config: config,
		Methods: config.Methods(&cmdline.Call{Dir: t.TempDir()}),
	}
}

func asked(t *testing.T, need Need) (cache.Cache, Outcome) {
	c := cache.Cache{Dir: t.TempDir(), Platform: release.Host()}
	lookups := NewLookups(c)
	lookups.Ask(t.Context(), slices.Values([]Need{need}))
	return c, lookups.Judge(need, release.First)
}

func TestParseAddress(t *testing.T) {
	for source, want := range map[string]string{
		"aws": "hashicorp/aws", "Acme/Null": "acme/null",
		"registry.opentofu.org:443/acme/null": "acme/null", "example.com:8443/a/b": "example.com:8443/a/b",
		"terraform": "", "terraform.io/builtin/terraform": "", "../a/b": "", "a/..": "",
		"me:secret@example.com/a/b": "", "a/b?c": "", "a/b/c/d": "", "a/": "", "": "",
		"。。/。。": "", "a/．．": "", "。。/a/b": "", // These dots turn into plain ones.
	} {
		if got, ok := ParseAddress(source); ok != (want != "") || ok && got.Source() != want {
			t.Errorf("%q: got %v, %t", source, got, ok)
		}
	}
}

func TestAnOldAnswerWarnsAndIsThenForgotten(t *testing.T) {
	need := needOf(t, testregistry.Start(t).Config)
	c, _ := asked(t, need)
	answers := NewLookups(c).recall()
	after := func(age time.Duration) Outcome {
		for key, a := range answers {
			a.Asked = time.Now().Add(-age)
			answers[key] = a
		}
		data, _ := json.Marshal(answers)
		build, _ := memo.Build()
		c.Remember(cache.Results, rememberedName, build, string(data))
		return NewLookups(c).Judge(need, release.First)
	}
	if o := after(trustedFor / 2); o.Problem != Missing || o.Severity != finding.Error {
		t.Errorf("a fresh answer gives %+v", o)
	}
	if o := after(2 * trustedFor); o.Problem != Missing || o.Severity != finding.Warning || !strings.Contains(o.Fix, "-fetch") {
		t.Errorf("an old answer gives %+v", o)
	}
	if o := after(2 * rememberedFor); !o.Unasked {
		t.Errorf("a very old answer gives %+v", o)
	}
	after(0)
	c.Platform.Arch = "other"
	if !NewLookups(c).Judge(need, release.First).Unasked {
		t.Error("an answer serves another platform")
	}
}

func TestAnEarlierListIsNotHeldAgainstALaterVersion(t *testing.T) {
	registries := testregistry.Start(t)
	registries.OpenTofu.Provider(testregistry.Provider{Source: "acme/null", Version: "1.0.0"})
	need := needOf(t, registries.Config)
	c, _ := asked(t, need)
	need.Locked.Version = "1.1.0"
	registries.OpenTofu.Fail("/", 403)
	NewLookups(c).Ask(t.Context(), slices.Values([]Need{need}))
	for version, unasked := range map[string]bool{"1.0.0": false, "1.1.0": true} {
		need.Locked.Version = version
		if o := NewLookups(c).Judge(need, release.First); o.Problem != NoProblem || o.Unasked != unasked {
			t.Errorf("%s: got %+v", version, o)
		}
	}
}

func TestAFixedDirectoryCountsAtOnce(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "cli.tfrc", "provider_installation {\n  filesystem_mirror { path = \""+dir+"\" }\n}")
	need := needOf(t, dir+"/cli.tfrc")
	c, outcome := asked(t, need)
	if outcome.Problem != Missing {
		t.Errorf("got %+v", outcome)
	}
	testregistry.New(t, "").InDirectory(dir, testregistry.Provider{Source: "acme/null", Version: "1.0.0"}, true)
	if o := NewLookups(c).Judge(need, release.First); o.Problem != NoProblem || o.Unasked || o.Failure != nil {
		t.Errorf("got %+v", o)
	}
}

func TestNoFailureIsTakenForAnAnswer(t *testing.T) {
	const versions = "/providers/acme/null/versions"
	for name, spoil := range map[string]func(testregistry.Registries){
		"forbidden":    func(r testregistry.Registries) { r.OpenTofu.Fail(versions, 403) },
		"rate limit":   func(r testregistry.Registries) { r.OpenTofu.Fail("/sums", 429) },
		"a login page": func(r testregistry.Registries) { r.OpenTofu.Put(versions, []byte("<html>")) },
		"a bad version": func(r testregistry.Registries) {
			r.OpenTofu.Put(versions, []byte(`{"versions": [{"version": "99999999999999999999999.0.0"}]}`))
		},
		"configuration": func(r testregistry.Registries) { r.Configure("credentials {") },
		"a plain mirror": func(r testregistry.Registries) {
			r.Configure(`provider_installation { network_mirror { url = "http://me:secret@127.0.0.1:1/" } }`)
		},
		"a closed port": func(r testregistry.Registries) {
			r.Configure(`provider_installation { network_mirror { url = "https://me:secret@127.0.0.1:1/secret/" } }`)
		},
	} {
		registries := testregistry.Start(t)
		registries.OpenTofu.Provider(testregistry.Provider{Source: "acme/null", Version: "1.0.0"})
		spoil(registries)
		need := needOf(t, registries.Config)
		c, o := asked(t, need)
		if o.Failure == nil || o.Problem != NoProblem || strings.Contains(o.Failure.Error(), "secret") {
			t.Errorf("%s: got %+v", name, o)
		}
		if o := NewLookups(c).Judge(need, release.First); !o.Unasked {
			t.Errorf("%s: it is remembered as %+v", name, o)
		}
	}
}

func TestAnOCIMirrorWithPagesOfTagsAndBasicLogin(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.URL.RawQuery == "" {
			w.Header().Set("Link", `</v2/null/tags/list?last=latest>; rel="next"`)
			_, _ = io.WriteString(w, `{"tags": ["1.0.0", "latest"]}`)
		} else {
			_, _ = io.WriteString(w, `{"tags": ["3.0.0_own"]}`)
		}
	}))
	defer server.Close()
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	http.DefaultTransport = server.Client().Transport
	dir := t.TempDir()
	testtools.Write(t, dir,
		"cli.tfrc", strings.ReplaceAll(`provider_installation { oci_mirror { repository_template = "HOST/${type}" } }
oci_credentials "HOST" { username = "me", password = "secret" }`, "HOST", server.Listener.Addr().String()))
	need := needOf(t, dir+"/cli.tfrc")
	need.Locked.Version = "2.0.0"
	c, _ := asked(t, need)
	recent, _ := release.Parse("1.11.5")
	if o := NewLookups(c).Judge(need, recent); !strings.Contains(o.Fix, "1.0.0 and 3.0.0+own") {
		t.Errorf("got %+v", o)
	}
}

func TestModuleVersions(t *testing.T) {
	registries := testregistry.Start(t)
	registries.OpenTofu.Module("acme/shed/any", "1.0.0")
	registries.OpenTofu.Demand("secret")
	registries.Configure(`credentials "registry.opentofu.org" { token = "secret" }`)
	got, err := NewLookups(cache.Cache{}).ModuleVersions(t.Context(),
		needOf(t, registries.Config).Config, "registry.opentofu.org/acme/shed/any")
	if !slices.Equal(got, []string{"1.0.0"}) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
