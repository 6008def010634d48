package rehearse

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
)

const (
	maxErrorText = 1 << 20
	maxErrors    = 5
	maxTitle     = 200
)

// failure is a program's own error, reduced to words that hold none of the user's values.
type failure struct {
	program Program
	command cmdline.Command
	errors  []string
	// advisesInit is set if the program asks for an init, and lacksWorkspace if init did not find the workspace.
	advisesInit, lacksWorkspace bool
}

func (f *failure) Error() string {
	return fmt.Sprintf("%s fails at %s: %s", f.program, f.command, strings.Join(f.errors, "; "))
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*failure](err)
	return refused
}

// diagnostic is one error that a program printed.
type diagnostic struct {
	title, body string
	// fixed is how many bytes of the title are known to be the program's own words.
	fixed int
}

// failureOf reduces a program's errors to their titles and places. The rest quotes source lines and values.
func (w *workdir) failureOf(command cmdline.Command, stderr io.Reader) *failure {
	text, _ := io.ReadAll(stderr) // What was read will do.
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).Match(text) }
	f := &failure{
		program: w.program, command: command,
		advisesInit:    matches(`\binit\b|initiali[sz]|dependency lock file|plugins are not installed`),
		lacksWorkspace: matches(`(?s)selected\s+workspace\s.*\sdoes\s+not\s+exist|[/\\]environment:|Failed to select workspace`),
	}
	diagnostics := splitDiagnostics(string(text))
	providers, _ := fs.Glob(os.DirFS(w.dataPath("providers")), "*/*/*/*/*/terraform-provider-*")
	for i, path := range providers {
		providers[i] = w.dataPath("providers", path)
	}
	for _, path := range slices.Concat([]string{w.root.programs[oldSide].Path, w.root.programs[newSide].Path}, providers) {
		findFixedWords(diagnostics, path)
	}
	for _, d := range diagnostics {
		if line := d.summary(w.dir, command == cmdline.Init); !slices.Contains(f.errors, line) {
			f.errors = append(f.errors, line)
		}
	}
	return f
}

// splitDiagnostics returns the first few errors. Some commands print one with no heading.
func splitDiagnostics(text string) []diagnostic {
	parts := strings.Split("\n"+text, "\nError: ")
	if len(parts) > 1 {
		parts = parts[1:min(len(parts), maxErrors+1)]
	}
	diagnostics := make([]diagnostic, len(parts))
	for i, part := range parts {
		title, _, _ := strings.Cut(strings.TrimSpace(part), "\n")
		diagnostics[i] = diagnostic{title: strings.TrimSpace(title[:min(len(title), maxTitle)]), body: part}
	}
	return diagnostics
}

// findFixedWords finds how much of each title also appears in a binary. That part is the program's own text, and so
// is safe to show. The rest may be a secret: providers and backends put values in their titles, in no regular way.
func findFixedWords(diagnostics []diagnostic, binary string) {
	file, err := safefile.Open(binary)
	if err != nil {
		return
	}
	defer file.Close()
	buffer := make([]byte, 1<<20)
	for offset := int64(0); err == nil; offset += int64(len(buffer) - maxTitle) {
		if !slices.ContainsFunc(diagnostics, func(d diagnostic) bool { return d.fixed < len(d.title) }) {
			return
		}
		var n int
		n, err = file.ReadAt(buffer, offset)
		for i := range diagnostics {
			for d := &diagnostics[i]; d.fixed < len(d.title); {
				word, _, _ := strings.Cut(d.title[d.fixed+1:], " ")
				end := d.fixed + 1 + len(word)
				if !bytes.Contains(buffer[:n], []byte(d.title[:end])) {
					break
				}
				d.fixed = end
			}
		}
	}
}

func (d diagnostic) summary(dir string, installing bool) string {
	// A lone word is in a large binary by chance.
	text := "an error that is not shown, since it may contain a secret"
	if fixed := d.title[:d.fixed]; strings.Contains(fixed, " ") {
		text = strings.TrimRight(fixed, ":,.")
		if d.fixed < len(d.title) {
			text += " …"
		}
	}
	body := strings.Join(strings.Fields(d.body), " ")
	name := regexp.MustCompile(`The root module input variable "([\w-]+)" is not set`).FindStringSubmatch(body)
	if name != nil && strings.HasSuffix(text, "variable") {
		text += " " + name[1]
	}
	if installing {
		text += d.uninstalled(body)
	}
	place := regexp.MustCompile(`(?m)^  on (.+?) line (\d+)[,:]`).FindStringSubmatch(d.body)
	if place != nil && safefile.Exists(cmdline.Within(dir, place[1])) {
		if filepath.IsAbs(place[1]) {
			place[1] = filepath.Base(place[1]) // It may be a private copy.
		}
		text += " (" + place[1] + ":" + place[2] + ")"
	}
	for _, cause := range []string{
		"connection refused", "no such host", "i/o timeout", "certificate", "requires auth", "invalid auth",
		"AccessDenied", "ExpiredToken",
		"NoSuchBucket", "permission denied", "no space left on device", "workspaces not supported", "does not exist", "checksums",
		"does not have a provider named", "no available releases match", "signature",
		"401 " + http.StatusText(http.StatusUnauthorized), "403 Forbidden",
	} {
		if strings.Contains(body, cause) && !strings.Contains(text, cause) {
			return text + " [" + cause + "]"
		}
	}
	return text
}

// uninstalled names the provider or the module call that an error of init is about. Neither name is a value.
func (d diagnostic) uninstalled(body string) string {
	pattern := `[Mm]odule "([\w-]+)"`
	if strings.Contains(strings.ToLower(d.title), "provider") {
		pattern = `(?:[Pp]rovider|installing) "?((?:[\w.:-]+/)?[\w-]+/[\w-]+)"?( v\d[\w.+-]*\w)?`
	}
	if found := regexp.MustCompile(pattern).FindStringSubmatch(body); found != nil {
		return ": " + strings.Join(found[1:], "")
	}
	return ""
}
