package project

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"tofuw/internal/catalog"
	"tofuw/internal/cmdline"
	"tofuw/internal/dev/testtools"
	"tofuw/internal/environ"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/internal/settings"
	"tofuw/preflight"
)

// enter moves to a new directory that has the files.
func enter(t *testing.T, files ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "") // The catalog would take a tofu from there.
	testtools.Write(t, ".", files...)
}

// treeFor returns an offline tree in which the line's first words, such as A=b, are the only variables, and the rest of the line.
func treeFor(t *testing.T, line string) (*Tree, cmdline.Call) {
	t.Helper()
	words := strings.Fields(line)
	command := slices.IndexFunc(words, func(word string) bool { return word[0] < 'A' || word[0] > 'Z' })
	variables := environ.Variables(words[:command])
	s, err := settings.Read(variables.Get)
	testtools.Must(t, err)
	s.CacheDir, s.Offline = variables.Get("TOFUW_CACHE_DIR"), true
	return NewTree(catalog.New(s, catalog.Unobserved{}),
		".", Environment{Variables: variables}), cmdline.Parse(words[command:], variables.Get)
}

func decide(t *testing.T, line string) Decision {
	t.Helper()
	tree, call := treeFor(t, line)
	d, err := tree.Open(call).Decide()
	testtools.Must(t, err)
	return d
}

// example is a directory and a command. The command "check" stands for Check. An init fails if FAILS is set.
type example struct {
	line  string
	files []string
}

func (e example) findings(t *testing.T, disabled string) []finding.Finding {
	t.Helper()
	enter(t, append([]string{"main.tf", `resource "null_resource" "a" {}`}, e.files...)...)
	line := "TOFUW_DISABLE=" + disabled + " " + e.line
	if tree, call := treeFor(t, line); call.Command == "check" {
		tree.FetchShortfall = tree.getenv("SHORTFALL")
		root, err := tree.OpenDir(".")
		testtools.Must(t, err)
		return root.Check(Question{}).Findings
	}
	d := decide(t, line)
	handover := d.Handover()
	findings := slices.Concat(d.Findings, handover.Findings)
	if handover.AsChild {
		findings = append(findings, handover.Aftermath(Outcome{Failed: d.Root.Variables().Get("FAILS") != ""}).Findings...)
	}
	return findings
}

func rules(findings []finding.Finding) (ids string) {
	for _, f := range findings {
		ids += f.Severity.String() + " " + f.Rule + ";"
	}
	return ids
}

const (
	lockedNull     = "provider \"registry.terraform.io/hashicorp/null\" {\n  version = \"3.2.0\"\n}\n"
	s3Backend      = "terraform {\n  backend \"s3\" {}\n}\n"
	lockName       = ".terraform.lock.hcl"
	stateName      = "terraform.tfstate"
	nullCopy       = "provider \"registry.opentofu.org/hashicorp/null\" {\n  version = \"3.2.0\"\n}\n"
	terraformsNull = ".terraform/providers/registry.terraform.io/hashicorp/null/3.2.0/x"

	skipDestroyState = `{"resources": [{"type": "a", "name": "b", "instances": [{"skip_destroy": true}]}]}`
	ephemeralState   = `{"check_results": [{"config_addr": "ephemeral.a.b"}]}`
	terraformsState  = `{"resources": [{"provider": "provider[\"registry.terraform.io/hashicorp/null\"]"}]}`
)

