package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	goversion "github.com/hashicorp/go-version"
)

// Set is any set of releases, holes included. It lists the points at which membership flips,
// in order, starting outside. The zero value is empty.
type Set []uint64

// All is every release.
func All() Set { return Set{0} }

// Since is v and every later release.
func Since(v Version) Set { return Set{v.key()} }

// Spec spells a Set in tables: ranges joined by commas, each "1.11+", "1.8", or "1.6-1.9".
// A two-part number stands for a whole minor version.
type Spec string

// The two ends of the scale.
const (
	Never  Spec = ""
	Always Spec = "0.0+"
)

// Set expands the spec. A malformed spec is a programming error and panics.
func (spec Spec) Set() Set {
	var set Set
	for part := range strings.FieldsFuncSeq(string(spec), func(r rune) bool { return r == ',' }) {
		part, open := strings.CutSuffix(part, "+")
		first, last, ranged := strings.Cut(part, "-")
		from, to := spec.bounds(first)
		if ranged {
			_, to = spec.bounds(last)
		}
		set = append(set, from)
		if !open {
			set = append(set, to)
		}
	}
	return set
}

func (spec Spec) bounds(text string) (from, to uint64) {
	n, count := segments(text)
	v := Version{Major: n[0], Minor: n[1], Patch: n[2]}
	switch count {
	case 2:
		return v.key(), v.nextMinorVersion().key()
	case 3:
		return v.key(), v.key() + 1
	}
	panic("malformed release spec " + string(spec))
}

// Contains reports whether the spec holds v.
func (spec Spec) Contains(v Version) bool { return spec.Set().Contains(v) }

// ParseMinorVersion reads a minor version such as "1.10" as the set of its releases.
func ParseMinorVersion(text string) (Set, bool) {
	text = strings.TrimPrefix(text, "v")
	if _, count := segments(text); count != 2 {
		return nil, false
	}
	return Spec(text).Set(), true
}

// ParseConstraint returns the releases that meet a version constraint, as OpenTofu judges it.
func ParseConstraint(text string) (Set, error) {
	const longest = 1024
	if len(text) > longest {
		return nil, errors.New("the version constraint is too long")
	}
	constraints, err := goversion.NewConstraint(text)
	if err != nil {
		return nil, fmt.Errorf("%.60q is not a version constraint", text)
	}
	// The answer can only change at a version that the constraint names, or just past its patch, minor or major.
	points := []uint64{0}
	for _, constraint := range constraints {
		if constraint.Prerelease() {
			return nil, fmt.Errorf("%.60q names a prerelease, which a constraint may not", text)
		}
		named, err := goversion.NewVersion(strings.Trim(constraint.String(), "<>=!~ \t\r\n\f"))
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a version constraint", text)
		}
		n := named.Segments64()
		v := Version{Major: int(min(n[0], maxSegment)), Minor: int(min(n[1], maxSegment)), Patch: int(min(n[2], maxSegment))}
		points = append(points, v.key(), v.key()+1, v.nextMinorVersion().key(), Version{Major: v.Major + 1}.key())
	}
	return setWhere(points, func(key uint64) bool {
		return constraints.Check(goversion.Must(goversion.NewVersion(fromKey(key).String())))
	}), nil
}

// setWhere builds a set from a test whose answer changes only at the given points.
func setWhere(points []uint64, member func(key uint64) bool) Set {
	slices.Sort(points)
	set := Set(points[:0])
	for _, point := range points {
		if inside := len(set)%2 == 1; member(point) != inside {
			set = append(set, point)
		}
	}
	return set
}

// Contains reports whether v is in the set. A prerelease counts as its release.
func (s Set) Contains(v Version) bool { return s.has(v.key()) }

func (s Set) has(key uint64) bool {
	flips, found := slices.BinarySearch(s, key)
	return found == (flips%2 == 0)
}

// Empty reports whether no release is in the set.
func (s Set) Empty() bool { return len(s) == 0 }

// And is the intersection.
func (s Set) And(other Set) Set {
	return setWhere(slices.Concat(s, other), func(key uint64) bool { return s.has(key) && other.has(key) })
}

// Without is the difference.
func (s Set) Without(other Set) Set {
	return setWhere(slices.Concat(s, other), func(key uint64) bool { return s.has(key) && !other.has(key) })
}

// Onward adds every release after the set's last. The empty set stays empty.
func (s Set) Onward() Set {
	if len(s) > 0 && len(s)%2 == 0 {
		return s[:len(s)-1]
	}
	return s
}

// Next returns the set's first release after v, which is itself outside the set.
func (s Set) Next(v Version) (Version, bool) {
	later := s.And(Since(v))
	if later.Empty() {
		return Version{}, false
	}
	return fromKey(later[0]), true
}

// Single returns the set's member if it has exactly one.
func (s Set) Single() (Version, bool) {
	if len(s) != 2 || s[1] != s[0]+1 {
		return Version{}, false
	}
	return fromKey(s[0]), true
}

// Filter keeps the versions that are in the set.
func (s Set) Filter(versions []Version) []Version {
	return slices.DeleteFunc(slices.Clone(versions), func(v Version) bool { return !s.Contains(v) })
}

// NoRelease is how String describes an empty set.
const NoRelease = "no release"

// String describes the set for people, such as "1.6 to 1.7, 1.11 and later".
func (s Set) String() string {
	s = s.And(Since(First))
	switch {
	case s.Empty():
		return NoRelease
	case len(s) == 1 && s[0] == First.key():
		return "every release"
	}
	var parts []string
	for span := range slices.Chunk(s, 2) {
		first := fromKey(span[0])
		text := strings.TrimSuffix(first.String(), ".0")
		switch {
		case len(span) == 1:
			text += " and later"
		case span[1] == span[0]+1:
			text = first.String()
		case span[1] == first.nextMinorVersion().key() && first.Patch > 0:
			text += " to " + first.MinorVersion() + ".x"
		case span[1] != first.nextMinorVersion().key():
			text += " to " + lastBefore(fromKey(span[1]))
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ", ")
}

func lastBefore(v Version) string {
	switch {
	case v.Patch > 0:
		v.Patch--
		return v.String()
	case v.Minor > 0:
		v.Minor--
		return v.MinorVersion()
	}
	return fmt.Sprintf("%d.x", v.Major-1)
}
