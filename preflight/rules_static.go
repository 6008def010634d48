package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

const (
	moduleAddress = "module.source module.version"
	sensitiveFix  = "Keep secrets out of it: pass them through the environment."
	plannedFix    = "Use a variable, or a local value made of variables: OpenTofu needs this before it has planned anything."
	notConstFix   = "Delete const = false from the variable, or use another value."
)

// staticRules is about the arguments that OpenTofu evaluates while it loads a configuration, before any resource is known:
// a backend's, a module's source and version, and a provider's for_each.
var staticRules = []*Rule{
	// Backends.
	{ID: "backend-expression", on: backendArguments, What: "a variable, local value or function in a backend's {}",
		Accepts: "1.8+", Stage: BackendSetup, traits: rootOnly,
		Fix:   "Write it out or pass it with -backend-config, or use a release that evaluates it.",
		match: func(c *cursor) bool { return isNative(c) && needsScope(c) && plannedValue(c) == "" },
		when:  unlessConfigured},
	{ID: "backend-expression", on: backendArguments, What: "a value in a backend that only a plan can know, here {}",
		Accepts: release.Never, Stage: BackendSetup, traits: rootOnly, Fix: plannedFix, examine: needsPlan,
		when: unlessConfigured},
	{ID: "backend-expression", on: backendArguments,
		What: "any mention in a backend of what only a plan can know, here {}", Accepts: "1.6-1.7",
		Terraform: release.Always, Stage: Backend, traits: rootOnly, Fix: plannedFix, examine: mentionsPlan},
	{ID: "backend-expression", on: backendArguments, Effect: Differs, Accepts: "1.8+", traits: rootOnly | danger,
		What: "OpenTofu {release} takes ${...} in a JSON backend's {} literally, " +
			"so it finds a different state than 1.8 and later do",
		Fix: "Write it out, or pass it with -backend-config.", match: interpolatesInJSON},
	{ID: "backend-expression", on: backendArguments, Effect: Changed, Accepts: "1.8+", traits: rootOnly | unprompted,
		What: "From 1.8, ${...} in a JSON backend's {} is evaluated, so it finds a different state than 1.7 and Terraform do",
		Fix:  "Check that the next plan finds the existing resources.", match: interpolatesInJSON},
	{ID: "static-sensitive", on: backendArguments, What: "a sensitive variable in a backend, here {}", Accepts: "1.8",
		Stage: Backend, traits: rootOnly, Fix: sensitiveFix, examine: interpolatesVariable,
		when: relatedHas(config.Sensitive)},
	{ID: "static-ephemeral", on: backendArguments, What: "an ephemeral variable in a backend, here {}",
		Accepts: release.Never, Stage: Backend, traits: rootOnly, Fix: sensitiveFix, examine: interpolatesVariable,
		when: relatedHas(config.Ephemeral)},
	{ID: "static-not-const", on: backendArguments, What: "a variable with const = false in a backend, here {}",
		Accepts: release.Never, Stage: Backend, traits: rootOnly, Fix: notConstFix, examine: interpolatesVariable,
		when: relatedIsNotConst},

	// Module calls.
	{ID: "module-source-expression", on: moduleAddress, What: "a variable, local value or function in a module's {}",
		Accepts: "1.8+", Terraform: "1.15+", Stage: Load, Fix: "Write it out, or use a release that evaluates it.",
		match: func(c *cursor) bool { return isNative(c) && needsScope(c) && plannedValue(c) == "" }},
	{ID: "module-source-expression", on: moduleAddress, What: "an interpolation in a module's {}, in JSON syntax",
		Accepts: "1.8+", Terraform: "1.15+", Stage: Modules, Fix: "Write it out, or use a release that evaluates it.",
		match: func(c *cursor) bool { return interpolatesInJSON(c) && plannedValue(c) == "" }},
	{ID: "module-source-expression", on: moduleAddress,
		What: "a value in a module's source or version that only a plan can know, here {}", Accepts: release.Never,
		Stage: Modules, Fix: plannedFix,
		examine: func(c *cursor) answer { return naming(plannedValue(c)).onlyIf(needsScope(c)) }},
	{ID: "module-source-expression", on: moduleAddress,
		What: "any mention in a module's source or version of what only a plan can know, here {}", Accepts: "1.6-1.7",
		Stage: Modules, Fix: plannedFix,
		examine: func(c *cursor) answer { return naming(plannedValue(c)).onlyIf(!needsScope(c)) }},
	{ID: "module-source-expression", on: moduleAddress,
		What: "a variable without const in a module's source or version, here {}", Accepts: release.Always,
		Stage: Modules, Fix: "Declare the variable with const = true.", examine: interpolatesVariable,
		when: func(sc scope, m config.Match) certainty {
			return certainIf(!sc.Traits(m.Related).Has(config.Const), absent)
		}},
	{ID: "static-sensitive", on: moduleAddress, What: "a sensitive variable in a module's source or version, here {}",
		Accepts: "1.8", Stage: Modules, Fix: sensitiveFix, examine: interpolatesVariable,
		when: relatedHas(config.Sensitive)},
	{ID: "static-sensitive", on: moduleAddress + " " + backendArguments, Effect: Differs, Accepts: "1.6-1.7,1.9+",
		Fix: sensitiveFix, What: "OpenTofu {release} writes the sensitive {} to disk in the clear",
		examine: interpolatesVariable, when: relatedHas(config.Sensitive)},
	{ID: "static-ephemeral", on: moduleAddress, What: "an ephemeral variable in a module's source or version, here {}",
		Accepts: release.Never, Stage: Modules, Fix: sensitiveFix, examine: interpolatesVariable,
		when: relatedHas(config.Ephemeral)},
	{ID: "static-not-const", on: moduleAddress,
		What: "a variable with const = false in a module's source or version, here {}", Accepts: release.Never,
		Stage: Modules, Fix: notConstFix, examine: interpolatesVariable, when: relatedIsNotConst},

	// Providers.
	{ID: "provider-for-each", on: "provider.for_each",
		What: "a value in a provider's for_each that only a plan can know, here {}", Accepts: release.Never,
		Stage: Modules, Fix: plannedFix, examine: func(c *cursor) answer { return naming(plannedValue(c)) }},

	notConst,
}

