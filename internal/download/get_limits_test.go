package download

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// inMemory answers every request itself, so that a test can use port 443.
type inMemory http.HandlerFunc

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func TestATokenFollowsARedirectOnlyToItsOwnOrigin(t *testing.T) {
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	for _, c := range []struct {
		from, to string
		keeps    bool
	}{
		{"https://r.test", "https://r.test:443", true},
		{"https://r.test:443", "https://R.test", true},
		{"http://r.test", "http://r.test:80", true},
		{"https://r.test", "https://r.test:8443", false},
		{"https://r.test", "http://r.test", false},
		{"https://r.test", "http://r.test:443", false},
		{"https://r.test", "https://files.r.test", false},
	} {
		http.DefaultTransport = inMemory(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/old" {
				http.Redirect(w, r, c.to+"/new", http.StatusFound)
			}
			_, _ = w.Write([]byte(r.Header.Get("Authorization")))
		})
		at, _ := url.Parse(c.from + "/old")
		document, err := new(Client).Get(t.Context(), Request{URL: at, Token: "token"})
		if err != nil || (string(document.Body) == "Bearer token") != c.keeps {
			t.Errorf("%+v: got %q, %v", c, document.Body, err)
		}
	}
}

func TestEachAttemptHasItsOwnTimeout(t *testing.T) {
	for retries, succeeds := range []bool{false, false, true} {
		var requests atomic.Int32
		at := documentServer(t, func(w http.ResponseWriter, r *http.Request) {
			switch requests.Add(1) {
			case 1:
				<-r.Context().Done()
			case 2:
				w.WriteHeader(http.StatusBadGateway)
			}
		})
		client := Client{pause: time.Millisecond}
		_, err := client.Get(t.Context(), Request{URL: at, Timeout: 500 * time.Millisecond, Retries: retries})
		if (err == nil) != succeeds || retries == 0 && !strings.Contains(err.Error(), "TF_REGISTRY_CLIENT_TIMEOUT") {
			t.Errorf("with %d retries: got %v", retries, err)
		}
	}
}
