//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/dev/testregistry"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/release"
	"tofuw/lockfile"
	"tofuw/preflight"
)

type published = testregistry.Provider

// supply is a user, and every kind of place that providers come from.
// The CLI configuration selects only the two registries until told otherwise.
type supply struct {
	*user
	testregistry.Registries
	// private is a third registry, a network mirror and an OCI mirror.
	private *testregistry.Registry
	home    string
}

func newSupply(t *testing.T) *supply {
	s := &supply{user: newUser(t), Registries: testregistry.Start(t)}
	var certificate string
	s.private, certificate = testregistry.NewTLS(t)
	s.home = filepath.Dir(s.dir)
	s.set("TF_CLI_CONFIG_FILE="+s.Config, "SSL_CERT_FILE="+certificate, "TOFUW_VERSION=1.11.5")
	return s
}

func (s *supply) set(variables ...string) { s.user = s.with(variables...) }

func (s *supply) write(files ...string) { testtools.Write(s.t, s.dir, files...) }

// installs writes a provider_installation block. In a method, DIR, NETWORK and OCI stand for the argument that locates that mirror.
func (s *supply) installs(methods ...string) {
	testtools.Must(s.t, os.MkdirAll(s.mirror(), 0o755))
	s.Configure("provider_installation {\n" +
		strings.NewReplacer("DIR", `path = "`+s.mirror()+"\"\n", "NETWORK", `url = "`+s.private.URL+"/mirror/\"\n",
			"OCI", `repository_template = "`+s.private.Host+
				"/${namespace}/${type}\"\ninclude = [\"registry.opentofu.org/*/*\"]\n").Replace(strings.Join(methods, "\n")) + "\n}\n")
}

func (s *supply) mirror() string { return filepath.Join(s.home, "mirror") }

func requiresProvider(source, versions string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    null = { source = %q, version = %q }\n  }\n}\n",
		source, cmp.Or(versions, ">= 0.1.0"))
}

// locks writes a lock entry. Each kind of hash is "h1" or "zh", for this platform, or either with "@plan9_arm".
func (s *supply) locks(dir, host string, p published, kinds ...string) {
	var hashes []string
	for _, kind := range kinds {
		kind, platform, _ := strings.Cut(kind, "@")
		h1, zh := s.private.Hashes(p, cmp.Or(platform, release.Host().String()))
		hashes = append(hashes, fmt.Sprintf("%q", map[string]string{"h1": h1, "zh": zh}[kind]))
	}
	list := ""
	if hashes != nil {
		list = "  hashes = [" + strings.Join(hashes, ", ") + "]\n"
	}
	s.write(filepath.Join(dir, lockfile.Name), fmt.Sprintf("provider %q {\n  version = %q\n%s}\n", host+"/"+p.Source, p.Version, list))
}

var everyHash = []string{"h1", "zh", "zh@plan9_arm"}

type providerRow struct {
	Dir, Verdict string
	RunsOn       []string `json:"runs_on"`
	Findings     []struct{ Rule, Severity, Message, Fix string }
}

// reported is the rules about providers that the root has findings of, and all their words.
func (r providerRow) reported() (rules, words string) {
	for _, f := range r.Findings {
		if preflight.IsAboutProviders(f.Rule) {
			rules = strings.TrimSpace(rules + " " + strings.TrimPrefix(f.Rule, "provider-"))
			words = fmt.Sprintln(words, f.Severity, f.Message, f.Fix)
		}
	}
	return rules, words
}

func (s *supply) status(flags ...string) []providerRow {
	s.t.Helper()
	var status struct{ Roots []providerRow }
	testtools.Must(s.t, json.Unmarshal([]byte(s.run(append([]string{"status", "-json"}, flags...)...).exits(0).stdout), &status))
	return status.Roots
}

