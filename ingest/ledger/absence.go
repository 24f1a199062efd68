package ledger

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// These name the application in a table's properties and in the tags of its
// data files. A clone inherits them, though not the marker.
const (
	CreatorProperty = "deltaload.createdBy"
	WriterTag       = "deltaload.appId"
)

// RepairNeededError means that the ledger cannot be trusted to know what is loaded.
type RepairNeededError struct {
	Cause string
	// Clone is set if the table is a copy of another, whose ledger is needed.
	Clone bool
}

func (e *RepairNeededError) Error() string { return e.Cause }

func damaged(name string, cause error) error {
	return &RepairNeededError{Cause: fmt.Sprintf("the ledger is damaged: %s: %v", name, cause)}
}

// proveAbsence makes sure that a table without a marker has never been loaded.
func (l *Ledger) proveAbsence(ctx context.Context) error {
	if l.absenceProven || l.snapshot.Metadata() == nil {
		return nil
	}
	markers, err := l.listSegments(ctx)
	if err != nil {
		return err
	}
	for _, marker := range slices.Backward(markers) {
		if past, err := l.showsEarlierCommit(ctx, marker); err != nil {
			return err
		} else if past {
			return &RepairNeededError{Cause: fmt.Sprintf(
				"the table has a ledger but no marker for app id %q, which delta.setTransactionRetentionDuration may have expired", l.appID)}
		}
	}
	if cloned, err := l.isClone(ctx); err != nil {
		return err
	} else if cloned {
		return &RepairNeededError{Clone: true, Cause: "the table is a clone of one that deltaload has loaded, and lacks its ledger"}
	}
	l.absenceProven = true
	return nil
}

// listSegments returns, in order, the markers of the segments that could have committed.
func (l *Ledger) listSegments(ctx context.Context) ([]int64, error) {
	objects, err := l.store().List(ctx, storage.Query{Dir: l.Dir() + "/" + segmentDir})
	if err != nil && !errors.Is(err, storage.ErrNotExist) {
		return nil, err
	}
	var markers []int64
	for _, object := range objects {
		marker, err := strconv.ParseInt(path.Base(object.Name), 10, 64)
		if err == nil && versionOf(marker) <= l.snapshot.Version() {
			markers = append(markers, marker)
		}
	}
	return markers, nil
}

// showsEarlierCommit reports whether a segment of this table may have committed.
func (l *Ledger) showsEarlierCommit(ctx context.Context, marker int64) (bool, error) {
	entry, err := l.snapshot.Table().ReadEntry(ctx, versionOf(marker))
	if err == nil && l.markerIn(entry) == marker {
		return true, nil
	}
	cleaned := errors.Is(err, storage.ErrNotExist)
	if err != nil && !cleaned {
		return false, err
	}
	segment, err := l.readSegment(ctx, marker)
	if isDamage(err) {
		return cleaned, nil
	} else if err != nil {
		return false, err
	}
	return segment.header.TableID == l.snapshot.Metadata().ID && (cleaned || segment.header.Parent != 0), nil
}

func (l *Ledger) markerIn(entry *deltalog.Entry) int64 {
	for _, action := range entry.Actions {
		if action.Txn != nil && action.Txn.AppID == l.appID {
			return action.Txn.Version
		}
	}
	return 0
}

func (l *Ledger) isClone(ctx context.Context) (bool, error) {
	if l.snapshot.NumFiles() == 0 {
		return false, nil
	}
	if l.snapshot.Metadata().Configuration[CreatorProperty] == l.appID {
		return true, nil
	}
	for add := range l.snapshot.Files() {
		if writer := add.Tags[WriterTag]; writer != nil && *writer == l.appID {
			return true, nil
		}
	}
	// Compaction drops the tags, but a clone's first commit says where it came from.
	origin, err := originOf(ctx, l.snapshot.Table())
	if err != nil || origin.location == "" || storage.Remote(l.store()) {
		return false, err
	}
	original, err := storage.NewLocal(origin.location)
	if err != nil {
		return false, err
	}
	segments, _ := original.List(ctx, storage.Query{Dir: l.Dir() + "/" + segmentDir}) // the original may be gone
	return len(segments) > 0, nil
}

// origin is what a CLONE commit says of the table that it copied.
type origin struct {
	location string // "" unless it is a local path
	version  *int64
	// cloneVersion is the version of the CLONE commit itself.
	cloneVersion int64
}

var localCloneSource = regexp.MustCompile("^delta\\.`(?:file:(?://)?)?(/[^`]*)`$")

func originOf(ctx context.Context, table *deltalog.Table) (found origin, err error) {
	entry, err := table.ReadEntry(ctx, 0)
	if errors.Is(err, storage.ErrNotExist) || err == nil && entry.Operation() != "CLONE" {
		return found, nil
	} else if err != nil {
		return found, err
	}
	return parseOrigin(entry), nil
}

func parseOrigin(entry *deltalog.Entry) origin {
	found := origin{cloneVersion: entry.Version}
	parameters, _ := entry.Info()["operationParameters"].(map[string]any)
	if match := localCloneSource.FindStringSubmatch(fmt.Sprint(parameters["source"])); match != nil {
		found.location = match[1]
	}
	if version, err := strconv.ParseInt(fmt.Sprint(parameters["sourceVersion"]), 10, 64); err == nil {
		found.version = &version
	}
	return found
}
