package download

import (
	"os"
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

// Each signature here is well formed and each checksum right, so nothing but the signature check can refuse the release.
func TestAWrongSignatureIsRefused(t *testing.T) {
	signatureIn := func(mirror *testmirror.Mirror, version string) string {
		return filepath.Join(mirror.Dir, "v"+version, "tofu_"+version+"_SHA256SUMS"+signatureSuffix)
	}
	mirror, stranger := publish(t), publish(t)
	testtools.Must(t, mirror.Publish("1.9.1", nil))
	wantError(t, "the right signature", install(t, sourceAt(t, mirror.Dir, mirror)), "")

	for name, signature := range map[string]string{
		"another key's, of the same checksums": testtools.Read(t, signatureIn(stranger, version)),
		"the right key's, of other checksums":  testtools.Read(t, signatureIn(mirror, "1.9.1")),
		"an empty one":                         "",
	} {
		testtools.Must(t, os.WriteFile(signatureIn(mirror, version), []byte(signature), 0o644))
		wantError(t, name, install(t, sourceAt(t, mirror.Dir, mirror)), "signature does not verify")
	}
}
