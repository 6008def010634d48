package terragrunt

import (
	"net/url"
	"path"
	"path/filepath"
	"strings"

	tofuconfig "tofuw/internal/config"
)

// source is a module's source, taken apart. It has either a local directory or an address.
type source struct {
	// remote is the whole source as a module block would spell it, with a registry's version as its query.
	remote        string
	local, subdir string
	// address and query are spelled as Terragrunt spells them to name a download and to tell its versions apart.
	address, query string
}

// onDefaultRegistry starts a source whose registry is OpenTofu's or Terraform's, whichever program Terragrunt runs.
const onDefaultRegistry, defaultRegistryVariable = "tfr:///", "TG_TF_DEFAULT_REGISTRY_HOST"

// parseSource expands the short forms of a source. A relative path starts at dir.
func (r *Reader) parseSource(text, dir string) source {
	getter, scheme, location, subdir, rawQuery := tofuconfig.SplitSource(text)
	forced, hasScheme := getter != "", scheme != ""
	query, _ := url.ParseQuery(rawQuery)
	from, isRespelled := source{remote: text, subdir: subdir, query: query.Encode()}, false

	host, _, _ := strings.Cut(location, "/")
	hosted := host == "github.com" || host == "gitlab.com" || host == "bitbucket.org"
	switch {
	case scheme == "tfr":
		from.remote = strings.TrimPrefix(text, "tfr://")
		if host == "" {
			from.remote = strings.TrimPrefix(r.Getenv(defaultRegistryVariable)+from.remote, "/")
		}
	case hosted && (!hasScheme || !forced && strings.HasPrefix(scheme, "http")):
		getter, scheme, location = "git", "https", strings.TrimSuffix(location, ".git")+".git"
		isRespelled = true
	case !hasScheme && strings.HasPrefix(location, "git@"):
		getter, scheme, location = "git", "ssh", strings.Replace(location, ":", "/", 1)
	case !hasScheme && strings.HasSuffix(host, ".amazonaws.com"), !hasScheme && strings.HasSuffix(host, ".googleapis.com"):
		scheme = "https"
	case !forced && (!hasScheme || scheme == "file"):
		from.local, from.remote = within(dir, location), ""
		from.address = "file://" + (&url.URL{Path: filepath.ToSlash(from.local)}).EscapedPath()
		return from
	case !hasScheme:
		// Terragrunt joins the path with its query still on, which keeps a last ".." from being resolved.
		if rawQuery != "" {
			location += "?"
		}
		scheme, location = "file", strings.TrimSuffix(filepath.ToSlash(within(dir, location)), "?")
		isRespelled = true
	}
	from.address = scheme + "://" + location
	if getter != "" {
		from.address = getter + "::" + from.address
	}
	if isRespelled {
		from.remote = withSubdir(from.address+strings.TrimSuffix("?"+rawQuery, "?"), subdir)
	}
	return from
}

func withSubdir(text, subdir string) string {
	address, query, hasQuery := strings.Cut(text, "?")
	subdir = strings.TrimLeft(subdir, "/")
	if subdir != "" {
		address = strings.TrimRight(address, `/\`) + "//" + subdir
	}
	if hasQuery {
		address += "?" + query
	}
	return address
}

// redirected is the same directory of a source in another place. A source that names none is taken for one, by its own name.
func redirected(text, to string) string {
	_, _, location, subdir, _ := tofuconfig.SplitSource(text)
	if subdir == "" {
		subdir, _, _ = strings.Cut(path.Base(location), ".")
	}
	return withSubdir(to, subdir)
}

// mapped applies TG_SOURCE_MAP, a list of ADDRESS=REPLACEMENT.
func (r *Reader) mapped(text string) string {
	_, _, location, _, _ := tofuconfig.SplitSource(text)
	address := text[:strings.Index(text, location)+len(location)]
	for pair := range strings.SplitSeq(r.setting("TG_SOURCE_MAP", "TERRAGRUNT_SOURCE_MAP"), ",") {
		if to, found := strings.CutPrefix(strings.TrimSpace(pair), address+"="); found {
			return redirected(text, to)
		}
	}
	return text
}
