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
	{What: "an ephemeral block", on: "ephemeral", match: asks(opensAtOnce), when: isSurelyPlanned},
	{What: "an ephemeral block of a mocked provider", on: "ephemeral", match: asks(opensEphemeral), when: providerIsMocked},
	{What: "a write-only argument of a mocked provider", on: "resource.**", when: providerIsMocked,
		match: asks(func(s *site) answer { return setsWriteOnly(s).relatedTo(providerOfType(syntax.Label(s.top()))) })},
	{What: "ignore_changes on a mocked resource", on: "resource.lifecycle.ignore_changes", when: providerIsMocked,
		match: asks(func(s *site) answer { return naming(providerOfType(syntax.Label(s.top()))) })},
	{What: "ignore_changes on a block of a mocked resource", on: "resource.lifecycle.ignore_changes", when: providerIsMocked,
		match: asks(func(s *site) answer { return naming(providerOfType(syntax.Label(s.top()))).onlyIf(ignoresBlock(s)) })},
	mockedProvider,
	{What: "a refresh-only test run", on: "test:run.plan_options.mode",
		match: func(s *site) bool { return s.expr != nil && s.keyword() == "refresh-only" }},
	{What: "a variable in a module source of a module that a test runs", on: moduleAddress,
		match: asks(mentionsVariable), when: isRunByTest},
	{What: "a deprecated output", on: "output.deprecated", traits: rootOnly},
	{What: "a test", on: "test:run"},
	{What: "an override in one instance of a module", on: resourceOverrides("target"),
		match: func(s *site) bool { return targetsInstance(s) && syntax.AddressOf(s.expr).Prefix(1) == "module" }},
	{What: "a module that a test applies after the root", on: "test:run.module.source",
		match: asks(appliesAfterRoot), when: sourceCreatesResource},
	{What: "a provider function in an assertion", on: "test:call:provider::", match: inAssertion},
	{What: "an assertion on a module without resources", on: "test:ref:module",
		match: asks(assertsAfterApply), when: calleeIsNotInState},
	{What: "a later assertion on all instances of a module", on: "test:ref:module",
		match: asks(assertsOnAllInstances), when: hasCountOrForEach},
	{What: "an assertion on a variable whose type has defaults", on: "test:ref:var",
		match: asks(assertsOnGivenVariable), when: typeHasDefault},
	typeWithDefault,
	{What: "an argument with two deprecated outputs", on: "resource.* data.* module.* output.value locals.*",
		match: asks(readsTwoOutputs), when: twoAreDeprecated},

	{What: validatesInstance, on: "variable.validation.condition", match: asks(picksInstance), when: mayHaveNoInstance},
	{What: validatesInstance, on: "module.*", match: asks(passesInstance), when: calleeValidatesInstance},
	localWithInstance,

	{What: "a variable in an import block's for_each", on: "import.for_each", traits: rootOnly, match: asks(isVariable)},
	{What: "a reference in the id of an import into a module", on: "import.id", traits: rootOnly,
		match: func(s *site) bool {
			return needsScope(s) && syntax.AddressOf(syntax.Argument(s.top(), "to")).Prefix(1) == "module"
		}},
	{What: "an import block whose provider is not named after the resource type", on: "import.provider", traits: rootOnly,
		match: func(s *site) bool {
			target := withinModule(syntax.AddressOf(syntax.Argument(s.top(), "to")).Names)
			return s.expr != nil && len(target) > 0 && providerOfType(target[0]) != providerName(s.expr)
		}},
	{What: "an import block", on: "import.to", traits: rootOnly},
	{What: "an import block in JSON", on: "import.to", match: func(s *site) bool { return s.Form == syntax.JSON }},
	{What: "a move to the type of another provider", on: "moved", match: asks(movesAcrossProviders)},
	{What: "enabled on a resource", on: "resource.lifecycle.enabled",
		match: func(s *site) bool { return !syntax.Is(s.expr, true) }},
	{What: "replace_triggered_by on an attribute of another type", on: "resource.lifecycle.replace_triggered_by",
		match: triggersOnOtherType},
	{What: "depends_on between resources that differ in create_before_destroy", on: "resource.depends_on",
		match: asks(createsFirstAndWaits), when: waitsForOrdinaryResource},
	createsFirst,
	{What: "a Windows connection", on: inConnections("target_platform"), match: func(s *site) bool { return s.isText("windows") }},
	{What: "a provisioner argument that may be null",
		on:    "resource.provisioner[local-exec].command resource.provisioner[file].destination",
		match: asks(func(s *site) answer { return nullable(s.expr) }), when: isNullByDefault},

	{What: "a sensitive value", on: "variable.sensitive call:sensitive",
		match: func(s *site) bool { return s.call != nil || syntax.Is(s.expr, true) }},
	{What: "null in format", on: "call:format call:formatlist", traits: lazy, match: formatsNull},
	{What: "sensitive variables in templatestring", on: "call:templatestring", traits: lazy,
		match: asks(rendersWholeValue), when: isSensitive},
	{What: "a sensitive path in templatefile", on: "call:templatefile", traits: lazy,
		match: asks(buildsPath), when: anyIsSensitive},
	{What: "a provider function in a called module's validation", on: "call:provider::", when: isUnknownToRoot,
		match: asks(func(s *site) answer { return naming(s.provider()).onlyIf(s.within("variable")) })},
	{What: "plantimestamp in a comparison of times", on: "call:timecmp", traits: lazy,
		match: func(s *site) bool { return slices.ContainsFunc(s.call.Args, isPlanTimestamp) }},

	{What: "a HashiCorp provider whose source names registry.terraform.io", on: requiredProviders,
		match: asks(func(s *site) answer {
			source := namesTerraformRegistry(s)
			return source.onlyIf(strings.HasPrefix(source.subject, "hashicorp/"))
		})},
	{What: "a helm or kubernetes provider that is configured from resources",
		on:    "provider[helm].kubernetes provider[helm].kubernetes.host provider[kubernetes].host",
		match: func(s *site) bool { return plannedValue(s) != "" && !strings.HasPrefix(plannedValue(s), "data.") }},
	{What: "a github.com module source with a slash in its ref", on: "module.source", match: func(s *site) bool {
		_, ref, _ := strings.Cut(s.text(), "ref=")
		return s.startsWith("github.com/") && strings.Contains(strings.Split(ref, "//")[0], "/")
	}},
	{What: "a module's pre-release version that starts with v", on: "module.version", match: func(s *site) bool {
		version := strings.TrimLeft(s.text(), "= ")
		return strings.HasPrefix(version, "v") && strings.Contains(version, "-")
	}},
	{What: "a variable or local value in the backend", on: backendArguments, traits: rootOnly,
		match: func(s *site) bool { return s.expr != nil && len(syntax.References(s.expr)) > 0 }},
	{What: "an Authorization header in the http backend", on: "terraform.backend[http].headers", traits: rootOnly,
		match: func(s *site) bool { return slices.ContainsFunc(syntax.Items(s.expr), isAuthorization) }},
	{What: "encryption of the state", on: "terraform.encryption.state", traits: rootOnly},
	{What: "a fallback for the state's encryption", on: "terraform.encryption.state.fallback", traits: rootOnly},
	{What: "a metadata alias that is another key provider's address", on: keyProvider + ".encrypted_metadata_alias",
		traits: rootOnly, match: aliasesOtherKeyProvider},
	{What: "a key that comes from outside the files", on: keyProvider, traits: rootOnly, match: func(s *site) bool {
		block := s.enclosing(0)
		passphrase := syntax.Argument(block, "passphrase")
		return s.expr == nil && (syntax.Label(block) != "pbkdf2" || passphrase != nil && syntax.NeedsScope(passphrase))
	}},
	{What: "an index in a key provider's argument", on: keyProvider + ".*", traits: rootOnly,
		match: func(s *site) bool { return s.expr != nil && slices.ContainsFunc(s.expr.Variables(), isShortAndIndexed) }},
	{What: "the aws_kms key provider", on: keyProvider + "[aws_kms]", traits: rootOnly},
	{What: "a chain without ${...} in JSON", on: keyProvider + "[pbkdf2].chain", traits: rootOnly,
		match: func(s *site) bool {
			bare := s.expr == syntax.Bare(s.expr) && syntax.AddressOf(s.expr).Prefix(1) == "key_provider"
			return s.Form == syntax.JSON && (bare || s.startsWith("key_provider."))
		}},
}

