package rewrite

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// upsertPartial is upsert for a share with changes that lack columns, which it fills from the earlier values of each key.
func (m merge) upsertPartial(ctx context.Context, s share, room int64) error {
	p, err := m.loadEvents(ctx, s, room)
	if err != nil {
		return err
	}
	if err := p.sortEvents(ctx, p.compareForUpsert); err != nil {
		return err
	}
	if err := p.checkSourceOrder(); err != nil {
		return err
	}
	cells, scratch := p.newCellRows(), p.newCellRows()
	err = p.validateChanges(ctx, func(events []event, accept acceptFunc) { p.applyChanges(events, cells, scratch, accept) })
	if err != nil || !m.violations.isEmpty() {
		return err
	}
	var batches []selection
	var deletes runs
	for events := range p.groupByKey() {
		if err := ctx.Err(); err != nil {
			return err
		}
		last, applied := p.applyChanges(events, cells, scratch, acceptAll)
		matched := p.deleteSupersededRows(events)
		if !applied {
			continue
		}
		m.Counts.add(last.values < 0, matched)
		if last.values < 0 {
			deletes.add(int(last.row))
			continue
		}
		if len(batches) == 0 || batches[len(batches)-1].rowCount == rowsPerBatch {
			batches = append(batches, selection{})
		}
		batches[len(batches)-1].add(cells)
	}
	if err := m.tombstones.write(p.pool, deletes); err != nil {
		return err
	}
	return m.each(ctx, len(batches), func(w *worker, i int) error {
		batch, err := batches[i].assemble(p.pool, m.schema)
		if err != nil {
			return err
		}
		return w.lane.Write(m.rules.Complete(batch))
	})
}

// compareForUpsert puts a key's stored events first, and then its changes file by file, as if each file were
// merged alone. Within a file the sequence decides. Of stored rows with one sequence, the last written comes last.
func (p *eventPool) compareForUpsert(a, b event) int {
	if a.origin != b.origin {
		return cmp.Compare(a.origin, b.origin)
	}
	if a.origin == fromChange {
		return cmp.Or(cmp.Compare(p.spec.SourceIndex(a.order), p.spec.SourceIndex(b.order)), p.compareTimes(a, b), cmp.Compare(a.order, b.order))
	}
	if order := p.compareTimes(a, b); order != 0 || a.origin != fromTable {
		return order
	}
	x, y := p.places[a.row], p.places[b.row]
	return cmp.Or(cmp.Compare(x.file.ModificationTime, y.file.ModificationTime), strings.Compare(x.file.Path, y.file.Path),
		cmp.Compare(x.group, y.group), cmp.Compare(x.row, y.row))
}

func (p *eventPool) checkSourceOrder() error {
	overlaps := sourceOverlaps{spec: &p.spec}
	for i := 1; i < len(p.events); i++ {
		if previous, e := p.events[i-1], p.events[i]; previous.key == e.key && previous.origin == fromChange {
			overlaps.add(int(e.key), previous.order, e.order)
		}
	}
	return overlaps.check()
}

// applyChanges sets cells to the row that a key's events leave, and returns the last change that applied, if any.
func (p *eventPool) applyChanges(events []event, cells, scratch cellRows, accept acceptFunc) (last event, applied bool) {
	cells.fill(p.defaultsRow)
	var newest *event
	for i, e := range events {
		isOlder := newest != nil && p.compareTimes(e, *newest) < 0
		switch {
		case e.origin == fromTable:
			cells.fill(e.row)
		case e.origin != fromChange:
		case isOlder:
			continue
		case e.values < 0:
			cells.fill(p.defaultsRow)
			last, applied = e, true
		default:
			for column := range scratch {
				scratch[column] = e.row
				if p.absent.contains(e.absent, column) {
					scratch[column] = cells[column]
				}
			}
			if e.absent != complete && !accept(scratch, e.order) {
				continue
			}
			copy(cells, scratch)
			last, applied = e, true
		}
		if !isOlder {
			newest = &events[i]
		}
	}
	return last, applied
}

// deleteSupersededRows deletes a key's stored rows that are not newer than all its changes, and reports whether it has stored rows.
func (p *eventPool) deleteSupersededRows(events []event) (matched bool) {
	firstChange := slices.IndexFunc(events, func(e event) bool { return e.origin == fromChange })
	newest := slices.MaxFunc(events[firstChange:], p.compareTimes)
	for _, e := range events[:firstChange] {
		if e.origin != fromTable {
			continue
		}
		matched = true
		if at := p.places[e.row]; p.compareTimes(e, newest) <= 0 {
			at.file.kill(int(at.group), at.row)
		}
	}
	return matched
}
