package parquetio

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// GroupRows returns the number of rows in each row group.
func (r *Reader) GroupRows() []int64 {
	var rows []int64
	for _, group := range r.footer.RowGroups {
		rows = append(rows, group.NumRows)
	}
	return rows
}

// GroupExtent returns where the footer says that a row group starts and ends in the file.
func (r *Reader) GroupExtent(group int) (start, end int64) {
	start = r.size
	for _, column := range r.footer.RowGroups[group].Columns {
		chunkStart, chunkEnd := column.Metadata.getByteRange()
		start, end = min(start, chunkStart), max(end, chunkEnd)
	}
	return start, end
}

// Held is a stretch of a file that is in memory.
type Held struct {
	Offset int64
	Data   []byte
}

// GroupOptions are the optional parameters of reading a row group.
type GroupOptions struct {
	// Held is not read from the file again.
	Held Held
	// BeforeLargeAllocation is called once, before a page above 64 MiB is read, or when a value or row is found to
	// exceed 16 MiB. It may block, to bound the memory of concurrent reads. If it returns an error, reading ends.
	BeforeLargeAllocation func() error
}

// GroupBatches is Batches for one row group. Groups may be read concurrently.
func (r *Reader) GroupBatches(ctx context.Context, want *arrow.Schema, group int) iter.Seq2[arrow.RecordBatch, error] {
	return r.GroupBatchesWithOptions(ctx, want, group, GroupOptions{})
}

// GroupBatchesWithOptions is GroupBatches with options.
func (r *Reader) GroupBatchesWithOptions(ctx context.Context, requested *arrow.Schema, group int, options GroupOptions) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		scan := r.newScan(ctx, requested)
		defer scan.close()
		scan.nextGroup, scan.held, scan.limits.beforeLargeAllocation = group, options.Held, options.BeforeLargeAllocation
		for left := r.footer.RowGroups[group].NumRows; left > 0; {
			batch, err := scan.next()
			if !yield(batch, err) || err != nil {
				return
			}
			left -= batch.NumRows()
		}
	}
}

func (s *fileScan) close() {
	s.release()
	pieceScratches.Put(s.piece)
}

// release hands the buffers of the open chunks to the file's next reader.
func (s *fileScan) release() {
	// In this order, a pool tends to give each column its own buffers back.
	for _, leaf := range slices.Backward(s.openLeaves) {
		leaf.release()
	}
	clear(s.columns)
	clear(s.openLeaves)
	s.openLeaves = s.openLeaves[:0]
}
