package config

import (
	"fmt"
	"strings"
	"testing"
)

func lifecycle(name, argument string) string {
	return fmt.Sprintf("resource \"terraform_data\" %q {\n  lifecycle { %s }\n}\n", name, argument)
}

func TestOverridesMergeDeclarationsByArgument(t *testing.T) {
	view := newProject(t, "main.tf",
		lifecycle("unkept", "destroy = false")+lifecycle("stays", "destroy = false")+
			lifecycle("twice", "destroy = false")+lifecycle("kept", "")+`
variable "touched" {
  sensitive = true
  const     = true
  default   = null
  type      = object({})
}
variable "undone" {
  sensitive = true
  const     = true
  default   = null
  type      = object({})
}
locals { on = true }
data "a_b" "same" { provider = a.one }
data "a_b" "other" { provider = a.one }
data "a_b" "counted" {}
provider "a" { region = "x" }
provider "a" { alias = "one" }
terraform {
  required_providers {
    a = { source = "old/a" }
    b = { source = "old/b" }
    c = { source = "old/c" }
  }
}
`, "a_override.tf", lifecycle("unkept", "destroy = true")+
			lifecycle("stays", "prevent_destroy = false")+lifecycle("twice", "destroy = true")+`
variable "touched" { ephemeral = true }
variable "undone" {
  sensitive = false
  const     = false
  default   = "x"
  type      = string
}
locals { on = [] }
data "a_b" "same" { x = 1 }
data "a_b" "other" { provider = a }
data "a_b" "counted" { count = 0 }
provider "a" {}
provider "d" { region = "x" }
terraform {
  required_providers {
    a = { source = "new/a" }
    b = { version = "1" }
    d = { source = "new/d" }
  }
}
`, "b_override.tf.json",
		`{"resource": {"terraform_data": {"kept": {"lifecycle": {"destroy": false}}, "twice": {"lifecycle": {"destroy": false}}}}}`).load()[0]

	same(t, "kept", strings.Join(view.WithDestroyFalse(), " "), "terraform_data.stays terraform_data.twice terraform_data.kept")
	same(t, "providers", strings.Join(view.ProviderSources(), " "), "new/a old/c new/d")
	for range 3 { // Enough look-ups to use the index too.
		for text, want := range map[string]Name{
			"var.touched": {Traits: Sensitive | Const | DefaultsToNull | ObjectTyped | Ephemeral},
			"var.undone":  {}, "local.on": {Traits: Falsy},
			"data.a_b.same": {Provider: "a.one", Traits: Truthy}, "data.a_b.other": {Traits: Truthy}, "data.a_b.counted": {},
			"provider.a": {Traits: Configured}, "provider.a.one": {}, "provider.d": {Traits: Configured},
		} {
			got, found := view.Root().Lookup(text)
			same(t, text, fmt.Sprint(found, got.Provider, got.Traits), fmt.Sprint(true, want.Provider, want.Traits))
		}
	}
}

func TestWhatAnOverrideReplaces(t *testing.T) {
	root := newProject(t, "main.tf", "", "override.tf", `
resource "a" "b" {
  x = 1
  dynamic "rule" {}
  lifecycle {
    prevent_destroy      = false
    enabled              = true
    replace_triggered_by = []
  }
}
provider "a" {
  alias    = "one"
  region   = "x"
  for_each = {}
}
terraform {
  cloud {}
  required_providers { a = {} }
  encryption {
    key_provider "pbkdf2" "k" { passphrase = "x" }
  }
}
`).load()[0].Root()
	base, override := root.Files[0], root.Files[1]
	for loser, owners := range map[*File]string{
		base: "resource.a.b.x resource.a.b.rule resource.a.b.lifecycle.prevent_destroy provider.a.one.region terraform.backend terraform.required_providers.a " +
			"terraform.encryption.key_provider.pbkdf2.k.passphrase",
		override: "resource.a.b.lifecycle.enabled resource.a.b.lifecycle.replace_triggered_by provider.a.one.for_each",
		nil: "resource.a.b.y resource.a.b.lifecycle resource.a.b.lifecycle.destroy provider.a.region terraform.required_providers.b terraform.encryption " +
			"terraform.encryption.key_provider.pbkdf2.k.chain",
	} {
		for owner := range strings.FieldsSeq(owners) {
			same(t, owner, [2]bool{root.Replaced(base, owner), root.Replaced(override, owner)},
				[2]bool{loser == base, loser == override})
		}
	}
}
