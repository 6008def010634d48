//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
)

const ephemeralVariable = "variable \"t\" {\n  ephemeral = true\n  default   = \"\"\n}\n"

func moduleCall(source, version string) string {
	if version != "" {
		version = fmt.Sprintf("  version = %q\n", version)
	}
	return fmt.Sprintf("module \"shed\" {\n  source = %q\n%s}\n", source, version)
}

// newFetchingUser has a real OpenTofu on PATH, and loopback registries.
func newFetchingUser(t *testing.T, files ...string) (*user, testregistry.Registries) {
	t.Helper()
	bin, registries := t.TempDir(), testregistry.Start(t)
	testtools.Must(t, os.Symlink(testtools.Need(t, "tofu-1.11.5"), filepath.Join(bin, "tofu")))
	u := newUser(t, append(files, ".opentofu-version", "1.11.5\n")...)
	return u.with("PATH="+bin+":/usr/bin:/bin", "TF_CLI_CONFIG_FILE="+registries.Config, "CHECKPOINT_DISABLE=1"), registries
}

// moduleRepository commits files, and tags them v1.
func (u *user) moduleRepository(files ...string) string {
	dir := u.t.TempDir()
	testtools.Write(u.t, dir, files...)
	git := u.program("/bin/sh", "-c",
		"git init -q . && git add . && git -c user.name=test -c user.email=test@example.invalid commit -qm first && git tag v1")
	git.Dir = dir
	u.capture(git).exits(0)
	return dir
}

// standsAt checks each root's verdict, and the oldest line that runs it: "a ready 1.11, b unchecked".
func (o outcome) standsAt(want string) outcome {
	o.t.Helper()
	var report struct {
		Roots []struct {
			Dir, Verdict string
			RunsOn       []string `json:"runs_on"`
		}
	}
	testtools.Must(o.t, json.Unmarshal([]byte(o.stdout), &report))
	var rows []string
	for _, root := range report.Roots {
		rows = append(rows, strings.Join(append([]string{root.Dir, root.Verdict}, root.RunsOn[:min(len(root.RunsOn), 1)]...), " "))
	}
	if got := strings.Join(rows, ", "); got != want {
		o.t.Errorf("got %s, want %s\nstdout: %s\nstderr: %s", got, want, o.stdout, o.stderr)
	}
	return o
}

func TestUnreadCodeIsUncheckedUntilItIsFetched(t *testing.T) {
	t.Parallel()
	u, _ := newFetchingUser(t, "vendored/main.tf", moduleCall("./vendor/db", ""))
	repository := u.moduleRepository("main.tf", ephemeralVariable)
	testtools.Write(t, u.dir, "remote/main.tf", moduleCall("git::file://"+repository+"?ref=v1", ""),
		"unit/terragrunt.hcl", `terraform { source = "git::file://`+repository+`//.?ref=v1" }`)
	files := func() string { return u.capture(u.program("/usr/bin/find", ".")).stdout }
	before := files()

	u.run("status", "-json").standsAt("remote unchecked, unit unchecked, vendored unchecked").
		exits(0, "tofuw status -fetch", "vendored/vendor/db")
	u.with("TOFUW_DISABLE=advisory-git").run("preflight", "-strict", "-recursive").exits(0)
	u.run("status", "-json", "-fetch").standsAt("remote ready 1.11, unit ready 1.11, vendored unchecked")
	if files() != before {
		t.Error("status wrote in the tree")
	}
	// The finding names the package and the call, and quotes the stored file.
	u.run("preflight", "-opentofu-version", "1.9.1", "remote").exits(1,
		repository+"@v1/main.tf:2", "ephemeral = true", "In module.shed").lacks(u.cache)
	u.with("TOFUW_VERSION=1.9.1", "TOFUW_LOG=debug").run("-chdir=remote", "validate").exits(0, "1 modules")

	u.run("pin", "-recursive", "1.9.1")
	u.run("resolve", "remote").exits(0, "1.11.5")
	u.run("resolve", "unit").exits(0, "1.11.5")

	u.run("cache", "list").exits(0, "git::file://"+repository+" v1", "and 1 module")
	u.run("cache", "prune", "-all").exits(0, "and 1 module")
	u.run("status", "-json", "remote").standsAt("remote unchecked")
}

func TestAPackageIsFetchedOnceAndInitAgreesWithTheVerdicts(t *testing.T) {
	t.Parallel()
	u, registries := newFetchingUser(t,
		"exact/main.tf", moduleCall("acme/shed/any", "1.0.0"), "range/main.tf", moduleCall("acme/shed/any//sub", "~> 1.0"),
		"unit/terragrunt.hcl", `terraform { source = "tfr:///acme/shed/any//sub?version=1.0.0" }`,
		"lost/main.tf", moduleCall("acme/shed/any", "2.0.0"), "none/main.tf", moduleCall("acme/none/any", ""))
	inner := u.moduleRepository("main.tf", `output "n" { value = convert("1", number) }`)
	registries.OpenTofu.Module("acme/shed/any",
		"1.0.0", "main.tf", moduleCall("git::file://"+inner+"?ref=v1", ""), "sub/main.tf", ephemeralVariable)
	const want = "exact blocked 1.13, lost blocked, none blocked, range ready 1.11, unit ready 1.11"

	u.run("status", "-json", "-fetch").standsAt(want).exits(0, "convert",
		`has no version of acme/shed/any that meets \"2.0.0\"`, "has no module acme/none/any")
	downloads := slices.DeleteFunc(registries.OpenTofu.Requests(), func(r testregistry.Request) bool {
		return !strings.HasSuffix(r.Path, "/download")
	})
	if len(downloads) != 1 {
		t.Errorf("downloads: %v", downloads)
	}
	u.run("status", "-json").standsAt(want)
	u.run("preflight", "-diff", "exact").lacks("@@")
	if requests := registries.OpenTofu.Requests(); len(requests) > 0 {
		t.Errorf("without -fetch: %v", requests)
	}

	tofu := testtools.Need(t, "tofu-1.11.5")
	for root, code := range map[string]int{"exact": 1, "lost": 1, "none": 1, "range": 0} {
		u.capture(u.program("/bin/sh", "-c", `"$0" -chdir="$1" init && "$0" -chdir="$1" validate`, tofu, root)).exits(code)
	}
}

