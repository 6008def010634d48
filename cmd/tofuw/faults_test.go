//go:build unix

package main

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

// requestLog counts requests by path.
type requestLog struct {
	mu     sync.Mutex
	counts map[string]int
}

func (l *requestLog) ending(suffix string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := 0
	for path, count := range l.counts {
		if strings.HasSuffix(path, suffix) {
			n += count
		}
	}
	return n
}

func (l *requestLog) total() int { return l.ending("") }

// serve serves a mirror on loopback. intercept may answer in its place, and says whether it did.
func serve(t *testing.T, dir string, intercept func(http.ResponseWriter, *http.Request) bool) (string, *requestLog) {
	t.Helper()
	requests := &requestLog{counts: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.mu.Lock()
		requests.counts[r.URL.Path]++
		requests.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestManyFirstRunsBesidePrune(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, fixture.mirror.Dir, nil)
	u := newUser(t, "main.tf", plainResource).with("TOFUW_MIRROR=" + url)
	done := make(chan struct{})
	var runs, pruner sync.WaitGroup
	pruner.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				u.run("cache", "prune").exits(0)
			}
		}
	})
	versions := []string{"1.9.1", "1.10.10", "1.11", "1.12.6"}
	for i := range 64 {
		version := versions[i%len(versions)]
		runs.Go(func() { u.with("TOFUW_VERSION="+version).run("plan").exits(0, "ran "+version).silently() })
	}
	runs.Wait()
	close(done)
	pruner.Wait()
	if n := requests.ending(".tar.gz"); n != len(versions) {
		t.Errorf("%d downloads for %d releases", n, len(versions))
	}
}

func TestAnyFileInTheCacheMayBeDamaged(t *testing.T) {
	t.Parallel()
	u := newUser(t, "main.tofu", "terraform {\n  required_version = \"< 1.13\"\n}\n")
	u.run("init", "-upgrade").exits(0)
	var paths []string
	testtools.Must(t, filepath.WalkDir(u.cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) < 5 {
		t.Fatalf("the cache holds only %v", paths)
	}
	for _, path := range paths {
		for _, damage := range []func([]byte) []byte{
			func(data []byte) []byte { return data[:len(data)/2] },
			func([]byte) []byte { return nil },
			func(data []byte) []byte { return bytes.Repeat([]byte{0xff}, len(data)) },
			func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("1.1"), []byte("1.0")) },
		} {
			testtools.Must(t, os.WriteFile(path, damage([]byte(testtools.Read(t, path))), 0))
			u.run("init", "-upgrade").exits(0, "ran 1.12.6 init")
		}
	}
}

func TestAFullDiskLeavesNothingHalfWritten(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--mount", "true").Run() != nil {
		testtools.Skip(t, "the full-disk test (it needs unshare, and the right to use it)")
	}
	mirror, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	testtools.Must(t, mirror.Publish("1.12.6", append(stub("1.12.6"), bytes.Repeat([]byte("#"), 1<<20)...)))
	u := newUser(t).with("TOFUW_VERSION=1.12.6", "TOFUW_MIRROR="+mirror.Dir,
		"TOFUW_SIGNING_KEY="+mirror.KeyFile, "TOFUW="+fixture.tofuw, "TOFUW_CACHE_DIR=cache")
	u.capture(u.program("unshare", "--mount", "sh", "-c", `
		mount -t tmpfs -o size=256k tmpfs "$PWD" && cd "$PWD" || exit 99
		printf 'output "a" {\n  value = convert(1, string)\n}\n' >main.tf
		"$TOFUW" init; echo "install $? left [$(find cache/releases -type f)]"
		cat /dev/zero >filler 2>/dev/null
		"$TOFUW" preflight -fix; echo "fix $? kept $(grep -c convert main.tf) files" $(ls)
		rm filler; mount -o remount,size=8m "$PWD"; "$TOFUW" init`,
	)).exits(0, "no space left", "install 1 left []", "fix 2 kept 1 files cache filler main.tf\n", "ran 1.12.6 init")
}

func TestAnInterruptedInstallExitsOneAndLeavesNothing(t *testing.T) {
	t.Parallel()
	url, requests := serve(t, fixture.mirror.Dir, func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ".tar.gz") {
			<-r.Context().Done()
		}
		return false
	})
	u := newUser(t).with("TOFUW_MIRROR="+url, "TOFUW_VERSION=1.12.6")
	command := u.command("plan", "-detailed-exitcode")
	testtools.Must(t, command.Start())
	eventually(t, "the download", func() bool { return requests.ending(".tar.gz") > 0 })
	testtools.Must(t, command.Process.Signal(syscall.SIGTERM))
	_ = command.Wait()
	if left, _ := filepath.Glob(filepath.Join(u.cache, "releases", "*", "*")); command.ProcessState.ExitCode() != 1 || len(left) > 0 {
		t.Errorf("%v, and left %v", command.ProcessState, left)
	}
}

