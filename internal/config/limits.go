package config

// The limits that, with those of package syntax, keep tofuw within 512 MB. docs/limits.md explains them to users.
const (
	// maxFileWeight and maxWeight bound the facts of one file, and of all that a loader reads. See weightSince.
	maxFileWeight = 112 << 20
	maxWeight     = 128 << 20
	// placeWeight is the weight of a fact that may become a finding, which a report can repeat for every minor version.
	placeWeight = 8 << 10
	// entryWeight is that of a small fact with its entry in an index.
	entryWeight = 128
	// MaxMatches is the most that a Scanner need return for one piece.
	MaxMatches = 50_000
	// maxRepeats bounds one rule's matches in a file, so that they leave room for the other rules'.
	maxRepeats = 10_000

	// maxParsing is how many bytes of source are parsed at once. A larger file is parsed alone.
	maxParsing = 384 << 10

	// maxPattern leaves room for a private key in a source's query. maxPath is for files.
	maxPattern = 16 << 10
	maxPath    = 1 << 10

	maxManifestSize   = 16 << 20
	maxManifestValues = 400_000
	maxSavedBackend   = 4 << 20
)

// weightSince estimates the bytes of memory that the facts added since an earlier copy will take in the end, which
// includes their encoded form and the findings about them. It leaves out the names, which files with the same text share.
// The added matches are given apart, since the facts hold only their encoded form.
func (f *Facts) weightSince(earlier *Facts, matches []Match) int {
	const copies = 3
	weight := 0
	for _, match := range matches {
		text := len(match.Subject) + len(match.Related) + len(match.Condition.Owner) + len(match.Condition.Local)
		for _, edit := range match.Edits {
			text += len(edit.Old) + len(edit.New)
		}
		if match.Silent {
			weight += 2*entryWeight + copies*text
		} else {
			weight += max(placeWeight, copies*text)
		}
	}
	for _, owner := range f.Replaces[len(earlier.Replaces):] {
		weight += entryWeight + copies*len(owner)
	}
	for _, ignore := range f.Ignores[len(earlier.Ignores):] {
		weight += entryWeight + copies*len(ignore.Rule)
	}
	for _, backend := range f.Backends[len(earlier.Backends):] {
		weight += (1 + len(backend.Settings)) * 4 * entryWeight
	}
	return weight + (len(f.Calls)-len(earlier.Calls))*8*entryWeight +
		(len(f.Constraints)-len(earlier.Constraints))*placeWeight/2 + (len(f.Includes)-len(earlier.Includes))*2*maxPath
}
