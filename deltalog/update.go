package deltalog

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Change is what Update found.
type Change struct {
	// Entries are the commits that were applied, in order. There are none if Reloaded is set.
	Entries []*Entry
	// Reloaded means that the entry the snapshot stood on was gone or different,
	// because the table was dropped or made again or its log was cleaned up. The
	// state was read afresh, and may be empty.
	Reloaded bool
}

// Update catches up with the log, in place. With nothing new it makes two
// storage calls. After an error the snapshot is as it was.
func (s *Snapshot) Update(ctx context.Context) (Change, error) {
	entries, err := s.newEntries(ctx)
	if err != nil && !isDamage(err) {
		return Change{}, err
	}
	if s.version < 0 && len(entries) > 0 && !definesTable(entries[0].Actions) {
		return Change{}, &CorruptLogError{entryName(0), errIncomplete}
	}
	// Checked after reading: clean-up goes oldest first, so if our entry is still
	// there, nothing after it had been removed and it is still the same table.
	if s.version >= 0 || len(entries) == 0 && err == nil {
		if held, err := s.anchorHolds(ctx); err != nil {
			return Change{}, err
		} else if !held {
			return s.reload(ctx)
		}
	}
	if err != nil {
		return Change{}, err
	}
	// Without an anchor, only a listing shows that the first entries are not late puts on freed numbers.
	if s.version < 0 && len(entries) > 0 {
		if stranded, err := s.table.isStranded(ctx, int64(len(entries)-1)); err != nil {
			return Change{}, err
		} else if stranded {
			return s.reload(ctx)
		}
	}
	for _, entry := range entries {
		s.advance(entry)
	}
	return Change{Entries: entries}, nil
}

func definesTable(actions []Action) bool {
	var hasProtocol, hasMetadata bool
	for _, action := range actions {
		hasProtocol, hasMetadata = hasProtocol || action.Protocol != nil, hasMetadata || action.Metadata != nil
	}
	return hasProtocol && hasMetadata
}

// newEntries reads up to the first missing version, in ever larger rounds.
func (s *Snapshot) newEntries(ctx context.Context) ([]*Entry, error) {
	var entries []*Entry
	for {
		versions := make([]int64, max(len(entries), 1))
		for i := range versions {
			versions[i] = s.version + 1 + int64(len(entries)+i)
		}
		for entry, err := range prefetch(ctx, versions, s.table.ReadEntry) {
			if errors.Is(err, storage.ErrNotExist) {
				return entries, nil
			} else if err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
	}
}

func (s *Snapshot) reload(ctx context.Context) (Change, error) {
	fresh, err := s.table.Snapshot(ctx)
	if errors.Is(err, ErrNoTable) {
		fresh = s.table.Empty()
	} else if err != nil {
		return Change{}, err
	}
	*s = *fresh
	return Change{Reloaded: true}, nil
}

// anchorHolds reports whether the file that the snapshot stands on is still
// the one that it read or, for an empty snapshot, whether there is still no log.
func (s *Snapshot) anchorHolds(ctx context.Context) (bool, error) {
	if s.version < 0 {
		log, err := s.table.list(ctx, 0)
		return err == nil && !log.occupied, err
	}
	known := s.anchor.object
	if !known.ModTime.IsZero() {
		object, err := s.table.store.Stat(ctx, known.Name)
		if err != nil || object.SameRevision(known) {
			return err == nil, unlessMissing(err)
		}
	}
	_, current, err := s.table.readFile(ctx, known.Name)
	if err != nil || current.digest != s.anchor.digest {
		return false, unlessMissing(err)
	}
	// The same bytes may be a repeat of the put, which landed after clean-up had freed the number.
	if s.mayHaveExpired() {
		if stranded, err := s.table.isStranded(ctx, s.version); err != nil || stranded {
			return false, err
		}
	}
	s.anchor = current
	return true, nil
}

// isStranded reports whether the log goes on after a version, but not from it.
func (t *Table) isStranded(ctx context.Context, version int64) (bool, error) {
	log, err := t.list(ctx, version+1)
	return err == nil && log.latest > version && !slices.Contains(log.versions(), version+1), err
}

// mayHaveExpired reports whether log clean-up is free to remove the snapshot's entry.
func (s *Snapshot) mayHaveExpired() bool {
	if s.metadata == nil {
		return false
	}
	retention, err := s.metadata.Duration(propLogRetention, defaultLogRetention)
	return err == nil && time.Since(s.timestamp) >= retention
}

func unlessMissing(err error) error {
	if errors.Is(err, storage.ErrNotExist) {
		return nil
	}
	return err
}
