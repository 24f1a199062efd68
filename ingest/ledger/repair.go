package ledger

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// Salvage rebuilds a ledger in memory from all that is left of it: segments,
// runs, packs, and the spare copies in the log. Its next Commit stores the result.
func Salvage(ctx context.Context, snapshot *deltalog.Snapshot, appID string) (*Ledger, error) {
	l := Blank(snapshot, appID)
	s := salvage{ledger: l, segments: map[int64]*part{}, committed: map[int64]bool{}, inLog: map[int64]time.Time{}}
	if err := s.readSegments(ctx); err != nil {
		return nil, err
	}
	if err := s.readLog(ctx); err != nil {
		return nil, err
	}
	if err := s.settleHead(ctx); err != nil {
		return nil, err
	}
	parts, err := s.collectParts(ctx)
	if err != nil {
		return nil, err
	}
	if l.parts, err = rewrite(parts, header{}, func(*Entry) bool { return true }); err != nil {
		return nil, err
	}
	if l.archives, err = listLocations(l.parts, archivePrefix, l.head.UnrecordedArchives); err != nil {
		return nil, err
	}
	if err := l.takeEvents(l.head.Events); err != nil {
		return nil, err
	}
	if err := s.noteLosses(); err != nil {
		return nil, err
	}
	return l, l.findEvents(ctx, nil)
}

// Blank returns an empty ledger, whatever the table has taken in before.
func Blank(snapshot *deltalog.Snapshot, appID string) *Ledger {
	return &Ledger{appID: appID, snapshot: snapshot, examined: snapshot.Version()}
}

// Reset returns an empty ledger that keeps the stored options of previous, which is nil if it cannot be read.
func Reset(snapshot *deltalog.Snapshot, appID string, previous *Ledger) *Ledger {
	l := Blank(snapshot, appID)
	if previous != nil && previous.head.Settings != nil {
		l.head.Settings = &Settings{Options: previous.head.Settings.Options}
	}
	return l
}

type salvage struct {
	ledger    *Ledger
	segments  map[int64]*part     // by marker; nil where unreadable
	committed map[int64]bool      // by marker
	inLog     map[int64]time.Time // the versions whose log entries remain
	// doubtful is set if a segment was found that may or may not have committed.
	doubtful bool
}

func isDamage(err error) bool {
	_, broken := errors.AsType[*RepairNeededError](err)
	return broken
}

func (s *salvage) readSegments(ctx context.Context) error {
	markers, err := s.ledger.listSegments(ctx)
	if err != nil {
		return err
	}
	for _, marker := range markers {
		if s.segments[marker], err = s.ledger.readSegment(ctx, marker); err != nil && !isDamage(err) {
			return err
		}
	}
	return nil
}

func (s *salvage) readLog(ctx context.Context) error {
	snapshot := s.ledger.snapshot
	if txn, marked := snapshot.Txn(s.ledger.appID); marked {
		s.committed[txn.Version] = true
	}
	for entry, err := range snapshot.Table().Entries(ctx, 0, snapshot.Version()) {
		if err != nil {
			return err
		}
		s.inLog[entry.Version] = entry.Timestamp
		marker := s.ledger.markerIn(entry)
		if marker == 0 {
			continue
		}
		s.committed[marker] = true
		text, _ := entry.Info()[spareKey].(string)
		if spare, err := base64.StdEncoding.DecodeString(text); err == nil && s.segments[marker] == nil {
			s.segments[marker], _ = parsePart(segmentName(marker), spare) // without a sound spare it stays lost
		}
	}
	return nil
}

// settleHead finds the newest segment that committed, and takes over its header.
func (s *salvage) settleHead(ctx context.Context) error {
	l := s.ledger
	if _, marked := l.snapshot.Txn(l.appID); !marked {
		if err := s.findCommitsBehindCleanup(ctx); err != nil {
			return err
		}
	}
	for _, marker := range slices.Backward(slices.Sorted(maps.Keys(s.committed))) {
		if segment := s.segments[marker]; segment != nil {
			l.head, l.examined = segment.header, versionOf(marker)
			return nil
		}
	}
	l.examined = -1
	return nil
}

// findCommitsBehindCleanup judges the segments whose log entries are gone by their other traces.
func (s *salvage) findCommitsBehindCleanup(ctx context.Context) error {
	snapshot := s.ledger.snapshot
	known := map[string]bool{}
	for add := range snapshot.Files() {
		known[add.Path] = true
	}
	if err := snapshot.Tombstones(ctx, func(remove *deltalog.Remove) { known[remove.Path] = true }); err != nil {
		return err
	}
	var unproven []int64
	for marker, segment := range s.segments {
		if segment != nil && segment.header.TableID != snapshot.Metadata().ID {
			continue
		}
		var commits []Commit
		if segment != nil {
			commits, _ = commitsIn([]*part{segment}) // unreadable counts as unproven
			if parent := segment.header.Parent; parent != 0 {
				s.committed[parent] = true
			}
		}
		switch _, logged := s.inLog[versionOf(marker)]; {
		case logged:
		case len(commits) == 1 && slices.ContainsFunc(commits[0].DataFiles, func(path string) bool { return known[path] }):
			s.committed[marker] = true
		case len(commits) != 1 || len(commits[0].DataFiles) > 0:
			unproven = append(unproven, marker)
		}
	}
	newest := int64(-1)
	for marker := range s.committed {
		newest = max(newest, versionOf(marker))
	}
	s.doubtful = slices.ContainsFunc(unproven, func(marker int64) bool { return versionOf(marker) > newest })
	return nil
}

