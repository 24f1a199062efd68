package rewrite

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
)

// An encoder appends bytes that are equal for equal values. For a column that
// is not nested they also sort as Spark sorts the values, nulls first.
type encoder func(to []byte, row int) []byte

func encodeIntegers[T ~int8 | ~int16 | ~int32 | ~int64](values []T) encoder {
	return func(to []byte, row int) []byte {
		return binary.BigEndian.AppendUint64(append(to, 1), uint64(values[row])^1<<63)
	}
}

func encodeFloats[T float32 | float64](values []T) encoder {
	return func(to []byte, row int) []byte {
		value := float64(values[row])
		bits := math.Float64bits(value) | 1<<63
		if math.IsNaN(value) {
			bits = math.MaxUint64
		} else if value < 0 {
			bits = ^bits
		}
		return binary.BigEndian.AppendUint64(append(to, 1), bits)
	}
}

// encodeColumn takes "" for null in a partition column, since that is how it reads back.
func encodeColumn(column arrow.Array, partition bool) encoder {
	if column.NullN() == column.Len() {
		return func(to []byte, _ int) []byte { return append(to, 0) }
	}
	encode := encodeValues(column)
	texts, isText := column.(array.BinaryLike)
	if partition = partition && isText; !partition && column.NullN() == 0 {
		return encode
	}
	return func(to []byte, row int) []byte {
		if column.IsNull(row) || partition && texts.ValueLen(row) == 0 {
			return append(to, 0)
		}
		return encode(to, row)
	}
}

func encodeValues(column arrow.Array) encoder {
	switch column := column.(type) {
	case *array.Int8:
		return encodeIntegers(column.Values())
	case *array.Int16:
		return encodeIntegers(column.Values())
	case *array.Int32:
		return encodeIntegers(column.Values())
	case *array.Int64:
		return encodeIntegers(column.Values())
	case *array.Date32:
		return encodeIntegers(column.Values())
	case *array.Timestamp:
		return encodeIntegers(column.Values())
	case *array.Float32:
		return encodeFloats(column.Values())
	case *array.Float64:
		return encodeFloats(column.Values())
	case *array.Decimal128:
		return func(to []byte, row int) []byte {
			value := column.Value(row)
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(to, 1), uint64(value.HighBits())^1<<63), value.LowBits())
		}
	case *array.Binary:
		return func(to []byte, row int) []byte { return append(append(to, 1), column.Value(row)...) }
	case *array.Struct:
		fields := make([]encoder, column.NumField())
		for i := range fields {
			fields[i] = encodeColumn(column.Field(i), false)
		}
		together := encodeTogether(fields)
		return func(to []byte, row int) []byte { return together(append(to, 1), row) }
	case array.ListLike:
		element := encodeColumn(column.ListValues(), false)
		return func(to []byte, row int) []byte {
			to = append(to, 1)
			for i, end := column.ValueOffsets(row); i < end; i++ {
				to = element.delimited(to, int(i))
			}
			return to
		}
	}
	// Texts, and "false" before "true".
	return func(to []byte, row int) []byte { return append(append(to, 1), column.ValueStr(row)...) }
}

// delimited puts the length last, so that values in a row can be told apart and still nearly sort.
func (e encoder) delimited(to []byte, row int) []byte {
	start := len(to)
	to = e(to, row)
	return binary.BigEndian.AppendUint32(to, uint32(len(to)-start))
}

func encodeTogether(parts []encoder) encoder {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(to []byte, row int) []byte {
		for _, part := range parts {
			to = part.delimited(to, row)
		}
		return to
	}
}

// columns are some of a table's, to be found by name in any batch.
type columns struct {
	fields    []arrow.Field
	partition []bool
}

func columnsOf(meta *deltalog.Metadata, schema *arrow.Schema, names ...string) (c columns, err error) {
	fields := schema.Fields()
	for _, name := range names {
		at := position(fields, name)
		if at < 0 {
			return c, fmt.Errorf("the table has no column %q", name)
		}
		c.fields, c.partition = append(c.fields, fields[at]), append(c.partition, slices.Contains(meta.PartitionColumns, fields[at].Name))
	}
	return c, nil
}

func columnOf(batch arrow.RecordBatch, name string) arrow.Array {
	return batch.Column(batch.Schema().FieldIndices(name)[0])
}

func (c columns) encoders(batch arrow.RecordBatch) []encoder {
	parts := make([]encoder, len(c.fields))
	for i, field := range c.fields {
		parts[i] = encodeColumn(columnOf(batch, field.Name), c.partition[i])
	}
	return parts
}

// encoder gives no bytes if there are no columns.
func (c columns) encoder(batch arrow.RecordBatch) encoder { return encodeTogether(c.encoders(batch)) }
