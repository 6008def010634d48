package release

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

//go:embed releases.tsv
var releasesTable string

// minorVersion is one row of releases.tsv.
type minorVersion struct {
	// first is its patch 0, whether or not that is published.
	first     Version
	published []Version
	// horizon is the last patch whose notes tofuw has, or -1.
	horizon int
	// supportEnds is a date, or empty if support ended without one.
	supportEnds string
}

var minorVersions = sync.OnceValue(func() (rows []minorVersion) {
	for line := range strings.Lines(releasesTable) {
		if !strings.HasPrefix(line, "#") && strings.TrimSpace(line) != "" {
			rows = append(rows, parseMinorVersion(strings.Fields(line)))
		}
	}
	return rows
})

// parseMinorVersion panics on a malformed row, which is a programming error.
func parseMinorVersion(cells []string) minorVersion {
	first, err := Parse(cells[0] + ".0")
	if err != nil || len(cells) != 4 {
		panic("malformed row in releases.tsv: " + cells[0])
	}
	row := minorVersion{first: first, horizon: -1}
	if cells[1] != "-" {
		for span := range strings.SplitSeq(cells[1], ",") {
			ends := strings.Split(span, "-")
			for patch, last := patchNumber(ends[0]), patchNumber(ends[len(ends)-1]); patch <= last; patch++ {
				row.published = append(row.published, Version{Major: first.Major, Minor: first.Minor, Patch: patch})
			}
		}
	}
	if cells[2] != "-" {
		row.horizon = patchNumber(cells[2])
	}
	if cells[3] != "ended" {
		row.supportEnds = cells[3]
	}
	return row
}

func patchNumber(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		panic("malformed patch number in releases.tsv: " + text)
	}
	return n
}

func minorVersionOf(v Version) (minorVersion, bool) {
	for _, row := range minorVersions() {
		if row.first.nextMinorVersion() == v.nextMinorVersion() {
			return row, true
		}
	}
	return minorVersion{}, false
}

// BuiltIn lists the releases that tofuw was built knowing, oldest first. It has holes, as the published numbers do.
func BuiltIn() []Version {
	var all []Version
	for _, row := range minorVersions() {
		all = append(all, row.published...)
	}
	return all
}

// Known reports whether v is in the built-in list.
func Known(v Version) bool {
	row, _ := minorVersionOf(v)
	return slices.Contains(row.published, v)
}

// HasNotes reports whether v is within the horizon: tofuw's tables have what it and the patches before it fix.
func HasNotes(v Version) bool {
	row, found := minorVersionOf(v)
	return found && v.Stable() && v.Patch <= row.horizon
}
