// Package testsources makes random module sources that have secrets in them, and the mistakes that people make.
package testsources

import (
	"math/rand/v2"
	"strings"
)

// Every part of a secret has one of these in it.
const letters, digits = "Qx7Zk", "4719"

// Leaks reports whether text has a part of a secret, in either case.
func Leaks(text string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(letters)) || strings.Contains(text, ":"+digits+"/")
}

// WithSecrets returns a source on a host. It has a secret in its login, in its query or in both.
func WithSecrets(random *rand.Rand, host string) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	secret := func() string {
		parts := []string{pick(letters, letters, letters+"."+letters, digits+"/"+letters)}
		for range random.IntN(3) {
			parts = append(parts, pick("/", "//", "?", "@", ":", "#", "%2F", "%", "&", "=", "+", " ", "'", ";", `"`), letters)
		}
		return strings.Join(parts, "")
	}
	login := pick("bot:"+secret()+"@", "bot:"+secret()+"@", secret()+"@", "")
	scheme := pick("git::http://", "git::http://", "http://", "git::https://",
		"git::http:/", "git:http://", "git::http//", " http://")
	query := ""
	if login == "" || random.IntN(2) == 0 {
		joint := pick("?", "?ref=v1&", "?ref=v1&", "?ref=v1?", "?ref=v1;",
			"?ref=v1", "?ref=v1 ", "?ref=v1%26", "&", "/", "#", "%3F")
		query = joint + pick("sshkey=", "token=") + secret()
	}
	return scheme + login + host + pick("/r.git", "/r.git//sub", "/m.zip") + query
}
