//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tofuw/internal/dev/testmirror"
	"tofuw/internal/dev/testsources"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
)

var reportFormats = []string{"text", "json", "markdown", "sarif", "github"}

func TestADeletedBranchIsAFindingInEveryFormat(t *testing.T) {
	t.Parallel()
	u, _ := newFetchingUser(t)
	repository := u.moduleRepository("main.tf", ephemeralVariable)
	git := func(args ...string) {
		u.capture(u.program("/usr/bin/git", append([]string{"-C", repository}, args...)...)).exits(0)
	}
	git("branch", "feature")
	source := "git::file://" + repository + "?ref=feature"
	testtools.Write(t, u.dir, "root/main.tf", moduleCall(source, ""),
		"unit/terragrunt.hcl", fmt.Sprintf("terraform { source = %q }", source))
	u.run("status", "-json", "-fetch").standsAt("root ready 1.11, unit ready 1.11")

	git("branch", "-D", "feature")
	u.ageModuleCache()
	u.run("status", "-json", "-fetch").standsAt("root unchecked, unit unchecked")
	for _, dir := range []string{"root", "unit"} {
		for _, format := range reportFormats {
			if report := u.run("preflight", "-format", format, dir); !strings.Contains(report.stdout, "not be fetched") {
				t.Errorf("%s in %s says nothing:\n%s", dir, format, report.stdout)
			}
		}
	}
	// The earlier copy is still checked.
	u.run("preflight", "-opentofu-version", "1.9.1", "root").exits(1, "ephemeral = true")

	git("branch", "feature")
	u.run("status", "-json", "-fetch").standsAt("root ready 1.11, unit ready 1.11")
}

func TestAMistypedSourcesSecretsAreInNoReportAndNoCacheFile(t *testing.T) {
	t.Parallel()
	// Before 1.8 a variable in a source is an error, whose excerpt quotes the source.
	const variable = "variable \"v\" { default = \"\" }\n"
	u, _ := newFetchingUser(t,
		"a/main.tf", moduleCall("git::http://bot:Qx7Zk/Qx7Zk/tail@127.0.0.1:1/r.git", ""),
		"b/main.tf", moduleCall("git::http://127.0.0.1:1/r.git?ref=v1?sshkey=Qx7Zk", ""),
		"c/main.tf", variable+moduleCall("git::http://127.0.0.1:1/r.git&sshkey=Qx7Zk//Qx7Zk${var.v}", ""),
		"d/main.tf", `module "m" { source = "git::http://bot:a"Qx7Zk@127.0.0.1:1/r.git" }`,
		"e/terragrunt.hcl", `terraform { source = "git::http://bot:Qx7Zk//Qx7Zk@127.0.0.1:1/r.git" }`,
		"f/terragrunt.hcl", `terraform { source = "tfr:///acme/shed/any?version=1.0.0?token=Qx7Zk" }`,
		"g/terragrunt.hcl", `terraform { source = "git::http:/bot:Qx7Zk@127.0.0.1:1/r.git" }`)
	u = u.with("TOFUW_LOG=debug")
	shown := u.run("status", "-json", "-fetch").exits(0, "127.0.0.1", "looks mistyped")
	said := []string{shown.stdout, shown.stderr}
	for _, format := range reportFormats {
		shown = u.run("preflight", "-recursive", "-opentofu-version", "1.7", "-format", format)
		said = append(said, shown.stdout, shown.stderr)
	}
	said = append(said, u.run("cache", "list").stdout)
	said = append(said, u.capture(u.program("/usr/bin/grep", "-rai", "qx7zk", u.cache)).stdout)
	for line := range strings.Lines(strings.Join(said, "\n")) {
		if testsources.Leaks(line) {
			t.Error(line)
		}
	}
}

// layOutAtRandom puts one package of acme/NAME in a mirror, spelled and linked in one of the ways that people do.
func layOutAtRandom(t *testing.T, random *rand.Rand, mirror, name string) string {
	// The first choice is the likeliest, so that about half of the inits succeed.
	pick := func(choices ...string) string { return choices[max(0, random.IntN(3*len(choices))-2*len(choices))] }
	here := release.Host().String()
	parts := []string{
		pick("registry.opentofu.org", "Registry.OpenTofu.org", "registry.opentofu.org:443", "registry.terraform.io"),
		pick("acme", "ACME", "Acme"), pick(name, strings.ToUpper(name)),
	}
	version := pick("1.0.0", "1.1.0", "1.0", "v1.0.0", "2.0.0-RC1", "0.0.0", "3.0.0")
	platform := pick(here, "plan9_arm", strings.ToUpper(here), here+"_v2", "linux")
	program := pick("terraform-provider-"+name+"_v1", "terraform-provider-"+name,
		"terraform-provider-"+name+"x", "bin/terraform-provider-"+name)
	staged := filepath.Join(t.TempDir(), "package")
	if random.IntN(2) == 0 {
		parts = append(parts, version, platform)
		testtools.Write(t, staged, program, "")
	} else {
		prefix := pick("terraform-provider-"+name, "Terraform-Provider-"+strings.ToUpper(name), name)
		parts = append(parts, prefix+"_"+version+"_"+platform+pick(".zip", ".ZIP", ".tgz"))
		archive := pick(string(testmirror.Zip(testmirror.Member{Name: program})), "cut short")
		testtools.Must(t, os.WriteFile(staged, []byte(archive), 0o644))
	}
	// The host and the namespace are shared with other providers, so only a later part becomes a link.
	linked := 2 + random.IntN(8)
	path := filepath.Join(mirror, filepath.Join(parts...))
	if linked < len(parts) {
		link, target := filepath.Join(mirror, filepath.Join(parts[:linked+1]...)), filepath.Join(t.TempDir(), "target")
		path = filepath.Join(target, filepath.Join(parts[linked+1:]...))
		_ = os.MkdirAll(filepath.Dir(link), 0o755)
		_ = os.Symlink(target, link) // Another package may have taken the place.
	}
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	_ = os.Rename(staged, path)
	return fmt.Sprintf("%s with %s, linked at %d", filepath.Join(parts...), program, linked)
}

