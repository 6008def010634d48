//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
)

// dirWith returns a directory that has a program of that name: a script, or a link to a path.
func dirWith(t *testing.T, name, program string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "bin")
	testtools.Must(t, os.Mkdir(dir, 0o755))
	if filepath.IsAbs(program) {
		testtools.Must(t, os.Symlink(program, filepath.Join(dir, name)))
	} else {
		testtools.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+program+"\n"), 0o755))
	}
	return dir
}

func (u *user) withPath(dirs ...string) *user {
	return u.with("PATH="+strings.Join(append(dirs, "/usr/bin", "/bin"), ":"), "CHECKPOINT_DISABLE=1")
}

// shimmed returns a directory in which tofuw shim -terraform has made its links.
func (u *user) shimmed() string {
	dir := u.t.TempDir()
	u.run("shim", "-terraform", dir).exits(0, "terraform runs tofuw", "tofu runs tofuw")
	return dir
}

const stubTerraform = `echo "Terraform ran $*"`

func TestOnlyAPinFileMovesARootUnderTheNameTerraform(t *testing.T) {
	t.Parallel()
	u := newUser(t, "moved/.opentofu-version", "1.9.1", "moved/sub/main.tf", "", "mise/mise.toml", "[tools]\nopentofu = \"1.11.5\"\n",
		"bad/.opentofu-version", "nonsense", "waiting/main.tofu", "not { code",
		"waiting/.terraform-version", "1.5.7", "waiting/mise.toml", "[tools\n",
		"unit/terragrunt.hcl", `terraform_version_constraint = "1.9.1"`, "../.tool-versions", "opentofu 1.9.1\nterraform 1.5.7\n")
	u = u.withPath(u.shimmed(), dirWith(t, "terraform", stubTerraform))
	for script, want := range map[string]string{
		"cd moved/sub; terraform plan":                              "ran 1.9.1 plan",
		"terraform -chdir=mise plan":                                "ran 1.11.5 -chdir=mise plan",
		"cd moved; TOFUW_VERSION=1.11.5 terraform plan":             "ran 1.11.5 plan",
		"cd moved; terraform resolve 2>&-":                          "1.9.1",
		"cd moved; TOFUW_TERRAFORM_ONLY=1 terraform plan":           "Terraform ran plan",
		"cd moved; terraform -chdir=../waiting plan":                "Terraform ran -chdir=../waiting plan",
		"cd unit; terraform -version":                               "Terraform ran -version",
		"TOFUW_VERSION=1.9.1 terraform plan":                        "Terraform ran plan",
		"TOFUW_REQUIRE=x TOFUW_VERSION=x TOFUW_LOG=debug terraform": "Terraform ran ",
		"terraform status ''":                                       "Terraform ran status ",
		"terraform -install-autocomplete":                           "Terraform ran -install-autocomplete",
		"COMP_LINE='terraform pl' terraform terraform pl":           "Terraform ran terraform pl",
	} {
		if o := u.inShell(script).exits(0); o.stdout != want+"\n" || o.stderr != "" {
			t.Errorf("%s: got %+v, want %q", script, o, want)
		}
	}
	u.inShell("terraform -chdir=bad plan").exits(1, "bad/.opentofu-version").lacks("ran")
	u.inShell("cd moved; tofu doctor").exits(0, "terraform (tofuw, which here runs OpenTofu)")
	u.inShell("tofu doctor -json").exits(0, `"first_terraform_is_tofuw": true`, `/bin/terraform"`)
	u.withPath(dirWith(t, "terraform", stubTerraform)).run("-chdir=moved", "doctor").exits(0, "run tofuw shim -terraform")
}

func TestPassingOnNeverLoops(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	link, behind, other := u.shimmed(), dirWith(t, "terraform", stubTerraform), t.TempDir()
	testtools.Must(t, os.WriteFile(filepath.Join(other, "terraform"), []byte(testtools.Read(t, fixture.tofuw)), 0o755))
	back := "echo script; " + filepath.Join(link, "terraform") + ` "$@"`
	for name, test := range map[string]struct {
		path []string
		code int
		want string
	}{
		"another tofuw": {[]string{link, other, link, behind}, 0, "Terraform ran plan\n"},
		"a script that goes back": {[]string{link, dirWith(t, "terraform", back), dirWith(t, "terraform", back), behind},
			0, "script\nscript\nTerraform ran plan\n"},
		"a script that is first": {[]string{dirWith(t, "terraform", back), link, behind}, 0, "script\nTerraform ran plan\n"},
		"no Terraform": {[]string{link, other, dirWith(t, "terraform", back)},
			1, "Install Terraform to go on using it here, or run tofuw migrate"},
		"a call that grows": {[]string{link, dirWith(t, "terraform", back+" more"), behind},
			0, "script\nTerraform ran plan more\n"},
	} {
		o := u.withPath(test.path...).inShell("terraform plan").exits(test.code, test.want)
		if test.code == 0 && o.stdout != test.want {
			t.Errorf("%s: got %q", name, o.stdout)
		}
	}
	// Terragrunt must not be told that there is an OpenTofu.
	u.withPath(link).inShell("terraform -version").exits(1).lacks("OpenTofu v")
}

