package project

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"tofuw/internal/cmdline"
	"tofuw/internal/config"
	"tofuw/internal/finding"
	"tofuw/internal/pins"
	"tofuw/lockfile"
	"tofuw/preflight"
)

func warning(rule *preflight.Rule, place finding.Place, subject string) preflight.Observation {
	return preflight.Observation{Rule: rule, Severity: finding.Warning, Place: place, Subject: subject}
}

// commandObservations checks what is outside the module files: the lock file, the saved backend, state and pins.
func (d Decision) commandObservations() []preflight.Observation {
	call := d.Root.Call
	var seen []preflight.Observation
	// providers lock repairs the lock file, so it gets no warning about it.
	if !d.Root.initialisesNothing() &&
		(d.isInit() || call.Command != cmdline.ProvidersLock && preflight.ReadsConfiguration(call)) {
		seen = d.lockedVersionsAtRisk(d.lockOutlook())
	}
	if d.isInit() && !call.Is("backend", false) && !call.Is("reconfigure", true) || call.UsesBackend() {
		seen = append(seen, d.savedBackend()...)
	}
	if call.UsesBackend() || preflight.Evaluates(call) {
		seen = append(seen, d.initMissing()...)
	}
	seen = slices.Concat(seen, d.unparsableState(), d.stateNamesTerraform())
	if d.isInit() {
		seen = slices.Concat(seen, d.Root.pinObservations(), d.strandedProviders(), d.wrongEngine())
	}
	if d.isInit() && !d.Root.initialisesNothing() && !call.Is("backend", false) {
		// The init is not stopped, since the repair of an old state needs the modules that it installs.
		v := d.Choice.Version
		seen = slices.Concat(seen, d.Root.legacyProviders(v, finding.Warning), d.Root.afterFirstApply(v, false))
	}
	return seen
}

// lockOutlook picks the rule that says what this command will do with the versions that Terraform locked.
func (d Decision) lockOutlook() *preflight.Rule {
	switch {
	case d.Root.Call.LockFileReadOnly():
		return preflight.LockedVersionReadOnly
	case d.Root.CopiesLockedVersions():
		return preflight.LockedVersionCopied
	case d.isInit():
		return preflight.LockedVersionUpgraded
	}
	return preflight.LockedVersionDropped
}

// Usage is how the configuration names its providers.
func (d Decision) Usage() lockfile.Usage {
	return lockfile.UsageOf(d.Root.View(d.Choice.Version))
}

func (d Decision) lockedVersionsAtRisk(outlook *preflight.Rule) []preflight.Observation {
	lock := d.Root.lock()
	if len(lock.Mismatches) == 0 {
		return nil
	}
	var seen []preflight.Observation
	usage := d.Usage()
	for _, m := range lock.Mismatches {
		if !usage.AtRisk(m) {
			continue
		}
		o := warning(outlook, finding.Place{File: lock.Path, Span: m.Span}, m.Provider+" "+m.Version)
		o.Ignores = lock.Ignores
		switch {
		case outlook == preflight.LockedVersionReadOnly && usage.FailsReadOnly(m):
			o.Severity = finding.Error
		case outlook != preflight.LockedVersionReadOnly && m.HasOtherVersion:
			o.Rule = preflight.LockedVersionRivalled
		}
		seen = append(seen, o)
	}
	return seen
}

// savedBackend finds out whether the release can read what an earlier init saved.
// OpenTofu saves every argument that it knows, set or not.
func (d Decision) savedBackend() []preflight.Observation {
	r, v := d.Root, d.Choice.Version
	if r.lastInit == v && !d.isInit() {
		return nil // This release saved it, unless another program has run init since. A warm plan does not pay to find out.
	}
	backend := r.View(v).Backend
	if backend.Local() {
		return nil
	}
	saved := config.ReadSavedBackend(r.request.DataDir)
	var names []string
	for name, value := range saved.Config {
		var nested map[string]json.RawMessage
		_ = json.Unmarshal(value, &nested) // Only an object has keys.
		names = append(names, name)
		for key := range maps.Keys(nested) {
			names = append(names, name+"."+key)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !preflight.LacksBackendArgument(v, saved.Type, name) })
	if len(names) == 0 || saved.Type != backend.Type {
		return nil
	}
	return []preflight.Observation{warning(preflight.SavedBackendUnreadable, backend.Place, slices.Min(names))}
}

// pinObservations names the pins that are not followed.
func (r *Root) pinObservations() []preflight.Observation {
	var seen []preflight.Observation
	for _, loser := range r.Pins.Losers {
		seen = append(seen, warning(preflight.PinIgnored, placeOf(loser),
			"it says "+loser.Text+", but "+r.Pins.Pin.Place+" comes first and says "+r.Pins.Pin.Text))
	}
	for _, remark := range slices.Concat(r.Pins.Unfollowed, r.foreignPins()) {
		o := warning(preflight.PinUnfollowed, remark.Place, strings.TrimSuffix(remark.Text, "."))
		o.Fix = remark.Fix
		seen = append(seen, o)
	}
	return seen
}

// foreignPins is those of other tools, such as aqua, which do not matter once a variable has named the release.
func (r *Root) foreignPins() []pins.Remark {
	if !r.Pins.Pin.IsZero() && r.Pins.Pin.File == "" {
		return nil
	}
	return r.tree.pins.Foreign(r.Dir, r.stacked)
}

// wrongEngine is about a first init that may not be running the program that the user meant.
func (d Decision) wrongEngine() []preflight.Observation {
	r := d.Root
	if !r.Pin().IsZero() || !d.settings().Default.IsZero() || !d.Previous.IsZero() ||
		r.lock().NamesOpenTofu || r.analysis().SpeaksOfOpenTofu() {
		return nil
	}
	if file := r.tree.pins.DeclaredTerraform(r.Dir, r.stacked); file.IsShared() && r.Today().Program == Terraform {
		return []preflight.Observation{warning(preflight.WrongEngine, finding.WholeFile(file.File), "")}
	}
	return nil
}
