package preflight

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

const (
	requiredProviders = "terraform.required_providers.*"
	terraformRegistry = "registry.terraform.io/"
	oneSpellingFix    = "Delete registry.terraform.io/ from the source, or spell it the same way in every module. " +
		"If the state has resources of the provider, tofu state replace-provider moves them."
)

// callRules is about what passes between a module and those that it calls.
var callRules = []*Rule{
	{ID: "provider-two-registries", on: requiredProviders, Accepts: release.Never, Terraform: release.Always,
		Stage: Assemble,
		What: "passing {} between modules that spell its source with and without registry.terraform.io, " +
			"since it takes those for two providers",
		Fix: oneSpellingFix, examine: namesTerraformRegistry, when: passedToOtherSpelling},
	{ID: "provider-two-registries", on: requiredProviders, Effect: Differs, Accepts: release.Never,
		What: "OpenTofu takes {} with and without registry.terraform.io for two providers, " +
			"and a provider block configures only one of them",
		Fix: oneSpellingFix, examine: namesTerraformRegistry, when: configuredUnderOneSpelling},
	{ID: "provider-terraform-registry-show", on: requiredProviders, Accepts: "1.10+", Terraform: release.Always,
		Stage: ShowState, traits: unsure | announced,
		What: "showing a state with resources of {}, whose source spells out registry.terraform.io",
		Fix:  "Use state show or state pull, or a release that can.", examine: namesTerraformRegistry},
	passedProviders,

	{ID: "check-data-depends-on-cycle", on: "resource.depends_on module.depends_on", Accepts: "1.12+", Stage: Plan,
		traits: onCreation | perInstance, steers: nowhere,
		What:    "depends_on a module that has a data source in a check block, which it takes for a cycle",
		Fix:     "Depend on one of the module's outputs, or move the data source out of the check block.",
		examine: dependsOnModules, when: waitsForCheck},
	checkedData,

	{ID: "lifecycle-enabled-deprecated", on: enabledArguments, What: "a deprecated output in enabled, here {}",
		Accepts: "1.12.3+", Stage: Plan, traits: defect,
		Fix: "Pass it through a local value; used directly, it crashes OpenTofu.", examine: readsModuleOutput,
		when: outputIsDeprecated},
	deprecatedOutput,
}

var (
	// passedProviders finds a call's providers argument. Its related name lists the pairs, each as "child=parent".
	passedProviders = &Rule{on: "module.providers", examine: func(c *cursor) answer {
		var pairs []string
		for _, item := range syntax.Items(c.expr) {
			pairs = append(pairs, providerName(item.KeyExpr)+"="+providerName(item.ValueExpr))
		}
		return naming(syntax.Label(c.top())).relatedTo(strings.Join(pairs, " "))
	}}
	checkedData      = &Rule{on: "check.data"}
	deprecatedOutput = &Rule{on: "output.deprecated", examine: relateToLabel}
)

// providerName returns "aws" for aws, aws.west or aws.by_region[key].
func providerName(expr hclsyntax.Expression) string {
	if key, ok := expr.(*hclsyntax.ObjectConsKeyExpr); ok {
		expr = key.Wrapped
	}
	if syntax.IsNull(expr) {
		return "null"
	}
	text, _ := syntax.Text(expr)
	name, _, _ := strings.Cut(text, ".")
	return cmp.Or(syntax.AddressOf(expr).Prefix(1), name)
}

// namesTerraformRegistry matches a source that spells out registry.terraform.io. Its subject is the rest,
// such as hashicorp/aws, and its related name is the module's own name for the provider.
func namesTerraformRegistry(c *cursor) answer {
	key, value := c.item("source")
	text, _ := syntax.Text(value)
	source, spelledOut := strings.CutPrefix(strings.ToLower(text), terraformRegistry)
	return found(spelledOut).about(source).relatedTo(c.match.Subject).at(key)
}

// sourceOf returns what a module's name for a provider stands for, without OpenTofu's own registry.
// It is empty if that is not sure.
func sourceOf(folder *config.Folder, name string) string {
	declared, isDeclared := folder.Lookup("required_providers." + name)
	if !isDeclared && !folder.Lacks("required_providers."+name) {
		return ""
	}
	source := strings.TrimPrefix(strings.ToLower(cmp.Or(declared.Provider, name)), "registry.opentofu.org/")
	if !strings.Contains(source, "/") {
		return "hashicorp/" + source
	}
	return source
}

// ProviderSource returns the source of a provider's local name, from the first module that declares one.
func ProviderSource(view *config.View, name string) string {
	for _, module := range view.Modules {
		if declared, _ := module.Lookup("required_providers." + name); declared.Provider != "" {
			return sourceOf(module.Folder, name)
		}
	}
	return "hashicorp/" + name
}

