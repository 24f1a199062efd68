package ingest

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Budget bounds the decoding workers, and so the CPU and memory, of the loaders that share it.
type Budget struct {
	workers int
	turns   *semaphore.Weighted
}

// NewBudget allows so many workers at once. Each needs about 64 MB.
func NewBudget(workers int) *Budget {
	workers = max(workers, 1)
	return &Budget{workers: workers, turns: semaphore.NewWeighted(int64(workers))}
}

// A batch this small needs little memory and is soon done. It takes no turn,
// so that it never waits behind another loader's backlog or stalled store.
const smallBatch = 1 << 20

// take waits for one worker, and adds all others that are free. 0 workers means no limit.
func (b *Budget) take(ctx context.Context, bytes int64) (workers int, release func(), err error) {
	if b == nil {
		return 0, func() {}, nil
	}
	if bytes < smallBatch {
		return 1, func() {}, nil
	}
	if err := b.turns.Acquire(ctx, 1); err != nil {
		return 0, nil, err
	}
	for workers = 1; workers < b.workers && b.turns.TryAcquire(1); {
		workers++
	}
	return workers, func() { b.turns.Release(int64(workers)) }, nil
}

// backlog is the files that a run has found and not yet committed.
type backlog struct {
	mutex  sync.Mutex
	files  int
	oldest time.Time
}

func (b *backlog) set(files int, oldest time.Time) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.files, b.oldest = files, oldest
}

// Backlog returns how many files are known to be on their way into the table,
// waiting ones included, and the time of the oldest.
func (l *Loader) Backlog() (files int, oldest time.Time) {
	l.backlog.mutex.Lock()
	defer l.backlog.mutex.Unlock()
	return l.backlog.files, l.backlog.oldest
}

// Progress returns the source bytes read so far, and those that the run expects to read.
func (l *Loader) Progress() (done, expected int64) { return l.bytesDone.Load(), l.bytesExpected.Load() }

// expect publishes what lies ahead: a batch, the files after it, and those that wait.
func (l *Loader) expect(items []*item, later []found) {
	bytes, files, oldest := l.bytesDone.Load(), 0, time.Time{}
	count := func(name string, modTime time.Time) {
		if _, counted := l.attention[name]; !counted {
			files++
		}
		if oldest.IsZero() || modTime.Before(oldest) {
			oldest = modTime
		}
	}
	for _, it := range items {
		if it.undecided() {
			bytes += it.entry.Size
			count(it.result.Name, it.result.ModTime)
		}
	}
	for i := range later {
		bytes += later[i].Size
		count(later[i].Name, later[i].ModTime)
	}
	for _, file := range l.attention {
		if file.Outcome == Waiting || file.Outcome == Failed {
			count("", file.ModTime)
		}
	}
	l.bytesExpected.Store(bytes)
	l.backlog.set(files, oldest)
}