func TestProxyAndCertificateVariables(t *testing.T) {
	t.Parallel()
	// Go sends no loopback address through a proxy, so the mirror has a name that can never resolve. Only the proxy is contacted.
	proxy, requests := serve(t, fixture.mirror.Dir, nil)
	newUser(t).with("TOFUW_MIRROR=http://mirror.invalid", "HTTP_PROXY="+proxy).run("plan").exits(0, "ran 1.13.1")
	if requests.ending(".tar.gz") != 1 {
		t.Error("the archive did not come through the proxy")
	}

	server := httptest.NewUnstartedServer(http.FileServer(http.Dir(fixture.mirror.Dir)))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // The first handshake is meant to fail.
	server.StartTLS()
	defer server.Close()
	u := newUser(t,
		"ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))).
		with("TOFUW_MIRROR=" + server.URL)
	u.run("plan").exits(1, "certificate")
	if _, err := os.Stat("/etc/ssl/certs"); err == nil { // macOS ignores the variable.
		u.with("SSL_CERT_FILE=ca.pem").run("plan").exits(0, "ran 1.13.1")
	}
}

func TestARateLimitedIndexDoesNotStopInit(t *testing.T) {
	t.Parallel()
	url, _ := serve(t, "", func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	u := newUser(t, ".opentofu-version", "~> 1.9.0")
	u.run("install", "1.9.1").exits(0)
	u.with("TOFUW_MIRROR="+url).run("init").exits(0, "ran 1.9.1", "429")
}

func TestABadSignatureIsNoReasonToFallBack(t *testing.T) {
	t.Parallel()
	other, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	testtools.Must(t, other.Publish("1.13.1", stub("1.13.1")))
	u := newUser(t)
	u.run("install", "1.12.6").exits(0)
	u.with("TOFUW_MIRROR="+other.Dir).run("init").exits(1, "signature does not verify").lacks("ran ")
}

// TestInputPastTheLimits runs under a cap of 512 MB on the data segment, which is where Go's heap and stacks count.
func TestInputPastTheLimits(t *testing.T) {
	t.Parallel()
	const n = 30 << 20
	for name, source := range map[string]func() string{
		"large.tf":      func() string { return strings.Repeat("#\n", 17<<20) },
		"brackets.tf":   func() string { return "locals {\n  a = " + strings.Repeat("[", n) },
		"blocks.tf":     func() string { return strings.Repeat("a {\n", n/4) },
		"quotes.tf":     func() string { return "locals {\n  a = " + strings.Repeat(`"${`, n/3) },
		"hidden.tf":     func() string { return "locals {\n  a = " + strings.Repeat(`["]",`, n/5) },
		"unary.tf":      func() string { return "locals {\n  a = " + strings.Repeat("!", n) },
		"chain.tf":      func() string { return "locals {\n  a = (" + strings.Repeat("a ? b :\n", n/8) },
		"loop.tf":       func() string { return "locals {\n  a = { # x\nfor\tk in b : k =>" + strings.Repeat("!\n", n/2) },
		"unmatched.tf":  func() string { return strings.Repeat("a {)\n", n/5) },
		"late.tf":       func() string { return strings.Repeat("\n", n) + "a = " + strings.Repeat("[", 1000) },
		"directives.tf": func() string { return "locals {\n  a = <<E\n" + strings.Repeat("%{ if a }\n", n/10) },
		"deep.tf.json":  func() string { return strings.Repeat(`{"a":`, n/5) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, name, source()).with("TOFUW_VERSION=1.12.6")
			capped := func(args ...string) outcome {
				shell := []string{"-c", `ulimit -d 524288 && exec "$@"`, "sh", fixture.tofuw}
				return u.capture(u.program("sh", append(shell, args...)...))
			}
			capped("plan").exits(0, name+":", "Not checked", "ran 1.12.6 plan")
			for _, format := range []string{"text", "markdown"} {
				capped("preflight", "-format", format).exits(2, "could not check "+name)
			}
		})
	}
}

// killAtRandom kills a command at moments spread over the time that it needs, and checks what is left after each.
func killAtRandom(t *testing.T, prepare func() *exec.Cmd, check func()) {
	t.Helper()
	rounds := testtools.Pick(10, 200)
	command, started := prepare(), time.Now()
	_ = command.Run()
	whole := time.Since(started)
	random, killed := rand.New(rand.NewPCG(5, 5)), 0
	for killed < rounds {
		command := prepare()
		testtools.Must(t, command.Start())
		time.Sleep(time.Duration(random.Int64N(int64(whole))))
		_ = command.Process.Kill()
		_ = command.Wait()
		if command.ProcessState.ExitCode() < 0 {
			killed++
		} else {
			whole = whole * 9 / 10
		}
		check()
	}
}