// besideInit checks that a real init through tofuw succeeds exactly if tofuw has reported nothing. It returns what was reported.
func (s *supply) besideInit(version string) (rules, words string) {
	s.t.Helper()
	bin := s.t.TempDir()
	if _, found := testtools.Find("tofu-" + version); !found && version == "1.12.6" {
		testtools.Skip(s.t, "the lookups beside a real 1.12 (put tofu-1.12.6 in .tools/bin)")
	}
	testtools.Must(s.t, os.Symlink(testtools.Need(s.t, "tofu-"+version), filepath.Join(bin, "tofu")))
	s.set("TOFUW_VERSION="+version, "PATH="+bin+":/usr/bin:/bin")
	rules, words = s.status("-fetch")[0].reported()
	for _, request := range slices.Concat(s.OpenTofu.Requests(), s.Terraform.Requests(), s.private.Requests()) {
		if strings.HasSuffix(request.Path, ".zip") || strings.Contains(request.Path, "/blobs/") {
			s.t.Errorf("tofuw downloaded %s", request.Path)
		}
	}
	if again, _ := s.status()[0].reported(); again != rules && rules != "unchecked" {
		s.t.Errorf("%q was remembered as %q", rules, again)
	}
	init := s.with("TOFUW_OFFLINE=1").run("init", "-no-color")
	cause := map[string]string{
		"missing":         "Failed to query|Failed to resolve",
		"version-missing": "no longer available|no available releases", "lock-outdated": "does not match configured",
		"platform-missing": "does not have a package|not compatible|Incompatible",
		"signature":        "signature|signed", "hashes": "any of the checksums",
	}[rules]
	if (init.code == 0) != (rules == "") && rules != "hashes-unknown" ||
		!regexp.MustCompile(cause).MatchString(strings.Join(strings.Fields(init.stderr), " ")) {
		s.t.Errorf("on %s, tofuw reports %q, and init exits %d\n%s%s%s", version, rules, init.code, words, init.stdout, init.stderr)
	}
	return rules, words
}

var realReleases = []string{"1.9.1", "1.11.5", "1.12.6"}

