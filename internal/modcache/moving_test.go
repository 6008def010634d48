package modcache

import (
	"strings"
	"testing"
	"time"

	"tofuw/internal/cliconfig"
	"tofuw/internal/config"
)

func TestOnlyAWholeCommitIDADigestOrAnExactVersionStaysTheSame(t *testing.T) {
	const git = "git::https://example.com/r.git?ref="
	for _, c := range []struct {
		source, constraint string
		moves              bool
	}{
		{git + strings.Repeat("ab", 20), "", false},
		{git + strings.Repeat("ab", 32), "", false},
		{git + "20240131", "", true},
		{git + "cafe", "", true},
		{git + strings.Repeat("xy", 20), "", true},
		{"git::https://example.com/r.git", "", true},
		{"https://example.com/m.zip?ref=" + strings.Repeat("ab", 20), "", true},
		{"oci://example.com/m?digest=sha256:ab", "", false},
		{"oci://example.com/m?tag=1", "", true},
		{"acme/shed/any", "= 1.0.0", false},
		{"acme/shed/any", "~> 1.0", true},
	} {
		if got := (Wanted{Source: config.ParseSource(c.source)}).canMove(c.constraint); got != c.moves {
			t.Errorf("%s %s: got %t", c.source, c.constraint, got)
		}
	}
}

func TestADownloadIsGivenAtLeastTheTimeThatARegistryIs(t *testing.T) {
	if got := patienceFor(cliconfig.RegistryLimits{Timeout: 5 * time.Minute, Retries: 1}); got < 10*time.Minute {
		t.Errorf("got %v", got)
	}
}
