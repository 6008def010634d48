//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// follows runs the first command that a rule's finding gives, as it is printed.
func (u *user) follows(o outcome, rule string) outcome {
	u.t.Helper()
	for line := range strings.Lines(o.stderr) {
		if parts := strings.Split(line, "`"); strings.Contains(line, "["+rule+"]") && len(parts) > 2 {
			return u.shell(parts[1])
		}
	}
	u.t.Fatalf("%s gives no command:\n%s", rule, o.stderr)
	return o
}

func (u *user) shell(line string) outcome { return u.capture(u.program("sh", "-c", line)) }

// withCommands puts tofuw on PATH under both its names, beside some real programs.
func (u *user) withCommands(names ...string) *user {
	dir := u.t.TempDir()
	links := map[string]string{"tofu": fixture.tofuw, "tofuw": fixture.tofuw}
	for _, name := range names {
		links[name] = testtools.Need(u.t, name)
	}
	for name, target := range links {
		testtools.Must(u.t, os.Symlink(target, filepath.Join(dir, name)))
	}
	return u.with("PATH="+dir+":/usr/bin:/bin", "TG_NON_INTERACTIVE=true", "TG_LOG_FORMAT=bare", "TG_NO_COLOR=true")
}

func TestRealFirstPlanAndShowAfterTerraform(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "my root/main.tf", `resource "null_resource" "a" {}`).
		withProviders(testtools.Need(t, "providers")).withCommands("terraform")
	u.shell("cd 'my root' && terraform init && terraform apply -auto-approve").exits(0)
	tofu := func(line string) outcome {
		return u.with("TF_CLI_ARGS_apply=-auto-approve").shell("tofu '-chdir=my root' " + line)
	}
	tofu("plan").exits(1, "Inconsistent dependency lock file", "[initialised-by-terraform]")
	tofu("state list").exits(0).silently()
	u.run("migrate", "-to", "1.11.5").exits(0)
	tofu("state list").exits(1, "Required plugins are not installed", "[initialised-by-terraform]")
	u.follows(tofu("plan").exits(1, "Required plugins are not installed"), "initialised-by-terraform").exits(0)
	tofu("plan -detailed-exitcode").exits(0).silently()

	u.with("TOFUW_VERSION=1.9.1").run("-chdir=my root", "show").exits(0).silently()
	tofu("state show null_resource.a").exits(0).silently()
	u.with("TF_CLI_ARGS_apply=-auto-approve").
		follows(tofu("show").exits(1, "Failed to load plugin schemas"), "state-terraform-registry").exits(0)
	tofu("show").exits(0).silently()
}

// withOtherBytes has Terraform's lock on a provider for which OpenTofu's registry has another build, and a newer version too.
func withOtherBytes(t *testing.T, source string, files ...string) (*user, testregistry.Registries) {
	t.Helper()
	both := testregistry.Start(t)
	both.Terraform.Provider(testregistry.Provider{Source: source, Version: "1.0.0"})
	for _, version := range []string{"1.0.0", "2.0.0"} {
		both.OpenTofu.Provider(testregistry.Provider{
			Source: source, Version: version, Build: "other",
			Platforms: []string{release.Host().String(), "linux_amd64", "darwin_arm64"},
		})
	}
	u := newRealUser(t, append(files, "main.tf", needsWidget(source, ">= 1.0.0"), ".opentofu-version", "1.11.5")...).
		with("TF_CLI_CONFIG_FILE=" + both.Config).withCommands()
	u.terraform("providers", "lock", "-platform="+release.Host().String(), "-platform=plan9_arm").exits(0)
	return u, both
}

func TestRealWayOutOfAChecksumFailureKeepsTheVersion(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"copied by init", "already in the file", "from a mirror"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			u, both := withOtherBytes(t, "acme/widget")
			if how != "copied by init" {
				u.with("TOFUW_OFFLINE=1").run("migrate").exits(0, "Copied 1 locked version")
			}
			if how == "from a mirror" {
				both.OpenTofu.Fail("/", 500)
				both.Configure("provider_installation {\n  filesystem_mirror { path = \"" +
					widgetMirror(t, lockfile.OpenTofuHost) + "\" }\n}\n")
			}
			failure := u.run("init").exits(1, "checksum", "may be the cause: acme/widget 1.0.0")
			if offered := strings.Contains(failure.stderr, "lock-carry"); offered != (how == "copied by init") {
				t.Errorf("whether it offers to copy nothing is %t", offered)
			}
			u.follows(failure, "lock-file-carried-pin").exits(0)
			u.run("init").exits(0).lacks("lock-file-carried-pin")
			u.stillPinned()
		})
	}
}

