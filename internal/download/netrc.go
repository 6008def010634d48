package download

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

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
	text := string(decodeText(data))
	return cmp.Or(loginFor(mirror.Host, text), loginFor(mirror.Hostname(), text)), nil
}

// loginFor reads the file as curl does. Other tools add words of their own to it, so no word is an error,
// and in another host's entry only the words that start an entry or a macro count.
func loginFor(host, text string) *url.Userinfo {
	word := regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)
	var login, password, awaited string
	var isOurs, inMacro bool
lines:
	for line := range strings.Lines(text) {
		inMacro = inMacro && strings.TrimSpace(line) != ""
		for _, spelled := range word.FindAllString(line, -1) {
			keyword, value := awaited, unquote(spelled)
			if inMacro || spelled[0] == '#' && (keyword == "" || strings.HasPrefix(strings.TrimSpace(line), "#")) {
				break
			}
			awaited = ""
			switch keyword {
			case "machine":
				isOurs = strings.EqualFold(value, host)
			case "login":
				login = value
			case "password":
				password = value
			default:
				value = strings.ToLower(value)
				switch {
				case value == "macdef":
					inMacro = true
				case (value == "machine" || value == "default") && login+password != "":
					break lines
				case value == "default":
					isOurs = false
				case value == "machine", isOurs && (value == "login" || value == "password"):
					awaited = value
				}
			}
			if login != "" && password != "" {
				break lines
			}
		}
	}
	if login+password == "" {
		return nil
	}
	return url.UserPassword(login, password)
}

// unquote takes the quotes off a word that has them.
// Within them a backslash keeps the next character, or spells a control character.
func unquote(word string) string {
	if len(word) < 2 || word[0] != '"' || word[len(word)-1] != '"' {
		return word
	}
	return strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\`, "").Replace(word[1 : len(word)-1])
}
