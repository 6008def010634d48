// Package download fetches OpenTofu releases from the official hosts or a mirror, and verifies them.
package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/opentofu/tofudl/branding"

	"tofuw/internal/release"
	"tofuw/internal/safefile"
)

// Source is where releases come from.
type Source struct {
	// KeyFile replaces OpenTofu's signing key.
	KeyFile string
	// Progress, if set, is told how much of an archive has arrived. The total is negative when unknown.
	Progress func(name string, done, total int64)
	// Stall is how long a server may send nothing; Pause is the wait before the first retry.
	Stall, Pause time.Duration

	// At most one of these is set; with neither, the source is the official one.
	dir    string
	mirror *url.URL

	user  *url.Userinfo
	token string
}

const (
	indexName = "api.json"
	tries     = 4
)

// NewSource reads a mirror's URL or directory. With none, it gives the official source, which never sees the token.
func NewSource(mirror, token string) (*Source, error) {
	s := &Source{Stall: 10 * time.Second, Pause: 250 * time.Millisecond}
	if !strings.Contains(mirror, "://") {
		if user, _, found := strings.Cut(mirror, "@"); found && strings.Contains(user, ":") && !filepath.IsAbs(mirror) {
			return nil, errMirrorForm // It looks like a URL that lost its scheme, password and all.
		}
		s.dir = mirror
		return s, nil
	}
	parsed, err := url.Parse(mirror)
	switch {
	case err == nil && parsed.Scheme == "file":
		if s.dir = filepath.FromSlash(parsed.Path); filepath.VolumeName(strings.TrimPrefix(parsed.Path, "/")) != "" {
			s.dir = s.dir[1:]
		}
	// An @ further on means that a password held an unescaped / or #, and would be taken for the host.
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" ||
		parsed.User == nil && parsed.Port() != "" && strings.Contains(mirror, "@"):
		return nil, errMirrorForm
	default:
		s.user, s.token, parsed.User, s.mirror = parsed.User, strings.TrimSpace(token), nil, parsed
	}
	return s, nil
}

// The value is left out, since it may hold a password.
var errMirrorForm = errors.New("TOFUW_MIRROR is not an http(s) URL or a directory\nCheck it, and percent-encode any password")

// String names the source without its secrets.
func (s *Source) String() string {
	switch {
	case s.dir != "":
		return s.dir
	case s.mirror != nil:
		return redact(s.mirror)
	}
	return branding.DefaultDownloadAPIURL
}

func redact(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// artifact is a file of one release, or with no version the index.
type artifact struct {
	version release.Version
	name    string
	// limit is the most that is read of it.
	limit int64
}

func (a artifact) path() string {
	if a.version.IsZero() {
		return a.name
	}
	return "v" + a.version.String() + "/" + a.name
}

func (s *Source) url(a artifact) *url.URL {
	if s.mirror != nil {
		return s.mirror.JoinPath(a.path())
	}
	official := branding.DefaultDownloadAPIURL
	if !a.version.IsZero() {
		official = strings.NewReplacer("{{ .Version }}", a.version.String(), "{{ .Artifact }}", a.name).Replace(branding.DefaultMirrorURLTemplate)
	}
	parsed, _ := url.Parse(official) // Built from constants and a parsed version.
	return parsed
}

func (s *Source) locate(a artifact) string {
	if s.dir != "" {
		return filepath.Join(s.dir, a.path())
	}
	return redact(s.url(a))
}

// ErrNotFound is the answer for a file that the source does not have.
var ErrNotFound = errors.New("not found")

var errStalled = errors.New("the server stopped sending")

// fetch hands a file to consume, again after each passing fault.
func (s *Source) fetch(ctx context.Context, a artifact, consume func(body io.Reader, size int64) error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = s.Pause, 2
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, s.attempt(ctx, a, consume) },
		backoff.WithBackOff(pauses), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
	if err != nil {
		return fmt.Errorf("%s: %w", s.locate(a), err)
	}
	return nil
}

