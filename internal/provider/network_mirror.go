package provider

import (
	"errors"
	"mime"
	"net/url"

	"github.com/apparentlymart/go-versions/versions"

	"tofuw/internal/cliconfig"
	"tofuw/internal/download"
	"tofuw/internal/redact"
)

func (q *inquiry) askMirror(location, file string, into any) error {
	base, err := url.Parse(location)
	if err != nil || base.Scheme != "https" || base.Host == "" {
		return errors.New("the url of a network_mirror has to start with https://")
	}
	document, err := q.getJSON(cliconfig.Hostname(base.Host),
		base.ResolveReference(&url.URL{Path: q.path() + "/" + file}), into)
	if kind, _, _ := mime.ParseMediaType(document.Header.Get("Content-Type")); err == nil && kind != "application/json" {
		err = errors.New(base.Host + ": OpenTofu refuses a mirror's answer unless its Content-Type is application/json")
	}
	if err != nil && !errors.Is(err, download.ErrNotFound) && !redact.IsClean(location) {
		// What the error takes for the host may be the start of a password.
		return errors.New("the url of the network_mirror at " +
			redact.Address(location) + " looks mistyped; percent-encode any password")
	}
	return err
}

func (q *inquiry) mirrorVersions(location string) (a answer, err error) {
	var index struct{ Versions map[string]struct{} }
	err = q.askMirror(location, "index.json", &index)
	a.Versions = map[string]bool{}
	for version := range index.Versions {
		a.Versions[version] = true
	}
	return a, err
}

func (q *inquiry) mirrorPackage(location string, v versions.Version) (answer, error) {
	var listing struct {
		Archives map[string]struct{ Hashes []string }
	}
	// If the mirror lacks this list, init fails, even though a later method may have the version.
	err := required(q.askMirror(location, v.String()+".json", &listing), "the network_mirror's list for "+v.String())
	archive, exists := listing.Archives[q.platform.String()]
	return answer{Exists: exists, Hashes: starts(archive.Hashes)}, err
}
