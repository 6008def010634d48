//go:build unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"

	"tofuw/internal/dev/testtools"
)

func TestCompletionOffersOwnCommandsAndFlags(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.run("install", "1.12.6").exits(0)
	const forwarded = "ran 1.12.6"
	// The cursor is at the bar, or else at the end.
	for line, want := range map[string]string{
		"tofuw pre":                     "preflight " + forwarded,
		"tofu -chdir=é p| -json":        "preflight pin " + forwarded,
		"tofuw help m":                  "migrate mirror",
		"tofuw preflight -rec":          "-recursive",
		"tofuw preflight -strict -h":    "-help",
		"tofuw preflight -format j":     "json",
		"tofuw preflight ":              "",
		"tofuw cache ":                  "list prune",
		"tofuw cache prune ":            "1.12.6",
		"tofuw cache prune -days ":      "",
		"tofuw -chdir=envs cache pru":   "prune",
		"tofu state list -":             forwarded,
		"tofu workspace select install": forwarded,
	} {
		env := []string{"COMP_LINE=" + strings.Replace(line, "|", "", 1)}
		if before, _, found := strings.Cut(line, "|"); found {
			env = append(env, "COMP_POINT="+strconv.Itoa(utf8.RuneCountInString(before)))
		}
		got := u.with(env...).run().exits(0)
		if offered := strings.Join(strings.Fields(got.stdout), " "); offered != want || got.stderr != "" {
			t.Errorf("%q offers %q, want %q; stderr: %s", line, offered, want, got.stderr)
		}
	}
}

// Only stubs are in reach here: a real OpenTofu would edit the account's own start-up files, whatever HOME says.
func TestTabKeyInEachShell(t *testing.T) {
	t.Parallel()
	for shell, startup := range map[string]struct{ file, text string }{
		"bash": {".bashrc", "PS1='ready> '\n"},
		"zsh":  {".zshrc", "PS1='ready> '\n"},
		"fish": {".config/fish/config.fish", "function fish_prompt; echo 'ready> '; end\nset fish_autosuggestion_enabled 0\n"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(shell); err != nil {
				testtools.Skip(t, "completion in "+shell+" (install it)")
			}
			u := newUser(t, "staging/main.tf", "")
			home := filepath.Dir(u.dir)
			// Without that directory, fish starts to read every manual page in the background.
			testtools.Write(t, home, startup.file, startup.text, ".local/share/fish/generated_completions/none", "")
			bin := filepath.Join(home, "it's here")
			testtools.Must(t, os.Mkdir(bin, 0o755))
			testtools.Must(t, os.Symlink(fixture.tofuw, filepath.Join(bin, "tofuw")))
			u = u.with("PATH="+bin+":/usr/bin:/bin", "TERM=xterm", "TOFUW_OFFLINE=1")
			u.capture(u.program(filepath.Join(bin, "tofuw"), "-install-autocomplete")).exits(0, "updated")

			term := startInTerminal(t, u.program(shell, "-i"))
			testtools.Must(t, pty.Setsize(term.File, &pty.Winsize{Rows: 40, Cols: 200}))
			term.awaitThenType("ready> ", "tofuw pref\t-recu\t-format js\tstag\t>../out; echo $PWD/done\n")
			term.awaitThenType("project/done", "")
			if report := testtools.Read(t, home, "out"); !json.Valid([]byte(report)) || !strings.Contains(report, "staging") {
				t.Errorf("the completed command printed %q", report)
			}

			u.run("-uninstall-autocomplete").exits(0)
			if got := testtools.Read(t, home, startup.file); got != startup.text {
				t.Errorf("uninstalling left %q", got)
			}
		})
	}
}

func TestFirstVersionShowsItsDownloadOnlyToAPerson(t *testing.T) {
	t.Parallel()
	for line, shown := range map[string]bool{"tofu version": true, "tofu version | cat": false, "tofu version -json": false} {
		u := newUser(t).with(onPathAsTofu(t))
		term := startInTerminal(t, u.program("sh", "-c", line))
		term.awaitThenType("ran 1.13.1", "")
		if strings.Contains(term.text(), "tofuw: downloading") != shown {
			t.Errorf("%s shows %q", line, term.text())
		}
	}
}
