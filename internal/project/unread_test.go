package project

import (
	"fmt"
	"os"

	"tofuw/preflight"
)

// answered is a call of a registry's module, and the store's answer about it.
func answered(answer string) example {
	return example{"TOFUW_CACHE_DIR=CACHE check", []string{
		"a.tf", "module \"a\" {\n  source = \"acme/shed/any\"\n  version = \"1.0.0\"\n}",
		fmt.Sprintf("CACHE/modules/%d/answers/9936d483a556484a66e2715a312224e9", os.Geteuid()), answer,
	}}
}

var unreadExamples = map[*preflight.Rule]example{
	preflight.ModuleNotFetched:    {"check", []string{"a.tf", `module "a" { source = "a/b/c" }`}},
	preflight.ModuleFetchFailed:   answered(`{"failure": "no route"}`),
	preflight.ModuleNotInRegistry: answered(`{"failure": "no such module", "absent": true}`),
	preflight.ModuleCycle:         {"check", []string{"a.tf", `module "a" { source = "./" }`}},
	preflight.ModuleMissing:       {"check", []string{"a.tf", `module "a" { source = "./a" }`}},
	preflight.ModuleSourceUnknown: {"check", []string{"a.tf", "variable \"a\" {}\nmodule \"a\" { source = var.a }"}},
	preflight.GeneratedUnknown: {"check",
		[]string{"terragrunt.hcl", "generate \"a\" {\n  path = \"a.tf\"\n  if_exists = \"skip\"\n  contents = run_cmd(\"false\")\n}"}},
	preflight.UnitUnchecked:       {"check", []string{"terragrunt.hcl", `terraform { source = run_cmd("false") }`}},
	preflight.VersionNotAvailable: {"check", []string{".opentofu-version", "1.99"}},
	preflight.FetchIncomplete:     {"SHORTFALL=offline check", nil},
	preflight.Unreadable:          {"check", []string{"broken.tf", "a {"}},
}
