package ledger

import (
	"cmp"
	"slices"
)

// State is what has become of a load.
type State string

// The states of a load.
const (
	StateLoaded     State = "loaded"
	StateRejected   State = "rejected"
	StateRolledBack State = "rolled-back"
	StateUnloaded   State = "unloaded"
	// StateSkipped is the state of a Skipped entry, which is no load.
	StateSkipped State = "skipped"
)

// Load is one load of a file with its replays, or a rejection that still stands.
type Load struct {
	// Entry is the one that decides the state: for a loaded file, the one whose rows are in the table.
	Entry
	State State
}

// History returns the entries of a path, oldest first.
func (l *Ledger) History(path string) ([]Entry, error) { return l.AppendHistory(nil, path) }

// AppendHistory is History into a buffer of the caller's.
func (l *Ledger) AppendHistory(buffer []Entry, path string) (found []Entry, err error) {
	found = buffer
	for _, p := range l.parts {
		if found, err = p.appendByPath(found, path); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found[len(buffer):], compareInTime)
	return found, nil
}

// Histories visits each path's entries, in path order, until visit returns
// false. The slice is reused.
func (l *Ledger) Histories(visit func(history []Entry) bool) error {
	var history []Entry
	wanted := true
	err := walk(l.parts, func(e *Entry) bool {
		if e.Path < firstFilePath {
			return true
		}
		if len(history) > 0 && history[0].Path != e.Path {
			wanted, history = visit(history), history[:0]
		}
		history = append(history, *e)
		return wanted
	})
	if err == nil && wanted && len(history) > 0 {
		visit(history)
	}
	return err
}

// AllLoads visits every load, in path order, until visit returns false.
func (l *Ledger) AllLoads(visit func(Load) bool) error {
	var loads []Load
	return l.Histories(func(history []Entry) bool {
		loads = l.sumUp(loads[:0], history)
		return !slices.ContainsFunc(loads, func(load Load) bool { return !visit(load) })
	})
}

// Loads sums up one path's history, oldest first.
func (l *Ledger) Loads(history []Entry) []Load { return l.sumUp(nil, history) }

func (l *Ledger) sumUp(loads []Load, history []Entry) []Load {
	for i, e := range history {
		if e.Kind == Rejected && !slices.ContainsFunc(history[i+1:], func(later Entry) bool { return !later.IsAnnotation() }) {
			loads = append(loads, Load{e, StateRejected})
		}
		if e.Kind != Loaded && e.Kind != Unloaded {
			continue
		}
		if e.Kind == Unloaded && e.Reason == ReasonOverwritten && !l.Stands(e.Marker) {
			continue // nobody wished these rows out: they wait for a replay like any others
		}
		at, isKnown := len(loads), false
		if e.First != e.Marker {
			at, isKnown = slices.BinarySearchFunc(loads, e.ID(), func(load Load, id ID) int {
				return cmp.Or(cmp.Compare(load.First, id.First), cmp.Compare(load.Ordinal, id.Ordinal))
			})
		}
		if !isKnown {
			loads = slices.Insert(loads, at, Load{})
		}
		// Restores undo unloads too. But where the rows are out anyway, the wish to keep them out stands.
		switch standing := l.Stands(e.Marker); {
		case standing && e.Kind == Loaded:
			loads[at] = Load{e, StateLoaded}
		case !standing && loads[at].State == StateLoaded:
		case e.Kind == Unloaded:
			loads[at] = Load{e, StateUnloaded}
		case loads[at].State != StateUnloaded:
			loads[at] = Load{e, StateRolledBack}
		}
	}
	return loads
}

// RolledBack counts the loads that wait for a replay.
func (l *Ledger) RolledBack() (count int, err error) {
	if !slices.ContainsFunc(l.events, Event.RollsBack) {
		return 0, nil
	}
	err = l.AllLoads(func(load Load) bool {
		if load.State == StateRolledBack {
			count++
		}
		return true
	})
	return count, err
}
