package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage"
)

// Commit is one change to a table.
type Commit struct {
	Operation  string
	Parameters map[string]string
	Metrics    map[string]string
	Info       map[string]any // further keys for commitInfo
	Metadata   *Metadata      // nil keeps it; needed for version 0
	// Protocol is a lower bound, and usually nil: the table gets what the rest of the commit needs.
	Protocol    *Protocol
	Txns        []Txn
	Domains     []DomainMetadata
	Adds        []Add
	Removes     []Remove
	BlindAppend bool // the commit does not depend on the table's rows
	// Needs names an object of the table, other than a data file, that was written for the commit.
	Needs string
}

// Bounds on finding out what became of a put.
const (
	settleTimeout  = 20 * time.Second
	settleAttempts = 6
	firstBackoff   = 10 * time.Millisecond
)

// Commit makes one attempt to write the next version, and advances the snapshot
// if it succeeds. It gives ErrConflict if another writer has moved the log, and
// an *UnknownOutcomeError if it cannot find out what happened. After any other
// error nothing was committed. Once the entry has been sent, cancelling ctx does
// not stop the bounded effort to learn its fate.
func (s *Snapshot) Commit(ctx context.Context, commit Commit) error {
	now := time.Now()
	data, err := s.encode(commit, now)
	if err != nil {
		return err
	}
	version := s.version + 1
	// Parsing our own bytes leaves just the state that any reader would have.
	entry, err := parseEntry(data, version, anchor{storage.Object{Name: entryName(version)}, xxh3.Hash128(data)})
	if err != nil {
		return err
	}
	if entry.Timestamp.IsZero() {
		entry.Timestamp = now
	}
	if version == 0 {
		entry.witness = commit.witness()
	}
	sent, err := s.putEntry(ctx, entry, data)
	if err != nil && sent {
		err = s.settle(ctx, entry, data, err)
	}
	if err == nil {
		err = s.checkNotOvertaken(ctx)
	}
	if err == nil {
		s.advance(entry)
		s.synced = version
	}
	return err
}

// checkNotOvertaken looks at the anchor again after a put, if it is old enough
// for clean-up to have freed the new entry's number since the last look.
func (s *Snapshot) checkNotOvertaken(ctx context.Context) error {
	if !s.mayHaveExpired() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	if held, err := s.anchorHolds(ctx); !held {
		return &UnknownOutcomeError{s.version + 1, cmp.Or(err, errors.New("the log was cleaned up meanwhile"))}
	}
	return nil
}

func (s *Snapshot) putEntry(ctx context.Context, entry *Entry, data []byte) (sent bool, err error) {
	return s.put(ctx, entryName(entry.Version), data, storage.IfAbsent, entry.witness)
}

func (s *Snapshot) put(ctx context.Context, name string, data []byte, mode storage.WriteMode, witness string) (sent bool, err error) {
	w, err := s.table.store.Create(ctx, name, mode)
	if err != nil {
		return false, err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return false, err
	}
	return s.publish(ctx, w, name, witness)
}

// publish commits a file of the log if the snapshot still describes this table.
// A put-if-absent alone would also succeed on a number that clean-up has freed.
func (s *Snapshot) publish(ctx context.Context, w storage.Writer, name, witness string) (sent bool, err error) {
	// The name may have a checksum from a file that is being overwritten, or that was deleted without Hadoop.
	s.table.deleteHadoopChecksum(ctx, name)
	if held, err := s.anchorHolds(ctx); err != nil {
		return false, err
	} else if !held {
		return false, ErrConflict
	}
	if err := cmp.Or(s.checkFolderRemains(ctx, witness), ctx.Err()); err != nil {
		return false, err
	}
	return true, w.Commit()
}

// witness returns the log path of the oldest object that a commit needs, or "".
func (c Commit) witness() string {
	if len(c.Adds) == 0 {
		return logPathOf(c.Needs)
	}
	return slices.MinFunc(c.Adds, func(a, b Add) int { return cmp.Compare(a.ModificationTime, b.ModificationTime) }).Path
}

// checkFolderRemains stands in for the anchor that a new table lacks: if
// somebody has deleted the folder during its first load, the witness is gone.
func (s *Snapshot) checkFolderRemains(ctx context.Context, witness string) error {
	if witness == "" {
		return nil
	}
	err := s.table.checkPresent(ctx, 0, []Add{{Path: witness}})
	if _, gone := errors.AsType[*MissingFileError](err); gone {
		return fmt.Errorf("the new table's file %q was deleted before its commit; run the command again", witness)
	}
	return err
}

// settle finds out what became of a put that gave an error. Even ErrExist
// proves nothing, as an SDK's retry may have met our own first try.
func (s *Snapshot) settle(ctx context.Context, entry *Entry, data []byte, putErr error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	name := entry.source.object.Name
	for attempt := 0; ; attempt++ {
		_, found, err := s.table.readFile(ctx, name)
		switch {
		case err == nil && found.digest != entry.source.digest:
			return ErrConflict
		case err == nil:
			if !errors.Is(putErr, storage.ErrExist) {
				// The error may have been a failed sync, which another put repeats.
				// The entry is visible whatever comes of that.
				_, _ = s.putEntry(ctx, entry, data)
			}
			return nil
		case attempt == 0 && errors.Is(err, storage.ErrNotExist) && isLocalRefusal(putErr):
			return putErr
		case errors.Is(err, storage.ErrNotExist) && errors.Is(putErr, storage.ErrExist):
			return &UnknownOutcomeError{entry.Version, errors.New("the table was deleted, or its log cleaned up, meanwhile")}
		case attempt == settleAttempts || ctx.Err() != nil:
			return &UnknownOutcomeError{entry.Version, putErr}
		}
		time.Sleep(firstBackoff << attempt)
		sent, err := s.putEntry(ctx, entry, data)
		if err == nil {
			return nil
		}
		if sent {
			putErr = err
		}
	}
}

// isLocalRefusal recognises the errors of a file system that leave no request under way.
func isLocalRefusal(err error) bool {
	refusals := []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.EFBIG}
	return slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) })
}

// Sync makes sure that the snapshot's version outlasts a power cut, whoever committed it.
func (s *Snapshot) Sync() error {
	if s.version == s.synced {
		return nil
	}
	err := storage.Sync(s.table.store, entryName(s.version))
	if err == nil {
		s.synced = s.version
	}
	return err
}
