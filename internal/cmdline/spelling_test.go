package cmdline

import (
	"strings"
	"testing"
)

func TestMeant(t *testing.T) {
	own := strings.Fields("resolve preflight status migrate pin rehearse list install cache mirror shim doctor")
	for word, want := range map[string]string{
		"stauts": "status", "Status": "status", "stats": "status state", "staet": "state", "lsit": "list", "pln": "pin plan",
		"prefligt": "preflight", "pre-flight": "preflight", "rehearsal": "rehearse", "docter": "doctor", "cahce": "cache",
		"aply": "apply", "lsp": "", "policy": "", "symbols": "", "": "", "-list": "",
	} {
		if got := strings.Join(Meant(word, own), " "); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}
