package preflight

import (
	"strings"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

// blockRules is about the blocks and arguments of module files.
var blockRules = []*Rule{
	// Top-level blocks.
	{ID: "action-block", on: "action", What: "action blocks", Accepts: release.Never, Terraform: "1.14+", Stage: Load,
		Fix: "Use a terraform_data resource with a provisioner, or hide the file behind a .tofu file of the same name."},
	{ID: "ephemeral-resource", on: "ephemeral", What: "ephemeral blocks", Accepts: "1.11+", Terraform: "1.10+",
		Stage: Load},
	{ID: "language-block", on: "language", What: "language blocks", Accepts: "1.12+", Stage: Load,
		Fix: "Use a release that has them, or state the version with required_version in a .tofu file."},
	{ID: "language-block", on: "language", What: "a language block in an override file", Accepts: release.Never,
		Stage: Load, Fix: "Move the block to an ordinary file.",
		match: func(c *cursor) bool { return c.kind == config.OverrideFile }},
	{ID: "language-without-opentofu", on: "language.compatible_with", What: "compatible_with without an opentofu argument",
		Accepts: release.Never, Stage: Load, traits: defect, Fix: `Add opentofu = ">= 1.12"; without it OpenTofu crashes.`,
		match: func(c *cursor) bool { return c.expr == nil && syntax.Argument(c.enclosing(0), "opentofu") == nil }},
	{ID: "language-edition", on: "language.edition", What: "a language edition other than tofu2024",
		Accepts: release.Never, Stage: Load, Fix: "Delete it: there has only ever been one edition.",
		match: func(c *cursor) bool { return c.expr != nil && c.keyword() != "tofu2024" }},
	{ID: "language-experiment", on: "language.experiments", What: "language experiments", Accepts: "1.13+",
		Stage: Load, match: hasItems},

	// The terraform block.
	{ID: "terraform-experiments", on: "terraform.experiments", What: "the experiments argument", Accepts: "1.12+",
		Terraform: "0.12-1.2", Stage: Load,
		Fix: "Delete it: every experiment has concluded, and 1.12 ignores the argument."},
	{ID: "terraform-language-edition", on: "terraform.language", What: "a language edition other than TF2021",
		Accepts: "1.12+", Stage: Load,
		Fix:   "Delete it: there has only ever been one edition, and 1.12 ignores the argument.",
		match: func(c *cursor) bool { return c.expr != nil && c.keyword() != "TF2021" }},
	{ID: "state-store-block", on: "terraform.state_store", What: "state_store blocks", Accepts: release.Never,
		Stage: Load, Fix: "Use a backend block."},

	// Variables and outputs.
	{ID: "ephemeral-variable", on: "variable.ephemeral", What: "ephemeral on a variable", Accepts: "1.11+",
		Terraform: "1.10+", Stage: Load},
	{ID: "ephemeral-output", on: "output.ephemeral", What: "ephemeral on an output", Accepts: "1.11+",
		Terraform: "1.10+", Stage: Load},
	{ID: "variable-const", on: "variable.const", What: "const on a variable", Accepts: "1.12+", Terraform: "1.15+",
		Stage: Load},
	{ID: "variable-const", on: "variable.const", What: "const on a sensitive variable", Accepts: release.Always,
		Stage: Load, Fix: "Delete const or sensitive.", match: isConstWith("sensitive")},
	{ID: "variable-const", on: "variable.const", What: "const on an ephemeral variable", Accepts: release.Always,
		Stage: Load, Fix: "Delete const or ephemeral.", match: isConstWith("ephemeral")},
	{ID: "deprecated-argument", on: "variable.deprecated output.deprecated",
		What: "deprecated on a variable or output", Accepts: "1.10+", Terraform: "1.15+", Stage: Load,
		Fix: "Delete the argument, or use a release that has it.", edit: deleteArgument},
	{ID: "deprecated-argument", on: "output.deprecated", What: "deprecated on an output of the root module",
		Accepts: release.Always, Stage: Validate, traits: rootOnly, Fix: "Delete the argument.", edit: deleteArgument},
	{ID: "output-type", on: "output.type", What: "type on an output", Accepts: release.Never, Terraform: "1.15+",
		Stage: Load, traits: unsafeFix, Fix: "Delete it, and convert the value yourself where the type did.",
		edit: deleteArgument},
	{ID: "validation-reference", on: "variable.validation.condition variable.validation.error_message",
		What: "a validation that refers to anything but its own variable, here {}", Accepts: "1.9+", Terraform: "1.9+",
		Stage: Load, Fix: "Move the check to a precondition, or use a release that allows it.",
		examine: refersBeyondVariable},
	{ID: "validation-own-variable", on: "variable.validation.condition",
		What: "a validation whose condition does not refer to its own variable", Accepts: release.Never, Stage: Load,
		Fix: "Refer to the variable, or move the check to a precondition.", match: ignoresOwnVariable},

	// Resources.
	{ID: "action-trigger", on: "resource.lifecycle.action_trigger", What: "action_trigger", Accepts: release.Never,
		Terraform: "1.14+", Stage: Load, Fix: "Use a provisioner."},
	{ID: "lifecycle-destroy", on: "resource.lifecycle.destroy", What: "destroy in a resource's lifecycle",
		Accepts: release.Forgets, Terraform: "1.16+", Stage: Load},
	{ID: "lifecycle-destroy-saved-plan", on: "resource.lifecycle.destroy", Effect: Differs,
		Accepts: "1.6-1.11,1.12.4+",
		What:    "On OpenTofu {release}, plan -out fails when it replaces a resource that has destroy = false",
		Fix:     "Use 1.12.4 or later.", match: func(c *cursor) bool { return syntax.Is(c.expr, false) }},
	{ID: "lifecycle-enabled", on: enabledArguments, What: "enabled in a lifecycle block", Accepts: "1.11+",
		Stage: Load, Fix: "Use count, or a release that has it."},
	{ID: "lifecycle-enabled-provider", on: "module.lifecycle.enabled",
		What: "enabled on a module that configures its own provider", Accepts: "1.11.0-1.11.3", Stage: Assemble,
		Fix: "Configure the provider in the caller and pass it in.", examine: relateToLabel,
		when: calleeConfiguresProvider},
	{ID: "prevent-destroy-expression", on: "resource.lifecycle.prevent_destroy",
		What: "a variable or function in prevent_destroy", Accepts: "1.12+", Stage: Load,
		Fix: "Write true or false, or use a release that evaluates it.", match: needsScope},
	{ID: "prevent-destroy-expression-json", on: "resource.lifecycle.prevent_destroy",
		What: "an interpolation in prevent_destroy, in JSON syntax", Accepts: release.Never, Stage: Validate,
		traits: defect, Fix: "Write true or false, or move the resource to native syntax.", match: interpolatesInJSON},
	{ID: "replace-triggered-by-unknown-attribute", on: "resource.lifecycle.replace_triggered_by", Accepts: "1.6-1.11",
		Terraform: release.Always, Stage: Validate,
		What: "replace_triggered_by on an attribute that terraform_data does not have, here {}",
		Fix:  "Refer to the resource, or to its output.", examine: triggersOnUnknownAttribute},
	{ID: "replace-triggered-by-replacement", on: "resource.lifecycle.replace_triggered_by", Effect: Changed,
		Accepts: "1.12+",
		What:    "From 1.12, replace_triggered_by also fires when the resource that it names is replaced",
		Fix:     "Read the next plan for more replacements."},
	{ID: "terraform-data-store", on: "resource[terraform_data].store", What: "store in terraform_data",
		Accepts: release.Never, Terraform: "1.16+", Stage: Validate, Fix: "Use input."},
	{ID: "write-only-attribute", on: "resource.**", What: "write-only arguments, which {} appears to be",
		Accepts: "1.11+", Terraform: "1.11+", Stage: Validate, traits: unsure,
		Fix:     "Leave it null and use the ordinary argument, or use a release that has them.",
		examine: setsWriteOnly, when: unlessDefaultsToNull},
	{ID: "connection-winrm", on: connections, What: "WinRM connections", Accepts: "1.6-1.12",
		Terraform: release.Always, Stage: Apply, traits: onCreation | announced | perInstance, steers: eitherWay,
		Fix:     "Connect over SSH, or stay on 1.12.",
		examine: func(c *cursor) answer { return c.connectsBy("winrm") }},
	{ID: "connection-bastion-host-key", on: inConnections("bastion_host"), Effect: Differs, Accepts: "1.6-1.13.10",
		What: "OpenTofu {release} checks the bastion against bastion_host_key, so a connection that has only host_key can fail",
		Fix:  "Set bastion_host_key.",
		match: func(c *cursor) bool {
			connection := c.enclosing(0)
			return isSet(c) && syntax.Argument(connection, "host_key") != nil &&
				syntax.Argument(connection, "bastion_host_key") == nil
		}},
	{ID: "count-ephemeral", on: "resource.count data.count", What: "an ephemeral variable in count, here {}",
		Accepts: "1.11", Stage: Validate, Fix: "Decide count by a value that is not ephemeral.",
		examine: isVariable, when: relatedHas(config.Ephemeral)},
	{ID: "conditional-sensitive", on: "output.value",
		What: "a sensitive value in the unused branch of an output that is not sensitive, here {}", Accepts: "1.6-1.9",
		Stage: Plan, traits: rootOnly, Fix: "Mark the output sensitive, or wrap the result in nonsensitive.",
		examine: hasUnusedBranch, when: relatedHas(config.Sensitive)},
	{ID: "conditional-sensitive", on: "resource.for_each data.for_each module.for_each",
		What: "a for_each chosen by a sensitive condition, here {}", Accepts: "1.6-1.9", Stage: Plan,
		Fix: "Wrap the condition in nonsensitive.", examine: comparesLocal, when: relatedHas(config.Sensitive)},
	{ID: "unsupported-backend", on: "data[terraform_remote_state].backend", What: "reading state from the oci backend",
		Accepts: release.Never, Terraform: "1.12+", Stage: Validate, Fix: ociFix,
		match: func(c *cursor) bool { return c.isText("oci") }},

	// Providers.
	{ID: "provider-for-each", on: "provider.for_each", What: "for_each on a provider", Accepts: "1.9+", Stage: Load,
		Fix: "Write one aliased provider block for each instance, or use a release that has it."},
	{ID: "provider-instance-key-json", on: "resource.provider data.provider",
		What: "a computed provider instance key in JSON syntax", Accepts: "1.11+", Stage: Load,
		Fix:   "Move the resource to native syntax, or use a release that reads it.",
		match: func(c *cursor) bool { return c.Form == syntax.JSON && syntax.AddressOf(c.expr).Computed }},
	{ID: "validate-configuration-aliases", on: requiredProviders, Accepts: "1.11+", Stage: Validate,
		traits: rootOnly | standalone,
		What:   "validating on its own a module that expects {} configurations from its caller",
		Fix:    "Validate a configuration that calls the module.", examine: declaresAliases,
		when: usesUnconfiguredAlias},

	// Module calls.
	{ID: "module-version-null", on: "module.version", What: "version = null on a local module", Accepts: "1.10+",
		Terraform: release.Always, Stage: Modules, Fix: "Delete the argument.", edit: deleteUnlessOverriding,
		match: func(c *cursor) bool {
			source, _ := syntax.Text(syntax.Argument(c.top(), "source"))
			return syntax.IsNull(c.expr) && config.IsLocalSource(source)
		}},
	{ID: "module-ignore-nested-deprecations", on: "module.ignore_nested_deprecations",
		What: "ignore_nested_deprecations", Accepts: release.Never, Terraform: "1.15+", Stage: Validate,
		Fix: "Delete it, and pass -deprecation=module:local.", examine: relateToLabel, when: calleeLacksVariable},
	{ID: "module-source-oci", on: "module.source", What: "oci:// module sources", Accepts: "1.10+", Stage: Fetch,
		examine: func(c *cursor) answer { return relateToLabel(c).onlyIf(c.startsWith("oci://")) },
		when:    func(sc scope, m config.Match) certainty { return certainIf(sc.Callees[m.Related] == nil, possible) }},
	{ID: "module-source-s3-credentials", on: "module.source", Effect: Changed, Accepts: "1.11+",
		What: "From 1.11, modules in S3 are fetched with the credentials that the AWS CLI would find",
		Fix:  "Check which identity init runs as.",
		match: func(c *cursor) bool {
			return c.startsWith("s3::") || strings.Contains(c.text(), ".amazonaws.com/") && !c.startsWith("git::", "oci://")
		}},
	{ID: "module-source-s3-http", on: "module.source", Effect: Differs, Accepts: "1.6-1.11",
		What: "OpenTofu {release} fetches an s3::http:// source over plain HTTP, unless the host is AWS",
		Fix:  "Write s3::https://.",
		match: func(c *cursor) bool {
			return c.startsWith("s3::http://") && !strings.Contains(c.text(), ".amazonaws.com")
		}},

	// Refactoring blocks.
	{ID: "import-for-each", on: "import.for_each", What: "for_each in an import block", Accepts: "1.7+",
		Terraform: "1.7+", Stage: Load},
	{ID: "import-identity", on: "import.identity", What: "identity in an import block", Accepts: "1.12+",
		Terraform: "1.12+", Stage: Load, Fix: "Name the object by id, or use a release that has it."},
	{ID: "import-to-expression", on: "import.to", What: "a computed instance key in an import target", Accepts: "1.7+",
		Terraform: "1.7+", Stage: Load, match: func(c *cursor) bool { return syntax.AddressOf(c.expr).Computed }},
	{ID: "import-to-expression", on: "import.to", What: "a variable in an import target", Accepts: release.Always,
		Stage: Plan, Fix: "Give the block a for_each, and use each.key.", match: keyedByVariable},
	{ID: "import-in-child-module", on: "import", What: "import blocks in a called module", Accepts: release.Never,
		Terraform: "1.16+", Stage: Assemble,
		Fix:  "Move the block to the root module, and prefix its target with the module's address.",
		when: inCalledModule},
	{ID: "import-target-missing", on: "import.to", What: "an import into {}, which is not called", Accepts: "1.6",
		Stage: Plan, traits: rootOnly, Fix: "Delete the block, or correct its target.", examine: importsIntoModule,
		when: relatedIsMissing},
	{ID: "import-target-missing", on: "import.to", Effect: Differs, Accepts: "1.7+", traits: rootOnly,
		Fix:  "Delete the block, or correct its target.",
		What: "OpenTofu {release} ignores an import into {}, which is not called", examine: importsIntoModule,
		when: relatedIsMissing},
	{ID: "address-resource-prefix", on: "moved.from moved.to import.to removed.from",
		What: "the resource. prefix in an address", Accepts: release.Never, Terraform: "1.9+", Stage: Load,
		Fix: "Delete the prefix.", match: hasResourcePrefix, edit: deleteResourcePrefix},
	{ID: "moved-across-types", on: "moved", What: "a move between resource types, here {}", Accepts: "1.10+",
		Terraform: "1.8+", Stage: Plan,
		Fix:     "Forget the old resource and import the new one, or use a release that has it.",
		examine: movesAcrossTypes},
	{ID: "removed-block", on: "removed", What: "removed blocks", Accepts: "1.7+", Terraform: "1.7+", Stage: Load,
		Fix: "Run state rm, or use a release that has them."},
	{ID: "removed-lifecycle", on: "removed.provisioner", What: "provisioner in a removed block", Accepts: "1.10+",
		Terraform: "1.9+", Stage: Load},
	{ID: "removed-lifecycle", on: "removed.lifecycle", What: "lifecycle in a removed block", Accepts: "1.10+",
		Terraform: "1.7+", Stage: Load, traits: unsafeFix, edit: deleteForgettingLifecycle,
		Fix: "Use a release that has it. " +
			"Without lifecycle, OpenTofu 1.7 to 1.9 forgets the resource, but Terraform destroys it."},
	{ID: "removed-connection", on: "removed.connection", What: "connection directly in a removed block",
		Accepts: release.Never, Terraform: "1.9+", Stage: Load, Fix: "Move it into the provisioner block."},
	{ID: "removed-without-lifecycle", on: "removed", Effect: Differs, Accepts: release.Never,
		What:  "With no lifecycle in a removed block, OpenTofu forgets the resource, but Terraform destroys it",
		Fix:   "To destroy it, delete the block. From 1.10, lifecycle { destroy = ... } says which you mean.",
		match: lacksLifecycle},
}

const (
	connections      = "resource.connection resource.provisioner.connection"
	enabledArguments = "resource.lifecycle.enabled data.lifecycle.enabled ephemeral.lifecycle.enabled module.lifecycle.enabled"
	ociFix           = "Use the s3 backend against Oracle's S3-compatible endpoint."
)
