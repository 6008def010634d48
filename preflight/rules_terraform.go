package preflight

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// terraformRules is about module files at both ends of Terraform's history: what it dropped before OpenTofu was
// forked from it, and what its newest versions added.
var terraformRules = []*Rule{
	// Dropped by Terraform.
	{ID: "variable-type-quoted", on: "variable.type", What: "a variable's type in quotes",
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: Load,
		Fix: "Write string, list(any) or map(any), without quotes.", match: isQuoted, edit: unquoteType},
	{ID: "ignore-changes-wildcard", on: "resource.lifecycle.ignore_changes", What: `"*" in ignore_changes`,
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: Load,
		Fix: "Write ignore_changes = all.", match: listsWildcard, edit: ignoreAll},
	{ID: "provisioner-removed", What: "the {} provisioner",
		on: "resource.provisioner[chef] resource.provisioner[habitat] resource.provisioner[puppet] " +
			"resource.provisioner[salt-masterless]",
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: Load,
		Fix: "Start the tool with remote-exec, or from the machine's user data."},
	{ID: "provider-passed-and-configured", on: "module.providers",
		What:    "passing a provider to module {}, which has its own configuration of that provider",
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: Assemble,
		Fix:     "Delete the called module's provider block. Move its version to required_providers.",
		examine: passesProviders, when: calleeConfiguresPassed},
	configuredProvider,
	{ID: "required-providers-argument", on: requiredProviders, What: "the argument {} in required_providers",
		Accepts: release.Never, Terraform: "0.12-0.13", Stage: Load,
		Fix: "Delete it, or move it to a provider block.", examine: hasUnknownRequirement},
	{ID: "output-sensitive-attribute", on: "output.value", What: "the secret {} in an output that is not marked sensitive",
		Accepts: release.Never, Terraform: "0.12-0.14", Stage: Plan, traits: rootOnly | unsure,
		Fix: "Add sensitive = true to the output.", examine: showsSecretAttribute},

	// Added by Terraform.
	{ID: "required-providers-expression", on: requiredProviders,
		What:    "a variable, local value or function in required_providers",
		Accepts: release.Never, Terraform: "1.17+", Stage: Load,
		Fix: "Write the source and the version out.", examine: computesRequirement},
	{ID: "provider-source-underscore", on: requiredProviders, What: "an underscore in a provider's namespace",
		Accepts: release.Never, Terraform: "1.16+", Stage: Load,
		Fix: "Publish or mirror the provider under a namespace that has none.", examine: hasUnderscoreInNamespace},
	{ID: "test-mock-ephemeral", What: "{} blocks",
		on: "test:mock_provider.mock_ephemeral test:mock_provider.override_ephemeral test:override_ephemeral " +
			"test:run.override_ephemeral",
		Accepts: release.Never, Terraform: "1.17+", Stage: TestLoad, Fix: "Delete it, or " + hideTest},
}

func isQuoted(c *cursor) bool {
	_, isTemplate := c.expr.(*hclsyntax.TemplateExpr)
	return isTemplate && isNative(c)
}

func listsWildcard(c *cursor) bool {
	return slices.ContainsFunc(listItems(c.expr), func(item hclsyntax.Expression) bool {
		text, _ := syntax.Text(item)
		return text == "*"
	})
}

// configuredProvider is a provider block that is more than a placeholder. Its related name is such as "aws" or "aws.west".
var configuredProvider = &Rule{on: "provider", examine: func(c *cursor) answer {
	block := c.enclosing(0)
	name, settings := syntax.Label(block), len(block.Body.Attributes)+len(block.Body.Blocks)
	if alias, isSet := syntax.Text(syntax.Argument(block, "alias")); isSet {
		name, settings = name+"."+alias, settings-1
	}
	return naming(name).onlyIf(settings > 0)
}}

// passesProviders has the call as its subject. Its related name lists the providers that the called module receives.
func passesProviders(c *cursor) answer {
	var names []string
	for _, item := range syntax.Items(c.expr) {
		key := item.KeyExpr
		if wrapper, isWrapped := key.(*hclsyntax.ObjectConsKeyExpr); isWrapped {
			key = wrapper.Wrapped
		}
		name := strings.Join(syntax.AddressOf(key).Names, ".")
		if name == "" {
			name, _ = syntax.Text(key) // It is in quotes, or is the null provider's name, which parses as a value.
			name = cmp.Or(name, providerName(key))
		}
		names = append(names, name)
	}
	return naming(syntax.Label(c.top())).relatedTo(strings.Join(names, " ")).onlyIf(len(names) > 0)
}

func calleeConfiguresPassed(sc scope, m config.Match) certainty {
	callee := sc.Callees[m.Subject]
	for name := range strings.FieldsSeq(m.Related) {
		if sc.view.hasClue(configuredProvider, callee, name) {
			return certainIf(!callee.HasOverrides(), possible)
		}
	}
	return absent
}

func hasUnknownRequirement(c *cursor) answer {
	for _, item := range syntax.Items(c.expr) {
		key, isText := syntax.Text(item.KeyExpr)
		if isText && !slices.Contains([]string{"source", "version", "configuration_aliases"}, key) {
			return found(true).about(key).at(item.KeyExpr.Range())
		}
	}
	return answer{}
}

func computesRequirement(c *cursor) answer {
	isComputed := func(expr hclsyntax.Expression) bool {
		text, _ := syntax.Text(expr) // OpenTofu takes these strings literally in JSON, and so does the parser.
		return syntax.NeedsScope(expr) || c.Form == syntax.JSON && strings.Contains(text, "${")
	}
	if _, isObject := c.expr.(*hclsyntax.ObjectConsExpr); !isObject {
		return found(c.expr != nil && isComputed(c.expr))
	}
	for _, item := range syntax.Items(c.expr) {
		if key, _ := syntax.Text(item.KeyExpr); (key == "source" || key == "version") && isComputed(item.ValueExpr) {
			return found(true).at(item.KeyExpr.Range())
		}
	}
	return answer{}
}

func hasUnderscoreInNamespace(c *cursor) answer {
	key, value := c.item("source")
	source, _ := syntax.Text(value)
	parts := strings.Split(source, "/")
	isLiteral := !strings.Contains(source, "${")
	return found(isLiteral && len(parts) > 1 && strings.Contains(parts[len(parts)-2], "_")).at(key)
}

// showsSecretAttribute knows only the commonest attributes that providers call sensitive. The rest would take a schema.
func showsSecretAttribute(c *cursor) answer {
	if c.expr == nil || c.kind == config.OverrideFile || syntax.Argument(c.top(), "sensitive") != nil {
		return answer{}
	}
	names := syntax.AddressOf(syntax.Bare(c.expr)).Names
	if len(names) != 3 {
		return answer{}
	}
	switch names[0] + "." + names[2] {
	case "random_password.result", "tls_private_key.private_key_pem", "aws_iam_access_key.secret",
		"aws_db_instance.password", "aws_rds_cluster.master_password", "google_service_account_key.private_key",
		"azurerm_storage_account.primary_access_key", "azurerm_kubernetes_cluster.kube_config_raw":
		return naming(strings.Join(names, "."))
	}
	return answer{}
}
