package deltalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

const (
	checkpointBatchRows = 512
	// Row groups bound the writer's memory, and are read in parallel.
	checkpointGroupRows = 4 * 1024
)

// CheckpointDue reports whether there has been no checkpoint since the version
// last reached a multiple of delta.checkpointInterval.
func (s *Snapshot) CheckpointDue(ctx context.Context) (bool, error) {
	if s.version < 1 {
		return false, nil
	}
	interval, err := s.metadata.checkpointInterval()
	if err != nil {
		return false, err
	}
	due := s.version - s.version%interval
	if s.checkpointed < due {
		if hint := s.table.hintedCheckpoint(ctx); hint <= s.version {
			s.checkpointed = max(s.checkpointed, hint) // another writer, or a clone, may have seen to it
		}
	}
	return s.checkpointed < due, nil
}

// Checkpoint writes the snapshot as one Parquet file, unless that is already
// there. It gives ErrConflict if the snapshot's entry is no longer in the log.
func (s *Snapshot) Checkpoint(ctx context.Context) error {
	if s.version < 0 {
		return ErrNoTable
	}
	if err := s.protocol.checkWritable(); err != nil {
		return err
	}
	var rows int64
	err := s.withTombstones(ctx, func(tombstones iter.Seq2[*Remove, error]) error {
		w, err := s.table.store.Create(ctx, checkpointName(s.version), storage.IfAbsent)
		if err != nil {
			return err
		}
		defer w.Abort()
		if rows, err = s.writeCheckpoint(ctx, w, tombstones, time.Now()); err == nil {
			_, err = s.publish(ctx, w, checkpointName(s.version), "")
		}
		return err
	})
	if isDamage(err) {
		if held, anchorErr := s.anchorHolds(ctx); anchorErr == nil && !held {
			err = ErrConflict
		}
	}
	if err != nil && !errors.Is(err, storage.ErrExist) {
		return fmt.Errorf("checkpoint of version %d: %w", s.version, err)
	}
	s.checkpointed = s.version
	if err != nil || s.table.hintedCheckpoint(ctx) > s.version {
		return nil
	}
	// The hint goes last: one that names a missing file stops other readers.
	hint, err := json.Marshal(checkpointHint{Version: s.version, Size: rows, NumOfAddFiles: s.NumFiles()})
	if err != nil {
		return err
	}
	_, err = s.put(ctx, lastCheckpointName, hint, storage.Overwrite, "")
	return err
}

// checkpointRow adds what marks a checkpoint as V2. That form may keep the
// classic file name and do without sidecars.
type checkpointRow struct {
	record
	Marker *checkpointMarker `json:"checkpointMetadata"`
}

type checkpointMarker struct {
	Version int64              `json:"version"`
	Tags    map[string]*string `json:"tags"`
}

func (s *Snapshot) writeCheckpoint(ctx context.Context, out io.Writer, tombstones iter.Seq2[*Remove, error], now time.Time) (int64, error) {
	fields, err := s.checkpointColumns()
	if err != nil {
		return 0, err
	}
	actions, err := s.checkpointActions(tombstones, now)
	if err != nil {
		return 0, err
	}
	root := groupShape("", nil, fields)
	sealed := &sealingWriter{out: out, digest: xxh3.New()}
	writer := parquet.NewWriter(sealed, parquet.NewSchema("checkpoint", root.node), parquet.KeyValueMetadata(sealKey, blankSeal),
		parquet.KeyValueMetadata(parquetio.ProlepticMetadataKey, parquetio.ProlepticMetadataValue),
		parquet.Compression(s.metadata.getCheckpointCodec()), parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain),
		parquet.DataPageStatistics(false), parquet.SkipPageBounds("add", "stats"), parquet.PageBufferSize(16<<10))
	columns := make([][]parquet.Value, root.leaves)
	flush := func() error {
		for i, column := range writer.ColumnWriters() {
			if _, err := column.WriteRowValues(columns[i]); err != nil {
				return err
			}
			columns[i] = columns[i][:0]
		}
		return ctx.Err()
	}
	var row checkpointRow
	var rows int64
	rowValue := reflect.ValueOf(&row).Elem()
	if s.protocol.has(featureV2Checkpoint) {
		writeFields(fields, columns, reflect.ValueOf(checkpointRow{Marker: &checkpointMarker{Version: s.version}}), 0)
		rows++
	}
	for row.Action, err = range actions {
		if err != nil {
			return 0, err
		}
		if rows > 0 && rows%checkpointBatchRows == 0 {
			if err = flush(); err == nil && rows%checkpointGroupRows == 0 {
				err = writer.Flush()
			}
			if err != nil {
				return 0, err
			}
		}
		writeFields(fields, columns, rowValue, 0)
		rows++
	}
	if err := flush(); err != nil {
		return 0, err
	}
	return rows, sealed.finish(writer.Close)
}

