package manyroots

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/discover"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/internal/project"
	"tofuw/internal/safefile"
	"tofuw/resolve"
)

const (
	pinFile        = "/" + pins.VersionFile
	ownRecord      = "/.terraform/tofuw-release"
	missingModule  = `module "m" { source = "./missing" }`
	hostlessCloud  = "terraform {\n  cloud {\n    organization = \"a\"\n  }\n}\n"
	terraformsLock = "provider \"registry.terraform.io/acme/widget\" {\n  version = \"1.0.0\"\n}\n"
	opentofusLock  = "provider \"registry.opentofu.org/acme/widget\" {\n  version = \"1.0.0\"\n}\n"
)

func stackOf(units ...string) (text string) {
	for _, unit := range units {
		text += fmt.Sprintf("unit %[1]q {\n  source = \"../../catalog/%[1]s\"\n  path = %[1]q\n}\n", unit)
	}
	return text
}

// pinsOnDisk lists each version file's directory and release.
func pinsOnDisk(t *testing.T) string {
	t.Helper()
	var found []string
	testtools.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == pins.VersionFile {
			found = append(found, filepath.ToSlash(filepath.Dir(path))+"="+strings.TrimSpace(testtools.Read(t, path)))
		}
		return err
	}))
	slices.Sort(found)
	return strings.Join(found, " ")
}

func (c command) run(t *testing.T) string {
	t.Helper()
	edits, report := c.plan(t)
	made, err := edits.Apply()
	testtools.Must(t, err)
	return report(made)
}