func TestRealInitAgreesWithLookupsInRandomFilesystemMirrors(t *testing.T) {
	t.Parallel()
	const rootsEach = 8
	mirrors, releases, succeeded := 2, realReleases[:2], 0
	if testtools.Long() {
		mirrors, releases = 75, realReleases
	}
	for seed := range mirrors {
		random, s := rand.New(rand.NewPCG(uint64(seed), 1)), newSupply(t)
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		pattern := ""
		if seed%5 == 4 {
			pattern = pick(`include = ["ACME/*"]`, `include = ["*/p1"]`, `exclude = ["acme/P1"]`, `exclude = ["p1"]`)
		}
		s.installs("filesystem_mirror { DIR " + pattern + " }")
		layouts := make([][]string, rootsEach)
		for i := range layouts {
			name := fmt.Sprint("p", i)
			for range 1 + random.IntN(3) {
				layouts[i] = append(layouts[i], layOutAtRandom(t, random, s.mirror(), name))
			}
			s.write(name+"/main.tf", requiresProvider(pick("acme/", "AcMe/")+name, pick("", "~> 1.0")))
		}
		version := releases[seed%len(releases)]
		s.set("TOFUW_VERSION=" + version)
		for i, row := range s.status("-fetch") {
			rules, words := row.reported()
			init := s.capture(s.program(testtools.Need(t, "tofu-"+version), "-chdir="+row.Dir, "init", "-no-color"))
			if (init.code == 0) != (rules == "") {
				t.Errorf("seed %d on %s, %s %q: tofuw reports %q, and init exits %d\n%s",
					seed, version, pattern, layouts[i], words, init.code, init.stderr)
			}
			if init.code == 0 {
				succeeded++
			}
		}
	}
	t.Logf("%d roots, of which init succeeds in %d", mirrors*rootsEach, succeeded)
}

func TestAMirrorWithTheVendorsCapitalsStrandsNoProvider(t *testing.T) {
	t.Parallel()
	s := newSupply(t)
	s.installs("filesystem_mirror { DIR }")
	lay := func(host, namespace string) {
		testtools.Write(t, s.mirror(),
			filepath.Join(host, namespace, "null/1.0.0", release.Host().String(), "terraform-provider-null"), "")
	}
	s.write("main.tf", requiresProvider("DataDog/null", ""))
	lay("registry.terraform.io", "DataDog")
	s.run("status", "-json").exits(0, "provider-mirror-host")
	lay("registry.opentofu.org", "DATADOG")
	s.run("status", "-json").exits(0).lacks("provider-mirror-host")
	if rules, words := s.besideInit("1.11.5"); rules != "" {
		t.Error(words)
	}
}

func TestWithNoOpenTofuToFetchWithAnOldCopyIsNotReady(t *testing.T) {
	t.Parallel()
	u, _ := newFetchingUser(t, "local/main.tf", plainResource)
	testtools.Write(t, u.dir,
		"remote/main.tf", moduleCall("git::file://"+u.moduleRepository("main.tf", ephemeralVariable)+"?ref=v1", ""))
	u.run("status", "-json", "-fetch").standsAt("local ready 1.6, remote ready 1.11")
	u.ageModuleCache()
	u.with("PATH=/usr/bin:/bin", "TOFUW_MIRROR="+t.TempDir()).run("status", "-json", "-fetch").
		standsAt("local ready 1.6, remote unchecked").exits(0, "module-fetch-failed")
}

// ageModuleCache makes every answer two hours old.
func (u *user) ageModuleCache() {
	answers, _ := filepath.Glob(filepath.Join(u.cache, "modules", "*", "answers", "*"))
	for _, answer := range answers {
		testtools.Must(u.t, os.Chtimes(answer, time.Time{}, time.Now().Add(-2*time.Hour)))
	}
}
