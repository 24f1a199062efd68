package deltalog

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// ExpiredLog is the part of a log that delta.logRetentionDuration no longer keeps.
type ExpiredLog struct {
	// Keep is the first version that stays, which has a sound checkpoint. It is 0 if no entry has expired.
	Keep int64
	// Next is a good time to look again. Each look lists the whole log, so it lets some entries gather.
	Next time.Time

	snapshot *Snapshot
	names    []string
}

// ExpiredLog finds what can go without harm to any version within the retention.
func (s *Snapshot) ExpiredLog(ctx context.Context, now time.Time) (*ExpiredLog, error) {
	retention, err := s.metadata.Duration(propLogRetention, defaultLogRetention)
	expired := &ExpiredLog{snapshot: s, Next: now.Add(min(retention/30, 24*time.Hour))}
	if err != nil || s.metadata.propertyIs(propLogCleanup, "false") {
		return expired, err
	}
	log, err := s.table.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	// The version that was current at the cutoff is still within the retention.
	current := int64(-1)
	for _, entry := range log.entries {
		if now.Sub(entry.modified) < retention || entry.version > s.version {
			break
		}
		current = entry.version
	}
	// Checkpoints before this version may only go all together.
	protected, _ := strconv.ParseInt(s.metadata.Configuration["delta.requireCheckpointProtectionBeforeVersion"], 10, 64)
	hint := s.table.hintedCheckpoint(ctx)
	for _, start := range log.starts(min(current, hint)) {
		end := slices.IndexFunc(log.all, func(file logFile) bool { return file.version >= start.version })
		if end <= 0 || start.version < protected {
			break
		}
		if err := s.table.checkCheckpoint(ctx, start); isDamage(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Entries go first and in order: a writer trusts that nothing after its own entry is gone.
		var others []string
		for _, file := range log.all[:end] {
			if file.name == entryName(file.version) {
				expired.names = append(expired.names, file.name)
			} else {
				others = append(others, file.name)
			}
		}
		// Sidecars go after the checkpoints that reference them.
		sidecars, err := s.table.findUnreferencedSidecars(ctx, log, start.version, now, retention)
		if err != nil {
			return nil, err
		}
		expired.Keep, expired.names = start.version, slices.Concat(expired.names, others, sidecars)
		break
	}
	checkpointRetention, err := s.metadata.Duration("delta.checkpointRetentionDuration", defaultCheckpointRetention)
	if err == nil {
		expired.names = append(expired.names, log.crowdedCheckpoints(max(expired.Keep, protected), hint, now.Add(-checkpointRetention))...)
	}
	return expired, err
}

// A busy table's checkpoints, each with a week of tombstones, would soon outweigh its data.
const (
	defaultCheckpointRetention = 2 * 24 * time.Hour
	minCrowdedSize             = 1 << 20
	oldCheckpointSpacing       = time.Hour
)

// crowdedCheckpoints returns the large checkpoints between two versions, and
// before a moment, that closely follow another and can be rebuilt from it.
func (l *listing) crowdedCheckpoints(from, to int64, before time.Time) (names []string) {
	var kept *logFile
	for i, file := range l.all {
		if file.version < from || file.version >= to || file.name != checkpointName(file.version) {
			continue
		}
		crowded := kept != nil && file.size >= minCrowdedSize && file.modified.Before(before) && file.modified.Sub(kept.modified) < oldCheckpointSpacing
		if crowded && int64(l.firstEntry(file.version+1)-l.firstEntry(kept.version+1)) == file.version-kept.version {
			names = append(names, file.name)
		} else {
			kept = &l.all[i]
		}
	}
	return names
}

func (t *Table) checkCheckpoint(ctx context.Context, start checkpoint) error {
	if err := t.Empty().loadCheckpoint(ctx, start); err != nil {
		return err
	}
	return t.streamRemoves(ctx, start, func(*Remove) bool { return true })
}

// Delete removes the expired files.
func (e *ExpiredLog) Delete(ctx context.Context) error {
	store := e.snapshot.table.store
	for _, name := range e.names {
		// A table that has been made again in this place has the same names.
		if held, err := e.snapshot.anchorHolds(ctx); !held {
			return cmp.Or(err, ErrConflict)
		}
		if err := errors.Join(ctx.Err(), store.Delete(ctx, name)); err != nil {
			return err
		}
		e.snapshot.table.deleteHadoopChecksum(ctx, name)
	}
	return nil
}

// deleteHadoopChecksum deletes the hidden .crc file that Hadoop writes next to each local file. Hadoop fails
// to read a file whose .crc describes other content, and skips the verification if there is none.
func (t *Table) deleteHadoopChecksum(ctx context.Context, name string) {
	if !storage.Remote(t.store) {
		_ = t.store.Delete(ctx, checksumName(name))
	}
}
