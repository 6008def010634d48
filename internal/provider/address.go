package provider

import (
	"strings"

	"tofuw/internal/cliconfig"
	"tofuw/lockfile"
)

// Address names a provider. Its parts have no character that could lead a path or a URL elsewhere.
type Address cliconfig.Provider

// ParseAddress reads a source, or a local name that has none.
// It fails for the built-in provider, and for an address that OpenTofu refuses.
func ParseAddress(source string) (Address, bool) {
	p, valid := cliconfig.ParseProvider(source)
	isBuiltIn := source == "terraform" || p.Host == "terraform.io" && p.Namespace == "builtin"
	return Address(p), valid && !isBuiltIn && !strings.HasPrefix(p.Type, "terraform-")
}

// IsBuiltIn reports whether a source names the one provider that init does not install.
func IsBuiltIn(source string) bool {
	return source == "terraform" || strings.EqualFold(source, "terraform.io/builtin/terraform")
}

// Name is the address without its host.
func (a Address) Name() string { return a.Namespace + "/" + a.Type }

func (a Address) path() string { return a.Host + "/" + a.Name() }

// Source is the address as people write it.
func (a Address) Source() string { return strings.TrimPrefix(a.path(), lockfile.OpenTofuHost+"/") }
