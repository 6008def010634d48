package preflight

import (
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// expressionRules is about functions, references and operators.
var expressionRules = []*Rule{
	// Functions that a release lacks.
	function("function"),
	function("ephemeralasnull-function"),
	function("issensitive-function"),
	function("templatestring-function"),
	{ID: "convert-function", on: "call:{}", What: "the convert function", Stage: Validate, traits: lazy | tabled,
		Fix: "Use tostring, tonumber or tobool, or a release that has it.", examine: convertsByKeyword,
		edit: rewriteConvert},
	removedFunction, unknownFunction, functionInsideTry,
	{ID: "function-core-namespace", on: "call:core::", What: "the core:: prefix", Accepts: "1.7+", Terraform: "1.8+",
		Stage: Load, Fix: "Delete the prefix.", match: isNative, edit: deleteCorePrefix},
	{ID: "function-core-namespace", on: "call:core::", What: "the core:: prefix in JSON or a template file",
		Accepts: "1.7+", Terraform: "1.8+", Stage: Validate, Fix: "Delete the prefix.",
		examine: func(c *cursor) answer { return parsedOnUse(c).onlyIf(!isNative(c)) }},
	{ID: "templatefile-nested", on: "call:templatefile", What: "templatefile inside a template file", Accepts: "1.7+",
		Stage: Validate, traits: lazy,
		Fix:   "Render the inner template first and pass the result in, or use a release that allows it.",
		match: func(c *cursor) bool { return c.kind == config.TemplateFile }},

	// Provider functions.
	{ID: "provider-function", on: "call:provider::", What: "provider functions", Accepts: "1.7+", Terraform: "1.8+",
		Stage: Load, match: isNative},
	{ID: "provider-function", on: "call:provider::", What: "provider functions in JSON syntax", Accepts: "1.7+",
		Terraform: "1.8+", Stage: Validate,
		examine: func(c *cursor) answer { return parsedOnUse(c).onlyIf(c.Form == syntax.JSON) }},
	{ID: "provider-function-in-template", on: "call:provider::", What: "provider functions in a template file",
		Accepts: release.Never, Terraform: "1.8+", Stage: Validate, traits: lazy,
		Fix:   "Call it in the module, and pass the result in as a template variable.",
		match: func(c *cursor) bool { return c.kind == config.TemplateFile }},
	{ID: "builtin-provider-function", on: "call:provider::", What: "the built-in provider's {}", Accepts: "1.10+",
		Terraform: "1.8+", Stage: Plan, traits: lazy | perInstance, examine: crashesOnBuiltIn,
		when: builtInIsDeclared},
	{ID: "builtin-provider-undeclared", on: "call:provider::",
		What: "{} in a module that does not declare the provider, even inside try", Accepts: release.Never,
		Terraform: release.Always, Stage: Validate, Fix: declareBuiltIn, when: relatedIsMissing,
		examine: func(c *cursor) answer {
			return callsBuiltIn(c).uncertainIf(c.within("provider") || c.within("terraform"))
		}},
	{ID: "builtin-provider-undeclared", on: "call:provider::",
		What: "evaluating {} in a module that does not declare the provider", Accepts: release.Always, Stage: Validate,
		traits: lazy, Fix: declareBuiltIn, examine: callsBuiltIn, when: relatedIsMissing},
	{ID: "provider-function-in-parentheses", on: "call:provider::",
		What: "a provider function in a value that is wholly in parentheses", Accepts: "1.10.7+",
		Terraform: release.Always, Stage: Validate, traits: lazy, Fix: "Delete the outer parentheses.",
		match: whollyParenthesised},
	{ID: "provider-function-in-import", on: "call:provider::", What: "a provider function in an import block",
		Accepts: "1.10.10-1.10,1.11.6+", Terraform: release.Always, Stage: Plan, traits: lazy,
		Fix: "Move the call to a local value.", examine: callsInImport, when: providerIsIdle},
	{ID: "provider-function-in-dynamic", on: "call:provider::",
		What: "a provider function in a dynamic block's for_each", Accepts: "1.10.7+", Terraform: release.Always,
		Stage: Validate, traits: unsure, Fix: "Move the call to a local value.",
		match: func(c *cursor) bool {
			return len(c.blocks) > 1 && c.enclosing(0).Type == "dynamic" && c.argument.Name == "for_each"
		}},
	{ID: "provider-function-patch", on: "call:provider::", What: "provider functions in variables and outputs",
		Accepts: "1.6,1.7.2+", Terraform: release.Always, Stage: Validate, traits: unsure,
		match: func(c *cursor) bool { return c.within("variable") || c.within("output") }},
	{ID: "provider-function-patch", on: "call:provider::", What: "provider functions in called modules",
		Accepts: "1.6,1.7.4-1.7,1.8.4+", Terraform: release.Always, Stage: Validate, traits: unsure,
		when: inCalledModule},

	// References, which are checked whether or not they are evaluated.
	reference("terraform-applying", "terraform.applying", "1.11+", "1.10+", ""),
	reference("tofu-applying", "tofu.applying", "1.11+", release.Never, "Write terraform.applying, which needs 1.11 too."),
	reference("tofu-object", "tofu.workspace", "1.9+", release.Never, "Write terraform.workspace."),

	// Values that a function or operator came to accept.
	{ID: "element-negative-index", on: "call:element", What: "a negative index in element", Accepts: "1.10+",
		Terraform: "1.10+", Stage: Validate, traits: lazy,
		Fix: "Count from the length: element(list, length(list) - 1).",
		examine: func(c *cursor) answer {
			index, _ := syntax.Number(c.operand(1))
			return c.ifKnown(c.operand(0)).onlyIf(index < 0)
		}},
	{ID: "contains-null", on: "call:contains", What: "looking for null with contains", Accepts: "1.13+",
		Terraform: "1.16+", Stage: Validate, traits: lazy, Fix: "Write anytrue([for item in list : item == null]).",
		examine: func(c *cursor) answer { return c.ifKnown(c.operand(0)).onlyIf(syntax.IsNull(c.operand(1))) }},
	{ID: "nonsensitive-plain-value", on: "call:nonsensitive", What: "nonsensitive on a value that is not sensitive",
		Accepts: "1.7+", Terraform: "1.7+", Stage: Validate, traits: lazy, Fix: "Delete the call.",
		match: func(c *cursor) bool {
			_, constant := syntax.Constant(c.operand(0))
			return constant
		}},
	{ID: "cidrsubnets-wide-ipv6", on: "call:cidrsubnets",
		What: "extending a prefix by more than 32 bits in cidrsubnets", Accepts: "1.13+", Stage: Validate,
		traits: lazy, Fix: "Extend it in two steps.", examine: extendsWidely},
	{ID: "merge-null-object", on: "call:merge", What: "merge of a null object alone, which {} is by default",
		Accepts: "1.13+", Terraform: "1.16+", Stage: Plan, traits: lazy | unsure,
		Fix: "Add an empty object as a second argument.", when: relatedHas(config.DefaultsToNull | config.ObjectTyped),
		examine: func(c *cursor) answer {
			return naming(symbolOf(c.operand(0), "var.")).
				onlyIf(len(c.call.Args) == 1 && c.match.Condition.Reach == config.Evaluated)
		}},
	{ID: "issensitive-unknown-count", on: "call:issensitive",
		What: "count or for_each decided by issensitive of a value that is unknown until apply", Accepts: "1.7-1.10",
		Stage: Plan, traits: lazy | unsure, Fix: "Decide by a value that is known while planning.",
		match: countsByResource},
	{ID: "logical-short-circuit", on: "op:logical", What: "guarding against a null {} with && or ||",
		Accepts: shortCircuits, Terraform: "1.12+", Stage: Plan, traits: lazy | unsure,
		Fix: "Use a conditional: both operands are always evaluated before 1.10.", examine: guardsNull,
		when: relatedHas(config.DefaultsToNull)},
	{ID: "base64gzip-result", on: "call:base64gzip", Effect: Changed, Accepts: "1.13+", traits: unprompted,
		What:  "base64gzip gives other bytes from 1.13 than before it and on Terraform, which can replace resources",
		Fix:   "Read the next plan for replacements; ignore_changes can prevent them.",
		match: func(c *cursor) bool { return c.kind != config.TestFile },
		when: func(sc scope, m config.Match) certainty {
			return certainIf(sc.Role != config.Root || !strings.HasPrefix(m.Condition.Owner, "output."), absent)
		}},
}

const declareBuiltIn = `Add terraform = { source = "terraform.io/builtin/terraform" } to this module's required_providers.`

// functionInsideTry replaces a rule whose construct is inside try or can, which hide the error.
var functionInsideTry = &Rule{ID: "function-inside-try", Effect: Differs, Accepts: release.Never,
	What: "OpenTofu {release} cannot evaluate this call to {}, so try or can quietly takes the fallback",
	Fix:  "Unless the fallback is what you want, replace the call or use a release that has the function."}

// addInsideTry reports a refusal that try or can would swallow as a difference.
func (sc scope) addInsideTry(u use) {
	if u.rule == unknownFunction {
		return // Every program takes the fallback, so nothing differs.
	}
	if support, listed := u.rule.support(u.subject); listed && !u.rule.is(unsure) && !sc.disabled(u.rule) {
		u.rule, u.accepts, u.readers, u.edits = functionInsideTry, support.Accepts.Set(), sc.view.ReadBy, nil
		sc.collect(u)
	}
}

func function(id string) *Rule {
	return &Rule{ID: id, on: "call:{}", What: "the {} function", Stage: Validate, traits: lazy | tabled}
}

func reference(id, symbol string, accepts, terraform release.Spec, fix string) *Rule {
	root, _, _ := strings.Cut(symbol, ".")
	return &Rule{ID: id, on: "ref:" + root, What: symbol, Accepts: accepts, Terraform: terraform, Stage: Validate, Fix: fix,
		examine: func(c *cursor) answer { return parsedOnUse(c).onlyIf(c.match.Subject == symbol) }}
}
