package ledger

import "slices"

// Every header repeats the events. One lost data file can hold the rows of
// thousands of commits, so longer lists than this go into one commit's record.
const maxListedInHeader = 16

// splitEvents returns the events for the header of a commit, and those for its record.
func splitEvents(events []Event, marker int64) (brief, bulky []Event) {
	for _, e := range events {
		if e.In == 0 && len(e.Markers)+len(e.Paths) > maxListedInHeader {
			bulky, e.In = append(bulky, e), marker
		}
		if e.In != 0 {
			e.Markers, e.Paths = nil, nil
		}
		brief = append(brief, e)
	}
	return brief, bulky
}

// takeEvents sets the events to those of a header, with their lists.
func (l *Ledger) takeEvents(brief []Event) error {
	events := slices.Clone(brief)
	for i, e := range events {
		if e.In == 0 {
			continue
		}
		same := func(other Event) bool {
			return other.Kind == e.Kind && other.Version == e.Version && other.Markers != nil
		}
		whole := l.events
		if !slices.ContainsFunc(whole, same) {
			commit, err := l.CommitAt(e.In)
			if err != nil {
				return err
			}
			whole = commit.Events
		}
		if at := slices.IndexFunc(whole, same); at >= 0 {
			events[i].Markers, events[i].Paths = whole[at].Markers, whole[at].Paths
		} else {
			events[i] = Event{Kind: Gap, Version: e.Version} // a repair could not recover the record
		}
	}
	l.events = events
	return nil
}
