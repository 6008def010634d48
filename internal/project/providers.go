package project

import (
	"maps"
	"path/filepath"
	"slices"

	"tofuw/internal/cliconfig"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/provider"
	"tofuw/internal/settings"
	"tofuw/lockfile"
	"tofuw/preflight"
)

// ProviderNeeds lists what init would install for the root, under any release.
func (r *Root) ProviderNeeds() (all []provider.Need) {
	for _, view := range r.config() {
		needs, _, _ := r.providerNeeds(view)
		all = append(all, needs...)
	}
	return all
}

// providerNeeds lists what init would install for the root, and beside each the first place that uses it.
// unaddressed is the uses that have no address to ask about.
func (r *Root) providerNeeds(view *config.View) (needs []provider.Need, firsts, unaddressed []config.ProviderUse) {
	index := map[provider.Address]int{}
	for use := range view.ProviderUses() {
		address, ok := provider.ParseAddress(use.Source)
		if !ok {
			if !provider.IsBuiltIn(use.Source) {
				unaddressed = append(unaddressed, use)
			}
			continue
		}
		if _, seen := index[address]; !seen {
			index[address] = len(needs)
			needs, firsts = append(needs, provider.Need{Address: address, Implied: true}), append(firsts, use)
		}
		need := &needs[index[address]]
		need.Implied = need.Implied && use.Implied
		if use.Versions != "" && !slices.Contains(need.Constraints, use.Versions) {
			need.Constraints = append(need.Constraints, use.Versions)
		}
	}
	if len(needs) == 0 {
		return nil, nil, unaddressed
	}
	var entries lockfile.Entries
	if !r.Call.Upgrades() {
		entries = lockfile.ReadEntries(r.tree.memory.Table(), filepath.Dir(r.lock().Path))
		if len(entries) == 0 && r.IsUnit { // Terragrunt then leaves the one that came with the unit's source.
			entries = lockfile.ReadEntries(r.tree.memory.Table(), r.request.Dir)
		}
	}
	methods, copies := r.methods(), !r.tree.Catalog.Settings.Disabled(settings.LockCarry)
	for i := range needs {
		need := &needs[i]
		need.Config, need.Methods = r.tree.cli(), methods
		need.Locked = entries.Find(need.Host, need.Name(), copies)
		need.Partial = view.IsPartial()
	}
	return needs, firsts, unaddressed
}

// judgeProviders uses the lookups made so far, and makes none. Lookups that failed for one reason give one observation.
// unasked is set if the root needs a provider for which there is no answer.
func (d Decision) judgeProviders() (seen []preflight.Observation, unasked bool) {
	view := d.Root.View(d.Choice.Version)
	if !d.Root.tree.lookups().Any() {
		return nil, installsProviders(view)
	}
	needs, firsts, unaddressed := d.Root.providerNeeds(view)
	if !d.Root.tree.lookups().Asked() { // Only a run with -fetch reports what cannot be looked up.
		unasked, unaddressed = len(unaddressed) > 0, nil
	}
	for _, use := range unaddressed {
		o := warning(preflight.ProviderUnchecked, use.Place, "a source that is not a valid provider address, or is computed")
		o.Fix, o.Ignores = "Write it as NAMESPACE/TYPE or HOST/NAMESPACE/TYPE.", use.Ignores
		seen = append(seen, o)
	}
	failed, places := map[string][]string{}, map[string]config.ProviderUse{}
	for i, need := range needs {
		switch o := d.Root.tree.lookups().Judge(need, d.Choice.Version); {
		case o.Unasked:
			unasked = true
		case o.Failure != nil:
			why := o.Failure.Error()
			failed[why] = append(failed[why], need.Source())
			if len(failed[why]) == 1 {
				places[why] = firsts[i]
			}
		case o.AboutLock && need.Locked.Place.File == d.Root.lock().Path:
			seen = append(seen, observationOf(o, need.Locked.Place, d.Root.lock().Ignores))
		case o.Problem != provider.NoProblem:
			seen = append(seen, observationOf(o, firsts[i].Place, firsts[i].Ignores))
		}
	}
	for why, names := range failed {
		o := warning(preflight.ProviderUnchecked, places[why].Place, finding.Abridged(names, 2)+" ("+why+")")
		o.Ignores = places[why].Ignores
		seen = append(seen, o)
	}
	return seen, unasked
}

func observationOf(o provider.Outcome, place finding.Place, ignores []config.Ignore) preflight.Observation {
	rules := [...]*preflight.Rule{
		provider.Missing:        preflight.ProviderMissing,
		provider.VersionMissing: preflight.ProviderVersionMissing,
		provider.NoPackage:      preflight.ProviderPlatformMissing,
		provider.BadSignature:   preflight.ProviderSignature,
		provider.HashesDiffer:   preflight.ProviderHashes,
		provider.HashesUnknown:  preflight.ProviderHashesUnknown,
		provider.LockOutdated:   preflight.ProviderLockOutdated,
	}
	return preflight.Observation{
		Rule: rules[o.Problem], Severity: o.Severity, Subject: o.Subject, Fix: o.Fix, Place: place, Ignores: ignores,
	}
}

func installsProviders(view *config.View) bool {
	for use := range view.ProviderUses() {
		if provider.IsBuiltIn(use.Source) {
			continue
		}
		if _, isInstalled := provider.ParseAddress(use.Source); isInstalled {
			return true
		}
	}
	return false
}

// strandedProviders finds the providers that a local directory holds for Terraform, and that none holds for OpenTofu.
func (d Decision) strandedProviders() []preflight.Observation {
	mirrors := slices.DeleteFunc(d.Root.methods(), func(m cliconfig.Method) bool {
		return m.Kind != cliconfig.FilesystemMirror
	})
	if len(mirrors) == 0 {
		return nil
	}
	holds := func(m cliconfig.Method, host, name string) bool {
		return d.Root.tree.lookups().DirectoryHas(m.Location, host+"/"+name)
	}
	wanted := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Usage().Short)), func(name string) bool {
		return slices.ContainsFunc(mirrors, func(m cliconfig.Method) bool { return holds(m, lockfile.OpenTofuHost, name) })
	})
	var seen []preflight.Observation
	for _, mirror := range mirrors {
		stranded := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
			return !holds(mirror, lockfile.TerraformHost, name)
		})
		if len(stranded) > 0 {
			seen = append(seen,
				warning(preflight.ProviderMirrorHost, mirror.NamedAt, mirror.Location+" holds "+finding.Abridged(stranded, 3)))
		}
	}
	return seen
}

// methods lists where the root's init takes providers from.
func (r *Root) methods() []cliconfig.Method { return r.tree.cli().Methods(r.Call) }
