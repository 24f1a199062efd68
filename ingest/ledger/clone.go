package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/deltaload/deltaload/deltalog"
)

// Inherit builds a clone's ledger in memory from that of the table it was
// cloned from, as of the cloned version. Where location or version is not
// given, the last CLONE commit has to tell. The next Commit stores the result.
func Inherit(ctx context.Context, clone *deltalog.Snapshot, appID, location string, version *int64) (*Ledger, error) {
	origin, err := findLastOrigin(ctx, clone.Table())
	if err != nil {
		return nil, err
	}
	if location = cmp.Or(location, origin.location); location == "" {
		return nil, errors.New("the table is a clone; name its original with --from, or start an empty ledger with --reset")
	}
	if version = cmp.Or(version, origin.version); version == nil {
		return nil, errors.New("the log does not tell which version was cloned; give it with --from-version")
	}
	table, err := deltalog.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	original, err := Open(ctx, table, appID)
	if err != nil {
		// Not wrapped: a repair that the original needs is not one of the clone.
		return nil, fmt.Errorf("reading the original table: %s", err.Error())
	}
	if original.Marker() == 0 {
		return nil, fmt.Errorf("%s has no ledger for app id %q", table.Store().Location(), appID)
	}
	l := Blank(clone, appID)
	if err := l.inherit(original, *version, origin.cloneVersion); err != nil {
		return nil, err
	}
	return l, l.findEvents(ctx, nil)
}

// findLastOrigin describes the newest CLONE in the log, which may have replaced an existing table.
func findLastOrigin(ctx context.Context, table *deltalog.Table) (origin, error) {
	for entry, err := range table.History(ctx, 0) {
		if err != nil {
			return origin{}, err
		}
		if entry.Operation() == "CLONE" {
			return parseOrigin(entry), nil
		}
	}
	return origin{}, nil
}

// inherit renumbers the original's commits up to version into cloneVersion, where the clone got their rows.
func (l *Ledger) inherit(original *Ledger, version, cloneVersion int64) error {
	commits, err := original.Commits()
	if err != nil {
		return err
	}
	renumbered := map[int64]int64{}
	undone := Event{Kind: Dropped, Version: cloneVersion}
	for i, commit := range commits {
		if commit.Version() > version {
			break
		}
		marker := cloneVersion*markersPerVersion + int64(i+1)
		if versionOf(marker) > cloneVersion {
			return fmt.Errorf("a clone can inherit at most %d ledger commits", markersPerVersion-1)
		}
		if renumbered[commit.Marker] = marker; !original.standsAt(commit.Marker, version) {
			undone.Markers = append(undone.Markers, marker)
		}
	}
	var editErr error
	l.parts, err = rewrite(original.parts, header{}, func(e *Entry) bool {
		if e.Kind == commitKind && editErr == nil {
			*e, editErr = inheritedCommit(e, renumbered[e.Marker])
		} else {
			e.Marker, e.First = renumbered[e.Marker], renumbered[e.First]
		}
		return e.Marker != 0
	})
	l.head.Format1Roots, l.head.Settings = original.head.Format1Roots, original.head.Settings
	// The entry of an archive may be newer than the cloned version, and still hold its files.
	l.head.UnrecordedArchives, l.archives = original.archives, original.archives
	if len(undone.Markers) > 0 {
		l.note(undone)
	}
	if before := original.LostBefore(); !before.IsZero() {
		l.note(Event{Kind: Lost, Version: cloneVersion, Time: before})
	}
	l.examined = cloneVersion
	return cmp.Or(err, editErr)
}

// inheritedCommit keeps what a replay needs, and drops the references into the original.
func inheritedCommit(e *Entry, marker int64) (Entry, error) {
	commit, err := commitOf(e)
	if err != nil {
		return Entry{}, err
	}
	// Without its data files, a commit that wrote rows cannot count as a plain append.
	isMixed := commit.Mixed || len(commit.DataFiles) > 0
	return Commit{Marker: marker, Time: commit.Time, LoadTime: commit.LoadTime, Options: commit.Options, Mixed: isMixed}.entry()
}
