//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"tofuw/internal/dev/testtools"
)

// countsSignals exits with 40 plus the number of signals, a moment after the first.
const countsSignals = `STUB_DOES=n=0; trap 'n=$((n+1))' INT TERM; echo "up $$"; while [ $n = 0 ]; do sleep .02; done; sleep .1; sleep .1; sleep .1; exit $((40+n))`

// startAndAwaitStub returns the stub's process ID once it has said "up".
func startAndAwaitStub(t *testing.T, command *exec.Cmd) int {
	t.Helper()
	stdout, err := command.StdoutPipe()
	testtools.Must(t, err)
	testtools.Must(t, command.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if text, found := strings.CutPrefix(lines.Text(), "up "); found {
			pid, _ := strconv.Atoi(text)
			return pid
		}
	}
	t.Fatal("the stub never started")
	return 0
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestStreamsAndStatusAreOpenTofus(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"console", "init"} {
		for _, code := range []int{0, 1, 2, 11} {
			u := newUser(t, "main.tf", plainResource).
				with("TOFUW_VERSION=1.13.1", `STUB_DOES=cat; printf '[%s]' "$@"; exit `+strconv.Itoa(code))
			run := u.command(command, "-var", `a=b  'c' "d" $e *`, "-var=é=", "")
			run.Stdin, run.SysProcAttr = strings.NewReader("2+3\n"), &syscall.SysProcAttr{Setsid: true}
			u.capture(run).exits(code, "2+3\n["+command+`][-var][a=b  'c' "d" $e *][-var=é=][]`).lacks("tofuw: error")
		}
	}
}

func TestTheProcessIsReplaced(t *testing.T) {
	t.Parallel()
	command := newUser(t).with(`STUB_DOES=echo "up $$"`).command("plan")
	if pid := startAndAwaitStub(t, command); pid != command.Process.Pid {
		t.Errorf("OpenTofu is process %d, and tofuw was %d", pid, command.Process.Pid)
	}
	testtools.Must(t, command.Wait())
}

func TestAProvisionerMayCallItAgain(t *testing.T) {
	t.Parallel()
	newUser(t).with(onPathAsTofu(t), `STUB_DOES=STUB_DOES= tofu version`).run("init").exits(0, "OpenTofu v1.13.1")
}

func TestEachSignalArrivesOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t).with(countsSignals)
	for _, name := range []string{"plan", "init"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
			for target, sign := range map[string]int{"process": 1, "group": -1} {
				command := u.command(name)
				command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
				startAndAwaitStub(t, command)
				testtools.Must(t, syscall.Kill(sign*command.Process.Pid, signal))
				_ = command.Wait()
				if command.ProcessState.ExitCode() != 41 {
					t.Errorf("%s, %v to the %s: %v, want exit 41", name, signal, target, command.ProcessState)
				}
			}
		}
	}
}

func TestAChildThatDiesOfASignalTakesTofuwAlong(t *testing.T) {
	t.Parallel()
	command := newUser(t).with(`STUB_DOES=kill -TERM $$`).command("init")
	_ = command.Run()
	if command.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGTERM {
		t.Errorf("tofuw ended with %v", command.ProcessState)
	}
}

func TestTheChildNeverOutlivesTofuw(t *testing.T) {
	if runtime.GOOS != "linux" {
		testtools.Skip(t, "the test of a killed tofuw (only Linux signals a child when its parent dies)")
	}
	t.Parallel()
	command := newUser(t).with(`STUB_DOES=echo "up $$"; exec sleep 60`).command("init")
	pid := startAndAwaitStub(t, command)
	testtools.Must(t, command.Process.Kill())
	_ = command.Wait()
	eventually(t, "the child to die", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || bytes.Contains(status, []byte(") Z "))
	})
}

// terminal is a program on a pseudo-terminal.
type terminal struct {
	*os.File
	t      *testing.T
	mu     sync.Mutex
	screen bytes.Buffer
}

func startInTerminal(t *testing.T, command *exec.Cmd) *terminal {
	t.Helper()
	file, err := pty.Start(command)
	testtools.Must(t, err)
	term := &terminal{File: file, t: t}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = file.Close()
		if t.Failed() {
			t.Logf("the screen: %q", term.text())
		}
	})
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := file.Read(buffer)
			term.mu.Lock()
			term.screen.Write(buffer[:n])
			term.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	return term
}

func (term *terminal) text() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.screen.String()
}

func (term *terminal) awaitThenType(shown, keys string) {
	term.t.Helper()
	eventually(term.t, strconv.Quote(shown), func() bool { return strings.Contains(term.text(), shown) })
	if keys != "" {
		_, err := io.WriteString(term, keys)
		testtools.Must(term.t, err)
	}
}

