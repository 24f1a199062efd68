package decode

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

const (
	defaultChunkSize = 128 << 10
	// headSize is how much of a file shows its layout.
	headSize      = 64 << 10
	maxRecordSize = 64 << 20
	// largeChunk is the size from which only one worker at a time may hold a chunk.
	largeChunk = 4 << 20
)

// layout is a format of text, as one file has it.
type layout interface {
	// split returns the length of the whole records at the start of text, and their line ends.
	split(w *worker, text []byte, final bool) (size int, lines int64)
	// decode appends the records of the worker's chunk.
	decode(w *worker) *fault
}

// reading is one pass over one file. Workers take chunks from it in turn, and
// parse them at the same time.
type reading struct {
	// violation is the first row that broke a rule, unless such rows are skipped.
	violation *Rejection
	*file
	pass *pass
	done atomic.Bool

	opening sync.Once
	raw     *rawReader
	openErr error

	// lock guards the stream and the place in it.
	lock      sync.Mutex
	layout    layout
	delimiter byte // 0 unless it is CSV
	folders   []folder
	stream    textStream
	groups    *rowGroups
	free      func()
	offset    int64
	line      int64
	notes     []string
	// firstRecordLine is that of the Outcome.
	firstRecordLine int64

	// The pass's mu guards the rest.
	users int
	tally
	// marks has the decimal marks of the columns whose habits are forgotten.
	marks scalar.Clue
	// related says that a record names a column of the table.
	related bool
	// family is one of the plan's columns that the file names, counted from 1.
	family int
	// kept says that rows of the file can no longer be taken back.
	kept bool
	// requestedWidening is set if a value did not fit an inferred or widenable column.
	requestedWidening bool
	// emptyPartitionColumns names the partition columns in which the file has an empty string.
	emptyPartitionColumns []string
}

// tally is what has been found in some of a file's chunks.
type tally struct {
	rows, skipped, rescued int64
	repeatedHeaders        int64
	nullEnvelopes          int64
	blankLines             bool
	endsInTotal            bool
	firstBad               *Rejection
	firstBadAt             int64
}

func (t *tally) add(u tally) {
	t.rows, t.skipped, t.rescued = t.rows+u.rows, t.skipped+u.skipped, t.rescued+u.rescued
	t.repeatedHeaders, t.blankLines, t.endsInTotal = t.repeatedHeaders+u.repeatedHeaders, t.blankLines || u.blankLines, t.endsInTotal || u.endsInTotal
	t.nullEnvelopes += u.nullEnvelopes
	if u.firstBad != nil && (t.firstBad == nil || u.firstBadAt < t.firstBadAt) {
		t.firstBad, t.firstBadAt = u.firstBad, u.firstBadAt
	}
}

func (in *reading) allNotes() []string {
	notes := in.notes
	if in.repeatedHeaders > 0 {
		notes = append(notes, "skipped "+count(in.repeatedHeaders, "repeated header line"))
	}
	if in.blankLines {
		notes = append(notes, "skipped blank lines, although with one column they may have been meant as nulls")
	}
	if in.endsInTotal {
		notes = append(notes, "its last line looks like a total, and is loaded as a row; --comment-prefix can leave such lines out")
	}
	if in.nullEnvelopes > 0 {
		notes = append(notes, "no records in "+count(in.nullEnvelopes, "envelope")+" with null at --json-root")
	}
	for _, name := range slices.Sorted(slices.Values(in.emptyPartitionColumns)) {
		notes = append(notes, "empty strings in the partition column "+printable(name)+" are stored as null, since Delta does not distinguish the two")
	}
	if in.rescued > 0 {
		notes = append(notes, fmt.Sprintf("put values of %s in %s", count(in.rescued, "row"), rescuedColumn))
	}
	return notes
}

func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (in *reading) open(ctx context.Context) {
	in.opening.Do(func() {
		reader, err := in.Open(ctx)
		if in.openErr = err; err == nil {
			in.raw = &rawReader{Reader: reader}
		}
	})
}

