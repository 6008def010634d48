//go:build linux && amd64

package wine

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testtools"
)

const compiler = "x86_64-w64-mingw32-gcc"

// machine is a Wine prefix of its own, with the Windows builds and a signed loopback mirror.
type machine struct {
	tofuw, standIn, planner, prefix string
	mirror                          *testmirror.Mirror
	env                             []string
}

// onDrive spells a path as Windows programs see it. Wine's drive Z: is the root.
func onDrive(path string) string { return "Z:" + strings.ReplaceAll(path, "/", `\`) }

func boot(t *testing.T) *machine {
	t.Helper()
	for _, tool := range []string{"wine", "wineserver", compiler} {
		if _, err := exec.LookPath(tool); err != nil {
			testtools.Skip(t, "the tests of the Windows build (they need Debian's wine and gcc-mingw-w64-x86-64)")
		}
	}
	dir := t.TempDir()
	prefix := filepath.Join(dir, "prefix")
	m := &machine{
		tofuw: filepath.Join(dir, "tofuw.exe"), standIn: filepath.Join(dir, "standin.exe"),
		planner: filepath.Join(dir, "planner.exe"), prefix: prefix,
	}
	// Without the overrides, Wine would offer to download .NET and a browser, and would write desktop menus.
	m.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LANG=C.UTF-8", "WINEPREFIX=" + prefix,
		"WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=",
	}
	// The output goes to a file: Wine's services outlive the command that starts them, and would hold a pipe open.
	run := func(env []string, args ...string) {
		t.Helper()
		log, err := os.CreateTemp(dir, "log")
		testtools.Must(t, err)
		defer log.Close()
		command := exec.Command(args[0], args[1:]...)
		command.Env, command.Stdout, command.Stderr = env, log, log
		if err := command.Run(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, testtools.Read(t, log.Name()))
		}
	}
	run(append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0"), "go", "build",
		"-o", dir, "tofuw/cmd/tofuw", "./testdata/standin", "./testdata/planner")
	testtools.Must(t, os.Mkdir(prefix, 0o755))
	run(m.env, "wineserver", "--persistent=120")
	t.Cleanup(func() {
		run(m.env, "wineserver", "--kill") // It ends this prefix's processes alone.
		run(m.env, "wineserver", "--wait")
	})
	run(m.env, "wine", "wineboot", "--init")
	library := filepath.Join(prefix, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	if _, err := os.Stat(library); err != nil {
		run(m.env, compiler, "-shared", "-o", library, "testdata/bcryptprimitives.c", "-ladvapi32")
	}

	var err error
	m.mirror, err = testmirror.New(filepath.Join(dir, "mirror"))
	testtools.Must(t, err)
	program := testmirror.Member{Name: "tofu.exe", Contents: []byte(testtools.Read(t, m.standIn))}
	planner := testmirror.Member{Name: "tofu.exe", Contents: []byte(testtools.Read(t, m.planner))}
	for version, archive := range map[string]testmirror.Member{
		"1.6.2":  {Name: "tofu_1.6.2_windows_amd64.zip", Contents: testmirror.Zip(program)},
		"1.10.7": {Name: "tofu_1.10.7_windows_amd64.tar.gz", Contents: testmirror.TarGz(planner)},
		"1.11.5": {Name: "tofu_1.11.5_windows_amd64.tar.gz", Contents: testmirror.TarGz(program)},
		"1.12.6": {Name: "tofu_1.12.6_windows_amd64.tar.gz", Contents: testmirror.TarGz(program)},
	} {
		testtools.Must(t, m.mirror.PublishFiles(version, archive))
	}
	m.env = append(m.env, "TOFUW_MIRROR="+listen(t, m.serve), "TOFUW_SIGNING_KEY="+onDrive(m.mirror.KeyFile))
	return m
}

func (m *machine) serve(w http.ResponseWriter, r *http.Request) {
	http.FileServer(http.Dir(m.mirror.Dir)).ServeHTTP(w, r)
}

func listen(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// user is someone on the machine, with a directory and an empty cache.
type user struct {
	*machine
	t                   *testing.T
	program, dir, cache string
	settings            []string
}

func (m *machine) newUser(t *testing.T, files ...string) user {
	t.Helper()
	u := user{machine: m, t: t, program: m.tofuw, dir: t.TempDir(), cache: filepath.Join(t.TempDir(), "my caché")}
	testtools.Write(t, u.dir, files...)
	return u.with("TOFUW_CACHE_DIR=" + onDrive(u.cache))
}

func (u user) with(settings ...string) user {
	u.settings = slices.Concat(u.settings, settings)
	return u
}

// via returns the user with another path to tofuw.
func (u user) via(program string) user {
	u.program = program
	return u
}

func (u user) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(u.t.Context(), "wine", append([]string{u.program}, args...)...)
	command.Dir, command.Env = u.dir, slices.Concat(u.env, u.settings)
	return command
}

// expect runs a command, and checks its status and that its output holds each text.
func (u user) expect(command *exec.Cmd, code int, texts ...string) {
	u.t.Helper()
	data, err := command.CombinedOutput()
	output := string(data)
	if command.ProcessState.ExitCode() != code ||
		slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		u.t.Errorf("%q: %v, want exit %d and %q\n%s", command.Args[2:], err, code, texts, output)
	}
}

// run is expect for arguments that hold no spaces.
func (u user) run(args string, code int, texts ...string) {
	u.t.Helper()
	u.expect(u.command(strings.Fields(args)...), code, texts...)
}

// keepRunning starts the stand-in through tofuw, and leaves it waiting for its input until finish is called.
func (u user) keepRunning() (finish func()) {
	u.t.Helper()
	command := u.command("console")
	stdin, err := command.StdinPipe()
	testtools.Must(u.t, err)
	stdout, err := command.StdoutPipe()
	testtools.Must(u.t, err)
	testtools.Must(u.t, command.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testtools.Must(u.t, err)
	return func() {
		u.t.Helper()
		testtools.Must(u.t, stdin.Close())
		_, _ = io.Copy(io.Discard, stdout)
		testtools.Must(u.t, command.Wait())
	}
}
