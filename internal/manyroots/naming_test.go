package manyroots

import (
	"fmt"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/lockfile"
)

func TestAFoldedReportNamesEveryRootWhoseProgramMayChange(t *testing.T) {
	for name, c := range map[string]struct {
		command
		lock     string
		isFolded bool
	}{
		"from Terraform":          {command{name: "migrate"}, lockedByTerraform, false},
		"from an unknown program": {command{name: "pin"}, "", false},
		"already on OpenTofu":     {command{name: "pin"}, lockedByOpenTofu, true},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, ".git/HEAD", "")
			var dirs []string
			for i := range 30 {
				dirs = append(dirs, fmt.Sprintf("live/root%02d", i))
				testtools.Write(t, dirs[i], "main.tf", randomID, lockfile.Name, c.lock)
			}
			c.version, c.isBrief = "1.12.6", true
			if report := c.run(t); strings.Contains(report, strings.Join(dirs, ", ")) == c.isFolded {
				t.Errorf("folded should be %t:\n%s", c.isFolded, report)
			}
		})
	}
}

func TestNoAdviceToPinARootThatStaysOnTerraform(t *testing.T) {
	enter(t, ".terraform-version", "1.5.7", "app/main.tf", randomID, "app/inner/main.tf", randomID)
	report := command{name: "migrate", exclude: []string{"inner"}}.run(t)
	wantText(t, report, "app/inner, which stays on Terraform. Move both at once", "not pin file of its own")
}