func TestKilledDuringAnInstall(t *testing.T) {
	t.Parallel()
	padding := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding)
	binary := append(append(stub("1.12.6"), "exit\n"...), padding...)
	mirror, err := testmirror.New(t.TempDir())
	testtools.Must(t, err)
	testtools.Must(t, mirror.Publish("1.12.6", binary))
	url, _ := serve(t, mirror.Dir, nil)
	u := newUser(t).with("TOFUW_VERSION=1.12.6", "TOFUW_MIRROR="+url, "TOFUW_SIGNING_KEY="+mirror.KeyFile)
	killAtRandom(t, func() *exec.Cmd {
		testtools.Must(t, os.RemoveAll(u.cache))
		return u.command("install")
	}, func() {
		installed, _ := filepath.Glob(filepath.Join(u.cache, "releases", "*", "*", "tofu"))
		if len(installed) > 0 && testtools.Read(t, installed[0]) != string(binary) {
			t.Fatal("the binary is not whole")
		}
		u.run("plan").exits(0, "ran 1.12.6").silently()
		if partial, _ := filepath.Glob(filepath.Join(u.cache, "releases", "*", "*", "*.partial")); len(partial) > 0 {
			t.Errorf("the next run left %v", partial)
		}
	})
}

func TestKilledDuringAFix(t *testing.T) {
	t.Parallel()
	u := newUser(t).with("TOFUW_VERSION=1.12.6")
	text := func(i int, call string) string { return fmt.Sprintf("output \"o%d\" {\n  value = %s\n}\n", i, call) }
	each := func(do func(i int, name string)) {
		for i := range 20 {
			do(i, strconv.Itoa(i)+".tf")
		}
	}
	killAtRandom(t, func() *exec.Cmd {
		each(func(i int, name string) { testtools.Write(t, u.dir, name, text(i, "convert(1, string)")) })
		return u.command("preflight", "-fix")
	}, func() {
		each(func(i int, name string) {
			if got := testtools.Read(t, u.dir, name); got != text(i, "convert(1, string)") && got != text(i, "tostring(1)") {
				t.Fatalf("%s is neither old nor new: %q", name, got)
			}
		})
		u.run("preflight", "-fix").exits(0)
	})
}

func TestKilledDuringTheLockFileAppend(t *testing.T) {
	t.Parallel()
	const name = ".terraform.lock.hcl"
	old := "provider \"registry.terraform.io/acme/widget\" {\n  version = \"1.2.0\"\n  hashes = [\n" +
		strings.Repeat("    \"h1:x\",\n", 500) + "  ]\n}\n"
	withCopy := old + "\n" + strings.Replace(old, "terraform.io", "opentofu.org", 1)
	u := newUser(t, "main.tf", plainResource).with("TOFUW_VERSION=1.12.6")
	u.run("install").exits(0)
	killAtRandom(t, func() *exec.Cmd {
		testtools.Write(t, u.dir, name, old)
		return u.with("STUB_DOES=exit 1").command("init") // It appends, and then restores.
	}, func() {
		if got := testtools.Read(t, u.dir, name); got != old && got != withCopy {
			t.Fatalf("the file is neither old nor new: %q", got)
		}
		u.run("init").exits(0)
		if testtools.Read(t, u.dir, name) != withCopy {
			t.Fatal("the next init did not end with one copied entry")
		}
	})
}

func TestACacheThatAGroupShares(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		testtools.Skip(t, "the test of a shared cache (only root can play two users)")
	}
	const group, first, second = 61000, 61001, 61002
	u := newUser(t, "main.tf", plainResource)
	home := filepath.Dir(u.dir)
	testtools.Must(t, errors.Join(os.Chmod(filepath.Dir(home), 0o755), os.Chmod(home, 0o755),
		os.Mkdir(u.cache, 0), os.Chown(u.cache, 0, group), os.Chmod(u.cache, 0o775|fs.ModeSetgid)))
	as := func(member uint32, args ...string) outcome {
		command := u.program("sh", append([]string{"-c", `umask 002 && exec "$@"`, "sh", fixture.tofuw}, args...)...)
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: member, Gid: member, Groups: []uint32{group}}}
		return u.capture(command)
	}
	inCache := func(pattern string) []string {
		paths, _ := filepath.Glob(filepath.Join(u.cache, pattern))
		return paths
	}
	longAgo := time.Now().AddDate(-1, 0, 0)

	as(first, "install", "1.9").exits(0)
	testtools.Must(t, os.Chtimes(inCache("index/*")[0], longAgo, longAgo))
	as(second, "install", "1.12").exits(0)
	if info, err := os.Stat(inCache("index/*")[0]); err != nil || info.Sys().(*syscall.Stat_t).Uid != second {
		t.Errorf("the second member did not renew the index: %v", err)
	}

	as(first, "plan").exits(0, "ran 1.12.6").silently()
	remembered := len(inCache("results/*"))
	as(second, "plan").exits(0, "ran 1.12.6").silently()
	if now := len(inCache("results/*")); now <= remembered {
		t.Errorf("the members displace each other's results: %d, then %d", remembered, now)
	}

	// A member's use of another's release keeps it, and any member may remove or replace one.
	for _, receipt := range inCache("releases/*/*/receipt") {
		testtools.Must(t, os.Chtimes(receipt, longAgo, longAgo))
	}
	as(first, "plan").exits(0, "ran 1.12.6")
	as(second, "cache", "prune").exits(0, "1.9.4").lacks("1.12.6")
	as(second, "install", "1.9.4").exits(0)
	testtools.Must(t, os.Truncate(inCache("releases/*/1.12.6/tofu")[0], 1))
	as(first, "install", "1.12.6").exits(0)
}
