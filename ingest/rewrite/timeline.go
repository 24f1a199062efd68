package rewrite

import (
	"bytes"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/internal/columnar"
)

// version is a row to write, made of rows of the pool.
type version struct {
	// own has the time and the untracked columns, and values the rest.
	own, values int32
	// end is a position in the timeline's moments.
	end int32
}

// timeline turns each key's events into versions. The result depends only on
// the events, and not on which of them arrived together.
type timeline struct {
	*eventPool
	// moments holds each pool row's sequence, then each one's end, then a null.
	moments                  arrow.Array
	moment, started, tracked encoder
	left, right              []byte

	versions []version
	// unseen are the events that get a tombstone, and stays the table's rows that remain as they are.
	unseen runs
	stays  map[int32]bool
	// partialRows holds the columns that unseen rows lack.
	partialRows map[int32]absentID
}

func (p *eventPool) newTimeline() (t *timeline, err error) {
	t = &timeline{eventPool: p, stays: map[int32]bool{}, partialRows: map[int32]absentID{}}
	pool, sequence := p.pool, p.sequence.fields[0]
	t.moments, err = array.Concatenate([]arrow.Array{columnOf(pool, sequence.Name), columnOf(pool, EndColumn), nulls(sequence.Type, 1)}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	var tracked []string
	for _, field := range p.schema.Fields() {
		if name := field.Name; !t.isOwn(name) && name != StartColumn && name != EndColumn && !slices.Contains(t.rules.Generated(), name) {
			tracked = append(tracked, name)
		}
	}
	values, err := columnsOf(p.meta, p.schema, tracked...)
	t.moment, t.started, t.tracked = encodeColumn(t.moments, false), encodeColumn(columnOf(pool, StartColumn), false), values.encoder(pool)
	return t, err
}

func (t *timeline) isOwn(name string) bool {
	return name == t.sequence.fields[0].Name || position(t.untracked.fields, name) >= 0
}

func (t *timeline) same(encodeA encoder, a int32, encodeB encoder, b int32) bool {
	t.left, t.right = encodeA(t.left[:0], int(a)), encodeB(t.right[:0], int(b))
	return bytes.Equal(t.left, t.right)
}

func (t *timeline) momentOf(e event) int32 {
	if e.origin == fromEnd {
		return t.rowCount + e.row
	}
	return e.row
}

// replay takes one key's events, in order.
func (t *timeline) replay(ctx context.Context, events []event) error {
	current := event{values: -1}
	// wasPartial is set if an event of the current time is partial. A new tombstone then has to supersede that of the event.
	wasPartial := false
	for i, e := range events {
		if i%rowsPerBatch == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		wasPartial = wasPartial || e.absent != complete
		if t.isTiedWithNext(events, i, fromChange) {
			continue
		}
		repeats := e.values >= 0 && current.values >= 0 && t.same(t.tracked, e.values, t.tracked, current.values)
		if (repeats || e.values < 0) && e.origin >= fromTable || wasPartial && e.origin == fromChange {
			t.unseen.add(int(e.row))
			if e.absent != complete {
				t.partialRows[e.row] = e.absent
			}
		}
		wasPartial = false
		if !repeats {
			t.close(current, t.momentOf(e))
			current = e
		}
	}
	t.close(current, 2*t.rowCount)
	return nil
}

// addPresentColumn returns the pool with the tombstone column that describes the partial changes.
func (t *timeline) addPresentColumn() arrow.RecordBatch {
	if len(t.partialRows) == 0 {
		return t.pool
	}
	texts, builder := map[absentID]string{}, array.NewStringBuilder(memory.DefaultAllocator)
	for row := range t.rowCount {
		absent := t.partialRows[row]
		if absent == complete {
			builder.AppendNull()
			continue
		}
		if texts[absent] == "" {
			texts[absent] = t.absent.formatPresent(absent)
		}
		builder.Append(texts[absent])
	}
	return columnar.AppendColumn(t.pool, presentField, builder.NewArray())
}

func (t *timeline) close(e event, end int32) {
	switch {
	case e.values < 0:
	case e.origin == fromTable && t.same(t.moment, end, t.moment, t.rowCount+e.row) && t.same(t.moment, e.row, t.started, e.row) &&
		(e.values == e.row || t.same(t.tracked, e.values, t.tracked, e.row)):
		t.stays[e.row] = true
	default:
		if t.versions = append(t.versions, version{e.row, e.values, end}); e.origin == fromTable {
			t.Counts.Updated++
			t.Counts.Deleted--
		} else {
			t.Counts.Inserted++
		}
	}
}

func (t *timeline) write(ctx context.Context) error {
	for row, at := range t.places {
		if !t.stays[row] {
			at.file.kill(int(at.group), at.row)
			t.Counts.Deleted++
		}
	}
	if err := t.tombstones.write(t.addPresentColumn(), t.unseen); err != nil {
		return err
	}
	chunks := slices.Collect(slices.Chunk(t.versions, rowsPerBatch))
	return t.each(ctx, len(chunks), func(w *worker, i int) error {
		batch, err := t.assemble(chunks[i])
		if err != nil {
			return err
		}
		// Generated columns may read the sequence, which a repeat brings itself.
		return w.lane.Write(t.rules.Complete(batch))
	})
}

func (t *timeline) assemble(versions []version) (_ arrow.RecordBatch, err error) {
	var own, values, ends runs
	for _, v := range versions {
		own.add(int(v.own))
		values.add(int(v.values))
		ends.add(int(v.end))
	}
	columns := make([]arrow.Array, t.schema.NumFields())
	for i, field := range t.schema.Fields() {
		from, rows := t.pool.Column(i), values
		switch {
		case field.Name == StartColumn:
			from, rows = t.moments, own
		case field.Name == EndColumn:
			from, rows = t.moments, ends
		case t.isOwn(field.Name):
			rows = own
		}
		if columns[i], err = new(columnPicker).pick(from, rows); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(t.schema, columns, int64(len(versions))), nil
}
