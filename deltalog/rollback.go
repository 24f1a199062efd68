package deltalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

const operationRestore = "RESTORE"

// RollbackKind says how a commit undid earlier ones.
type RollbackKind int

// The kinds of rollback.
const (
	Restored RollbackKind = iota + 1 // RESTORE, or CLONE of a backup: the table is as it was at To
	Cleared                          // TRUNCATE, REPLACE TABLE without a query, or CLONE of another table: no earlier rows are left
	Dropped                          // FSCK: the data files in Paths were lost
)

// Rollback describes a commit that takes rows out wholesale, without regard to their content.
type Rollback struct {
	Kind RollbackKind
	To   int64 // -1 unless the kind is Restored
	// ReadVersion is the last version that was undone. That is the one before the
	// rollback, unless it raced with appends, whose files it then left in the table.
	ReadVersion int64
	Paths       []string // as the log spells them
}

// Rollback returns what an entry of any engine undid, or nil for an ordinary
// commit. It gives a *RestoreTargetError for a RESTORE or CLONE whose target is unknown.
func (t *Table) Rollback(ctx context.Context, entry *Entry) (*Rollback, error) {
	rollback, err := t.rollbackIn(ctx, entry)
	if rollback == nil {
		return nil, err
	}
	// A writer that stalled can put an entry on a number that clean-up has freed. Nothing leads to that one.
	if _, err := t.store.Stat(ctx, entryName(entry.Version-1)); !errors.Is(err, storage.ErrNotExist) {
		return rollback, err
	}
	log, err := t.list(ctx, entry.Version)
	if err == nil && len(log.checkpoints) > 0 && log.checkpoints[0].version > entry.Version {
		return nil, &RestoreTargetError{entry.Version}
	}
	return rollback, err
}

func (t *Table) rollbackIn(ctx context.Context, entry *Entry) (*Rollback, error) {
	rollback := &Rollback{To: -1, ReadVersion: entry.Version - 1}
	switch entry.Operation() {
	case operationRestore:
		rollback.Kind = Restored
	case "TRUNCATE", "REPLACE TABLE", "CREATE OR REPLACE TABLE":
		if entry.Version == 0 || slices.ContainsFunc(entry.Actions, func(a Action) bool { return a.Add != nil }) {
			return nil, nil
		}
		rollback.Kind = Cleared
	case operationClone:
		if entry.Version == 0 {
			return nil, nil
		}
	case "FSCK":
		rollback.Kind, rollback.Paths = Dropped, lostPaths(entry)
		return rollback, nil
	default:
		return nil, nil
	}
	var err error
	if rollback.ReadVersion, err = t.lastUndone(ctx, entry); err == nil && rollback.Kind == Restored {
		rollback.To, err = t.restoreTarget(ctx, entry, rollback.ReadVersion)
	} else if err == nil && entry.Operation() == operationClone {
		rollback.Kind, rollback.To, err = t.classifyClone(ctx, entry, rollback.ReadVersion)
	}
	if err != nil {
		return nil, err
	}
	return rollback, nil
}

// lostPaths leaves out the files that a repair put back without their deletion vectors.
func lostPaths(entry *Entry) []string {
	readded := map[string]bool{}
	for _, action := range entry.Actions {
		if action.Add != nil {
			readded[pathKey(action.Add.Path)] = true
		}
	}
	var paths []string
	for _, action := range entry.Actions {
		if action.Remove != nil && !readded[pathKey(action.Remove.Path)] {
			paths = append(paths, action.Remove.Path)
		}
	}
	return paths
}

// lastUndone checks an entry's stated read version against what it removed.
func (t *Table) lastUndone(ctx context.Context, entry *Entry) (int64, error) {
	previous := entry.Version - 1
	read, ok := asInteger(entry.Info()["readVersion"])
	if !ok || read < 0 || read >= previous {
		return previous, nil
	}
	removed := map[string]bool{}
	for _, action := range entry.Actions {
		if action.Remove != nil {
			removed[pathKey(action.Remove.Path)] = true
		}
	}
	// Entries that have been cleaned up can only be taken on the stated version's word.
	lastSeen, lastKept, next := read, read, read+1
	for between, err := range t.Entries(ctx, read+1, previous) {
		if err != nil {
			return 0, err
		}
		if between.Version > next {
			lastKept = between.Version - 1
		}
		next = between.Version + 1
		for _, action := range between.Actions {
			if action.Add != nil && removed[pathKey(action.Add.Path)] {
				lastSeen = between.Version
			} else if action.Add != nil {
				lastKept = between.Version
			}
		}
	}
	if lastKept > lastSeen || next <= previous {
		return lastSeen, nil
	}
	return previous, nil
}

