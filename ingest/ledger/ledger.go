// Package ledger records which files a Delta table has taken in, inside the
// table's own directory, and commits each record together with its rows. It
// imports deltalog and storage, and knows nothing of zones or decoding.
package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// Root is the folder of a table that holds its ledgers.
const Root = "_deltaload"

const (
	markersPerVersion  = 1_000_000
	parallelReads      = 16
	segmentDir, runDir = "segments", "runs"
)

func versionOf(marker int64) int64 { return marker / markersPerVersion }

func segmentName(marker int64) string { return fmt.Sprintf("%s/%020d", segmentDir, marker) }

// header is the ledger's state as of one commit. A run's header holds only Entries.
type header struct {
	// LedgerID tells this ledger's objects from those of an earlier table in the same place.
	LedgerID string `json:"ledgerId,omitempty"`
	TableID  string `json:"tableId,omitempty"`
	Marker   int64  `json:"marker,omitempty"`
	Parent   int64  `json:"parent,omitempty"`
	Entries  int    `json:"entries"`
	// Parts names the other objects that together hold all earlier entries.
	Parts  []string `json:"parts,omitempty"`
	Events []Event  `json:"events,omitempty"`
	// ArchiveCount is the number of archive entries, which need not be searched for while it stays the same.
	ArchiveCount int `json:"archiveCount,omitempty"`
	// Settings is nil until a commit stores some.
	Settings *Settings `json:"settings,omitempty"`
	// Format1Roots never grows: format 2 stores source roots as entries.
	Format1Roots []format1Root `json:"zones,omitempty"`
	// UnrecordedArchives are those of format 1, or of a clone's origin. The next commit stores them as entries.
	UnrecordedArchives []string `json:"archives,omitempty"`
}

// Settings are the values that apply to every later run of an application. A restore does not change them.
type Settings struct {
	// Options are those that define the table's rows.
	Options json.RawMessage `json:"options,omitempty"`
	// ForeignLoadTime is that of the last write by another file loader, whose files have not been adopted.
	ForeignLoadTime time.Time `json:"foreignLoadTime,omitzero"`
}

// Ledger is one application's view of a table: a snapshot, and the entries
// that belong to it. It is for one goroutine.
type Ledger struct {
	appID    string
	snapshot *deltalog.Snapshot
	head     header
	parts    []*part
	// events are the head's, followed by those found in the log since.
	events []Event
	// examined is the version up to which the log has been searched for events.
	examined int64
	// absenceProven spares a table without a marker repeated searches for a lost one.
	absenceProven bool
	reloads       int
	archives      []string
	// recordedRoot is a source root that is known to have its entry.
	recordedRoot string
}

// Open reads a table and its ledger. The table need not exist.
func Open(ctx context.Context, table *deltalog.Table, appID string) (*Ledger, error) {
	snapshot, err := table.Snapshot(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		snapshot, err = table.Empty(), nil
	}
	if err != nil {
		return nil, err
	}
	return At(ctx, snapshot, appID)
}

// At reads the ledger that belongs to a snapshot, and takes the snapshot over.
func At(ctx context.Context, snapshot *deltalog.Snapshot, appID string) (*Ledger, error) {
	l := &Ledger{appID: appID, snapshot: snapshot}
	if err := l.follow(ctx, nil); err != nil {
		return nil, err
	}
	return l, nil
}

// Snapshot is the table as the ledger last saw it. Only the ledger may advance it.
func (l *Ledger) Snapshot() *deltalog.Snapshot { return l.snapshot }

// AppID names the ledger.
func (l *Ledger) AppID() string { return l.appID }

// Marker names the newest commit in the ledger, or is 0 if it is empty.
func (l *Ledger) Marker() int64 { return l.head.Marker }

// Settings returns the stored settings, or nil if no commit has stored any.
func (l *Ledger) Settings() *Settings { return l.head.Settings }

// Epoch changes whenever old entries may have changed their meaning.
type Epoch struct{ reloads, events int }

// Epoch changes after a rollback, and when the table has been replaced.
func (l *Ledger) Epoch() Epoch { return Epoch{l.reloads, len(l.events)} }

// Dir is the ledger's folder within the table.
func (l *Ledger) Dir() string { return dirOf(l.appID) }

