package redact

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"tofuw/internal/dev/testsources"
)

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		"git::https://bot:Qx7@example.com/r.git//sub?ref=v1&sshkey=Qx7": "git::https://example.com/r.git//sub",
		"git::https://example.com/r.git?ref=shed@1.2.3":                 "git::https://example.com/r.git",
		"https://Qx7@[::1]:8443/a%20b.zip#Qx7":                          "https://[::1]:8443/a%20b.zip",
		"git@example.com:acme/r.git?sshkey=Qx7==":                       "example.com:acme/r.git",
		"git::file:///srv/job@2/r?ref=v1":                               "git::file:///srv/job@2/r",
		`file://C:/srv/r`:                                               `file://C:/srv/r`,
		"tfr:///acme/shed/aws?version=1.0.0":                            "tfr:///acme/shed/aws",
		"registry.opentofu.org/acme/shed/aws":                           "registry.opentofu.org/acme/shed/aws",

		"git::http://bot:Qx7/Zk9/tail@127.0.0.1:1/r.git":  "127.0.0.1",
		"git::http://bot:1234/Zk9@example.com/r.git":      "example.com",
		"git::https://Qx7/Zk9@example.com/r.git":          "example.com",
		"git::https:/bot:Qx7@example.com/r.git":           "example.com",
		"git::https://bot:Qx7%zz@example.com/r.git":       "example.com",
		"git::https://example.com/r.git?ref=v1?sshkey=Qx": "example.com",
		"git::https://example.com/r.git&sshkey=Qx7":       "example.com",
		"git::file:///live/http:/bot:Qx7@example.com/r":   "example.com",
		"git::ssh://git@example.com:acme/r.git":           "example.com",

		"https://example.com/m.zip?token=Qx7@Zk.9": Hidden,
		"https://bot:p@Qx7.Zk9/x@gitlab/r.git":     Hidden,
		"https://bot:Qx7.example.com/r.git":        Hidden,
	} {
		if got := Address(text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestRevision(t *testing.T) {
	for query, want := range map[string]string{
		"depth=1&ref=a%2Fb": "a/b", "ref=v1#Qx7": "v1", "digest=sha256:0a": "sha256:0a", "ref=v1?sshkey=Qx7": "", "token=Qx7": "",
	} {
		if got := Revision("git::https://example.com/r.git?" + query); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestMessageKeepsTheCause(t *testing.T) {
	const about = "git::https://robot:Qx7%2FZk9@example.com/r.git?ref=main"
	got, _ := Message(`no main in 'https://robot:Qx7%2FZk9@example.com/r.git': Qx7/Zk9 is wrong. See https://example.org/help#login.`, about)
	if want := `no main in 'https://example.com/r.git': *** is wrong. See https://example.org/help.`; got != want {
		t.Errorf("got %s", got)
	}
	// A registry may name a mistyped address.
	if got, safe := Message(`parse "http://bot:Qx7/Zk9@example.com/m.zip": invalid port ":Qx7"`, "acme/shed/any"); safe {
		t.Errorf("got %s", got)
	}
}

func TestNoPartOfASecretSurvives(t *testing.T) {
	random, clean := rand.New(rand.NewPCG(1, 2)), 0
	const rounds = 20000
	for range rounds {
		text := testsources.WithSecrets(random, []string{"example.com", "gitlab", "127.0.0.1:1"}[random.IntN(3)])
		parsed, err := url.Parse(strings.TrimPrefix(text, "git::"))
		message, _ := Message(fmt.Sprintf("cannot get %q: '%v', %v", text, parsed, err), text)
		if shown := fmt.Sprintln(Address(text), WithPlaceholders(text), Revision(text), message); testsources.Leaks(shown) {
			t.Fatalf("%s shows %s", text, shown)
		}
		if IsClean(text) {
			clean++
		}
	}
	if clean < rounds/20 || clean > rounds-rounds/20 {
		t.Errorf("%d of %d are clean, so one kind is hardly tried", clean, rounds)
	}
}

func TestMayHoldSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"https://u:p@host": true, "x\x05https://token@host": true, "host/x?sshkey=a": true,
		"https://host/x\x00git@host": false, "a ? b : c == d": false, "?=": false, "https://host/x?": false,
	} {
		if MayHoldSecret(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
