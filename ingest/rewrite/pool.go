package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// The columns that bound a version: it holds from the start until just before the end, which is null while it is current.
const (
	StartColumn = "_valid_from"
	EndColumn   = "_valid_to"
)

// origin says where an event is known from. Of a key's events at one time, the later origin counts.
type origin uint8

const (
	fromEnd       origin = iota // a version ends, so the key went unless something else says more
	fromTombstone               // an earlier change that left no row
	fromTable
	fromChange
)

// event is something that happened to a key. Its row is one of the pool.
type event struct {
	key, row int32
	// values is the row with the event's values, or -1 if it is a delete.
	values int32
	absent absentID
	origin origin
	time   span
	order  int64
}

// place is where a row lies in the table.
type place struct {
	file       *file
	group, row uint32
}

// eventPool holds in memory the changes of one share, and the stored rows and tombstones of their keys.
type eventPool struct {
	merge
	index *keyIndex
	room  int64
	// isSplit is set if the merge has other shares. keyRange then bounds the keys of index.
	isSplit  bool
	keyRange keyRange

	mutex sync.Mutex
	// batches hold the rows while they are loaded, and pool afterwards, with the changes' columns.
	batches  []arrow.RecordBatch
	pool     arrow.RecordBatch
	rowCount int32
	// defaultsRow has the default of each column, or null. It exists only if a change is partial.
	defaultsRow int32
	events      []event
	times       arena
	places      map[int32]place
	absent      *absentSets
}

// loadEvents returns errOverweight if the stored rows and tombstones need more than room bytes.
func (m merge) loadEvents(ctx context.Context, s share, room int64) (*eventPool, error) {
	p := &eventPool{
		merge: m, index: newKeyIndex(m.key, m.mostKeys(s)), room: room, isSplit: s.rows < m.all.rows,
		places: map[int32]place{}, events: make([]event, 0, s.rows), absent: newAbsentSets(m.spec, m.schema),
	}
	for _, part := range s.parts {
		batch, err := m.spool.get(part.whole, new([]byte))
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		keys := make([]int32, batch.NumRows())
		p.index.add(batch, func(row, number int) { keys[row] = int32(number) })
		absent, err := p.absent.readAbsent(batch, m.spec.Absent)
		if err != nil {
			return nil, err
		}
		p.addEvents(batch, keys, absent, fromChange)
	}
	for i := 0; p.isSplit && i < len(p.index.keys); i++ {
		p.keyRange.extend(p.index.text.at(p.index.keys[i]))
	}
	err := m.tombstones.read(ctx, func(batch arrow.RecordBatch) error {
		rows, keys := p.matches(batch)
		return p.gather(batch, rows, keys, fromTombstone, place{})
	})
	if err != nil {
		return nil, err
	}
	if err := m.eachGroup(ctx, m.candidates(p.index), p.gatherVersions); err != nil {
		return nil, err
	}
	if p.absent.hasPartial() {
		if err := p.addDefaultsRow(); err != nil {
			return nil, err
		}
	}
	return p, p.joinBatches(ctx, p.batches)
}

func (p *eventPool) addDefaultsRow() error {
	defaults, err := p.rules.Defaults()
	if err != nil {
		return err
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for name, value := range defaults {
		fields, columns = append(fields, arrow.Field{Name: name, Type: value.DataType(), Nullable: true}), append(columns, value)
	}
	batch, err := Conform(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1), p.whole, p.options.Zone)
	p.defaultsRow, p.batches = p.rowCount, append(p.batches, batch)
	return err
}

func (p *eventPool) newCellRows() cellRows { return make(cellRows, p.schema.NumFields()) }

func (p *eventPool) compareTimes(a, b event) int {
	return bytes.Compare(p.times.at(a.time), p.times.at(b.time))
}

// sortEvents sorts the events by key, and those of one key by compare.
func (p *eventPool) sortEvents(ctx context.Context, compare func(a, b event) int) error {
	return sortCancellable(ctx, p.events, func(a, b event) int {
		if a.key != b.key {
			return int(a.key - b.key)
		}
		return compare(a, b)
	})
}