func TestWhichPinsAreWritten(t *testing.T) {
	up, migrate := command{name: "pin", version: "1.12"}, command{name: "migrate"}
	in := func(c command, dir string, exclude ...string) command {
		c.dir, c.exclude = dir, exclude
		return c
	}
	for name, test := range map[string]struct {
		command
		files []string
		// links is pairs of a target and a name.
		links     []string
		want, say string
	}{
		"a pin would capture an excluded root": {command: in(up, ".", "examples"), want: "b=1.12.15",
			say:   "app stays on 1.13.13: a pin in its directory (app) would also move app/examples",
			files: []string{"app/main.tf", "", "app/examples/v.tofu", requires("~> 1.9.0"), "b/main.tf", ""}},
		"a hidden root keeps the shared pin": {command: up, want: ".=1.9.1 a=1.12.15",
			files: []string{"." + pinFile, "1.9.1", "a/main.tf", "", ".github/bootstrap/main.tf", ""}},
		"a hidden module is no root": {command: up, want: ".=1.12.15",
			files: []string{
				"." + pinFile, "1.9.1", "a/main.tf", `module "m" { source = "../.modules/m" }`,
				".modules/m/main.tf", "", "a/.terraform/modules/x/main.tf", "",
			}},
		"a root outside links to the pin": {command: in(up, "prod"), want: "dev=1.9.1 prod/a=1.12.15 prod=1.9.1",
			links: []string{"prod" + pinFile, "dev" + pinFile},
			files: []string{"prod" + pinFile, "1.9.1", "prod/a/main.tf", "", "dev/main.tf", ""}},
		"the pin links to one that a root outside has": {command: in(up, "live/prod"),
			want: "dev=1.9.1 live/prod=1.9.1", say: "also applies to dev/a",
			links: []string{"dev" + pinFile, "live/prod" + pinFile},
			files: []string{"dev" + pinFile, "1.9.1", "live/prod/main.tf", "", "dev/a/main.tf", ""}},
		"roots that share a file move together": {command: up, want: "a=1.12.15 b=1.12.15",
			links: []string{"a" + pinFile, "b" + pinFile},
			files: []string{"a" + pinFile, "1.9.1", "a/main.tf", "", "b/main.tf", ""}},
		"a pin above the top stays": {command: in(up, "live"), want: ".=1.9.1 live/a=1.12.15",
			files: []string{"." + pinFile, "1.9.1", "live/a/main.tf", ""}},
		"a root stays on the version of its last init": {command: up, want: "a=1.9.1",
			files: []string{"a/v.tofu", requires("~> 1.9.0"), "a" + ownRecord, "1.9.1"}},
		"a new root that cannot move gets no other release": {command: command{name: "pin", version: "1.9"},
			want: "b=1.9.4", say: "a stays on 1.13.13",
			files: []string{"a/main.tf", ephemeral, "b/main.tf", ""}},
		"a new root that is unchecked takes the release": {command: up, want: "a=1.12.15",
			say: "Pinned without a full check", files: []string{"a/main.tf", missingModule}},
		"one that has run does not": {command: up, say: "could not be checked",
			files: []string{"a/main.tf", missingModule, "a/.terraform.lock.hcl", opentofusLock}},
		"nor one that is pinned": {command: up, want: "a=1.9.1",
			files: []string{"a/main.tf", missingModule, "a" + pinFile, "1.9.1"}},
		"a root that only Terraform can run gets no pin": {command: migrate, say: "without hostname",
			files: []string{"a/main.tf", hostlessCloud, "a/.terraform.lock.hcl", terraformsLock}},
		"a unit that cannot move stops its stack": {command: up, want: ".=1.12.15 live/prod=1.9.1",
			say: "all the units of its stack share one pin",
			files: []string{"." + pinFile, "1.9.1", "live/prod/terragrunt.stack.hcl", stackOf("old", "a", "b"),
				"live/dev/terragrunt.stack.hcl", stackOf("a"),
				"catalog/old/terragrunt.hcl", constraint("< 1.10"), "catalog/old/main.tf", "",
				"catalog/a/terragrunt.hcl", "", "catalog/a/main.tf", "", "catalog/b/terragrunt.hcl", "",
				"catalog/b/main.tf", ""}},
		"so does one whose stack has the pin": {command: up, want: "live/prod=1.9.1",
			say: "a stays on 1.9.1: all the units of its stack share one pin",
			files: []string{"live/prod" + pinFile, "1.9.1", "live/prod/terragrunt.stack.hcl", stackOf("old", "a"),
				"catalog/old/terragrunt.hcl", "", "catalog/old/v.tofu", requires("< 1.10"),
				"catalog/a/terragrunt.hcl", "", "catalog/a/main.tf", ""}},
		"a template's pin is edited": {command: up, want: "catalog/a=1.12.15",
			files: []string{
				"live/dev/terragrunt.stack.hcl", stackOf("a"), "catalog/a/terragrunt.hcl", "", "catalog/a/main.tf", "",
				"catalog/a" + pinFile, "1.9.1",
			}},
		"but not from outside": {command: in(up, "live"), want: "catalog/a=1.9.1", say: "is in a template",
			files: []string{
				"live/dev/terragrunt.stack.hcl", stackOf("a"), "catalog/a/terragrunt.hcl", "", "catalog/a/main.tf", "",
				"catalog/a" + pinFile, "1.9.1",
			}},
		"a plain pin names the roots that share it": {command: command{name: "plain pin", version: "1.12", dir: "a"},
			want: "a=1.12.15 b=1.12.15", say: "b ran on 1.9.1",
			links: []string{"a" + pinFile, "b" + pinFile},
			files: []string{"a" + pinFile, "1.9.1", "a/main.tf", "", "b/v.tofu", requires("~> 1.9.0")}},
		"and the hidden ones": {command: command{name: "plain pin", version: "1.12"}, want: ".=1.12.15",
			say:   "to 1.12.15: .ci, a",
			files: []string{"a/main.tf", "", ".ci/main.tf", ""}},

		"Terraform's number is ignored": {command: migrate, want: "a=1.13.13", say: "from Terraform to OpenTofu 1.13.13: a",
			files: []string{"a/main.tf", requires("~> 1.9.0"), "a/.terraform.lock.hcl", terraformsLock}},
		"but not once OpenTofu has run": {command: migrate, want: "a=1.9.4", say: "1.9.4 is out of support",
			files: []string{"a/main.tf", requires("~> 1.9.0"), "a/.terraform.lock.hcl", opentofusLock}},
		"an old release has to meet that number": {command: command{name: "migrate", version: "1.9"}, want: "a=1.9.1",
			say:   "b gets no pin",
			files: []string{"a/main.tf", requires("1.9.1"), "b/main.tf", requires("1.9.8")}},
		"the default yields to what a root needs": {command: command{name: "migrate", preferred: "1.10"},
			want: "a=1.10.10 b=1.13.13", say: "cannot run the default, 1.10: b",
			files: []string{"a/main.tf", "", "b/main.tf", ephemeral}},
		"a default that is no release": {command: command{name: "migrate", preferred: "1.9.8"},
			want: "a=1.13.13", files: []string{"a/main.tf", ""}},
		"a blocked root stays on Terraform": {command: migrate, want: "a=1.13.13 b=1.13.13",
			files: []string{"a/main.tf", "", "b/main.tf", "", "c/main.tf", hostlessCloud}},
		"and the root above it": {command: migrate, say: "would also move a/c",
			files: []string{"a/main.tf", "", "a/c/main.tf", hostlessCloud}},
		"an excluded root stays on it too": {command: in(migrate, ".", "c"),
			files: []string{"a/main.tf", "", "a/c/main.tf", "", "a/c/.terraform.lock.hcl", terraformsLock}},
		"a mere example is reached": {command: in(migrate, ".", "c"), want: "a=1.13.13",
			say: "also apply to 1 other root", files: []string{"a/main.tf", "", "a/c/main.tf", ""}},
		"only the directory that is named": {command: in(migrate, "a"), want: "a=1.13.13",
			files: []string{"a/main.tf", "", "b/main.tf", ""}},
		"a constraint that a release meets": {command: migrate, want: "a=1.9.1",
			files: []string{"a/main.tf", "", "a/terragrunt.hcl", constraint("= 1.9.1")}},
		"a constraint's number is not taken": {command: migrate, say: "1 root: 1 not moved",
			files: []string{"a/main.tf", "", "root.hcl", "", "a/terragrunt.hcl", constraint("= 1.9.8")}},
		"nor in a directory that is no unit": {command: migrate, say: "there is no OpenTofu 1.15.5",
			files: []string{"a/main.tf", "", "root.hcl", constraint("= 1.15.5")}},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, test.files...)
			for pair := range slices.Chunk(test.links, 2) {
				link(t, pair[0], pair[1])
			}
			if text := test.run(t); pinsOnDisk(t) != test.want || !strings.Contains(text, test.say) {
				t.Errorf("got %q\n%s", pinsOnDisk(t), text)
			}
		})
	}
}

