package decode

import (
	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
)

// loadedBytes is how much of the chunk came before Source.From, and is to be passed over.
func (w *worker) loadedBytes() int64 {
	if w.rehearsing {
		return 0
	}
	return w.in.From - w.chunk.offset
}

// isLoaded reports whether a record came before Source.From. It is a fault if only a part did.
func (w *worker) isLoaded(start, end int) (bool, *fault) {
	from := w.loadedBytes()
	if int64(start) < from && int64(end) > from {
		return true, fatalAt(start, cutInTwo)
	}
	return int64(start) < from, nil
}

// needsRehearsal reports whether a grown file has new values that read two
// ways, which its loaded records have not been asked about.
func (f *file) needsRehearsal() bool {
	for _, h := range f.habits {
		if f.From > 0 && !f.rehearsed && h.Clues&scalar.Doubts != 0 {
			return true
		}
	}
	return false
}

// rehearse decodes a chunk that is loaded already, and keeps nothing of it but
// what it shows of decimal marks and of the order of day and month.
func (w *worker) rehearse() {
	w.adopt()
	habits := make([]column.Habit, len(w.habitual))
	for i, b := range w.habitual {
		habits[i] = b.Habit
	}
	w.rehearsing, w.rehearsedFrom = true, w.builders.Len()
	_ = w.in.layout.decode(w) // what is loaded cannot be rejected
	w.builders.Truncate(w.rehearsedFrom)
	w.builders.Walk(func(b *column.Builder) { b.Named, b.Outgrown = false, false })
	w.rehearsing, w.tally, w.found, w.widen, w.pending = false, tally{}, nil, false, w.pending[:0]
	for i, b := range w.habitual {
		habits[i].Clues |= b.Habit.Clues & scalar.Ways
		b.Adopt(habits[i])
	}
	w.csv.Rewind()
}
