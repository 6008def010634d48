package config

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const (
	// relaxedPercent is how far a small heap may grow past what is live before it is collected.
	relaxedPercent = 400
	// The collector works harder as the process nears a memory limit, which stays between these two.
	lowestLimit, highestLimit = 56 << 20, 256 << 20
	// runtimeOverhead is the memory that the limit counts and the heap does not.
	runtimeOverhead = 12 << 20
)

var collectorTuned sync.Once

// tuneCollector prepares for hcl, which allocates a hundred times what it reads and keeps none of it.
// A run that parses nothing never comes here.
func tuneCollector() {
	debug.SetGCPercent(relaxedPercent)
	limitMemory(debug.SetMemoryLimit(-1))
}

// limitMemory sets the limit by what is live, now and after each collection. It never passes the one that GOMEMLIMIT has given.
// If this runs late, the old limit costs some time, and no memory.
func limitMemory(given int64) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(min(given, limitFor(int64(live[0].Value.Uint64()))))
	// The next collection finds this object dead.
	runtime.AddCleanup(new(*int), limitMemory, given)
}

// limitFor lets a heap double, as Go does by default.
func limitFor(live int64) int64 {
	return min(max(2*live+runtimeOverhead, lowestLimit), highestLimit)
}
