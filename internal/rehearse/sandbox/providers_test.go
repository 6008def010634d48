package sandbox

import (
	"path/filepath"
	"slices"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/safefile"
	"tofuw/lockfile"
)

func TestAPackageIsLentOnlyWhereADownloadWouldBeAccepted(t *testing.T) {
	const address = "registry.opentofu.org/acme/widget"
	parsed := func(hashes ...string) LockEntries {
		return LockEntries{address: lockfile.Locked{Version: "1.0.0", Hashes: hashes}}
	}
	downloads, path := t.TempDir(), packagePath(address, parsed()[address])
	testtools.Write(t, downloads, filepath.Join(path, "terraform-provider-widget"), "program")
	own := packages{}.with(downloads, nil, parsed())[path].Contents
	const mac, linuxZip, macZip = "h1:mac", "zh:linux", "zh:mac"
	for _, c := range []struct {
		name string
		// found and left are the first root's hashes around its download, and next the second root's.
		found, left, next []string
		lent              bool
	}{
		{"no hashes", nil, []string{own}, nil, true},
		{"its own hash", []string{mac, own}, []string{mac, own}, []string{"h1:windows", own}, true},
		{"another platform's, which the first had too", []string{mac, own}, []string{mac, own}, []string{mac}, false},
		{"archives that the first did not need", []string{own, macZip}, []string{own, macZip}, []string{macZip}, false},
		{"the archives that the first went by", []string{linuxZip, macZip}, []string{own, linuxZip, macZip},
			[]string{mac, linuxZip, macZip}, true},
		{"some of those", []string{linuxZip, macZip}, []string{own, linuxZip, macZip}, []string{macZip}, false},
		{"the registry's archives", nil, []string{own, linuxZip, macZip}, []string{linuxZip, macZip}, true},
	} {
		cache := t.TempDir()
		completed, err := packages{}.with(downloads, parsed(c.found...), parsed(c.left...)).lend(cache, parsed(c.next...))
		testtools.Must(t, err)
		if safefile.IsDir(filepath.Join(cache, path)) != c.lent {
			t.Errorf("%s: lent is %v", c.name, !c.lent)
		}
		gained := slices.DeleteFunc(completed[address].Hashes, func(hash string) bool { return slices.Contains(c.next, hash) })
		if len(gained) > 0 && (!c.lent || !slices.Equal(gained, []string{own})) {
			t.Errorf("%s: the lock file gained %q", c.name, gained)
		}
	}
}