func (s *Source) attempt(ctx context.Context, a artifact, consume func(io.Reader, int64) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(s.Stall, func() { cancel(errStalled) })
	defer watchdog.Stop()

	body, size, err := s.open(ctx, a)
	if err != nil {
		return err
	}
	defer body.Close()
	watched := &watchedBody{ctx: ctx, body: body, limit: a.limit, alive: func() { watchdog.Reset(s.Stall) }}
	switch err := consume(watched, size); {
	case errors.Is(watched.err, errTooLarge):
		return backoff.Permanent(fmt.Errorf("%w than %d MiB", errTooLarge, a.limit>>20))
	case watched.err != nil:
		return watched.err
	default:
		return backoff.Permanent(err)
	}
}

func (s *Source) open(ctx context.Context, a artifact) (io.ReadCloser, int64, error) {
	if s.dir != "" {
		return openFile(s.locate(a))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url(a).String(), nil)
	if err != nil {
		return nil, 0, backoff.Permanent(errMirrorForm)
	}
	client := http.Client{Transport: s}
	response, err := client.Do(request)
	if err != nil {
		err = errors.Unwrap(err) // url.Error quotes the URL, whose query may be a credential.
		if errors.Is(context.Cause(ctx), errStalled) {
			return nil, 0, errStalled
		}
		if isPassing(err) {
			return nil, 0, err
		}
		return nil, 0, backoff.Permanent(err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, response.ContentLength, nil
	}
	_ = response.Body.Close()
	switch err := fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)); {
	case response.StatusCode == http.StatusNotFound:
		return nil, 0, backoff.Permanent(ErrNotFound)
	case response.StatusCode >= 500, response.StatusCode == http.StatusTooManyRequests, response.StatusCode == http.StatusRequestTimeout:
		return nil, 0, err
	default:
		return nil, 0, backoff.Permanent(err)
	}
}

func openFile(path string) (io.ReadCloser, int64, error) {
	file, err := safefile.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, backoff.Permanent(ErrNotFound)
	}
	if err != nil {
		return nil, 0, backoff.Permanent(errors.Unwrap(err))
	}
	size := int64(-1)
	if info, err := file.Stat(); err == nil {
		size = info.Size()
	}
	return file, size, nil
}

// isPassing tells a connection that broke from one that could not be made at all.
func isPassing(err error) bool {
	netError, _ := errors.AsType[net.Error](err)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || netError != nil && netError.Timeout()
}

// RoundTrip adds the credentials to requests for the mirror's own scheme, host and port, so that no redirect carries them elsewhere.
func (s *Source) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "tofuw")
	request.Header.Del("Referer")
	// The checksum is of the archive as stored, whatever Content-Encoding a server labels it with.
	request.Header.Set("Accept-Encoding", "identity")
	if s.mirror != nil && request.URL.Scheme == s.mirror.Scheme && strings.EqualFold(request.URL.Host, s.mirror.Host) {
		if s.token != "" {
			request.Header.Set("Authorization", "Bearer "+s.token)
		} else if s.user != nil {
			password, _ := s.user.Password()
			request.SetBasicAuth(s.user.Username(), password)
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}

var errTooLarge = errors.New("larger")

// watchedBody keeps a fault of the transfer apart from whatever its reader makes of it.
type watchedBody struct {
	ctx   context.Context
	body  io.Reader
	limit int64
	alive func()
	err   error
}

func (w *watchedBody) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	w.alive()
	switch w.limit -= int64(n); {
	case w.limit < 0:
		err = errTooLarge
	case w.ctx.Err() != nil:
		err = context.Cause(w.ctx)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// read fetches a small file whole. A server that drips it cannot hold the run for ever.
func (s *Source) read(ctx context.Context, a artifact) (data []byte, err error) {
	patience := (tries + 1) * s.Stall
	if a.name == indexName {
		patience = 2 * s.Stall // A run can often do without it, and a firewall that drops packets should not cost a minute.
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errStalled)
	defer cancel()
	err = s.fetch(ctx, a, func(body io.Reader, _ int64) error {
		data, err = io.ReadAll(body)
		return err
	})
	return data, err
}