func TestRealWayOutOfAMissingVersion(t *testing.T) {
	t.Parallel()
	u, both := withOtherBytes(t, "hashicorp/widget")
	mirror := widgetMirror(t)
	testtools.Write(t, filepath.Join(mirror, lockfile.OpenTofuHost, "hashicorp/widget/2.0.0", release.Host().String()),
		"terraform-provider-widget", "")
	both.Configure("provider_installation {\n  filesystem_mirror { path = \"" + mirror + "\" }\n}\n")
	u.follows(u.run("init").exits(1), "lock-file-carried-pin").exits(0, "hashicorp/widget v2.0.0")
}

func TestRealLostPlatformsAreNamedAndRestored(t *testing.T) {
	t.Parallel()
	u, _ := withOtherBytes(t, "hashicorp/widget")
	u.follows(u.run("init").exits(0), "lock-file-platforms").exits(0)
	u.stillPinned()
	if strings.Count(testtools.Read(t, u.dir, lockfile.Name), "h1:") < 2 {
		t.Errorf("the lock file is:\n%s", testtools.Read(t, u.dir, lockfile.Name))
	}
	u.run("init").exits(0).lacks("lock-file-platforms")
}

// TestRealFirstDayUnderTerragrunt has both faults in one unit, which Terragrunt runs in a copy.
func TestRealFirstDayUnderTerragrunt(t *testing.T) {
	t.Parallel()
	u, _ := withOtherBytes(t, "acme/widget", "terragrunt.hcl", `terraform { source = "." }`)
	u = u.withCommands("terragrunt", "terraform")
	u.with("TG_TF_PATH=terraform").shell("terragrunt init").exits(0)
	u.with("TOFUW_OFFLINE=1").run("migrate").exits(0, "Copied 1 locked version")
	failure := u.follows(u.shell("terragrunt plan").exits(1), "initialised-by-terraform").exits(1, "checksum")
	u.follows(failure, "lock-file-carried-pin").exits(0)
	u.shell("terragrunt init").exits(0)
	u.stillPinned()
}

func TestRealStateWithAnEphemeralCondition(t *testing.T) {
	t.Parallel()
	u := newRealUser(t, "main.tf", plainResource, ".opentofu-version", "1.11.5", "secret.tf", `ephemeral "random_password" "p" {
		  length = 8
		  lifecycle {
		    postcondition {
		      condition     = length(self.result) == 8
		      error_message = "Short."
		    }
		  }
		}`).withProviders(testtools.Need(t, "providers"))
	u.run("init").exits(0)
	u.run("apply", "-auto-approve").exits(0)
	testtools.Must(t, os.Remove(filepath.Join(u.dir, "secret.tf")))
	old := u.with("TOFUW_VERSION=1.9.1")
	for _, line := range []string{"init", "init -backend=false", "plan", "apply",
		"destroy", "refresh", "import terraform_data.a x", "taint terraform_data.a",
		"untaint terraform_data.a", "show", "state list", "state show terraform_data.a",
		"state mv terraform_data.a terraform_data.b", "state rm terraform_data.a"} {
		old.run(strings.Fields(line)...).exits(1, "[state-ephemeral]", "was not run")
		u.capture(u.program(testtools.Need(t, "tofu-1.9.1"), strings.Fields(line)...)).exits(1, "Invalid address")
	}
	old.run("validate").exits(0).silently()

	u.run("pin", "-recursive", "1.9.1").exits(0, "ephemeral")
	if pin := testtools.Read(t, u.dir, ".opentofu-version"); !strings.Contains(pin, "1.11.5") {
		t.Errorf("the root moved to %s", pin)
	}
	u.run("apply", "-refresh-only", "-auto-approve").exits(0)
	u.run("pin", "-recursive", "1.9.1").exits(0)
	u.run("plan", "-detailed-exitcode").exits(0)
}
