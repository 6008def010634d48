package download

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/opentofu/tofudl/branding"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

const version = "1.12.6"

var (
	binaryName = release.Host().Executable("tofu")
	tarName    = testmirror.ArchiveName(version, ".tar.gz")
	zipName    = testmirror.ArchiveName(version, ".zip")
	program    = testmirror.Member{Name: binaryName, Contents: bytes.Repeat([]byte("the program "), 1000)}
)

func publish(t *testing.T, files ...testmirror.Member) *testmirror.Mirror {
	t.Helper()
	mirror, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	if files == nil {
		files = []testmirror.Member{
			{Name: tarName, Contents: testmirror.TarGz(program)}, {Name: zipName, Contents: testmirror.Zip(program)},
		}
	}
	testtools.Must(t, mirror.PublishFiles(version, files...))
	return mirror
}

func sourceAt(t *testing.T, location string, mirror *testmirror.Mirror) *Source {
	t.Helper()
	source, err := NewSource(location, "")
	testtools.Must(t, err)
	source.KeyFile, source.Pause = mirror.KeyFile, time.Millisecond
	return source
}

func listen(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// install fetches the release, and checks that a success yields the program and that nothing else is ever written.
func install(t *testing.T, source *Source) error {
	t.Helper()
	top := t.TempDir()
	testtools.Write(t, top, "a/b/binary", "")
	file, err := os.OpenFile(filepath.Join(top, "a/b/binary"), os.O_RDWR, 0)
	testtools.Must(t, err)
	defer file.Close()
	v, _ := release.Parse(version)
	err = source.Binary(context.Background(), v, release.Host(), file)
	if err == nil && testtools.Read(t, file.Name()) != string(program.Contents) {
		t.Error("the binary is not the program")
	}
	for _, level := range []string{"*", "a/*", "a/b/*"} {
		if found, _ := filepath.Glob(filepath.Join(top, level)); len(found) != 1 {
			t.Errorf("stray files: %v", found)
		}
	}
	return err
}

func wantError(t *testing.T, name string, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("%s: got %v, want %q", name, err, text)
	}
}

func TestTheBuiltInKeyVerifiesARealRelease(t *testing.T) {
	sums := filepath.Join(testtools.Top(), "..", "shared", "data", "real-signature", "tofu_1.8.5_SHA256SUMS")
	if _, err := os.Stat(sums); err != nil {
		testtools.Skip(t, "the check of OpenTofu's own 1.8.5 signature (its files are not beside the checkout)")
	}
	text, signature := testtools.Read(t, sums), []byte(testtools.Read(t, sums+signatureSuffix))
	testtools.Must(t, VerifySignature([]byte(branding.DefaultGPGKey), []byte(text), signature))
	if VerifySignature([]byte(branding.DefaultGPGKey), []byte(text+"\n"), signature) == nil {
		t.Error("altered checksums verify")
	}
	if _, listed := (checksums{text: []byte(text)}).sum("tofu_1.8.5_linux_amd64.tar.gz"); !listed {
		t.Error("the archive's checksum is not found")
	}
}

func TestOfficialURLs(t *testing.T) {
	source, err := NewSource("", "token")
	testtools.Must(t, err)
	got := source.locate(artifact{version: release.Version{Major: 1, Minor: 9, Patch: 1}, name: "x"}) +
		" " + source.locate(artifact{name: indexName})
	want := "https://github.com/opentofu/opentofu/releases/download/v1.9.1/x https://get.opentofu.org/tofu/api.json"
	if got != want || source.token != "" {
		t.Errorf("got %s, with token %q", got, source.token)
	}
}

