package preflight

import (
	"cmp"
	"slices"

	"tofuw/internal/release"
	"tofuw/resolve"
)

// choiceEffect is how a row bears on the choice of release.
type choiceEffect uint8

const (
	// upward rules out the releases before those that accept a construct, if they certainly refuse it.
	upward choiceEffect = iota
	// eitherWay also rules out the later releases that refuse it, so a directory may stay on an older one.
	eitherWay
	// toReaders prefers the releases that read a file.
	toReaders
	// toSameSide keeps a directory on the side of a change where it last ran.
	toSameSide
	// nowhere leaves the choice alone.
	nowhere
)

// Needs says what the configuration asks of the release that runs it. previous may be zero.
func (a *Analysis) Needs(previous release.Version) []resolve.Need {
	var needs []resolve.Need
	for _, u := range a.uses {
		strength, allowed, steers := u.need(previous)
		if !steers {
			continue
		}
		if excluded := u.readers.Without(allowed).And(release.Since(release.First)); !excluded.Empty() {
			needs = append(needs, resolve.Need{
				Strength: strength, Allowed: release.All().Without(excluded), Place: u.place.String(),
				What: u.fill(cmp.Or(u.rule.cause, u.rule.What), ""),
			})
		}
	}
	return append(needs, a.preferences()...)
}

func (u *use) need(previous release.Version) (strength resolve.Strength, allowed release.Set, steers bool) {
	switch choiceEffect := u.rule.steers; {
	case u.binding:
		return resolve.Constraint, u.accepts, true
	case choiceEffect == toReaders:
		return resolve.ReadsEveryFile, u.accepts, true
	case choiceEffect == toSameSide && u.accepts.Contains(previous):
		return resolve.Continuity, u.accepts, !previous.IsZero()
	case choiceEffect == toSameSide:
		return resolve.Continuity, release.All().Without(u.accepts), !previous.IsZero()
	case u.rule.Effect != Refused || u.fromFlag || u.refusedAt == Test || u.accepts.Empty():
		return strength, nil, false
	case choiceEffect == eitherWay:
		return resolve.Feature, u.accepts, true
	}
	return resolve.Feature, u.accepts.Onward(), u.certain && u.rule.steers == upward
}

// SpeaksOfOpenTofu reports whether the configuration holds anything that only OpenTofu reads.
func (a *Analysis) SpeaksOfOpenTofu() bool {
	return len(a.config) > 1 || slices.ContainsFunc(a.uses, func(u *use) bool {
		return u.isRefusedConstruct() && u.certain && u.terraform == release.Never && !u.accepts.Empty()
	})
}
