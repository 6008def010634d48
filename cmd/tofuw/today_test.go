//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

func TestATeamsScriptThatCallsTheNextTerraformRunsOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	link, behind := u.shimmed(), dirWith(t, "terraform", stubTerraform)
	for call, want := range map[string]string{
		`exec $next "$@" -no-color`:              "Terraform ran plan -no-color\n",
		`export TF_VAR_token=$$; $next "$@"`:     "Terraform ran plan\n",
		`cd /; $next -chdir=tmp "$@" 2>&1 | cat`: "Terraform ran -chdir=tmp plan\n",
		`echo "$($next version)"; $next "$@"`:    "Terraform ran version\nTerraform ran plan\n",
	} {
		// The count ends a loop.
		script := "echo script; export ROUNDS=x$ROUNDS; [ ${#ROUNDS} -lt 3 ] || exit 99\nnext=" +
			filepath.Join(link, "terraform") + "\n" + call
		got := u.withPath(link, dirWith(t, "terraform", script), behind).inShell("terraform plan").exits(0).stdout
		if got != "script\n"+want {
			t.Errorf("%s: got %q", call, got)
		}
	}
}

func TestAProvisionersCallGoesThroughTheShimAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t, "main.tf", "resource \"terraform_data\" \"a\" {\n"+
		"  provisioner \"local-exec\" {\n    command = \"terraform version\"\n  }\n}\n")
	shim := dirWith(t, "terraform", "exec "+testtools.Need(t, "terraform-1.5.7")+` "$@"`)
	u.withPath(u.shimmed(), shim, dirWith(t, "terraform", stubTerraform)).inShell("terraform apply -auto-approve").
		exits(0, "Terraform v1.5.7").lacks("Terraform ran")
}

func TestSetupTerraformsWrapperStaysInTheWayOfTheLink(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	action := dirWith(t, "terraform", `"$0-bin" "$@"; echo "exitcode=$?"`)
	testtools.Must(t, os.WriteFile(filepath.Join(action, "terraform-bin"), []byte("#!/bin/sh\nexit 2\n"), 0o755))
	u.withPath(u.shimmed(), action).inShell("terraform plan -detailed-exitcode").exits(0, "exitcode=2").silently()
}