// groupByKey yields the sorted events of each key.
func (p *eventPool) groupByKey() iter.Seq[[]event] {
	return func(yield func([]event) bool) {
		for events := p.events; len(events) > 0; {
			count := 1
			for count < len(events) && events[count].key == events[0].key {
				count++
			}
			if !yield(events[:count]) {
				return
			}
			events = events[count:]
		}
	}
}

func (p *eventPool) matches(batch arrow.RecordBatch) (rows runs, keys []int32) {
	p.index.match(batch, func(row, number int) {
		rows.add(row)
		keys = append(keys, int32(number))
	})
	return rows, keys
}

// gatherVersions reads all of a group's columns only if its keys show that it matters.
func (p *eventPool) gatherVersions(ctx context.Context, _ *worker, g group) error {
	if matches, err := p.hasMatchingKey(ctx, g); err != nil || !matches {
		return err
	}
	return p.read(ctx, g, p.schema, func(batch arrow.RecordBatch, first int) error {
		rows, keys := p.matches(batch)
		return p.gather(batch, rows, keys, fromTable, place{g.file, uint32(g.number), uint32(first)})
	})
}

// gather adds rows to the pool. first is the place of the batch's first row, if it is the table's.
func (p *eventPool) gather(batch arrow.RecordBatch, rows runs, keys []int32, from origin, first place) error {
	if len(keys) == 0 {
		return nil
	}
	picked, err := new(picker).copy(batch, rows)
	if err == nil {
		batch, err = Conform(picked, p.whole, p.options.Zone)
	}
	if err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.room -= 2 * rowWeight * batch.NumRows()
	for _, column := range batch.Columns() {
		p.room -= 2 * int64(column.Data().SizeInBytes())
	}
	if p.room < 0 {
		return errOverweight
	}
	if next := p.rowCount; from == fromTable {
		for _, run := range rows {
			for row := run.start; row < run.end; row, next = row+1, next+1 {
				p.places[next] = place{first.file, first.group, first.row + uint32(row)}
			}
		}
	}
	var absent []absentID
	if from == fromTombstone {
		absent, err = p.absent.readAbsent(picked, p.spec.Absent)
	}
	p.addEvents(batch, keys, absent, from)
	return err
}

// addEvents adds the rows of a batch to the pool. absent is nil if they are all complete.
func (p *eventPool) addEvents(batch arrow.RecordBatch, keys []int32, absent []absentID, from origin) {
	start, deleted, order := p.newSequenceEncoder(batch), deletions(batch), p.orderOf(batch)
	var ends arrow.Array
	var end encoder
	if p.spec.History && from == fromTable {
		ends = columnOf(batch, EndColumn)
		end = encodeSequence(ends)
	}
	for row, key := range keys {
		e := event{key: key, row: p.rowCount, values: p.rowCount, origin: from, time: p.times.add(start, row), order: int64(p.rowCount)}
		if from == fromChange {
			e.order = order[row]
		}
		if deleted(row) {
			e.values = -1
		}
		if absent != nil {
			e.absent = absent[row]
		}
		p.events = append(p.events, e)
		if ends != nil && ends.IsValid(row) {
			p.events = append(p.events, event{key: key, row: p.rowCount, values: -1, origin: fromEnd, time: p.times.add(end, row)})
		}
		p.rowCount++
	}
	p.batches = append(p.batches, batch)
}

// joinBatches makes the concatenation of batches the pool.
func (p *eventPool) joinBatches(ctx context.Context, batches []arrow.RecordBatch) (err error) {
	columns := make([]arrow.Array, p.whole.NumFields())
	parts := make([]arrow.Array, len(batches))
	for i := range columns {
		for j, batch := range batches {
			parts[j] = batch.Column(i)
		}
		columns[i], err = array.Concatenate(parts, memory.DefaultAllocator)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
	}
	p.batches, p.rowCount = nil, int32(columns[0].Len())
	p.pool = array.NewRecordBatch(p.whole, columns, int64(p.rowCount))
	return nil
}