func TestRealInitFailsWhereALookupSaysSo(t *testing.T) {
	t.Parallel()
	one := published{Source: "acme/null", Version: "1.0.0"}
	vary := func(change func(*published)) published {
		p := one
		change(&p)
		return p
	}
	at := func(version string) published { return vary(func(p *published) { p.Version = version }) }
	keyed := func(key testregistry.Key) published { return vary(func(p *published) { p.Key = key }) }
	rebuilt, elsewhere := vary(func(p *published) { p.Build = "other" }), vary(func(p *published) { p.Platforms = []string{"plan9_arm"} })
	has := func(s *supply, providers ...published) {
		for _, p := range providers {
			s.OpenTofu.Provider(p)
		}
	}
	lockedByTerraform := func(s *supply, kinds ...string) { s.locks(".", lockfile.TerraformHost, one, kinds...) }
	private := func(s *supply, p published) {
		s.write("main.tf", requiresProvider(s.private.Host+"/acme/null", ""))
		s.private.Provider(p)
	}
	cached := func(s *supply) {
		s.private.InDirectory(s.mirror(), one, false)
		s.set("TF_PLUGIN_CACHE_DIR=" + s.mirror())
	}
	// Unless a case says otherwise, the root needs any version of acme/null.
	for i, c := range []struct {
		name, want, says, only string
		setUp                  func(*supply)
	}{
		{"sound", "", "", "", func(s *supply) { has(s, one); lockedByTerraform(s, everyHash...) }},
		{"absent", "missing", `source = "registry.terraform.io/acme/null"`, "", func(*supply) {}},
		{"spelled out", "", "", "", func(s *supply) {
			s.Terraform.Provider(one)
			s.write("main.tf", requiresProvider("Registry.Terraform.io/ACME/null", ""))
			lockedByTerraform(s, everyHash...)
		}},
		{"version", "version-missing", "are 0.9.0 and 1.2.0", "", func(s *supply) {
			has(s, at("0.8.0"), at("0.9.0"), at("1.2.0"), at("2.0.0"))
			lockedByTerraform(s)
		}},
		{"upgrade", "", "", "", func(s *supply) { has(s, at("2.0.0")); lockedByTerraform(s); s.set("TF_CLI_ARGS_init=-upgrade") }},
		{"constraints of all modules", "version-missing", `meets ">= 0.1.0, ~> 1.1"`, "", func(s *supply) {
			has(s, one, at("1.1.0-rc1"), at("2.0.0"))
			s.write("call.tf", `module "m" { source = "./m" }`, "m/main.tf", requiresProvider("acme/null", "~> 1.1"))
		}},
		{"override", "", "", "", func(s *supply) {
			has(s, one)
			s.write("main.tf", requiresProvider("other/null", "9.0.0"), "override.tf", requiresProvider("acme/null", ""))
		}},
		{"version in a provider block", "version-missing", "is 1.0.0", "", func(s *supply) {
			has(s, one)
			s.write("p.tf", `provider "null" { version = "2.0.0" }`)
		}},
		{"outdated lock", "lock-outdated", "1.0.0", "", func(s *supply) {
			has(s, one, at("2.0.0"))
			lockedByTerraform(s)
			s.write("main.tf", requiresProvider("acme/null", "> 1.5"))
		}},
		{"implied", "missing", "hashicorp/null", "", func(s *supply) {
			has(s, one)
			s.write("call.tf", `module "m" { source = "./m" }`, "m/main.tf", `resource "null_resource" "a" {}`)
		}},
		{"in a remote module", "version-missing", "is 1.0.0", "", func(s *supply) {
			has(s, one)
			s.OpenTofu.Module("acme/shed/any", "1.0.0", "main.tf", requiresProvider("acme/null", "> 1.0"))
			s.write("call.tf", `module "m" { source = "acme/shed/any" }`)
		}},
		{"implied by an import", "missing", "hashicorp/other", "", func(s *supply) {
			has(s, one)
			s.write("i.tf", "import {\n  to = other_thing.a\n  id = \"a\"\n}")
		}},
		{"implied by a check", "missing", "hashicorp/other", "", func(s *supply) {
			has(s, one)
			s.write("c.tf", "check \"c\" {\n  data \"other_thing\" \"a\" {}\n  assert {\n"+
				"    condition = data.other_thing.a.ok\n    error_message = \"no\"\n  }\n}")
		}},
		{"implied by a test", "missing", "hashicorp/other", "", func(s *supply) {
			has(s, one)
			s.write("a.tftest.hcl", `provider "other" {}`)
		}},
		{"not implied", "", "", "", func(s *supply) {
			has(s, one)
			s.write("main.tf", strings.Replace(requiresProvider("acme/null", ""), "null =", "mine =", 1),
				"a.tf", "resource \"other_thing\" \"a\" { provider = mine }\n"+plainResource+`data "terraform_remote_state" "a" {}`,
				"b.tf.json", `{"resource": {"another_thing": {"b": {"provider": "mine"}}}}`)
		}},
		{"platform", "platform-missing", "is 0.5.0", "", func(s *supply) { has(s, at("0.5.0"), elsewhere) }},
		{"protocol", "platform-missing", "protocol", "", func(s *supply) { has(s, vary(func(p *published) { p.Protocol = "4.0" })) }},
		{"stranger's key", "signature", "does not verify", "", func(s *supply) { has(s, keyed(testregistry.StrangersKey)) }},
		{"no key", "", "", "", func(s *supply) { has(s, keyed(testregistry.NoKey)) }},
		{"no key, enforced", "signature", "no key", "", func(s *supply) {
			has(s, keyed(testregistry.NoKey))
			s.set("OPENTOFU_ENFORCE_GPG_VALIDATION=true")
		}},
		{"no key, elsewhere", "signature", "no key", "", func(s *supply) { private(s, keyed(testregistry.NoKey)) }},
		{"expired key", "", "", "", func(s *supply) { has(s, keyed(testregistry.ExpiredKey)) }},
		{"expired key, enforced", "signature", "expired", "", func(s *supply) {
			has(s, keyed(testregistry.ExpiredKey))
			s.set("OPENTOFU_ENFORCE_GPG_EXPIRATION=true")
		}},
		{"other bytes", "hashes", "providers lock acme/null", "", func(s *supply) {
			has(s, rebuilt)
			lockedByTerraform(s, everyHash...)
		}},
		{"other bytes of HashiCorp's", "", "", "", func(s *supply) {
			has(s, published{Source: "hashicorp/null", Version: "1.0.0", Build: "other"})
			s.write("main.tf", `resource "null_resource" "a" {}`)
			s.locks(".", lockfile.TerraformHost, published{Source: "hashicorp/null", Version: "1.0.0"}, everyHash...)
		}},
		{"another platform's hash", "hashes", "", "", func(s *supply) { has(s, one); lockedByTerraform(s, "zh@plan9_arm") }},
		{"only h1", "hashes-unknown", "note", "", func(s *supply) { has(s, one); lockedByTerraform(s, "h1", "zh@plan9_arm") }},
		{"no address", "unchecked", "not a valid provider address", "", func(s *supply) {
			s.write("main.tf", requiresProvider("a/b/c/d", ""))
		}},
		{"not built in", "unchecked", "not a valid provider address", "", func(s *supply) {
			s.write("main.tf", requiresProvider("terraform.io/builtin/null", ""))
		}},
		{"no constraint", "unchecked", "not a valid version constraint", "", func(s *supply) {
			has(s, one)
			s.write("main.tf", requiresProvider("acme/null", "latest"))
		}},
		{"server fault", "unchecked", "500", "", func(s *supply) { has(s, one); s.OpenTofu.Fail("/download/", 500) }},
		{"lost checksums", "unchecked", "checksums", "", func(s *supply) { has(s, one); s.OpenTofu.Fail("/sums.sig", 404) }},
		{"no token", "unchecked", "no credentials", "", func(s *supply) { has(s, one); s.OpenTofu.Demand("secret") }},
		{"token in a variable", "", "", "", func(s *supply) {
			has(s, one)
			s.OpenTofu.Demand("secret")
			s.set("TF_TOKEN_registry_opentofu_org=secret")
		}},
		{"discovery, with the credentials file", "", "", "", func(s *supply) {
			private(s, one)
			s.private.Demand("secret")
			s.set("TF_CLI_CONFIG_FILE=", "XDG_CONFIG_HOME="+s.home)
			testtools.Write(s.t, s.home,
				"opentofu/credentials.tfrc.json", `{"credentials": {"`+s.private.Host+`": {"token": "secret"}}}`)
		}},
		{"credentials helper", "", "", "", func(s *supply) {
			private(s, one)
			s.private.Demand("secret")
			s.Configure(`credentials_helper "own" { args = ["secret"] }`)
			const helper = ".terraform.d/plugins/terraform-credentials-own"
			testtools.Write(s.t, s.home, helper, "#!/bin/sh\necho \"{\\\"token\\\": \\\"$1\\\"}\"")
			testtools.Must(s.t, os.Chmod(filepath.Join(s.home, helper), 0o755))
		}},
		{"no discovery", "unchecked", "service discovery", "", func(s *supply) { private(s, one); s.private.Fail("well-known", 404) }},
		{"implied directory shuts the registry out", "version-missing", "terraform.d/plugins", "", func(s *supply) {
			has(s, one)
			lockedByTerraform(s)
			s.private.InDirectory(filepath.Join(s.dir, "terraform.d", "plugins"), at("0.5.0"), false)
		}},
		{"plugin-dir", "", "", "", func(s *supply) {
			s.private.InDirectory(s.mirror(), one, true)
			s.set("TF_CLI_ARGS_init=-plugin-dir=../mirror")
		}},
		{"unpacked, other bytes", "hashes", "", "", func(s *supply) {
			s.installs("filesystem_mirror { DIR }")
			s.private.InDirectory(s.mirror(), rebuilt, false)
			lockedByTerraform(s, everyHash...)
		}},
		{"unpacked, with only zh", "", "", "", func(s *supply) {
			s.installs("filesystem_mirror { DIR }")
			s.private.InDirectory(s.mirror(), rebuilt, false)
			lockedByTerraform(s, "zh")
		}},
		{"patterns name Terraform's host", "missing", "no method", "", func(s *supply) {
			has(s, one)
			s.installs(`direct { include = ["registry.terraform.io/*/*"] }`)
		}},
		{"dev_overrides", "missing", "warning", "", func(s *supply) {
			s.installs(`dev_overrides { "acme/null" = "/" }`, "direct {}")
		}},
		{"network mirror with a token", "", "", "", func(s *supply) {
			s.private.InNetworkMirror(one)
			s.private.Demand("secret")
			s.installs("network_mirror { NETWORK }\n}\ncredentials \"" + s.private.Host + "\" {\ntoken = \"secret\"")
			lockedByTerraform(s, everyHash...)
		}},
		{"network mirror ends the search", "unchecked", "list for 1.0.0", "", func(s *supply) {
			has(s, one)
			s.installs("network_mirror { NETWORK }", "direct {}")
		}},
		{"OCI mirror with a login", "", "", "1.11.5", func(s *supply) {
			s.private.InOCIMirror(one)
			s.private.Demand("secret")
			s.installs("oci_mirror { OCI }")
			testtools.Write(s.t, s.home, ".docker/config.json", `{"auths": {"`+s.private.Host+`": {"auth": "bWU6c2VjcmV0"}}}`)
			lockedByTerraform(s, everyHash...)
		}},
		{"OCI mirror, other bytes", "hashes", "", "1.11.5", func(s *supply) {
			s.private.InOCIMirror(rebuilt)
			s.installs("oci_mirror { OCI }")
			lockedByTerraform(s, everyHash...)
		}},
		{"OCI mirror before 1.10", "missing", "1.10", "1.9.1", func(s *supply) {
			s.private.InOCIMirror(one)
			s.installs("oci_mirror { OCI }")
		}},
		{"plugin cache spares the package", "", "", "", func(s *supply) {
			has(s, keyed(testregistry.StrangersKey))
			cached(s)
			lockedByTerraform(s, everyHash...)
		}},
		{"plugin cache that may break the lock file", "", "", "", func(s *supply) {
			has(s, keyed(testregistry.StrangersKey))
			cached(s)
			s.set("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1")
		}},
		{"plugin cache before 1.12", "missing", "", "1.11.5", func(s *supply) { cached(s); lockedByTerraform(s, everyHash...) }},
		{"plugin cache from 1.12", "", "", "1.12.6", func(s *supply) { cached(s); lockedByTerraform(s, everyHash...) }},
	} {
		for j, version := range realReleases {
			if c.only != "" && c.only != version || c.only == "" && j != i%2 && !testtools.Long() {
				continue
			}
			t.Run(c.name+" on "+version, func(t *testing.T) {
				t.Parallel()
				s := newSupply(t)
				s.write("main.tf", requiresProvider("acme/null", ""))
				c.setUp(s)
				if rules, words := s.besideInit(version); rules != c.want || !strings.Contains(words, c.says) {
					t.Errorf("got %q, want %q with %q:\n%s", rules, c.want, c.says, words)
				}
			})
		}
	}
}

