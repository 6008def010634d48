package project

import (
	"path/filepath"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
)

func TestOnlyAPinThatATeamSharesMovesTheTerraformLink(t *testing.T) {
	for name, test := range map[string]struct {
		files []string
		dir   string
		want  Program
	}{
		"no pin":                {nil, "home/repo/app", Terraform},
		"a pin above":           {[]string{"home/repo/.opentofu-version", "1.9.1"}, "home/repo/app", OpenTofu},
		"a pin with a fault":    {[]string{"home/repo/mise.toml", "[tools]\nopentofu = 1.9\n"}, "home/repo/app", OpenTofu},
		"a pin in the home":     {[]string{"home/.opentofu-version", "1.9.1"}, "home/repo/app", Terraform},
		"asdf's global version": {[]string{"home/.tool-versions", "opentofu 1.9.1"}, "home/repo/app", Terraform},
		"mise's global version": {[]string{"home/.config/mise/config.toml", "[tools]\nopentofu = \"1.9.1\"\n"},
			"home/repo/app", Terraform},
		"a home that is the root":   {[]string{"home/.opentofu-version", "1.9.1"}, "home", OpenTofu},
		"a home that is a checkout": {[]string{"home/.opentofu-version", "1.9.1", "home/.git/HEAD", ""}, "home/repo/app", OpenTofu},
	} {
		enter(t, append([]string{"home/repo/app/main.tf", ""}, test.files...)...)
		home, err := filepath.Abs("home")
		testtools.Must(t, err)
		got, err := BehindTerraformLink(test.dir, environ.Variables{"HOME=" + home, "TOFUW_VERSION=1.9.1"})
		if got != test.want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
