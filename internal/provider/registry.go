package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/apparentlymart/go-versions/versions"

	"tofuw/internal/cliconfig"
	"tofuw/internal/download"
	"tofuw/lockfile"
)

// services finds the host's registries: in its host block, or else by asking it. Each address is a full one, or "".
func (q *inquiry) services() (cliconfig.Services, error) {
	return q.discoveries.once(fmt.Sprintf("%p %s", q.Config, q.Host), func() (cliconfig.Services, error) {
		from := &url.URL{Scheme: "https", Host: q.Host, Path: "/.well-known/terraform.json"}
		services, configured := q.Config.Hosts[q.Host]
		if !configured {
			document, err := q.getJSON(q.Host, from, &services)
			if err != nil {
				return services, required(err, "service discovery")
			}
			from = document.URL
		}
		resolved := func(address string) string {
			if full, err := from.Parse(address); address != "" && err == nil && full.User == nil {
				return full.String()
			}
			return ""
		}
		return cliconfig.Services{Providers: resolved(services.Providers), Modules: resolved(services.Modules)}, nil
	})
}

func (q *inquiry) askService(service, path string, into any) (download.Document, error) {
	if service == "" {
		return download.Document{}, errors.New(q.Host + " names no registry among its services")
	}
	base, _ := url.Parse(service)
	return q.getJSON(q.Host, base.ResolveReference(&url.URL{Path: path}), into)
}

func (q *inquiry) askRegistry(into any, elements ...string) (download.Document, error) {
	services, err := q.services()
	if err != nil {
		return download.Document{}, err
	}
	return q.askService(services.Providers, q.Name()+"/"+path.Join(elements...), into)
}

// ModuleVersions lists the versions of a registry's module, whose address is HOST/NAMESPACE/NAME/SYSTEM. Nothing is remembered.
func (l *Lookups) ModuleVersions(ctx context.Context, config *cliconfig.Config, address string) (listed []string, err error) {
	host, name, _ := strings.Cut(address, "/")
	q := &inquiry{
		Lookups: l, Need: Need{Address: Address{Host: cliconfig.Hostname(host)}, Config: config}, mayAsk: true, ctx: ctx,
	}
	if config.Fault != nil {
		return nil, config.Fault
	}
	services, err := q.services()
	if err != nil {
		return nil, err
	}
	var listing struct {
		Modules []struct{ Versions []struct{ Version string } }
	}
	_, err = q.askService(services.Modules, name+"/versions", &listing)
	if len(listing.Modules) > 0 {
		for _, entry := range listing.Modules[0].Versions {
			listed = append(listed, entry.Version)
		}
	}
	return listed, err
}

func (q *inquiry) registryVersions() (answer, error) {
	type platform struct{ OS, Arch string }
	var listing struct {
		Versions []struct {
			Version   string
			Platforms []platform
		}
	}
	document, err := q.askRegistry(&listing, "versions")
	token, _ := q.token(q.Host)
	a := answer{Versions: map[string]bool{}, Anonymous: token == ""}
	for _, listed := range listing.Versions {
		if _, err := parsed(versions.ParseVersion, listed.Version); err != nil {
			return a, garbled(document)
		}
		a.Versions[listed.Version] = len(listed.Platforms) == 0 || slices.Contains(listed.Platforms, platform(q.platform))
	}
	return a, err
}

func (q *inquiry) registryPackage(v versions.Version) (answer, error) {
	var meta struct {
		Protocols                  []string
		OS, Arch, Filename, Shasum string
		Sums                       string `json:"shasums_url"`
		Signature                  string `json:"shasums_signature_url"`
		Keys                       struct {
			List []signingKey `json:"gpg_public_keys"`
		} `json:"signing_keys"`
		Packages map[string]struct{ Hashes []string }
	}
	document, err := q.askRegistry(&meta, v.String(), "download", q.platform.OS, q.platform.Arch)
	switch {
	case errors.Is(err, download.ErrNotFound):
		return answer{}, nil
	case err != nil:
		return answer{}, err
	case len(meta.Protocols) > 0 && !slices.ContainsFunc(meta.Protocols, isSpoken):
		return answer{Exists: true, WrongProtocol: true}, nil
	case meta.OS != q.platform.OS || meta.Arch != q.platform.Arch || len(meta.Shasum) != 64:
		return answer{}, garbled(document)
	}
	var files [2][]byte
	for i, address := range []string{meta.Sums, meta.Signature} {
		at, err := document.URL.Parse(address)
		if err != nil {
			return answer{}, garbled(document)
		}
		file, err := q.send(download.Request{URL: at})
		if err != nil {
			return answer{}, required(err, "its checksums or their signature")
		}
		files[i] = file.Body
	}
	own := "zh:" + strings.ToLower(meta.Shasum)
	a := answer{Exists: true, Signature: notListed, Hashes: starts(append(meta.Packages[q.platform.String()].Hashes, own))}
	for line := range strings.Lines(string(files[0])) {
		if fields := strings.Fields(line); len(fields) > 1 && len(a.Signed) < maxPlatforms {
			hash := "zh:" + strings.ToLower(fields[0])
			a.Signed = append(a.Signed, lockfile.HashStart(hash))
			if fields[1] == meta.Filename && hash == own {
				a.Signature = ""
			}
		}
	}
	a.Signature = cmp.Or(a.Signature, verify(meta.Keys.List, files[0], files[1]))
	return a, nil
}

// maxPlatforms bounds what is remembered of a list of checksums. Real ones have about fifteen lines.
const maxPlatforms = 1000

func isSpoken(protocol string) bool {
	major, _, _ := strings.Cut(protocol, ".")
	return major == "5" || major == "6"
}

func starts(hashes []string) []string {
	for i, hash := range hashes {
		hashes[i] = lockfile.HashStart(hash)
	}
	return hashes
}

// signature is what is wrong with a package's signature, if anything.
type signature string

const (
	notListed signature = "the package is not among the signed checksums"
	noKey     signature = "the registry lists no key"
	wrongKey  signature = "it does not verify with any key that the registry lists"
	expired   signature = "the key has expired, and OPENTOFU_ENFORCE_GPG_EXPIRATION is set"
)

type signingKey struct {
	Armour string `json:"ascii_armor"`
}

func verify(keys []signingKey, sums, detached []byte) signature {
	if len(keys) == 0 {
		return noKey
	}
	fault := wrongKey
	for _, key := range keys {
		switch err := download.VerifySignature([]byte(key.Armour), sums, detached); {
		case err == nil:
			return ""
		case errors.Is(err, pgperrors.ErrKeyExpired), errors.Is(err, pgperrors.ErrSignatureExpired):
			fault = expired
		case !errors.Is(err, pgperrors.ErrUnknownIssuer):
			return wrongKey // OpenTofu tries no key after one that it cannot read.
		}
	}
	return fault
}

// refuses follows OpenTofu, which by default lets an expired key pass, and lets its own registry do without one.
func (q *inquiry) refuses(s signature) bool {
	switch s {
	case noKey:
		return q.Host != lockfile.OpenTofuHost || q.Config.Variables.Get("OPENTOFU_ENFORCE_GPG_VALIDATION") == "true"
	case expired:
		return q.Config.Variables.Get("OPENTOFU_ENFORCE_GPG_EXPIRATION") == "true"
	}
	return s != ""
}
