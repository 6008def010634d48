package lockfile

import (
	"strings"
	"testing"

	"tofuw/internal/testtools"
)

func TestCarryKeepsAFileAsItWasSaved(t *testing.T) {
	const clean = "# header\nprovider \"registry.terraform.io/acme/widget\" {\n  version = \"1.2.0\"\n  hashes = [\n    \"h1:a\",\n  ]\n}\n"
	for name, saved := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "comment at the end": clean + "# end", "repeated": clean + clean,
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, Name, saved)
		file := Read(dir, func() []string { return nil })
		testtools.Must(t, file.Carry())
		added, kept := strings.CutPrefix(testtools.Read(t, dir, Name), saved)
		want := strings.Replace(strings.TrimPrefix(clean, "# header"), "terraform.io", "opentofu.org", 1)
		if name == "CRLF" {
			want = strings.ReplaceAll(want, "\n", "\r\n")
		}
		if !kept || strings.TrimSpace(added) != strings.TrimSpace(want) {
			t.Errorf("%s: kept %t, added %q", name, kept, added)
		}
		if restored, err := file.Restore(); !restored || err != nil || testtools.Read(t, dir, Name) != saved {
			t.Errorf("%s: restored %t, %v", name, restored, err)
		}
	}
}
