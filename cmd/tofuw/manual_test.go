//go:build unix

package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/dev/transcript"
	"tofuw/internal/release"
)

// This file plays the README and the guides as they are printed. manual_pages_test.go has what each page starts from.

var updateManual = flag.Bool("update", false, "rewrite the output that the README and the guides show")

// The pages show these in place of the machine's own.
const shownHome, shownPlatform = "/home/you", "linux_amd64"

// neverPlayed is the commands that cannot run inside a test, each with the reason.
var neverPlayed = map[string]string{
	"scripts/test":        "it would run this test",
	"scripts/demo":        "it writes to the checkout and may download; TestRealInitApplyDestroy runs its example",
	"sudo install":        "it needs root and a group",
	"pre-commit try-repo": "it needs pre-commit, which downloads Go modules",
	"go build -C":         "it compiles the tflint plugin, as that module's own tests do",
}

// guides returns the README, and the pages that the contents list under Start and Guides.
func guides(t *testing.T) []string {
	t.Helper()
	pages := []string{"README.md"}
	for section := range strings.SplitSeq(testtools.Read(t, testtools.Top(), "docs", "README.md"), "\n## ") {
		if !strings.HasPrefix(section, "Start\n") && !strings.HasPrefix(section, "Guides\n") {
			continue
		}
		for _, link := range regexp.MustCompile(`\]\(([\w-]+\.md)\)`).FindAllStringSubmatch(section, -1) {
			pages = append(pages, "docs/"+link[1])
		}
	}
	return pages
}

func TestTheGuidesWorkAsPrinted(t *testing.T) {
	t.Parallel()
	pages := guides(t)
	if len(pages) != len(followers) {
		t.Errorf("the contents list %q, but %d pages are followed", pages, len(followers))
	}
	for _, page := range pages {
		t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) {
			t.Parallel()
			follow, found := followers[page]
			if !found {
				t.Fatal("no test plays this page; add it to followers")
			}
			steps, err := transcript.Steps(testtools.Read(t, testtools.Top(), page))
			testtools.Must(t, err)
			f := &follower{t: t, page: page, steps: steps}
			follow(f)
			for _, step := range f.steps {
				t.Errorf("%s:%d was not played: %s", page, step.Line, step.Script)
			}
		})
	}
}

// follower is someone who follows one page from top to bottom, in one shell.
type follower struct {
	t    *testing.T
	page string
	// steps is what is left of the page.
	steps []transcript.Step

	home, outputFile string
	keyboard         io.Writer
	exitCodes        *bufio.Scanner
}

// sitsDown starts the shell in the user's directory. Each name=tool pair is a real program on PATH.
// tofuw is in ~/.local/bin, which comes first on PATH.
func (f *follower) sitsDown(u *user, programs ...string) {
	f.t.Helper()
	f.home, f.outputFile = filepath.Dir(u.dir), filepath.Join(f.t.TempDir(), "output")
	own, others := filepath.Join(f.home, ".local", "bin"), filepath.Join(f.home, "tools")
	testtools.Must(f.t, os.MkdirAll(own, 0o755))
	testtools.Must(f.t, os.MkdirAll(others, 0o755))
	testtools.Must(f.t, os.Symlink(fixture.tofuw, filepath.Join(own, "tofuw")))
	for _, pair := range programs {
		name, tool, _ := strings.Cut(pair, "=")
		testtools.Must(f.t, os.Symlink(testtools.Need(f.t, tool), filepath.Join(others, name)))
	}
	shell := u.with("HOME="+f.home, "PATH="+own+":"+others+":/usr/bin:/bin",
		"TOFUW_CACHE_DIR="+filepath.Join(f.home, ".cache", "tofuw")).program("bash")
	keyboard, err := shell.StdinPipe()
	testtools.Must(f.t, err)
	exitCodes, err := shell.StdoutPipe()
	testtools.Must(f.t, err)
	testtools.Must(f.t, shell.Start())
	f.keyboard, f.exitCodes = keyboard, bufio.NewScanner(exitCodes)
	f.t.Cleanup(func() {
		_ = keyboard.Close()
		_ = shell.Wait()
	})
}

