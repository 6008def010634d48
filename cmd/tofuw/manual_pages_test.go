//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

// followers sets up what each page takes for granted, plays it, and checks what its text promises.
var followers = map[string]func(*follower){
	"README.md":              followReadme,
	"docs/install.md":        followInstall,
	"docs/first-steps.md":    followFirstSteps,
	"docs/from-tenv.md":      followFromTenv,
	"docs/ci.md":             followCI,
	"docs/upgrading.md":      followUpgrading,
	"docs/from-terraform.md": followFromTerraform,
	"docs/terragrunt.md":     followTerragrunt,
	"docs/modules.md":        followModules,
	"docs/mirrors.md":        followMirrors,
}

// installsFromTheCheckout plays the installation on a machine without tofuw, with the Go and the caches that run this test.
func (f *follower) installsFromTheCheckout() {
	f.t.Helper()
	settings, err := exec.Command("go", "env", "GOROOT", "GOCACHE", "GOMODCACHE").Output()
	testtools.Must(f.t, err)
	dirs := strings.Split(string(settings), "\n")
	f.does(fmt.Sprintf(`rm -r ~/.local; PATH=${PATH#*:}:%s/bin; export GOCACHE=%s GOMODCACHE=%s GOPROXY=off GOFLAGS=-buildvcs=false; cd %s`,
		cmdline.Quote(dirs[0]), cmdline.Quote(dirs[1]), cmdline.Quote(dirs[2]), cmdline.Quote(testtools.Top())))
	f.does("go telemetry off") // Its background process would write to HOME while that is being removed.
	f.playsThrough("tofuw shim")
	f.does("cd ~/project")
}

func followReadme(f *follower) {
	u := newRealUser(f.t, "main.tf", requires19+plainResource)
	f.sitsDown(u, "terraform=terraform-1.5.7")
	f.needs("make")
	f.installsFromTheCheckout()
	f.playsThrough("tofu init")
	testtools.Write(f.t, u.dir, "token.tf", "variable \"token\" {\n  ephemeral = true\n}\n")
	f.playsUpTo("shim -terraform")

	testtools.Write(f.t, filepath.Join(f.home, "infra"), "network/main.tf", plainResource,
		"Makefile", "plan apply:\n\tcd network && terraform init && terraform $@\n")
	f.does("cd ~/infra; TF_CLI_ARGS_apply=-auto-approve make apply")
	f.playsTheRest()
}

func followInstall(f *follower) {
	// Only stubs are in reach: a real OpenTofu would edit the account's own start-up files, whatever HOME says.
	f.sitsDown(newUser(f.t))
	f.installsFromTheCheckout()
	f.does("touch ~/.bashrc; tofu init; tofuw doctor")
	f.playsThrough("-install-autocomplete")
	f.does("grep tofuw ~/.bashrc")
	f.playsTheRest()
	f.does(`test ! -s ~/.bashrc; test -z "$(find ~ -name 'tofu*' -not -path ~/project/.terraform/'tofuw-*')"`)
}

func followFirstSteps(f *follower) {
	f.sitsDown(newRealUser(f.t))
	f.does("tofuw shim")
	f.playsTheRest()
}

func followFromTenv(f *follower) {
	installs := f.t.TempDir()
	misesOwn := filepath.Join(installs, "opentofu", "1.9.1", "tofu")
	testtools.Write(f.t, "", misesOwn, "#!/bin/sh\necho installed by mise\n")
	testtools.Must(f.t, os.Chmod(misesOwn, 0o755))
	u := newUser(f.t, "mise.toml", "[tools]\nopentofu = \"1.9.1\"\n")
	f.sitsDown(u.with("MISE_OFFLINE=1", "MISE_TRUSTED_CONFIG_PATHS=/", "MISE_INSTALLS_DIR="+installs), "mise=mise")

	const planUnderMise = `bash -c 'eval "$(mise activate bash)"; tofu plan'`
	f.does("tofuw shim; "+planUnderMise, "installed by mise")
	f.playsTheRest()
	f.does(planUnderMise, "ran 1.9.1 plan")
}

