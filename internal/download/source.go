// Package download fetches OpenTofu releases from the official hosts or a mirror, and verifies them.
package download

import (
	"errors"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/opentofu/tofudl/branding"

	"tofuw/internal/redact"
	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Source is where releases come from.
type Source struct {
	// KeyFile replaces OpenTofu's signing key.
	KeyFile string
	// Progress, if set, is told how much of an archive has arrived. The total is negative when unknown.
	Progress func(name string, done, total int64)
	// Stall is how long a server may send nothing in the middle of a file. The other time limits are multiples of it.
	Stall time.Duration
	// Pause is the wait before the first retry.
	Pause time.Duration

	// At most one of these is set; with neither, the source is the official one.
	dir    string
	mirror *url.URL

	token string
	// login gives the name and password for the mirror, if there are any.
	login func() (*url.Userinfo, error)
}

// NewSource reads a mirror's URL or directory. With none, it gives the official source, which never sees the token.
func NewSource(mirror, token string) (*Source, error) {
	s := &Source{Stall: 10 * time.Second, Pause: 250 * time.Millisecond}
	if !strings.Contains(mirror, "://") {
		if lacksScheme(mirror) {
			return nil, malformed("it names no directory, and does not start with https:// or http://")
		}
		s.dir = mirror
		return s, nil
	}
	parsed, err := url.Parse(strings.TrimSpace(mirror))
	switch {
	case err != nil || hidesPassword(parsed):
		return nil, malformed("it cannot be read as one; a password in it must be percent-encoded")
	case parsed.Scheme == "file":
		s.dir = directoryOf(parsed)
		if s.dir == "" {
			return nil, malformed("a file URL takes a full path, as in file:///srv/tofu")
		}
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, malformed("only https://, http:// and file:// are understood")
	case parsed.Hostname() == "":
		return nil, malformed("it names no host")
	default:
		user := parsed.User
		s.token, parsed.User, s.mirror = strings.TrimSpace(token), nil, parsed
		s.login = sync.OnceValues(func() (*url.Userinfo, error) {
			if user != nil {
				return user, nil
			}
			return netrcLogin(parsed)
		})
	}
	return s, nil
}

// malformed leaves the value out, since it may hold a password.
func malformed(why string) error {
	return errors.New("TOFUW_MIRROR is not an http(s) URL or a directory: " + why +
		"\nSet it to a URL such as https://mirror.example/tofu, or to a directory's path")
}

// lacksScheme reports whether text is a URL without its scheme, or with a mistyped one, and not a directory.
// Any other path may be missing for now, as on a share that is not mounted: installed releases must still run.
func lacksScheme(text string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(text), "/")
	if first == "" || first[0] == '.' || filepath.IsAbs(text) {
		return false
	}
	if !strings.ContainsAny(first, ".:@") && first != "localhost" && first != "http" && first != "https" {
		return false
	}
	return !safefile.IsDir(text)
}

// hidesPassword reports whether a password held an unescaped /, ? or #, so that its start was taken for a port.
func hidesPassword(u *url.URL) bool {
	return u.User == nil && (u.Port() != "" || strings.HasSuffix(u.Host, ":")) && strings.Contains(u.String(), "@")
}

// directoryOf returns the path in a file URL, or "" if it has none that this machine can open.
func directoryOf(u *url.URL) string {
	path := u.Path
	switch {
	case filepath.VolumeName(u.Host) != "": // file://C:/tofu
		path = u.Host + path
	case u.Host != "" && u.Host != "localhost":
		if runtime.GOOS != "windows" {
			return ""
		}
		path = "//" + u.Host + path
	case filepath.VolumeName(strings.TrimPrefix(path, "/")) != "": // file:///C:/tofu
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

// String names the source without its secrets.
func (s *Source) String() string {
	switch {
	case s.dir != "":
		return s.dir
	case s.mirror != nil:
		return redact.Address(s.mirror.String())
	}
	return branding.DefaultDownloadAPIURL
}

// ID tells sources apart, also those of which String shows only the host. It stays the same when a token changes.
func (s *Source) ID() string {
	if s.mirror == nil {
		return s.String()
	}
	return (&url.URL{Scheme: s.mirror.Scheme, Host: s.mirror.Host, Path: s.mirror.Path}).String()
}

// artifact is a file of one release, or with no version the index.
type artifact struct {
	version release.Version
	name    string
	// limit is the most that is read of it.
	limit int64
}

func (a artifact) isIndex() bool { return a.version.IsZero() }

func (a artifact) isArchive() bool { return a.limit == maxArchive }

func (a artifact) path() string {
	if a.isIndex() {
		return a.name
	}
	return "v" + a.version.String() + "/" + a.name
}

func (s *Source) url(a artifact) *url.URL {
	if s.mirror != nil {
		return s.mirror.JoinPath(a.path())
	}
	official := branding.DefaultDownloadAPIURL
	if !a.isIndex() {
		official = strings.NewReplacer("{{ .Version }}", a.version.String(), "{{ .Artifact }}", a.name).
			Replace(branding.DefaultMirrorURLTemplate)
	}
	parsed, _ := url.Parse(official) // Built from constants and a parsed version.
	return parsed
}

func (s *Source) locate(a artifact) string {
	if s.dir != "" {
		return filepath.Join(s.dir, a.path())
	}
	return redact.Address(s.url(a).String())
}