func dirOf(appID string) string {
	escaped := url.QueryEscape(appID)
	if strings.HasPrefix(escaped, ".") {
		escaped = "%2E" + escaped[1:]
	}
	return Root + "/" + escaped
}

func (l *Ledger) store() storage.Store { return l.snapshot.Table().Store() }

// Update catches up with other writers. After an error the ledger must not be
// used until an Update succeeds.
func (l *Ledger) Update(ctx context.Context) (deltalog.Change, error) {
	change, err := l.snapshot.Update(ctx)
	if err != nil {
		return change, err
	}
	if change.Reloaded {
		*l = Ledger{appID: l.appID, snapshot: l.snapshot, reloads: l.reloads + 1}
	}
	return change, l.follow(ctx, change.Entries)
}

// follow brings the ledger to the snapshot's version. recent holds log entries already in hand.
func (l *Ledger) follow(ctx context.Context, recent []*deltalog.Entry) error {
	txn, marked := l.snapshot.Txn(l.appID)
	if !marked {
		return l.proveAbsence(ctx)
	}
	if txn.Version != l.head.Marker || l.parts == nil {
		if err := l.readHead(ctx, txn.Version); err != nil {
			return err
		}
	}
	return l.findEvents(ctx, recent)
}

func (l *Ledger) readHead(ctx context.Context, marker int64) error {
	head, err := l.readSegment(ctx, marker)
	if err != nil {
		return err
	}
	held := make(map[string]*part, len(l.parts))
	for _, p := range l.parts {
		held[p.name] = p
	}
	parts := make([]*part, len(head.header.Parts))
	reads, readCtx := errgroup.WithContext(ctx)
	if reads.SetLimit(1); storage.Remote(l.store()) {
		reads.SetLimit(parallelReads)
	}
	for i, name := range head.header.Parts {
		if parts[i] = held[name]; parts[i] == nil {
			reads.Go(func() (err error) {
				parts[i], err = l.readPart(readCtx, name)
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	archives := l.archives
	if h := head.header; h.ArchiveCount != len(archives) || h.LedgerID != l.head.LedgerID && h.ArchiveCount > 0 || h.UnrecordedArchives != nil {
		if archives, err = listLocations(append(parts, head), archivePrefix, h.UnrecordedArchives); err != nil {
			return err
		}
	}
	return l.adopt(parts, head, archives)
}

func (l *Ledger) adopt(older []*part, head *part, archives []string) error {
	next := *l
	if head.header.LedgerID != l.head.LedgerID {
		next.recordedRoot = ""
	}
	next.archives = archives
	next.head, next.parts, next.examined = head.header, append(older, head), versionOf(head.header.Marker)
	err := next.takeEvents(head.header.Events)
	if err == nil {
		*l = next
	}
	return err
}

func (l *Ledger) readSegment(ctx context.Context, marker int64) (*part, error) {
	segment, err := l.readPart(ctx, segmentName(marker))
	if err == nil && segment.header.Marker != marker {
		return nil, damaged(segment.name, errors.New("it belongs to another commit"))
	}
	return segment, err
}

// partBuffers lets the parts that are shed pass through the same memory.
var partBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (l *Ledger) readPart(ctx context.Context, name string) (*part, error) {
	object := l.Dir() + "/" + name
	file, err := l.store().Open(ctx, object)
	if errors.Is(err, storage.ErrNotExist) {
		return nil, damaged(name, errMissing)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	size, buffer := int(file.Info().Size), new([]byte)
	if sheds(l.store(), size) {
		buffer = partBuffers.Get().(*[]byte)
		defer partBuffers.Put(buffer)
	}
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if _, err := io.ReadFull(file, *buffer); err != nil {
		return nil, fmt.Errorf("read %s: %w", object, err)
	}
	p, err := l.parseStored(name, *buffer)
	if _, newer := errors.AsType[*NewerFormatError](err); err != nil && !newer {
		return nil, damaged(name, err)
	}
	return p, err
}

func (l *Ledger) parseStored(name string, data []byte) (*part, error) {
	p, err := parsePart(name, data)
	if err == nil && sheds(l.store(), len(data)) {
		p.shed(l.store(), l.Dir()+"/"+name)
	}
	return p, err
}
