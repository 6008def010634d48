package rehearse

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/sandbox"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

const terraformHost, openTofuHost = lockfile.TerraformHost + "/", lockfile.OpenTofuHost + "/"

// serveWidget points the example at a network mirror with versions 1.0.0 and 2.0.0 of a provider that no resource uses.
// It returns the hash of the archive, and the downloads so far.
func (e *example) serveWidget() (hash string, downloads map[string]int) {
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	header := &zip.FileHeader{Name: "terraform-provider-widget"}
	header.SetMode(0o755)
	file, err := files.CreateHeader(header)
	testtools.Must(e, err)
	null, err := filepath.Glob(filepath.Join(testtools.Need(e, "providers"), openTofuHost,
		"hashicorp/null/*/*/terraform-provider-*"))
	testtools.Must(e, err)
	fmt.Fprintf(file, "#!/bin/sh\nexec %s\n", null[0])
	testtools.Must(e, files.Close())
	hash, downloads = fmt.Sprintf("zh:%x", sha256.Sum256(archive.Bytes())), map[string]int{}

	var mutex sync.Mutex
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch version, isList := strings.CutSuffix(path.Base(r.URL.Path), ".json"); {
		case version == "index":
			fmt.Fprint(w, `{"versions":{"1.0.0":{},"2.0.0":{}}}`)
		case isList:
			fmt.Fprintf(w, `{"archives":{%q:{"url":"%s.zip"}}}`, release.Host(), version)
		default:
			mutex.Lock()
			defer mutex.Unlock()
			downloads[r.URL.Path]++
			_, _ = w.Write(archive.Bytes())
		}
	}))
	e.Cleanup(server.Close)
	home := e.TempDir()
	testtools.Write(e, home, "cli.tfrc",
		fmt.Sprintf("provider_installation {\n  network_mirror {\n    url = \"%s/\"\n  }\n}\n", server.URL),
		"ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	e.setenv("TF_CLI_CONFIG_FILE="+filepath.Join(home, "cli.tfrc"), "SSL_CERT_FILE="+filepath.Join(home, "ca.pem"))
	return hash, downloads
}

const needsWidget = "terraform {\n  required_providers {\n    widget = { source = \"acme/widget\" }\n  }\n}\n"

func TestProvidersKeepTheirVersionAndAreDownloadedOnce(t *testing.T) {
	e := newExample(t, "a/main.tf", needsWidget, "b/main.tf", needsWidget, "unlocked/main.tf", needsWidget,
		"also-unlocked/main.tf", needsWidget)
	hash, downloads := e.serveWidget()
	// As a colleague on another platform would leave it: the hash of the archive, and none of its contents.
	locked := string(sandbox.LockEntries{terraformHost + "acme/widget": {Version: "1.0.0", Hashes: []string{hash}}}.Text())
	e.write("a/"+lockfile.Name, locked, "b/"+lockfile.Name, locked)
	e.options.Parallel = 4
	for _, result := range e.rehearseAll(theirs, older, "a", "b", "unlocked", "also-unlocked") {
		e.expect(result, report.Same)
	}
	want := map[string]int{}
	for _, host := range []string{terraformHost, openTofuHost} {
		want["/"+host+"acme/widget/1.0.0.zip"], want["/"+host+"acme/widget/2.0.0.zip"] = 1, 1
	}
	if !maps.Equal(downloads, want) {
		t.Errorf("downloaded %v", downloads)
	}
}

func TestALockFilesHashesStillHold(t *testing.T) {
	e := newExample(t, "first/main.tf", needsWidget, "other/main.tf", needsWidget,
		"other/"+lockfile.Name,
		string(sandbox.LockEntries{
			openTofuHost + "acme/widget": {Version: "2.0.0", Hashes: []string{"zh:" + strings.Repeat("0", 64)}},
		}.Text()))
	_, downloads := e.serveWidget()
	e.options.Parallel = 1
	results := e.rehearseAll(newer, older, "first", "other")
	e.expect(results[0], report.Same)
	e.expect(results[1], report.Unchecked, "Failed to install provider: acme/widget v2.0.0 [checksums]")
	if len(downloads) != 1 {
		t.Errorf("downloaded %v", downloads)
	}
}
