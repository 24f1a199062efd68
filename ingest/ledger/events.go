package ledger

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/deltaload/deltaload/deltalog"
)

// EventKind says what happened to the table. The texts are stored.
type EventKind string

// The kinds of event.
const (
	Restored EventKind = "restored" // the table went back to version To
	Cleared  EventKind = "cleared"  // all rows went
	Dropped  EventKind = "dropped"  // data files of the commits in Markers went
	Gap      EventKind = "gap"      // the log no longer tells whether rows went
	Lost     EventKind = "lost"     // entries made before Time could not be repaired
)

// Event is something in the table's past that bears on old entries. Entries
// never change: their state follows from the events after them.
type Event struct {
	Kind    EventKind `json:"kind"`
	Version int64     `json:"version"`
	To      int64     `json:"to,omitempty"`
	// Raced counts the commits just before a restore that it did not see, and so kept.
	Raced   int64   `json:"raced,omitempty"`
	Markers []int64 `json:"markers,omitempty"` // ascending
	// Paths are the dropped data files of the commits that still have others, sorted.
	Paths []string `json:"paths,omitempty"`
	// In is the marker of the commit whose record has Markers and Paths, if a header does not.
	In   int64     `json:"in,omitempty"`
	Time time.Time `json:"time,omitzero"`
}

// RollsBack reports whether the event can have taken loads out of the table.
func (e Event) RollsBack() bool { return e.Kind != Gap && e.Kind != Lost }

// Events returns the events so far, oldest first.
func (l *Ledger) Events() []Event { return l.events }

// AssumeRestore makes the ledger answer as it would after a restore. It must not commit afterwards.
func (l *Ledger) AssumeRestore(to int64) {
	l.note(Event{Kind: Restored, Version: l.snapshot.Version() + 1, To: to})
}

// Stands reports whether a commit's effect is in the table now.
func (l *Ledger) Stands(marker int64) bool { return l.standsAt(marker, math.MaxInt64) }

func (l *Ledger) standsAt(marker, version int64) bool {
	for e := range l.eventsSince(marker, version) {
		undone := e.Kind == Restored && versionOf(marker) > e.To && !e.kept(marker)
		if undone || e.Kind == Cleared || e.dropped(marker) {
			return false
		}
	}
	return versionOf(marker) <= version
}

func (e Event) dropped(marker int64) bool {
	_, found := slices.BinarySearch(e.Markers, marker)
	return found
}

func (e Event) kept(marker int64) bool { return versionOf(marker) >= e.Version-e.Raced }

// eventsSince goes back in time from a version to a commit. It follows each
// restore to its target, because what lies between has been undone.
func (l *Ledger) eventsSince(marker, version int64) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for _, e := range slices.Backward(l.events) {
			// An event shares a commit's version only if a repair imported both.
			if e.Version < versionOf(marker) {
				return
			}
			if e.Version > version {
				continue
			}
			if !yield(e) {
				return
			}
			if e.Kind == Restored && !e.kept(marker) {
				version = e.To
			}
		}
	}
}

// Unverified returns the markers of the standing commits that an unrecorded
// rollback may have undone: a gap follows them, and their rows cannot be traced to live data files.
func (l *Ledger) Unverified() (map[int64]bool, error) {
	isGap := func(e Event) bool { return e.Kind == Gap }
	if !slices.ContainsFunc(l.events, isGap) {
		return nil, nil
	}
	commits, err := l.Commits()
	unverified, present := map[int64]bool{}, l.present(commits)
	for _, commit := range commits {
		afterGap := slices.ContainsFunc(slices.Collect(l.eventsSince(commit.Marker, math.MaxInt64)), isGap)
		if afterGap && l.Stands(commit.Marker) && !allIn(commit.DataFiles, present) {
			unverified[commit.Marker] = true
		}
	}
	return unverified, err
}

// Remnants returns the live data files of a commit that lost others to FSCK.
// They hold some of its rows, so a replay has to remove them. intact is false
// if they have been rewritten since, and cannot be told from other rows.
func (l *Ledger) Remnants(marker int64) (remnants []*deltalog.Add, intact bool, err error) {
	var drops []Event
	for e := range l.eventsSince(marker, math.MaxInt64) {
		if e.Kind == Cleared || e.Kind == Restored && versionOf(marker) > e.To && !e.kept(marker) {
			return nil, true, nil
		}
		if e.dropped(marker) {
			drops = append(drops, e)
		}
	}
	if len(drops) == 0 {
		return nil, true, nil
	}
	dropped := func(path string) bool {
		return slices.ContainsFunc(drops, func(e Event) bool {
			_, found := slices.BinarySearch(e.Paths, path)
			return found
		})
	}
	commit, err := l.CommitAt(marker)
	if !slices.ContainsFunc(commit.DataFiles, dropped) {
		return nil, true, err
	}
	for _, path := range commit.DataFiles {
		if add, live := l.snapshot.File(path); live {
			remnants = append(remnants, add)
		} else if !dropped(path) {
			return nil, false, err
		}
	}
	return remnants, true, err
}

