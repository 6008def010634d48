package testregistry

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

// Key says which signing key a registry lists for a provider.
type Key int

// The keys.
const (
	AuthorsKey   Key = iota // The one that signed it.
	StrangersKey            // One that did not.
	ExpiredKey              // The one that signed it, before it expired.
	NoKey
	AuthorsRSAKey // As AuthorsKey, but of the only kind that Terraform 1.5 reads. It is slow to make.
)

// Provider is one version of a provider. Equal values give equal packages, in any registry.
type Provider struct {
	// Source is a namespace and a type, such as "acme/null".
	Source, Version string
	// Platforms are by default this machine's and plan9_arm.
	Platforms []string
	// Build is any text. Another gives other bytes.
	Build string
	Key   Key
	// Protocol is by default "5.0".
	Protocol string
	// Runs puts the real provider of that type (null, local or random) in this machine's package.
	// Without it the package is tiny, which is enough for init and much quicker.
	Runs bool
}

type platform struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

// Provider publishes a provider, in the place of any of the same version. It returns the zh: hash of each platform's package.
func (r *Registry) Provider(p Provider) map[string]string {
	at, files := "/providers/"+p.Source, "/files/"+p.Source+"/"+p.Version+"/"
	listed := listedVersion{Version: p.Version, Protocols: []string{cmp.Or(p.Protocol, "5.0")}}
	hashes := map[string]string{}
	var sums bytes.Buffer
	for _, name := range p.platforms() {
		archive := r.Package(p, name)
		r.Put(files+p.FileName(name), archive)
		hashes[name] = fmt.Sprintf("zh:%x", sha256.Sum256(archive))
		fmt.Fprintf(&sums, "%s  %s\n", hashes[name][len("zh:"):], p.FileName(name))
	}
	signature, keys := r.sign(sums.Bytes(), p.Key)
	for _, name := range p.platforms() {
		system, arch, _ := strings.Cut(name, "_")
		listed.Platforms = append(listed.Platforms, platform{system, arch})
		r.putJSON(path.Join(at, p.Version, "download", system, arch), object{
			"protocols": listed.Protocols, "os": system, "arch": arch,
			"filename": p.FileName(name), "shasum": hashes[name][len("zh:"):],
			"download_url": r.URL + files + p.FileName(name), "signing_keys": object{"gpg_public_keys": keys},
			"shasums_url": r.Put(files+"sums", sums.Bytes()), "shasums_signature_url": r.Put(files+"sums.sig", signature),
		})
	}
	r.putJSON(at+"/versions", object{"versions": r.list(at, listed)})
	return hashes
}

func (p Provider) platforms() []string {
	if p.Platforms == nil {
		return []string{release.Host().String(), "plan9_arm"}
	}
	return p.Platforms
}

// FileName is the name of the provider's package for a platform.
func (p Provider) FileName(platform string) string {
	return "terraform-provider-" + path.Base(p.Source) + "_" + p.Version + "_" + platform + ".zip"
}

// Package is the provider's zip archive for a platform.
func (r *Registry) Package(p Provider, platform string) []byte {
	program := platform
	if p.Runs && platform == release.Host().String() {
		found, _ := filepath.Glob(filepath.Join(testtools.Need(r.t, "providers"),
			"registry.opentofu.org", "hashicorp", path.Base(p.Source), "*", platform, "*"))
		if len(found) == 0 {
			r.t.Fatalf("there is no real provider for %s", p.Source)
		}
		program = string(testtools.Launcher(found[0]))
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, member := range [][2]string{
		{"NOTES", p.Build + " " + p.Version}, {"terraform-provider-" + path.Base(p.Source) + "_v" + p.Version, program},
	} {
		header := &zip.FileHeader{Name: member[0], Method: zip.Store}
		header.SetMode(0o755)
		// Writing to memory cannot fail.
		file, _ := archive.CreateHeader(header)
		_, _ = file.Write([]byte(member[1]))
	}
	_ = archive.Close()
	return packed.Bytes()
}

func (r *Registry) sign(sums []byte, key Key) (signature []byte, listed []object) {
	config := &packet.Config{
		Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) },
	}
	switch key {
	case ExpiredKey:
		config.KeyLifetimeSecs = 3600
	case AuthorsRSAKey:
		config.Algorithm, config.RSABits = packet.PubKeyAlgoRSA, 2048
	}
	entity, err := openpgp.NewEntity("Test providers", "", "", config)
	testtools.Must(r.t, err)
	var signed bytes.Buffer
	testtools.Must(r.t, openpgp.DetachSign(&signed, entity, bytes.NewReader(sums), config))
	switch key {
	case NoKey:
		return signed.Bytes(), []object{}
	case StrangersKey:
		entity, err = openpgp.NewEntity("Other test providers", "", "", config)
	}
	armoured, armourErr := testmirror.Armour(entity)
	testtools.Must(r.t, errors.Join(err, armourErr))
	return signed.Bytes(), []object{{"key_id": entity.PrimaryKey.KeyIdString(), "ascii_armor": string(armoured)}}
}
