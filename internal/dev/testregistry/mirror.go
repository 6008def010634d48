package testregistry

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/dirhash"

	"tofuw/internal/dev/testtools"
)

// OpenTofu's registry is the host that the mirrors hold providers for.
const mirrored = "registry.opentofu.org/"

func (r *Registry) unpacked(p Provider, platform string) *zip.Reader {
	archive := r.Package(p, platform)
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	testtools.Must(r.t, err)
	return files
}

// Hashes returns the h1: and the zh: hash of a provider's package.
func (r *Registry) Hashes(p Provider, platform string) (h1, zh string) {
	files := r.unpacked(p, platform)
	h1, err := dirhash.Hash1([]string{files.File[0].Name, files.File[1].Name},
		func(name string) (io.ReadCloser, error) { return files.Open(name) })
	testtools.Must(r.t, err)
	return h1, fmt.Sprintf("zh:%x", sha256.Sum256(r.Package(p, platform)))
}

// InDirectory puts a provider in a filesystem mirror or a plugin cache.
func (r *Registry) InDirectory(dir string, p Provider, packed bool) {
	dir = filepath.Join(dir, mirrored, p.Source)
	for _, platform := range p.platforms() {
		if packed {
			testtools.Write(r.t, dir, p.FileName(platform), string(r.Package(p, platform)))
		} else {
			testtools.Must(r.t, os.CopyFS(filepath.Join(dir, p.Version, platform), r.unpacked(p, platform)))
		}
	}
}

// InNetworkMirror publishes a provider in the network mirror at URL/mirror/.
func (r *Registry) InNetworkMirror(p Provider) {
	at := "/mirror/" + mirrored + p.Source
	archives, versions := object{}, object{}
	for _, platform := range p.platforms() {
		h1, _ := r.Hashes(p, platform)
		archives[platform] = object{
			"url": r.Put("/files"+at+"/"+p.FileName(platform), r.Package(p, platform)), "hashes": []string{h1},
		}
	}
	for _, listed := range r.list(at, listedVersion{Version: p.Version}) {
		versions[listed.Version] = object{}
	}
	r.putJSON(at+"/"+p.Version+".json", object{"archives": archives})
	r.putJSON(at+"/index.json", object{"versions": versions})
}

// loginPath gives the token that the registry demands to whoever has it for a password, as an OCI
// registry's login service does.
const loginPath = "/login"

// InOCIMirror publishes a provider in the OCI repository Host/NAMESPACE/TYPE.
func (r *Registry) InOCIMirror(p Provider) {
	at := "/v2/" + p.Source
	put := func(folder, mediaType string, body []byte) object {
		r.Put(at+folder+digest(body), body)
		return object{"mediaType": mediaType, "digest": digest(body), "size": len(body)}
	}
	var targets []object
	for _, platform := range p.platforms() {
		const image, target = "application/vnd.oci.image.manifest.v1+json", "application/vnd.opentofu.provider-target"
		manifest, _ := json.Marshal(object{
			"schemaVersion": 2, "mediaType": image, "artifactType": target,
			"layers": []object{put("/blobs/", "archive/zip", r.Package(p, platform))},
		})
		entry := put("/manifests/", image, manifest)
		system, arch, _ := strings.Cut(platform, "_")
		entry["artifactType"], entry["platform"] = target, object{"os": system, "architecture": arch}
		targets = append(targets, entry)
	}
	index, _ := json.Marshal(object{
		"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json",
		"artifactType": "application/vnd.opentofu.provider", "manifests": targets,
	})
	r.Put(at+"/manifests/"+digest(index), index)
	r.Put(at+"/manifests/"+p.Version, index)
	var tags []string
	for _, listed := range r.list(at, listedVersion{Version: p.Version}) {
		tags = append(tags, listed.Version)
	}
	r.putJSON(at+"/tags/list", object{"tags": tags})
}

func digest(body []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(body)) }

func describeOCI(header http.Header, body []byte) {
	var manifest struct{ MediaType string }
	_ = json.Unmarshal(body, &manifest) // An archive has none.
	header.Set("Content-Type", cmp.Or(manifest.MediaType, "application/octet-stream"))
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Docker-Content-Digest", digest(body))
}
