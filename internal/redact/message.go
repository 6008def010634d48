package redact

import (
	"slices"
	"strings"
)

// Message hides the secrets in what another program said about an address: those of the address itself, and those of
// every URL that the message quotes. It returns false if one of them is not clean, since a program that trips over an
// address quotes any part of it, in any spelling.
func Message(message, about string) (string, bool) {
	addresses := append(addressesIn(message), about)
	var secrets []string
	for _, text := range addresses {
		a, clean := parse(text)
		if !clean {
			return "", false
		}
		secrets = append(secrets, a.secrets()...)
	}
	for _, text := range longestFirst(addresses) {
		message = strings.ReplaceAll(message, text, Address(text))
	}
	for _, secret := range longestFirst(secrets) {
		const shortest = 4 // Anything shorter would blank parts of ordinary words.
		if len(secret) >= shortest {
			message = strings.ReplaceAll(message, secret, Hidden)
		}
	}
	// A URL with a space in its path has its query in a later word.
	for word := range strings.FieldsSeq(message) {
		if _, query, _ := strings.Cut(strings.TrimRight(word, closers), "?"); query != "" {
			message = strings.ReplaceAll(message, "?"+query, "")
		}
	}
	return message, true
}

// closers is the punctuation that a message puts after a URL.
const closers = `'":,.)]}>`

func addressesIn(message string) []string {
	var found []string
	for word := range strings.FieldsSeq(message) {
		before, _, isURL := strings.Cut(word, "://")
		if !isURL {
			continue
		}
		opening := strings.TrimRightFunc(before, func(r rune) bool { return consistsOf(string(r), "+:") })
		found = append(found, strings.TrimRight(word[len(opening):], closers))
	}
	return found
}

// secrets lists the user, the password and the query's values, as they are written and decoded.
func (a address) secrets() []string {
	user, password, _ := strings.Cut(a.login, ":")
	secrets := []string{user, password, decoded(user), decoded(password)}
	for _, p := range a.query {
		if !p.isRevision() && p.name != "depth" && p.name != "archive" {
			secrets = append(secrets, p.value, decoded(p.value))
		}
	}
	// A program may encode the punctuation in its own way.
	for _, secret := range secrets {
		secrets = append(secrets, strings.FieldsFunc(secret, func(r rune) bool { return !consistsOf(string(r), "._-") })...)
	}
	return secrets
}

// longestFirst sorts texts so that replacing one does not break up another that contains it.
func longestFirst(texts []string) []string {
	slices.SortFunc(texts, func(a, b string) int { return len(b) - len(a) })
	return texts
}

// MayHoldSecret reports whether any text seems to have a URL's login or a query in it. It is quick, and errs towards yes.
func MayHoldSecret(text string) bool {
	inURL := func(c byte) bool { return c > ' ' }
	inName := func(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '-' || c == '.' }
	return encloses(text, "://", inURL, '@') || encloses(text, "?", inName, '=')
}

// encloses reports whether text has start, then one or more bytes that may lie between, then end.
func encloses(text, start string, between func(byte) bool, end byte) bool {
	for {
		var found bool
		_, text, found = strings.Cut(text, start)
		if !found {
			return false
		}
		for ; len(text) > 1 && between(text[0]); text = text[1:] {
			if text[1] == end {
				return true
			}
		}
	}
}
