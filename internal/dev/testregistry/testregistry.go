// Package testregistry serves made-up registries of providers and modules on loopback, for tests.
package testregistry

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

// Registries are the two that a test usually needs, and a CLI configuration file that selects them.
type Registries struct {
	Terraform, OpenTofu *Registry
	// Config is the value for TF_CLI_CONFIG_FILE.
	Config string
}

// Start serves a registry in the place of Terraform's and one in the place of OpenTofu's, until the test ends.
func Start(t testing.TB) Registries {
	both := Registries{New(t, "registry.terraform.io"), New(t, "registry.opentofu.org"), filepath.Join(t.TempDir(), "cli.tfrc")}
	both.Configure("")
	return both
}

// Configure rewrites the CLI configuration, with more text after the two host blocks.
func (r Registries) Configure(more string) {
	testtools.Write(r.OpenTofu.t, filepath.Dir(r.Config), filepath.Base(r.Config),
		r.Terraform.HostBlock()+r.OpenTofu.HostBlock()+more)
}

// Registry stands for one host.
// Its providers are under /providers/, its modules under /modules/, and their files under /files/.
type Registry struct {
	Host, URL string

	t        testing.TB
	mutex    sync.Mutex
	files    map[string][]byte
	versions map[string][]listedVersion
	failures map[string]int
	token    string
	requests []Request
}

// Request is one that a registry received.
type Request struct{ Path, Authorization string }

type listedVersion struct {
	Version   string     `json:"version"`
	Protocols []string   `json:"protocols,omitempty"`
	Platforms []platform `json:"platforms,omitempty"`
}

// New serves an empty registry until the test ends. Programs find it through its HostBlock.
func New(t testing.TB, host string) *Registry {
	r, _ := start(t, httptest.NewServer)
	r.Host = host
	return r
}

// NewTLS is New for a registry that programs find by its own Host, and that can also be a mirror.
// They trust it if SSL_CERT_FILE names the certificate, which Go heeds on Linux.
func NewTLS(t testing.TB) (r *Registry, certificate string) {
	r, server := start(t, httptest.NewTLSServer)
	r.Host, certificate = server.Listener.Addr().String(), filepath.Join(t.TempDir(), "certificate.pem")
	testtools.Must(t,
		os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	r.putJSON("/.well-known/terraform.json", object{"providers.v1": "/providers/", "modules.v1": "/modules/"})
	r.putJSON("/v2/", object{})
	return r, certificate
}

func start(t testing.TB, serve func(http.Handler) *httptest.Server) (*Registry, *httptest.Server) {
	r := &Registry{t: t, files: map[string][]byte{}, versions: map[string][]listedVersion{}, failures: map[string]int{}}
	server := serve(r)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r, server
}

// HostBlock is the CLI configuration that sends a program here instead of to the real host.
func (r *Registry) HostBlock() string {
	return fmt.Sprintf("host %q {\n  services = {\n    \"providers.v1\" = %q\n    \"modules.v1\" = %q\n  }\n}\n",
		r.Host, r.URL+"/providers/", r.URL+"/modules/")
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	path, authorization := request.URL.Path, request.Header.Get("Authorization")
	r.mutex.Lock()
	r.requests = append(r.requests, Request{path, authorization})
	body, found := r.files[path]
	status := http.StatusOK
	// Programs send no token for the files that a registry points at.
	if _, password, _ := request.BasicAuth(); path == loginPath && password == r.token {
		body = fmt.Appendf(nil, `{"token": %q}`, r.token)
	} else if r.token != "" && authorization != "Bearer "+r.token && !strings.HasPrefix(path, "/files/") {
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", `Bearer realm="`+r.URL+loginPath+`",service="test"`)
	} else if !found {
		status = http.StatusNotFound
	}
	for part, failure := range r.failures {
		if strings.Contains(path, part) {
			status = failure
		}
	}
	r.mutex.Unlock()
	if status != http.StatusOK {
		http.Error(w, http.StatusText(status), status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if strings.HasPrefix(path, "/v2/") {
		describeOCI(w.Header(), body)
	}
	if strings.HasPrefix(path, "/modules/") && strings.HasSuffix(path, "/download") {
		// OpenTofu reads the location from the body, and Terraform from this header.
		var download struct{ Location string }
		_ = json.Unmarshal(body, &download)
		w.Header().Set("X-Terraform-Get", download.Location)
	}
	_, _ = w.Write(body)
}

// Demand makes the registry answer 401 to a request without this bearer token. An empty one ends that.
func (r *Registry) Demand(token string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.token = token
}

// Fail makes the registry answer with an HTTP status to every path that contains part. Status 0 ends that.
func (r *Registry) Fail(part string, status int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failures[part] = status
	if status == 0 {
		delete(r.failures, part)
	}
}

// Requests returns the requests since the last call, oldest first.
func (r *Registry) Requests() []Request {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// Put serves body at a path, and returns its address.
func (r *Registry) Put(path string, body []byte) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.files[path] = body
	return r.URL + path
}

// object is a JSON object in an answer.
type object = map[string]any

func (r *Registry) putJSON(path string, value object) {
	body, err := json.Marshal(value)
	testtools.Must(r.t, err)
	r.Put(path, body)
}

// list adds a version to those under a path, or replaces it, and returns them all.
func (r *Registry) list(path string, version listedVersion) []listedVersion {
	r.versions[path] = append(slices.DeleteFunc(r.versions[path],
		func(v listedVersion) bool { return v.Version == version.Version }), version)
	return r.versions[path]
}

// Module publishes a version of a module such as "acme/shed/any". Its files are pairs of relative path and contents.
func (r *Registry) Module(address, version string, pairs ...string) {
	var members []testmirror.Member
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, testmirror.Member{Name: pair[0], Contents: []byte(pair[1])})
	}
	r.ModuleAt(address, version, r.Put("/files/"+address+"/"+version+"/module.tar.gz", testmirror.TarGz(members...)))
}

// ModuleAt publishes a version of a module whose package lies elsewhere, at any source address.
func (r *Registry) ModuleAt(address, version, location string) {
	at := "/modules/" + address
	r.putJSON(at+"/"+version+"/download", object{"location": location})
	r.putJSON(at+"/versions", object{"modules": []object{{"versions": r.list(at, listedVersion{Version: version})}}})
}
