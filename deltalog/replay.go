package deltalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/deltaload/deltaload/internal/storage"
)

const latestVersion = math.MaxInt64

// errGap stands in for storage.ErrNotExist, which callers could take for the lack of a table.
var errGap = errors.New("the file is missing")

// Snapshot reads the latest state of the table. It gives ErrNoTable if there is no log at all.
func (t *Table) Snapshot(ctx context.Context) (*Snapshot, error) {
	return t.SnapshotAt(ctx, latestVersion)
}

// SnapshotAt reads the table as of a version. It gives a *VersionError if the log does not reach it.
func (t *Table) SnapshotAt(ctx context.Context, version int64) (*Snapshot, error) {
	if hint := t.hintedCheckpoint(ctx); hint > 0 && hint <= version {
		log, err := t.list(ctx, hint)
		if err != nil {
			return nil, err
		}
		if snapshot, err := t.replay(ctx, log, version); !isDamage(err) && !isOutOfRange(err) {
			return snapshot, err
		}
	}
	for attempt := 0; ; attempt++ {
		log, err := t.listExisting(ctx)
		if err != nil {
			return nil, err
		}
		// Log clean-up may remove listed files before they are read.
		if snapshot, err := t.replay(ctx, log, version); !errors.Is(err, errGap) || attempt > 0 {
			return snapshot, err
		}
	}
}

func isDamage(err error) bool {
	_, damaged := errors.AsType[*CorruptLogError](err)
	return damaged
}

func isOutOfRange(err error) bool {
	_, outside := errors.AsType[*VersionError](err)
	return outside
}

// gapIfMissing turns the absence of a file that a replay needs into damage.
func gapIfMissing(name string, err error) error {
	if errors.Is(err, storage.ErrNotExist) {
		return &CorruptLogError{name, errGap}
	}
	return err
}

// replay starts from the newest checkpoint that is intact.
func (t *Table) replay(ctx context.Context, log *listing, version int64) (*Snapshot, error) {
	earliest, ok := log.earliest()
	if !ok {
		return nil, &CorruptLogError{logDir, errors.New("it has neither version 0 nor a complete checkpoint")}
	}
	if version == latestVersion {
		version = log.latest
	}
	if version < earliest || version > log.latest {
		return nil, &VersionError{version, earliest, log.latest}
	}
	var damage error
	for _, start := range log.starts(version) {
		s := t.Empty()
		err := s.loadCheckpoint(ctx, start)
		if isDamage(err) {
			damage = cmp.Or(damage, err)
			continue
		}
		if err == nil {
			err = s.follow(ctx, log.route(start.version, version), version)
		}
		if err != nil {
			return nil, cmp.Or(damage, err)
		}
		return s, nil
	}
	return nil, damage
}

func (t *Table) readRouteFile(ctx context.Context, file logFile) (*Entry, error) {
	entry, err := t.readEntryFile(ctx, file.name, file.version)
	if err == nil && file.name != entryName(file.version) {
		entry.Actions = newestOfEach(entry.Actions)
	}
	return entry, gapIfMissing(file.name, err)
}

// follow applies the files that lead from a checkpoint to a version.
func (s *Snapshot) follow(ctx context.Context, files []logFile, version int64) error {
	for entry, err := range prefetch(ctx, files, s.table.readRouteFile) {
		if err != nil {
			return err
		}
		s.advance(entry)
	}
	if s.version != version {
		return &CorruptLogError{entryName(s.version + 1), errGap}
	}
	if s.metadata == nil || s.protocol.MinReaderVersion == 0 {
		return &CorruptLogError{logDir, errIncomplete}
	}
	if s.anchor.object.Name == entryName(version) {
		return nil
	}
	// Stand on the version's own entry if it is still there: it has the commit's time.
	entry, err := s.table.ReadEntry(ctx, version)
	if err == nil {
		s.anchor, s.timestamp = entry.source, entry.Timestamp
	} else if !errors.Is(err, storage.ErrNotExist) {
		return err
	}
	return nil
}

// newestOfEach reconciles a compaction. Some hold superseded actions as well, after the newer ones.
func newestOfEach(actions []Action) []Action {
	type kind struct{ action, name string }
	seen := map[any]bool{}
	return slices.DeleteFunc(actions, func(action Action) bool {
		var key any
		switch {
		case action.Add != nil:
			key = action.Add.id()
		case action.Remove != nil:
			key = action.Remove.id()
		case action.Txn != nil:
			key = kind{"txn", action.Txn.AppID}
		case action.DomainMetadata != nil:
			key = kind{"domain", action.DomainMetadata.Domain}
		case action.Metadata != nil:
			key = kind{action: "metadata"}
		case action.Protocol != nil:
			key = kind{action: "protocol"}
		}
		superseded := seen[key]
		seen[key] = true
		return superseded
	})
}

var errIncomplete = errors.New("it does not give the table's protocol and metadata")
