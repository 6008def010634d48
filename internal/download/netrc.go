package download

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/bgentry/go-netrc/netrc"

	"tofuw/internal/safefile"
)

// netrcPath is where curl, git and Go look, or "" without a home directory.
func netrcPath() string {
	if path := os.Getenv("NETRC"); path != "" {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	if runtime.GOOS == "windows" {
		if _, err := os.Stat(filepath.Join(home, "_netrc")); err == nil {
			return filepath.Join(home, "_netrc")
		}
	}
	return filepath.Join(home, ".netrc")
}

// netrcLogin returns what the user's .netrc holds for a URL's host, or nil.
// The file's default entry is never used: it was not written with this host in mind.
func netrcLogin(mirror *url.URL) (*url.Userinfo, error) {
	path := netrcPath()
	data, err := safefile.Read(path, maxSmallFile)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("NETRC") == "" {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot %w", err)
	}
	text := joinQuoted(strings.ReplaceAll(string(decodeText(data)), "\r\n", "\n"))
	entries, err := netrc.Parse(strings.NewReader(text))
	if fault, ok := errors.AsType[*netrc.Error](err); ok {
		// The library's message quotes the word, which may be part of a password.
		return nil, fmt.Errorf("%s:%d cannot be understood\nWrite each entry as: machine HOST login NAME password SECRET", path, fault.LineNum)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, host := range []string{mirror.Host, mirror.Hostname()} {
		// The library matches exactly, so it is asked for the host as the file spells it.
		for word := range strings.FieldsSeq(text) {
			if !strings.EqualFold(unquote(word), host) {
				continue
			}
			if entry := entries.FindMachine(word); entry != nil && !entry.IsDefault() {
				return url.UserPassword(unquote(entry.Login), unquote(entry.Password)), nil
			}
		}
	}
	return nil, nil
}

// joinQuoted makes one word of each quoted value, which curl allows and the library does not know, by escaping its spaces.
func joinQuoted(text string) string {
	return regexp.MustCompile(`[ \t\n]"(\\.|[^"\\\n])*"`).ReplaceAllStringFunc(text, func(match string) string {
		return match[:1] + strings.NewReplacer(" ", `\x20`, "\t", `\t`).Replace(match[1:])
	})
}

func unquote(word string) string {
	if value, err := strconv.Unquote(word); err == nil && word[0] == '"' {
		return value
	}
	return word
}
