package cliconfig

import (
	"slices"
	"strings"

	"github.com/opentofu/svchost"
	"golang.org/x/net/idna"
)

// Provider is a provider's address as OpenTofu compares it. In a pattern, the last parts may be wildcards.
type Provider struct{ Host, Namespace, Type string }

const wildcard = "*"

// ParseProvider reads HOST/NAMESPACE/TYPE, of which the host, or both it and the namespace, may be left out.
func ParseProvider(source string) (p Provider, valid bool) {
	p, valid = parsePattern(source)
	return p, valid && p.Type != wildcard
}

func parsePattern(text string) (p Provider, valid bool) {
	parts := strings.Split(text, "/")
	if len(parts) > 3 {
		return p, false
	}
	parts = append([]string{"registry.opentofu.org", "hashicorp"}[:3-len(parts)], parts...)
	p = Provider{Namespace: providerName(parts[1]), Type: providerName(parts[2])}
	// Folding turns some characters into dots, so a part is checked as it will stand in a path.
	if host := Hostname(parts[0]); host == wildcard || svchost.IsValid(parts[0]) && svchost.IsValid(host) {
		p.Host = host
	}
	misplacedWildcard := p.Host == wildcard && p.Namespace != wildcard || p.Namespace == wildcard && p.Type != wildcard
	return p, p.Host != "" && p.Namespace != "" && p.Type != "" && !misplacedWildcard
}

// providerName folds the case of a namespace or a type. It returns "" for one that OpenTofu refuses.
func providerName(text string) string {
	if text == wildcard {
		return text
	}
	name, err := idna.Lookup.ToUnicode(text)
	if err != nil || strings.Contains(name, ".") || strings.Contains(text, "--") {
		return ""
	}
	return name
}

// isBadPattern reports whether OpenTofu refuses a pattern of include or exclude.
func isBadPattern(text string) bool {
	_, valid := parsePattern(text)
	return !valid || !strings.Contains(text, "/")
}

func covers(patterns []string, address string) bool {
	matches := func(wanted, part string) bool { return wanted == wildcard || wanted == part }
	return slices.ContainsFunc(patterns, func(text string) bool {
		pattern, _ := parsePattern(text)
		p, _ := parsePattern(address)
		return matches(pattern.Host, p.Host) && matches(pattern.Namespace, p.Namespace) && matches(pattern.Type, p.Type)
	})
}

// Hostname is a host as OpenTofu compares it.
func Hostname(host string) string { return svchost.ForDisplay(host) }