func passedToOtherSpelling(sc scope, m config.Match) certainty {
	if sourceOf(sc.Folder, m.Related) != terraformRegistry+m.Subject {
		return absent // An override file has replaced it.
	}
	for _, call := range sc.view.cluesOf(passedProviders) {
		parent, child := call.module.Folder, call.module.Callees[call.Subject]
		if child == nil || call.module != sc.Module && (child != sc.Folder || call.module.ForTests != sc.ForTests) {
			continue
		}
		for pair := range strings.FieldsSeq(call.Related) {
			inChild, inParent, _ := strings.Cut(pair, "=")
			// OpenTofu compares with the parent's provider of the child's name, where there is one.
			if _, shadowed := parent.Lookup("required_providers." + inChild); shadowed {
				inParent = inChild
			}
			if call.module == sc.Module && inParent == m.Related && sourceOf(child, inChild) == m.Subject ||
				child == sc.Folder && inChild == m.Related && sourceOf(parent, inParent) == m.Subject {
				return certain
			}
		}
	}
	return absent
}

// configuredUnderOneSpelling finds a module that inherits no configuration,
// because the provider block is for the other spelling.
func configuredUnderOneSpelling(sc scope, m config.Match) certainty {
	configured, used := map[string]bool{}, map[string]bool{}
	for _, module := range sc.view.Modules {
		source := sourceOf(module.Folder, m.Related)
		for name := range module.Names() {
			configured[source] = configured[source] || name.Text == "provider."+m.Related && name.Traits.Has(config.Configured)
			used[source] = used[source] || belongsTo(name, m.Related)
		}
	}
	short, long := m.Subject, terraformRegistry+m.Subject
	return certainIf(configured[short] && used[long] && !configured[long] ||
		configured[long] && used[short] && !configured[short], absent)
}

// belongsTo reports whether a declaration is a resource or data source whose type starts with the provider's name.
func belongsTo(name config.Name, provider string) bool {
	return strings.HasPrefix(strings.TrimPrefix(strings.TrimPrefix(name.Text, "data."), "ephemeral."), provider+"_")
}

// dependsOnModules matches a depends_on that names module calls, and lists those as its related name.
// Its subject is the enclosing block.
func dependsOnModules(c *cursor) answer {
	var calls []string
	for _, item := range listItems(c.expr) {
		if name, ok := strings.CutPrefix(syntax.Symbol(item), "module."); ok {
			calls = append(calls, name)
		} else if text, _ := syntax.Text(item); strings.HasPrefix(text, "module.") { // JSON writes it as a string.
			calls = append(calls, strings.TrimPrefix(text, "module."))
		}
	}
	return found(len(calls) > 0).about(c.top().Type + "." + syntax.Label(c.top())).relatedTo(strings.Join(calls, " ")).
		uncertainIf(config.Optional(c.top()))
}

// waitsForCheck matches the bug's condition: a check's data source waits for every resource that is being created,
// while this resource, or one in this module, waits for the whole module that holds the check.
func waitsForCheck(sc scope, m config.Match) certainty {
	checks, sure := sc.view.cluesOf(checkedData), absent
	if len(checks) == 0 {
		return absent
	}
	for call := range strings.FieldsSeq(m.Related) {
		awaited := sc.view.below(sc.Callees[call])
		for _, check := range checks {
			if awaited[check.module] {
				sure = max(sure, certainIf(!check.module.Optional && hasInstance(sc.Folder, "module."+call), possible))
			}
		}
	}
	if call, isCall := strings.CutPrefix(m.Subject, "module."); isCall && sure != absent {
		return min(sure, sc.createsResource(sc.Callees[call]))
	}
	return sure
}

// hasInstance reports whether a resource or a module call certainly has one.
func hasInstance(folder *config.Folder, name string) bool {
	return folder.Traits(name).Has(config.Truthy)
}

// createsResource is certain if the folder itself has a resource that is sure to have an instance.
func (sc scope) createsResource(folder *config.Folder) certainty {
	sure := absent
	for module := range sc.view.below(folder) {
		for name := range module.Names() {
			if isResourceName(name) {
				sure = max(sure, certainIf(name.Traits.Has(config.Truthy) && module.Folder == folder, possible))
			}
		}
	}
	return sure
}

// readsModuleOutput is certain for the operand that is evaluated first, whose deprecation always reaches the result.
func readsModuleOutput(c *cursor) answer {
	if c.expr == nil {
		return answer{}
	}
	for _, reference := range syntax.References(c.expr) {
		if output := reference.Prefix(3); strings.HasPrefix(output, "module.") {
			return naming(output).uncertainIf(syntax.AddressOf(firstOperand(c.expr)).Prefix(3) != output)
		}
	}
	return answer{}
}

func firstOperand(expr hclsyntax.Expression) hclsyntax.Expression {
	switch e := syntax.Bare(expr).(type) {
	case *hclsyntax.UnaryOpExpr:
		return firstOperand(e.Val)
	case *hclsyntax.ConditionalExpr:
		return firstOperand(e.Condition)
	case *hclsyntax.BinaryOpExpr:
		if e.Op != hclsyntax.OpLogicalAnd && e.Op != hclsyntax.OpLogicalOr {
			return firstOperand(e.LHS)
		}
	}
	return expr
}

func outputIsDeprecated(sc scope, m config.Match) certainty {
	call, output, _ := strings.Cut(strings.TrimPrefix(m.Related, "module."), ".")
	if !sc.view.hasClue(deprecatedOutput, sc.Callees[call], output) {
		return absent
	}
	return certainIf(hasInstance(sc.Folder, "module."+call), possible)
}
