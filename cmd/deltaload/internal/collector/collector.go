// Package collector paces the garbage collector of the program that imports it. It imports only the
// standard library, and so is set up before the cloud SDKs, whose own set-up would start a collection.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const leastHeadroom = 16 << 20

func init() { pace() }

// pace keeps the heap close to what is live, unless GOGC is set. Go lets it double, to spread
// the cost of marking; but most of a load's heap is buffers without pointers, which cost nothing to mark.
func pace() {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(gcPercent(samples[0].Value.Uint64(), samples[1].Value.Uint64()))
	// The cleanup of an unreachable object runs after the next collection.
	runtime.AddCleanup(new(*int), func(struct{}) { pace() }, struct{}{})
}

func gcPercent(live, scanned uint64) int {
	const goMinimumHeap = 4 << 20
	if live == 0 {
		return 100 * leastHeadroom / goMinimumHeap
	}
	// A busy process sets this late, so it may yet apply to a heap that has grown severalfold.
	return int(100 * min(live, max(leastHeadroom, scanned+live/5)) / live)
}