var (
	// mockedProvider finds the providers that a test mocks.
	mockedProvider = &Rule{What: "a mocked provider", on: "test:mock_provider", match: asks(relateToLabel)}
	// createsFirst finds the resources that have create_before_destroy.
	createsFirst = &Rule{on: "resource.lifecycle.create_before_destroy", match: asks(func(s *site) answer {
		return naming(config.InstancesOf(s.top())).onlyIf(syntax.Is(s.expr, true))
	})}
)

// providerOfType returns "aws" for aws_vpc.
func providerOfType(resourceType string) string {
	name, _, _ := strings.Cut(resourceType, "_")
	return name
}

// opensEphemeral matches an ephemeral block that is not switched off. Its related name is the provider's.
func opensEphemeral(s *site) answer {
	block := s.top()
	count, counted := syntax.Number(syntax.Argument(block, "count"))
	items, written := syntax.Length(syntax.Argument(block, "for_each"))
	off := counted && count == 0 || written && items == 0 || syntax.Is(syntax.Argument(block, "lifecycle", "enabled"), false)
	return found(s.expr == nil && !off).about(config.InstancesOf(block)).relatedTo(providerOfType(syntax.Label(block)))
}

// opensAtOnce is certain only if the block waits for no value or dependency, since it is not opened until then.
func opensAtOnce(s *site) answer {
	waits := len(s.top().Body.Blocks) > 0
	for _, argument := range s.top().Body.Attributes {
		_, constant := syntax.Constant(argument.Expr)
		waits = waits || argument.Name == "depends_on" || !constant && symbolOf(argument.Expr, "var.") == ""
	}
	return opensEphemeral(s).doubtedIf(waits)
}

