//go:build unix

package modcache

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tofuw/cache"
	"tofuw/internal/catalog"
	"tofuw/internal/config"
	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
)

// site is an empty module cache, a real OpenTofu, and a registry on loopback.
type site struct {
	Fetcher
	t        *testing.T
	registry *testregistry.Registry
	// published is what tofuw's own look at the registry finds.
	published []string
}

func newSite(t *testing.T, tofu string) *site {
	t.Helper()
	both := testregistry.Start(t)
	s := &site{t: t, registry: both.OpenTofu}
	s.Fetcher = Fetcher{
		Published: func(context.Context, string) ([]string, error) { return s.published, nil },
		Modules:   New(cache.Cache{Dir: t.TempDir()}), Binary: testtools.Need(t, tofu), Observer: catalog.Unobserved{},
		Variables: []string{
			"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "TF_CLI_CONFIG_FILE=" + both.Config, "TF_REGISTRY_DISCOVERY_RETRY=0",
		},
	}
	return s
}

// fetch asks for a source under each constraint, and returns what the module cache then has for the first.
func (s *site) fetch(source string, constraints ...string) config.CachedPackage {
	s.t.Helper()
	if len(constraints) == 0 {
		constraints = []string{""}
	}
	testtools.Must(s.t, s.Fetch(context.Background(), []Wanted{{config.ParseSource(source), constraints}}))
	return s.find(source, constraints[0])
}

func (s *site) find(source, constraint string) config.CachedPackage {
	return s.Find(config.RemoteOf(source, constraint).Package)
}

func (s *site) text(cached config.CachedPackage) string {
	s.t.Helper()
	if cached.Top == "" {
		return "failure: " + cached.Failure
	}
	return testtools.Read(s.t, cached.Top, cached.Within, "main.tf")
}