var notConst = &Rule{on: "variable.const", examine: func(c *cursor) answer {
	return naming("var." + syntax.Label(c.top())).onlyIf(syntax.Is(c.expr, false))
}}

func relatedIsNotConst(sc scope, m config.Match) certainty {
	return certainIf(sc.view.hasClue(notConst, sc.Folder, m.Related), absent)
}

func interpolatesInJSON(c *cursor) bool { return c.Form == syntax.JSON && needsScope(c) }

// plannedValue names the first thing that an argument refers to and that is not known while a
// configuration loads, or returns "".
// From 1.8 OpenTofu checks the references first, so a branch that is not taken counts too.
func plannedValue(c *cursor) string {
	if c.expr == nil {
		return ""
	}
	for _, reference := range syntax.References(c.expr) {
		if !slices.Contains([]string{"var", "local", "path", "terraform", "tofu", "key_provider"}, reference.Prefix(1)) &&
			len(reference.Names) > 1 {
			return strings.Join(reference.Names, ".")
		}
	}
	for _, part := range templateParts(c.expr) {
		if call, ok := syntax.Bare(part).(*hclsyntax.FunctionCallExpr); ok && strings.HasPrefix(call.Name, "provider::") {
			return call.Name
		}
	}
	return ""
}

// needsPlan matches a backend argument that 1.6 and 1.7 fail on as well.
// Its related name is the argument's, as unlessConfigured expects.
func needsPlan(c *cursor) answer {
	return naming(plannedValue(c)).relatedTo(c.match.Subject).onlyIf(isNative(c) && needsScope(c))
}

// mentionsPlan matches an argument that 1.6 and 1.7 accept: they read JSON as plain text, and skip an unused branch.
func mentionsPlan(c *cursor) answer {
	return naming(plannedValue(c)).onlyIf(!isNative(c) || !needsScope(c))
}

// unlessConfigured allows for -backend-config, which replaces an argument before 1.6 and 1.7 evaluate it.
// An earlier init may have been given it too, but what that saved may as well be the expression's value.
func unlessConfigured(sc scope, m config.Match) certainty {
	name := m.Subject
	if m.Related != "" {
		name = m.Related
	} else if given, _ := sc.view.Backend.Given(name); given.Known {
		return absent
	}
	effective, _ := sc.view.Backend.Effective(name)
	return certainIf(!effective.Known && !sc.view.Backend.Partial, possible)
}