var colourCodes = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// types runs a script, and returns what it printed as it would be on any machine. A failure on any of its lines counts.
func (f *follower) types(script string) outcome {
	f.t.Helper()
	_, err := fmt.Fprintf(f.keyboard, "failure=0; trap 'failure=$?' ERR; eval %s </dev/null >%s 2>&1; echo $failure\n",
		cmdline.Quote(script), cmdline.Quote(f.outputFile))
	testtools.Must(f.t, err)
	if !f.exitCodes.Scan() {
		f.t.Fatalf("the shell ended in: %s", script)
	}
	code, err := strconv.Atoi(f.exitCodes.Text())
	testtools.Must(f.t, err)
	physicalHome, err := filepath.EvalSymlinks(f.home)
	testtools.Must(f.t, err)
	anywhere := strings.NewReplacer(physicalHome, shownHome, f.home, shownHome, release.Host().String(), shownPlatform)
	printed := anywhere.Replace(colourCodes.ReplaceAllString(testtools.Read(f.t, f.outputFile), ""))
	return outcome{t: f.t, code: code, stdout: printed}
}

// needs skips the test on a machine that lacks one of these everyday programs.
func (f *follower) needs(programs ...string) {
	f.t.Helper()
	for _, program := range programs {
		if f.types("command -v "+program).code != 0 {
			testtools.Skip(f.t, "the test of "+f.page+" (it needs "+program+")")
		}
	}
}

// does runs a script that the page takes for granted, or that checks what the page says. It must succeed.
func (f *follower) does(script string, says ...string) outcome {
	f.t.Helper()
	result := f.types(script)
	if result.code != 0 {
		f.t.Fatalf("%s\nexited %d:\n%s", script, result.code, result.stdout)
	}
	return result.exits(0, says...)
}

// playsUpTo plays the steps before the next one that holds a text.
func (f *follower) playsUpTo(text string) {
	f.t.Helper()
	next := slices.IndexFunc(f.steps, func(step transcript.Step) bool { return strings.Contains(step.Script, text) })
	if next < 0 {
		f.t.Fatalf("the rest of %s lacks %q", f.page, text)
	}
	for range next {
		f.playsNext()
	}
}

// playsThrough is playsUpTo, and then plays that step too.
func (f *follower) playsThrough(text string) {
	f.t.Helper()
	f.playsUpTo(text)
	f.playsNext()
}

func (f *follower) playsTheRest() {
	f.t.Helper()
	for len(f.steps) > 0 {
		f.playsNext()
	}
}

func (f *follower) playsNext() {
	f.t.Helper()
	step := f.steps[0]
	f.steps = f.steps[1:]
	script := strings.ReplaceAll(withoutNeverPlayed(step.Script), shownPlatform, release.Host().String())
	result := f.types(script)
	f.t.Logf("$ %s\n%s", step.Script, result.stdout)
	if hasFailed := result.code != 0; hasFailed != step.ShowsError() {
		f.t.Fatalf("%s:%d exited %d", f.page, step.Line, result.code)
	}
	var printed []string
	for line := range strings.Lines(strings.Trim(result.stdout, "\n")) {
		printed = append(printed, strings.TrimRight(line, " \n"))
	}
	switch {
	case step.Block == transcript.Shell && len(printed) > 0:
		f.t.Errorf("%s:%d prints something, so show it in a console block", f.page, step.Line)
	case step.Block != transcript.Console || step.Matches(printed):
	case *updateManual:
		// Clean-ups run last first, so no update moves the lines of one that is still to come.
		f.t.Cleanup(func() {
			testtools.Write(f.t, testtools.Top(), f.page, step.Update(testtools.Read(f.t, testtools.Top(), f.page), printed))
		})
	default:
		f.t.Errorf("%s:%d shows other output; run go test ./cmd/tofuw -run Guides -update, and read the change", f.page, step.Line)
	}
}

func withoutNeverPlayed(script string) string {
	isNeverPlayed := func(line string) bool {
		for command := range neverPlayed {
			if strings.HasPrefix(line, command) {
				return true
			}
		}
		return false
	}
	return strings.Join(slices.DeleteFunc(strings.Split(script, "\n"), isNeverPlayed), "\n")
}
