package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// request asks the server for what is still missing of the file.
func (t *transfer) request(ctx context.Context) (body, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.source.url(t.file).String(), nil)
	if err != nil {
		return body{}, backoff.Permanent(errors.Unwrap(err))
	}
	// A signature or checksum is of the file as stored, whatever Content-Encoding a server labels it with.
	request.Header.Set("Accept-Encoding", "identity")
	if t.file.isIndex() {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	resuming := t.done > 0 && !t.noRanges
	if resuming {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.done))
	}
	client := http.Client{Transport: t.source}
	response, err := client.Do(request)
	if err != nil {
		return body{}, connectionFault(errors.Unwrap(err)) // url.Error quotes the URL, whose query may be a credential.
	}
	if response.StatusCode == http.StatusOK {
		return body{ReadCloser: response.Body, size: response.ContentLength}, nil
	}
	if resuming && response.StatusCode == http.StatusPartialContent {
		var start, last, size int64
		_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &start, &last, &size)
		if err == nil && start == t.done && last == size-1 {
			return body{response.Body, start, size}, nil
		}
	}
	_ = response.Body.Close()
	if resuming && !isBusy(response.StatusCode) {
		t.noRanges = true
		return t.request(ctx)
	}
	return body{}, t.source.refusal(response)
}

func isBusy(status int) bool {
	return status >= 500 && status != http.StatusNotImplemented ||
		status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// refusal words an answer that is not the file.
func (s *Source) refusal(response *http.Response) error {
	status := response.StatusCode
	err := fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case isBusy(status):
		if wait := retryAfter(response.Header); wait > 0 {
			return fmt.Errorf("%w, and asks to %w", err, &backoff.RetryAfterError{Duration: wait})
		}
		return err
	case status == http.StatusNotFound:
		err = ErrNotFound
	case s.mirror != nil && s.token == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		// A mirror that needs no login works whatever state .netrc is in, so its faults come up only now.
		if _, loginErr := s.login(); loginErr != nil {
			err = fmt.Errorf("%w, and no login was sent: %w", err, loginErr)
		}
	}
	return backoff.Permanent(err)
}

// retryAfter reads the wait that a server asks for, in seconds or as a date. It is not positive if there is none.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's own date is the better start, since this machine's clock may be wrong.
	if now, err := http.ParseTime(header.Get("Date")); err == nil {
		return then.Sub(now)
	}
	return time.Until(then).Round(time.Second)
}

// connectionFault tells a connection that broke or timed out from one that could not be made at all, which is permanent.
func connectionFault(err error) error {
	if netError, ok := errors.AsType[net.Error](err); ok && netError.Timeout() {
		return fmt.Errorf("%w: %w", errSilent, err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) {
		return err
	}
	// Windows has several numbers of its own for a reset, so this goes by the operation that failed.
	for cause := err; cause != nil; cause = errors.Unwrap(cause) {
		if failed, ok := errors.AsType[*net.OpError](cause); ok && (failed.Op == "read" || failed.Op == "write") {
			return err
		}
	}
	return backoff.Permanent(err)
}

// SameOrigin reports whether two URLs have the same scheme, host and port, whether or not they spell out a default port.
func SameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// RoundTrip adds the credentials to requests for the mirror's own scheme, host and port, so that no
// redirect carries them elsewhere.
func (s *Source) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", "tofuw")
	request.Header.Del("Referer")
	if s.mirror != nil && SameOrigin(request.URL, s.mirror) {
		if s.token != "" {
			request.Header.Set("Authorization", "Bearer "+s.token)
		} else if user, _ := s.login(); user != nil { // refusal reports the error, if it turns out to matter.
			password, _ := user.Password()
			request.SetBasicAuth(user.Username(), password)
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}
