package columnar

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// AppendColumn returns a batch with the columns of batch, followed by values.
func AppendColumn(batch arrow.RecordBatch, field arrow.Field, values arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema(append(batch.Schema().Fields(), field), nil)
	return array.NewRecordBatch(schema, append(slices.Clip(batch.Columns()), values), batch.NumRows())
}
