package preflight

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/internal/syntax"
)

const keyProvider = "terraform.encryption.key_provider"

// encryptionRules is about state and plan encryption.
var encryptionRules = []*Rule{
	{ID: "encryption-block", on: "terraform.encryption", What: "encryption blocks", Accepts: "1.7+", Stage: Load},
	{ID: "encryption-child-module", on: "terraform.encryption", Effect: Differs, Accepts: release.Never,
		What: "An encryption block in a called module encrypts nothing", Fix: "Move it to the root module.",
		when: inCalledModule},
	encryption("encryption-key-external", keyProvider+"[external]", "the external key provider", "1.10+", nil),
	encryption("encryption-key-azure-vault", keyProvider+"[azure_vault]", "the azure_vault key provider", "1.11+", nil),
	encryption("encryption-method-external", "terraform.encryption.method[external]", "the external encryption method",
		"1.10+", nil),
	encryption("encryption-metadata-alias", keyProvider+".encrypted_metadata_alias", "encrypted_metadata_alias", "1.9+", nil),
	encryption("encryption-pbkdf2-chain", keyProvider+"[pbkdf2].chain", "chain in the pbkdf2 key provider", "1.10+", nil),
	encryption("encryption-key-argument",
		keyProvider+"[aws_kms].encryption_context "+keyProvider+"[gcp_kms].additional_authenticated_data "+keyProvider+
			"[openbao].associated_data",
		"{} in this key provider", "1.13+", nil),
	encryption("encryption-variable", keyProvider+".*", "a variable, local value or function in a key provider",
		"1.8+", evaluatesKeySetting),
	encryption("encryption-variable", keyProvider+".*", "a value in a key provider's {} that only a plan can know", release.Never,
		func(c *cursor) bool { return needsScope(c) && plannedValue(c) != "" }),
	encryption("encryption-json-bare-key", "terraform.encryption.method.keys", "keys without ${...}, in JSON syntax", "1.11.4+",
		func(c *cursor) bool {
			return c.Form == syntax.JSON && c.expr == syntax.Bare(c.expr) && len(syntax.AddressOf(c.expr).Names) > 0
		}),
	encryption("encryption-json-interpolated-method", "terraform.encryption.state.method terraform.encryption.plan.method",
		"a method named inside ${...}, in JSON syntax", "1.7-1.9",
		func(c *cursor) bool { return c.Form == syntax.JSON && c.expr != syntax.Bare(c.expr) }),
	{ID: "encryption-azure-vault-argument", Effect: Differs, Accepts: "1.6-1.10,1.11.8-1.11,1.12.1+", traits: rootOnly,
		on: keyProvider + "[azure_vault].tenant_id " + keyProvider + "[azure_vault].subscription_id " +
			keyProvider + "[azure_vault].environment " + keyProvider + "[azure_vault].metadata_host",
		What: "OpenTofu {release} takes azure_vault's {} only from the environment",
		Fix:  "Set the ARM_ variable, or use 1.11.8, 1.12.1 or later."},
	encryptedPlan,
}

var encryptedPlan = &Rule{ID: "encrypted-plan", on: "terraform.encryption.plan", Effect: Differs,
	Accepts: release.Never, traits: rootOnly,
	What:        "This plan will be encrypted, so tofuw cannot tell later that OpenTofu {release} wrote it",
	Fix:         "Run tofuw pin, so that apply uses the same release.",
	warnsOnlyIf: func(run Run) bool { return run.Call.Command == cmdline.Plan && run.Call.Has("out") && !run.Pinned }}

// encryption builds a row for what OpenTofu looks at only when it sets encryption up.
func encryption(id, on, what string, accepts release.Spec, match func(*cursor) bool) *Rule {
	return &Rule{
		ID: id, on: on, What: what, Accepts: accepts, Stage: Backend, traits: rootOnly,
		examine: func(c *cursor) answer {
			if match != nil && !match(c) {
				return answer{}
			}
			return found(true).uncertainIf(!c.encryptsSomething())
		},
		// TF_ENCRYPTION is merged over the block, and may replace any of it.
		when: func(sc scope, _ config.Match) certainty {
			return certainIf(sc.getenv("TF_ENCRYPTION") == "", possible)
		},
	}
}

func evaluatesKeySetting(c *cursor) bool {
	return needsScope(c) && plannedValue(c) == "" &&
		!slices.ContainsFunc(syntax.References(c.expr), func(r syntax.Reference) bool { return r.Prefix(1) == "key_provider" })
}

// encryptsSomething reports whether state or plan leads to the enclosing key provider or method.
// Unused ones are never looked at.
func (c *cursor) encryptsSomething() bool {
	const mostBlocks = 64
	nameOf := func(block *hclsyntax.Block) string {
		return strings.Join(append([]string{block.Type}, block.Labels...), ".")
	}
	blocks := c.blocks[1].Body.Blocks
	used := map[string]bool{"state": true, "plan": true}
	for grew := len(blocks) <= mostBlocks; grew; {
		before := len(used)
		for _, block := range blocks {
			if block.Body != nil && used[nameOf(block)] {
				for _, link := range []string{"method", "keys", "chain"} {
					used[syntax.AddressOf(syntax.Argument(block, link)).Prefix(3)] = true
				}
			}
		}
		grew = len(used) > before
	}
	return used[nameOf(c.blocks[2])]
}

// encryptsPlans reports whether the text of TF_ENCRYPTION, which is native or JSON, has a plan block.
func encryptsPlans(settings string) bool {
	source, form := "terraform {\nencryption {\n"+settings+"\n}\n}\n", syntax.Native
	if strings.HasPrefix(strings.TrimSpace(settings), "{") {
		source, form = `{"terraform":{"encryption":`+settings+"}}", syntax.JSON
	}
	return len(syntax.Blocks(syntax.Parse([]byte(source), form).Body, "terraform", "encryption", "plan")) > 0
}
