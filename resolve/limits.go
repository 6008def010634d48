package resolve

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tofuw/internal/release"
)

var (
	// ErrNoRelease means that no available release meets the pin.
	ErrNoRelease = errors.New("no OpenTofu release")
	// ErrNotAllowed means that a pin or a saved plan asks for a release outside Input.Require.
	ErrNotAllowed = errors.New("is not allowed")
)

// Exact returns the one release that the pin and Narrowing leave, if they name one. It needs no index.
// Choose still has to be asked, since Require may refuse it.
func (in Input) Exact() release.Version {
	if in.narrowingSaysAll() {
		return in.Narrowing.Exact
	}
	return in.Pin.Exact
}

// narrowingSaysAll reports whether Narrowing can take the pin's place.
func (in Input) narrowingSaysAll() bool {
	exact := in.Narrowing.Exact
	return in.Pin.IsZero() && !in.Narrowing.IsZero() || in.Pin.Exact.IsZero() && !exact.IsZero() && in.Pin.Admits(exact)
}

// bound works out what the pin and Narrowing mean together among Releases. Doing so again changes nothing.
func (in Input) bound() Input {
	if in.narrowingSaysAll() {
		in.Pin, in.Narrowing = in.Narrowing, Pin{}
	}
	if in.Pin.minorsBehind > 0 {
		in.Pin.excluded, in.Pin.minorsBehind = release.Since(in.firstTooNew()), 0
	}
	if !in.Narrowing.IsZero() && in.contradicted() {
		in.overruled, in.Narrowing = in.Narrowing, Pin{}
	}
	return in
}

// firstTooNew returns the first release that is ruled out by a pin that stays some minor versions behind the newest.
// As with latest, the version of the last init stays allowed until init -upgrade.
func (in Input) firstTooNew() release.Version {
	newest := release.First
	if stable := (Input{Releases: in.Releases}).candidates(); len(stable) > 0 {
		newest = stable[len(stable)-1]
	}
	allowed := release.Version{Major: newest.Major, Minor: max(newest.Minor-in.Pin.minorsBehind, 0)}
	if !in.Upgrade && release.Compare(in.LastInit, allowed) > 0 {
		allowed = in.LastInit
	}
	return release.Version{Major: allowed.Major, Minor: allowed.Minor + 1}
}

// contradicted reports whether the pin leaves Narrowing no release.
func (in Input) contradicted() bool {
	switch {
	case !in.Pin.Exact.IsZero():
		return !in.Narrowing.Admits(in.Pin.Exact)
	case !in.Narrowing.Exact.IsZero():
		return true // Otherwise it would have taken the pin's place.
	case in.Final:
		return len(Input{Pin: in.Pin, Narrowing: in.Narrowing, Releases: in.Releases}.candidates()) == 0
	}
	return release.Since(release.First).Without(in.Pin.excluded).Without(in.Narrowing.excluded).Empty()
}

// admits reports whether v is within the pin, Narrowing and Require.
func (in *Input) admits(v release.Version) bool {
	return in.Pin.Admits(v) && in.Narrowing.Admits(v) && in.allows(v)
}

// allows checks Require. A prerelease comes before its release, so it does not reach a floor that is set there.
func (in *Input) allows(v release.Version) bool {
	if !v.Stable() && in.Require.Exact.IsZero() {
		const lastPatch = 1 << 20
		before := release.Version{Major: v.Major, Minor: v.Minor, Patch: v.Patch - 1}
		if v.Patch == 0 {
			before = release.Version{Major: v.Major, Minor: max(v.Minor-1, 0), Patch: lastPatch}
		}
		return in.Require.Admits(v) && in.Require.Admits(before)
	}
	return in.Require.Admits(v)
}

func (in Input) candidates() []release.Version {
	listed, exact := in.Releases, !in.Pin.Exact.IsZero()
	if exact {
		listed = []release.Version{in.Pin.Exact}
	}
	return slices.DeleteFunc(slices.Clone(listed), func(v release.Version) bool {
		return !exact && !v.Stable() || !in.admits(v)
	})
}

// noCandidate says which of the limits left nothing.
func (in Input) noCandidate() error {
	pinned := Input{Pin: in.Pin, Narrowing: in.Narrowing, Releases: in.Releases}.candidates()
	if len(pinned) > 0 && !in.Pin.IsZero() {
		asked := in.Pin.Text
		if !in.Narrowing.IsZero() {
			asked += fmt.Sprintf(", narrowed to %s at %s,", in.Narrowing.Text, in.Narrowing.Place)
		}
		return in.refusal(in.Pin.Place+": OpenTofu "+asked, "Change the version there to one that is allowed")
	}
	stable := Input{Releases: in.Releases}.candidates()
	if len(stable) == 0 {
		return fmt.Errorf("%w is available", ErrNoRelease)
	}
	unmet := in.Pin
	if unmet.IsZero() {
		unmet = in.Require
	}
	return fmt.Errorf("%s: %w matches %s\nAvailable: %s", unmet.Place, ErrNoRelease, unmet.Text, summarise(stable))
}

// summarise lists stable releases for a message, oldest first. Of many, it gives each minor version's range.
func summarise(releases []release.Version) string {
	const mostInFull = 8
	var items []string
	for _, minor := range release.ByMinorVersion(releases) {
		if len(releases) > mostInFull && len(minor) > 1 {
			items = append(items, minor[0].String()+" to "+minor[len(minor)-1].String())
			continue
		}
		for _, v := range minor {
			items = append(items, v.String())
		}
	}
	return strings.Join(items, ", ")
}

func (in Input) refusal(subject, step string) error {
	return fmt.Errorf("%s %w by %s, which is %q\n%s", subject, ErrNotAllowed, in.Require.Place, in.Require.Text, step)
}
