package rehearse

import (
	"os"
	"slices"
)

// isLong is set for the run that tries every variant. Each one starts real programs.
var isLong = os.Getenv("TOFUW_TEST_LONG") != ""

// tried reports whether a variant belongs to this run, which unless it is long has only the sample.
func tried(variant string, sample ...string) bool { return isLong || slices.Contains(sample, variant) }