// isSurelyPlanned is certain only in the root module, since a call can make a whole module wait.
func isSurelyPlanned(c scope, m *config.Sighting) certainty {
	if c.ForTests {
		return absent
	}
	return certainIf(c.Role == config.Root && hasInstance(c.Folder, m.Subject) && !c.HasOverrides(), possible)
}

func providerIsMocked(c scope, m *config.Sighting) certainty {
	if slices.ContainsFunc(c.view.cluesOf(mockedProvider), func(mock clue) bool { return mock.Related == m.Related }) {
		return possible // A run may use another configuration of the provider.
	}
	return absent
}

// mentionsVariable is certain unless the variable may be in a branch that is not taken.
func mentionsVariable(s *site) answer {
	return found(keyedByVariable(s)).doubtedIf(interpolatesVariable(s).certainty == absent)
}

// isRunByTest reports whether a run block names this very module. Those that it calls get their variables as usual.
func isRunByTest(c scope, _ *config.Sighting) certainty {
	return certainIf(c.Role == config.Tested, absent)
}

// readsTwoOutputs matches a list or object with several module outputs, and lists those as its related name.
func readsTwoOutputs(s *site) answer {
	if n, _ := syntax.Length(s.expr); n < 2 {
		return answer{}
	}
	var outputs []string
	for _, reference := range syntax.References(s.expr) {
		if output, isOutput := strings.CutPrefix(reference.Prefix(3), "module."); isOutput {
			outputs = append(outputs, output)
		}
	}
	return found(len(outputs) > 1).relatedTo(strings.Join(outputs, " "))
}

func twoAreDeprecated(c scope, m *config.Sighting) certainty {
	deprecated := 0
	for name := range strings.FieldsSeq(m.Related) {
		if call, output, _ := strings.Cut(name, "."); c.view.hasClue(deprecatedOutput, c.Callees[call], output) {
			deprecated++
		}
	}
	return certainIf(deprecated > 1, absent)
}

// movesAcrossProviders leaves out terraform_data, which takes the state of a null_resource whatever it is told of the provider.
func movesAcrossProviders(s *site) answer {
	move := movesAcrossTypes(s)
	from, to, _ := strings.Cut(move.subject, " to ")
	return move.onlyIf(providerOfType(from) != providerOfType(to) && to != "terraform_data")
}

// triggersOnOtherType leaves out id, which nearly every type has.
func triggersOnOtherType(s *site) bool {
	return slices.ContainsFunc(listItems(s.expr), func(item hclsyntax.Expression) bool {
		names := syntax.AddressOf(item).Names
		return len(names) > 2 && names[0] != syntax.Label(s.top()) && names[2] != "id"
	})
}

