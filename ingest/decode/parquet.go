package decode

import (
	"context"
	"io"
	"runtime/debug"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/ingest/decode/scan"
	"github.com/deltaload/deltaload/parquetio"
)

// maxHeldGroup is the size up to which one reading of a row group serves both the hash and the decoding.
const maxHeldGroup = 16 << 20

// rowGroups hands out a Parquet file's row groups, which workers read at the same time.
type rowGroups struct {
	*parquetio.Reader
	rows []int64
	next rowGroup
}

type rowGroup struct {
	index    int
	firstRow int64 // from 1
	held     parquetio.Held
}

// readParquet decodes row groups of the worker's file, for as long as there are any.
func (w *worker) readParquet(ctx context.Context) {
	in := w.in
	in.lock.Lock()
	if in.groups == nil && !in.done.Load() {
		w.report(w.startParquet())
	}
	in.lock.Unlock()
	for w.goesOn(ctx) && !in.done.Load() {
		group, ok := w.nextGroup(ctx)
		if !ok {
			return
		}
		w.adopt()
		w.report(w.readGroup(ctx, group))
		if w.holdsLarge && ctx.Err() == nil {
			debug.FreeOSMemory() // or the next large page would add to this one's resident memory
		}
		w.shrink()
	}
}

func (w *worker) startParquet() *fault {
	in := w.in
	if _, compressed := FormatOf(in.Name, w.Options); compressed {
		return fatalAt(wholeFile, Rejection{Cause: "is Parquet inside a compressed file", Remedy: "decompress it"})
	}
	if in.From > 0 {
		return fatalAt(wholeFile, cutInTwo)
	}
	reader, err := parquetio.OpenReader(in.raw, in.Size)
	if err != nil {
		return convertParquetError(err)
	}
	reader.Transient, reader.MaxRowBytes = true, maxRecordSize
	in.layout, in.folders, in.offset = &jsonLayout{byLine: true}, foldersOf(in.Name), in.Size
	in.groups = &rowGroups{Reader: reader, next: rowGroup{firstRow: 1}}
	if reader.NumRows() > 0 && w.stateColumns(arrow.StructOf(reader.Schema().Fields()...)) {
		in.groups.rows = reader.GroupRows()
	}
	return nil
}

// nextGroup also reads the file on, for its hash. Its end, at which the reader
// checks that the file has not changed, is left until every group is decoded.
func (w *worker) nextGroup(ctx context.Context) (group rowGroup, ok bool) {
	in := w.in
	in.lock.Lock()
	defer in.lock.Unlock()
	g := in.groups
	if in.done.Load() || g.next.index == len(g.rows) {
		in.done.Store(true)
		in.raw.skipTo(ctx, in.Size)
		return group, false
	}
	group, g.next = g.next, rowGroup{index: g.next.index + 1, firstRow: g.next.firstRow + g.rows[g.next.index]}
	start, end := g.GroupExtent(group.index)
	if in.raw.skipTo(ctx, min(start, in.Size)); in.raw.at == start && start < end && end <= min(start+maxHeldGroup, in.Size) {
		if size := int(end - start); cap(w.group) < size {
			w.group = make([]byte, size+size/8) // the next may be a little larger
		}
		n, _ := io.ReadFull(in.raw, w.group[:end-start]) // raw keeps the error
		group.held = parquetio.Held{Offset: start, Data: w.group[:n]}
	}
	return group, true
}

func (w *worker) readGroup(ctx context.Context, group rowGroup) *fault {
	in, row := w.in, group.firstRow
	options := parquetio.GroupOptions{Held: group.held, BeforeLargeAllocation: func() error { return w.acquireLargeMemory(ctx) }}
	for batch, err := range in.groups.GroupBatchesWithOptions(ctx, nil, group.index, options) {
		// The offset places the rows after the columns that the schema mentions.
		w.chunk = chunk{offset: 1<<32 + row}
		if !w.goesOn(ctx) || w.followsRejection() {
			return nil
		} else if err != nil {
			return convertParquetError(err)
		}
		rows := array.RecordToStructArray(batch)
		for start, step := 0, max(sliceCells/w.builders.Leaves(), 1); start < rows.Len(); start += step {
			line := row + int64(start)
			w.chunk = chunk{offset: 1<<32 + line, line: line, ofRows: true}
			if f := w.appendRows(rows, start, min(start+step, rows.Len())); f != nil {
				return f
			}
		}
		row += batch.NumRows()
		w.pass.work.Add(in.Size * batch.NumRows() / in.groups.NumRows())
		w.report(nil)
	}
	return nil
}

// acquireLargeMemory waits until no other worker holds a large record or page. shrink releases the semaphore.
func (w *worker) acquireLargeMemory(ctx context.Context) error {
	if w.holdsLarge {
		return nil
	}
	select {
	case w.large <- struct{}{}:
		w.holdsLarge = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// followsRejection reports whether the file is rejected for something before the worker's chunk.
func (w *worker) followsRejection() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.in.err != nil && w.in.errAt < w.chunk.offset
}

// appendRows copies the columns if their types are the table's. Other rows are
// spelled as JSON, so that one set of rules decides what fits.
func (w *worker) appendRows(rows *array.Struct, start, end int) *fault {
	// Enough rows for a batch of their own are not even copied, but go to the sink before the reader moves on.
	alone := end-start >= batchRows/2
	w.makeRoom()
	if alone {
		w.flush()
	}
	before := w.builders.Len()
	w.fileRules.Borrowing = alone
	fits := w.builders.AppendArray(rows, start, end)
	w.fileRules.Borrowing = false
	if fits {
		for i := start; i < end && w.rescuedData != nil; i++ {
			w.rescuedData.AppendNull()
		}
		for _, b := range w.builders.Children {
			b.Named, b.Touched = b.Named || b.Touched, false
		}
		if f := w.endRows(end - start); f != nil {
			return f
		}
		if len(w.violations(before)) == 0 {
			for row := range int64(end - start) {
				w.number(w.chunk.line + row)
			}
			if alone {
				w.flush()
			}
			return nil
		}
		w.tally.rows -= int64(end - start)
	}
	w.builders.Truncate(before)
	text := w.buffer[:0]
	for i := start; i < end; i++ {
		text = append(appendJSON(text, rows, i, w.root), '\n')
	}
	w.buffer = scan.Pad(text)
	w.chunk.text = w.buffer
	if f := w.chunk.checkText(); f != nil {
		f.Remedy = "correct the file, or give the column the type BINARY in it"
		return f
	}
	return w.decodeChunk()
}
