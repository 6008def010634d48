package preflight

import "slices"

// The setup rules about providers. They are raised from the answers that -fetch got, and each finding has a fix of its own.
var (
	ProviderMissing = &Rule{ID: "provider-missing", Effect: Setup, What: "OpenTofu will not find the provider {}",
		Fix: "Correct its source, or add it to the mirror.", about: "A provider is not where OpenTofu looks for it"}
	ProviderVersionMissing = &Rule{ID: "provider-version-missing", Effect: Setup, What: "OpenTofu will not find {}",
		Fix:   "Use a version that is there.",
		about: "A provider's locked version is not where OpenTofu looks for it, or none there meets the constraints"}
	ProviderPlatformMissing = &Rule{ID: "provider-platform-missing", Effect: Setup,
		What: "OpenTofu will find no package that it can run of {}", Fix: "Use a version that has one.",
		about: "A provider has no package for this platform, or speaks only a protocol that OpenTofu does not"}
	ProviderSignature = &Rule{ID: "provider-signature", Effect: Setup,
		What:  "OpenTofu will refuse the signature of {}",
		Fix:   "Ask the provider's author to give the registry the right key.",
		about: "A provider's signature does not verify"}
	ProviderHashes = &Rule{ID: "provider-hashes", Effect: Setup, What: "The locked hashes are not those of {}",
		Fix:   "Find out why. If you trust that package, run tofu providers lock, which adds its hashes.",
		about: "The hashes in the lock file, or those that tofuw would copy from Terraform's entry, are not the package's"}
	ProviderHashesUnknown = &Rule{ID: "provider-hashes-unknown", Effect: Setup,
		What: "Only a download can tell whether the locked hashes are those of {}", Fix: "Run init to find out.",
		about: "The lock file and the registry or mirror give hashes of different kinds"}
	ProviderLockOutdated = &Rule{ID: "provider-lock-outdated", Effect: Setup, What: "The lock file has {}",
		Fix:   "Run tofu init -upgrade, and commit the lock file.",
		about: "A provider's locked version does not meet its constraints"}
	ProviderUnchecked = &Rule{ID: "provider-unchecked", Effect: Setup, What: "The lookup failed for {}",
		Fix:   "Check the network, the CLI configuration and its credentials. Then run tofuw status -fetch.",
		about: "A provider could not be looked up"}
)

var providerRules = []*Rule{
	ProviderMissing, ProviderVersionMissing, ProviderPlatformMissing, ProviderSignature, ProviderHashes,
	ProviderHashesUnknown, ProviderLockOutdated, ProviderUnchecked,
}

// IsAboutProviders reports whether a rule's findings come from provider lookups. They hold for every release alike.
func IsAboutProviders(id string) bool {
	return slices.ContainsFunc(providerRules, func(rule *Rule) bool { return rule.ID == id })
}
