package rewrite

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
)

// extendHistory computes the versions of one share's keys, in memory.
func (m merge) extendHistory(ctx context.Context, s share, room int64) error {
	p, err := m.loadEvents(ctx, s, room)
	if err != nil {
		return err
	}
	err = p.sortEvents(ctx, func(a, b event) int {
		return cmp.Or(p.compareTimes(a, b), cmp.Compare(a.origin, b.origin), cmp.Compare(a.order, b.order))
	})
	if err != nil {
		return err
	}
	p.resolveStoredEvents()
	if p.absent.hasPartial() {
		err = p.completePartialEvents(ctx)
	}
	if err != nil || !m.violations.isEmpty() {
		return err
	}
	t, err := p.newTimeline()
	if err != nil {
		return err
	}
	for events := range p.groupByKey() {
		if err := t.replay(ctx, events); err != nil {
			return err
		}
	}
	return t.write(ctx)
}

// isTiedWithNext reports whether the next event has the same key and time, and an origin up to latest.
func (p *eventPool) isTiedWithNext(events []event, i int, latest origin) bool {
	return i+1 < len(events) && events[i+1].key == events[i].key && events[i+1].origin <= latest && p.compareTimes(events[i], events[i+1]) == 0
}

// resolveStoredEvents removes the tombstones and period ends that another stored event supersedes.
// A tombstone of a repeated version gets the values of the row that the table had at its time.
func (p *eventPool) resolveStoredEvents() {
	events, remaining := p.events, p.events[:0]
	key, coveringRow := int32(-1), int32(-1)
	for i, e := range events {
		if e.key != key {
			key, coveringRow = e.key, -1
		}
		isSuperseded := p.isTiedWithNext(events, i, fromTable)
		if isSuperseded && events[i+1].origin == fromTable {
			events[i+1].absent = e.absent // the tombstone says which columns the row's change had
		}
		switch {
		case e.origin < fromTable && isSuperseded:
			continue
		case e.origin == fromTombstone && e.values >= 0:
			e.values = coveringRow
		case e.origin != fromChange:
			coveringRow = e.values
		}
		remaining = append(remaining, e)
	}
	p.events = remaining
}

// completePartialEvents gives each event that inherits values a new pool row that has them.
func (p *eventPool) completePartialEvents(ctx context.Context) error {
	state := p.newHistoryState()
	err := p.validateChanges(ctx, func(events []event, accept acceptFunc) {
		state.replay(events, accept, func(*event, absentID, cellRows) {})
	})
	if err != nil || !p.violations.isEmpty() {
		return err
	}
	var inherited selection
	for events := range p.groupByKey() {
		state.replay(events, acceptAll, func(e *event, absent absentID, cells cellRows) {
			e.absent = absent
			if cells != nil {
				e.values = p.rowCount + int32(inherited.rowCount)
				inherited.add(cells)
			}
		})
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if inherited.rowCount == 0 {
		return nil
	}
	batch, err := inherited.assemble(p.pool, p.schema)
	if err == nil {
		batch, err = Conform(batch, p.whole, p.options.Zone)
	}
	if err != nil {
		return err
	}
	return p.joinBatches(ctx, []arrow.RecordBatch{p.pool, batch})
}