func TestInitInATerminal(t *testing.T) {
	t.Parallel()
	// The second prompt comes from a grandchild on /dev/tty, as git's and ssh's do.
	prompts := `printf 'first? '; read a; sh -c 'printf "second? " >/dev/tty; read b </dev/tty; echo "got $0 $b"' "$a" </dev/null; `
	u := newUser(t).with(strings.Replace(countsSignals, "=", "="+prompts, 1))
	for _, interrupt := range []string{"Ctrl-C", "kill"} {
		command := u.command("init")
		term := startInTerminal(t, command)
		term.awaitThenType("first? ", "yes\n")
		term.awaitThenType("second? ", "secret\n")
		term.awaitThenType("got yes secret", "")
		if interrupt == "Ctrl-C" {
			term.awaitThenType("\nup ", "\x03")
		} else {
			term.awaitThenType("\nup ", "")
			testtools.Must(t, command.Process.Signal(os.Interrupt))
		}
		_ = command.Wait()
		if command.ProcessState.ExitCode() != 41 {
			t.Errorf("%s: %v, want exit 41", interrupt, command.ProcessState)
		}
	}
}

func TestProgressAndColourNeedATerminal(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		env, flag        string
		progress, colour bool
	}{
		{"A=1", "-input=false", true, true},
		{"NO_COLOR=1", "-input=false", true, false},
		{"A=1", "-no-color", true, false},
		{"A=1", "-json", false, false},
	} {
		u := newUser(t, "main.tf", "locals {\n  a = assumenotnull(1)\n}\n").with("TOFUW_VERSION=1.12.6", test.env)
		command := u.command("init", test.flag)
		term := startInTerminal(t, command)
		term.awaitThenType("ran 1.12.6", "")
		testtools.Must(t, command.Wait())
		progress, colour := strings.Contains(term.text(), "[#"), strings.Contains(term.text(), "\x1b[")
		if progress != test.progress || colour != test.colour {
			t.Errorf("%+v: progress %t, colour %t", test, progress, colour)
		}
	}
}

// TestAsAContainersEntrypoint runs as process 1, with no HOME, and with the project and the cache on read-only mounts.
func TestAsAContainersEntrypoint(t *testing.T) {
	t.Parallel()
	if exec.Command("unshare", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		testtools.Skip(t, "the test as process 1 (it needs unshare, and the right to use it)")
	}
	u := newUser(t, "main.tf", plainResource, ".opentofu-version", "1.13.1")
	u.run("install").exits(0)
	const enter = `for d in "$PWD" "$TOFUW_CACHE_DIR"; do mount --bind "$d" "$d" && mount -o remount,bind,ro "$d" || exit 99; done; cd "$PWD"; unset HOME; exec "$@"`
	inContainer := func(u *user, args ...string) *exec.Cmd {
		return u.program("unshare",
			append([]string{"--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", enter, "sh", fixture.tofuw}, args...)...)
	}
	u.capture(inContainer(u.with(`STUB_DOES=echo "pid $$"; ! touch written 2>/dev/null`), "plan")).exits(0, "pid 1\n").silently()
	u.capture(inContainer(u, "init")).exits(0, "ran 1.13.1").lacks("warning", "error")
	u.capture(inContainer(u.with("TOFUW_VERSION=1.9.1"), "plan")).exits(1, "cannot write to the cache "+u.cache)

	for _, name := range []string{"plan", "init"} {
		command := inContainer(u.with(countsSignals), name)
		startAndAwaitStub(t, command)
		children := testtools.Read(t, fmt.Sprintf("/proc/%d/task/%[1]d/children", command.Process.Pid))
		first, _ := strconv.Atoi(strings.TrimSpace(children))
		testtools.Must(t, syscall.Kill(first, syscall.SIGTERM))
		_ = command.Wait()
		if command.ProcessState.ExitCode() != 41 {
			t.Errorf("%s: %v, want exit 41", name, command.ProcessState)
		}
	}
}

// snapshot describes every file below dir well enough to show any write.
func snapshot(t *testing.T, dir string) string {
	t.Helper()
	var listing strings.Builder
	testtools.Must(t, filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&listing, path, info.Size(), info.ModTime().UnixNano())
		}
		return err
	}))
	return listing.String()
}

func TestAWarmRunParsesRequestsAndWritesNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t, "main.tf", "module \"m\" {\n  source = \"./m\"\n}\n", "m/a.tf", plainResource, "m/b.tf", "locals {}\n")
	url, requests := serve(t, fixture.mirror.Dir, nil)
	u = u.with("TOFUW_MIRROR="+url, "TOFUW_LOG=debug")
	u.run("init").exits(0, "3 files, 3 parsed")
	time.Sleep(3100 * time.Millisecond) // The longest that a file's times take to be trusted.
	u.run("plan").exits(0, " 0 parsed")

	before, asked := snapshot(t, filepath.Dir(u.dir)), requests.total()
	for _, command := range []string{"plan", "init", "version", "resolve", "preflight"} {
		u.run(command).exits(0, " 0 parsed")
	}
	if after := snapshot(t, filepath.Dir(u.dir)); after != before || requests.total() != asked {
		t.Errorf("%d requests, and the files went from\n%s\nto\n%s", requests.total()-asked, before, after)
	}

	testtools.Write(t, u.dir, "m/b.tf", "locals { }\n")
	u.run("plan").exits(0, "3 files, 1 parsed")

	otherBuild := filepath.Join(t.TempDir(), "tofuw")
	testtools.Must(t, exec.Command("cp", fixture.tofuw, otherBuild).Run())
	u.capture(u.program(otherBuild, "plan")).exits(0, "3 files, 3 parsed")
}