func TestAConstraintThatNoReleaseMeetsBlocksTheUnit(t *testing.T) {
	for _, text := range []string{"= 1.15.5", "1.9.8", "= 1.5.7", "~> 1.5.0", ">= 1.14, < 1.16"} {
		for _, pin := range []string{"other", pins.VersionFile} {
			enter(t, "main.tf", "", "terragrunt.hcl", constraint(text), pin, "1.12.6")
			tree := newTree()
			root, err := tree.OpenDir(".")
			testtools.Must(t, err)
			row := Survey(tree, []*project.Root{root}, project.Question{}).Rows[0]
			if row.Verdict != Blocked || len(row.RunsOn) > 0 || !strings.Contains(row.Reason, text+" (terragrunt.hcl:1)") {
				t.Errorf("%s beside %s: %s on %q: %s", text, pin, row.Verdict, row.RunsOn, row.Reason)
			}
		}
	}
}

func TestNoPinGoesWhereGitIgnoresIt(t *testing.T) {
	git, err := exec.LookPath("git")
	if err != nil {
		testtools.Skip(t, "the tests that need git")
	}
	for _, test := range []struct{ ignored, pinned, want, say string }{
		{ignored: "stacks/", want: "out=1.12.15"},
		{ignored: "out/stacks/*", want: "out=1.12.15"},
		{ignored: "out", want: ".=1.12.15"},
		{ignored: "stacks/", pinned: "out/stacks", want: "out/stacks=1.9.1", say: "git ignores its directory"},
		{ignored: ".*", want: "out/stacks/a=1.12.15", say: "git add -f"},
	} {
		enter(t, "out/stacks/a/main.tf", "", ".gitignore", test.ignored)
		if test.pinned != "" {
			testtools.Write(t, test.pinned, pins.VersionFile, "1.9.1")
		}
		t.Setenv("PATH", filepath.Dir(git))
		testtools.Must(t, exec.Command(git, "init", "-q").Run())
		// A monitor is a program that the repository names.
		testtools.Must(t, exec.Command(git, "add", "-f", ".gitignore").Run())
		testtools.Must(t, exec.Command(git, "config", "core.fsmonitor", "echo >ran").Run())
		text := command{name: "pin", version: "1.12"}.run(t)
		if _, err := os.Stat("ran"); pinsOnDisk(t) != test.want || !strings.Contains(text, test.say) || err == nil {
			t.Errorf("%+v: got %q, and the monitor's file gives %v\n%s", test, pinsOnDisk(t), err, text)
		}
	}
}

