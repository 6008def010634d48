//go:build unix

package modcache

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/config"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testsources"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/memo"
)

func rounds(usual, long int) int {
	if testtools.Long() {
		return long
	}
	return usual
}

// installedBy runs a real init on a call of the source. It returns the module's main.tf, or "" if there is none.
func (s *site) installedBy(source string) (text, output string) {
	dir := s.t.TempDir()
	testtools.Write(s.t, dir, "main.tf", string(callOf("m", source, "")))
	init := exec.Command(s.Binary, "init", "-no-color")
	init.Dir, init.Env = dir, s.Variables
	said, err := init.CombinedOutput()
	if err != nil {
		return "", string(said)
	}
	var manifest struct{ Modules []struct{ Key, Dir string } }
	testtools.Must(s.t, json.Unmarshal([]byte(testtools.Read(s.t, dir, ".terraform/modules/modules.json")), &manifest))
	for _, module := range manifest.Modules {
		if module.Key == "m" {
			if !filepath.IsAbs(module.Dir) {
				module.Dir = filepath.Join(dir, module.Dir)
			}
			contents, _ := os.ReadFile(filepath.Join(module.Dir, "main.tf"))
			return string(contents), string(said)
		}
	}
	return "", string(said)
}

func TestRealInitInstallsTheModuleThatIsChecked(t *testing.T) {
	t.Parallel()
	tofus := []string{"tofu-1.9.1", "tofu-1.11.5"}
	if _, found := testtools.Find("tofu-1.12.6"); found {
		tofus = append(tofus, "tofu-1.12.6")
	}
	var files []string
	var members, wrapped []testmirror.Member
	for _, dir := range []string{".", "sub", "sub/deep", "a b", "[x]"} {
		name, text := path.Join(dir, "main.tf"), "# "+dir
		files = append(files, name, text)
		members = append(members, testmirror.Member{Name: name, Contents: []byte(text)})
		wrapped = append(wrapped, testmirror.Member{Name: "shed-1.0/" + name, Contents: []byte(text)})
	}
	repository, plain, single := t.TempDir(), t.TempDir(), t.TempDir()
	commit(t, repository, files...)
	commit(t, single, "sub/main.tf", "# single")
	testtools.Write(t, plain, files...)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch name := path.Clean(r.URL.Path); {
		case r.URL.Query().Has("terraform-get") && strings.HasSuffix(strings.TrimSuffix(r.URL.Path, "."), "/page/"):
			w.Header().Set("X-Terraform-Get", "http://"+r.Host+"/m.zip//sub")
		case name == "/m.zip":
			_, _ = w.Write(testmirror.Zip(members...))
		case name == "/wrapped.zip":
			_, _ = w.Write(testmirror.Zip(wrapped...))
		default:
			http.NotFound(w, r)
		}
	})
	random, installed, count := rand.New(rand.NewPCG(5, 6)), 0, rounds(9, 450)
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for i := range count {
		s := newSite(t, tofus[i%len(tofus)])
		s.registry.Module("acme/shed/any", "1.0.0", files...)
		s.registry.ModuleAt("acme/within/any", "1.0.0", "git::file://"+repository+"//sub?ref=v1")
		source := pick("git::file://"+repository, "git::"+repository, "git::file://"+single, plain, "file://"+plain,
			server+"/m.zip", server+"/wrapped.zip", server+"/page/", "acme/shed/any", "Registry.OpenTofu.org:443/acme/within/any")
		source += pick("", "", "/", "//", "//sub", "//sub", "///sub",
			"//sub/", "//sub//deep", "//deep", "//./sub/../a b", "//.", "//*",
			"//s*", "//*/sub", "//*/deep", "//[x]", "//none", "//../sub")
		source += pick("", "", "", "", "?ref=v1", "?ref=v1&depth=1", "?a=b//sub", "?ref=none")

		s.fetch(source)
		dir, _, unseen := config.NewLoader(nil, memo.Open("")).Locate(s.Modules, source, "")
		checked := ""
		if dir != "" {
			contents, _ := os.ReadFile(filepath.Join(dir, "main.tf"))
			checked = string(contents)
		}
		want, output := s.installedBy(source)
		if checked != want {
			t.Errorf("%s with %s: checked %q (%s), but init installs %q\n%s",
				source, filepath.Base(s.Binary), checked, unseen.Detail, want, output)
		}
		if want != "" {
			installed++
		}
	}
	t.Logf("%d sources, of which init installs %d", count, installed)
}

func TestNoPartOfAMistypedSecretComesBackFromOpenTofuOrGit(t *testing.T) {
	t.Parallel()
	s, random := newSite(t, "tofu-1.11.5"), rand.New(rand.NewPCG(7, 8))
	// A mistyped address may name any host, so everything goes to a proxy on loopback that refuses it.
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.URL.String(), http.StatusForbidden) })
	s.Variables = s.Variables.With("http_proxy="+proxy, "https_proxy="+proxy, "GIT_ALLOW_PROTOCOL=http:https")
	for range rounds(8, 400) {
		source := testsources.WithSecrets(random, strings.TrimPrefix(proxy, "http://"))
		if cached := s.fetch(source); cached.Failure == "" || testsources.Leaks(fmt.Sprint(cached.Name(), cached.Failure)) {
			t.Errorf("%s gives %+v", source, cached)
		}
	}
	testtools.Must(t, filepath.WalkDir(s.Cache.Dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); testsources.Leaks(string(data)) {
			t.Errorf("%s holds %s", path, data)
		}
		return err
	}))
}
