package lockfile

import (
	"strings"

	"tofuw/internal/config"
)

// Usage is how a configuration names its providers.
type Usage struct {
	// Short holds the providers that OpenTofu will look for in its own registry, Spelled those whose source names Terraform's.
	Short, Spelled map[string]bool
	// Partial is set if some modules are not at hand.
	Partial bool
}

// UsageOf looks at every module that a release reads.
func UsageOf(view *config.View) Usage {
	usage := Usage{Short: map[string]bool{}, Spelled: map[string]bool{}, Partial: len(view.Unchecked) > 0}
	for _, module := range view.Modules {
		// sources has each local name that the module uses, with the source that it declares for it, if any.
		sources := map[string]string{}
		for name := range module.Names() {
			if local, declared := strings.CutPrefix(name.Text, "required_providers."); declared {
				sources[local] = name.Provider
			} else if local := impliedProvider(name); local != "" && sources[local] == "" {
				sources[local] = ""
			}
		}
		for local, source := range sources {
			usage.add(local, strings.ToLower(source))
		}
	}
	return usage
}

// impliedProvider is the local name of the provider that a resource or a provider block needs.
func impliedProvider(name config.Name) string {
	kind, rest, _ := strings.Cut(name.Text, ".")
	switch kind {
	case "var", "local", "module", "output":
		return ""
	case "provider":
		local, _, _ := strings.Cut(rest, ".")
		return local
	case "data", "ephemeral":
		kind, _, _ = strings.Cut(rest, ".")
	}
	if alias, _, found := strings.Cut(name.Provider, "."); found {
		return alias
	}
	local, _, _ := strings.Cut(kind, "_")
	return local
}

func (u Usage) add(local, source string) {
	switch host, provider, _ := strings.Cut(source, "/"); {
	case source == "" && local == "terraform":
	case source == "":
		u.Short["hashicorp/"+local] = true
	case provider == "":
		u.Short["hashicorp/"+source] = true
	case !strings.Contains(provider, "/"):
		u.Short[source] = true
	case host == OpenTofuHost:
		u.Short[provider] = true
	case host == TerraformHost:
		u.Spelled[provider] = true
	}
}

// AtRisk reports whether OpenTofu would lose the pin. It would not if every source of the provider spells out Terraform's registry.
func (u Usage) AtRisk(m Mismatch) bool { return u.Short[m.Provider] || !u.Spelled[m.Provider] }

// FailsReadOnly reports whether init -lockfile=readonly certainly fails for the mismatch, by having to add or drop an entry.
func (u Usage) FailsReadOnly(m Mismatch) bool {
	return u.Short[m.Provider] && (!m.Rivalled || !u.Spelled[m.Provider] && !u.Partial)
}
