//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

// fixture is built once: the real program, and a signed loopback mirror of stub releases.
var fixture struct {
	dir, tofuw, url string
	mirror          *testmirror.Mirror
}

// stubReleases is out of order, as the official index is.
const stubReleases = "1.12.6 1.14.0-beta1 1.9.4 1.13.1 1.11.14 1.13.0 1.12.2 1.10.10 1.11.5 1.10.9 1.9.1 1.8.11 1.7.10 1.6.3"

// stub stands in for a release. It says how it was run, then runs the shell code in STUB_DOES.
func stub(version string) []byte {
	return []byte(strings.ReplaceAll(`#!/bin/sh
case "$*" in
*"state pull"*)
  echo "VERSION pulled $*" >>"${STUB_LOG:-/dev/null}"
  case VERSION in 1.1[2-9].*) exec cat "${STUB_STATE:-/dev/null}" ;; esac
  exec sed s/skip_destroy/dropped/ "${STUB_STATE:-/dev/null}" ;; # As real releases before 1.12 do.
version) echo "OpenTofu vVERSION" ;;
esac
echo "ran VERSION $*"
eval "$STUB_DOES"
`, "VERSION", version))
}

func TestMain(m *testing.M) {
	// A job in the background or under nohup ignores these signals, and so would the programs that tests send them to.
	// A signal that is handled here has its default effect there.
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	stop, err := setUp()
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	m.Run()
}

func setUp() (stop func(), err error) {
	fixture.dir, err = os.MkdirTemp("", "fixture")
	if err != nil {
		return nil, err
	}
	fixture.tofuw = filepath.Join(fixture.dir, "bin", "tofuw")
	build := exec.Command("go", "build", "-ldflags=-w", "-o", fixture.tofuw, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	fixture.mirror, err = testmirror.New(filepath.Join(fixture.dir, "mirror"))
	if err != nil {
		return nil, err
	}
	for version := range strings.FieldsSeq(stubReleases) {
		err = errors.Join(err, fixture.mirror.Publish(version, stub(version)))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(fixture.mirror.Dir)))
	fixture.url = server.URL
	return func() {
		server.Close()
		_ = os.RemoveAll(fixture.dir)
	}, errors.Join(err, os.Chmod(fixture.dir, 0o755))
}

// user is someone with a directory and an empty cache. Later entries of env win.
type user struct {
	t          *testing.T
	dir, cache string
	env        []string
}

func newUser(t *testing.T, files ...string) *user {
	t.Helper()
	home := t.TempDir()
	u := &user{t: t, dir: filepath.Join(home, "project"), cache: filepath.Join(home, "cache")}
	u.env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + home, noRegistry, "TOFUW_CACHE_DIR=" + u.cache,
		"TOFUW_MIRROR=" + fixture.url, "TOFUW_SIGNING_KEY=" + fixture.mirror.KeyFile,
	}
	testtools.Must(t, os.Mkdir(u.dir, 0o755))
	testtools.Write(t, u.dir, files...)
	return u
}

// with returns the same user with more variables.
func (u *user) with(env ...string) *user {
	other := *u
	other.env = append(other.env[:len(other.env):len(other.env)], env...)
	return &other
}

func (u *user) program(path string, args ...string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Dir, command.Env = u.dir, u.env
	return command
}

func (u *user) command(args ...string) *exec.Cmd { return u.program(fixture.tofuw, args...) }

type outcome struct {
	t              *testing.T
	code           int
	stdout, stderr string
}

func (u *user) capture(command *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		return outcome{u.t, -1, "", err.Error()}
	}
	return outcome{u.t, command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (u *user) run(args ...string) outcome { return u.capture(u.command(args...)) }

// exits checks the status, and that each text is on stdout or stderr.
func (o outcome) exits(code int, texts ...string) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Errorf("exit %d, want %d\nstdout: %s\nstderr: %s", o.code, code, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("output lacks %q\nstdout: %s\nstderr: %s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func (o outcome) lacks(texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.stdout+o.stderr, text) {
			o.t.Errorf("output holds %q\nstdout: %s\nstderr: %s", text, o.stdout, o.stderr)
		}
	}
}

func (o outcome) silently() {
	o.t.Helper()
	if o.stderr != "" {
		o.t.Errorf("stderr is not empty: %s", o.stderr)
	}
}

// onPathAsTofu returns a PATH on which tofu is tofuw.
func onPathAsTofu(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testtools.Must(t, os.Symlink(fixture.tofuw, filepath.Join(dir, "tofu")))
	return "PATH=" + dir + ":/usr/bin:/bin"
}

const plainResource = "resource \"terraform_data\" \"a\" {}\n"

// noRegistry makes a request to any host but loopback fail at once.
const noRegistry = "HTTPS_PROXY=http://127.0.0.1:1"