// createsFirstAndWaits matches depends_on in a resource with create_before_destroy.
// Its related name lists the resources that it depends on.
func createsFirstAndWaits(s *site) answer {
	if !syntax.Is(syntax.Argument(s.top(), "lifecycle", "create_before_destroy"), true) {
		return answer{}
	}
	var awaited []string
	for _, item := range listItems(s.expr) {
		if address := syntax.AddressOf(item); strings.Contains(address.Prefix(1), "_") {
			awaited = append(awaited, address.Prefix(2))
		}
	}
	return found(len(awaited) > 0).relatedTo(strings.Join(awaited, " "))
}

// waitsForOrdinaryResource matches the bug's condition: the cycle needs a resource without create_before_destroy between two that have it.
func waitsForOrdinaryResource(c scope, m *config.Sighting) certainty {
	inModule := 0
	for _, seen := range c.view.cluesOf(createsFirst) {
		if seen.module == c.Module {
			inModule++
		}
	}
	ordinary := slices.ContainsFunc(strings.Fields(m.Related), func(name string) bool {
		return !c.view.hasClue(createsFirst, c.Folder, name)
	})
	return certainIf(ordinary && inModule > 1, absent)
}

// nullable matches the keyword null, and a variable, which becomes the related name.
func nullable(expr hclsyntax.Expression) answer {
	variable := symbolOf(expr, "var.")
	return found(syntax.IsNull(expr) || variable != "").relatedTo(variable)
}

func isNullByDefault(c scope, m *config.Sighting) certainty {
	return certainIf(m.Related == "" || c.Traits(m.Related).Has(config.DefaultsToNull), absent)
}

// formatsNull matches only the keyword. The bug is in a null that has no type, and most variables have one.
func formatsNull(s *site) bool { return slices.ContainsFunc(s.call.Args, syntax.IsNull) }

// rendersWholeValue matches template variables that are one call of sensitive, or one reference.
// The reference becomes the related name.
func rendersWholeValue(s *site) answer {
	call, isCall := syntax.Bare(s.operand(1)).(*hclsyntax.FunctionCallExpr)
	symbol := syntax.Symbol(s.operand(1))
	return found(isCall && call.Name == "sensitive" || symbol != "").relatedTo(symbol)
}

func isSensitive(c scope, m *config.Sighting) certainty {
	return certainIf(m.Related == "" || c.Traits(m.Related).Has(config.Sensitive), absent)
}

func isPlanTimestamp(expr hclsyntax.Expression) bool {
	call, isCall := syntax.Bare(expr).(*hclsyntax.FunctionCallExpr)
	return isCall && call.Name == "plantimestamp"
}

// buildsPath is related to the declarations that a call's first argument is joined from.
func buildsPath(s *site) answer {
	var symbols []string
	for _, part := range templateParts(s.operand(0)) {
		if symbol := syntax.Symbol(part); symbol != "" && !strings.HasPrefix(symbol, "path.") {
			symbols = append(symbols, symbol)
		}
	}
	return found(len(symbols) > 0).relatedTo(strings.Join(symbols, " "))
}

func anyIsSensitive(c scope, m *config.Sighting) certainty {
	sensitive := func(symbol string) bool { return c.Traits(symbol).Has(config.Sensitive) }
	return certainIf(slices.ContainsFunc(strings.Fields(m.Related), sensitive), absent)
}

func isAuthorization(header hclsyntax.ObjectConsItem) bool {
	name, _ := syntax.Text(header.KeyExpr)
	return strings.EqualFold(name, "authorization")
}

func aliasesOtherKeyProvider(s *site) bool {
	return slices.ContainsFunc(syntax.Blocks(s.enclosing(1).Body, "key_provider"), func(other *hclsyntax.Block) bool {
		return other != s.enclosing(0) && s.isText("key_provider."+strings.Join(other.Labels, "."))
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
func ignoresBlock(s *site) bool {
	return slices.ContainsFunc(listItems(s.expr), func(item hclsyntax.Expression) bool {
		name := syntax.AddressOf(item).Prefix(1)
		return slices.ContainsFunc(s.top().Body.Blocks, func(block *hclsyntax.Block) bool {
			return block.Type == name || block.Type == "dynamic" && syntax.Label(block) == name
		})
	})
}

func isUnknownToRoot(c scope, m *config.Sighting) certainty {
	return certainIf(c.Role == config.Child && c.view.Root().Lacks("required_providers."+m.Related), absent)
}
