//go:build unix

package provider

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

func needInDirectory(t *testing.T, dir string) Need {
	home := t.TempDir()
	testtools.Write(t, home, "cli.tfrc", "provider_installation {\n  filesystem_mirror { path = \""+dir+"\" }\n}")
	return needOf(t, home+"/cli.tfrc")
}

// The same rules are tried beside the real init, in cmd/tofuw.
func TestADirectoryIsSearchedAsOpenTofuSearchesIt(t *testing.T) {
	const at, program = "registry.opentofu.org/acme/null/", "terraform-provider-null_v1"
	archive := string(testmirror.Zip(testmirror.Member{Name: program}))
	for path, want := range map[string]Problem{
		at + "1.0.0/HERE/" + program:                              NoProblem,
		"Registry.OpenTofu.org:443/ACME/Null/1.0/HERE/" + program: NoProblem,
		at + "Terraform-Provider-NULL_1.0.0_HERE_signed.ZIP":      NoProblem,
		at + "v1.0.0/HERE/" + program:                             Missing,
		at + "1.0.0/HERE_x/" + program:                            Missing,
		at + "1.0.0/HERE":                                         Missing,
		at + "terraform-provider-null_1.0.0.zip":                  Missing,
		at + "terraform-provider-null_1.0.0_HERE.zip/" + program:  Missing,
		at + "1.0.0/plan9_arm/" + program:                         NoPackage,
		at + "1.0.0/HERE/terraform-provider-nullable":             NoPackage,
		at + "1.0.0/HERE/bin/" + program:                          NoPackage,
	} {
		dir := t.TempDir()
		testtools.Write(t, dir, strings.ReplaceAll(path, "HERE", release.Host().String()), archive)
		if _, got := asked(t, needInDirectory(t, dir)); got.Problem != want || got.Failure != nil {
			t.Errorf("%s: got %+v", path, got)
		}
	}
}

func TestOnlyTheDirectoryAndAPackageMayBeLinks(t *testing.T) {
	parts := []string{"mirror", "registry.opentofu.org", "acme", "null", "1.0.0", release.Host().String()}
	for depth := range parts {
		top := t.TempDir()
		testtools.Write(t, top, filepath.Join(parts...)+"/terraform-provider-null", "")
		link := filepath.Join(top, filepath.Join(parts[:depth+1]...))
		testtools.Must(t, os.Rename(link, top+"/real"))
		testtools.Must(t, os.Symlink(top+"/real", link))
		_, got := asked(t, needInDirectory(t, top+"/mirror"))
		if followed := depth == 0 || depth == len(parts)-1; (got.Problem == NoProblem && got.Failure == nil) != followed {
			t.Errorf("a link at %s: got %+v", parts[depth], got)
		}
	}
}

func TestAnyUnreadablePartFailsTheSearch(t *testing.T) {
	dir := t.TempDir()
	testtools.Write(t, dir, "registry.opentofu.org/acme/null/1.0.0/"+release.Host().String()+"/terraform-provider-null", "")
	testtools.Must(t, os.Mkdir(dir+"/lost+found", 0))
	if _, err := os.ReadDir(dir + "/lost+found"); err == nil {
		t.Skip("this account can read any directory")
	}
	if _, got := asked(t, needInDirectory(t, dir)); got.Failure == nil || !strings.Contains(got.Failure.Error(), "lost+found") {
		t.Errorf("got %+v", got)
	}
}
