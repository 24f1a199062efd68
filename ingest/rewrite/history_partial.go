package rewrite

// historyState carries the values of one key through its events, in order of time. A partial change inherits
// the columns that it lacks from the event before it, so a late change also affects stored partial ones.
type historyState struct {
	*eventPool
	cells, next cellRows
	// isNew is set for the columns whose current value comes from a change of this merge.
	// Stored events inherit only those, since the version that they inherited the others from may have been purged.
	isNew []bool
	// derivedColumns are computed for each version: the generated and the period columns.
	derivedColumns []int
	sequenceColumn int
}

func (p *eventPool) newHistoryState() *historyState {
	fields := p.schema.Fields()
	s := &historyState{
		eventPool: p, cells: p.newCellRows(), next: p.newCellRows(), isNew: make([]bool, len(fields)),
		sequenceColumn: position(fields, p.spec.Sequence),
	}
	for _, name := range append(p.rules.Generated(), StartColumn, EndColumn) {
		s.derivedColumns = append(s.derivedColumns, position(fields, name))
	}
	return s
}

// replay calls visit for each event that is not a delete, with the columns that it
// and the earlier events of the same time lack, and its cells if it inherits any.
func (s *historyState) replay(events []event, accept acceptFunc, visit func(e *event, absent absentID, cells cellRows)) {
	s.cells.fill(s.defaultsRow)
	clear(s.isNew)
	var previous *event
	var previousAbsent absentID
	var lastChangeOrder int64
	for i := range events {
		e := &events[i]
		isChange, absent := e.origin == fromChange, e.absent
		if e.values < 0 {
			absent = complete
			s.cells.fill(s.defaultsRow)
		} else {
			order := lastChangeOrder
			if isChange {
				order = e.order
			}
			inherits := s.computeNextCells(e)
			if inherits && !accept(s.next, order) {
				if !isChange {
					return // the change that causes this has been applied, so the state is not valid
				}
				continue
			}
			copy(s.cells, s.next)
			if isChange && previous != nil && s.compareTimes(*previous, *e) == 0 {
				absent = s.absent.intersect(absent, previousAbsent)
			}
			if inherits {
				visit(e, absent, s.cells)
			} else {
				visit(e, absent, nil)
			}
		}
		for column := range s.isNew {
			if !s.absent.contains(absent, column) {
				s.isNew[column] = isChange
			}
		}
		previous, previousAbsent = e, absent
		if isChange {
			lastChangeOrder = e.order
		}
	}
}

// computeNextCells sets s.next to the row of an event, and reports whether it inherits a value.
func (s *historyState) computeNextCells(e *event) (inherits bool) {
	s.next.fill(e.values)
	for column := range s.next {
		if s.absent.contains(e.absent, column) && (e.origin == fromChange || s.isNew[column]) {
			s.next[column], inherits = s.cells[column], true
		}
	}
	if e.origin != fromChange {
		for _, column := range s.derivedColumns {
			s.next[column] = s.defaultsRow
		}
		s.next[s.sequenceColumn] = e.row
	}
	return inherits
}
