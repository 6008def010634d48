//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"tofuw/internal/dev/testtools"
)

// rehearser has OpenTofu 1.11.5 on PATH, and a temporary directory of their own. rehearsal starts from 1.9.1.
type rehearser struct {
	*user
	temp string
}

func newRehearser(t *testing.T, files ...string) rehearser {
	t.Helper()
	bin := t.TempDir()
	testtools.Must(t, os.Symlink(testtools.Need(t, "tofu-1.11.5"), filepath.Join(bin, "tofu")))
	temp, err := os.MkdirTemp("", "") // Short enough for a provider's socket.
	testtools.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(temp) })
	return rehearser{
		newUser(t, files...).withProviders(testtools.Need(t, "providers")).with("PATH="+bin+":/usr/bin:/bin", "TMPDIR="+temp), temp,
	}
}

func (r rehearser) rehearsal(args ...string) *exec.Cmd {
	return r.command(append([]string{
		"rehearse", "-allow-empty", "-from", testtools.Need(r.t, "tofu-1.9.1"), "-to", "1.11.5",
	}, args...)...)
}

// leftovers lists the private files, and the processes that were started with TMPDIR in them or at them.
func (r rehearser) leftovers() []string {
	left, _ := filepath.Glob(filepath.Join(r.temp, "*"))
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte("="+r.temp)) {
			left = append(left, filepath.Dir(path))
		}
	}
	return left
}

func TestRealRehearsalReadsPipesOnceAndShowsProgress(t *testing.T) {
	t.Parallel()
	const root = "variable \"a\" {}\nvariable \"b\" {}\noutput \"o\" { value = try(element([var.a], var.b), 0) }\n"
	r := newRehearser(t, "one/main.tf", root, "two/main.tf", strings.Replace(root, "var.b)", "0)", 1))
	reader, writer, err := os.Pipe()
	testtools.Must(t, err)
	defer reader.Close()
	fmt.Fprint(writer, "b = -1")
	testtools.Must(t, writer.Close())
	screen, terminal, err := pty.Open()
	testtools.Must(t, err)
	defer screen.Close()

	var stdout strings.Builder
	command := r.rehearsal("-recursive", "--", "-var-file=/dev/stdin", "-var-file", "/dev/fd/3")
	command.Stdin, command.ExtraFiles = strings.NewReader(`a = "SECRET"`), []*os.File{reader}
	command.Stdout, command.Stderr = &stdout, terminal
	_ = command.Run()
	testtools.Must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // It ends with an error once the other side has closed.
	outcome{t, command.ProcessState.ExitCode(), stdout.String(), string(shown)}.
		exits(1, "differs    one", "output.o: create, differs in value", "same       two", "rehearsed 0 of 2").lacks("SECRET")
	if left := r.leftovers(); len(left) > 0 {
		t.Errorf("left %q", left)
	}
}

func TestRealRehearsalLeavesNothingAfterASignal(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(pid int) error{
		"Ctrl-C":            func(pid int) error { return syscall.Kill(-pid, syscall.SIGINT) },
		"kill":              func(pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		"kill to the group": func(pid int) error { return syscall.Kill(-pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The provider waits in the middle of the plan, for a pipe that is opened but never written to.
			pipe := filepath.Join(t.TempDir(), "pipe")
			testtools.Must(t, syscall.Mkfifo(pipe, 0o600))
			r := newRehearser(t, "main.tf", fmt.Sprintf("data \"local_file\" \"slow\" { filename = %q }\n", pipe))
			command := r.rehearsal()
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			testtools.Must(t, command.Start())
			var writer *os.File
			eventually(t, "the provider to read", func() bool {
				writer, _ = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
				return writer != nil
			})
			defer writer.Close()
			testtools.Must(t, send(command.Process.Pid))
			_ = command.Wait()
			if name == "Ctrl-C" && command.ProcessState.ExitCode() != 2 {
				t.Errorf("%v", command.ProcessState)
			}
			eventually(t, "the private folder and the programs to go", func() bool { return len(r.leftovers()) == 0 })
			if entries, _ := os.ReadDir(r.dir); len(entries) != 1 {
				t.Errorf("the root holds %v", entries)
			}
		})
	}
}
