package ingest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
)

// AfterLoad says what becomes of a source file once its rows are in the table. By default it stays.
type AfterLoad struct {
	ArchiveTo    string
	DeleteSource bool
	// ClearDelay is the time from a file's commit until it is archived or deleted. If it is nil, a file that
	// has been appended to, or whose writers cannot be detected, waits until it is unmodified for an hour.
	ClearDelay *time.Duration
}

func (a AfterLoad) validate() error {
	if a.ArchiveTo != "" && a.DeleteSource {
		return errors.New("give --archive-to or --delete-source, not both")
	}
	if a.ClearDelay != nil && a.ArchiveTo == "" && !a.DeleteSource {
		return errors.New("--clear-delay needs --archive-to or --delete-source")
	}
	return nil
}

func (a AfterLoad) isCleanupEnabled() bool { return a.ArchiveTo != "" || a.DeleteSource }

func (l *Loader) clears() bool { return l.options.isCleanupEnabled() && !l.options.DryRun }

const (
	parallelClearing  = 16
	maxClearingFaults = 16
	// A copy of a large file holds buffers for reading and for writing, so few run at once.
	parallelLargeCopies = 3
	largeCopy           = 1 << 20
)

// clearAway archives or deletes the files whose rows the ledger shows to be in
// the table. It goes by the ledger alone, so it also finishes what a crash left.
func (l *Loader) clearAway(ctx context.Context, files []found, report *Report) error {
	if !l.clears() {
		return nil
	}
	var due []dueFile
	err := replanning(func() (err error) {
		if due, err = l.findDueFiles(ctx, files); err != nil || len(due) == 0 {
			return err
		}
		return l.recordCleanup(ctx, due)
	})
	if err != nil {
		return err
	}
	var failed []FileResult
	for i, err := range l.clearAll(ctx, due) {
		switch file := due[i]; {
		case err == nil && file.staysInSource:
			l.archivedInPlace[file.Name] = file.Object
		case err == nil:
			report.FilesCleared++
		case ctx.Err() != nil:
			return ctx.Err()
		case isClearingFault(err):
			reason := fmt.Sprintf("is loaded, but could not be cleared away: %v", err)
			failed = append(failed, FileResult{Name: file.Name, Size: file.Size, ModTime: file.ModTime, Outcome: Failed, Reason: reason})
		}
	}
	if len(failed) >= maxClearingFaults {
		return fmt.Errorf("files stay in the zone for now, as many fail like this one: %s %s", failed[0].Name, failed[0].Reason)
	}
	for _, file := range failed {
		l.accountFile(file, report)
	}
	return nil
}

var errNotTried = errors.New("not tried")

// isClearingFault leaves out what the next scan sorts out.
func isClearingFault(err error) bool {
	return err != nil && !errors.Is(err, errNotTried) && !errors.Is(err, storage.ErrChanged) && !errors.Is(err, storage.ErrNotExist)
}

// clearAll gives up when failures pile up, or a store that is down would hold up loading with the retries of every file.
func (l *Loader) clearAll(ctx context.Context, due []dueFile) []error {
	results := slices.Repeat([]error{errNotTried}, len(due))
	var faults atomic.Int64
	var moves errgroup.Group
	moves.SetLimit(parallelClearing)
	large := make(chan struct{}, parallelLargeCopies)
	// At random, so that files which always fail cannot keep the others from their turn.
	for _, i := range rand.Perm(len(due)) {
		moves.Go(func() error {
			if l.archive != nil && due[i].Size > largeCopy {
				large <- struct{}{}
				defer func() { <-large }()
			}
			if faults.Load() < maxClearingFaults {
				if results[i] = l.clearFile(ctx, due[i]); isClearingFault(results[i]) {
					faults.Add(1)
				}
			}
			return nil
		})
	}
	_ = moves.Wait()
	return results
}

func (l *Loader) clearFile(ctx context.Context, file dueFile) error {
	if l.archive != nil {
		if err := l.copyToArchive(ctx, file.Object, file.hash); err != nil || file.staysInSource {
			return err
		}
	}
	return storage.DeleteIfUnchanged(ctx, l.zone.store, file.Object)
}
