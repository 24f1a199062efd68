package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// idleTimeout is how long a file that may still be written has to stay unmodified before cleanup, unless ClearDelay is set.
const idleTimeout = time.Hour

// dueFile is a file that may leave the source now.
type dueFile struct {
	found
	hash ledger.Hash
	// unrecorded is the observation of the file if the ledger has yet to record its cleanup, and else nil.
	unrecorded *plan.Observation
	// staysInSource is set if the file is only copied to the archive, since a delete could hit a newer upload.
	staysInSource bool
}

// findDueFiles returns the files whose rows are all in the table, and that no writer is expected to add to.
func (l *Loader) findDueFiles(ctx context.Context, files []found) (due []dueFile, err error) {
	unverified, err := l.ledger.Unverified()
	if err != nil {
		return nil, err
	}
	ambiguousMatchPaths, err := l.findAmbiguousMatchPaths()
	if err != nil {
		return nil, err
	}
	histories := plan.NewHistories(l.ledger)
	for _, file := range files {
		entry, observation, err := l.findObservation(histories, file)
		if err != nil {
			return nil, err
		}
		if observation == nil || entry.Reason == ledger.ReasonResent && l.archive == nil || ambiguousMatchPaths[entry.Path] {
			continue
		}
		loads, err := histories.ListLoads(observation)
		if err != nil {
			return nil, err
		}
		if !l.areRowsSafe(loads, unverified) {
			continue
		}
		observations, _ := histories.List(entry.Path) // it is cached
		isSafe, err := l.isDeleteSafe(ctx, len(observations) > 1)
		if err != nil {
			return nil, err
		}
		if archived, isArchived := l.archivedInPlace[file.Name]; !isSafe && (l.archive == nil || isArchived && archived.SameRevision(file.Object)) {
			continue
		}
		isDue, err := l.isCleanupDue(ctx, file, entry, loads)
		if err != nil {
			return nil, err
		}
		if isDue && observation.IsCleanedUp {
			due = append(due, dueFile{file, entry.Hash, nil, !isSafe})
		} else if isDue {
			due = append(due, dueFile{file, entry.Hash, observation, !isSafe})
		}
	}
	return due, nil
}

// findAmbiguousMatchPaths returns the paths of the files that a rejected file may be a copy of. They stay in the source until
// the operator decides: after their cleanup, the rejected file would load whole as soon as it is renamed or extended.
func (l *Loader) findAmbiguousMatchPaths() (map[string]bool, error) {
	paths := map[string]bool{}
	for name, result := range l.attention {
		if result.Outcome != Rejected {
			continue
		}
		history, err := l.ledger.History(l.zone.prefix + name)
		if err != nil {
			return nil, err
		}
		for _, e := range slices.Backward(history) {
			if e.Kind == ledger.Rejected {
				paths[e.SameAs] = paths[e.SameAs] || e.Reason == ledger.ReasonAmbiguous
				break
			}
		}
	}
	return paths, nil
}

// areRowsSafe reports whether cleanup loses nothing of a file with these loads, newest first.
func (l *Loader) areRowsSafe(loads []ledger.Load, unverified map[int64]bool) bool {
	if len(loads) == 0 {
		return false
	}
	if l.archive != nil {
		return loads[0].State == ledger.StateLoaded || loads[0].Reason == ledger.ReasonOverwritten
	}
	if slices.ContainsFunc(loads, func(load ledger.Load) bool { return load.SkippedRows > 0 }) {
		l.noteOnce("files with rejected rows are not deleted; --archive-to moves them too")
		return false
	}
	// The file may be the only copy of rows that a restore has removed, seen or unseen.
	isNeeded := func(load ledger.Load) bool {
		return load.State == ledger.StateRolledBack || load.State == ledger.StateLoaded && unverified[load.Marker]
	}
	return loads[0].State == ledger.StateLoaded && !slices.ContainsFunc(loads, isNeeded)
}

