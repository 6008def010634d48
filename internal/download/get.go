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
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// requestsPerHost is how many requests one host gets at a time, and how many in a row it may fail.
	requestsPerHost = 8
	maxDocument     = 16 << 20
	// The pause before a retry doubles from firstPause to longestPause, as OpenTofu's does.
	firstPause, longestPause = time.Second, 30 * time.Second
)

// Client gets small documents from many hosts. It gives a host up if it cannot be reached at all, or keeps failing,
// so that a machine with no network waits only once. The zero value is ready, and is safe for concurrent use.
type Client struct {
	mutex sync.Mutex
	hosts map[string]*host
	// Tests set pause in place of firstPause.
	pause time.Duration
}

type host struct {
	turns    chan struct{}
	answered bool
	failures int
	givenUp  error
}

// Request is for one document. Its credentials go only to its own scheme, host and port.
type Request struct {
	URL           *url.URL
	Token, Accept string
	Login         *url.Userinfo
	// Timeout bounds each attempt, if it is positive. Retries is how many more may follow a temporary failure.
	Timeout time.Duration
	Retries int
}

// Document is an answer, or a refusal. URL is where it came from, after redirects. Status is 0 if the server sent nothing.
type Document struct {
	URL    *url.URL
	Status int
	Header http.Header
	Body   []byte
}

// Get asks for a document. An error names only the host, since the rest of a URL may be a credential.
func (c *Client) Get(ctx context.Context, r Request) (document Document, err error) {
	c.mutex.Lock()
	if c.hosts == nil {
		c.hosts = map[string]*host{}
	}
	h := cmp.Or(c.hosts[r.URL.Host], &host{turns: make(chan struct{}, requestsPerHost)})
	c.hosts[r.URL.Host] = h
	c.mutex.Unlock()

	h.turns <- struct{}{}
	defer func() { <-h.turns }()
	c.mutex.Lock()
	err = h.givenUp
	c.mutex.Unlock()
	if err != nil {
		return document, err
	}
	document, err = r.send(ctx, cmp.Or(c.pause, firstPause))
	if err != nil {
		err = fmt.Errorf("%s: %w", r.URL.Host, err)
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	h.answered = h.answered || document.Status != 0
	if document.Status != 0 && !isBusy(document.Status) {
		h.failures = 0
		return document, err
	}
	h.failures++
	if !h.answered || h.failures >= requestsPerHost {
		h.givenUp = err
	}
	return document, err
}

func (r Request) send(ctx context.Context, pause time.Duration) (Document, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: pause, Multiplier: 2, MaxInterval: longestPause}
	return backoff.Retry(ctx, func() (Document, error) { return r.attempt(ctx) },
		backoff.WithBackOff(pauses), backoff.WithMaxTries(uint(r.Retries)+1), backoff.WithMaxElapsedTime(0))
}

func (r Request) attempt(ctx context.Context) (Document, error) {
	if r.Timeout > 0 {
		tooSlow := fmt.Errorf("%w within %s; TF_REGISTRY_CLIENT_TIMEOUT allows more seconds", errSilent, r.Timeout)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.Timeout, tooSlow)
		defer cancel()
	}
	source := &Source{mirror: r.URL, token: r.Token, login: func() (*url.Userinfo, error) { return r.Login, nil }}
	request := &http.Request{URL: r.URL, Header: http.Header{"Accept": {cmp.Or(r.Accept, "*/*")}}}
	response, err := (&http.Client{Transport: source}).Do(request.WithContext(ctx))
	if err != nil {
		return Document{}, cmp.Or(context.Cause(ctx), connectionFault(withoutAddresses(errors.Unwrap(err))))
	}
	defer response.Body.Close()
	document := Document{URL: response.Request.URL, Status: response.StatusCode, Header: response.Header}
	if document.Status != http.StatusOK {
		if retryAfter(response.Header) > max(longestPause, r.Timeout) {
			return document, backoff.Permanent(source.refusal(response))
		}
		return document, source.refusal(response)
	}
	document.Body, err = io.ReadAll(io.LimitReader(response.Body, maxDocument+1))
	if len(document.Body) > maxDocument {
		return document, backoff.Permanent(artifact{limit: maxDocument}.tooLarge())
	}
	return document, err
}

// withoutAddresses drops the addresses from a failure to connect, since they differ from one request to the next.
func withoutAddresses(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the name could not be resolved")
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return failed.Err
	}
	return err
}