func TestARenewedKeyCountsAfterItsExpiredSelf(t *testing.T) {
	longAgo := &packet.Config{
		Algorithm: packet.PubKeyAlgoEdDSA, KeyLifetimeSecs: 60, Time: func() time.Time { return time.Unix(1.6e9, 0) },
	}
	signer, err := openpgp.NewEntity("Test", "", "", longAgo)
	testtools.Must(t, err)
	expired, err := testmirror.Armour(signer)
	testtools.Must(t, err)
	identity := signer.PrimaryIdentity()
	identity.SelfSignature.KeyLifetimeSecs = nil
	testtools.Must(t, identity.SelfSignature.SignUserId(identity.Name, signer.PrimaryKey, signer.PrivateKey, nil))
	renewed, err := testmirror.Armour(signer)
	testtools.Must(t, err)
	var signature bytes.Buffer
	testtools.Must(t, openpgp.DetachSign(&signature, signer, strings.NewReader("sums"), nil))

	wantError(t, "expired", VerifySignature(expired, []byte("sums"), signature.Bytes()), "expired")
	asSaved := "\ufeff# Our keys\n" + string(expired) + "\n" + string(renewed)
	wantError(t, "renewed", VerifySignature([]byte(strings.ReplaceAll(asSaved, "\n", "\r\n")), []byte("sums"), signature.Bytes()), "")
}

func TestTamperingIsRefused(t *testing.T) {
	sums := "tofu_" + version + "_SHA256SUMS"
	for name, test := range map[string]struct {
		remove, replace []string
		want            string
	}{
		"only the zip": {remove: []string{tarName}},
		"no archive":   {remove: []string{tarName, zipName}, want: "not found"},
		"no signature": {remove: []string{sums + signatureSuffix}, want: "no signature"},
		"altered archive": {
			replace: []string{tarName, string(testmirror.TarGz(testmirror.Member{Name: binaryName}))}, want: "signed checksum",
		},
		"altered zip":       {remove: []string{tarName}, replace: []string{zipName, "PK"}, want: "signed checksum"},
		"a page of HTML":    {replace: []string{tarName, "<html>"}, want: "signed checksum"},
		"altered checksums": {replace: []string{sums, "<html>"}, want: "does not verify"},
	} {
		mirror := publish(t)
		folder := filepath.Join(mirror.Dir, "v"+version)
		for _, file := range test.remove {
			testtools.Must(t, os.Remove(filepath.Join(folder, file)))
		}
		testtools.Write(t, folder, test.replace...)
		wantError(t, name, install(t, sourceAt(t, mirror.Dir, mirror)), test.want)
	}
}

// bomb is a tar.gz whose first member is more zeros than anything may expand to.
func bomb(t *testing.T, member string) []byte {
	t.Helper()
	compress := func(write func(io.Writer) error) []byte {
		var packed bytes.Buffer
		compressed := gzip.NewWriter(&packed)
		testtools.Must(t, errors.Join(write(compressed), compressed.Close()))
		return packed.Bytes()
	}
	header := compress(func(w io.Writer) error { return tar.NewWriter(w).WriteHeader(&tar.Header{Name: member, Size: 1 << 40}) })
	return append(header,
		bytes.Repeat(compress(func(w io.Writer) error { _, err := w.Write(make([]byte, 1<<20)); return err }), 2000)...)
}

func TestHostileArchives(t *testing.T) {
	escaping := testmirror.Member{Name: "../" + binaryName, Contents: []byte("x")}
	for name, test := range map[string]struct {
		file    string
		archive []byte
		want    string
	}{
		"../ beside it":      {tarName, testmirror.TarGz(escaping, program), ""},
		"../ alone":          {tarName, testmirror.TarGz(escaping), "has no"},
		"../ in a zip":       {zipName, testmirror.Zip(escaping), "has no"},
		"an endless binary":  {tarName, bomb(t, binaryName), "expands"},
		"an endless README":  {tarName, bomb(t, "README"), "expands"},
		"another's checksum": {testmirror.ArchiveName("1.9.1", ".tar.gz"), testmirror.TarGz(program), "list no archive"},
	} {
		mirror := publish(t, testmirror.Member{Name: test.file, Contents: test.archive})
		wantError(t, name, install(t, sourceAt(t, mirror.Dir, mirror)), test.want)
	}
}

