// Package redact keeps the passwords, tokens and keys in an address out of reports, logs and the cache.
//
// In an address that parses cleanly, the secrets are the login and the query, so those are left out. In any other,
// a secret may be anywhere: a slash in a password, or a & in place of the ?, puts it in the path. Only the host is
// shown then.
package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Hidden stands for text that is not shown.
const Hidden = "***"

// Address returns a URL or a module's source without its secrets.
func Address(text string) string {
	a, clean := parse(text)
	if !clean {
		return hostOf(text)
	}
	return a.scheme + a.location
}

// WithPlaceholders is Address with Hidden in the place of what was left out, for quoting a line of code.
func WithPlaceholders(text string) string {
	a, clean := parse(text)
	if !clean {
		if host := hostOf(text); host != Hidden {
			return Hidden + host + "/" + Hidden
		}
		return Hidden
	}
	var shown strings.Builder
	shown.WriteString(a.scheme)
	switch a.login {
	case "":
	case "git":
		shown.WriteString("git@")
	default:
		shown.WriteString(Hidden + "@")
	}
	shown.WriteString(a.location)
	separator := "?"
	for _, p := range a.query {
		if p.name != "" {
			separator += p.name + "="
		}
		shown.WriteString(separator + Hidden)
		separator = "&"
	}
	return shown.String()
}

// IsClean reports whether an address parses so that its secrets can be told from the rest.
func IsClean(text string) bool {
	_, clean := parse(text)
	return clean
}

// Revision returns the git ref, or the OCI tag or digest, that a clean address asks for.
func Revision(text string) string {
	a, clean := parse(text)
	if i := slices.IndexFunc(a.query, parameter.isRevision); clean && i >= 0 {
		return decoded(a.query[i].value)
	}
	return ""
}

// address is GETTER::SCHEME://LOGIN@HOST/PATH?QUERY#FRAGMENT, or git's LOGIN@HOST:PATH.
type address struct {
	// scheme has the getter and the punctuation, and location the host and the path.
	scheme, login, location string
	// query ends with the fragment, if there is one.
	query []parameter
}

// parameter has no name if its text does not start with one.
type parameter struct{ name, value string }

func (p parameter) isRevision() bool { return p.name == "ref" || p.name == "tag" || p.name == "digest" }

