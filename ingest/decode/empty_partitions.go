package decode

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// fileStart is the row of a worker's batch at which the rows of a file begin.
type fileStart struct {
	row int
	in  *reading
}

// startFile records that the next rows belong to the worker's file.
func (w *worker) startFile() {
	if w.in != nil && len(w.target.PartitionBy) > 0 {
		w.fileStarts = append(w.fileStarts, fileStart{w.builders.Len(), w.in})
	}
}

// recordEmptyPartitionValues records, for each file in a batch, the partition
// columns in which it has an empty string. The Delta log stores that as null.
func (w *worker) recordEmptyPartitionValues(batch arrow.RecordBatch) {
	if len(w.target.PartitionBy) == 0 {
		return
	}
	for i, values := range batch.Columns() {
		texts, isText := values.(array.BinaryLike)
		name := batch.ColumnName(i)
		if !isText || !HasColumn(w.target.PartitionBy, name) {
			continue
		}
		for row := 0; row < texts.Len(); row++ {
			if texts.ValueLen(row) > 0 || texts.IsNull(row) {
				continue
			}
			next := sort.Search(len(w.fileStarts), func(i int) bool { return w.fileStarts[i].row > row })
			w.addEmptyPartitionColumn(w.fileStarts[next-1].in, name)
			if next == len(w.fileStarts) {
				break
			}
			row = w.fileStarts[next].row - 1
		}
	}
}

func (w *worker) addEmptyPartitionColumn(in *reading, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(in.emptyPartitionColumns, name) {
		in.emptyPartitionColumns = append(in.emptyPartitionColumns, name)
	}
}
