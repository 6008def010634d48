package discover

import "testing"

func TestExcludeGlobs(t *testing.T) {
	for glob, want := range map[string]bool{
		"live": true, "live/": true, "./live": true, "prod": true, "live/prod": true, "infra/live/*": true, "**/net": true, "l*/*/net": true,
		"./prod": false, "liv": false, "live/dev": false, "infra": false, "net/prod": false,
	} {
		if got := excludes([]string{glob}, "infra", "infra/live/prod/net"); got != want {
			t.Errorf("%s: got %t", glob, got)
		}
	}
}
