package decode

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/internal/columnar"
)

// OrderColumn names the column that Target.Ordered adds.
const OrderColumn = "_deltaload_order"

// orderShift leaves room for a terabyte of text in each source.
const orderShift = 40

// AbsentColumn names the column that Target.IsOptional adds. Its values are bitmaps,
// in which bit i is set if the record lacks column i of the sink's schema.
const AbsentColumn = "_deltaload_absent"

// SourceIndex returns the index of the source that a value of OrderColumn belongs to.
func SourceIndex(order int64) int { return int(order >> orderShift) }

// ReplaceSourceIndex returns the value of OrderColumn for the same record when its source has another index.
func ReplaceSourceIndex(order int64, index int) int64 {
	return int64(index)<<orderShift | order&(1<<orderShift-1)
}

// span delimits a record in its chunk.
type span struct{ start, end int }

// admission holds whole rows to the target's rules, while their text is still at hand.
type admission struct {
	// pending has a span for each of the builders' last rows, which are still to be admitted.
	pending []span
	// order has the value of the order column for each admitted row.
	order []int64
}

// compileRules completes a plan that has a schema.
func (r *run) compileRules(p *plan) {
	if r.target.Rules != nil {
		if p.rowRules, p.unwritable = r.target.Rules(p.schema); p.unwritable != nil {
			return
		}
	}
	for _, name := range r.target.Required {
		if p.root.Find(name) < 0 && !r.isComputed(name) {
			p.unwritable = fmt.Errorf("there is no column %q in the files or in the table", name)
			return
		}
	}
	if r.target.CheckSchema != nil && !p.schema.Equal(r.checkedSchema) {
		if p.unwritable = r.target.CheckSchema(p.schema); p.unwritable == nil {
			r.checkedSchema = p.schema
		}
	}
}

func (r *run) isComputed(name string) bool { return HasColumn(r.target.Computed, name) }

func (w *worker) hasRules() bool { return w.rowRules != nil || len(w.target.Required) > 0 }

func (w *worker) tracksRows() bool { return w.hasRules() || w.target.Ordered }

// appended queues the builders' last row for admit.
func (w *worker) appended(start, end int) {
	if w.tracksRows() {
		w.pending = append(w.pending, span{start, end})
	}
}

// violations judges the builders' rows from first on. It finds none in a pass
// that is going to be redone, whose nulls may stand in for values.
func (w *worker) violations(first int) (found []Violation) {
	if !w.hasRules() || w.widen || !w.writable() {
		return nil
	}
	batch := w.addAbsentColumn(w.builders.Batch(w.schema)).NewSlice(int64(first), int64(w.builders.Len()))
	if w.rowRules != nil {
		if found = w.rowRules.Violations(batch); len(w.target.Required) > 0 {
			batch = w.rowRules.Complete(batch)
		}
	}
	for i, values := range batch.Columns() {
		if name := batch.ColumnName(i); values.NullN() > 0 && HasColumn(w.target.Required, name) {
			for row := range values.Len() {
				if values.IsNull(row) {
					found = append(found, Violation{Row: row, Column: name, Cause: "has no value, but identifies or orders the row"})
				}
			}
		}
	}
	for row := 0; len(w.target.KnownViolations) > 0 && row < int(batch.NumRows()); row++ {
		if known := w.target.KnownViolations[ReplaceSourceIndex(w.getRecordPosition(row), w.in.index)]; known != nil {
			found = append(found, Violation{Row: row, Column: known.Column, Value: known.Value, Cause: known.Cause})
		}
	}
	slices.SortStableFunc(found, func(a, b Violation) int { return a.Row - b.Row })
	return slices.CompactFunc(found, func(a, b Violation) bool { return a.Row == b.Row })
}

// admit applies --on-error to the pending rows that break a rule. A file is not
// rejected here but at the pass's review, when its values are known to be read rightly.
func (w *worker) admit() {
	if len(w.pending) == 0 {
		return
	}
	first := w.builders.Len() - len(w.pending)
	var dropped []int
	for _, v := range w.violations(first) {
		record := w.pending[v.Row]
		f := &fault{at: record.start, start: record.start, end: record.end, Rejection: Rejection{
			Column: v.Column, Value: v.Value, Cause: v.Cause, Remedy: "correct the file, or load with --on-error skip-row",
		}}
		if w.OnError != skipRow {
			w.noteViolation(f)
			break
		}
		w.skip(f, w.chunk.text[f.start:f.end])
		dropped, w.pending[v.Row].start = append(dropped, first+v.Row), wholeFile
	}
	w.builders.Drop(dropped)
	w.tally.rows -= int64(len(dropped))
	for i, record := range w.pending {
		if record.start != wholeFile {
			w.number(w.getRecordPosition(i))
		}
	}
	w.pending = w.pending[:0]
}

// getRecordPosition returns the position in its source of the i-th row that is being admitted.
func (w *worker) getRecordPosition(i int) int64 {
	switch {
	case len(w.pending) == 0: // the rows were copied from Parquet columns
		return w.chunk.line + int64(i)
	case w.chunk.ofRows:
		return w.chunk.lineOf(w.pending[i].start)
	}
	return w.chunk.offset + int64(w.pending[i].start)
}

func (w *worker) number(place int64) {
	if w.target.Ordered {
		w.order = append(w.order, ReplaceSourceIndex(place, w.in.index))
	}
}

func (w *worker) noteViolation(f *fault) {
	rejection := w.locate(f)
	w.mu.Lock()
	defer w.mu.Unlock()
	if in := w.in; in.violation == nil || rejection.Line < in.violation.Line {
		in.violation = rejection
	}
}

// finishedBatch presents the builders' rows as the sink takes them.
func (w *worker) finishedBatch() arrow.RecordBatch {
	batch := w.addAbsentColumn(w.builders.Batch(w.schema))
	if w.rowRules != nil {
		batch = w.rowRules.Complete(batch)
	}
	if !w.target.Ordered {
		return batch
	}
	// Only a file that is rejected, which voids the pass, leaves rows unnumbered.
	rows := w.builders.Len()
	order := slices.Grow(w.order, rows)[:rows]
	field := arrow.Field{Name: OrderColumn, Type: arrow.PrimitiveTypes.Int64}
	values := array.MakeFromData(array.NewData(field.Type, rows, []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(order))}, nil, 0, 0))
	return columnar.AppendColumn(batch, field, values)
}

// addAbsentColumn appends AbsentColumn to a batch of all the builders' rows, if one of them lacks a column.
func (w *worker) addAbsentColumn(batch arrow.RecordBatch) arrow.RecordBatch {
	if w.target.IsOptional == nil {
		return batch
	}
	bitmaps := w.builders.BuildAbsentBitmaps(w.rescuedData)
	if bitmaps == nil {
		return batch
	}
	return columnar.AppendColumn(batch, arrow.Field{Name: AbsentColumn, Type: bitmaps.DataType()}, bitmaps)
}