func TestARootIsReadyOnlyIfGetCanInstallItsModules(t *testing.T) {
	t.Parallel()
	u, registries := newFetchingUser(t)
	lib := t.TempDir()
	testtools.Write(t, lib, "leaf/main.tf", "", "sibling/main.tf", moduleCall("../leaf", ""),
		"home/main.tf", moduleCall("../../../own", ""),
		"deep/main.tf", moduleCall("./inner", ""), "deep/inner/main.tf", moduleCall("../../leaf", ""))
	registries.OpenTofu.Module("acme/shed/any", "1.0.0", "main.tf", moduleCall("acme/shed/any", "~> 1.0"))
	for _, c := range []struct{ name, source, verdict, says string }{
		{"escapes", lib + "/sibling", "unchecked", ".terraform/modules/leaf"},
		{"stays", lib + "//sibling", "ready", ""},
		{"returns", lib + "/home", "ready", ""},
		{"hops", lib + "/deep", "ready", ""},
		{"local", "./", "blocked", "calls itself without end"},
		{"remote", "acme/shed/any", "blocked", "calls itself without end"},
	} {
		testtools.Write(t, filepath.Join(u.dir, c.name), "main.tf", moduleCall(c.source, ""), "own/main.tf", "")
		u.run("status", "-json", "-fetch", "-exclude", "**/own", c.name).exits(0, c.says, fmt.Sprintf(`"verdict": %q`, c.verdict))
		get := u.capture(u.program(testtools.Need(t, "tofu-1.11.5"), "-chdir="+c.name, "get"))
		if (get.code == 0) != (c.verdict == "ready") {
			t.Errorf("%s is %s, but get exits %d: %s", c.name, c.verdict, get.code, get.stderr)
		}
	}
}

func TestTerraformsDownloadIsReadUntilThereIsABetterOne(t *testing.T) {
	t.Parallel()
	u, registries := newFetchingUser(t, "main.tf", moduleCall("acme/shed/any", "1.0.0"))
	registries.Terraform.Module("acme/shed/any", "1.0.0", "main.tf", `output "n" { value = convert("1", number) }`)
	u.capture(u.program(testtools.Need(t, "terraform"), "get")).exits(0)
	u.run("status", "-json").standsAt(". blocked 1.13").exits(0, "convert", "registry.terraform.io/acme/shed/any")
	u.run("migrate").exits(1, "registry.opentofu.org has no module acme/shed/any")
	registries.OpenTofu.Module("acme/shed/any", "1.0.0", "main.tf", ephemeralVariable)
	u.run("status", "-json", "-fetch").standsAt(". ready 1.11")
}

func TestAFindingInAGeneratedFileIsPlacedInItsBlockAndNotFixed(t *testing.T) {
	t.Parallel()
	const unit = "generate \"a\" {\n  path      = \"a.tf\"\n  if_exists = \"overwrite\"\n" +
		"  contents  = <<-EOF\n    output \"n\" {\n      value = convert(\"1\", number)\n    }\n  EOF\n}\n"
	u := newUser(t, ".opentofu-version", "1.12.6\n", "terragrunt.hcl", unit, "a.tf", "broken {")
	u.run("preflight", "-fix", "-unsafe-fixes").exits(1, "terragrunt.hcl:6", "convert").lacks("a.tf")
	if testtools.Read(t, u.dir, "terragrunt.hcl") != unit {
		t.Error("the unit's file was edited")
	}
}

func TestAKilledFetchLeavesNothingThatCounts(t *testing.T) {
	t.Parallel()
	started, answers := make(chan struct{}, 1), atomic.Bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if answers.Load() {
			_, _ = w.Write(testmirror.Zip(testmirror.Member{Name: "main.tf", Contents: []byte(ephemeralVariable)}))
		} else if r.Method == http.MethodGet {
			started <- struct{}{}
			<-r.Context().Done() // So the server closes only if OpenTofu has gone too.
		}
	}))
	defer server.Close()
	temp := t.TempDir()
	u, _ := newFetchingUser(t, "main.tf", moduleCall(server.URL+"/m.zip", ""))
	u = u.with("TMPDIR=" + temp)
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		fetch := u.command("status", "-fetch")
		testtools.Must(t, fetch.Start())
		<-started
		testtools.Must(t, fetch.Process.Signal(signal))
		if fetch.Wait() == nil {
			t.Errorf("it succeeds after %v", signal)
		}
		u.run("status", "-json").standsAt(". unchecked").exits(0, "module-not-fetched")
	}
	answers.Store(true)
	u.run("status", "-json", "-fetch").standsAt(". ready 1.11")
	if left, _ := filepath.Glob(filepath.Join(temp, "*", "*", "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
