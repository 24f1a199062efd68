package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// The log keeps a spare copy of each segment under this commitInfo key, for Repair.
const (
	spareKey     = "deltaloadLedger"
	maxSpareSize = 1 << 20
)

// Record is the ledger's half of a commit.
type Record struct {
	// Entries get their Marker from the commit, and their First too if it is 0.
	Entries     []Entry
	Zone        string
	Archive     string
	Options     json.RawMessage
	SkippedRows string
	// LoadTime is that of the Commit.
	LoadTime time.Time
	// Settings is nil unless the commit replaces them.
	Settings *Settings
	// Schema and SchemaAt are those of the Commit.
	Schema   string
	SchemaAt int64
	// Tombstones is nil unless the commit says which objects hold them from now on.
	Tombstones []string
	// Copies counts the last of the change's Adds, which hold only rows of earlier commits.
	Copies int
	// Rewrites is set if the commit is a compaction.
	Rewrites []Rewrite
	// RestoredTo is set if the commit is a RESTORE.
	RestoredTo *int64
}

// Commit makes one attempt to commit a change to the table together with its
// record. Its errors are those of deltalog's Snapshot.Commit.
func (l *Ledger) Commit(ctx context.Context, record Record, change deltalog.Commit) error {
	// The last six digits keep apart the segments of writers that race for a version.
	marker := (l.snapshot.Version()+1)*markersPerVersion + 1 + mathrand.Int64N(markersPerVersion-1)
	if err := l.storeRebuilt(ctx, marker); err != nil {
		return err
	}
	older, err := l.mergeTier(ctx, marker)
	if err != nil {
		return err
	}
	archives, err := l.recordLocations(&record)
	if err != nil {
		return err
	}
	next := l.nextHeader(marker, older, record, change)
	next.ArchiveCount = len(archives)
	data, err := encodeSegment(next, record, change)
	if err != nil {
		return err
	}
	// The segment goes first: a marker must never name an object that is not there.
	segment, err := l.putPart(ctx, segmentName(marker), data)
	if err != nil {
		return err
	}
	change.Needs = l.Dir() + "/" + segment.name
	change.Txns = append(slices.Clone(change.Txns), deltalog.Txn{AppID: l.appID, Version: marker})
	if len(data) <= maxSpareSize {
		info := map[string]any{spareKey: base64.StdEncoding.EncodeToString(data)}
		maps.Copy(info, change.Info)
		change.Info = info
	}
	if err := l.snapshot.Commit(ctx, change); err != nil {
		if _, unsure := errors.AsType[*deltalog.UnknownOutcomeError](err); !unsure {
			// If this fails too, vacuum collects the segment.
			_ = l.store().Delete(context.WithoutCancel(ctx), l.Dir()+"/"+segment.name)
		}
		return err
	}
	return l.adopt(older, segment, archives) // it has every event in hand, so it cannot fail
}

func (l *Ledger) nextHeader(marker int64, older []*part, record Record, change deltalog.Commit) header {
	next := header{
		LedgerID: cmp.Or(l.head.LedgerID, rand.Text()),
		TableID:  cmp.Or(change.Metadata, l.snapshot.Metadata()).ID,
		Marker:   marker,
		Parent:   l.head.Marker,
		Events:   slices.Clip(l.events),
		Settings: cmp.Or(record.Settings, l.head.Settings),

		Format1Roots: l.head.Format1Roots,
	}
	for _, p := range older {
		next.Parts = append(next.Parts, p.name)
	}
	if record.RestoredTo != nil {
		next.Events = append(next.Events, Event{Kind: Restored, Version: versionOf(marker), To: *record.RestoredTo})
	}
	return next
}

func encodeSegment(h header, record Record, change deltalog.Commit) ([]byte, error) {
	commit := Commit{
		Marker: h.Marker, Parent: h.Parent, Time: time.Now().UTC(), Schema: record.Schema, SchemaAt: record.SchemaAt,
		Options: record.Options, SkippedRows: record.SkippedRows, Tombstones: record.Tombstones, Rewrites: record.Rewrites,
		LoadTime: record.LoadTime.UTC(),
	}
	h.Events, commit.Events = splitEvents(h.Events, h.Marker)
	// The files of a compaction or a restore belong to earlier commits.
	if record.Rewrites == nil && record.RestoredTo == nil {
		commit.Mixed = !change.BlindAppend || len(change.Removes) > 0
		for _, add := range change.Adds[:len(change.Adds)-record.Copies] {
			commit.DataFiles = append(commit.DataFiles, add.Path)
		}
	}
	commitEntry, err := commit.entry()
	if err != nil {
		return nil, err
	}
	// Entries are large, so they are sorted by pointer.
	entries := append(make([]*Entry, 0, len(record.Entries)+1), &commitEntry)
	for i := range record.Entries {
		entries = append(entries, &record.Entries[i])
	}
	slices.SortFunc(entries, func(a, b *Entry) int {
		if order := strings.Compare(a.Path, b.Path); order != 0 {
			return order
		}
		return compareInTime(assignMarker(a, h.Marker), assignMarker(b, h.Marker))
	})
	var w partWriter
	for _, e := range entries {
		w.add(new(assignMarker(e, h.Marker)))
	}
	return w.finish(h)
}

// assignMarker returns e as an entry of the commit with the given marker.
func assignMarker(e *Entry, marker int64) Entry {
	assigned := *e
	assigned.Marker, assigned.First = marker, cmp.Or(e.First, marker)
	return assigned
}

func (l *Ledger) putPart(ctx context.Context, name string, data []byte) (*part, error) {
	err := storage.Put(ctx, l.store(), l.Dir()+"/"+name, data, storage.IfAbsent)
	if errors.Is(err, storage.ErrExist) {
		return nil, deltalog.ErrConflict // the next attempt draws another marker
	} else if err != nil {
		return nil, err
	}
	return l.parseStored(name, data)
}

// NeedsCommit reports whether the ledger should commit even with nothing to
// load: log clean-up would erase a rollback, or the marker would expire.
func (l *Ledger) NeedsCommit() bool {
	due, expires := l.RenewalDue()
	return len(l.events) > len(l.head.Events) || expires && !time.Now().Before(due)
}

// RenewalDue returns the time at which the marker is halfway to its expiry, if it has one.
func (l *Ledger) RenewalDue() (time.Time, bool) {
	txn, marked := l.snapshot.Txn(l.appID)
	if !marked || txn.LastUpdated == nil {
		return time.Time{}, false
	}
	retention, err := l.snapshot.Metadata().Duration("delta.setTransactionRetentionDuration", 0)
	return time.UnixMilli(*txn.LastUpdated).Add(retention / 2), err == nil && retention > 0
}
