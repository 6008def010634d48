package pins

import (
	"strings"
	"testing"

	"tofuw/internal/release"
	"tofuw/internal/testtools"
)

func TestPinFilesAsPeopleSaveThem(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{VersionFile, "v1.9.1", "1.9.1"},
		{VersionFile, "\ufeff# generated\r\n\r\n  1.9.1\t# why\r\n\r\n", "1.9.1"},
		{VersionFile, "\xff\xfe1\x00.\x009\x00.\x001\x00\r\x00\n\x00", "1.9.1"},
		{VersionFile, "1.9", "1.9.4"},
		{VersionFile, "= 1.9", "1.9.0"},
		{VersionFile, "~> 1.8, < 1.10", "1.9.4"},
		{VersionFile, `min:^1\.1`, "1.10.0"},
		{VersionFile, "latest-allowed", "1.13.1"},
		{".tool-versions", "terraform 1.5.7\r\nopentofu\t1.9.1 1.8.0\r\n", "1.9.1"},
		{".tool-versions", "nodejs 22.1.0\ropentofu 1.9.1\r", "1.9.1"},
		{".tool-versions", "opentofu prefix:1.9", "1.9.4"},
		{"terragrunt.hcl", "\ufeffterraform_version_constraint = \"1.9\"\r\n", "1.9.0"},
		{"terragrunt.hcl", "# terraform_version_constraint = \"1.9\"\n", "1.13.1"},
		{"terragrunt.hcl", "terraform_version_constraint = local.wanted\n", "1.13.1"},
		{"root.hcl.json", `{"terraform_version_constraint": "~> 1.9.0"}`, "1.9.4"},
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, test.name, test.text)
		pin, err := pinIn(dir)
		testtools.Must(t, err)
		if got, err := pin.Among(release.BuiltIn()); err != nil || got.String() != test.want {
			t.Errorf("%s %q: got %v, %v", test.name, test.text, got, err)
		}
	}
}

func FuzzPinFiles(f *testing.F) {
	for _, seed := range []string{"1.9.1 # a", "opentofu latest:^1", "terraform_version_constraint = \">= 1, != 1.9.1\"", "../../bin", "~> 99999999999.1"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, file := range pinFiles {
			pin, err := file.read(text, file.name)
			if err != nil {
				if !strings.HasPrefix(err.Error(), file.name+":") {
					t.Fatalf("the error names no place: %v", err)
				}
			} else if v, err := pin.Among(release.BuiltIn()); err == nil && (!pin.Admits(v) || strings.ContainsAny(v.String(), `/\`)) {
				t.Fatalf("%q gives %v", text, v)
			}
		}
	})
}
