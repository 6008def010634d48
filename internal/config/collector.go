package config

import (
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	// relaxedPercent and usualPercent are how far the heap may grow past what is live before it is collected.
	relaxedPercent, usualPercent = 400, 100
	// roomyHeap is the size up to which a heap grows by more than usual.
	roomyHeap = 56 << 20
	// heapLimit makes the collector work harder as the heap nears it.
	heapLimit = 256 << 20
)

var collectorTuned sync.Once

// tuneCollector prepares for hcl, which allocates a hundred times what it reads and keeps none of it.
// A run that parses nothing never comes here.
func tuneCollector() {
	given := debug.SetMemoryLimit(-1) // From GOMEMLIMIT. It is never raised.
	debug.SetMemoryLimit(min(heapLimit, given))
	collectAt(relaxedPercent)
}

// collectAt sets the collector's pace, and sets it again after each collection, by how much is then live.
func collectAt(percent uint64) {
	debug.SetGCPercent(int(percent))
	// Nothing refers to this object, so its cleanup runs after the next collection.
	runtime.AddCleanup(new(*int), func(percent uint64) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		collectAt(percentFor(stats.NextGC * 100 / (100 + percent)))
	}, percent)
}

// percentFor lets a heap of which so much is live grow to roomyHeap, within the two bounds.
func percentFor(live uint64) uint64 {
	growth := 100 * roomyHeap / max(live, 1)
	return min(max(growth, 100+usualPercent), 100+relaxedPercent) - 100
}
