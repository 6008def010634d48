package preflight

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPortable(t *testing.T) {
	declares := func(constraint string) string { return "terraform {\n  required_version = \"" + constraint + "\"\n}\n" }
	const (
		crossReference = "variable \"a\" {\n  validation {\n    condition     = var.a != var.b\n" +
			"    error_message = \"Same.\"\n  }\n}\n"
		neverDestroyed = "resource \"a_b\" \"c\" {\n  lifecycle {\n    destroy = false\n  }\n}\n"
		child          = "module \"m\" {\n  source = \"./m\"\n}\n"
	)
	for name, test := range map[string]struct {
		files, want []string
	}{
		"a floor that is too low for both": {
			[]string{"versions.tf", declares(">= 1.3"), "main.tf", crossReference},
			[]string{
				"warning: This module declares >= 1.3, but needs Terraform 1.9 for main.tf:3",
				"warning: This module declares >= 1.3, but needs OpenTofu 1.9 for main.tf:3",
			},
		},
		"a floor that is enough": {[]string{"versions.tf", declares(">= 1.9"), "main.tf", crossReference}, nil},
		"no floor":               {[]string{"main.tf", crossReference}, nil},
		"an ignored floor": {[]string{
			"versions.tf", "# tofuw:ignore required-version-too-low\n" + declares(">= 1.3"), "main.tf", crossReference,
		}, nil},
		"the tools gained it at different versions": {
			[]string{"versions.tf", declares(">= 1.7"), "main.tf", "output \"a\" {\n  value = templatestring(local.a, {})\n}\n"},
			[]string{"warning: This module declares >= 1.7, but needs Terraform 1.9 for main.tf:2"},
		},
		"OpenTofu has a floor of its own": {
			[]string{
				"versions.tf", declares(">= 1.10"), "versions.tofu", declares(">= 1.11"),
				"main.tf", "variable \"a\" {\n  ephemeral = true\n}\n",
			}, nil,
		},
		"what is older than OpenTofu": {
			[]string{
				"versions.tf", declares(">= 1.0"),
				"main.tf", "variable \"a\" {\n  nullable = false\n  type     = object({ a = optional(string) })\n}\n",
			},
			[]string{"warning: This module declares >= 1.0, but needs Terraform 1.3 for main.tf:3"},
		},
		"terraform_data": {
			[]string{"versions.tf", declares(">= 1.3"), "main.tf", "resource \"terraform_data\" \"a\" {}\n"},
			[]string{"warning: This module declares >= 1.3, but needs Terraform 1.4 for terraform_data.a"},
		},
		"a called module needs it": {
			[]string{"versions.tf", declares(">= 1.4"), "main.tf", child, "m/main.tf", "check \"a\" {}\n"},
			[]string{"warning: This module declares >= 1.4, but needs Terraform 1.5 for m/main.tf:1"},
		},
		"a called module declares it": {[]string{
			"versions.tf", declares(">= 1.3"), "main.tf", child, "m/main.tf", declares(">= 1.9") + crossReference,
		}, nil},
		"only the tests need it": {
			[]string{
				"versions.tf", declares(">= 1.3"), "setup/main.tf", crossReference,
				"tests/a.tftest.hcl",
				"mock_provider \"a\" {}\nrun \"a\" {\n  variables {\n    a = strcontains(\"a\", \"b\")\n  }\n" +
					"  module {\n    source = \"./setup\"\n  }\n}\n",
			},
			nil,
		},
		"new in 1.16": {
			[]string{"main.tf", neverDestroyed},
			[]string{"warning: Terraform 1.15 does not support destroy in a resource's lifecycle, though 1.16 does"},
		},
		"new in 1.16, and declared": {[]string{"versions.tf", declares(">= 1.16"), "main.tf", neverDestroyed}, nil},
		"in no Terraform": {
			[]string{"main.tf", "provider \"a\" {\n  for_each = var.a\n}\n"},
			[]string{"error: Terraform does not support for_each on a provider"},
		},
	} {
		analysis := analyseFiles(t, test.files...)
		var got []string
		for _, f := range analysis.Portable() {
			got = append(got, f.Severity.String()+": "+
				strings.ReplaceAll(f.Title, filepath.ToSlash(analysis.config[0].Root().Dir)+"/", ""))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
