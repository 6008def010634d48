package preflight

import (
	"slices"
	"strconv"

	"tofuw/internal/config"
	"tofuw/internal/release"
	"tofuw/resolve"
)

// Needs says what the configuration asks of the release that runs it. previous may be zero.
func (a *Analysis) Needs(previous release.Version) []resolve.Need {
	var needs []resolve.Need
	for _, u := range a.uses {
		strength, allowed := resolve.Feature, u.accepts
		switch {
		case u.binding:
			strength = resolve.Constraint
		case u.Rule == tofuFile:
			strength = resolve.Reader
		case u.Rule == pgLocking && !previous.IsZero():
			if strength = resolve.Habit; !allowed.Contains(previous) {
				allowed = release.All().Without(allowed)
			}
		case u.Effect != Refused || u.fromFlag || u.refusedAt == Test || allowed.Empty():
			continue
		case u.is(steersDown):
		case !u.certain:
			continue
		default:
			allowed = allowed.Onward()
		}
		if excluded := u.readers.Without(allowed).And(release.Since(release.First)); !excluded.Empty() {
			needs = append(needs, resolve.Need{Strength: strength, Allowed: release.All().Without(excluded), Place: u.place.String(), What: u.cause()})
		}
	}
	return append(needs, a.preferences()...)
}

// cause names the use as a reason for a choice.
func (u *use) cause() string {
	switch {
	case u.title != "":
		return u.subject
	case u.Rule == tofuFile:
		return "a .tofu file"
	case u.Rule == pgLocking:
		return "the pg backend, whose locks change at 1.10"
	}
	return u.fill(u.What, "")
}

// preferences is the root's required_version in .tf files, unless the root also says which OpenTofu it wants.
func (a *Analysis) preferences() []resolve.Need {
	requirements := a.config[0].Root().Requirements()
	if slices.ContainsFunc(requirements, config.Requirement.ForOpenTofu) || a.disabled(requiredVersion) {
		return nil
	}
	var needs []resolve.Need
	for _, requirement := range requirements {
		if requirement.Text != "" {
			needs = append(needs, resolve.Need{
				Strength: resolve.Preference, Allowed: requirement.Allowed, Place: requirement.Place().String(),
				What: "required_version " + strconv.Quote(requirement.Text),
			})
		}
	}
	return needs
}

// SpeaksOfOpenTofu reports whether the configuration holds anything that only OpenTofu reads.
func (a *Analysis) SpeaksOfOpenTofu() bool {
	return len(a.config) > 1 || slices.ContainsFunc(a.uses, func(u *use) bool {
		return u.Effect == Refused && u.certain && !u.terraform && u.title == "" && !u.accepts.Empty()
	})
}
