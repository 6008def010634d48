package rehearse

import (
	"slices"

	"tofuw/internal/dev/testtools"
)

// tried reports whether a variant belongs to this run, which unless it is long has only the sample.
func tried(variant string, sample ...string) bool {
	return testtools.Long() || slices.Contains(sample, variant)
}