// collectParts gathers the head's sound parts, and each readable segment of its ledger that committed.
func (s *salvage) collectParts(ctx context.Context) ([]*part, error) {
	l := s.ledger
	var parts []*part
	for _, name := range l.head.Parts {
		if p, err := l.readPart(ctx, name); err == nil {
			parts = append(parts, p)
		} else if !isDamage(err) {
			return nil, err
		}
	}
	err := l.visitPacks(ctx, func(_ string, pack *part) error {
		if s.ours(pack) {
			parts = append(parts, pack)
		}
		return nil
	})
	if err == nil {
		err = s.followParents(parts)
	}
	for marker := range s.committed {
		if segment := s.segments[marker]; segment != nil {
			parts = append(parts, segment)
		}
	}
	return parts, err
}

func (s *salvage) ours(p *part) bool { return p != nil && p.header.LedgerID == s.ledger.head.LedgerID }

// followParents settles which markers are this ledger's commits, by what each says of the one before.
func (s *salvage) followParents(merged []*part) error {
	parents := map[int64]int64{}
	commits, err := commitsIn(merged)
	for _, commit := range commits {
		parents[commit.Marker], s.committed[commit.Marker] = commit.Parent, true
	}
	for marker, segment := range s.segments {
		if s.ours(segment) {
			parents[marker] = segment.header.Parent
		} else if segment != nil {
			delete(s.committed, marker) // from before a reset
		}
	}
	for _, parent := range parents {
		if parent != 0 {
			s.committed[parent] = true
		}
	}
	// A writer that stalled can put an entry on a number that log clean-up has freed. The chain
	// passes it by, as it does the commits that an earlier repair lost, and which may be back.
	if slices.ContainsFunc(s.ledger.head.Events, func(e Event) bool { return e.Kind == Lost }) {
		return err
	}
	var expected int64
	for _, marker := range slices.Backward(slices.Sorted(maps.Keys(s.committed))) {
		if expected != 0 && marker > expected {
			delete(s.committed, marker)
		} else {
			expected = parents[marker]
		}
	}
	return err
}

// noteLosses records until when commits are known to have happened whose entries are gone.
func (s *salvage) noteLosses() error {
	l := s.ledger
	commits, err := l.Commits()
	if err != nil {
		return err
	}
	for _, commit := range commits {
		delete(s.committed, commit.Marker)
	}
	if len(s.committed) == 0 && !s.doubtful {
		return nil
	}
	lost := Event{Kind: Lost, Version: max(l.examined, 0), Time: time.Now().UTC()}
	if !s.doubtful {
		newestLost := slices.Max(slices.Collect(maps.Keys(s.committed)))
		if next := slices.IndexFunc(commits, func(c Commit) bool { return c.Marker > newestLost }); next >= 0 {
			lost.Time = commits[next].Time
		}
		if logged, ok := s.inLog[versionOf(newestLost)]; ok {
			lost.Time = logged.UTC().Add(time.Second) // some stores keep whole seconds
		}
	}
	if lost.Time.After(l.LostBefore()) {
		l.note(lost)
	}
	return nil
}

// rewrite merges parts into unstored runs of the last tier's size, without
// repeats. edit may change an entry, if that keeps the order, or drop it.
func rewrite(parts []*part, h header, edit func(*Entry) bool) (runs []*part, err error) {
	var w partWriter
	var previous Entry
	flush := func() {
		var data []byte
		var run *part
		if data, err = w.finish(h); err == nil {
			if run, err = parsePart("", data); err == nil {
				run.unstored = data
			}
		}
		runs, w = append(runs, run), partWriter{}
	}
	walkErr := walk(parts, func(e *Entry) bool {
		if compareEntries(previous, *e) == 0 {
			return true
		}
		previous = *e
		if edited := *e; edit(&edited) {
			if w.add(&edited); w.count == tierLimits[len(tierLimits)-1] {
				flush()
			}
		}
		return err == nil
	})
	if err = cmp.Or(walkErr, err); err == nil && w.count > 0 {
		flush()
	}
	return runs, err
}

// storeRebuilt stores the runs that a repair made.
func (l *Ledger) storeRebuilt(ctx context.Context, marker int64) error {
	for i, p := range l.parts {
		if p.unstored == nil {
			continue
		}
		name := runName(marker, i+1)
		if err := storage.Put(ctx, l.store(), l.Dir()+"/"+name, p.unstored, storage.IfAbsent); err != nil {
			return err
		}
		p.name, p.unstored = name, nil
	}
	return nil
}