func TestRealInitAgreesWithLookupsInRandomSupplies(t *testing.T) {
	t.Parallel()
	seeds, releases := 20, realReleases[:2]
	if testtools.Long() {
		seeds, releases = 300, realReleases
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			// The first choice is the likeliest, so that about half of the inits succeed.
			pick := func(choices ...string) string { return choices[max(0, random.IntN(2*len(choices))-len(choices))] }
			s, version := newSupply(t), releases[seed%len(releases)]
			source, versions := pick("acme/null", "hashicorp/null"), []string{"1.0.0", "1.1.0", "2.0.0-rc1"}
			packed, cache := random.IntN(2) == 0, filepath.Join(s.home, "plugin-cache")
			builds, usesCache := []string{"", "", "other"}, random.IntN(5) == 0
			if usesCache && version == "1.12.6" {
				builds = builds[:1] // It refuses to replace other bytes in the cache, which only a download would show.
			}
			for _, publish := range []func(published){
				func(p published) { s.OpenTofu.Provider(p) }, s.private.InNetworkMirror, s.private.InOCIMirror,
				func(p published) {
					s.private.InDirectory(s.mirror(), p, packed)
				}, func(p published) { s.private.InDirectory(cache, p, false) },
			} {
				for _, v := range versions {
					p := published{Source: source, Version: v, Build: pick(builds...), Key: testregistry.Key(max(0, random.IntN(8)-4))}
					if random.IntN(8) == 0 {
						p.Platforms = []string{"plan9_arm"}
					}
					if random.IntN(5) > 0 {
						publish(p)
					}
				}
			}
			kinds := []string{
				"direct { %s }", "filesystem_mirror { DIR %s }", "network_mirror { NETWORK %s }", "oci_mirror { OCI %.0s }",
			}
			var methods []string
			for _, i := range random.Perm(len(kinds))[:random.IntN(3)] {
				methods = append(methods, fmt.Sprintf(kinds[i],
					pick("", `include = ["acme/*"]`, `exclude = ["*/*/*"]`, `exclude = ["registry.terraform.io/*/*"]`)))
			}
			if methods != nil {
				s.installs(methods...)
			}
			if usesCache {
				testtools.Must(t, os.MkdirAll(cache, 0o755))
				s.set("TF_PLUGIN_CACHE_DIR=" + cache)
			}
			own, called := pick("", "~> 1.0", "~> 1", "!= 1.1.0", "2.0.0-rc1"), pick("", "< 1.1", ">= 1.1.0")
			if host := pick(lockfile.TerraformHost, lockfile.OpenTofuHost, "", ""); host != "" {
				locked := pick(versions...)
				own, called = pick(locked, own), pick("", called)
				s.locks(".", host, published{Source: source, Version: locked},
					strings.Fields(pick("h1 zh zh@plan9_arm", "", "h1", "zh", "h1@plan9_arm zh zh@plan9_arm"))...)
			}
			s.write("main.tf", requiresProvider(source, own)+`module "m" { source = "./m" }`,
				"m/main.tf", requiresProvider(source, called))
			rules, _ := s.besideInit(version)
			t.Logf("reported: %q", rules)
		})
	}
}

