// Package testmirror publishes releases in a directory, signed with a throw-away key, for tests and benchmarks.
package testmirror

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"tofuw/internal/release"
)

// Mirror is a directory in the layout that TOFUW_MIRROR expects.
type Mirror struct {
	Dir, KeyFile string

	signer  *openpgp.Entity
	entries []entry
}

type entry struct {
	ID    string   `json:"id"`
	Files []string `json:"files"`
}

// New makes an empty mirror in dir, with its public key beside the index.
func New(dir string) (*Mirror, error) {
	signer, err := openpgp.NewEntity("Test releases", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return nil, err
	}
	m := &Mirror{Dir: dir, KeyFile: filepath.Join(dir, "key.asc"), signer: signer}
	key, err := Armour(signer)
	if err := errors.Join(err, os.MkdirAll(dir, 0o755)); err != nil {
		return nil, err
	}
	return m, os.WriteFile(m.KeyFile, key, 0o644)
}

// Armour returns an entity's public key as text.
func Armour(entity *openpgp.Entity) ([]byte, error) {
	var key bytes.Buffer
	armoured, err := armor.Encode(&key, openpgp.PublicKeyType, nil)
	if err != nil {
		return nil, err
	}
	err = errors.Join(entity.Serialize(armoured), armoured.Close())
	return append(key.Bytes(), '\n'), err
}

// Member is a file in an archive.
type Member struct {
	Name     string
	Contents []byte
}

// TarGz packs members.
func TarGz(members ...Member) []byte {
	var packed bytes.Buffer
	compressed, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(compressed)
	// Writing to memory cannot fail.
	for _, member := range members {
		_ = archive.WriteHeader(&tar.Header{Name: member.Name, Mode: 0o755, Size: int64(len(member.Contents))})
		_, _ = archive.Write(member.Contents)
	}
	_ = errors.Join(archive.Close(), compressed.Close())
	return packed.Bytes()
}

// Zip packs members.
func Zip(members ...Member) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, member := range members {
		file, _ := archive.Create(member.Name)
		_, _ = file.Write(member.Contents)
	}
	_ = archive.Close()
	return packed.Bytes()
}

// ArchiveName is the name of a release's archive for this machine. The format is ".tar.gz" or ".zip".
func ArchiveName(version, format string) string {
	return "tofu_" + version + "_" + release.Host().String() + format
}

// Publish adds a release for this machine.
func (m *Mirror) Publish(version string, binary []byte) error {
	archive := TarGz(Member{"LICENSE", []byte("test\n")}, Member{release.Host().Executable("tofu"), binary})
	return m.PublishFiles(version, Member{ArchiveName(version, ".tar.gz"), archive})
}

// PublishFiles adds a release that consists of the given files, whatever they hold, and signs their checksums.
func (m *Mirror) PublishFiles(version string, files ...Member) error {
	var sums, signature bytes.Buffer
	for _, file := range files {
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(file.Contents), file.Name)
	}
	folder, sumsName := filepath.Join(m.Dir, "v"+version), "tofu_"+version+"_SHA256SUMS"
	err := errors.Join(os.MkdirAll(folder, 0o755), openpgp.DetachSign(&signature, m.signer, bytes.NewReader(sums.Bytes()), nil))
	listed := entry{ID: version}
	for _, file := range append(files, Member{sumsName, sums.Bytes()}, Member{sumsName + ".gpgsig", signature.Bytes()}) {
		listed.Files = append(listed.Files, file.Name)
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, file.Name), file.Contents, 0o644))
	}
	m.entries = append(m.entries, listed)
	index, marshalErr := json.Marshal(map[string][]entry{"versions": m.entries})
	return errors.Join(err, marshalErr, os.WriteFile(filepath.Join(m.Dir, "api.json"), index, 0o644))
}
