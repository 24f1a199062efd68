package parquetio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Convert gives plain values another type, as reading does, and fails rather than change one.
func Convert(column arrow.Array, want arrow.DataType) (arrow.Array, error) {
	data, err := convert(column.Data(), want)
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}
