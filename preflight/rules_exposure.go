package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/syntax"
)

// exposureRules finds the constructs that the exposure column of bugs.tsv names. Each row is a clue, and What is its name.
// Rows that share a name are alternatives.
var exposureRules = []*Rule{
	{What: "an ephemeral block", on: "ephemeral", examine: opensAtOnce, when: isSurelyPlanned},
	{What: "an ephemeral block of a mocked provider", on: "ephemeral", examine: opensEphemeral, when: providerIsMocked},
	{What: "a write-only argument of a mocked provider", on: "resource.**", when: providerIsMocked,
		examine: func(c *cursor) answer { return setsWriteOnly(c).relatedTo(providerOfType(syntax.Label(c.top()))) }},
	{What: "ignore_changes on a mocked resource", on: "resource.lifecycle.ignore_changes", when: providerIsMocked,
		examine: func(c *cursor) answer { return naming(providerOfType(syntax.Label(c.top()))) }},
	{What: "ignore_changes on a block of a mocked resource", on: "resource.lifecycle.ignore_changes",
		when:    providerIsMocked,
		examine: func(c *cursor) answer { return naming(providerOfType(syntax.Label(c.top()))).onlyIf(ignoresBlock(c)) }},
	mockedProvider,
	{What: "a refresh-only test run", on: "test:run.plan_options.mode",
		match: func(c *cursor) bool { return c.expr != nil && c.keyword() == "refresh-only" }},
	{What: "a variable in a module source of a module that a test runs", on: moduleAddress,
		examine: mentionsVariable, when: isRunByTest},
	{What: "a deprecated output", on: "output.deprecated", traits: rootOnly},
	{What: "a test", on: "test:run"},
	{What: "an override in one instance of a module", on: resourceOverrides("target"),
		match: func(c *cursor) bool { return targetsInstance(c) && syntax.AddressOf(c.expr).Prefix(1) == "module" }},
	{What: "a module that a test applies after the root", on: "test:run.module.source",
		examine: appliesAfterRoot, when: sourceCreatesResource},
	{What: "a provider function in an assertion", on: "test:call:provider::", match: inAssertion},
	{What: "an assertion on a module without resources", on: "test:ref:module",
		examine: assertsAfterApply, when: calleeIsNotInState},
	{What: "an assertion on a variable whose type has defaults", on: "test:ref:var",
		examine: assertsOnGivenVariable, when: typeHasDefault},
	typeWithDefault,
	{What: "an argument with two deprecated outputs", on: "resource.* data.* module.* output.value locals.*",
		examine: readsTwoOutputs, when: twoAreDeprecated},

	{What: validatesInstance, on: "variable.validation.condition", examine: picksInstance, when: mayHaveNoInstance},
	{What: validatesInstance, on: "module.*", examine: passesInstance, when: calleeValidatesInstance},
	localWithInstance,

	{What: "a variable in an import block's for_each", on: "import.for_each", traits: rootOnly, examine: isVariable},
	{What: "a reference in the id of an import into a module", on: "import.id", traits: rootOnly,
		match: func(c *cursor) bool {
			return needsScope(c) && syntax.AddressOf(syntax.Argument(c.top(), "to")).Prefix(1) == "module"
		}},
	{What: "an import block whose provider is not named after the resource type", on: "import.provider", traits: rootOnly,
		match: func(c *cursor) bool {
			target := withinModule(syntax.AddressOf(syntax.Argument(c.top(), "to")).Names)
			return c.expr != nil && len(target) > 0 && providerOfType(target[0]) != providerName(c.expr)
		}},
	{What: "an import block", on: "import.to", traits: rootOnly},
	{What: "an import block in JSON", on: "import.to", match: func(c *cursor) bool { return c.Form == syntax.JSON }},
	{What: "a move to the type of another provider", on: "moved", examine: movesAcrossProviders},
	{What: "enabled on a resource", on: "resource.lifecycle.enabled",
		match: func(c *cursor) bool { return !syntax.Is(c.expr, true) }},
	{What: "replace_triggered_by on an attribute of another type", on: "resource.lifecycle.replace_triggered_by",
		match: triggersOnOtherType},
	{What: "depends_on between resources that differ in create_before_destroy", on: "resource.depends_on",
		examine: createsFirstAndWaits, when: waitsForOrdinaryResource},
	createsFirst,
	{What: "a Windows connection", on: inConnections("target_platform"),
		match: func(c *cursor) bool { return c.isText("windows") }},
	{What: "a provisioner argument that may be null",
		on:      "resource.provisioner[local-exec].command resource.provisioner[file].destination",
		examine: func(c *cursor) answer { return nullable(c.expr) }, when: isNullByDefault},

	{What: "a sensitive value", on: "variable.sensitive call:sensitive",
		match: func(c *cursor) bool { return c.call != nil || syntax.Is(c.expr, true) }},
	{What: "null in format", on: "call:format call:formatlist", traits: lazy, match: formatsNull},
	{What: "sensitive variables in templatestring", on: "call:templatestring", traits: lazy,
		examine: rendersWholeValue, when: isSensitive},
	{What: "a sensitive path in templatefile", on: "call:templatefile", traits: lazy,
		examine: buildsPath, when: anyIsSensitive},
	{What: "a provider function in a called module's validation", on: "call:provider::", when: isUnknownToRoot,
		examine: func(c *cursor) answer { return naming(c.provider()).onlyIf(c.within("variable")) }},
	{What: "plantimestamp in a comparison of times", on: "call:timecmp", traits: lazy,
		match: func(c *cursor) bool { return slices.ContainsFunc(c.call.Args, isPlanTimestamp) }},

	{What: "a HashiCorp provider whose source names registry.terraform.io", on: requiredProviders,
		examine: func(c *cursor) answer {
			source := namesTerraformRegistry(c)
			return source.onlyIf(strings.HasPrefix(source.subject, "hashicorp/"))
		}},
	{What: "a helm or kubernetes provider that is configured from resources",
		on:    "provider[helm].kubernetes provider[helm].kubernetes.host provider[kubernetes].host",
		match: func(c *cursor) bool { return plannedValue(c) != "" && !strings.HasPrefix(plannedValue(c), "data.") }},
	{What: "a github.com module source with a slash in its ref", on: "module.source", match: func(c *cursor) bool {
		_, ref, _ := strings.Cut(c.text(), "ref=")
		return c.startsWith("github.com/") && strings.Contains(strings.Split(ref, "//")[0], "/")
	}},
	{What: "a module's pre-release version that starts with v", on: "module.version", match: func(c *cursor) bool {
		version := strings.TrimLeft(c.text(), "= ")
		return strings.HasPrefix(version, "v") && strings.Contains(version, "-")
	}},
	{What: "a variable or local value in the backend", on: backendArguments, traits: rootOnly,
		match: func(c *cursor) bool { return c.expr != nil && len(syntax.References(c.expr)) > 0 }},
	{What: "an Authorization header in the http backend", on: "terraform.backend[http].headers", traits: rootOnly,
		match: func(c *cursor) bool { return slices.ContainsFunc(syntax.Items(c.expr), isAuthorization) }},
	{What: "encryption of the state", on: "terraform.encryption.state", traits: rootOnly},
	{What: "a fallback for the state's encryption", on: "terraform.encryption.state.fallback", traits: rootOnly},
	{What: "a metadata alias that is another key provider's address", on: keyProvider + ".encrypted_metadata_alias",
		traits: rootOnly, match: aliasesOtherKeyProvider},
	{What: "a key that comes from outside the files", on: keyProvider, traits: rootOnly, match: func(c *cursor) bool {
		block := c.enclosing(0)
		passphrase := syntax.Argument(block, "passphrase")
		return c.expr == nil && (syntax.Label(block) != "pbkdf2" || passphrase != nil && syntax.NeedsScope(passphrase))
	}},
	{What: "an index in a key provider's argument", on: keyProvider + ".*", traits: rootOnly,
		match: func(c *cursor) bool {
			return c.expr != nil && slices.ContainsFunc(c.expr.Variables(), isShortAndIndexed)
		}},
	{What: "the aws_kms key provider", on: keyProvider + "[aws_kms]", traits: rootOnly},
	{What: "a chain without ${...} in JSON", on: keyProvider + "[pbkdf2].chain", traits: rootOnly,
		match: func(c *cursor) bool {
			bare := c.expr == syntax.Bare(c.expr) && syntax.AddressOf(c.expr).Prefix(1) == "key_provider"
			return c.Form == syntax.JSON && (bare || c.startsWith("key_provider."))
		}},
}