func followCI(f *follower) {
	f.sitsDown(newRealUser(f.t, "main.tf", plainResource, ".opentofu-version", "1.11.5"))
	f.does("tofuw shim")
	f.playsTheRest()
	f.does("tofu state list", "terraform_data.a")
}

func followUpgrading(f *follower) {
	f.sitsDown(newRealUser(f.t, ".opentofu-version", "1.9.1", "net/main.tf", plainResource, "db/main.tf", requires19+plainResource))
	f.does("for root in net db; do tofuw -chdir=$root init; tofuw -chdir=$root apply -auto-approve; done")
	f.playsThrough("pin -recursive 1.11")
	f.does("tofuw -chdir=net init; tofuw -chdir=net apply -auto-approve; tofuw -chdir=net version", "v1.11.5")
	f.playsTheRest()
	f.does("tofuw -chdir=net plan -detailed-exitcode; tofuw -chdir=net version", "v1.9.1")
}

func followTerragrunt(f *follower) {
	const byEnvironment = terragruntUnit +
		`terraform_version_constraint = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals.tofu`
	u := newRealUser(f.t, "root.hcl", terragruntRoot, "module/main.tf", plainResource,
		"pinned/terragrunt.hcl", terragruntUnit, "pinned/.opentofu-version", "1.9.1",
		"new/terragrunt.hcl", terragruntUnit+`terraform_version_constraint = ">= 1.10"`,
		"prod/env.hcl", `locals { tofu = "< 1.10" }`, "prod/app/terragrunt.hcl", byEnvironment,
		"test/env.hcl", `locals { tofu = "> 1.10" }`, "test/app/terragrunt.hcl", byEnvironment,
	)
	// Units that Terragrunt checks at the same moment each get an answer of their own, which would hide a bad recipe.
	f.sitsDown(u.with("TG_NON_INTERACTIVE=true", "TG_PARALLELISM=1"), "terragrunt=terragrunt")
	f.does("tofuw shim")
	f.playsTheRest()
	u.unitsRanOn(map[string]string{"pinned": "1.9.1", "new": "1.11.5", "prod/app": "1.9.1", "test/app": "1.11.5"})
}

func followModules(f *follower) {
	f.sitsDown(newUser(f.t))
	f.playsTheRest()
}

// The page runs no OpenTofu, and needs a 1.12, so its releases are stubs.
func followMirrors(f *follower) {
	f.sitsDown(newUser(f.t))
	f.playsTheRest()
}

const (
	// OpenTofu keeps the version of a hashicorp provider by itself, so the roots have one from another namespace.
	exampleModule = `
terraform {
  required_providers {
    null = { source = "acme/null" }
  }
}
resource "null_resource" "a" {}
`
	// exampleBackend is written for Terraform 1.5.
	exampleBackend = `
terraform {
  backend "s3" {
    bucket                      = "bucket"
    key                         = "network"
    region                      = "us-east-1"
    force_path_style            = true
    skip_credentials_validation = true
    skip_metadata_api_check     = true
  }
}
`
	exampleMakefile = `
plan apply:
	terraform -chdir=network init
	terraform -chdir=network workspace select -or-create $(ENV)
	terraform -chdir=network $@
`
	lockedVersion, newerVersion = "1.0.0", "2.0.0"

	// Each program says this only of a plan with no changes.
	cleanByTerraform, cleanByOpenTofu = "Terraform has compared your real", "OpenTofu has compared your real"
)

// offerProvider puts a real provider in a mirror as acme/null, under both registries' names.
func offerProvider(t *testing.T, mirror, version string) {
	t.Helper()
	platform := release.Host().String()
	for _, host := range []string{lockfile.TerraformHost, lockfile.OpenTofuHost} {
		builds, _ := filepath.Glob(filepath.Join(testtools.Need(t, "providers"), host, "hashicorp", "null", "*", platform, "terraform-provider-*"))
		dir := filepath.Join(mirror, host, "acme", "null", version, platform)
		testtools.Must(t, os.MkdirAll(dir, 0o755))
		testtools.Must(t, os.Symlink(builds[0], filepath.Join(dir, filepath.Base(builds[0]))))
	}
}