func (t *Table) restoreTarget(ctx context.Context, entry *Entry, read int64) (int64, error) {
	parameters, _ := entry.Info()["operationParameters"].(map[string]any)
	if version, ok := asInteger(parameters["version"]); ok && version >= 0 && version < entry.Version {
		return version, nil
	}
	matches, err := t.versionsRestoredBy(ctx, entry, read)
	if err != nil && !isOutOfRange(err) {
		return 0, err
	}
	if len(matches) == 0 {
		return 0, &RestoreTargetError{entry.Version}
	}
	// Time only breaks ties: Spark's has no zone, and file times change when a table is copied.
	moment := entry.Timestamp
	if millis, ok := asInteger(parameters["datetime"]); ok {
		moment = time.UnixMilli(millis)
	} else if text, ok := parameters["timestamp"].(string); ok && text != "" {
		if parsed, err := parsePartitionTime(text); err == nil {
			moment = parsed
		}
	}
	best := matches[0]
	for _, match := range matches {
		// No engine restores the version that it has just read.
		if !match.Timestamp.After(moment) && match.Version < read {
			best = match
		}
	}
	return best.Version, nil
}

// versionsRestoredBy returns, without their actions, the entries after which
// the table had just the files that a restore left of the version that it read.
func (t *Table) versionsRestoredBy(ctx context.Context, restore *Entry, read int64) ([]Entry, error) {
	goal, err := t.applyToVersion(ctx, restore, read)
	if err != nil {
		return nil, err
	}
	return t.findVersionsWithFiles(ctx, restore, read, goal.NumFiles(), func(add *Add) bool { return goal.files.has(add.id()) })
}

// applyToVersion returns the state that the actions of entry produce from a version.
func (t *Table) applyToVersion(ctx context.Context, entry *Entry, version int64) (*Snapshot, error) {
	s, err := t.SnapshotAt(ctx, version)
	if err == nil {
		s.apply(entry.Actions)
	}
	return s, err
}

// findVersionsWithFiles returns, without their actions, the entries up to version read after which the
// table had fileCount files, all accepted by isExpected. It calls isExpected for every file of those versions.
func (t *Table) findVersionsWithFiles(ctx context.Context, rollback *Entry, read int64, fileCount int, isExpected func(*Add) bool) ([]Entry, error) {
	log, err := t.listExisting(ctx)
	if err != nil {
		return nil, err
	}
	earliest, _ := log.earliest()
	s, err := t.SnapshotAt(ctx, earliest)
	if err != nil {
		return nil, err
	}
	// Counting the files in common keeps each step as cheap as its entry.
	inCommon := func(key string) int {
		if add := s.files.find(key); add != nil && isExpected(add) {
			return 1
		}
		return 0
	}
	common := 0
	for key := range s.files.position {
		common += inCommon(key)
	}
	var matches []Entry
	note := func() {
		if common == fileCount && common == s.NumFiles() {
			matches = append(matches, Entry{Version: s.version, Timestamp: s.timestamp})
		}
	}
	note()
	for entry, err := range t.Entries(ctx, earliest+1, read) {
		if err != nil {
			return nil, err
		}
		if entry.Version != s.version+1 {
			return nil, &RestoreTargetError{rollback.Version}
		}
		touched := touchedPaths(entry)
		for key := range touched {
			common -= inCommon(key)
		}
		s.advance(entry)
		for key := range touched {
			common += inCommon(key)
		}
		note()
	}
	return matches, nil
}

func touchedPaths(entry *Entry) map[string]bool {
	keys := map[string]bool{}
	for _, action := range entry.Actions {
		if action.Add != nil {
			keys[pathKey(action.Add.Path)] = true
		}
		if action.Remove != nil {
			keys[pathKey(action.Remove.Path)] = true
		}
	}
	return keys
}