var (
	// mockedProvider finds the providers that a test mocks.
	mockedProvider = &Rule{What: "a mocked provider", on: "test:mock_provider", examine: relateToLabel}
	// createsFirst finds the resources that have create_before_destroy.
	createsFirst = &Rule{on: "resource.lifecycle.create_before_destroy", examine: func(c *cursor) answer {
		return naming(config.InstancesOf(c.top())).onlyIf(syntax.Is(c.expr, true))
	}}
)

// providerOfType returns "aws" for aws_vpc.
func providerOfType(resourceType string) string {
	name, _, _ := strings.Cut(resourceType, "_")
	return name
}

// opensEphemeral matches an ephemeral block that is not switched off. Its related name is the provider's.
func opensEphemeral(c *cursor) answer {
	block := c.top()
	count, counted := syntax.Number(syntax.Argument(block, "count"))
	items, written := syntax.Length(syntax.Argument(block, "for_each"))
	off := counted && count == 0 || written && items == 0 || syntax.Is(syntax.Argument(block, "lifecycle", "enabled"), false)
	return found(c.expr == nil && !off).about(config.InstancesOf(block)).relatedTo(providerOfType(syntax.Label(block)))
}

// opensAtOnce is certain only if the block waits for no value or dependency, since it is not opened until then.
func opensAtOnce(c *cursor) answer {
	waits := len(c.top().Body.Blocks) > 0
	for _, argument := range c.top().Body.Attributes {
		_, constant := syntax.Constant(argument.Expr)
		waits = waits || argument.Name == "depends_on" || !constant && symbolOf(argument.Expr, "var.") == ""
	}
	return opensEphemeral(c).uncertainIf(waits)
}

