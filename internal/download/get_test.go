package download

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func documentServer(t *testing.T, handle http.HandlerFunc) *url.URL {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	at, _ := url.Parse(server.URL + "/document?key=secret")
	return at
}

func TestGetSendsNoTokenAfterARedirectToAnotherPort(t *testing.T) {
	other := documentServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "got:"+r.Header.Get("Authorization")+r.Referer())
	})
	at := documentServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer token" {
			http.Redirect(w, r, other.String(), http.StatusFound)
		}
	})
	document, err := new(Client).Get(t.Context(), Request{URL: at, Token: "token"})
	if err != nil || string(document.Body) != "got:" || document.URL.Host != other.Host {
		t.Errorf("got %q from %v, %v", document.Body, document.URL, err)
	}
}

func TestGetGivesUpOnlyOnAHostThatIsDown(t *testing.T) {
	const asked = requestsPerHost + 4
	for name, c := range map[string]struct {
		handle   http.HandlerFunc
		requests int32
		notFound bool
	}{
		"not found": {http.NotFound, asked, true},
		"hangs up":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 2, false},
		"rate limit": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}, requestsPerHost, false},
	} {
		var requests atomic.Int32
		at := documentServer(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			c.handle(w, r)
		})
		client := Client{pause: time.Millisecond}
		for range asked {
			if _, err := client.Get(t.Context(), Request{URL: at, Retries: 1}); err == nil ||
				errors.Is(err, ErrNotFound) != c.notFound || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: got %v", name, err)
			}
		}
		if requests.Load() != c.requests {
			t.Errorf("%s: %d requests, want %d", name, requests.Load(), c.requests)
		}
	}
}

func TestGetRefusesAnEndlessDocument(t *testing.T) {
	at := documentServer(t, func(w http.ResponseWriter, _ *http.Request) {
		for piece, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(piece)
		}
	})
	if _, err := new(Client).Get(t.Context(), Request{URL: at}); err == nil || !strings.Contains(err.Error(), "larger than 16 MiB") {
		t.Errorf("got %v", err)
	}
}
