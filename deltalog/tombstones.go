package deltalog

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
)

// Tombstones visits the removed files that the log still knows, some perhaps
// twice. A path may also be live, with another deletion vector. A snapshot does
// not hold them, as a busy table has far more of them than of live files.
func (s *Snapshot) Tombstones(ctx context.Context, visit func(*Remove)) error {
	return s.withTombstones(ctx, func(tombstones iter.Seq2[*Remove, error]) error {
		for remove, err := range tombstones {
			if err != nil {
				return err
			}
			visit(remove)
		}
		return nil
	})
}

// withTombstones streams them from the newest checkpoint to use, which starts
// again from an older one if that proves to be damaged.
func (s *Snapshot) withTombstones(ctx context.Context, use func(iter.Seq2[*Remove, error]) error) (damage error) {
	// The usual way needs no listing, whose cost on a disk grows with the whole log.
	if s.checkpointed > 0 {
		start := checkpoint{s.checkpointed, []string{checkpointName(s.checkpointed)}}
		var route []logFile
		for version := start.version + 1; version <= s.version; version++ {
			route = append(route, logFile{name: entryName(version), version: version})
		}
		if err := use(s.tombstonesSince(ctx, start, route)); !isDamage(err) {
			return err
		}
	}
	for _, from := range slices.Compact([]int64{s.checkpointed, 0}) {
		log, err := s.table.list(ctx, from)
		if err != nil {
			return err
		}
		for _, start := range log.starts(s.version) {
			err := use(s.tombstonesSince(ctx, start, log.route(start.version, s.version)))
			if !isDamage(err) {
				return err
			}
			damage = cmp.Or(damage, err)
		}
	}
	return cmp.Or(damage, error(&CorruptLogError{entryName(s.version), errGap}))
}

func (s *Snapshot) tombstonesSince(ctx context.Context, start checkpoint, route []logFile) iter.Seq2[*Remove, error] {
	return func(yield func(*Remove, error) bool) {
		recent, reached := map[fileID]*Remove{}, start.version
		for entry, err := range prefetch(ctx, route, s.table.readRouteFile) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, action := range entry.Actions {
				if action.Remove != nil {
					recent[action.Remove.id()] = action.Remove
				}
			}
			reached = entry.Version
		}
		if reached != s.version {
			yield(nil, &CorruptLogError{entryName(reached + 1), errGap})
			return
		}
		err := s.table.streamRemoves(ctx, start, func(remove *Remove) bool {
			id := remove.id()
			return recent[id] != nil || s.files.has(id) || yield(remove, nil)
		})
		if err != nil {
			if !errors.Is(err, errStopped) {
				yield(nil, err)
			}
			return
		}
		for _, id := range slices.SortedFunc(maps.Keys(recent), fileID.compare) {
			if !s.files.has(id) && !yield(recent[id], nil) {
				return
			}
		}
	}
}