func TestEverySetupRowFiresAndCanBeDisabled(t *testing.T) {
	locked := []string{lockName, lockedNull}
	examples := map[*preflight.Rule]example{
		preflight.LockedVersionDropped:  {"plan", locked},
		preflight.LockedVersionCopied:   {"init", locked},
		preflight.LockedVersionUpgraded: {"init -upgrade", locked},
		preflight.LockedVersionReadOnly: {"init -lockfile=readonly", locked},
		preflight.LockedVersionRivalled: {"init",
			[]string{lockName, lockedNull + `provider "registry.opentofu.org/hashicorp/null" { version = "3.3.0" }`}},
		preflight.CopiedEntryFailed: {"FAILS=1 init", locked},
		preflight.PlatformsLost: {"init",
			[]string{lockName, strings.Replace(lockedNull, "}", "hashes = [\"h1:a\", \"h1:b\"]\n}", 1)}},
		preflight.InitMissing:               {"plan", []string{lockName, nullCopy, terraformsNull, ""}},
		preflight.StateNamesTerraform:       {"show", []string{stateName, terraformsState}},
		preflight.StateUnparsable:           {"TOFUW_VERSION=1.10.10 plan", []string{stateName, ephemeralState}},
		preflight.SkipDestroyInState:        {"TOFUW_VERSION=1.11.5 refresh", []string{stateName, skipDestroyState}},
		preflight.StateUnchecked:            {"TOFUW_VERSION=1.11.5 apply", []string{"backend.tf", s3Backend}},
		preflight.EncryptionVariableIgnored: {"TOFUW_VERSION=1.6.3 TF_ENCRYPTION={} apply", nil},
		preflight.EncryptionFileSkipped: {"TOFUW_VERSION=1.7.10 apply",
			[]string{"keys.tofu", "terraform {\n  encryption {}\n}\n"}},
		preflight.SavedBackendUnreadable: {"plan",
			[]string{
				"backend.tf", s3Backend,
				".terraform/terraform.tfstate", `{"backend": {"type": "s3", "config": {"endpoints": {"sso": null}}}}`,
			}},
		preflight.ProviderMirrorHost: {"init -plugin-dir=plugins",
			[]string{"plugins/registry.terraform.io/hashicorp/null/1.0.0/linux_amd64/program", ""}},
		preflight.WrongEngine:    {"init", []string{".terraform-version", "1.9.8"}},
		preflight.PinIgnored:     {"init", []string{".opentofu-version", "1.9.1", ".tool-versions", "opentofu 1.11.5"}},
		preflight.PinUnfollowed:  {"init", []string{"terragrunt.hcl", `terraform_version_constraint = run_cmd("false")`}},
		preflight.PinNotAllowed:  {"TOFUW_REQUIRE=>1.10 check", []string{".opentofu-version", "1.9.1"}},
		preflight.ReleaseGuessed: {"check", nil},
		preflight.UnitRefuses: {"check",
			[]string{".opentofu-version", "1.9.1", "terragrunt.hcl", `terraform_version_constraint = "> 1.10"`}},
		preflight.UnitAdmitsNoRelease: {"check", []string{"terragrunt.hcl", `terraform_version_constraint = "= 1.15.5"`}},

		preflight.LegacyProviderInState: {"init", []string{stateName, `{"resources": [{"provider": "provider.null"}]}`}},
		preflight.ValidationClosesWayBack: {"init",
			[]string{".terraform-version", "1.3.9", "a.tf", "variable \"a\" {\n  validation {}\n}\n"}},
		preflight.RemoteStateUnreadable: {"init",
			[]string{".terraform-version", "1.3.9", "a.tf", `data "terraform_remote_state" "a" {}`}},
		preflight.S3Checksum: {"AWS_S3_ENDPOINT=127.0.0.1:1 init",
			[]string{".terraform-version", "1.5.7", "backend.tf", "terraform {\n  backend \"s3\" {}\n}\n"}},
	}
	maps.Copy(examples, unreadExamples)
	for _, rule := range preflight.Rules {
		if rule.Effect != preflight.Setup || preflight.IsAboutProviders(rule.ID) {
			continue
		}
		t.Run(rule.ID, func(t *testing.T) {
			e, found := examples[rule]
			if !found {
				t.Fatal("the row has no example")
			}
			opening, _, _ := strings.Cut(rule.What, "{")
			fired := func(f finding.Finding) bool {
				// Rows that share their words differ in their fix.
				return f.Rule == rule.ID && strings.HasPrefix(f.Title, opening) &&
					(f.Fix == rule.Fix || rule.ID != preflight.LockedVersionDropped.ID)
			}
			if findings := e.findings(t, ""); !slices.ContainsFunc(findings, fired) {
				t.Errorf("it does not fire: %+v", findings)
			}
			if slices.ContainsFunc(e.findings(t, rule.ID), fired) {
				t.Error("it fires although it is disabled")
			}
		})
	}
}

func TestOnlyAFileOfTheSameNameStandsInForSkippedEncryption(t *testing.T) {
	const block = "terraform {\n  encryption {}\n}\n"
	for skipped, want := range map[string]bool{"keys.tofu": false, "keys_override.tofu": true} {
		findings := example{"TOFUW_VERSION=1.7.10 apply", []string{"keys.tf", block, skipped, block}}.findings(t, "")
		got := slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Rule == preflight.EncryptionFileSkipped.ID })
		if got != want {
			t.Errorf("%s: stopped is %t", skipped, got)
		}
	}
}