// isSurelyPlanned is certain only in the root module, since a call can make a whole module wait.
func isSurelyPlanned(sc scope, m config.Match) certainty {
	if sc.ForTests {
		return absent
	}
	return certainIf(sc.Role == config.Root && hasInstance(sc.Folder, m.Subject) && !sc.HasOverrides(), possible)
}

func providerIsMocked(sc scope, m config.Match) certainty {
	if slices.ContainsFunc(sc.view.cluesOf(mockedProvider), func(mock clue) bool { return mock.Related == m.Related }) {
		return possible // A run may use another configuration of the provider.
	}
	return absent
}

// mentionsVariable is certain unless the variable may be in a branch that is not taken.
func mentionsVariable(c *cursor) answer {
	return found(keyedByVariable(c)).uncertainIf(interpolatesVariable(c).certainty == absent)
}

// isRunByTest reports whether a run block names this very module. Those that it calls get their variables as usual.
func isRunByTest(sc scope, _ config.Match) certainty {
	return certainIf(sc.Role == config.Tested, absent)
}

// readsTwoOutputs matches a list or object with several module outputs, and lists those as its related name.
func readsTwoOutputs(c *cursor) answer {
	if n, _ := syntax.Length(c.expr); n < 2 {
		return answer{}
	}
	var outputs []string
	for _, reference := range syntax.References(c.expr) {
		if output, isOutput := strings.CutPrefix(reference.Prefix(3), "module."); isOutput {
			outputs = append(outputs, output)
		}
	}
	return found(len(outputs) > 1).relatedTo(strings.Join(outputs, " "))
}

func twoAreDeprecated(sc scope, m config.Match) certainty {
	deprecated := 0
	for name := range strings.FieldsSeq(m.Related) {
		if call, output, _ := strings.Cut(name, "."); sc.view.hasClue(deprecatedOutput, sc.Callees[call], output) {
			deprecated++
		}
	}
	return certainIf(deprecated > 1, absent)
}

// movesAcrossProviders leaves out terraform_data,
// which takes the state of a null_resource whatever it is told of the provider.
func movesAcrossProviders(c *cursor) answer {
	move := movesAcrossTypes(c)
	from, to, _ := strings.Cut(move.subject, " to ")
	return move.onlyIf(providerOfType(from) != providerOfType(to) && to != "terraform_data")
}

// triggersOnOtherType leaves out id, which nearly every type has.
func triggersOnOtherType(c *cursor) bool {
	return slices.ContainsFunc(listItems(c.expr), func(item hclsyntax.Expression) bool {
		names := syntax.AddressOf(item).Names
		return len(names) > 2 && names[0] != syntax.Label(c.top()) && names[2] != "id"
	})
}

