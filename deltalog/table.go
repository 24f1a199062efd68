package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

// Table is the place of a Delta table, which need not exist yet. It is safe for concurrent use.
type Table struct {
	store storage.Store
}

// Open returns the table at a path or URL.
func Open(ctx context.Context, location string) (*Table, error) {
	store, err := storage.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return New(store), nil
}

// New returns the table at the root of a store.
func New(store storage.Store) *Table { return &Table{store: store} }

// Store returns the store that has the table at its root.
func (t *Table) Store() storage.Store { return t.store }

// ReadEntry reads one commit. It gives storage.ErrNotExist if that has been cleaned up or not yet made.
func (t *Table) ReadEntry(ctx context.Context, version int64) (*Entry, error) {
	return t.readEntryFile(ctx, entryName(version), version)
}

// Entries yields the commits from one version to another, both included,
// leaving out those that are not in the log.
func (t *Table) Entries(ctx context.Context, from, to int64) iter.Seq2[*Entry, error] {
	from = max(from, 0)
	return func(yield func(*Entry, error) bool) {
		var versions []int64
		if to < from+maxParallelReads {
			for version := from; version <= to; version++ {
				versions = append(versions, version)
			}
		} else { // one listing is cheaper than asking for many cleaned versions
			log, err := t.list(ctx, from)
			if err != nil {
				yield(nil, err)
				return
			}
			versions = slices.DeleteFunc(log.versions(), func(version int64) bool { return version > to })
		}
		t.readEntries(ctx, versions)(yield)
	}
}

// History yields the newest commits first, at most limit of them unless that is 0.
func (t *Table) History(ctx context.Context, limit int) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		log, err := t.listExisting(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		versions := log.versions()
		slices.Reverse(versions)
		if limit > 0 {
			versions = versions[:min(limit, len(versions))]
		}
		t.readEntries(ctx, versions)(yield)
	}
}

func (t *Table) readEntries(ctx context.Context, versions []int64) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for entry, err := range prefetch(ctx, versions, t.ReadEntry) {
			if errors.Is(err, storage.ErrNotExist) {
				continue
			}
			if !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// VersionAt returns the version that was the latest at a moment.
func (t *Table) VersionAt(ctx context.Context, moment time.Time) (int64, error) {
	latest, err := t.Snapshot(ctx)
	if err != nil {
		return 0, err
	}
	log, err := t.listExisting(ctx)
	if err != nil {
		return 0, err
	}
	byFileTime := log.entries
	if latest.stampsCommits() {
		// The property is absent if the table has always had in-commit timestamps.
		since, _ := strconv.ParseInt(latest.metadata.Configuration[propTimestampsVersion], 10, 64)
		first := log.firstEntry(since)
		stamped := log.entries[first:]
		count := sort.Search(len(stamped), func(i int) bool {
			entry, readErr := t.ReadEntry(ctx, stamped[i].version)
			err = errors.Join(err, readErr)
			return readErr != nil || entry.Timestamp.After(moment)
		})
		if err != nil {
			return 0, err
		}
		if count > 0 {
			return stamped[count-1].version, nil
		}
		byFileTime = log.entries[:first]
	}
	// Like Spark, count a commit as at least a millisecond later than the one before.
	version, previous := int64(-1), int64(-1)
	for _, file := range byFileTime {
		if previous = max(file.modified.UnixMilli(), previous+1); previous > moment.UnixMilli() {
			break
		}
		version = file.version
	}
	if version < 0 {
		return 0, fmt.Errorf("%s is before the earliest commit in the table's log", moment.UTC().Format(time.RFC3339Nano))
	}
	return version, nil
}