// LeftBehind returns the marker of the commit, a load's first or one of its replays, that
// still has Remnants, or 0. After a restore it need not be the last of them.
func (l *Ledger) LeftBehind(load Load) (int64, error) {
	if !slices.ContainsFunc(l.events, func(e Event) bool { return len(e.Paths) > 0 }) {
		return 0, nil
	}
	history, err := l.History(load.Path)
	for _, e := range slices.Backward(history) {
		if e.Kind != Loaded || e.ID() != load.ID() {
			continue
		}
		if remnants, intact, err := l.Remnants(e.Marker); err != nil || !intact || len(remnants) > 0 {
			return e.Marker, err
		}
	}
	return 0, err
}

// LostBefore returns the time before which files may have loaded without the ledger knowing.
func (l *Ledger) LostBefore() (before time.Time) {
	for _, e := range l.events {
		if e.Kind == Lost && e.Time.After(before) {
			before = e.Time
		}
	}
	return before
}

// findEvents searches the log entries that have not been examined yet.
func (l *Ledger) findEvents(ctx context.Context, recent []*deltalog.Entry) error {
	latest := l.snapshot.Version()
	if l.examined >= latest {
		return nil
	}
	if len(recent) > 0 && recent[0].Version <= l.examined+1 {
		for _, entry := range recent {
			if err := l.examine(ctx, entry); err != nil {
				return err
			}
		}
	} else {
		for entry, err := range l.snapshot.Table().Entries(ctx, l.examined+1, latest) {
			if err == nil {
				err = l.examine(ctx, entry)
			}
			if err != nil {
				return err
			}
		}
	}
	l.skipTo(latest)
	return nil
}

// skipTo notes that the log entries up to a version have been cleaned away unseen.
func (l *Ledger) skipTo(version int64) {
	if version > l.examined {
		l.note(Event{Kind: Gap, Version: version})
		l.examined = version
	}
}

func (l *Ledger) note(e Event) { l.events = append(slices.Clip(l.events), e) }

func (l *Ledger) examine(ctx context.Context, entry *deltalog.Entry) error {
	if entry.Version <= l.examined {
		return nil
	}
	l.skipTo(entry.Version - 1)
	rollback, err := l.snapshot.Table().Rollback(ctx, entry)
	_, unclear := errors.AsType[*deltalog.RestoreTargetError](err)
	switch {
	case unclear:
		l.note(Event{Kind: Gap, Version: entry.Version})
	case err != nil:
		return err
	case rollback == nil:
	case rollback.Kind == deltalog.Restored:
		l.note(Event{Kind: Restored, Version: entry.Version, To: rollback.To, Raced: entry.Version - 1 - rollback.ReadVersion})
	case rollback.Kind == deltalog.Cleared:
		l.note(Event{Kind: Cleared, Version: entry.Version})
	default:
		if err := l.noteDropped(entry.Version, rollback.Paths); err != nil {
			return err
		}
	}
	l.examined = entry.Version
	return nil
}

func (l *Ledger) noteDropped(version int64, paths []string) error {
	commits, err := l.Commits()
	if err != nil {
		return err
	}
	lost := make(map[string]bool, len(paths))
	for _, path := range paths {
		lost[path] = true
	}
	traceBack(commits, lost)
	untraced := maps.Clone(lost)
	event := Event{Kind: Dropped, Version: version}
	for _, commit := range commits {
		for _, rewrite := range commit.Rewrites {
			if allIn(rewrite.To, lost) {
				for _, path := range rewrite.To {
					delete(untraced, path)
				}
			}
		}
		own := slices.DeleteFunc(slices.Clone(commit.DataFiles), func(path string) bool { return !lost[path] })
		if len(own) == 0 {
			continue
		}
		if event.Markers = append(event.Markers, commit.Marker); len(own) < len(commit.DataFiles) {
			event.Paths = append(event.Paths, own...)
		}
		for i := 0; i < len(own) && !commit.Mixed; i++ {
			delete(untraced, own[i])
		}
	}
	if slices.Sort(event.Paths); len(event.Markers) > 0 {
		l.note(event)
	}
	// Any other file may hold rows of loads that we cannot name.
	if len(untraced) > 0 {
		l.note(Event{Kind: Gap, Version: version})
	}
	return nil
}