// A copy of the shell under Terragrunt's name makes the calls, so that many layouts cost no real program.
func TestWhereTerragruntsCallOfTofuGoes(t *testing.T) {
	t.Parallel()
	terragrunt := filepath.Join(t.TempDir(), "terragrunt")
	newUser(t).inShell("cp /bin/sh " + terragrunt).exits(0)
	lock := func(host string) string {
		return "provider \"" + host + "/hashicorp/null\" {\n  version = \"3.2.4\"\n}\n"
	}
	theirs, ours := lock("registry.terraform.io"), lock("registry.opentofu.org")
	const lockFile, inCopy = "unit/.terraform.lock.hcl", "unit/.terragrunt-cache/a/b/"

	for name, test := range map[string]struct {
		files []string
		// call is made in the unit, unless it changes directory. flags is on Terragrunt's command line.
		call, flags                    string
		hasLink, hasTofu, isTerraforms bool
		lacksTerraform                 bool
	}{
		"Terraform's lock file":    {files: []string{lockFile, theirs}, isTerraforms: true},
		"Terraform's version file": {files: []string{".terraform-version", "1.5.7"}, isTerraforms: true},
		"a pin":                    {files: []string{lockFile, theirs, ".opentofu-version", "1.9.1"}, hasLink: true},
		"a pin in the home":        {files: []string{lockFile, theirs, "../.opentofu-version", "1.9.1"}, isTerraforms: true},
		"a variable is no pin":     {files: []string{lockFile, theirs}, call: "TOFUW_VERSION=1.9.1 tofu plan", isTerraforms: true},
		"a faulty setting":         {files: []string{lockFile, theirs}, call: "TOFUW_OFFLINE=perhaps tofu plan", isTerraforms: true},

		"no sign":                      {},
		"no sign, and the link":        {hasLink: true, isTerraforms: true},
		"the same, with a tofu too":    {hasLink: true, hasTofu: true},
		"OpenTofu's lock file":         {files: []string{lockFile, ours}, hasLink: true},
		"a variable that 0.67 ignores": {call: "TG_TF_PATH=terraform tofu plan", isTerraforms: true},

		"old files, and only a tofu": {files: []string{lockFile, theirs}, hasTofu: true, lacksTerraform: true},
		"the same, with Terraform":   {files: []string{lockFile, theirs}, hasTofu: true, isTerraforms: true},

		"asked for by a variable": {files: []string{lockFile, theirs}, call: "TERRAGRUNT_TFPATH=tofu tofu plan"},
		"asked for by the unit": {
			files: []string{lockFile, theirs, "root.hcl", `terraform_binary = "tofu"`, "unit/terragrunt.hcl", terragruntUnit},
		},
		"asked for by a flag": {files: []string{lockFile, theirs}, flags: "--tf-path /bin/tofu"},

		"the version, above the units": {files: []string{lockFile, theirs}, call: "cd ..; tofu -version", isTerraforms: true},
		"the same, on OpenTofu":        {files: []string{lockFile, ours}, call: "cd ..; tofu -version", hasLink: true},
		"a working copy": {
			files: []string{lockFile, theirs, inCopy + ".terraform.lock.hcl", theirs},
			call:  "cd ../" + inCopy + "; tofu init", isTerraforms: true,
		},
		"a module author's lock file": {
			files: []string{inCopy + ".terraform.lock.hcl", theirs}, call: "cd ../" + inCopy + "; tofu init",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat("/proc/self/cmdline"); err != nil && test.flags != "" {
				t.Skip("only Linux shows Terragrunt's flags")
			}
			u := newUser(t,
				append([]string{"unit/terragrunt.hcl", "", "unit/main.tf", `resource "null_resource" "a" {}`}, test.files...)...)
			path := []string{dirWith(t, "tofu", fixture.tofuw), dirWith(t, "terraform", stubTerraform)}
			if test.hasLink {
				path[0] = u.shimmed()
			}
			if test.lacksTerraform {
				path = path[:1]
			}
			if test.hasTofu {
				path = append(path, dirWith(t, "tofu", "exit 99"))
			}
			u = u.withPath(path...)
			call := test.call
			if call == "" {
				call = "tofu plan"
			}
			// The last word keeps the shell from becoming the program that it calls.
			args := append([]string{"-ec", "cd unit; " + call + "; :", "terragrunt"}, strings.Fields(test.flags)...)
			got := u.capture(u.program(terragrunt, args...)).exits(0, "ran ")
			if strings.HasPrefix(got.stdout, "Terraform") != test.isTerraforms {
				t.Errorf("got %+v", got)
			}
		})
	}

	// Someone who types tofu has asked for it.
	u := newUser(t, "terragrunt.hcl", "", ".terraform-version", "1.5.7")
	u.withPath(u.shimmed(), dirWith(t, "terraform", stubTerraform)).inShell("tofu plan; :").exits(0, "ran 1.13.1").
		lacks("Terraform ran")
}

func TestRealTerragruntsKeepAUnitOnTerraformUntilItHasAPin(t *testing.T) {
	t.Parallel()
	for _, terragrunt := range testtools.Pick(terragrunts[:1], terragrunts) {
		u := newRealUser(t, "root.hcl", terragruntRoot, "module/main.tf", plainResource, "moved/terragrunt.hcl", terragruntUnit,
			"moved/.opentofu-version", "1.9.1", "waiting/terragrunt.hcl", terragruntUnit+`terraform_version_constraint = "= 1.5.7"`)
		u = u.withPath(u.shimmed(), dirWith(t, "terragrunt", testtools.Need(t, terragrunt)),
			dirWith(t, "terraform", testtools.Need(t, "terraform-1.5.7")))
		command := "terragrunt run --all --non-interactive apply"
		if terragrunt == terragrunts[0] {
			command = "terragrunt run-all apply --terragrunt-non-interactive"
		}
		u.inShell(command).exits(0)
		u.unitsRanOn(map[string]string{"moved": "1.9.1", "waiting": "1.5.7"})
	}
}
