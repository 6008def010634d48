//go:build unix

package script

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/exec"
	"tofuw/internal/catalog"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/project"
	"tofuw/internal/rehearse"
	"tofuw/internal/rehearse/report"
	"tofuw/internal/rehearse/standin"
	"tofuw/internal/settings"
)

// underTest is set for every command, so that a test program that is started below one can never run the tests again.
const underTest = "UNDER_SCRIPT_TEST"

// TestMain lets the test program be a stand-in, as tofuw is.
func TestMain(m *testing.M) {
	exec.Prepare()
	if p, found := standin.Find(os.Args[0], os.Environ()); found {
		result, err := Answer(p, os.Args[1:], treeIn)
		if err != nil {
			log.Fatal(err)
		}
		result.Exit()
	}
	if os.Getenv(underTest) != "" {
		log.Fatal("started below a command, but as no stand-in")
	}
	m.Run()
}

func treeIn(env project.Environment) *project.Tree {
	offline := settings.Settings{Offline: true, Preflight: settings.On}
	return project.NewTree(catalog.New(offline, catalog.Unobserved{}), ".", env)
}

// recorder stands for Terraform. It notes each call but those that tofuw makes for itself, which have -no-color.
const recorder = `#!/bin/sh
case "$*" in
version) echo Terraform v1.5.7 ;;
*"workspace list -no-color") printf '* default\n  blue\n' ;;
*) echo "${0##*/} $*$(env | grep -E '^TF_(CLI_ARGS|REATTACH|.*LOG)' | grep -v =-out= | sed 's/.*/ [&]/')" >>"$CALLS"
   [ "$1 $2" != "workspace select" ] || case "$*" in *blue | *default) ;; *) exit 1 ;; esac ;;
esac
`

// team has a recorder for Terraform, and no OpenTofu. So its plans are run, and then left unchecked.
type team struct {
	*testing.T
	dir, bin string
	env      environ.Variables
	move     rehearse.Move
}

func newTeam(t *testing.T, files ...string) *team {
	t.Helper()
	t.Parallel()
	m := &team{T: t, dir: t.TempDir(), bin: t.TempDir()}
	m.env = environ.Variables{underTest + "=1", "PATH=" + m.bin + ":/usr/bin:/bin", "HOME=" + m.bin, "CALLS=" + m.bin + "/calls"}
	testtools.Write(t, m.dir, append([]string{"main.tf", "locals {}\n"}, files...)...)
	m.install(m.bin, "terraform", recorder)
	return m
}

func (m *team) install(dir, name, text string) string {
	testtools.Write(m, dir, name, text)
	testtools.Must(m, os.Chmod(filepath.Join(dir, name), 0o700))
	return filepath.Join(dir, name)
}

// outcome is what a command came to. calls has those that reached a recorder, and faults the report's.
type outcome struct {
	calls, faults, output string
	rows                  []report.Row
}

func (m *team) rehearse(line string) outcome {
	m.Helper()
	testtools.Write(m, m.bin, "calls", "")
	var output strings.Builder
	options := rehearse.Options{Move: m.move}
	options.Move.Dir = m.dir
	tree := treeIn(project.Environment{Variables: m.env})
	written, err := Rehearse(m.Context(), tree, Shell{Env: m.env, Output: &output}, []string{line}, options)
	testtools.Must(m, err)
	calls := strings.TrimSpace(testtools.Read(m, m.bin, "calls"))
	return outcome{calls, strings.Join(written.Faults, "\n"), output.String(), written.Roots}
}

// forwards checks what the old program gets for a command, and that nothing is refused.
func (m *team) forwards(line, want string) outcome {
	m.Helper()
	got := m.rehearse(line)
	if got.calls != want || strings.Contains(got.faults, "refused") {
		m.Errorf("%s ran %q, want %q\n%s\n%s", line, got.calls, want, got.faults, got.output)
	}
	return got
}

// refuses checks that nothing runs, and that the report says why although the command hides the failure.
func (m *team) refuses(line, why string) {
	m.Helper()
	got := m.rehearse(line + " || true")
	told := fmt.Sprint(got.faults, got.rows)
	if got.calls != "" || !strings.Contains(told, why) {
		m.Errorf("%s ran %q, and the report lacks %q:\n%s\n%s", line, got.calls, why, told, got.output)
	}
}

func backend(kind string) string { return "terraform {\n  backend \"" + kind + "\" {}\n}\n" }

// initialised is the files of a directory whose last init opened a backend.
func initialised(dir, kind string) []string {
	return []string{dir + "/main.tf", backend(kind), dir + "/.terraform/terraform.tfstate", `{"backend":{"type":"` + kind + `"}}`}
}
