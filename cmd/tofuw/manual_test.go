//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/lockfile"
)

const (
	movingPage = "from-terraform.md"
	// OpenTofu keeps the version of a hashicorp provider by itself, so every root has one from another namespace.
	exampleModule = `
terraform {
  required_providers {
    null = { source = "acme/null" }
  }
}
resource "null_resource" "a" {}
`
	exampleMakefile = `
plan apply:
	terraform -chdir=infra/network init -reconfigure -backend-config=$(ENV).tfbackend
	terraform -chdir=infra/network $@
	terraform -chdir=infra/cluster init
	terraform -chdir=infra/cluster workspace select -or-create $(ENV)
	terraform -chdir=infra/cluster $@
`
	lockedVersion, newerVersion = "1.0.0", "2.0.0"
)

// exampleEstate is the repository that docs/from-terraform.md describes, with someone at a shell in it.
type exampleEstate struct {
	*user
	store  *stateStore
	mirror string
	// files is the names and contents of what the team wrote, and played is the examples that have been run.
	files, played []string
}

// newExampleEstate has every environment applied by Terraform, and a newer version of each provider on offer since.
func newExampleEstate(t *testing.T) *exampleEstate {
	t.Helper()
	if newUser(t).shell("command -v make && command -v git").code != 0 {
		testtools.Skip(t, "the test of the manual (it needs make and git)")
	}
	e := &exampleEstate{store: newStateStore(t), mirror: t.TempDir()}
	backend := func(key string) string { return strings.Replace(s3Backend(e.store.URL, ""), `key = "state"`, key, 1) }
	e.files = []string{
		"Makefile", exampleMakefile, ".gitignore", ".terraform/\n.terragrunt-cache/\nstate*\n",
		"infra/network/main.tf", exampleModule + backend("") + `resource "random_pet" "a" {}`,
		"infra/cluster/main.tf", exampleModule + backend(`key = "cluster"`),
		"infra/network/staging.tfbackend", `key = "network/staging"`, "infra/network/prod.tfbackend", `key = "network/prod"`,
		"root.hcl", terragruntRoot, "module/main.tf", exampleModule, "live/dns/terragrunt.hcl", terragruntUnit, "live/app/terragrunt.hcl", terragruntUnit,
	}
	bin := t.TempDir()
	for name, path := range map[string]string{"tofuw": fixture.tofuw, "terraform": testtools.Need(t, "terraform"), "terragrunt": testtools.Need(t, "terragrunt")} {
		testtools.Must(t, os.Symlink(path, filepath.Join(bin, name)))
	}
	e.user = newRealUser(t, e.files...).withProviders(e.mirror).with("PATH="+bin+":/usr/bin:/bin",
		"TG_NON_INTERACTIVE=true", "TG_NO_COLOR=true", "TF_CLI_ARGS_apply=-auto-approve")
	e.offer(lockedVersion)
	e.inShell("git init -q; git config user.name test; git config user.email test@example.com").exits(0)
	e.apply()
	e.commit()
	e.inShell("git tag before-the-move").exits(0)
	e.offer(newerVersion)
	return e
}

// offer puts real providers in the mirror under both registries' names.
func (e *exampleEstate) offer(version string) {
	for _, host := range []string{lockfile.TerraformHost, lockfile.OpenTofuHost} {
		for _, source := range []string{"acme/null", "hashicorp/random"} {
			builds, _ := filepath.Glob(filepath.Join(testtools.Need(e.t, "providers"), host, "hashicorp", filepath.Base(source), "*", release.Host().String(), "terraform-provider-*"))
			dir := filepath.Join(e.mirror, host, source, version, release.Host().String())
			testtools.Must(e.t, os.MkdirAll(dir, 0o755))
			testtools.Must(e.t, os.Symlink(builds[0], filepath.Join(dir, filepath.Base(builds[0]))))
		}
	}
}

// does runs a script after what the earlier examples exported or defined, as one shell would, and ends the test if it fails.
func (e *exampleEstate) does(script string, says ...string) outcome {
	e.t.Helper()
	lasting := regexp.MustCompile(`(?m)^ *export .*\n|^ *\w+\(\) \{\n(?s:.*?)\n *\}\n`).FindAllString(strings.Join(e.played, ""), -1)
	result := e.inShell(strings.Join(lasting, "")+script).exits(0, says...)
	if result.lacks(newerVersion); e.t.Failed() {
		e.t.Fatalf("in:\n%s", script)
	}
	return result
}

// plays runs the example that holds a text, as it is printed.
func (e *exampleEstate) plays(page, holding string, says ...string) {
	e.t.Helper()
	script := documentedScript(e.t, page, holding)
	e.does(script, says...)
	e.played = append(e.played, script)
}