func TestARepositoryOfDotfilesIsKnownHoweverHomeIsSpelled(t *testing.T) {
	enter(t, "home/.git/HEAD", "", "home/infra/main.tf", "")
	link(t, "home", "linked")
	here := safefile.Physical(".")
	for home, want := range map[string]string{"home": "", "home/": "", "linked": "", "other": filepath.Join(here, "home")} {
		for _, variable := range []string{"HOME", "USERPROFILE"} {
			t.Setenv(variable, here+string(filepath.Separator)+home)
		}
		if got := repositoryOf(filepath.Join(here, "home", "infra")); got != want {
			t.Errorf("with the home %s, the repository is %q, want %q", home, got, want)
		}
	}
}

func TestARootIsPinnedToItsVersionBeforeThePinAboveItMoves(t *testing.T) {
	enter(t, pins.VersionFile, "1.9.1", "a/main.tf", "", "stuck/v.tofu", requires("~> 1.9.0"), "stuck/new/main.tf", "")
	edits, _ := command{name: "pin", version: "1.12"}.plan(t)
	made, err := edits.Apply()
	testtools.Must(t, err)
	var order []string
	for _, edit := range made {
		order = append(order, filepath.ToSlash(filepath.Dir(edit.Path)))
	}
	if !slices.Equal(order, []string{"stuck/new", "stuck", "."}) {
		t.Errorf("the pins were written in %q", order)
	}
}

// The shared pin would capture the root whose own pin could not be written.
func TestNoPinIsWrittenAfterOneThatFailed(t *testing.T) {
	enter(t, pins.VersionFile, "1.9.1", "a/main.tf", "", "stuck/v.tofu", requires("~> 1.9.0"))
	edits, _ := command{name: "pin", version: "1.12"}.plan(t)
	testtools.Write(t, "stuck", pins.VersionFile+"/in-the-way", "")
	if made, err := edits.Apply(); len(made) > 0 || err == nil || testtools.Read(t, pins.VersionFile) != "1.9.1" {
		t.Errorf("made %d edits: %v", len(made), err)
	}
}

