package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/opentofu/tofudl/branding"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

const (
	maxSmallFile = 1 << 20
	// maxArchive bounds an archive, packed and unpacked. Real binaries are a quarter of it.
	maxArchive = 512 << 20
)

// checksums is a release's SHA256SUMS file, after its signature has been verified.
type checksums struct {
	version         release.Version
	text, signature []byte
}

func sumsName(v release.Version) string { return "tofu_" + v.String() + "_SHA256SUMS" }

const signatureSuffix = ".gpgsig"

func (s *Source) checksums(ctx context.Context, v release.Version) (checksums, error) {
	keys, keyName := []byte(branding.DefaultGPGKey), "OpenTofu's key"
	var err error
	if s.KeyFile != "" {
		keyName = "TOFUW_SIGNING_KEY (" + s.KeyFile + ")"
		keys, err = safefile.Read(s.KeyFile, maxSmallFile)
		if err != nil {
			return checksums{}, fmt.Errorf("TOFUW_SIGNING_KEY: cannot %w\nPoint it at a file of armoured public keys", err)
		}
	}
	sums := checksums{version: v}
	file := artifact{v, sumsName(v), maxSmallFile}
	sums.text, err = s.read(ctx, file)
	if errors.Is(err, ErrNotFound) {
		return sums, fmt.Errorf("%w\nCheck that the release exists, and that the mirror has it", err)
	} else if err != nil {
		return sums, fmt.Errorf("%w\n%s", err, NetworkAdvice)
	}
	sums.signature, err = s.read(ctx, artifact{v, file.name + signatureSuffix, maxSmallFile})
	switch {
	case errors.Is(err, ErrNotFound) && release.Compare(v, release.First) < 0:
		return sums, fmt.Errorf("no signature: %w\nOpenTofu published none for the prereleases of 1.6.0, "+
			"so they cannot be verified; use 1.6.0 or later", err)
	case errors.Is(err, ErrNotFound):
		return sums, fmt.Errorf("no signature: %w\nNothing is installed unverified; add the file to the mirror", err)
	case err != nil:
		return sums, fmt.Errorf("%w\n%s", err, NetworkAdvice)
	}
	if err := VerifySignature(keys, sums.text, sums.signature); err != nil {
		return sums, fmt.Errorf("%s: the signature does not verify with %s: %w\n"+
			"Do not trust this source until you know why", s.locate(file), keyName, err)
	}
	return sums, nil
}

// NetworkAdvice is the next step after a source could not be read.
const NetworkAdvice = "Check the network, TOFUW_MIRROR and its credentials, or set TOFUW_OFFLINE=1 to use only installed releases"

// VerifySignature checks a detached signature against armoured keys. Each block is tried
// by itself, so that a renewed key counts even if its expired copy comes first.
func VerifySignature(keys, signed, signature []byte) error {
	const begin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	err := errors.New("it has no armoured public key")
	for _, block := range strings.Split(string(keys), begin)[1:] {
		var ring openpgp.EntityList
		ring, err = openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
		if err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(signed), bytes.NewReader(signature), nil)
			if err == nil {
				return nil
			}
		}
	}
	return err
}

// sum finds a file's checksum. The name holds the version, which is what stops an old release passing for a new one.
func (c checksums) sum(name string) ([]byte, bool) {
	for line := range strings.Lines(string(c.text)) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == name {
			sum, err := hex.DecodeString(fields[0])
			return sum, err == nil && len(sum) == sha256.Size
		}
	}
	return nil, false
}

// archives lists the release's archives that a platform could run, best first.
func (c checksums) archives(platform release.Platform) []string {
	return slices.DeleteFunc(archiveNames(c.version, platform), func(name string) bool {
		_, listed := c.sum(name)
		return !listed
	})
}

// archive hands consume the first archive that the source has for a platform. It succeeds only
// if every byte matches the signed checksum, so nothing that consume made may be used before then.
func (s *Source) archive(
	ctx context.Context, sums checksums, platform release.Platform, consume func(name string, body io.Reader) error,
) error {
	err := fmt.Errorf("the signed checksums of %s list no archive of that release for %s\n"+
		"Choose another release, or repair the mirror", sums.version, platform)
	for _, name := range sums.archives(platform) {
		want, _ := sums.sum(name)
		err = s.verified(ctx, artifact{sums.version, name, maxArchive},
			want, func(body io.Reader) error { return consume(name, body) })
		if !errors.Is(err, ErrNotFound) {
			break
		}
		err = fmt.Errorf("%w\nAdd this platform to the mirror: tofuw mirror -platform %s DIR %s", err, platform, sums.version)
	}
	return err
}

// verified hands consume a file while it arrives.
// The hash covers the very bytes that consume saw, however many requests brought them.
func (s *Source) verified(ctx context.Context, a artifact, want []byte, consume func(body io.Reader) error) error {
	hash := sha256.New()
	reader, writer := io.Pipe()
	go func() { _ = writer.CloseWithError(s.fetch(ctx, a, io.MultiWriter(hash, writer))) }()
	consumeErr := consume(reader)
	// A failed transfer or a wrong checksum is reported first, since it would explain an error from consume.
	if _, err := io.Copy(io.Discard, reader); err != nil {
		return err
	}
	if !bytes.Equal(hash.Sum(nil), want) {
		return fmt.Errorf("%s: it does not match its signed checksum\nDo not trust this source until you know why", s.locate(a))
	}
	if consumeErr != nil {
		return fmt.Errorf("%s: %w", s.locate(a), consumeErr)
	}
	return nil
}