// close frees the file, after reading the rest of it if drain is set, and returns the reader's failure.
func (in *reading) close(ctx context.Context, drain bool) error {
	if in.free != nil {
		in.free()
	}
	raw := in.raw
	in.raw, in.free, in.stream, in.groups, in.layout = nil, nil, textStream{}, nil, nil
	if raw == nil {
		return in.openErr
	}
	defer raw.Close()
	if drain && raw.err == nil {
		raw.drain(ctx)
	}
	return raw.err
}

// start decompresses and transcodes the file, and finds its layout.
func (in *reading) start(w *worker, format string) *fault {
	var err error
	if in.Decompress != nil {
		in.stream.reader, in.free, err = in.Decompress(in.raw)
	} else {
		in.stream.reader, in.free, err = Decompress(in.Name, in.raw)
	}
	if err != nil {
		return damaged(err)
	}
	// Borrowing this buffer spares each small file an allocation.
	in.stream.pending, w.spare = w.spare[:0], nil
	head, fault := in.take(w, nil, headSize)
	if fault != nil {
		return fault
	}
	if fault = checkKind(head, format, w.Format != ""); fault != nil {
		return fault
	}
	in.stream.transcode(head, w.encoding)
	if format == "json" {
		fault = in.startJSON(w)
	} else {
		fault = in.startCSV(w)
	}
	if l, isJSON := in.layout.(*jsonLayout); !isJSON || l.byLine {
		in.firstRecordLine = in.line
	}
	return fault
}

func damaged(err error) *fault {
	r := Rejection{Cause: "is damaged or cut short: " + err.Error(), Remedy: "send the whole file again"}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		r = Rejection{Cause: fmt.Sprintf("needs a zstd window of more than %d MiB", maxWindow>>20), Remedy: "compress it with --long=27 or less"}
	}
	return fatalAt(wholeFile, r)
}

// take extends text, which is in the worker's buffer, to size bytes and pads it.
func (in *reading) take(w *worker, text []byte, size int) ([]byte, *fault) {
	if err := w.ctx.Err(); err != nil {
		return nil, damaged(err) // the pass returns the context's error instead
	}
	if size > largeChunk && !w.holdsLarge {
		w.large <- struct{}{}
		w.holdsLarge = true
	}
	if cap(w.buffer) < size+scan.Padding {
		if size >= maxRecordSize {
			runtime.GC() // else this record would come on top of the last such one
		}
		w.buffer = append(make([]byte, 0, size+scan.Padding), text...)
	}
	text, err := in.stream.fill(w.buffer[:len(text)], size)
	if err != nil {
		return nil, damaged(err)
	}
	return scan.Pad(text), nil
}

// advance counts the start of text as read, and puts the rest back.
func (in *reading) advance(text []byte, size int, lines int64) {
	in.stream.putBack(text[size:])
	in.offset, in.line = in.offset+int64(size), in.line+lines
}

// grown returns the next size to try for a record that does not end within size bytes, or 0.
func grown(size int) int {
	const limit = maxRecordSize + len("\r\n{")
	if size >= limit {
		return 0
	}
	if size >= limit/8 {
		return limit
	}
	return 4 * size
}

// next gives the worker a chunk of whole records, unless the file is done.
func (in *reading) next(w *worker, format string) (ok bool, _ *fault) {
	in.lock.Lock()
	defer in.lock.Unlock()
	if in.done.Load() {
		return false, nil
	}
	w.chunk = chunk{offset: in.offset, line: in.line}
	var fault *fault
	if in.layout == nil {
		fault = in.start(w, format)
	}
	if fault == nil && in.layout != nil {
		fault = in.cut(w)
	}
	if fault != nil || in.layout == nil || w.chunk.final {
		in.done.Store(true)
		w.spare, in.stream.pending = in.stream.pending, nil
	}
	return fault == nil && in.layout != nil, fault
}

func (in *reading) cut(w *worker) (f *fault) {
	w.chunk = chunk{offset: in.offset, line: in.line}
	var text []byte
	for want := w.chunkSize; want > 0; want = grown(want) {
		if text, f = in.take(w, text, want); f != nil {
			return f
		}
		final := in.stream.ended()
		if size, lines := in.layout.split(w, text, final); size > 0 || final {
			in.advance(text, size, lines)
			w.chunk.text, w.chunk.final, w.chunk.transcoded = scan.Pad(text[:size]), final, in.stream.transcoded
			return nil
		}
	}
	return fatalAt(0, recordTooLong)
}
