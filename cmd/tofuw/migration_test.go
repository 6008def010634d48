//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// widgetMirror has acme/widget 1.0.0 and 2.0.0 under the given hosts.
func widgetMirror(t *testing.T, hosts ...string) string {
	t.Helper()
	mirror := t.TempDir()
	for _, host := range hosts {
		for _, version := range []string{"1.0.0", "2.0.0"} {
			testtools.Write(t, filepath.Join(mirror, host, "acme", "widget", version, release.Host().String()),
				"terraform-provider-widget", version)
		}
	}
	return mirror
}

func needsWidget(source, constraint string) string {
	return "terraform {\n  required_providers {\n    widget = { source = \"" +
		source + "\", version = \"" + constraint + "\" }\n  }\n}\n"
}

func (u *user) terraform(args ...string) outcome {
	return u.capture(u.program(testtools.Need(u.t, "terraform"), args...))
}

// lockedByTerraform is a user whose lock file pins the widget at 1.0.0, although 2.0.0 would do.
func lockedByTerraform(t *testing.T) *user {
	t.Helper()
	u := newRealUser(t, "main.tf", needsWidget("acme/widget", "1.0.0")).
		withProviders(widgetMirror(t, lockfile.TerraformHost, lockfile.OpenTofuHost))
	u.terraform("init").exits(0)
	testtools.Write(t, u.dir, "main.tf", needsWidget("acme/widget", ">= 1.0.0"))
	testtools.Must(t, os.RemoveAll(filepath.Join(u.dir, ".terraform")))
	return u
}

func (u *user) stillPinned() {
	u.t.Helper()
	if text := testtools.Read(u.t, u.dir, lockfile.Name); strings.Contains(text, "2.0.0") || !strings.Contains(text, `"1.0.0"`) {
		u.t.Errorf("the provider was upgraded:\n%s", text)
	}
}

func TestRealMigrateServesBothPrograms(t *testing.T) {
	t.Parallel()
	u := lockedByTerraform(t)
	u.run("migrate").exits(0, "Pinned OpenTofu 1.11.5", "Copied 1 locked version", "tofuw rehearse")
	migrated := testtools.Read(t, u.dir, lockfile.Name)
	u.run("migrate").exits(0, "nothing to change")
	for _, program := range []string{"terraform", "tofu-1.9.1", "tofu-1.11.5"} {
		testtools.Write(t, u.dir, lockfile.Name, migrated)
		u.capture(u.program(testtools.Need(t, program), "init")).exits(0)
		u.stillPinned()
	}
}

func TestRealAProviderSpelledBothWaysKeepsItsPin(t *testing.T) {
	t.Parallel()
	u := lockedByTerraform(t)
	testtools.Write(t, u.dir, "calls.tf", `module "child" { source = "./child" }`,
		"child/main.tf", needsWidget("registry.terraform.io/acme/widget", ">= 1.0.0"))
	u.run("init").exits(0)
	u.stillPinned()
}

func TestRealALinkedLockFileKeepsNoCopiedEntry(t *testing.T) {
	t.Parallel()
	u := lockedByTerraform(t)
	link, shared := filepath.Join(u.dir, lockfile.Name), filepath.Join(t.TempDir(), "lock.hcl")
	before := testtools.Read(t, link)
	testtools.Must(t, os.Rename(link, shared))
	testtools.Must(t, os.Symlink(shared, link))
	u.run("init").exits(0)
	u.stillPinned()
	if testtools.Read(t, shared) != before {
		t.Errorf("the link's target is now:\n%s", testtools.Read(t, shared))
	}
}

func TestRealBackendThatTerraformSaved(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", `resource "null_resource" "a" {}`, "backend.tf", s3Backend(newStateStore(t).URL, "")).
		withProviders(testtools.Need(t, "providers"))
	u.terraform("init").exits(0)
	u.terraform("apply", "-auto-approve").exits(0, "1 added")

	u.run("init").exits(1, "Backend configuration changed", "Run tofu init -reconfigure").lacks("-upgrade")
	u.run("plan").exits(1, "[saved-backend]")
	u.run("init", "-reconfigure").exits(0).lacks("saved-backend")
	u.run("apply", "-auto-approve", "-replace=null_resource.a").exits(0, "1 added")

	// A colleague's terraform init now adds its own entry beside OpenTofu's, which both programs accept.
	u.terraform("init", "-reconfigure").exits(0)
	u.run("init", "-reconfigure").exits(0)
}

func TestRealGoingDownAMinorVersionNamesReconfigure(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", plainResource, "backend.tf", s3Backend(newStateStore(t).URL, ""))
	u.run("init").exits(0, "using OpenTofu 1.11.5")
	old := u.with("TOFUW_VERSION=1.9.1")
	old.run("init").exits(1, "OpenTofu 1.9.1 lacks (lock_tags)", "Run tofu init -reconfigure")
	old.run("init", "-reconfigure").exits(0).lacks("saved-backend")
	u.with("TOFUW_VERSION=1.11.5").run("init").exits(0).lacks("saved-backend") // Going up needs nothing.
}

func TestRealProviderMirrorWithOnlyTerraformsHost(t *testing.T) {
	t.Parallel()
	mirror := widgetMirror(t, lockfile.TerraformHost)
	u := lockedByTerraform(t).withProviders(mirror)
	u.run("init").exits(1, "The provider directory "+mirror+" holds acme/widget only under").lacks("-upgrade")
	u.withProviders(t.TempDir()).run("init", "-plugin-dir="+mirror).exits(1, "[provider-mirror-host]")
	testtools.Must(t, os.CopyFS(filepath.Join(mirror, lockfile.OpenTofuHost), os.DirFS(filepath.Join(mirror, lockfile.TerraformHost))))
	u.run("init").exits(0).lacks("provider-mirror-host")
	u.stillPinned()
}
