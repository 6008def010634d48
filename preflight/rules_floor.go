package preflight

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/release"
)

// floorRules is about the oldest version that a module declares it can run on. Only Portable looks at them.
var floorRules = slices.Concat([]*Rule{lowFloor}, earlyFeatures)

var lowFloor = &Rule{ID: "required-version-too-low", Effect: Differs, Accepts: release.Always,
	What: "A module's version constraint admits a Terraform or OpenTofu that lacks something that the module uses",
	Fix:  "Raise the constraint."}

// earlyFeatures is what every OpenTofu has and Terraform 1.0 lacks, as Terraform's changelogs date it.
var earlyFeatures = []*Rule{
	{on: "moved", What: "moved blocks", Terraform: "1.1+"},
	{on: "variable.nullable", What: "nullable on a variable", Terraform: "1.1+"},
	{on: "terraform.cloud", What: "the cloud block", Terraform: "1.1+"},
	{on: "*.lifecycle.precondition *.lifecycle.postcondition output.precondition resource.lifecycle.replace_triggered_by",
		What: "{}", Terraform: "1.2+"},
	{on: "variable.type", What: "optional attributes", Terraform: "1.3+", match: hasOptionalAttribute},
	{on: "call:startswith call:endswith call:timecmp", What: "the {} function", Terraform: "1.3+", traits: lazy},
	{on: "check import", What: "{} blocks", Terraform: "1.5+"},
	{on: "call:strcontains call:plantimestamp", What: "the {} function", Terraform: "1.5+", traits: lazy},
	{on: "import.id", What: "an expression in an import's id", Terraform: "1.6+", match: needsScope},
}

const hasTerraformData release.Spec = "1.4+"

func hasOptionalAttribute(c *cursor) bool {
	return c.expr != nil && callsAny(c.expr, func(name string) bool { return name == "optional" })
}

func callsAny(expr hclsyntax.Expression, wanted func(name string) bool) (calls bool) {
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, ok := node.(*hclsyntax.FunctionCallExpr); ok && wanted(call.Name) {
			calls = true
		}
		return nil
	})
	return calls
}
