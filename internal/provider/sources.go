package provider

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/apparentlymart/go-versions/versions"

	"tofuw/internal/cliconfig"
	"tofuw/internal/download"
)

// supply is the versions of a provider that all the methods which serve it have.
type supply struct {
	sources []cliconfig.Method
	// available is in order, and runnable is those of them that are not known to lack this platform.
	available, runnable versions.List
	anonymous           bool
	// stale is when an answer that counts here was given, if that is too long ago.
	stale time.Time
}

// list asks each method for its versions. As in init, if one fails, so does the whole.
func (q *inquiry) list() (s supply, err error) {
	if q.Config.Fault != nil {
		return s, q.Config.Fault
	}
	foundLocally := false
	for _, m := range q.Methods {
		if !m.Serves(q.path()) || foundLocally && m.Kind == cliconfig.Direct {
			continue
		}
		a, failure := q.versionsAt(m)
		s.sources = append(s.sources, m)
		s.anonymous = s.anonymous || a.Anonymous
		err = cmp.Or(err, failure)
		foundLocally = foundLocally || m.Implied && len(a.Versions) > 0
		for text, runs := range a.Versions {
			v, err := parsed(versions.ParseVersion, text)
			if err != nil || v == versions.Unspecified {
				continue
			}
			s.available = append(s.available, v)
			if runs {
				s.runnable = append(s.runnable, v)
			}
		}
	}
	s.available.Sort()
	s.stale = q.stale
	return s, err
}

// versionsAt asks one method which versions it has.
func (q *inquiry) versionsAt(m cliconfig.Method) (answer, error) {
	question := q.question(m, "")
	if m.Kind == cliconfig.FilesystemMirror {
		return q.localAnswer(question, func() (answer, error) { return q.versionsIn(m.Location) })
	}
	return q.answer(question, func() (a answer, err error) {
		switch m.Kind {
		case cliconfig.NetworkMirror:
			a, err = q.mirrorVersions(m.Location)
		case cliconfig.OCIMirror:
			a, err = q.ociVersions(m.Location)
		default:
			a, err = q.registryVersions()
		}
		if errors.Is(err, download.ErrNotFound) {
			err = nil
		}
		return a, err
	})
}

// packageAt asks one method about a version's package for this platform.
func (q *inquiry) packageAt(m cliconfig.Method, v versions.Version) (answer, error) {
	if m.Kind == cliconfig.FilesystemMirror {
		return q.packageIn(m.Location, v)
	}
	return q.answer(q.question(m, v.String()), func() (answer, error) {
		switch m.Kind {
		case cliconfig.NetworkMirror:
			return q.mirrorPackage(m.Location, v)
		case cliconfig.OCIMirror:
			return q.ociPackage(m.Location, v)
		}
		return q.registryPackage(v)
	})
}

// question has all that decides a method's answer, but for credentials.
func (q *inquiry) question(m cliconfig.Method, version string) string {
	location := cmp.Or(m.Location, q.Config.Hosts[q.Host].Providers)
	return strings.Join([]string{string(m.Kind), location, q.path(), version}, "\x00")
}

func (q *inquiry) token(host string) (string, error) {
	return q.tokens.once(fmt.Sprintf("%p %s", q.Config, host), func() (string, error) { return q.Config.Token(q.ctx, host) })
}

// send waits and retries as OpenTofu does.
func (q *inquiry) send(request download.Request) (download.Document, error) {
	request.Timeout, request.Retries = q.Config.Registry.Timeout, q.Config.Registry.Retries
	return q.client.Get(q.ctx, request)
}

// getJSON asks for a document with the token of a host, which need not be the URL's.
func (q *inquiry) getJSON(host string, at *url.URL, into any) (download.Document, error) {
	token, err := q.token(host)
	if err != nil {
		return download.Document{}, err
	}
	document, err := q.send(download.Request{URL: at, Token: token})
	if token == "" && (document.Status == http.StatusUnauthorized || document.Status == http.StatusForbidden) {
		err = fmt.Errorf("%w, and no credentials are set for %s", err, host)
	}
	return document, decode(document, err, into)
}

func decode(document download.Document, err error, into any) error {
	if err == nil && json.Unmarshal(document.Body, into) != nil {
		return garbled(document)
	}
	return err
}

func garbled(document download.Document) error {
	return fmt.Errorf("%s: the answer is not one that OpenTofu understands", document.URL.Host)
}

// required turns a missing document into a plain failure, so that it is not taken to mean that the provider is missing.
func required(err error, what string) error {
	if errors.Is(err, download.ErrNotFound) {
		return fmt.Errorf("%s: %s", what, err.Error())
	}
	return err
}
