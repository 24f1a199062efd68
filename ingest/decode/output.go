package decode

import (
	"strings"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

const (
	batchRows  = 8000
	batchBytes = 2 << 20
	// columnBytes lets the batches of a very wide table have more than a few rows.
	columnBytes = 1 << 10
	// sliceCells bounds the values, nulls included, that are appended between two looks at the batch's size.
	sliceCells = 1 << 18
)

// output is a worker's way to the sink.
type output struct {
	lane Lane
	// mark is the row at which the current file's rows start.
	mark int
	// skipped holds the current file's skipped rows that are not yet sent.
	skipped []SkippedRow
	// fileStarts is empty unless the table is partitioned.
	fileStarts []fileStart
	// failure ends the run.
	failure error
}

// sliceRows is how many rows to append before calling makeRoom again.
func (w *worker) sliceRows() int { return min(max(sliceCells/w.builders.Leaves(), 1), batchRows) }

// makeRoom comes before rows are appended, never after, so that a small file's
// rows can be taken back until it has been read to its end.
func (w *worker) makeRoom() {
	if w.rehearsing {
		w.builders.Truncate(w.rehearsedFrom)
		return
	}
	w.admit()
	if w.builders.Len() >= batchRows || len(w.skipped) >= batchRows || w.builders.Size()+w.skippedBytes() >= max(batchBytes, columnBytes*w.builders.Leaves()) {
		w.flush()
	}
}

func (w *worker) skippedBytes() (size int) {
	for i := range w.skipped {
		size += len(w.skipped[i].Raw)
	}
	return size
}

func (w *worker) holdsRows() bool { return w.builders.Len() > w.mark || len(w.skipped) > 0 }

func (w *worker) takeBack() {
	w.builders.Truncate(w.mark)
	w.skipped, w.order = w.skipped[:0], w.order[:min(w.mark, len(w.order))]
}

func (w *worker) flush() {
	if w.in != nil && w.holdsRows() {
		w.mu.Lock()
		w.in.kept = true
		w.mu.Unlock()
	}
	w.sendSkipped()
	if w.builders.Len() > 0 && w.connect() {
		if w.lane == nil {
			w.lane = w.sink.NewLane()
		}
		batch := w.finishedBatch()
		w.recordEmptyPartitionValues(batch)
		w.failure = w.lane.Write(batch)
	}
	w.builders.Truncate(0)
	w.mark, w.order, w.fileStarts = 0, w.order[:0], w.fileStarts[:0]
	w.startFile()
}

// connect reports whether there is a sink to write to.
func (w *worker) connect() bool {
	if w.failure != nil || !w.writable() {
		return false
	}
	_, w.failure = w.openSink()
	return w.failure == nil
}

func (w *worker) sendSkipped() {
	for _, row := range w.skipped {
		if w.target.SkipRow != nil && w.connect() {
			w.failure = w.target.SkipRow(w.sink, w.in.index, row)
		}
	}
	w.skipped = w.skipped[:0]
}

// endRows fills the source column of the rows just appended.
func (w *worker) endRows(rows int) *fault {
	w.tally.rows += int64(rows)
	if b := w.sourceName; b != nil {
		name := []byte(strings.ToValidUTF8(w.in.Name, "\ufffd"))
		for range rows {
			if misfit := b.Append(name, column.Quoted); misfit != column.Fits {
				return fatalAt(wholeFile, faultOf(column.Problem{Misfit: misfit, Path: b.Path, Field: b.Field, Value: w.in.Name}, 0, 0).Rejection)
			}
		}
	}
	return nil
}

// badRecord applies --on-error to a record that was not appended. It returns
// the fault if that rejects the file.
func (w *worker) badRecord(f *fault, raw []byte) *fault {
	switch {
	case w.rehearsing:
		return nil
	case f.fatal:
		return f
	case w.OnError == skipRow:
		w.skip(f, raw)
		return nil
	case w.OnError != rescue || !f.malformed:
		return f
	}
	record, storable := w.redactRecord(f, raw)
	if !storable {
		f.Remedy = "it cannot be rescued, since it may contain columns that --new-columns ignore drops; correct the line, or load with --on-error skip-row"
		return f
	}
	rows := w.builders.Len()
	for _, b := range w.builders.Children {
		switch {
		case b.Reserved:
		case b.AppendAbsent() == column.Fits:
		case b.Inferred: // a folder's value, whose survey widens the column
			b.AppendNull()
			w.widen = true
		default:
			w.builders.Truncate(rows)
			return f
		}
	}
	var rescued column.Rescued
	rescued.AddText("_record", record)
	rescued.AppendTo(w.rescuedData)
	w.builders.EndRows(1)
	w.noteRescued(f)
	w.appended(f.start, f.end)
	return w.endRows(1)
}

func (w *worker) skip(f *fault, raw []byte) {
	r := w.locate(f)
	w.tally.skipped++
	w.noteBad(f)
	record, _ := w.redactRecord(f, raw)
	w.skipped = append(w.skipped, SkippedRow{Line: w.chunk.lineOf(max(f.start, 0)), Column: r.Column, Reason: r.reason(), Raw: record})
}

func (w *worker) noteRescued(f *fault) {
	w.tally.rescued++
	w.noteBad(f)
}

func (w *worker) noteBad(f *fault) {
	if at := w.chunk.offset + int64(f.at); w.tally.firstBad == nil || at < w.tally.firstBadAt {
		w.tally.firstBad, w.tally.firstBadAt = w.locate(f), at
	}
}
