//go:build unix

package terragrunt

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"tofuw/internal/dev/testtools"
)

// copiedBy has a real Terragrunt make a unit's working copy from dir, spelled as given, and returns that copy's physical path.
func copiedBy(t *testing.T, terragrunt, dir string) string {
	t.Helper()
	home := t.TempDir()
	program := filepath.Join(home, "tofu")
	testtools.Must(t, os.WriteFile(program, []byte("#!/bin/sh\npwd -P >\"$HOME/copy\"\necho OpenTofu v1.9.1\n"), 0o755))
	command := exec.Command(testtools.Need(t, terragrunt), "init")
	command.Dir, command.Env = dir, []string{
		"HOME=" + home, "PATH=" + home + ":/usr/bin:/bin", "PWD=" + dir, "TG_NO_AUTO_PROVIDER_CACHE_DIR=true",
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	copied := testtools.Read(t, home, "copy")
	return copied[:len(copied)-1]
}

func TestTheWorkingCopyIsFoundInACheckoutEnteredThroughALink(t *testing.T) {
	programs := []string{"terragrunt"}
	if testtools.Long() {
		programs = append(programs, "terragrunt-0.67.16", "terragrunt-0.85.1")
	}
	for _, terragrunt := range programs {
		for _, source := range []string{"../../code//m", "${get_terragrunt_dir()}/../../code//m", "${get_repo_root()}/code//m"} {
			top := layOut(t, "live/app/terragrunt.hcl", sourceBlock(source), "live/net/keep", "", "code/m/main.tf", "")
			link := filepath.Join(t.TempDir(), "link")
			testtools.Must(t, os.Symlink(top, link))
			want := copiedBy(t, terragrunt, filepath.Join(link, "live/app"))
			for _, start := range []string{".", "live/app", "live/net"} {
				r := &Reader{cwd: filepath.Join(top, start), Getenv: func(name string) string {
					return map[string]string{"PWD": filepath.Join(link, start)}[name]
				}}
				if got, _ := r.unit(filepath.Join(top, "live/app"), true); got.WorkingCopy != want {
					t.Errorf("%s, %s, from %s: got %s, want %s", terragrunt, source, start, got.WorkingCopy, want)
				}
			}
		}
	}
}

func TestTheCopyOfThePresentSpellingComesFirst(t *testing.T) {
	top := layOut(t, "app/terragrunt.hcl", sourceBlock("git::https://example.com/r.git?ref=v1"))
	link := filepath.Join(t.TempDir(), "link")
	testtools.Must(t, os.Symlink(top, link))
	from := func(pwd string) string {
		r := &Reader{cwd: top, Getenv: func(name string) string { return map[string]string{"PWD": pwd}[name] }}
		unit, _ := r.unit("app", true)
		return unit.WorkingCopy
	}
	physical, linked := from(top), from(link)
	if physical == linked {
		t.Fatal("both spellings have one copy")
	}
	for _, made := range []string{physical, linked} {
		testtools.Must(t, os.MkdirAll(made, 0o755))
		if from(link) != made || from(top) != physical {
			t.Errorf("once %s is made: got %s through the link, and %s without", made, from(link), from(top))
		}
	}
}

func TestAUnitNeedsItsIncludesAndDependencies(t *testing.T) {
	top := layOut(t,
		"a/app/terragrunt.hcl", includeBlock(`"c"`, `"../common.hcl"`, "")+
			"dependencies { paths = [\"../../b/db\", run_cmd(\"x\")] }\n",
		"a/common.hcl", `dependency "net" { config_path = "../net" }`,
		"a/net/terragrunt.hcl", "dependency \"back\" { config_path = \"../app\" }\ndependency \"far\" { config_path = \"../../c\" }\n",
	)
	var got []string
	for _, path := range (&Reader{Getenv: getenv}).Needs(filepath.Join(top, "a/app")) {
		got = append(got, path[len(top)+1:])
	}
	slices.Sort(got)
	if !slices.Equal(slices.Compact(got), []string{"a/app", "a/common.hcl", "a/net", "b/db", "c"}) {
		t.Errorf("got %q", got)
	}
}
