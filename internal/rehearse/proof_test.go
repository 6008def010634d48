//go:build unix

package rehearse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/rehearse/report"
	"tofuw/lockfile"
)

// doomed is a resource for removes to drop. Terraform then destroys it, and OpenTofu only forgets it.
const doomed, removes = "resource \"terraform_data\" \"old\" {}\n", "removed {\n  from = terraform_data.old\n}\n"

func (e *example) remove(names ...string) {
	for _, name := range names {
		testtools.Must(e, os.RemoveAll(filepath.Join(e.root, name)))
	}
}

func TestAnEmptyStateProvesNothing(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1")+backendBlock("local", ""), "old.tf", doomed, "prod.tfbackend",
		`path = "../prod.tfstate"`)
	e.run(theirs, "init -backend-config=prod.tfbackend", applies)
	e.write("old.tf", removes)
	e.remove(".terraform")
	e.rehearse(theirs, newer, report.Same, "local terraform.tfstate, workspace default, 0 resources")
	e.options.AllowEmpty = false
	e.rehearse(theirs, newer, report.Unchecked, "the state is empty", "-allow-empty")
	e.options.BackendConfig = []string{"prod.tfbackend"}
	e.rehearse(theirs, newer, report.Differs, "local ../prod.tfstate, workspace default, 2 resources")
}

func TestTheWorkspacesThatWereNotPlannedAreNamed(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"))
	e.options.AllowEmpty = false
	e.run(theirs, "workspace new prod", applies, "workspace new dev", applies)
	if row := e.rehearse(theirs, newer, report.Same,
		"workspace dev, 1 resource"); !slices.Equal(row.OtherWorkspaces, []string{"default", "prod"}) {
		t.Errorf("got %q", row.OtherWorkspaces)
	}
	e.remove(".terraform")
	e.rehearse(theirs, newer, report.Unchecked, "other workspaces: dev, prod")
	e.options.AllowEmpty = true
	e.setenv("TF_WORKSPACE=typo")
	e.rehearse(theirs, newer, report.Unchecked, "the workspace typo does not exist")
}

func TestAStateThatCannotBeReadIsNotAnEmptyOne(t *testing.T) {
	main := data("a", "1")
	e := newExample(t, "damaged/main.tf", main, "damaged/terraform.tfstate", "{", "folder/main.tf", main,
		"folder/terraform.tfstate/a", "",
		"elsewhere/main.tf", main+backendBlock("local", `path = "../folder"`))
	for _, row := range e.rehearseAll(theirs, newer, "damaged", "folder", "elsewhere") {
		e.expect(row, report.Unchecked)
	}
}

// What an init saves cannot tell the block's settings from those of -backend-config.
func TestABackendBlockThatHasChangedIsNotTakenForAFlag(t *testing.T) {
	for name, c := range map[string]struct {
		before, flags, after string
		want                 report.Verdict
	}{
		"changed":             {`path = "a.tfstate"`, "", `path = "b.tfstate"`, report.Unchecked},
		"removed":             {`path = "a.tfstate"`, "", "", report.Unchecked},
		"added":               {"", "", `path = "b.tfstate"`, report.Unchecked},
		"overridden":          {`path = "b.tfstate"`, " -backend-config=path=a.tfstate", `path = "b.tfstate"`, report.Same},
		"moved from the flag": {"", " -backend-config=path=a.tfstate", `path = "a.tfstate"`, report.Same},
	} {
		if !tried(name, "changed", "overridden") {
			continue
		}
		t.Run(name, func(t *testing.T) {
			e := newExample(t, "main.tf", data("a", "1")+`resource "random_pet" "p" {}`, "backend.tf",
				backendBlock("local", c.before))
			e.run(theirs, "init"+c.flags, applies)
			e.write("backend.tf", backendBlock("local", c.after))
			e.rehearse(theirs, newer, c.want,
				map[report.Verdict]string{report.Same: "a.tfstate", report.Unchecked: "has changed since the last init"}[c.want])
		})
	}
}

// Each program hashes the block with all the arguments that it knows, so the hashes of two programs cannot be compared.
func TestASettingRemovedSinceAnotherProgramsInitIsNoticed(t *testing.T) {
	for initialises, from := range map[string]string{older: theirs, theirs: older} {
		if !tried(initialises, theirs) {
			continue
		}
		t.Run(initialises, func(t *testing.T) {
			// The saved backend has the number as a number, and the list and the endpoints with their own types.
			block := s3Settings(newStateServer(t)) + "max_retries = \"2\"\nforbidden_account_ids = [\"2\", \"1\"]\n"
			e := newExample(t, "main.tf", data("a", "1"), "backend.tf", backendBlock("s3", block+`workspace_key_prefix = "old"`))
			e.run(initialises, "init -backend-config=key=state", "workspace new blue", applies)
			e.rehearse(from, newer, report.Same, "1 resource")
			e.write("backend.tf", backendBlock("s3", block))
			e.rehearse(from, newer, report.Unchecked, "has changed since the last init")
		})
	}
}

func TestANewBlockGetsNoneOfTheOldOnesSettings(t *testing.T) {
	e := newExample(t, "main.tf", data("a", "1"), "backend.tf", backendBlock("local", `path = "a.tfstate"`),
		"backend.tofu", backendBlock("local", ""))
	e.run(theirs, "init", applies)
	e.rehearse(theirs, newer, report.Differs, "terraform_data.a: no-op → create")
}