func TestProviderQuestionsAreAskedOnceAndRememberedWithoutSecrets(t *testing.T) {
	t.Parallel()
	s := newSupply(t)
	sound := published{Source: "acme/null", Version: "1.0.0"}
	s.OpenTofu.Provider(sound)
	s.OpenTofu.Demand("secret")
	s.set("TF_TOKEN_registry_opentofu_org=secret")
	for i := range 20 {
		s.write(fmt.Sprint("r", i, "/main.tf"), requiresProvider("acme/null", fmt.Sprint(">= 0.", i)))
	}
	s.write("late/main.tf", requiresProvider("acme/late", ""))
	verdicts := func(want string, requests int, flags ...string) {
		t.Helper()
		rows := s.status(flags...)
		if got, made := rows[0].Verdict+" "+rows[1].Verdict, s.OpenTofu.Requests(); got != want || len(made) != requests {
			t.Errorf("status %v: got %q, want %q, after %v", flags, got, want, made)
		}
	}
	verdicts("ready ready", 0)
	verdicts("blocked ready", 5, "-fetch")
	verdicts("blocked ready", 0)
	blobs, _ := filepath.Glob(filepath.Join(s.cache, "results", "*"))
	if len(blobs) == 0 ||
		slices.ContainsFunc(blobs, func(blob string) bool { return strings.Contains(testtools.Read(t, blob), "secret") }) {
		t.Errorf("the token is in one of %v", blobs)
	}

	// An answer holds only for the configuration that led to it.
	config := s.Config
	s.set("TF_CLI_CONFIG_FILE=" + testregistry.Start(t).Config)
	verdicts("ready ready", 0)
	s.set("TF_CLI_CONFIG_FILE=" + config)
	s.OpenTofu.Provider(published{Source: "acme/late", Version: "1.0.0"})
	verdicts("ready ready", 8, "-fetch")
}

