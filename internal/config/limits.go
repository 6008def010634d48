package config

import (
	"runtime/debug"
	"sync"
)

// The limits that, with those of package syntax, keep tofuw within 512 MB. docs/limits.md explains them to users.
const (
	// maxFileWeight and maxWeight bound the facts of one file, and of all that a loader reads. See weightSince.
	maxFileWeight = 112 << 20
	maxWeight     = 128 << 20
	// placeWeight is the weight of a fact that may become a finding.
	placeWeight = 1 << 10
	// MaxSightings is the most that a Scanner need return.
	MaxSightings = maxFileWeight / placeWeight

	// maxParsing is how many bytes of source are parsed at once. A larger file is parsed alone.
	maxParsing = 384 << 10

	// maxPattern leaves room for a private key in a source's query. maxPath is for files.
	maxPattern = 16 << 10
	maxPath    = 1 << 10

	maxManifestSize   = 16 << 20
	maxManifestValues = 400_000
	maxSavedBackend   = 4 << 20
)

// weightSince estimates the bytes of memory that the facts added since an earlier copy will take in the end,
// which includes their encoded form, the indexes of them and the findings about them.
func (f *Facts) weightSince(earlier *Facts) int {
	const small, copies = 128, 3
	weight := (f.nameCount - earlier.nameCount) * small
	for _, sighting := range f.Sightings[len(earlier.Sightings):] {
		text := len(sighting.Subject) + len(sighting.Related) + len(sighting.Proviso.Owner) + len(sighting.Proviso.Local)
		for _, edit := range sighting.Edits {
			text += len(edit.Old) + len(edit.New)
		}
		weight += max(placeWeight, copies*text)
	}
	for _, owner := range f.Replaces[len(earlier.Replaces):] {
		weight += small + copies*len(owner)
	}
	for _, ignore := range f.Ignores[len(earlier.Ignores):] {
		weight += small + copies*len(ignore.Rule)
	}
	for _, backend := range f.Backends[len(earlier.Backends):] {
		weight += (1 + len(backend.Settings)) * placeWeight
	}
	weight += (len(f.Constraints) - len(earlier.Constraints)) * placeWeight
	return weight + (len(f.Calls)-len(earlier.Calls)+len(f.Includes)-len(earlier.Includes))*2*placeWeight
}

var collectorTuned sync.Once

// tuneCollector prepares for hcl, which allocates a hundred times what it reads and keeps none of it. The collector runs
// less often while the heap is small, and harder before it nears the limit. A run that parses nothing never comes here.
func tuneCollector() {
	collectorTuned.Do(func() {
		const percent, limit = 400, 300 << 20
		debug.SetGCPercent(percent)
		debug.SetMemoryLimit(min(limit, debug.SetMemoryLimit(-1)))
	})
}
