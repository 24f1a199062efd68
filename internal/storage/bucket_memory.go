package storage

import (
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	maxOverlapBytes = 128 << 20
	// overlapShare is the part of the memory limit that overlapping transfers may hold: a sixth.
	overlapShare = 6
)

// overlap is the memory that all transfers of the process share to hide latency.
// Each transfer has one buffer of its own, so none ever waits for it.
var overlap = sync.OnceValue(func() *semaphore.Weighted {
	return semaphore.NewWeighted(min(debug.SetMemoryLimit(-1)/overlapShare, maxOverlapBytes))
})

// loan is what one user has borrowed from overlap.
type loan struct{ bytes int64 }

// resize reports whether the loan could be made that large. A smaller one is always granted.
func (l *loan) resize(bytes int) bool {
	wanted := int64(max(bytes, 0))
	if wanted < l.bytes {
		overlap().Release(l.bytes - wanted)
	} else if wanted > l.bytes && !overlap().TryAcquire(wanted-l.bytes) {
		return false
	}
	l.bytes = wanted
	return true
}