func (l *Loader) isCleanupDue(ctx context.Context, file found, entry *ledger.Entry, loads []ledger.Load) (bool, error) {
	var dueAt time.Time
	switch {
	case l.options.ClearDelay != nil:
		commit, err := l.ledger.CommitAt(entry.Marker)
		if err != nil {
			return false, err
		}
		dueAt = commit.Time.Add(*l.options.ClearDelay)
	case entry.IsCleanedUp || !l.isRecentlyModified(file):
	case loads[0].From > 0 || l.hasUndetectableWriters(ctx, file):
		dueAt = l.unchangedSince(file.Object).Add(idleTimeout)
		l.noteOnce(fmt.Sprintf("files that have been appended to, or whose writers cannot be detected, stay in the source until "+
			"they are unmodified for %v; --clear-delay sets another delay", idleTimeout))
	}
	isDue := !time.Now().Before(dueAt)
	if !isDue && (l.nextClearing.IsZero() || dueAt.Before(l.nextClearing)) {
		l.nextClearing = dueAt
	}
	return isDue, nil
}

// isDeleteSafe reports whether a delete cannot hit the sender's next file of the same name.
func (l *Loader) isDeleteSafe(ctx context.Context, isNameReused bool) (bool, error) {
	if !isNameReused {
		return true, nil
	}
	isSafe, err := storage.HonoursConditionalDelete(ctx, l.zone.store)
	if err == nil && !isSafe {
		l.noteOnce("files whose name has been used before stay in the source, since its server ignores the condition on a delete and a newer upload could be lost")
	}
	return isSafe, err
}

func (l *Loader) isRecentlyModified(file found) bool {
	return time.Since(l.unchangedSince(file.Object)) < idleTimeout
}

func (l *Loader) hasUndetectableWriters(ctx context.Context, file found) bool {
	if !l.zone.isLocal() {
		return false
	}
	opened, err := l.zone.store.Open(ctx, file.Name)
	if err != nil {
		return true
	}
	defer opened.Close()
	return opened.Activity() == storage.Unseen
}

// markRelatedNames marks the files that another of files may be a copy of. Only findDueFiles can tell whether those may leave the source.
func markRelatedNames(files []found) {
	names := make([]string, len(files))
	for i := range files {
		names[i] = files[i].Name
	}
	related := plan.FindRelatedNames(names)
	for i := range files {
		files[i].hasRelatedName = related[files[i].Name]
	}
}

// markImmediateCleanup records, with their loads, the cleanup of the new files that is due at once. That saves a second commit.
func (l *Loader) markImmediateCleanup(b *batch) {
	if !l.clears() || l.options.ClearDelay != nil && *l.options.ClearDelay > 0 {
		return
	}
	for _, it := range b.items {
		if it.entry.Kind != ledger.Loaded || it.recorded != nil || it.entry.From > 0 || it.file.hasRelatedName {
			continue
		}
		if l.archive == nil && it.entry.SkippedRows > 0 {
			continue
		}
		isIdle := l.options.ClearDelay != nil || it.lastRead.activity != storage.Unseen || !l.isRecentlyModified(it.file)
		it.entry.IsCleanedUp = isIdle && (l.zone.isLocal() || it.isNewName)
	}
}

// recordCleanup commits, before any file leaves the source, the archive and the cleanups that no load has recorded.
func (l *Loader) recordCleanup(ctx context.Context, due []dueFile) error {
	record := &ledger.Record{}
	for _, file := range due {
		if file.unrecorded != nil {
			record.Entries = append(record.Entries, file.unrecorded.Annotate(ledger.CleanedUp, ""))
		}
	}
	if l.archive != nil && !slices.Contains(l.ledger.Archives(), l.archive.Location()) {
		record.Archive = l.archive.Location()
	}
	if len(record.Entries) == 0 && record.Archive == "" {
		return nil
	}
	return l.commit(ctx, l.ledgerChange("UPDATE LEDGER", record))
}