// asAWS returns the variables that make a loopback server stand for AWS.
func asAWS(t *testing.T, s3 *stateStore) []string {
	t.Helper()
	iam, _ := serve(t, "", func(w http.ResponseWriter, _ *http.Request) bool {
		fmt.Fprint(w, "<GetUserResponse><GetUserResult><User><Arn>arn:aws:iam::123456789012:user/you</Arn></User></GetUserResult></GetUserResponse>")
		return true
	})
	return []string{
		"AWS_ACCESS_KEY_ID=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_S3_ENDPOINT=" + s3.URL, "AWS_IAM_ENDPOINT=" + iam, "AWS_STS_ENDPOINT=" + iam,
		"TOFUW_DISABLE=backend-s3-checksum", // It warns of an endpoint that is not AWS.
	}
}

func followFromTerraform(f *follower) {
	t, s3, providers := f.t, newStateStore(f.t), f.t.TempDir()
	u := newRealUser(t, "Makefile", exampleMakefile, ".gitignore", ".terraform/\n.terragrunt-cache/\nstate*\n",
		"network/main.tf", exampleModule+exampleBackend, "root.hcl", terragruntRoot, "module/main.tf", exampleModule,
		"live/dns/terragrunt.hcl", terragruntUnit, "live/app/terragrunt.hcl", terragruntUnit)
	u = u.withProviders(providers).with(asAWS(t, s3)...).with("TERRAGRUNT_NON_INTERACTIVE=true", "TF_CLI_ARGS_apply=-auto-approve")
	f.sitsDown(u, "terraform=terraform-1.5.7", "terragrunt=terragrunt-0.67.16")
	f.needs("make", "git")
	const commit = "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm step"
	const showLockFiles = "cat network/.terraform.lock.hcl live/*/.terraform.lock.hcl"

	offerProvider(t, providers, lockedVersion)
	f.does("make apply ENV=staging; make apply ENV=prod; (cd live; terragrunt run-all apply)")
	f.does("git init -q; " + commit + "; git tag before-the-move; git clone -q . ../old-checkout")
	offerProvider(t, providers, newerVersion)

	writesBefore := s3.history()
	f.playsThrough("run-all init")
	f.does("(cd live/app; terragrunt plan)", cleanByTerraform)
	f.does("(cd live/dns; terragrunt apply)", cleanByOpenTofu)
	f.does(showLockFiles, lockedVersion).lacks(newerVersion)
	if writes := strings.TrimPrefix(s3.history(), writesBefore); writes != "" {
		t.Errorf("the move sent %s", writes)
	}

	f.playsThrough("make apply")
	f.does(commit)
	writesBefore = s3.history()
	// A first try would fail even without the barrier, since init has not seen the workspace's providers yet.
	f.does("git clone -q . ../colleague")
	f.types("make -C ../old-checkout plan ENV=prod; PATH=${PATH#*:} make -C ../colleague plan ENV=staging")
	f.playsThrough("old-checkout")
	// The colleague has the newest commit, and no tofuw.
	f.types("PATH=${PATH#*:} make -C ../colleague apply ENV=staging").exits(2, "Provider configuration not present")
	if writes := strings.TrimPrefix(s3.history(), writesBefore); writes != "" {
		t.Errorf("Terraform sent %s", writes)
	}

	f.playsTheRest()
	f.does("make plan ENV=staging", cleanByTerraform)
	f.does("(cd live/dns; terragrunt init -reconfigure; terragrunt plan)", cleanByTerraform)
	f.does("git diff --exit-code before-the-move -- network live/dns")
	f.does("(cd live/app; terragrunt init -reconfigure; terragrunt plan)", cleanByOpenTofu).lacks(newerVersion)
}
