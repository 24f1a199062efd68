package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
)

// merge is one call of Merge.
type merge struct {
	*Rewrite
	*Changes
	tombstones *Tombstones
	violations *violationList
}

// errOverweight means that a share needs more memory than it may have. Nothing of it has been applied.
var errOverweight = errors.New("the share is too large")

// Merge applies changes. With a sequence, tombstones keeps what the table's rows cannot show.
// It returns a *ViolationError if partial changes break the table's rules.
func (r *Rewrite) Merge(ctx context.Context, changes *Changes, tombstones *Tombstones) error {
	m := merge{r, changes, tombstones, &violationList{interned: map[deltalog.Violation]*deltalog.Violation{}}}
	if changes.spec.Sequence != "" {
		tombstones.open(changes, r.options)
	}
	if err := m.applyShare(ctx, changes.all); err != nil {
		return err
	}
	if !m.violations.isEmpty() {
		return &ViolationError{m.violations.changes}
	}
	return tombstones.seal(ctx)
}

// applyShare splits a share until it fits in memory, or has only one key.
func (m merge) applyShare(ctx context.Context, s share) error {
	if len(s.parts) == 0 {
		return nil
	}
	apply := m.upsert
	if m.spec.History {
		apply = m.extendHistory
	} else if s.hasPartial {
		apply = m.upsertPartial
	}
	weight := m.estimateMemory(s)
	if room := m.options.Memory - weight; room > 0 {
		if err := apply(ctx, s, room); !errors.Is(err, errOverweight) {
			return err
		}
	}
	shares, err := m.split(ctx, s, max(int(3*weight/m.options.Memory/2)+1, 4))
	if err == nil && shares == nil {
		return apply(ctx, s, unlimited)
	}
	for i := 0; err == nil && i < len(shares); i++ {
		err = m.applyShare(ctx, shares[i])
	}
	return err
}

const unlimited = 1 << 62

// mostKeys bounds the keys of a share that is being applied. One above the memory has a single key.
func (m merge) mostKeys(s share) int {
	if m.estimateMemory(s) >= m.options.Memory {
		return 1
	}
	return s.rows
}

// winner is the latest change of a key.
type winner struct {
	sequence  span
	order     int64
	part, row int32
	// matched says that the table has the key, and beaten that it has something newer.
	matched, beaten atomic.Bool
}

func (m merge) upsert(ctx context.Context, s share, _ int64) error {
	index, winners := newKeyIndex(m.key, m.mostKeys(s)), make([]winner, 0, m.mostKeys(s))
	var sequences arena
	var sequence []byte
	overlaps := sourceOverlaps{spec: &m.spec}
	err := m.readBriefs(ctx, s, func(part int, batch arrow.RecordBatch) {
		encode, order := m.newSequenceEncoder(batch), m.orderOf(batch)
		index.add(batch, func(row, number int) {
			first := number == len(winners)
			if first {
				winners = append(winners, winner{})
			} else {
				overlaps.add(number, winners[number].order, order[row])
			}
			w := &winners[number]
			sequence = encode(sequence[:0], row)
			if first || cmp.Or(bytes.Compare(sequence, sequences.at(w.sequence)), cmp.Compare(order[row], w.order)) > 0 {
				w.sequence, w.order, w.part, w.row = sequences.replace(w.sequence, sequence), order[row], int32(part), int32(row)
			}
		})
	})
	if err == nil {
		err = overlaps.check()
	}
	if err != nil {
		return err
	}
	// A tie goes to the change, as within a batch it goes to the later row.
	yields := func(batch arrow.RecordBatch) func(row, number int) bool {
		encode := m.newSequenceEncoder(batch)
		var sequence []byte
		return func(row, number int) bool {
			sequence = encode(sequence[:0], row)
			newer := bytes.Compare(sequence, sequences.at(winners[number].sequence)) > 0
			if newer {
				winners[number].beaten.Store(true)
			}
			return !newer
		}
	}
	err = m.tombstones.read(ctx, func(batch arrow.RecordBatch) error {
		judge := yields(batch)
		index.match(batch, func(row, number int) { judge(row, number) })
		return nil
	})
	if err != nil {
		return err
	}
	err = m.killMatches(ctx, index, arrow.NewSchema(m.identifying(), nil), func(batch arrow.RecordBatch) func(row, number int) bool {
		judge := yields(batch)
		return func(row, number int) bool {
			winners[number].matched.Store(true)
			return judge(row, number)
		}
	})
	if err != nil {
		return err
	}
	return m.writeWinners(ctx, s, winners)
}

func (m merge) writeWinners(ctx context.Context, s share, winners []winner) error {
	byPart := make([][]int32, len(s.parts))
	for number := range winners {
		if w := &winners[number]; !w.beaten.Load() {
			byPart[w.part] = append(byPart[w.part], int32(number))
		}
	}
	return m.each(ctx, len(s.parts), func(w *worker, part int) error {
		batch, err := m.spool.get(s.parts[part].whole, &w.spooled)
		if err != nil {
			return err
		}
		var upserts, deletes runs
		var counts Counts
		deleted := deletions(batch)
		slices.SortFunc(byPart[part], func(a, b int32) int { return cmp.Compare(winners[a].row, winners[b].row) })
		for _, number := range byPart[part] {
			row := int(winners[number].row)
			counts.add(deleted(row), winners[number].matched.Load())
			if deleted(row) {
				deletes.add(row)
			} else {
				upserts.add(row)
			}
		}
		atomic.AddInt64(&m.Counts.Inserted, counts.Inserted)
		atomic.AddInt64(&m.Counts.Updated, counts.Updated)
		atomic.AddInt64(&m.Counts.Deleted, counts.Deleted)
		if err := m.tombstones.write(batch, deletes); err != nil {
			return err
		}
		rows := array.NewRecordBatch(m.schema, batch.Columns()[:m.schema.NumFields()], batch.NumRows())
		if batch.Schema().HasField(m.spec.Absent) {
			rows = m.rules.Complete(rows)
		}
		return w.write(rows, upserts)
	})
}