func TestAUnitsGeneratedFileDecidesWhichProviderIsLookedUp(t *testing.T) {
	t.Parallel()
	s := newSupply(t)
	unit := func(contents string) string {
		return "terraform { source = \"../module\" }\ngenerate \"v\" {\n  path = \"v.tf\"\n" +
			"  if_exists = \"overwrite\"\n  contents = " + contents + "\n}"
	}
	s.write("module/main.tf", `resource "null_resource" "a" {}`,
		"declared/terragrunt.hcl", unit("<<END\n"+requiresProvider("acme/null", "")+"END"),
		"unknown/terragrunt.hcl", unit(`run_cmd("false")`),
		"unnamed/terragrunt.hcl", unit("<<END\n"+requiresProvider(`${run_cmd("false")}`, "")+"END"))
	rows := s.status("-fetch")
	_, words := rows[0].reported()
	if !strings.Contains(words, "provider acme/null") || strings.Contains(words, "hashicorp") || len(rows[0].RunsOn) > 0 {
		t.Errorf("got %+v", rows[0])
	}
	for _, row := range rows[1:] {
		if rules, _ := row.reported(); rules != "" || row.Verdict != "unchecked" {
			t.Errorf("got %+v", row)
		}
	}
}

func TestTheLockFileOfAUnitsSourceCountsUnlessTheUnitHasOne(t *testing.T) {
	t.Parallel()
	s := newSupply(t)
	s.OpenTofu.Provider(published{Source: "acme/null", Version: "1.0.0"})
	const unit, lock = `terraform { source = "../.module" }`, "provider \"registry.terraform.io/acme/null\" {\n  version = %q\n}\n"
	s.write(".module/main.tf", requiresProvider("acme/null", ""), ".module/.terraform.lock.hcl", fmt.Sprintf(lock, "0.9.0"),
		"bare/terragrunt.hcl", unit, "locked/terragrunt.hcl", unit, "locked/.terraform.lock.hcl", fmt.Sprintf(lock, "1.0.0"))
	rows := s.status("-fetch")
	_, words := rows[0].reported()
	if rows[0].Verdict != "blocked" || !strings.Contains(words, "acme/null 0.9.0") || rows[1].Verdict == "blocked" {
		t.Errorf("got %+v", rows)
	}
}

func TestAFailedProviderLookupHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := newSupply(t)
	s.set("TOFUW_VERSION=")
	for i := range 60 {
		s.write("a/"+fmt.Sprint(i, ".tf"), fmt.Sprintf(`resource "p%d_thing" "a" {}`, i))
	}
	s.write(".opentofu-version", "1.9.1")
	s.OpenTofu.Fail("/", 503)
	row := s.status("-fetch")[0]
	rules, words := row.reported()
	if rules != "unchecked" || row.Verdict != "unchecked" || len(row.RunsOn) == 0 || !strings.Contains(words, "503") {
		t.Errorf("got %+v", row)
	}
	if requests := len(s.OpenTofu.Requests()); requests > 32 {
		t.Errorf("a failing host got %d requests", requests)
	}
	s.set("TF_CLI_CONFIG_FILE=" + os.DevNull) // The tests' dead proxy now stands for a machine with no network.
	s.run("migrate").exits(0, "lookup failed")
	s.run("pin", "-recursive", "1.11.5").exits(0)
	s.with("TOFUW_OFFLINE=1").run("resolve", "a").exits(0, "1.11.5")
}
