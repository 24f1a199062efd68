package rewrite

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
)

// PartitionValue is the value of one partition column, as text. Value is nil for null.
type PartitionValue struct {
	Column string
	Value  *string
}

// PartitionRows is a number of rows in one partition. Values is empty for an unpartitioned table.
type PartitionRows struct {
	Values   []PartitionValue
	RowCount int64
}

// newPartitionReader returns a function that returns the partition values of a stored data
// file as a batch of one row, in their stored types. A value that cannot be parsed is omitted.
func (r *Rewrite) newPartitionReader() (func(*deltalog.Add) arrow.RecordBatch, error) {
	var names []string
	var bounds []deltalog.ColumnBounds
	if stored := r.snapshot.Metadata(); stored != nil {
		names = stored.PartitionColumns
		for _, name := range names {
			columnBounds, err := stored.Bounds(name)
			if err != nil {
				return nil, err
			}
			bounds = append(bounds, columnBounds)
		}
	}
	return func(add *deltalog.Add) arrow.RecordBatch {
		var fields []arrow.Field
		var columns []arrow.Array
		for i, name := range names {
			if value, _ := bounds[i].Of(add); value != nil {
				fields, columns = append(fields, arrow.Field{Name: name, Type: value.DataType(), Nullable: true}), append(columns, value)
			}
		}
		return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1)
	}, nil
}

// CountRemovedRows returns the number of rows that the rewrite removes from each partition, in order of the partition values.
func (r *Rewrite) CountRemovedRows(ctx context.Context) ([]PartitionRows, error) {
	readPartition, err := r.newPartitionReader()
	if err != nil {
		return nil, err
	}
	partitions := map[string]PartitionRows{}
	for _, f := range r.files {
		rowCount, err := r.countRemovedRows(ctx, f)
		if err != nil {
			return nil, err
		}
		if rowCount == 0 {
			continue
		}
		batch := readPartition(f.Add)
		var key []byte
		var values []PartitionValue
		for i, column := range batch.Columns() {
			value := PartitionValue{Column: batch.ColumnName(i)}
			if column.IsValid(0) {
				value.Value = new(textOf(column, 0))
			}
			key, values = fmt.Appendf(key, "%x ", encodeColumn(column, true)(nil, 0)), append(values, value)
		}
		partitions[string(key)] = PartitionRows{values, partitions[string(key)].RowCount + rowCount}
	}
	var sorted []PartitionRows
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		sorted = append(sorted, partitions[key])
	}
	return sorted, nil
}

func (r *Rewrite) countRemovedRows(ctx context.Context, f *file) (rowCount int64, _ error) {
	if !f.dropped {
		for _, rows := range f.dead {
			rowCount += int64(rows.GetCardinality())
		}
		return rowCount, nil
	}
	if recordCount, known := f.NumRecords(); known && f.DeletionVector == nil {
		return recordCount, nil
	}
	reader, err := r.snapshot.OpenGroups(ctx, f.Add)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for group := range reader.NumGroups() {
		rowCount += reader.LiveRows(group)
	}
	return rowCount, nil
}
