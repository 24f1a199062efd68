package parquetio

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
)

// boundBytes is how much of a text its bounds keep.
const boundBytes = 64

// ColumnStats describes the values of a primitive field outside lists and maps.
type ColumnStats struct {
	Path  []string
	Type  arrow.DataType
	Nulls int64
	// Min and Max enclose all values but NaN. They are nil if there are no such
	// values, and Max also if no short text lies above them. They hold a bool, a
	// float64, a decimal128.Num, a string of valid UTF-8, or else an int64.
	Min, Max any
	HasNaN   bool
}

// bounds holds the least and greatest value seen, in their physical type. A
// text is cut to boundBytes+1, which keeps the order and shows that it is long.
type bounds struct {
	min, max []byte // nil until there is a value
	hasNaN   bool
}

func (b *bounds) cover(physical format.Type, v values) {
	if v.len() == 0 {
		return
	}
	switch physical {
	case format.Int32:
		coverNumbers[int32](b, v.data, math.MinInt32, math.MaxInt32)
	case format.Int64:
		coverNumbers[int64](b, v.data, math.MinInt64, math.MaxInt64)
	case format.Float:
		coverNumbers(b, v.data, float32(math.Inf(-1)), float32(math.Inf(1)))
	case format.Double:
		coverNumbers(b, v.data, math.Inf(-1), math.Inf(1))
	case format.Boolean:
		coverNumbers[uint8](b, v.data, 0, 1)
	case format.FixedLenByteArray:
		b.coverDecimals(v)
	default:
		b.coverTexts(v)
	}
}

func (b *bounds) merge(l *leaf, other bounds) {
	b.hasNaN = b.hasNaN || other.hasNaN
	if other.min != nil {
		for _, bound := range [][]byte{other.min, other.max} {
			b.cover(l.physical, values{width: l.width, data: bound, offsets: []int32{0, int32(len(bound))}})
		}
	}
}

func coverNumbers[T uint8 | int32 | int64 | float32 | float64](b *bounds, data []byte, least, greatest T) {
	lo, hi := greatest, least
	if b.min != nil {
		lo, hi = unsafecast.Slice[T](b.min)[0], unsafecast.Slice[T](b.max)[0]
	}
	for _, v := range unsafecast.Slice[T](data) {
		if v >= lo && v <= hi {
			continue
		}
		if v < lo {
			lo = v
		}
		if v > hi {
			hi = v
		}
		if math.IsNaN(float64(v)) {
			b.hasNaN = true
		}
	}
	if lo > hi {
		return
	}
	// Parquet wants a zero minimum as -0 and a zero maximum as +0.
	if hi == 0 {
		hi = 0
	}
	if lo == 0 {
		lo = T(math.Copysign(0, -1))
	}
	if b.min == nil {
		pair := unsafecast.Slice[byte](make([]T, 2))
		b.min, b.max = pair[:len(pair)/2], pair[len(pair)/2:]
	}
	unsafecast.Slice[T](b.min)[0], unsafecast.Slice[T](b.max)[0] = lo, hi
}

func wideDecimal(stored []byte) decimal128.Num {
	return decimal128.New(int64(binary.BigEndian.Uint64(stored)), binary.BigEndian.Uint64(stored[8:]))
}

func (b *bounds) coverDecimals(v values) {
	if b.min == nil {
		b.min, b.max = bytes.Clone(v.at(0)), bytes.Clone(v.at(0))
	}
	for i := range v.len() {
		if number := wideDecimal(v.at(i)); number.Less(wideDecimal(b.min)) {
			copy(b.min, v.at(i))
		} else if number.Greater(wideDecimal(b.max)) {
			copy(b.max, v.at(i))
		}
	}
}

func (b *bounds) coverTexts(v values) {
	cut := func(text []byte) []byte { return text[:min(len(text), boundBytes+1)] }
	order := func(text []byte) uint64 { return bits.ReverseBytes64(head(text, 0, len(text))) }
	if b.min == nil {
		b.min, b.max = append([]byte{}, cut(v.at(0))...), append([]byte{}, cut(v.at(0))...)
	}
	lo, hi := order(b.min), order(b.max)
	for i, count := 0, v.len(); i < count; i++ {
		// The first eight bytes settle nearly every comparison.
		if hasKernels && lo != hi {
			if i += firstOutside(v.data, v.offsets[i:], lo, hi); i == count {
				return
			}
		}
		start, end := int(v.offsets[i]), int(v.offsets[i+1])
		if key := bits.ReverseBytes64(head(v.data, start, end)); key <= lo || key >= hi {
			if text := cut(v.data[start:end]); key <= lo && bytes.Compare(text, b.min) < 0 {
				b.min, lo = append(b.min[:0], text...), key
			} else if key >= hi && bytes.Compare(text, b.max) > 0 {
				b.max, hi = append(b.max[:0], text...), key
			}
		}
	}
}

// lowerText returns the longest start of text that is short and valid UTF-8.
func lowerText(text []byte) []byte {
	end := 0
	for end < len(text) {
		r, size := utf8.DecodeRune(text[end:])
		if (r == utf8.RuneError && size == 1) || end+size > boundBytes {
			break
		}
		end += size
	}
	return text[:end:end]
}

// upperText returns a short, valid text that is not below any that starts like text, or nil.
func upperText(text []byte) []byte {
	start := lowerText(text)
	if len(start) == len(text) {
		return text
	}
	for len(start) > 0 {
		last, size := utf8.DecodeLastRune(start)
		start = start[:len(start)-size]
		if utf8.ValidRune(last + 1) {
			return utf8.AppendRune(bytes.Clone(start), last+1)
		}
	}
	return nil
}

// statistics gives the bounds of a chunk. Readers disagree on where NaN sorts, so it has none then.
func (b *bounds) statistics(l *leaf, nulls int64) statistics {
	lo, hi := b.min, b.max
	if l.width == 0 && lo != nil {
		lo, hi = lowerText(lo), upperText(hi)
	}
	if hi == nil || b.hasNaN {
		return statistics{NullCount: nulls}
	}
	return statistics{
		NullCount: nulls, MinValue: lo, MaxValue: hi,
		IsMinExact: new(bytes.Equal(lo, b.min)), IsMaxExact: new(bytes.Equal(hi, b.max)),
	}
}

func (b *bounds) columnStats(l *leaf, nulls int64) ColumnStats {
	stats := ColumnStats{Path: l.path, Type: l.dataType, Nulls: nulls, HasNaN: b.hasNaN}
	switch {
	case b.min == nil:
	case l.width > 0:
		stats.Min, stats.Max = l.logicalValue(b.min), l.logicalValue(b.max)
	default:
		stats.Min = string(lowerText(b.min))
		if upper := upperText(b.max); upper != nil {
			stats.Max = string(upper)
		}
	}
	return stats
}

func (l *leaf) logicalValue(stored []byte) any {
	var number int64
	switch l.physical {
	case format.Boolean:
		return stored[0] != 0
	case format.Float:
		return float64(unsafecast.Slice[float32](stored)[0])
	case format.Double:
		return unsafecast.Slice[float64](stored)[0]
	case format.FixedLenByteArray:
		return wideDecimal(stored)
	case format.Int32:
		number = int64(unsafecast.Slice[int32](stored)[0])
	default:
		number = unsafecast.Slice[int64](stored)[0]
	}
	if l.dataType.ID() == arrow.DECIMAL128 {
		return decimal128.FromI64(number)
	}
	return number
}
