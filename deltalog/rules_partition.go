package deltalog

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// NullifyEmptyPartitionValues returns batch as it reads back from the table: with null for each empty partition value.
func (r *Rules) NullifyEmptyPartitionValues(batch arrow.RecordBatch) arrow.RecordBatch {
	if len(r.partitionColumns) == 0 {
		return batch
	}
	columns := slices.Clone(batch.Columns())
	for i, values := range columns {
		columns[i] = r.getStoredValues(batch.ColumnName(i), values)
	}
	return array.NewRecordBatch(batch.Schema(), columns, batch.NumRows())
}

// getStoredValues returns values, with null for each empty one if name is a partition column.
func (r *Rules) getStoredValues(name string, values arrow.Array) arrow.Array {
	texts, isText := values.(array.BinaryLike)
	if !isText || !slices.Contains(r.partitionColumns, name) {
		return values
	}
	data := values.Data()
	validity := make([]byte, bitutil.BytesForBits(int64(data.Offset()+data.Len())))
	nullCount := 0
	for row := range data.Len() {
		if texts.IsNull(row) || texts.ValueLen(row) == 0 {
			nullCount++
		} else {
			bitutil.SetBit(validity, data.Offset()+row)
		}
	}
	buffers := slices.Clone(data.Buffers())
	buffers[0] = memory.NewBufferBytes(validity)
	return array.MakeFromData(array.NewData(data.DataType(), data.Len(), buffers, nil, nullCount, data.Offset()))
}