func (e *example) withRegistries() testregistry.Registries {
	both := testregistry.Start(e.T)
	e.setenv("TF_CLI_CONFIG_FILE=" + both.Config)
	return both
}

func TestTheNewProgramAsksItsOwnRegistryForModules(t *testing.T) {
	const address = "acme/shed/any"
	e := newExample(t, "main.tf", "module \"shed\" {\n  source = \""+address+"\"\n  version = \"~> 1.0\"\n}\n")
	both := e.withRegistries()
	both.Terraform.Module(address, "1.1.0", "main.tf", data("a", "1")+data("b", "1"))
	e.run(theirs, "init", applies)
	e.rehearse(theirs, newer, report.Fails, ": shed (main.tf:1)")
	both.OpenTofu.Module(address, "1.0.0", "main.tf", data("a", "1"))
	e.rehearse(theirs, newer, report.Differs, "module.shed.terraform_data.b: no-op → delete",
		"module shed goes from 1.1.0 to 1.0.0")
	both.OpenTofu.Module(address, "1.1.0", "main.tf", data("a", "1")+data("b", "1"))
	if testtools.Long() {
		e.rehearse(theirs, newer, report.Same)
	}
	both.OpenTofu.Demand("SECRET")
	e.rehearse(theirs, newer, report.Fails, "shed", "401")
}

func needs(source string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    null = { source = %q }\n  }\n}\n", source)
}

func TestAProviderThatTheNewProgramCannotGetIsNamed(t *testing.T) {
	e := newExample(t)
	both := e.withRegistries()
	names := []string{"absent", "older", "elsewhere", "rekeyed", "rebuilt"}
	names = slices.DeleteFunc(names, func(name string) bool { return !tried(name, "absent", "rekeyed") })
	for _, name := range names {
		both.Terraform.Provider(testregistry.Provider{Source: name + "/null", Version: "1.1.0", Runs: true})
		e.write(name+"/main.tf", needs(name+"/null"))
	}
	both.OpenTofu.Provider(testregistry.Provider{Source: "older/null", Version: "1.0.0"})
	both.OpenTofu.Provider(testregistry.Provider{Source: "elsewhere/null", Version: "1.1.0", Platforms: []string{"plan9_arm"}})
	both.OpenTofu.Provider(testregistry.Provider{Source: "rekeyed/null", Version: "1.1.0", Key: testregistry.StrangersKey})
	both.OpenTofu.Provider(testregistry.Provider{Source: "rebuilt/null", Version: "1.1.0", Build: "other"})
	for _, name := range names {
		e.run(theirs, "-chdir="+name+" init")
	}
	for i, row := range e.rehearseAll(theirs, newer, names...) {
		e.expect(row, report.Fails, names[i]+"/null")
	}
}

// script writes a shell script outside the tree.
func (e *example) script(text string) string {
	path := filepath.Join(e.TempDir(), "script")
	testtools.Must(e, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return path
}

func TestTheNewProgramKeepsItsOwnLockEntries(t *testing.T) {
	e := newExample(t, "main.tf", needs("acme/null")+`resource "null_resource" "a" {}`)
	both := e.withRegistries()
	both.Terraform.Provider(testregistry.Provider{Source: "acme/null", Version: "1.0.0", Runs: true})
	both.OpenTofu.Provider(testregistry.Provider{Source: "acme/null", Version: "1.0.0", Runs: true})
	both.OpenTofu.Provider(testregistry.Provider{Source: "acme/null", Version: "2.0.0"})
	e.run(theirs, "init", applies)
	e.rehearse(theirs, newer, report.Same)
	e.write(lockfile.Name,
		testtools.Read(t, e.root, lockfile.Name)+"provider \""+openTofuHost+"acme/null\" {\n  version = \"2.0.0\"\n}\n")
	e.rehearse(theirs, newer, report.Fails)
	if testtools.Long() { // With no lock file, nothing is copied either.
		e.remove(lockfile.Name)
		e.rehearse(theirs, newer, report.Fails)
	}
}

func TestEachRepositoryIsClonedOnce(t *testing.T) {
	e := newExample(t, ".keep", "", "../repository/a/main.tf", data("a", "1"), "../repository/b/main.tf", data("b", "1"))
	e.run("git", "-C ../repository init -q", "-C ../repository add .",
		"-C ../repository -c user.name=test -c user.email=test@example.invalid commit -qm first", "-C ../repository tag v1")
	for dir, source := range map[string]string{"one": "//a?ref=v1", "two": "//b?ref=v1", "three": "//a"} {
		e.write(dir+"/main.tf", fmt.Sprintf("module \"m\" { source = \"git::file://%s/repository%s\" }\n", e.top, source))
	}
	trace := filepath.Join(t.TempDir(), "trace")
	e.setenv("GIT_TRACE=" + trace)
	for _, row := range e.rehearseAll(theirs, newer, "one", "two", "three") {
		e.expect(row, report.Same, "1 change")
	}
	if clones := strings.Count(testtools.Read(t, trace), "built-in: git clone"); clones != 1 {
		t.Errorf("%d clones", clones)
	}
}

func TestTheDefaultFitsTheMemory(t *testing.T) {
	for _, c := range []struct{ cores, megabytes, want int }{{2, 24_000, 4}, {64, 64_000, 8}, {64, 2_000, 2}, {4, 500, 1}} {
		if got := fitting(c.cores, uint64(c.megabytes)<<20); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
