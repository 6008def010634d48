// Package release names OpenTofu releases, sets of them, and the platforms they are built for.
package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Version is one release. The zero value means "none".
type Version struct {
	Major, Minor, Patch int
	Prerelease          string
}

const (
	segmentBits = 21
	maxSegment  = 1<<segmentBits - 2
)

// Parse reads X.Y.Z with an optional "v" prefix and prerelease suffix.
// It is stricter than go-version because the result becomes part of paths and URLs.
func Parse(text string) (Version, error) {
	core, prerelease, dashed := strings.Cut(strings.TrimPrefix(text, "v"), "-")
	numbers, count := segments(core)
	if count != 3 || dashed && !isPlainWord(prerelease) {
		return Version{}, fmt.Errorf("%.40q is not a version such as 1.12.6", text)
	}
	return Version{numbers[0], numbers[1], numbers[2], prerelease}, nil
}

// segments reads up to three dotted numbers. The count is 0 for anything else.
func segments(text string) (numbers [3]int, count int) {
	for part := range strings.SplitSeq(text, ".") {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil || n > maxSegment || count == len(numbers) {
			return numbers, 0
		}
		numbers[count] = int(n)
		count++
	}
	return numbers, count
}

func isPlainWord(name string) bool {
	return name != "" && len(name) <= 32 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func (v Version) String() string {
	text := v.MinorVersion() + "." + strconv.Itoa(v.Patch)
	if v.Prerelease != "" {
		text += "-" + v.Prerelease
	}
	return text
}

// MinorVersion is the first two numbers, such as "1.12".
func (v Version) MinorVersion() string { return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) }

// IsZero reports whether v names no release.
func (v Version) IsZero() bool { return v == Version{} }

// Stable reports whether v is not a prerelease.
func (v Version) Stable() bool { return v.Prerelease == "" }

// Compare orders versions, a prerelease before its release.
func Compare(a, b Version) int {
	if order := cmp.Compare(a.key(), b.key()); order != 0 {
		return order
	}
	if a.Stable() || b.Stable() {
		return cmp.Compare(len(b.Prerelease), len(a.Prerelease))
	}
	return cmp.Compare(a.Prerelease, b.Prerelease)
}

// Sorted merges lists into one, oldest first, without repeats or zero values.
func Sorted(lists ...[]Version) []Version {
	all := slices.DeleteFunc(slices.Concat(lists...), Version.IsZero)
	slices.SortFunc(all, Compare)
	return slices.Compact(all)
}

// key drops the prerelease, as OpenTofu does when it checks itself against a constraint.
func (v Version) key() uint64 {
	return uint64(v.Major)<<(2*segmentBits) | uint64(v.Minor)<<segmentBits | uint64(v.Patch)
}

func fromKey(key uint64) Version {
	const mask = 1<<segmentBits - 1
	return Version{Major: int(key >> (2 * segmentBits)), Minor: int(key >> segmentBits & mask), Patch: int(key & mask)}
}

func (v Version) nextMinorVersion() Version { return Version{Major: v.Major, Minor: v.Minor + 1} }
