package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tofuw/internal/dev/testtools"
	"tofuw/lockfile"
)

func TestWhatRunsARootToday(t *testing.T) {
	const theirs, ours = lockfile.TerraformHost, lockfile.OpenTofuHost
	lock := func(hosts ...string) []string {
		var text strings.Builder
		for _, host := range hosts {
			fmt.Fprintf(&text, "provider \"%s/hashicorp/null\" {\n  version = \"3.2.4\"\n}\n", host)
		}
		return []string{"home/repo/app/" + lockfile.Name, text.String()}
	}
	state := func(version, host string) []string {
		const form = `{"terraform_version": %q, "resources": [{"provider": "provider[\"%s/hashicorp/null\"]"}]}`
		return []string{"home/repo/app/terraform.tfstate", fmt.Sprintf(form, version, host)}
	}
	const builtIn = "terraform.io"
	file := func(name, text string) []string { return []string{"home/repo/" + name, text} }
	var (
		lastInit = file("app/.terraform/tofuw-release", "1.11.5\n")
		pin      = file(".opentofu-version", "1.12.6\n")
		tfenv    = file(".terraform-version", "\ufeff1.5.7\r\n")
		plugins  = file("app/.terraform/plugins/selections.json", "{}")
		tofuFile = file("app/versions.tofu", "")
		spelled  = file("app/versions.tf",
			"terraform {\n  required_providers {\n    null = { source = \"registry.terraform.io/hashicorp/null\" }\n  }\n}\n")
		personalPin = []string{"home/.tool-versions", "opentofu 1.9.1\n"}
	)

	// Each row's files are written in order, the oldest first.
	for _, row := range []struct {
		name, want string
		files      [][]string
	}{
		{"nothing", "unknown", nil},
		{"the last init", "opentofu 1.11.5 by the last init", [][]string{lastInit}},
		{"OpenTofu's lock file", "opentofu by the lock file", [][]string{tfenv, lock(ours)}},
		{"a .tofu file", "opentofu by a .tofu file", [][]string{tfenv, tofuFile}},
		{"Terraform's lock file", "terraform by the lock file", [][]string{lock(theirs), tofuFile}},
		{"Terraform 0.13", "terraform 0.13.7 by the local state", [][]string{plugins, state("0.13.7", theirs)}},
		{"0.13 with remote state", "terraform by the plugin directory, moving", [][]string{plugins, pin}},
		{"0.13 after OpenTofu's init", "opentofu by the lock file", [][]string{plugins, lock(ours)}},

		{"a pin", "opentofu 1.12.6 by the pin, pinned", [][]string{tfenv, pin}},
		{"a pin with a fault", "opentofu by the pin, pinned", [][]string{file(".opentofu-version", "soon")}},
		{"a pin in the home directory", "unknown", [][]string{personalPin}},
		{"the same, and Terraform's file", "terraform 1.5.7 by Terraform's version file", [][]string{personalPin, tfenv}},
		{"a home that is a checkout", "opentofu 1.9.1 by the pin, pinned", [][]string{personalPin, {"home/.git/HEAD", ""}}},
		{"a home that names both", "unknown", [][]string{personalPin, {"home/.terraform-version", "1.5.7"}}},
		{"tfenv's range", "terraform by Terraform's version file", [][]string{file(".terraform-version", "latest:^1.5")}},
		{"asdf", "terraform 1.3.9 by Terraform's version file",
			[][]string{file(".tool-versions", "terraform-docs 0.1.0\nterraform 1.3.9 # old\n")}},
		{"mise", "terraform 1.9.8 by Terraform's version file",
			[][]string{file("mise.toml", "[tools]\n\"aqua:hashicorp/terraform\" = { version = \"1.9.8\" }\n")}},
		{"mise for other tools", "unknown", [][]string{file("mise.toml", "[tools]\nterraform-ls = \"0.1.0\"\n")}},

		{"OpenTofu's state", "opentofu 1.9.1 by the local state", [][]string{tfenv, state("1.9.1", ours)}},
		{"Terraform's state", "terraform 1.9.1 by the local state", [][]string{state("1.9.1", theirs)}},
		{"a version of Terraform alone", "terraform 1.9.8 by the local state", [][]string{state("1.9.8", builtIn)}},
		{"a version of OpenTofu alone", "opentofu 1.11.5 by the local state", [][]string{state("1.11.5", builtIn)}},
		{"a release that is newer than tofuw", "opentofu 1.99.0 by the last init",
			[][]string{file("app/.terraform/tofuw-release", "1.99.0"), state("1.99.0", builtIn)}},
		{"a version of both", "unknown", [][]string{state("1.9.1", builtIn)}},
		{"the same, pinned", "opentofu 1.9.1 by the pin, pinned", [][]string{state("1.9.1", builtIn), pin}},
		{"the same, and the user's default", "opentofu 1.10.3 by the local state", [][]string{state("1.10.3", builtIn)}},
		{"another workspace", "terraform 1.5.7 by the local state", [][]string{
			file("app/terraform.tfstate.d/a/terraform.tfstate", state("1.3.9", theirs)[1]),
			file("app/terraform.tfstate.d/b/terraform.tfstate", state("1.5.7", theirs)[1]),
		}},
		{"encrypted state", "opentofu by the local state",
			[][]string{tfenv, file("app/terraform.tfstate", `{"encryption_version": "v0"}`)}},

		{"migrate has run", "terraform 1.5.7 by the lock file, moving",
			[][]string{state("1.5.7", theirs), lock(theirs, ours), pin}},
		{"the same, with no provider", "terraform 1.5.7 by the local state, moving", [][]string{state("1.5.7", builtIn), pin}},
		{"and then init", "opentofu 1.11.5 by the last init, pinned",
			[][]string{tfenv, state("1.5.7", theirs), pin, lock(ours), lastInit}},
		{"or a read-only init", "opentofu 1.11.5 by the last init, pinned", [][]string{lock(theirs, ours), pin, lastInit}},
		{"applied, with the old lock file", "opentofu 1.12.6 by the local state, pinned",
			[][]string{pin, state("1.12.6", ours), lock(theirs)}},

		{"the way back: the state is handed over", "terraform by the local state, moving",
			[][]string{pin, lock(ours), lastInit, state("1.11.5", theirs)}},
		{"the way back: the lock file is restored", "terraform 1.5.7 by the lock file", [][]string{tfenv, lastInit, lock(theirs)}},
		{"the way back, without the state", "terraform by the lock file", [][]string{lastInit, state("1.11.5", ours), lock(theirs)}},
		{"the same, after Terraform has locked the state's providers", "terraform by the lock file",
			[][]string{lastInit, state("1.11.5", ours), lock(theirs, ours)}},
		{"the way back, with no provider", "terraform 1.5.7 by the local state", [][]string{lastInit, state("1.5.7", builtIn)}},
		{"the way back, and migrate again", "terraform 1.5.7 by the lock file, moving",
			[][]string{lastInit, state("1.5.7", theirs), lock(theirs, ours), pin}},

		{"a source that names Terraform's registry", "terraform by the lock file", [][]string{spelled, lock(theirs)}},
		{"the same, run by OpenTofu", "opentofu 1.11.5 by the last init",
			[][]string{spelled, lock(theirs), lastInit, state("1.11.5", theirs)}},
		{"the same, beside OpenTofu's entries", "opentofu by the lock file", [][]string{spelled, lock(theirs, ours)}},
	} {
		t.Run(row.name, func(t *testing.T) {
			enter(t, "home/repo/app/main.tf", `resource "null_resource" "a" {}`)
			testtools.Write(t, ".", slices.Concat(row.files...)...)
			for i, written := range row.files {
				when := time.Now().Add(time.Duration(i-len(row.files)) * time.Minute)
				testtools.Must(t, os.Chtimes(written[0], when, when))
			}
			home, err := filepath.Abs("home")
			testtools.Must(t, err)
			// No variable is a pin that a team shares.
			tree, call := treeFor(t, "HOME="+home+" TOFUW_VERSION=1.10.0 TOFUW_DEFAULT_VERSION=1.10.3 -chdir=home/repo/app plan")
			if got := describeToday(tree.Open(call).Today()); got != row.want {
				t.Errorf("got %q, want %q", got, row.want)
			}
		})
	}
}

func describeToday(today Today) string {
	text := string(today.Program)
	if !today.Version.IsZero() {
		text += " " + today.Version.String()
	}
	text += " by " + string(today.Evidence)
	switch {
	case today == Today{}:
		return "unknown"
	case today.Moving():
		return text + ", moving"
	case today.Pinned:
		return text + ", pinned"
	}
	return text
}
