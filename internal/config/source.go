package config

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

// sourceID is the same for two module sources exactly when OpenTofu takes them for the same. For a relative path it is
// that path. For anything else it is a digest, since the source may hold a password or a token.
func sourceID(source string) Pattern {
	switch {
	case source == "":
		return ""
	case IsLocalSource(source):
		return asPath(Pattern("./" + path.Clean(strings.ReplaceAll(source, `\`, "/"))))
	}
	sum := sha256.Sum256([]byte(recordedSource(source)))
	return Pattern(hex.EncodeToString(sum[:16]))
}

// recordedSource spells a remote source as OpenTofu does in modules.json. One that is spelled so already stays as it is.
func recordedSource(source string) string {
	source, query, hasQuery := strings.Cut(source, "?")
	getter, address, forced := strings.Cut(source, "::")
	if !forced || !consistsOf(getter, "") {
		getter, address = "", source
	}
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		rest = address
	}
	rest, subdirectory, _ := strings.Cut(rest, "//")

	implied := ""
	switch registry := registryAddress(rest); {
	case isURL:
		address = scheme + "://" + rest
	case registry != "" && getter == "" && !hasQuery:
		address = registry
	default:
		var inner string
		implied, address, inner = expandShorthand(rest)
		subdirectory = path.Join(inner, subdirectory)
		if strings.HasPrefix(address, "ssh://") {
			values, _ := url.ParseQuery(query) // OpenTofu refuses a query that does not parse.
			query = values.Encode()
		}
		hasQuery = query != ""
	}
	if getter == "" {
		getter = implied
	}
	if getter != "" {
		address = getter + "::" + address
	}
	if subdirectory != "" {
		address += "//" + path.Clean(subdirectory)
	}
	if hasQuery {
		address += "?" + query
	}
	return address
}

// consistsOf reports whether text is made of one or more ASCII letters, digits and the other characters.
func consistsOf(text, others string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') && !strings.ContainsRune(others, r)
	})
}

// registryAddress returns HOST/NAMESPACE/NAME/SYSTEM, or "" if address is not a registry's.
func registryAddress(address string) string {
	parts := strings.Split(address, "/")
	if len(parts) == 3 {
		parts = append([]string{"registry.opentofu.org"}, parts...)
	}
	if len(parts) != 4 || !consistsOf(parts[1], "-_") || !consistsOf(parts[2], "-_") || !consistsOf(parts[3], "") || parts[3] != strings.ToLower(parts[3]) {
		return ""
	}
	host := strings.TrimSuffix(strings.ToLower(parts[0]), ":443")
	name, port, hasPort := strings.Cut(host, ":")
	if !strings.Contains(name, ".") || strings.Contains(name, "@") || hasPort && strings.Trim(port, "0123456789") != "" ||
		host == "github.com" || host == "bitbucket.org" {
		return ""
	}
	return host + "/" + strings.Join(parts[1:], "/")
}

// expandShorthand turns an address that has no scheme into a URL. It also returns the way of fetching that the
// address implies, and any directory within the package that it names.
func expandShorthand(address string) (getter, expanded, subdirectory string) {
	parts := strings.Split(address, "/")
	host, tail := parts[0], strings.Join(parts[1:], "/")
	labels := strings.Split(host, ".")
	https := func(location string) string {
		if parsed, err := url.Parse("https://" + location); err == nil {
			return parsed.String()
		}
		return location
	}
	repository := func(location string) string { return strings.TrimSuffix(https(location), ".git") + ".git" }

	switch server, location, hasColon := strings.Cut(address, ":"); {
	case host == "github.com" && len(parts) >= 3:
		inner := url.URL{Path: strings.Join(parts[3:], "/")}
		return "git", repository(strings.Join(parts[:3], "/")), inner.EscapedPath()
	case hasColon && strings.HasPrefix(server, "git@"):
		ssh := url.URL{Scheme: "ssh", User: url.User("git"), Host: server[len("git@"):], Path: strings.TrimPrefix(location, "/")}
		return "git", ssh.String(), ""
	case host == "bitbucket.org":
		return "git", repository(address), ""
	case strings.HasSuffix(host, ".googleapis.com") && len(parts) >= 5:
		return "gcs", https("www.googleapis.com/storage/" + strings.Join(parts[2:], "/")), ""
	case strings.HasSuffix(host, ".amazonaws.com") && len(labels) > 3:
		// The bucket moves from the host to the path.
		return "s3", https(strings.Join(labels[1:], ".") + "/" + labels[0] + "/" + tail), ""
	case strings.HasSuffix(host, ".amazonaws.com"):
		return "s3", https(address), ""
	case filepath.VolumeName(address) != "":
		return "", "file://" + filepath.ToSlash(address), ""
	case filepath.IsAbs(address):
		return "", "file://" + address, ""
	}
	return "", address, ""
}

// withoutSecrets drops a source's credentials and query.
func withoutSecrets(source string) string {
	source, _, _ = strings.Cut(source, "?")
	if scheme, rest, isURL := strings.Cut(source, "://"); isURL {
		host, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + rest[strings.LastIndexByte(host, '@')+1:]
	}
	return source
}
