package decode

import (
	"encoding/base64"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// appendJSON spells a value exactly, in the forms that the JSON decoder reads
// into f, which is nil if there is no such column.
func appendJSON(out []byte, values arrow.Array, i int, f *column.Field) []byte {
	id := values.DataType().ID()
	if values.IsNull(i) || id == arrow.NULL {
		return append(out, "null"...)
	}
	switch a := values.(type) {
	case *array.Struct:
		t, _ := a.DataType().(*arrow.StructType)
		out = append(out, '{')
		for field := range a.NumField() {
			name := t.Field(field).Name
			out = append(appendJSON(append(column.AppendQuoted(out, name), ':'), a.Field(field), i, f.Child(name)), ',')
		}
		return closeJSON(out, '}')
	case *array.Map:
		out = append(out, '{')
		for at, end := a.ValueOffsets(i); at < end; at++ {
			key := appendJSON(nil, a.Keys(), int(at), part(f, 0))
			if key[0] != '"' {
				key = column.AppendQuoted(nil, string(key))
			}
			out = append(appendJSON(append(append(out, key...), ':'), a.Items(), int(at), part(f, 1)), ',')
		}
		return closeJSON(out, '}')
	case array.ListLike:
		out = append(out, '[')
		for at, end := a.ValueOffsets(i); at < end; at++ {
			out = append(appendJSON(out, a.ListValues(), int(at), part(f, 0)), ',')
		}
		return closeJSON(out, ']')
	case *array.Timestamp:
		t, _ := a.DataType().(*arrow.TimestampType)
		layout := time.RFC3339Nano
		if t.TimeZone == "" {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return append(a.Value(i).ToTime(t.Unit).AppendFormat(append(out, '"'), layout), '"')
	case *array.Decimal128:
		t, _ := a.DataType().(*arrow.Decimal128Type)
		return append(out, new(big.Rat).SetFrac(a.Value(i).BigInt(), decimal128.GetScaleMultiplier(int(t.Scale)).BigInt()).FloatString(int(t.Scale))...)
	case *array.Float64:
		return appendFloat(out, a.Value(i), 64)
	case *array.Float32:
		return appendFloat(out, float64(a.Value(i)), 32)
	case *array.Float16:
		return appendFloat(out, float64(a.Value(i).Float32()), 32)
	case interface{ Value(int) []byte }:
		return appendBytes(out, a.Value(i), f == nil || f.Type.ID() != arrow.STRING)
	}
	text := values.ValueStr(i)
	if arrow.IsInteger(id) || id == arrow.BOOL {
		return append(out, text...)
	}
	return appendBytes(out, []byte(text), f != nil && f.Type.ID() == arrow.BINARY)
}

// part is a list's element, or a map's key or value.
func part(f *column.Field, i int) *column.Field {
	if f == nil || f.Type.ID() == arrow.STRUCT || i >= len(f.Children) {
		return nil
	}
	return f.Children[i]
}

func appendBytes(out, value []byte, binary bool) []byte {
	switch {
	case binary:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), value), '"')
	case !utf8.Valid(value): // left as it is, to be found with its row
		return append(out, value...)
	}
	return column.AppendQuoted(out, string(value))
}

func appendFloat(out []byte, value float64, size int) []byte {
	switch {
	case math.IsInf(value, 1):
		return append(out, "Infinity"...)
	case math.IsInf(value, -1):
		return append(out, "-Infinity"...)
	case value == math.Trunc(value) && math.Abs(value) < 1e38:
		// The shortest spelling of a large whole number is another whole number.
		return strconv.AppendFloat(out, value, 'f', 0, size)
	}
	return strconv.AppendFloat(out, value, 'g', -1, size)
}

func closeJSON(out []byte, bracket byte) []byte {
	if out[len(out)-1] == ',' {
		out = out[:len(out)-1]
	}
	return append(out, bracket)
}
