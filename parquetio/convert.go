package parquetio

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/parquet-go/bitpack/unsafecast"
)

const nanosPerDay = secondsPerDay * 1_000_000_000

// convert changes the type of primitive values, and fails rather than change a value.
func convert(data arrow.ArrayData, want arrow.DataType) (arrow.ArrayData, error) {
	have := data.DataType()
	switch {
	case arrow.TypeEqual(have, want):
		return data, nil
	case isBytes(have) && isBytes(want):
		return retype(data, want, nil), nil
	case have.ID() == arrow.FLOAT32 && want.ID() == arrow.FLOAT64:
		return mapValues(data, want, func(v float32) (float64, bool) { return float64(v), true })
	}
	if timestamp, ok := want.(*arrow.TimestampType); ok {
		return convertToTimestamp(data, timestamp)
	}
	switch have.ID() {
	case arrow.INT8:
		return convertInteger[int8](data, want)
	case arrow.INT16:
		return convertInteger[int16](data, want)
	case arrow.INT32:
		return convertInteger[int32](data, want)
	case arrow.INT64:
		return convertInteger[int64](data, want)
	case arrow.UINT8:
		return convertInteger[uint8](data, want)
	case arrow.UINT16:
		return convertInteger[uint16](data, want)
	case arrow.UINT32:
		return convertInteger[uint32](data, want)
	case arrow.UINT64:
		return convertInteger[uint64](data, want)
	case arrow.DECIMAL128:
		if decimal, ok := want.(*arrow.Decimal128Type); ok {
			return mapValues(data, want, rescaler(have.(*arrow.Decimal128Type).Scale, decimal))
		}
	}
	return nil, mismatch(have, want)
}

func isBytes(t arrow.DataType) bool { return t.ID() == arrow.STRING || t.ID() == arrow.BINARY }

func mismatch(have, want arrow.DataType) error {
	return newConversionError("the file has %s, which cannot be read as %s", have, want)
}

func mapValues[In, Out any](data arrow.ArrayData, want arrow.DataType, exact func(In) (Out, bool)) (arrow.ArrayData, error) {
	if data.Len() == 0 {
		return nulls(want, 0), nil
	}
	in, valid := unsafecast.Slice[In](data.Buffers()[1].Bytes()), validity(data)
	out := make([]Out, data.Offset()+data.Len())
	for i := data.Offset(); i < len(out); i++ {
		var ok bool
		if out[i], ok = exact(in[i]); !ok && (valid == nil || bitutil.BitIsSet(valid, i)) {
			value := array.MakeFromData(data).ValueStr(i - data.Offset())
			return nil, newConversionError("the value %s does not fit %s exactly", value, want)
		}
	}
	buffers := []*memory.Buffer{data.Buffers()[0], memory.NewBufferBytes(unsafecast.Slice[byte](out))}
	return array.NewData(want, data.Len(), buffers, nil, data.NullN(), data.Offset()), nil
}

// validity returns the bitmap of data, or nil if it has no nulls.
func validity(data arrow.ArrayData) []byte {
	if data.NullN() == 0 || data.Buffers()[0] == nil || data.Buffers()[0].Len() == 0 {
		return nil
	}
	return data.Buffers()[0].Bytes()
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

func fitInteger[In, Out integer](v In) (Out, bool) {
	return Out(v), In(Out(v)) == v && (Out(v) < 0) == (v < 0)
}

func convertInteger[In integer](data arrow.ArrayData, want arrow.DataType) (arrow.ArrayData, error) {
	switch want.ID() {
	case arrow.INT8:
		return mapValues(data, want, fitInteger[In, int8])
	case arrow.INT16:
		return mapValues(data, want, fitInteger[In, int16])
	case arrow.INT32:
		return mapValues(data, want, fitInteger[In, int32])
	case arrow.INT64:
		return mapValues(data, want, fitInteger[In, int64])
	case arrow.FLOAT64:
		return mapValues(data, want, func(v In) (float64, bool) { return float64(v), math.Abs(float64(v)) < 1<<53 })
	case arrow.DECIMAL128:
		rescale := rescaler(0, want.(*arrow.Decimal128Type))
		return mapValues(data, want, func(v In) (decimal128.Num, bool) {
			if v < 0 {
				return rescale(decimal128.FromI64(int64(v)))
			}
			return rescale(decimal128.FromU64(uint64(v)))
		})
	}
	return nil, mismatch(data.DataType(), want)
}

func rescaler(scale int32, want *arrow.Decimal128Type) func(decimal128.Num) (decimal128.Num, bool) {
	shift := want.Scale - scale
	return func(v decimal128.Num) (decimal128.Num, bool) {
		if shift < 0 {
			quotient, remainder := v.Div(decimal128.GetScaleMultiplier(int(-shift)))
			return quotient, remainder.Sign() == 0 && quotient.FitsInPrecision(want.Precision)
		}
		fits := v.Sign() == 0 || (want.Precision > shift && v.FitsInPrecision(want.Precision-shift))
		return v.Mul(decimal128.GetScaleMultiplier(int(shift))), fits
	}
}

func convertToTimestamp(data arrow.ArrayData, want *arrow.TimestampType) (arrow.ArrayData, error) {
	unit := int64(want.Unit.Multiplier())
	switch have := data.DataType().(type) {
	case *arrow.TimestampType:
		if have.Unit == want.Unit {
			return retype(data, want, nil), nil
		}
		return mapValues(data, want, func(v int64) (int64, bool) { return changeUnit(v, int64(have.Unit.Multiplier()), unit) })
	case *arrow.Date32Type:
		return mapValues(data, want, func(v int32) (int64, bool) { return changeUnit(int64(v), nanosPerDay, unit) })
	}
	return nil, mismatch(data.DataType(), want)
}

// changeUnit converts between units given in nanoseconds.
func changeUnit(v, from, to int64) (int64, bool) {
	if from < to {
		return v / (to / from), v%(to/from) == 0
	}
	factor := from / to
	return v * factor, v*factor/factor == v
}