// age makes every answer two hours old.
func (s *site) age() {
	paths, _ := filepath.Glob(filepath.Join(s.Cache.Dir, "modules", "*", "answers", "*"))
	for _, path := range paths {
		testtools.Must(s.t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
}

// asked lists the versions whose download the registry was asked for since the last call.
func (s *site) asked() string {
	var versions []string
	for _, request := range s.registry.Requests() {
		if dir, isDownload := strings.CutSuffix(request.Path, "/download"); isDownload {
			versions = append(versions, filepath.Base(dir))
		}
	}
	return strings.Join(versions, " ")
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// commit writes files to a repository, moves its tag v1 there, and returns the commit's id.
func commit(t *testing.T, dir string, files ...string) string {
	t.Helper()
	testtools.Write(t, dir, files...)
	git := exec.Command("sh", "-c",
		"git init -q . && git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm next && git tag -f v1 >/dev/null && git rev-parse HEAD")
	git.Dir, git.Env = dir, []string{"PATH=/usr/bin:/bin"}
	id, err := git.Output()
	testtools.Must(t, err)
	return strings.TrimSpace(string(id))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func zipOf(text string) []byte {
	return testmirror.Zip(testmirror.Member{Name: "main.tf", Contents: []byte(text)})
}

// TestEveryReleaseFetchesAlike matters because what came of a download is read from OpenTofu's messages.
func TestEveryReleaseFetchesAlike(t *testing.T) {
	for _, tofu := range []string{"tofu-1.6.3", "tofu-1.9.1", "tofu-1.11.5", "tofu-1.12.6"} {
		t.Run(tofu, func(t *testing.T) {
			t.Parallel()
			if _, found := testtools.Find(tofu); !found {
				testtools.Skip(t, "fetching modules with "+tofu+" (put it in .tools/bin)")
			}
			s, repository := newSite(t, tofu), t.TempDir()
			const nested = `module "a" { source = "acme/nested/any" }`
			commit(t, repository, "main.tf", "broken {", "a b/main.tf", "within")
			s.registry.Module("acme/shed/any", "1.0.0", "main.tf", "one")
			s.registry.Module("acme/shed/any", "1.1.0", "main.tf", nested)
			s.registry.Module("acme/shed/any", "1.2.0-rc1", "main.tf", "early")
			s.registry.ModuleAt("acme/shed/any", "0.1.0", "git::file://"+repository+"//a b?ref=v1")
			s.registry.ModuleAt("acme/shed/any", "0.2.0", s.registry.Put("/files/here", nil)+"/gone.zip")

			want := [][2]string{
				{"1.0.0", "one"}, {"~> 1.0.0", "one"}, {"", nested}, {"~> 1.0", nested}, {"1.2.0-rc1", "early"}, {"0.1.0", "within"},
				{"0.2.0", "failure: bad response code: 404"},
				{"> 3", `failure: registry.opentofu.org has no version of acme/shed/any that meets "> 3"; its newest is 1.1.0`},
			}
			var constraints []string
			for _, pair := range want {
				constraints = append(constraints, pair[0])
			}
			s.fetch("acme/shed/any", constraints...)
			for _, pair := range want {
				cached := s.find("acme/shed/any", pair[0])
				same(t, "version "+pair[0], s.text(cached), pair[1])
				same(t, "absent at "+pair[0], cached.Absent, pair[0] == "> 3")
			}
			same(t, "each version once, and no nested module", s.asked(), "1.0.0 1.1.0 1.2.0-rc1 0.1.0 0.2.0")
			same(t, "the version that a range came to", s.text(s.find("acme/shed/any", "= v1.1.0")), nested)

			same(t, "no such module", s.fetch("acme/none/any"), config.CachedPackage{
				Source: "registry.opentofu.org/acme/none/any", Absent: true,
				Failure: "registry.opentofu.org has no module acme/none/any",
			})
			s.registry.Demand("token")
			locked := s.fetch("acme/locked/any")
			if locked.Absent || !strings.Contains(locked.Failure, "401") || strings.Contains(locked.Failure, "call0") {
				t.Errorf("a refusal gives %+v", locked)
			}
			same(t, "a module that does not parse", s.text(s.fetch("git::file://"+repository+"//a b?ref=v1")), "broken {")
			if failure := s.fetch("git::file://" + repository + "/none").Failure; !strings.HasPrefix(failure, "fatal: ") {
				t.Errorf("git's error is %q", failure)
			}
			same(t, "a directory is read in place", s.fetch(repository).Top, repository)
		})
	}
}

func TestOnlyWhatCanMoveIsAskedForAgainAfterAnHour(t *testing.T) {
	t.Parallel()
	s, repository := newSite(t, "tofu-1.11.5"), t.TempDir()
	byID, byTag := "git::file://"+repository+"?ref="+commit(t, repository, "main.tf", "old"), "git::file://"+repository+"?ref=v1"
	s.registry.Module("acme/shed/any", "1.0.0", "main.tf", "old")
	all := func() string {
		return s.text(s.fetch(byID)) + " " + s.text(s.fetch(byTag)) + " " +
			s.text(s.fetch("acme/shed/any", "~> 1.0")) + " " + s.text(s.fetch("acme/shed/any", "1.0.0"))
	}
	same(t, "at first", all()+" "+s.asked(), "old old old old 1.0.0")
	commit(t, repository, "main.tf", "new")
	s.registry.Module("acme/shed/any", "1.1.0", "main.tf", "new")
	same(t, "within the hour", all()+" "+s.asked(), "old old old old ")
	s.age()
	same(t, "after it", all()+" "+s.asked(), "old new new old 1.1.0")

	s.age()
	s.published = []string{"1.0.0", "1.1.0", "1.2.0-rc1", "3.0.0"}
	same(t, "ranges whose versions are downloaded",
		s.text(s.fetch("acme/shed/any", "~> 1.0"))+" "+s.text(s.fetch("acme/shed/any", "< 1.1"))+" "+s.asked(), "new old ")
	testtools.Must(t, os.RemoveAll(repository))
	same(t, "a commit that is out of reach", s.text(s.fetch(byID))+s.find(byID, "").Failure, "old")
	same(t, "a tag that is", s.text(s.fetch(byTag)), "new")
	same(t, "and its failure", strings.HasSuffix(s.find(byTag, "").Failure, "was checked instead)"), true)
	commit(t, repository, "main.tf", "restored")
	same(t, "is asked about at once", s.text(s.fetch(byTag))+s.find(byTag, "").Failure, "restored")

	same(t, "a version that is missing", s.fetch("acme/shed/any", "2.0.0").Absent, true)
	s.registry.Module("acme/shed/any", "2.0.0", "main.tf", "published")
	same(t, "is asked for at once", s.text(s.fetch("acme/shed/any", "2.0.0")), "published")
}

func TestNoCredentialIsKeptAndNothingIsShared(t *testing.T) {
	t.Parallel()
	s, repository := newSite(t, "tofu-1.11.5"), t.TempDir()
	commit(t, repository, "main.tf", "private")
	testtools.Must(t, exec.Command("git", "-C", repository, "update-server-info").Run())
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Query().Get("token") == "SECRET1":
			_, _ = w.Write(zipOf("private"))
		case password == "SECRET2":
			http.FileServer(http.Dir(repository)).ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", "Basic")
			http.Error(w, "who?", http.StatusUnauthorized)
		}
	})
	as := func(login string) string { return "git::" + strings.Replace(url, "//", "//"+login+"@", 1) + "/.git" }
	same(t, "a token", s.text(s.fetch(url+"/m.zip?token=SECRET1")), "private")
	same(t, "a password", s.text(s.fetch(as("user:SECRET2"))), "private")
	s.registry.ModuleAt("acme/shed/any", "1.0.0", url+"/m.zip?token=SECRET3")
	for _, source := range []string{
		url + "/m.zip?token=SECRET4", as("user:SECRET5"), as("SECRET6"), as("user:SECRET7//x"),
		as("user:SECRET8 x"), "git::" + url + "/.git", "acme/shed/any",
		"git::file:///none?sshkey=SECRET9",
	} {
		same(t, source+" fails", s.fetch(source).Failure != "", true)
	}
	testtools.Must(t, filepath.WalkDir(s.Cache.Dir, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(path+string(data), "SECRET") {
			t.Errorf("%s holds %s", path, data)
		}
		return err
	}))
	info, err := os.Stat(filepath.Join(s.Cache.Dir, "modules", fmt.Sprint(os.Geteuid())))
	testtools.Must(t, err)
	same(t, "the directory's mode", info.Mode().Perm(), 0o700)
}

