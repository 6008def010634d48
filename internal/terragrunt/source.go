package terragrunt

import (
	"net/url"
	"path/filepath"
	"strings"
)

// source is a module's source, taken apart. It has either a local directory or an address.
type source struct {
	local, subdir string
	// address and query are spelled as Terragrunt spells them to name a download and to tell its versions apart.
	address, query string
}

// parseSource expands the short forms of a source. One that it gets wrong only fails to match a download.
func parseSource(text, unit string) source {
	getter, rest, forced := strings.Cut(text, "::")
	if !forced {
		getter, rest = "", text
	}
	rest, rawQuery, hasQuery := strings.Cut(rest, "?")
	scheme, afterScheme, hasScheme := strings.Cut(rest, "://")
	if !hasScheme {
		scheme, afterScheme = "", rest
	}
	location, subdir, _ := strings.Cut(afterScheme, "//")
	query, _ := url.ParseQuery(rawQuery)
	from := source{subdir: subdir, query: query.Encode()}

	host, _, _ := strings.Cut(location, "/")
	hosted := host == "github.com" || host == "gitlab.com" || host == "bitbucket.org"
	switch {
	case hosted && (!hasScheme || !forced && strings.HasPrefix(scheme, "http")):
		getter, scheme, location = "git", "https", strings.TrimSuffix(location, ".git")+".git"
	case !hasScheme && strings.HasPrefix(location, "git@"):
		getter, scheme, location = "git", "ssh", strings.Replace(location, ":", "/", 1)
	case !hasScheme && strings.HasSuffix(host, ".amazonaws.com"), !hasScheme && strings.HasSuffix(host, ".googleapis.com"):
		scheme = "https"
	case !forced && (!hasScheme || scheme == "file"):
		from.local = within(unit, location)
		return from
	case !hasScheme:
		// Terragrunt joins the path with its query still on, which keeps a last ".." from being resolved.
		if hasQuery {
			location += "?"
		}
		scheme, location = "file", strings.TrimSuffix(filepath.ToSlash(within(unit, location)), "?")
	}
	if from.address = scheme + "://" + location; getter != "" {
		from.address = getter + "::" + from.address
	}
	return from
}
