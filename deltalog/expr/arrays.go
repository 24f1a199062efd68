package expr

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// source is where a chunk's leaves get their values.
type source struct {
	batch arrow.RecordBatch
	first int // the chunk's first row in the batch
	now   int64
}

// loadColumn reads a column, or a field within structs, which is null wherever one of them is.
func loadColumn(path []string, t sqlType) func(*vector, source) {
	return func(out *vector, src source) {
		clear(out.states)
		var column arrow.Array
		for _, name := range path {
			if column = child(src.batch, column, name); column == nil {
				break
			}
			if bitmap := column.NullBitmapBytes(); len(bitmap) > 0 {
				markNulls(out.states, bitmap, column.Data().Offset()+src.first)
			}
		}
		switch {
		case column == nil || typeOf(column.DataType()) != t:
			fill(out.states, missingColumn)
		case t.kind == kindNull:
			fill(out.states, null)
		default:
			loadValues(out, column, src.first)
		}
	}
}

// child finds a field of parent, or a column of the batch if there is no parent.
func child(batch arrow.RecordBatch, parent arrow.Array, name string) arrow.Array {
	switch parent := parent.(type) {
	case nil:
		for i, column := range batch.Columns() {
			if strings.EqualFold(batch.ColumnName(i), name) {
				return column
			}
		}
	case *array.Struct:
		for i := range parent.NumField() {
			if strings.EqualFold(parent.DataType().(*arrow.StructType).Field(i).Name, name) {
				return parent.Field(i)
			}
		}
	}
	return nil
}

// markNulls visits only the cleared bits, so a column without nulls costs next to nothing.
func markNulls(states []state, bitmap []byte, offset int) {
	for at := offset / 8; at*8 < offset+len(states); at++ {
		for nulls := ^bitmap[at]; nulls != 0; nulls &= nulls - 1 {
			if row := at*8 + bits.TrailingZeros8(nulls) - offset; 0 <= row && row < len(states) {
				states[row] = null
			}
		}
	}
}

func fill[T any](to []T, v T) {
	for i := range to {
		to[i] = v
	}
}

type number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~float32 | ~float64
}

func convert[To, From number](to []To, from []From) {
	for i := range min(len(to), len(from)) {
		to[i] = To(from[i])
	}
}

func loadValues(out *vector, column arrow.Array, first int) {
	switch c := column.(type) {
	case *array.Int8:
		convert(values[int64](out), c.Int8Values()[first:])
	case *array.Int16:
		convert(values[int64](out), c.Int16Values()[first:])
	case *array.Int32:
		convert(values[int64](out), c.Int32Values()[first:])
	case *array.Int64:
		copy(values[int64](out), c.Int64Values()[first:])
	case *array.Date32:
		convert(values[int64](out), c.Date32Values()[first:])
	case *array.Timestamp:
		convert(values[int64](out), c.TimestampValues()[first:])
	case *array.Float32:
		convert(values[float64](out), c.Float32Values()[first:])
	case *array.Float64:
		copy(values[float64](out), c.Float64Values()[first:])
	case *array.Decimal128:
		copy(values[decimal](out), c.Values()[first:])
	case *array.Boolean:
		loadEach(out, first, func(i int) int64 { return truth(c.Value(i)) })
	case *array.String:
		loadEach(out, first, c.Value)
	case *array.Binary:
		loadEach(out, first, c.ValueString)
	case array.ListLike:
		loadEach(out, first, func(i int) int64 {
			start, end := c.ValueOffsets(i)
			return end - start
		})
	}
}

func loadEach[T any](out *vector, first int, value func(int) T) {
	to := values[T](out)
	for i := range to {
		to[i] = value(first + i)
	}
}

// result gathers the chunks of one Eval in Arrow's layout.
type result struct {
	typ            sqlType
	rows, nulls    int
	validity, data []byte
	offsets        []int32 // of text and bytes
	failures       []RowError
}

func newResult(t sqlType, rows int) *result {
	r := &result{typ: t, rows: rows, validity: slices.Repeat([]byte{0xff}, (rows+7)/8)}
	if fixed, ok := t.arrow().(arrow.FixedWidthDataType); ok {
		r.data = make([]byte, (rows*fixed.BitWidth()+7)/8)
	} else {
		r.offsets = make([]int32, rows+1)
	}
	return r
}

// add stores a chunk, whose first row is a multiple of 8.
func (r *result) add(v *vector, first int) {
	states := v.states
	switch r.typ.kind {
	case kindBool:
		packBits(r.data[first/8:], values[int64](v))
	case kindByte:
		convert(arrow.GetData[int8](r.data)[first:], values[int64](v))
	case kindShort:
		convert(arrow.GetData[int16](r.data)[first:], values[int64](v))
	case kindInt, kindDate:
		convert(arrow.GetData[int32](r.data)[first:], values[int64](v))
	case kindLong, kindNTZ, kindTimestamp:
		copy(arrow.GetData[int64](r.data)[first:], values[int64](v))
	case kindFloat:
		convert(arrow.GetData[float32](r.data)[first:], values[float64](v))
	case kindDouble:
		copy(arrow.GetData[float64](r.data)[first:], values[float64](v))
	case kindDecimal:
		copy(arrow.GetData[decimal](r.data)[first:], values[decimal](v))
	case kindString, kindBinary:
		states = slices.Clone(states) // a constant's vector is reused
		for i, text := range values[string](v) {
			switch {
			case states[i] != valid:
			case int64(len(r.data)+len(text)) > kinds[kindInt].max:
				states[i] = tooMuchText
			default:
				r.data = append(r.data, text...)
			}
			r.offsets[first+i+1] = int32(len(r.data))
		}
	}
	for i, s := range states {
		if s != valid {
			r.nulls++
			bitutil.ClearBit(r.validity, first+i)
			if s.failed() {
				r.failures = append(r.failures, RowError{Row: first + i, Cause: causes[s]})
			}
		}
	}
}

func packBits(to []byte, from []int64) {
	for ; len(from) >= 8; to, from = to[1:], from[8:] {
		to[0] = byte(from[0] | from[1]<<1 | from[2]<<2 | from[3]<<3 | from[4]<<4 | from[5]<<5 | from[6]<<6 | from[7]<<7)
	}
	for i, bit := range from {
		to[0] |= byte(bit) << i
	}
}

func (r *result) array(dataType arrow.DataType) arrow.Array {
	if r.typ.kind == kindNull {
		return array.MakeArrayOfNull(memory.DefaultAllocator, dataType, r.rows)
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(r.validity)}
	if r.offsets != nil {
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(r.offsets)))
	}
	data := array.NewData(dataType, r.rows, append(buffers, memory.NewBufferBytes(r.data)), nil, r.nulls, 0)
	defer data.Release()
	return array.MakeFromData(data)
}