func TestAGitHookKeepsItsIndex(t *testing.T) {
	t.Parallel()
	s, repository, own := newSite(t, "tofu-1.11.5"), t.TempDir(), t.TempDir()
	commit(t, repository, "main.tf", "module")
	commit(t, own, "own.tf", "")
	index := testtools.Read(t, own, ".git", "index")
	s.Variables = s.Variables.With("GIT_DIR="+own+"/.git", "GIT_INDEX_FILE="+own+"/.git/index", "TF_DATA_DIR="+own, "TF_CLI_ARGS=-bad")
	same(t, "the module", s.text(s.fetch("git::file://"+repository+"?ref=v1")), "module")
	same(t, "the index", testtools.Read(t, own, ".git", "index"), index)
}

func TestTwoAtOnceDownloadOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, "tofu-1.11.5")
	var downloads atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(zipOf("text"))
		if r.Method == http.MethodGet {
			downloads.Add(1)
		}
	})
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() { same(t, "the module", s.text(s.fetch(url+"/m.zip")), "text") })
	}
	both.Wait()
	same(t, "downloads", downloads.Load(), 1)
}

func TestADownloadThatIsTooLargeOrStallsIsGivenUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, "tofu-1.11.5")
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/expands.zip":
			_, _ = w.Write(zipOf(strings.Repeat(" ", 2<<20)))
		case r.URL.Path == "/endless.zip" && r.Method == http.MethodGet:
			for _, err := w.Write(nil); err == nil; time.Sleep(time.Millisecond) {
				_, err = w.Write(make([]byte, 16<<10))
			}
		case r.URL.Path == "/stalls.zip":
			<-r.Context().Done()
		}
	})
	s.maxSize = 1 << 20
	same(t, "an archive that expands", s.fetch(url+"/expands.zip").Failure, "it is larger than 1 MiB")
	same(t, "one without end", s.fetch(url+"/endless.zip").Failure, "it is larger than 1 MiB")
	s.patience = 200 * time.Millisecond
	same(t, "one that stalls", s.fetch(url+"/stalls.zip").Failure, "nothing arrived for 200ms")
	same(t, "packages", len(s.Cache.Modules()), 0)
}

// TestAModuleCacheOfThisLayoutStillOpens spells out the names that a later tofuw has to find.
func TestAModuleCacheOfThisLayoutStillOpens(t *testing.T) {
	s := New(cache.Cache{Dir: t.TempDir()})
	top := filepath.Join(s.Cache.Dir, "modules", fmt.Sprint(os.Geteuid()))
	testtools.Write(t, top, "packages/0123/sub/main.tf", "", "answers/9936d483a556484a66e2715a312224e9",
		`{"package": "0123", "within": "sub", "source": "registry.opentofu.org/acme/shed/any", "version": "1.0.0"}`)
	wanted := config.RemoteOf("acme/shed/any", "1.0.0").Package
	same(t, "the package", s.Find(wanted), config.CachedPackage{
		Top: filepath.Join(top, "packages", "0123"), Within: "sub", Source: "registry.opentofu.org/acme/shed/any", Version: "1.0.0",
	})
}

// TestSSHHasNoWayToAsk looks from where ssh would stand.
func TestSSHHasNoWayToAsk(t *testing.T) {
	t.Parallel()
	s := newSite(t, "tofu-1.11.5")
	s.Variables = s.Variables.With("SSH_ASKPASS=/bin/window", "GIT_SSH_VARIANT=ssh",
		`GIT_SSH_COMMAND=look() { (exec </dev/tty) 2>/dev/null && echo terminal; echo "askpass=$SSH_ASKPASS, prompt=$GIT_TERMINAL_PROMPT."; }; look >&2; exit 1;:`)
	if failure := s.fetch("git::ssh://git@127.0.0.1/m.git").Failure; !strings.HasPrefix(failure, "askpass=, prompt=0.") {
		t.Errorf("ssh finds: %s", failure)
	}
}
