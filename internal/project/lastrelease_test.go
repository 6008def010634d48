package project

import (
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestTheLastReleaseComesFromTheStateThatTheBackendNames(t *testing.T) {
	state := func(version string) string {
		return `{"terraform_version": "` + version + `", "resources": [{"provider": "provider[\"registry.opentofu.org/a/b\"]"}]}`
	}
	for _, file := range []string{"backend.tf", "backend.tofu"} {
		for backend, want := range map[string]string{
			`backend "local" { path = "live.tfstate" }`: "1.11.5",
			`backend "http" {}`:                         "",
		} {
			enter(t, file, "terraform {\n  "+backend+"\n}\n", "terraform.tfstate", state("1.9.1"), "live.tfstate", state("1.11.5"))
			tree, _ := treeFor(t, "plan")
			root, err := tree.OpenDir(".")
			testtools.Must(t, err)
			if got := root.lastRelease(); got.IsZero() != (want == "") || want != "" && got.String() != want {
				t.Errorf("%s in %s gives %s, want %q", backend, file, got, want)
			}
		}
	}
}
