package release

import (
	"slices"
	"time"
)

// Support says whether a minor version still gets fixes.
type Support uint8

// The answers.
const (
	// SupportUnknown is for a minor version that is newer than tofuw's dates, once a later one has followed it.
	SupportUnknown Support = iota
	Supported
	Ended
)

// Standing is what tofuw can say of a release on one day, from its notes and an index.
type Standing struct {
	Support Support
	// SupportEnds is a date, if one is known.
	SupportEnds string
	// NewestPatch is the newest release of the same minor version, which may be the release itself.
	NewestPatch Version
	// FixesUnknown is set if a later patch is past the horizon, so that the release may lack more than tofuw knows of.
	FixesUnknown bool
	// Advised is the newest patch of the nearest supported minor version that has a later release, or zero.
	Advised Version
	// advisedIsUnlisted is set if there is an index and it lacks Advised, as a mirror's may.
	advisedIsUnlisted bool
}

// Advice names the advised release, and says so if the index lacks it.
func (s Standing) Advice() string {
	if s.advisedIsUnlisted {
		return s.Advised.String() + " (not in the release index)"
	}
	return s.Advised.String()
}

// StandingOf judges a release. The index may be empty.
func StandingOf(v Version, today time.Time, index []Version) Standing {
	patches := NewestPatches(index)
	newest := patches[len(patches)-1]
	row, _ := minorVersionOf(v)
	standing := Standing{Support: supportOf(v, today, newest), SupportEnds: row.supportEnds, NewestPatch: v}
	for _, later := range patches {
		if Compare(later, v) <= 0 {
			continue
		}
		if later.nextMinorVersion() == v.nextMinorVersion() {
			standing.NewestPatch, standing.FixesUnknown = later, !HasNotes(later)
		}
		if supportOf(later, today, newest) == Supported {
			standing.Advised = later
			standing.advisedIsUnlisted = len(index) > 0 && !slices.Contains(index, later)
			break
		}
	}
	return standing
}

// supportOf goes by the date. Without one, only the minor version of the newest release is sure to be supported.
func supportOf(v Version, today time.Time, newest Version) Support {
	row, dated := minorVersionOf(v)
	switch {
	case dated && row.supportEnds < today.Format(time.DateOnly):
		return Ended
	case dated || v.nextMinorVersion().key() >= newest.nextMinorVersion().key():
		return Supported
	}
	return SupportUnknown
}

// NewestPatches lists the newest stable release of each minor version, oldest first, from the built-in list and an index.
func NewestPatches(index []Version) []Version {
	var patches []Version
	for _, row := range minorVersions() {
		if len(row.published) > 0 {
			patches = append(patches, row.published[len(row.published)-1])
		}
	}
	for _, v := range index {
		i := slices.IndexFunc(patches, func(other Version) bool { return other.nextMinorVersion() == v.nextMinorVersion() })
		switch {
		case !v.Stable():
		case i < 0:
			patches = append(patches, v)
		case v.Patch > patches[i].Patch:
			patches[i] = v
		}
	}
	return Sorted(patches)
}

// NewestPatch is the newest release of v's minor version, which may be v.
func NewestPatch(v Version, index []Version) Version {
	return StandingOf(v, time.Time{}, index).NewestPatch
}
