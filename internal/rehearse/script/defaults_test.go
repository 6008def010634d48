//go:build unix

package script

import "testing"

// With one of these set by tofuw, the script would plan another environment than it always does.
func TestAScriptThatSetsItsArgumentsOnlyIfUnsetFindsThemUnset(t *testing.T) {
	m := newTeam(t)
	m.forwards(`export TF_CLI_ARGS_init="${TF_CLI_ARGS_init:--upgrade}"; terraform init`,
		"terraform init -input=false [TF_CLI_ARGS_init=-upgrade]")
	m.forwards(`export TF_CLI_ARGS_plan="${TF_CLI_ARGS_plan:--var-file=prod}"; terraform plan -out=saved`,
		"terraform plan -out=saved -lock=false [TF_CLI_ARGS_plan=-var-file=prod]")
	m.forwards(`export TF_CLI_ARGS="${TF_CLI_ARGS:--json}"; terraform output`, "terraform output [TF_CLI_ARGS=-json]")
}