func TestTheFirstPrereleasesHaveNoSignature(t *testing.T) {
	mirror := publish(t)
	testtools.Write(t, mirror.Dir, "v1.6.0-rc1/tofu_1.6.0-rc1_SHA256SUMS", "")
	_, err := sourceAt(t, mirror.Dir, mirror).checksums(t.Context(), release.Version{Major: 1, Minor: 6, Prerelease: "rc1"})
	wantError(t, "1.6.0-rc1", err, "none for the prereleases of 1.6.0")
}

func TestWindowsOnARMTakesTheAMD64BuildOnlyWhereItMust(t *testing.T) {
	arm, amd := release.Platform{OS: "windows", Arch: "arm64"}, release.Platform{OS: "windows", Arch: "amd64"}
	mirror, copied := publish(t), t.TempDir()
	source := sourceAt(t, mirror.Dir, mirror)
	for minor, builds := range map[int][]release.Platform{11: {amd}, 13: {amd, arm}} {
		v, want := release.Version{Major: 1, Minor: minor}, builds[len(builds)-1]
		var archives []testmirror.Member
		for _, build := range builds {
			archives = append(archives, testmirror.Member{
				Name:     archiveName(v, build, ".zip"),
				Contents: testmirror.Zip(testmirror.Member{Name: "tofu.exe", Contents: []byte(build.Arch)}),
			})
		}
		testtools.Must(t, mirror.PublishFiles(v.String(), archives...))
		binary, err := os.Create(filepath.Join(t.TempDir(), "tofu.exe"))
		testtools.Must(t, err)
		testtools.Must(t, errors.Join(source.Binary(t.Context(), v, arm, binary), binary.Close()))
		if got := testtools.Read(t, binary.Name()); got != want.Arch {
			t.Errorf("%s: installed the %s build", v, got)
		}
		paths, err := source.Mirror(t.Context(), copied, v, []release.Platform{amd, arm})
		if err != nil || len(paths) != len(builds) || filepath.Base(paths[len(paths)-1]) != archiveName(v, want, ".zip") {
			t.Errorf("%s: mirrored %v, %v", v, paths, err)
		}
	}
	if got, err := sourceAt(t, copied, mirror).Releases(t.Context(), arm); fmt.Sprint(got) != "[1.11.0 1.13.0]" {
		t.Errorf("the copy lists %v, %v", got, err)
	}
}

func TestAReleaseForTheStateCheckIsNotOfferedAfterAFailedCopy(t *testing.T) {
	mirror, copied := publish(t), t.TempDir()
	source, platforms := sourceAt(t, mirror.Dir, mirror), []release.Platform{release.Host()}
	v, err := release.Parse(version)
	testtools.Must(t, err)
	obstacle := filepath.Join(releaseFolder(copied, v), sumsName(v))
	testtools.Must(t, os.MkdirAll(obstacle, 0o755))
	if source.MirrorForStateCheck(t.Context(), copied, v, platforms) == nil {
		t.Fatal("the checksums were written over a directory")
	}
	testtools.Must(t, os.Remove(obstacle))
	testtools.Must(t, source.MirrorForStateCheck(t.Context(), copied, v, platforms))
	var listed index
	testtools.Must(t, json.Unmarshal([]byte(testtools.Read(t, filepath.Join(copied, indexName))), &listed))
	if len(listed.Versions) != 0 || len(listed.StateCheck) != 1 {
		t.Errorf("the copy's index is %+v", listed)
	}
}