func (e *exampleEstate) apply() {
	e.does("make apply ENV=staging; make apply ENV=prod; terragrunt run --all --working-dir live apply")
}

func (e *exampleEstate) commit() { e.does("git add -A; git commit -qm step") }

// plansAreClean checks every environment's plan, and that OpenTofu makes it in the given roots and in no other.
func (e *exampleEstate) plansAreClean(moved ...string) {
	e.t.Helper()
	// Both programs say this only of a plan with no changes.
	clean := func(output, prefix string) (programs []string) {
		for _, match := range regexp.MustCompile(prefix+`(Terraform|OpenTofu) has compared your real infrastructure`).FindAllStringSubmatch(output, -1) {
			programs = append(programs, match[1])
		}
		return programs
	}
	check := func(result outcome, prefix string, roots ...string) {
		e.t.Helper()
		var want []string
		for _, root := range roots {
			want = append(want, map[bool]string{false: "Terraform", true: "OpenTofu"}[slices.Contains(moved, root)])
			if lock := testtools.Read(e.t, e.dir, root, lockfile.Name); !strings.Contains(lock, lockedVersion) || strings.Contains(lock, newerVersion) {
				e.t.Fatalf("%s has the lock file:\n%s", root, lock)
			}
		}
		if got := clean(result.stdout, prefix); !slices.Equal(got, want) {
			e.t.Fatalf("%q have clean plans by %q, want %q\n%s\n%s", roots, got, want, result.stdout, result.stderr)
		}
	}
	for _, env := range []string{"staging", "prod"} {
		check(e.does("make plan ENV="+env), "", "infra/network", "infra/cluster")
	}
	units := e.does("terragrunt run --all --working-dir live plan")
	for _, unit := range []string{"dns", "app"} {
		check(units, unit+`\].*`, "live/"+unit)
	}
}

// moves plays the steps that follow migrate, which write no state.
func (e *exampleEstate) moves(rehearsed string, moved ...string) {
	e.t.Helper()
	before := e.store.history()
	e.plays(movingPage, "tofuw rehearse", rehearsed)
	e.plays(movingPage, "TF_CLI_ARGS_init")
	e.commit()
	e.plansAreClean(moved...)
	if after := e.store.history(); after != before {
		e.t.Errorf("the move sent %s", strings.TrimPrefix(after, before))
	}
}

func TestTheManualMovesAnEstateAndTakesItBack(t *testing.T) {
	t.Parallel()
	e := newExampleEstate(t)
	e.plays(movingPage, "shim -terraform")
	e.plays("switching.md", "TG_TF_PATH")
	e.plansAreClean()

	e.plays(movingPage, "tofuw status")
	e.moves("6 same", "infra/network", "live/dns")
	e.plays(movingPage, "tofuw migrate\n")
	e.moves("3 same. Left out 2 roots", "infra/network", "infra/cluster", "live/dns", "live/app")
	e.apply()
	for _, key := range []string{"network/staging", "network/prod", "env:/staging/cluster", "env:/prod/cluster"} {
		if state := string(e.store.object("/bucket/" + key)); !strings.Contains(state, lockfile.OpenTofuHost) {
			t.Fatalf("%s has nothing to go back from: %s", key, state)
		}
	}

	e.plays(movingPage, "hand_back()")
	e.plays(movingPage, "for env in")
	e.plays(movingPage, "git checkout")
	e.plays(movingPage, "TF_CLI_ARGS_init")
	e.plansAreClean("infra/cluster", "live/dns", "live/app")

	// The other two kinds of root go back together, so step 3 needs other paths than those printed.
	e.plays(movingPage, "for workspace in")
	e.plays(movingPage, "hand_back terragrunt")
	e.commit()
	e.does(`git checkout before-the-move -- infra/cluster/.terraform.lock.hcl live/dns/.terraform.lock.hcl
		git rm '*.opentofu-version'
		tofuw migrate -to 1.11.5 -exclude infra -exclude live/dns`)
	e.plays(movingPage, "TF_CLI_ARGS_init")
	e.plansAreClean("live/app")

	for _, rest := range strings.Split(testtools.Read(t, testtools.Top(), "docs", movingPage), "```sh\n")[1:] {
		if script, _, _ := strings.Cut(rest, "```"); !slices.Contains(e.played, script) {
			t.Errorf("this example was not played:\n%s", script)
		}
	}
	for pair := range slices.Chunk(e.files, 2) {
		if got := testtools.Read(t, e.dir, pair[0]); got != pair[1] {
			t.Errorf("%s is now:\n%s", pair[0], got)
		}
	}
}