func TestReportsOnManyRootsFitTwoScreens(t *testing.T) {
	for _, c := range []command{{name: "migrate"}, {name: "pin", version: "1.12"}, {name: "plain pin", version: "1.12"}} {
		enter(t)
		for i := range 120 {
			dir := fmt.Sprint("live/", i)
			testtools.Write(t, dir,
				"main.tf", []string{ephemeral, hostlessCloud, missingModule, requires(fmt.Sprintf("~> 1.9.%d", i%5))}[i%4],
				"plan.sh", "terraform plan")
			if i%3 == 0 {
				testtools.Write(t, dir, "v.tofu", requires(fmt.Sprintf("< 1.11.%d", i)), pins.VersionFile, "1.10.3")
			}
		}
		c.isBrief = true
		if text := c.run(t); strings.Count(text, "\n") > 2*finding.Screenful || len(text) > 2*finding.Screenful*120 {
			t.Errorf("%s prints\n%s", c.name, text)
		}
	}
}

func TestManyPinFilesAreExplained(t *testing.T) {
	enter(t, "live/stuck/main.tf", hostlessCloud)
	for i := range 2 * mostLines {
		testtools.Write(t, fmt.Sprint("live/", i), "main.tf", "")
	}
	tree, dirs := newTree(), []string{"."}
	roots, err := discover.Roots(tree, discover.Selection{Dirs: dirs, Recursive: true})
	testtools.Must(t, err)
	m, err := Migrate(tree, roots, dirs, resolve.Pin{}, false)
	testtools.Must(t, err)
	text := strings.Join(m.Warnings, "\n")
	if !strings.Contains(text, "20 pin files instead of 1,") || !strings.Contains(text, "live/stuck") {
		t.Errorf("got %q", text)
	}
}

func TestWhatCallsTerraform(t *testing.T) {
	const none callKind = 255
	patterns := newCallPatterns()
	for line, want := range map[string]callKind{
		"\t@terraform plan": byName, "-terraform destroy": byName, "cd infra && terraform -chdir=a init\r": byName,
		`exec terraform "$@"`:           byName,
		"v=$(terraform output -raw id)": byName, "      - run: terraform apply": byName, "TF ?= terraform": byName,
		`TF_BIN="${TF_BIN:-terraform}"`: byName,
		`run(["terraform", "init"])`:    byName, "echo yes | terraform apply": byName, `sh 'terraform validate'`: byName,
		"terraform \\":                   byName,
		`terraform_binary = "terraform"`: terragruntSetting, "  TG_TF_PATH: terraform": terragruntSetting,
		"terragrunt plan --tf-path=terraform":  terragruntSetting,
		"- uses: hashicorp/setup-terraform@v3": ownCopy, "image: hashicorp/terraform:1.9": ownCopy,
		"/usr/local/bin/terraform plan":       ownCopy,
		`terraform_binary = "/opt/terraform"`: ownCopy, "./terraform apply": ownCopy, "- task: TerraformInstaller@1": ownCopy,
		"# terraform plan": none, "make # terraform plan": none, "- name: terraform plan": none,
		`echo "Run terraform init first"`: none,
		"terraform {":                     none, "cd terraform": none, "terraform-docs init": none, "my-terraform plan": none,
		"ls a/terraform $X": none, `terraform_binary = "tofu"`: none,
	} {
		got := none
		if found := patterns.callsIn("script", "\n"+line+"\n"); len(found) > 0 && found[0].line == 2 {
			got = found[0].kind
		}
		if got != want {
			t.Errorf("%q: got %d, want %d", line, got, want)
		}
	}
}

func TestMigrateNamesTheCallersAroundADirectory(t *testing.T) {
	const call = "terraform init\nterraform plan\n"
	enter(t, "infra/main.tf", "", "infra/root.hcl", `terraform_binary = "terraform"`, "bin/deploy", call,
		".github/workflows/ci.yml", call,
		"README.md", call, "infra/.terraform/modules/m/Makefile", call)
	text := command{name: "migrate", dir: "infra"}.run(t)
	for _, want := range []string{
		"4 calls of terraform in 2 files: bin/deploy:1, .github/workflows/ci.yml:1\n", "in 1 file: infra/root.hcl:1\n",
		"tofuw shim -terraform", "tofuw rehearse -run",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