func TestTheRealTerraformCannotTellThatTofuwCameFirst(t *testing.T) {
	t.Parallel()
	u := newUser(t, "main.tf", "resource \"terraform_data\" \"a\" {\n"+
		"  provisioner \"local-exec\" {\n    command = \"env >env; echo $PPID >pid\"\n  }\n}\n")
	link := u.shimmed()
	behind := dirWith(t, "terraform", testtools.Need(t, "terraform"))
	u = u.withPath(link, behind)
	var seen [2][]string
	for i, dir := range []string{behind, link} {
		u.inShell("rm -f *.tfstate; echo $$ >started; exec "+dir+"/terraform apply -auto-approve").exits(0, "1 added").silently()
		seen[i] = slices.Sorted(strings.Lines(testtools.Read(t, u.dir, "env")))
		if testtools.Read(t, u.dir, "pid") != testtools.Read(t, u.dir, "started") {
			t.Error("Terraform ran in another process")
		}
	}
	if !slices.Equal(seen[0], seen[1]) {
		t.Errorf("its variables are %q, and not %q", seen[1], seen[0])
	}
	if _, err := os.Stat(u.cache); err == nil {
		t.Error("tofuw made a cache")
	}
}

func TestTheRealTerraformIsReachedBehindMise(t *testing.T) {
	t.Parallel()
	const callsAgain = "resource \"terraform_data\" \"a\" {\n" +
		"  provisioner \"local-exec\" {\n    command = \"$LINK/terraform version\"\n  }\n}\n"
	terraform, data := testtools.Need(t, "terraform"), t.TempDir()
	shims, installed := filepath.Join(data, "shims"), filepath.Join(data, "installs", "terraform", "1.15.5")
	for dir, program := range map[string]string{shims: testtools.Need(t, "mise"), installed: terraform} {
		testtools.Must(t, os.MkdirAll(dir, 0o755))
		testtools.Must(t, os.Symlink(program, filepath.Join(dir, "terraform")))
	}
	u := newUser(t, "managed/mise.toml", "[tools]\nterraform = \"1.15.5\"\n",
		"managed/main.tf", callsAgain, "plain/main.tf", callsAgain)
	link, behind := u.shimmed(), dirWith(t, "terraform", terraform)
	u = u.with("MISE_OFFLINE=1", "MISE_TRUSTED_CONFIG_PATHS=/", "MISE_DATA_DIR="+data, "LINK="+link)
	u.withPath(link, shims).inShell("cd managed; terraform apply -auto-approve").exits(0, "Terraform v", "1 added")
	// With no version set, mise runs the first other terraform on PATH, which is tofuw's link.
	u.withPath(link, shims, behind).inShell("cd plain; terraform apply -auto-approve").exits(0, "Terraform v", "1 added")
	u.withPath(shims, link, behind).inShell("cd plain; terraform version").exits(0, "Terraform v")
	u.withPath(link, shims).inShell("cd plain; terraform version").exits(1, "PATH has no Terraform")
}

func TestTerragruntMovesUnitByUnitUnderTheNameTerraform(t *testing.T) {
	t.Parallel()
	u := newTerragruntUser(t, "moved/terragrunt.hcl", terragruntUnit, "moved/.opentofu-version", "1.9.1",
		"waiting/terragrunt.hcl", terragruntUnit+`terraform_version_constraint = ">= 1.6"`, "module/.opentofu-version", "1.11.5")
	u.inShell(`mkdir ~/bin; PATH=~/bin:$PATH; tofu shim -terraform ~/bin`).exits(0)
	u.inShell("PATH=~/bin:$PATH TG_TF_PATH=terraform TG_NO_AUTO_PROVIDER_CACHE_DIR=true terragrunt run --all apply").
		exits(0).lacks("not followed")
	u.unitsRanOn(map[string]string{"moved": "1.9.1", "waiting": "1.15.5"})
}

func TestALostWorkingCopyThatRanOpenTofuIsNotGivenToTerraform(t *testing.T) {
	t.Parallel()
	copied := strings.Repeat("a", 27) + "/" + strings.Repeat("b", 27)
	u := newUser(t, copied+"/.terragrunt-source-version", "")
	u = u.withPath(u.shimmed(), dirWith(t, "terraform", stubTerraform))
	u.inShell("cd "+copied+"; terraform plan").exits(0, "Terraform ran").silently()
	testtools.Write(t, u.dir, copied+"/.terraform.lock.hcl",
		"provider \"registry.opentofu.org/hashicorp/null\" {\n  version = \"3.2.4\"\n}\n")
	u.inShell("cd "+copied+"; terraform plan").exits(1, "TG_WORKING_DIR").lacks("Terraform ran")
}