func (s *Snapshot) checkpointColumns() ([]shape, error) {
	omit := []string{"add", "remove"}
	if !s.protocol.has(featureV2Checkpoint) {
		omit = append(omit, "checkpointMetadata", "sidecar")
	}
	add := fieldShapes(reflect.TypeFor[Add]())
	noJSON := s.metadata.propertyIs(propStatsAsJSON, "false")
	if noJSON {
		add = fieldShapes(reflect.TypeFor[Add](), "stats")
	}
	if s.metadata.enabled(propStatsAsStruct) || noJSON && !s.metadata.propertyIs(propStatsAsStruct, "false") {
		parsed, err := s.parsedColumns()
		if err != nil {
			return nil, err
		}
		add = append(add, parsed...)
	}
	action := func(name string) getter {
		field := storedFields(reflect.TypeFor[checkpointRow]())[name]
		return func(row reflect.Value) reflect.Value { return row.FieldByIndex(field.Index) }
	}
	return append(fieldShapes(reflect.TypeFor[checkpointRow](), omit...),
		groupShape("add", action("add"), add),
		groupShape("remove", action("remove"), fieldShapes(reflect.TypeFor[Remove](), "stats"))), nil
}

// checkpointActions yields the state without what has expired. A yielded action is valid until the next.
func (s *Snapshot) checkpointActions(tombstones iter.Seq2[*Remove, error], now time.Time) (iter.Seq2[Action, error], error) {
	const forever = -1
	txnRetention, txnErr := s.metadata.Duration(propTxnRetention, forever)
	tombstoneRetention, tombstoneErr := s.metadata.Duration(propTombstoneRetention, defaultTombstoneRetention)
	if err := errors.Join(txnErr, tombstoneErr); err != nil {
		return nil, err
	}
	kept := func(millis *int64, retention time.Duration) bool {
		return retention == forever || millis != nil && *millis > now.UnixMilli()-retention.Milliseconds()
	}
	head := []Action{{Protocol: new(s.protocol.withLists())}, {Metadata: s.metadata.clone()}}
	for _, appID := range slices.Sorted(maps.Keys(s.txns)) {
		if txn := s.txns[appID]; kept(txn.LastUpdated, txnRetention) {
			head = append(head, Action{Txn: &txn})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		head = append(head, Action{DomainMetadata: new(s.domains[name])})
	}
	return func(yield func(Action, error) bool) {
		for _, action := range head {
			if !yield(action, nil) {
				return
			}
		}
		// A checkpoint changes no data, and readers need partition values even if there are none.
		var add Add
		var remove Remove
		none := neverNil(nil)
		for live := range s.Files() {
			if add = *live; add.PartitionValues == nil {
				add.PartitionValues = none
			}
			if add.DataChange = false; !yield(Action{Add: &add}, nil) {
				return
			}
		}
		for tombstone, err := range tombstones {
			if err != nil {
				yield(Action{}, err)
				return
			}
			if remove = *tombstone; remove.PartitionValues == nil && remove.ExtendedFileMetadata {
				remove.PartitionValues = none
			}
			if remove.DataChange = false; kept(remove.DeletionTimestamp, tombstoneRetention) && !yield(Action{Remove: &remove}, nil) {
				return
			}
		}
	}, nil
}