func TestTheFormsOfAMirror(t *testing.T) {
	t.Chdir(t.TempDir())
	testtools.Write(t, ".", "copy.d/api.json", "")
	for _, text := range []string{"https://host.example/tofu/", "HTTP://host.example\n", "http://[::1]:8080",
		"https://host.example/@scope",
		"file:///srv/tofu", "file://localhost/srv", "/not/mounted", "not-made-yet", "../mirror.d", "copy.d"} {
		if source, err := NewSource(text, ""); err != nil || source.String() == branding.DefaultDownloadAPIURL {
			t.Errorf("%q: %v, %v", text, source, err)
		}
	}
	for _, text := range []string{"host.example/hunter2", "localhost/hunter2",
		"mirror:8080/hunter2", "hunter2@mirror", "https:/hunter2", "https//hunter2",
		"https:hunter2", "ftp://", "s3://hunter2", "://hunter2", "https://",
		"https:///hunter2", "https://:443", "https://a b/hunter2", "file://",
		"https://ci:/hunter2@host.example", "https://ci:1#hunter2@host.example", "https://ci:1?hunter2@host.example"} {
		if _, err := NewSource(text, ""); err == nil || strings.Contains(err.Error(), "hunter2") ||
			!strings.Contains(err.Error(), "TOFUW_MIRROR") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestCredentialsStayWithTheMirror(t *testing.T) {
	mirror := publish(t)
	elsewhere := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if leaked := r.Header.Get("Authorization") + r.Header.Get("Referer"); leaked != "" {
			t.Errorf("the other server got %q", leaked)
		}
		http.FileServer(http.Dir(mirror.Dir)).ServeHTTP(w, r)
	})
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" && r.Header.Get("Authorization") != "Bearer hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, elsewhere+r.URL.Path, http.StatusFound)
	})
	withToken := sourceAt(t, url+"?signed=hunter2", mirror)
	withToken.token = "hunter2"
	wantError(t, "token", install(t, withToken), "")
	wantError(t, "password", install(t, sourceAt(t, strings.Replace(url, "//", "//ci:hunter2@", 1), mirror)), "")
	netrc := t.TempDir()
	t.Setenv("NETRC", filepath.Join(netrc, "file"))
	for contents, want := range map[string]string{
		"machine 127.0.0.1 login ci password hunter2":     "",
		"machine other.example login ci password hunter2": "401",
		"machine 127.0.0.1 password my hunter2":           "401",
	} {
		testtools.Write(t, netrc, "file", contents)
		err := install(t, sourceAt(t, url, mirror))
		wantError(t, contents, err, want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Error(err)
		}
		wantError(t, "a mirror that needs no login",
			install(t, sourceAt(t, listen(t, http.FileServer(http.Dir(mirror.Dir)).ServeHTTP), mirror)), "")
	}
	testtools.Write(t, netrc, "file", "machine 127.0.0.1 login ci password stale")
	wantError(t, "the URL comes before .netrc", install(t, sourceAt(t, strings.Replace(url, "//", "//ci:hunter2@", 1), mirror)), "")
	testtools.Write(t, netrc, "file", "")
	wantError(t, "neither", install(t, sourceAt(t, url, mirror)), "401")
	t.Setenv("NETRC", filepath.Join(netrc, "missing"))
	wantError(t, "a file that cannot be read", install(t, sourceAt(t, url, mirror)), "no login was sent: ")

	for _, location := range []string{
		"http://ci:hunter2@127.0.0.1:1", "http://hunter2@127.0.0.1:1",
		"http://127.0.0.1:1/?sig=hunter2", "http://ci:hunter2%@127.0.0.1:1",
		"http://127.0.0.1:1/hunter2@127.0.0.1:1", "ci:hunter2@127.0.0.1:1", "ftp://ci:hunter2@127.0.0.1:1",
	} {
		source, err := NewSource(location, "")
		if err == nil {
			_, err = source.Releases(context.Background(), release.Host())
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}

func FuzzChecksums(f *testing.F) {
	f.Add(strings.Repeat("ab", 32)+"  a.zip\r\n"+strings.Repeat("cd", 32)+" *b.zip\n", "b.zip")
	f.Fuzz(func(t *testing.T, text, name string) {
		sum, listed := checksums{text: []byte(text)}.sum(name)
		if listed && (len(sum) != 32 || !strings.Contains(strings.ToLower(text), fmt.Sprintf("%x", sum)) ||
			!strings.Contains(text, name)) {
			t.Fatalf("%q gives %x for %q", text, sum, name)
		}
		if VerifySignature([]byte(branding.DefaultGPGKey), []byte(name), []byte(text)) == nil {
			t.Fatalf("%q passes for a signature", text)
		}
	})
}
