package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/deltaload/deltaload/internal/storage"
)

const clusteringDomain = "delta.clustering"

// PlanRestore returns the commit that brings back the files, schema and
// properties of an earlier version. Markers stay, and the protocol never falls.
// It gives a *MissingFileError if a file that would come back has gone.
func (s *Snapshot) PlanRestore(ctx context.Context, version int64) (Commit, error) {
	if s.version < 0 {
		return Commit{}, ErrNoTable
	}
	if version >= s.version {
		return Commit{}, fmt.Errorf("cannot restore version %d: choose one before the current version, %d", version, s.version)
	}
	if err := s.protocol.checkWritable(); err != nil {
		return Commit{}, err
	}
	target, err := s.table.SnapshotAt(ctx, version)
	if err != nil {
		return Commit{}, err
	}
	commit := Commit{
		Operation:  operationRestore,
		Parameters: map[string]string{"version": strconv.FormatInt(version, 10)},
		Metadata:   restoredMetadata(target.metadata, s.metadata),
		Protocol:   &target.protocol,
	}
	if current, clustered := s.Domain(clusteringDomain); clustered {
		current.Configuration = `{"clusteringColumns":[]}`
		commit.Domains = []DomainMetadata{current}
	}
	if earlier, clustered := target.Domain(clusteringDomain); clustered {
		commit.Domains = []DomainMetadata{earlier}
	}
	var tableSize, restoredSize, removedSize int64
	for add := range target.Files() {
		tableSize += add.Size
		if !s.files.has(add.id()) {
			restored := *add
			restored.DataChange = true
			commit.Adds, restoredSize = append(commit.Adds, restored), restoredSize+add.Size
		}
	}
	now := time.Now()
	for add := range s.Files() {
		if !target.files.has(add.id()) {
			commit.Removes, removedSize = append(commit.Removes, add.Remove(now, true)), removedSize+add.Size
		}
	}
	commit.Metrics = map[string]string{
		"numRestoredFiles": fmt.Sprint(len(commit.Adds)), "restoredFilesSize": fmt.Sprint(restoredSize),
		"numRemovedFiles": fmt.Sprint(len(commit.Removes)), "removedFilesSize": fmt.Sprint(removedSize),
		"numOfFilesAfterRestore": fmt.Sprint(target.NumFiles()), "tableSizeAfterRestore": fmt.Sprint(tableSize),
	}
	// Encoding finds what Commit would refuse, so that a dry run shows it too.
	if _, err := s.encode(commit, now); err != nil {
		return Commit{}, err
	}
	// In this order: a vacuum that has ended by now has left gaps that show.
	if err := s.table.checkNoVacuum(ctx, version, commit.Adds); err != nil {
		return Commit{}, err
	}
	if err := s.table.checkPresent(ctx, version, commit.Adds); err != nil {
		return Commit{}, err
	}
	return commit, nil
}

// restoredMetadata is the earlier metadata, but for the table's identity and
// the counters that must never give out a number twice.
func restoredMetadata(earlier, current *Metadata) *Metadata {
	restored := earlier.clone()
	restored.ID = current.ID
	if restored.mapsColumns() {
		restored.Configuration[propMaxColumnID] = strconv.FormatInt(max(earlier.maxColumnID(), current.maxColumnID()), 10)
	}
	physicalName := func(field gjson.Result) string {
		return cmp.Or(fieldMetadata(field, keyPhysicalName).Str, field.Get("name").Str)
	}
	marks := map[string]gjson.Result{}
	for _, field := range gjson.Get(current.SchemaString, "fields").Array() {
		if mark := fieldMetadata(field, keyHighWaterMark); mark.Exists() {
			marks[physicalName(field)] = mark
		}
	}
	if len(marks) == 0 {
		return restored
	}
	var fields []string
	for _, field := range gjson.Get(earlier.SchemaString, "fields").Array() {
		step, earlierMark := fieldMetadata(field, "delta.identity.step"), fieldMetadata(field, keyHighWaterMark)
		mark, ok := marks[physicalName(field)]
		if ok && step.Exists() && (!earlierMark.Exists() || (mark.Int() > earlierMark.Int()) == (step.Int() > 0)) {
			field.Raw = setFieldMetadata(field.Raw, keyHighWaterMark, mark.Raw)
		}
		fields = append(fields, field.Raw)
	}
	restored.SchemaString = setMember(earlier.SchemaString, "fields", "["+strings.Join(fields, ",")+"]")
	return restored
}

func (t *Table) checkPresent(ctx context.Context, version int64, adds []Add) error {
	var paths []string
	for _, add := range adds {
		paths = append(paths, add.Path)
		if vector := add.DeletionVector; vector != nil && vector.StorageType != "i" {
			path, err := vector.logPath()
			if err != nil {
				return err
			}
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	check := func(ctx context.Context, path string) (struct{}, error) {
		file, err := t.openData(ctx, path)
		if err == nil {
			err = file.Close()
		} else if errors.Is(err, storage.ErrNotExist) {
			err = &MissingFileError{version, path}
		}
		return struct{}{}, err
	}
	for _, err := range prefetch(ctx, slices.Compact(paths), check) {
		if err != nil {
			return err
		}
	}
	return nil
}
