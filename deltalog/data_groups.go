package deltalog

import (
	"context"
	"fmt"
	"iter"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

// GroupReader reads a data file by row group, so that many goroutines can share it.
type GroupReader struct {
	// view has only what reading needs of the snapshot, which may move on.
	view    *Snapshot
	add     *Add
	file    storage.File
	reader  *parquetio.Reader
	deleted *roaring64.Bitmap
	// starts holds the number of each group's first row, and last the file's row count.
	starts []int64
}

// OpenGroups opens a data file, to be read under the table's present metadata.
func (s *Snapshot) OpenGroups(ctx context.Context, add *Add) (_ *GroupReader, err error) {
	r := &GroupReader{view: &Snapshot{table: s.table, protocol: s.protocol, metadata: s.metadata}, add: add, starts: []int64{0}}
	if r.deleted, err = s.table.deletedRows(ctx, add.DeletionVector); err != nil {
		return nil, r.inFile(err)
	}
	if r.file, err = s.table.openData(ctx, add.Path); err != nil {
		return nil, r.inFile(err)
	}
	if r.reader, err = parquetio.OpenReader(r.file, r.file.Info().Size); err != nil {
		r.Close()
		return nil, r.inFile(err)
	}
	r.reader.MatchFieldIDs, r.reader.Transient = s.metadata.propertyIs(propColumnMapping, "id"), true
	for i, rows := range r.reader.GroupRows() {
		r.starts = append(r.starts, r.starts[i]+rows)
	}
	return r, nil
}

func (r *GroupReader) inFile(err error) error {
	_, name, _ := splitLocation(r.add.Path)
	return fmt.Errorf("data file %q: %w", name, err)
}

// Close ends the reading.
func (r *GroupReader) Close() { _ = r.file.Close() }

// NumGroups counts the row groups.
func (r *GroupReader) NumGroups() int { return len(r.starts) - 1 }

// LiveRows counts the rows of a group that are not deleted.
func (r *GroupReader) LiveRows(group int) int64 {
	before := func(row int64) int64 {
		if row == 0 {
			return 0
		}
		return row - int64(r.deleted.Rank(uint64(row-1)))
	}
	return before(r.starts[group+1]) - before(r.starts[group])
}

// Batches is ScanFile for one row group, but a batch is valid only until the next.
func (r *GroupReader) Batches(ctx context.Context, group int, want *arrow.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := r.read(ctx, group, want, yield); err != nil {
			yield(nil, r.inFile(err))
		}
	}
}

func (r *GroupReader) read(ctx context.Context, group int, want *arrow.Schema, yield func(arrow.RecordBatch, error) bool) error {
	plan, err := r.view.planScan(want)
	if err != nil {
		return err
	}
	_, err = plan.readRows(r.add, r.reader.GroupBatches(ctx, plan.stored, group), r.starts[group], r.deleted, yield)
	return err
}