// TestADecisionLeavesItsRootAsItWas asks a root in two orders. Its last init names no known release,
// which a choice ignores and the state check must not.
func TestADecisionLeavesItsRootAsItWas(t *testing.T) {
	enter(t, "main.tf", s3Backend, ".opentofu-version", "1.11.5", ".terraform/"+lastInitFile, "1.19.0\n")
	choose := func(root *Root) {
		if d, err := root.Decide(); err != nil || d.Stop != nil || !d.Previous.IsZero() {
			t.Errorf("the last init counts in the choice: %+v, %v", d, err)
		}
	}
	stateCheck := func(root *Root) {
		if (Decision{Root: root, Choice: exactly(root.Pins.Pin.Exact)}).Handover().Stop == nil {
			t.Error("the last init does not count in the state check")
		}
	}
	for _, order := range [][]func(*Root){{choose, stateCheck}, {stateCheck, choose}} {
		tree, call := treeFor(t, "apply")
		root := tree.Open(call)
		for _, ask := range order {
			ask(root)
		}
	}
}

// TestFirstDayRowsKeepQuiet has the near misses of the rows about a directory that Terraform or a later release has run.
func TestFirstDayRowsKeepQuiet(t *testing.T) {
	const old, localBackend = "TOFUW_VERSION=1.10.10 ", "terraform {\n  backend \"local\" {}\n}\n"
	installed := ".terraform/providers/registry.opentofu.org/hashicorp/null/3.2.0/" + release.Host().String() + "/x"
	for _, c := range []struct {
		rule *preflight.Rule
		example
	}{
		{preflight.InitMissing, example{"init", []string{lockName, nullCopy, terraformsNull, ""}}},
		{preflight.InitMissing, example{"plan", []string{lockName, nullCopy, terraformsNull, "", installed, ""}}},
		{preflight.InitMissing, example{"state list", []string{lockName, lockedNull, terraformsNull, ""}}},
		{preflight.StateNamesTerraform, example{"TOFUW_VERSION=1.9.1 show", []string{stateName, terraformsState}}},
		{preflight.StateNamesTerraform, example{"show saved", []string{stateName, terraformsState}}},
		{preflight.StateNamesTerraform, example{"show", []string{stateName, terraformsState, lockName, lockedNull}}},
		{preflight.StateNamesTerraform, example{"plan", []string{stateName, terraformsState}}},
		{preflight.StateUnparsable, example{"TOFUW_VERSION=1.11.0 plan", []string{stateName, ephemeralState}}},
		{preflight.StateUnparsable, example{"TOFUW_DEFAULT_VERSION=1.10.10 plan", []string{stateName, ephemeralState}}},
		{preflight.StateUnparsable, example{old + "validate", []string{stateName, ephemeralState}}},
		{preflight.StateUnparsable, example{old + "plan -state=other", []string{stateName, ephemeralState}}},
		{preflight.StateUnparsable, example{old + "TF_WORKSPACE=blue plan", []string{stateName, ephemeralState}}},
		{preflight.StateUnparsable,
			example{old + "init -reconfigure", []string{stateName, ephemeralState, "backend.tf", localBackend}}},
		{preflight.CopiedEntryFailed, example{"FAILS=1 init", []string{lockName, lockedNull, installed, ""}}},
		{preflight.CopiedEntryFailed, example{"FAILS=1 init -upgrade", []string{lockName, lockedNull}}},
		{preflight.CopiedEntryFailed,
			example{"FAILS=1 init", []string{lockName, lockedNull + strings.Replace(nullCopy, "3.2", "3.3", 1)}}},
		{preflight.PlatformsLost,
			example{"init", []string{lockName, strings.Replace(lockedNull, "}", "hashes = [\"h1:a\", \"zh:b\"]\n}", 1)}}},
	} {
		if got := rules(c.findings(t, "")); strings.Contains(got, c.rule.ID) {
			t.Errorf("%s with %q gives %s", c.line, c.files, got)
		}
	}
}

func TestACheckSeesTheStateOfEveryWorkspace(t *testing.T) {
	got := rules(example{
		"TOFUW_VERSION=1.10.10 check",
		[]string{"terraform.tfstate.d/a/" + stateName, skipDestroyState, "terraform.tfstate.d/b/" + stateName, ephemeralState},
	}.findings(t, ""))
	if !strings.Contains(got, "error skip-destroy;") || !strings.Contains(got, "error state-ephemeral;") {
		t.Errorf("got %s", got)
	}
}
