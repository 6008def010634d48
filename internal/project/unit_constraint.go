package project

import (
	"slices"

	"tofuw/internal/catalog"
	"tofuw/internal/finding"
	"tofuw/internal/release"
	"tofuw/preflight"
	"tofuw/resolve"
)

// WithoutImpossibleConstraint drops a unit's Terragrunt constraint if no release meets it,
// so that everything else can still be checked.
func (r *Root) WithoutImpossibleConstraint() *Root {
	c, constraint := r.tree.Catalog, r.Pins.Narrowing
	isMet := func() bool {
		return slices.ContainsFunc(slices.Concat(c.Judgeable(), c.Installed()), constraint.Admits)
	}
	if constraint.IsZero() || r.Pins.Unit == "" || isMet() {
		return r
	}
	// If the mirror is a directory, this reads its index, which may list more releases.
	_, _ = c.Resolve(resolve.Pin{}, catalog.NoNetwork)
	if isMet() {
		return r
	}
	other := *r
	other.Pins.Narrowing, other.Pins.Impossible = resolve.Pin{}, constraint
	return &other
}

// constraintObservations says why Terragrunt would refuse to run v.
func (r *Root) constraintObservations(v release.Version) []preflight.Observation {
	// Terragrunt never runs a directory that merely lies below one of its files.
	if constraint := r.WithoutImpossibleConstraint().Pins.Impossible; !constraint.IsZero() && r.Pins.Unit != "" {
		return []preflight.Observation{
			{
				Rule: preflight.UnitAdmitsNoRelease, Severity: finding.Error,
				Place: placeOf(constraint), Subject: constraint.Text,
			},
		}
	}
	if constraint := r.Pins.Narrowing; !constraint.Admits(v) {
		return []preflight.Observation{warning(preflight.UnitRefuses, placeOf(constraint), constraint.Text)}
	}
	return nil
}
