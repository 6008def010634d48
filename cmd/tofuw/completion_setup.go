package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/safefile"
)

const (
	installCompletion   = "install-autocomplete"
	uninstallCompletion = "uninstall-autocomplete"
)

// startupFile is a shell's start-up file, and the one line that registers completion in it.
type startupFile struct{ path, line string }

// startupFiles covers bash, zsh and fish. Each falls back to file names where tofuw offers nothing.
func startupFiles(home, self string, names []string) []startupFile {
	// complete -C hands its argument to the shell once more, so the path is quoted twice.
	bash := "complete -o default -C " + cmdline.Quote(cmdline.Quote(self)) + " " + strings.Join(names, " ")
	zsh := "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }; autoload -U +X bashcompinit && bashcompinit && " + bash
	fishQuoted := "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(self) + "'"
	fish := "function __tofuw_complete; COMP_LINE=(commandline -cp | string join ' ') " + fishQuoted +
		" | string match -e '' || __fish_complete_path (commandline -ct); end; " +
		"complete -c " + strings.Join(names, " -c ") + " -f -a '(__tofuw_complete)'"
	return []startupFile{
		{filepath.Join(home, ".bashrc"), bash},
		{filepath.Join(cmp.Or(os.Getenv("ZDOTDIR"), home), ".zshrc"), zsh},
		{filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "fish", "config.fish"), fish},
	}
}

// registerCompletion does what OpenTofu's flag does, but for tofuw.
// If the flag were forwarded, it would tie completion to one cached binary.
func registerCompletion(install bool) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	self, err := ownPath()
	if err != nil {
		return err
	}
	names := []string{"tofu", "tofuw"}
	if _, isLinked := firstOnPath("terraform"); isLinked {
		names = append(names, "terraform")
	}
	files := startupFiles(home, self, names)
	found := false
	for _, file := range files {
		old, err := os.ReadFile(file.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		found = true
		text := withRegistration(string(old), file.line, install)
		if text == string(old) {
			continue
		}
		if err := safefile.Rewrite(file.path, []byte(text)); err != nil {
			return err
		}
		printLines("updated " + file.path)
	}
	if !found && install {
		return fmt.Errorf("found no start-up file of bash, zsh or fish\nCreate %s, %s or %s, and run this again",
			files[0].path, files[1].path, files[2].path)
	}
	return nil
}

func withRegistration(text, line string, wanted bool) string {
	const marker = " # added by tofuw"
	var out strings.Builder
	for old := range strings.Lines(text) {
		if !strings.HasSuffix(strings.TrimSpace(old), marker) {
			out.WriteString(old)
		} else if wanted {
			out.WriteString(line + marker + "\n")
			wanted = false
		}
	}
	if wanted {
		if out.Len() > 0 && !strings.HasSuffix(out.String(), "\n") {
			out.WriteString("\n")
		}
		out.WriteString(line + marker + "\n")
	}
	return out.String()
}