// createsFirstAndWaits matches depends_on in a resource with create_before_destroy.
// Its related name lists the resources that it depends on.
func createsFirstAndWaits(c *cursor) answer {
	if !syntax.Is(syntax.Argument(c.top(), "lifecycle", "create_before_destroy"), true) {
		return answer{}
	}
	var awaited []string
	for _, item := range listItems(c.expr) {
		if address := syntax.AddressOf(item); strings.Contains(address.Prefix(1), "_") {
			awaited = append(awaited, address.Prefix(2))
		}
	}
	return found(len(awaited) > 0).relatedTo(strings.Join(awaited, " "))
}

// waitsForOrdinaryResource matches the bug's condition:
// the cycle needs a resource without create_before_destroy between two that have it.
func waitsForOrdinaryResource(sc scope, m config.Match) certainty {
	inModule := 0
	for _, seen := range sc.view.cluesOf(createsFirst) {
		if seen.module == sc.Module {
			inModule++
		}
	}
	ordinary := slices.ContainsFunc(strings.Fields(m.Related), func(name string) bool {
		return !sc.view.hasClue(createsFirst, sc.Folder, name)
	})
	return certainIf(ordinary && inModule > 1, absent)
}

// nullable matches the keyword null, and a variable, which becomes the related name.
func nullable(expr hclsyntax.Expression) answer {
	variable := symbolOf(expr, "var.")
	return found(syntax.IsNull(expr) || variable != "").relatedTo(variable)
}

func isNullByDefault(sc scope, m config.Match) certainty {
	return certainIf(m.Related == "" || sc.Traits(m.Related).Has(config.DefaultsToNull), absent)
}

// formatsNull matches only the keyword. The bug is in a null that has no type, and most variables have one.
func formatsNull(c *cursor) bool { return slices.ContainsFunc(c.call.Args, syntax.IsNull) }

// rendersWholeValue matches template variables that are one call of sensitive, or one reference.
// The reference becomes the related name.
func rendersWholeValue(c *cursor) answer {
	symbol := syntax.Symbol(c.operand(1))
	return found(syntax.Calls(c.operand(1), "sensitive") || symbol != "").relatedTo(symbol)
}

func isSensitive(sc scope, m config.Match) certainty {
	return certainIf(m.Related == "" || sc.Traits(m.Related).Has(config.Sensitive), absent)
}

func isPlanTimestamp(expr hclsyntax.Expression) bool { return syntax.Calls(expr, "plantimestamp") }

// buildsPath is related to the declarations that a call's first argument is joined from.
func buildsPath(c *cursor) answer {
	var symbols []string
	for _, part := range templateParts(c.operand(0)) {
		if symbol := syntax.Symbol(part); symbol != "" && !strings.HasPrefix(symbol, "path.") {
			symbols = append(symbols, symbol)
		}
	}
	return found(len(symbols) > 0).relatedTo(strings.Join(symbols, " "))
}

func anyIsSensitive(sc scope, m config.Match) certainty {
	sensitive := func(symbol string) bool { return sc.Traits(symbol).Has(config.Sensitive) }
	return certainIf(slices.ContainsFunc(strings.Fields(m.Related), sensitive), absent)
}

func isAuthorization(header hclsyntax.ObjectConsItem) bool {
	name, _ := syntax.Text(header.KeyExpr)
	return strings.EqualFold(name, "authorization")
}

func aliasesOtherKeyProvider(c *cursor) bool {
	return slices.ContainsFunc(syntax.Blocks(c.enclosing(1).Body, "key_provider"), func(other *hclsyntax.Block) bool {
		return other != c.enclosing(0) && c.isText("key_provider."+strings.Join(other.Labels, "."))
	})
}

// isShortAndIndexed follows the bug: a reference of three steps was taken for key_provider.TYPE.NAME, which has no index.
func isShortAndIndexed(reference hcl.Traversal) bool {
	return len(reference) == 3 && slices.ContainsFunc(reference, func(step hcl.Traverser) bool {
		_, indexed := step.(hcl.TraverseIndex)
		return indexed
	})
}

// ignoresBlock reports whether ignore_changes names one of the resource's nested blocks.
func ignoresBlock(c *cursor) bool {
	return slices.ContainsFunc(listItems(c.expr), func(item hclsyntax.Expression) bool {
		name := syntax.AddressOf(item).Prefix(1)
		return slices.ContainsFunc(c.top().Body.Blocks, func(block *hclsyntax.Block) bool {
			return block.Type == name || block.Type == "dynamic" && syntax.Label(block) == name
		})
	})
}

func isUnknownToRoot(sc scope, m config.Match) certainty {
	return certainIf(sc.Role == config.Child && sc.view.Root().Lacks("required_providers."+m.Related), absent)
}
