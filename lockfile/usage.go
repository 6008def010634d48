package lockfile

import (
	"strings"

	"tofuw/internal/config"
)

// Usage is how a configuration names its providers.
type Usage struct {
	// Short holds the providers that OpenTofu will look for in its own registry, Spelled those whose source names Terraform's.
	Short, Spelled map[string]bool
	// Partial is set if some modules are not downloaded.
	Partial bool
}

// UsageOf looks at every module that a release reads.
func UsageOf(view *config.View) Usage {
	usage := Usage{Short: map[string]bool{}, Spelled: map[string]bool{}, Partial: view.IsPartial()}
	for use := range view.ProviderUses() {
		usage.add(strings.ToLower(use.Source))
	}
	return usage
}

func (u Usage) add(source string) {
	switch host, provider, _ := strings.Cut(source, "/"); {
	case source == "terraform", source == config.UnknownSource:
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

// AtRisk reports whether OpenTofu would lose the locked version.
// It would not if every source of the provider spells out Terraform's registry.
func (u Usage) AtRisk(m Mismatch) bool { return u.Short[m.Provider] || !u.Spelled[m.Provider] }

// FailsReadOnly reports whether init -lockfile=readonly certainly fails for the mismatch, by having to add or drop an entry.
func (u Usage) FailsReadOnly(m Mismatch) bool {
	return u.Short[m.Provider] && (!m.HasOtherVersion || !u.Spelled[m.Provider] && !u.Partial)
}
