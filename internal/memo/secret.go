package memo

import "strings"

// holdsURLSecret reports whether text seems to hold a URL's credentials or a query. A false alarm costs only time.
func holdsURLSecret(text string) bool {
	inURL := func(c byte) bool { return c > ' ' }
	inName := func(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 || c == '_' || c == '-' || c == '.' }
	return encloses(text, "://", inURL, '@') || encloses(text, "?", inName, '=')
}

// encloses reports whether text has start, then one or more bytes that may lie between, then end.
func encloses(text, start string, between func(byte) bool, end byte) bool {
	for {
		var found bool
		if _, text, found = strings.Cut(text, start); !found {
			return false
		}
		for ; len(text) > 1 && between(text[0]); text = text[1:] {
			if text[1] == end {
				return true
			}
		}
	}
}
