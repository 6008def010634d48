package preflight

import (
	"slices"
	"strings"
	"testing"

	"tofuw/internal/finding"
)

// TestExposuresWithoutACase covers rows that were confirmed by single runs. Each has one edit that ends the exposure.
func TestExposuresWithoutACase(t *testing.T) {
	const (
		ephemeral = "ephemeral \"random_password\" \"p\" {\n  length = 9\n}\n"
		laterRun  = "run \"root\" {}\nrun \"later\" {\n  module {\n    source = \"./later\"\n  }\n}\n"
	)
	terraform := func(body string) string { return "terraform {\n" + body + "\n}\n" }
	for _, c := range []struct {
		rule, version, exposing, harmless string
		files                             []string
	}{
		{"cloud-state-unsaved", "1.11.1", ephemeral, "",
			[]string{"main.tf", ephemeral + terraform("cloud {\n  hostname = \"a\"\n}")}},
		{"http-authorization-dropped", "1.7.1", "Authorization", "Accept",
			[]string{"main.tf", terraform("backend \"http\" {\n  headers = { Authorization = \"a\" }\n}")}},
		{"module-prerelease-prefix", "1.8.11", "v1.0.0", "1.0.0",
			[]string{"main.tf", "module \"m\" {\n  source = \"a/b/c\"\n  version = \"= v1.0.0-beta\"\n}\n"}},
		{"encryption-change-unapplied", "1.8.3", "http", "local",
			[]string{"main.tf", terraform("backend \"http\" {}\nencryption {\n  state {\n    fallback {}\n  }\n}")}},
		{"encryption-remote-state", "1.9.4", "pbkdf2.own", "pbkdf2.theirs",
			[]string{"main.tf", terraform("encryption {\n  key_provider \"pbkdf2\" \"own\" {}\n" +
				"  key_provider \"pbkdf2\" \"remote\" {\n    encrypted_metadata_alias = \"key_provider.pbkdf2.own\"\n  }\n}")}},
		{"test-teardown-order", "1.6.3", "resource", "data",
			[]string{"main.tf", "", "main.tftest.hcl", laterRun, "later/main.tf", "resource \"local_file\" \"a\" {}\n"}},
		{"test-mock-ignore-changes", "1.11.2", "[disk]", "[tags]",
			[]string{"main.tftest.hcl", "mock_provider \"aws\" {}\nrun \"a\" {}\n", "main.tf",
				"resource \"aws_instance\" \"a\" {\n  disk {}\n  lifecycle {\n    ignore_changes = [disk]\n  }\n}\n"}},
		{"advisory-validation", "1.8.6", "true", "false",
			[]string{"main.tf", "variable \"a\" {\n  sensitive = true\n  validation {}\n}\n"}},
		{"advisory-base64gunzip", "1.9.4", "var.a", `"a"`,
			[]string{"main.tf", "locals {\n  a = base64gunzip(var.a)\n}\n"}},
		{"advisory-script-path", "1.12.6", "${var.a}", "a",
			[]string{"main.tf", "resource \"a_b\" \"c\" {\n  connection {\n    script_path = \"/tmp/${var.a}\"\n  }\n}\n"}},
	} {
		warns := func() bool {
			return slices.ContainsFunc(analyseFiles(t, c.files...).Check(on(c.version)), func(f finding.Finding) bool {
				return f.Rule == c.rule && f.Severity == finding.Warning
			})
		}
		if !warns() {
			t.Errorf("%s does not warn", c.rule)
		}
		last := &c.files[len(c.files)-1]
		*last = strings.Replace(*last, c.exposing, c.harmless, 1)
		if warns() {
			t.Errorf("%s warns of %s", c.rule, *last)
		}
	}
}