func parse(text string) (a address, clean bool) {
	scheme, rest := cutScheme(text)
	rest, fragment, hasFragment := strings.Cut(rest, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	a = address{scheme: scheme, location: rest}
	if hasQuery {
		a.query = parameters(query)
	}
	if hasFragment {
		a.query = append(a.query, parameter{value: fragment})
	}

	path := rest
	if isPath(scheme, rest) {
		if hasLoginInPath(rest) {
			return a, false
		}
	} else {
		authority, _, hasPath := strings.Cut(rest, "/")
		if login, location, found := strings.Cut(rest, "@"); found && len(login) < len(authority) {
			a.login, a.location = login, location
		}
		host, _, _ := strings.Cut(a.location, "/")
		if a.login != "" && !strings.HasSuffix(scheme, "://") {
			host, _, _ = strings.Cut(host, ":")
		}
		path = a.location[len(host):]
		// An @ after the host may be the real end of a login.
		if !isLogin(a.login) || hostName(host) == "" || strings.Contains(path, "@") ||
			!hasPath && a.login == "" && strings.Contains(query, "@") {
			return a, false
		}
	}
	if _, err := url.PathUnescape(path); err != nil {
		return a, false
	}
	strayQuery := strings.ContainsAny(decoded(path), "?&;=") || strings.Contains(path, "://")
	return a, !strayQuery && !slices.ContainsFunc(a.query, parameter.isMistyped)
}

func cutScheme(text string) (scheme, rest string) {
	rest = text
	for _, separator := range []string{"::", "://"} {
		if word, after, found := strings.Cut(rest, separator); found && consistsOf(word, "+") {
			rest = after
		}
	}
	return text[:len(text)-len(rest)], rest
}

// isPath reports whether an address names a file on this machine, and so has no login.
func isPath(scheme, rest string) bool {
	if strings.HasSuffix(scheme, "://") && !strings.HasSuffix(scheme, "file://") {
		return strings.HasPrefix(rest, "/") && !strings.Contains(rest, "@") // As in Terragrunt's tfr:///acme/shed/aws.
	}
	hasDrive := len(rest) > 2 && rest[1] == ':' && (rest[2] == '/' || rest[2] == '\\')
	isAbsolute := strings.HasPrefix(rest, "/") && !strings.HasPrefix(rest, "//")
	return hasDrive || isAbsolute || strings.HasPrefix(rest, ".")
}

// hasLoginInPath recognises a URL whose scheme was mistyped, and which Terragrunt has therefore joined to a directory.
// An @ alone is no sign of one: Jenkins names its directories job@2.
func hasLoginInPath(path string) bool {
	i := strings.LastIndexByte(path, '@')
	if i < 0 {
		return false
	}
	host, _, _ := strings.Cut(path[i:], "/")
	return strings.ContainsAny(host, ".:") ||
		strings.LastIndexByte(path[:i], ':') > len("/C") || strings.Contains(path[:i], "//")
}

func parameters(query string) []parameter {
	var list []parameter
	for text := range strings.SplitSeq(query, "&") {
		// A key in base64 ends with =, and must not pass for a name.
		name, value, _ := strings.Cut(text, "=")
		if strings.Trim(value, "=") == "" || !isParameterName(name) {
			name, value = "", text
		}
		list = append(list, parameter{name, value})
	}
	return list
}

func isParameterName(name string) bool {
	const longest = 32
	return name != "" && len(name) <= longest && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz_-") == ""
}

func (p parameter) isMistyped() bool {
	value, err := url.PathUnescape(p.value)
	switch {
	case err != nil:
		return true
	case p.name == "digest":
		return !consistsOf(value, ":")
	case p.isRevision(): // A revision is shown, so no other parameter may have run into it.
		return !consistsOf(value, "._-+/@~^")
	}
	return strings.ContainsAny(p.value, "@\"' \t\r\n")
}

func isLogin(login string) bool {
	_, err := url.PathUnescape(login)
	return login == "" || err == nil && consistsOf(login, "-._:~!$&()*+,;=%")
}

// hostName returns the name in HOST or HOST:PORT, or "" if text is neither.
func hostName(text string) string {
	name := text
	if i := strings.LastIndexByte(text, ':'); i >= 0 && consistsOfDigits(text[i+1:]) {
		name = text[:i]
	}
	if inner, bracketed := strings.CutPrefix(name, "["); bracketed && consistsOf(strings.TrimSuffix(inner, "]"), ":.") {
		return name
	}
	if consistsOf(name, "._-") {
		return name
	}
	return ""
}

// hostOf finds the host of an address that is not clean. The host comes first, or after one of the @ signs. If more
// than one of those readings is possible, the wrong one would show a part of a secret, so it returns Hidden.
func hostOf(text string) string {
	_, rest := cutScheme(strings.TrimSpace(text))
	pieces := strings.Split(rest, "@")
	// What follows an @ in a query is a secret too.
	atInQuery := strings.ContainsAny(rest[:strings.LastIndexByte(rest, '@')+1], "?&=")
	var hosts []string
	for i, piece := range pieces {
		end := strings.IndexAny(piece, "/?#")
		isLast := i == len(pieces)-1
		if end >= 0 {
			piece = piece[:end]
		}
		if i > 0 && pieces[i-1] == "git" {
			piece, _, _ = strings.Cut(piece, ":") // Git's form has the path after a colon.
		}
		name := hostName(piece)
		if name != "" && (isLast || end >= 0 && (atInQuery || strings.Contains(name, "."))) {
			hosts = append(hosts, name)
		}
	}
	if len(hosts) != 1 || !strings.ContainsAny(hosts[0], ".[") && hosts[0] != "localhost" {
		return Hidden
	}
	return hosts[0]
}

// Placeholder is the first of the characters that may stand in any part of an address for text that is not known,
// such as an interpolation. They are those of Unicode's private use area.
const Placeholder = '\ue000'

// consistsOf reports whether text is made of one or more letters, digits, placeholders and the other characters.
func consistsOf(text, others string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Co) && !strings.ContainsRune(others, r)
	})
}

func consistsOfDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.In(r, unicode.Digit, unicode.Co) })
}

// decoded undoes percent-encoding, if text has it right.
func decoded(text string) string {
	plain, _ := url.PathUnescape(text)
	return cmp.Or(plain, text)
}
