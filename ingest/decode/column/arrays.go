package column

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// AppendArray copies the values from start to end, if their type is one that the
// field plainly holds. If it reports false, the caller must truncate the builder.
func (b *Builder) AppendArray(values arrow.Array, start, end int) bool {
	if start == end {
		return true
	}
	if values.DataType().ID() == arrow.NULL {
		for range end - start {
			b.AppendNull()
		}
		return b.Nullable
	}
	if before := len(b.nulls); values.NullN() > 0 {
		if b.copyNulls(values, start, end); !b.Nullable && len(b.nulls) > before {
			return false
		}
	}
	ok := b.copyValues(values, start, end)
	b.n += end - start
	return ok
}

func (b *Builder) copyNulls(values arrow.Array, start, end int) {
	validity, offset := values.NullBitmapBytes(), values.Data().Offset()
	first, last := offset+start, offset+end
	for at := first &^ 63; at < last; at += 64 {
		var word [8]byte
		copy(word[:], validity[at/8:])
		for nulls := ^binary.LittleEndian.Uint64(word[:]); nulls != 0; nulls &= nulls - 1 {
			if i := at + bits.TrailingZeros64(nulls); i >= first && i < last {
				b.nulls = append(b.nulls, int32(b.n+i-first))
			}
		}
	}
}

func (b *Builder) copyValues(values arrow.Array, start, end int) bool {
	same := arrow.TypeEqual(values.DataType(), b.Type)
	switch a := values.(type) {
	case *array.Int8:
		return b.holdsInts(8) && copyInts(b, a.Values()[start:end])
	case *array.Int16:
		return b.holdsInts(16) && copyInts(b, a.Values()[start:end])
	case *array.Int32:
		return b.holdsInts(32) && copyInts(b, a.Values()[start:end])
	case *array.Uint8:
		return b.holdsInts(9) && copyInts(b, a.Values()[start:end])
	case *array.Uint16:
		return b.holdsInts(17) && copyInts(b, a.Values()[start:end])
	case *array.Uint32:
		return b.holdsInts(33) && copyInts(b, a.Values()[start:end])
	case *array.Int64:
		return same && copyWords(b, a.Values()[start:end]) || arrow.IsInteger(b.kind) && b.copyNarrower(a.Values()[start:end])
	case *array.Date32:
		return same && copyInts(b, a.Values()[start:end])
	case *array.Decimal128:
		return same && withinPrecision(a.Values()[start:end], b.Type.(*arrow.Decimal128Type).Precision) && copyWords(b, a.Values()[start:end])
	case *array.Float64:
		return same && copyWords(b, a.Values()[start:end])
	case *array.Float32:
		for _, v := range a.Values()[start:end] {
			b.words = append(b.words, int64(math.Float64bits(float64(v))))
		}
		return same
	case *array.Boolean:
		for i := start; i < end; i++ {
			b.words = append(b.words, boolWord(a.Value(i)))
		}
		return same
	case *array.Timestamp:
		return b.copyTimes(a, start, end)
	case *array.String:
		return b.plainText && b.copyText(a.Data(), a.ValueOffsets()[start:end+1])
	case *array.Binary:
		return (b.plainText || same && !b.NonEmpty && !b.RequiresUTF8) && b.copyText(a.Data(), a.ValueOffsets()[start:end+1])
	case *array.List:
		offsets := a.Offsets()[a.Offset():][start : end+1]
		return b.kind == arrow.LIST && b.copyOffsets(offsets) && b.Children[0].AppendArray(a.ListValues(), int(offsets[0]), int(offsets[end-start]))
	case *array.Map:
		offsets := a.Offsets()[a.Offset():][start : end+1]
		first, last := int(offsets[0]), int(offsets[end-start])
		return b.kind == arrow.MAP && b.copyOffsets(offsets) && b.Children[0].AppendArray(a.Keys(), first, last) &&
			b.Children[1].AppendArray(a.Items(), first, last) && b.hasDistinctKeys(b.offsets[b.n:])
	case *array.Struct:
		return b.kind == arrow.STRUCT && b.copyFields(a, start, end)
	}
	return false
}

func copyWords[T arrow.FixedWidthType](b *Builder, values []T) bool {
	if words := arrow.GetData[int64](arrow.GetBytes(values)); b.borrows() {
		b.words = slices.Clip(words)
	} else {
		b.words = append(b.words, words...)
	}
	return true
}

type buffers struct {
	words []int64
	text  []byte
}

// borrows sets the builder's buffers aside, if it may use an array's instead.
func (b *Builder) borrows() bool {
	if !b.rules.Borrowing || b.n > 0 || b.own != nil {
		return false
	}
	b.own = &buffers{b.words, b.text}
	return true
}

// withinPrecision checks what Parquet does not enforce, and readers take for granted.
func withinPrecision(values []decimal128.Num, precision int32) bool {
	greatest := decimal128.GetMaxValue(precision)
	span := greatest.Add(greatest)
	var beyond uint64
	for _, v := range values {
		v = v.Add(greatest)
		_, borrow := bits.Sub64(span.LowBits(), v.LowBits(), 0)
		_, borrow = bits.Sub64(uint64(span.HighBits()), uint64(v.HighBits()), borrow)
		beyond |= borrow
	}
	return beyond == 0
}

func (b *Builder) copyNarrower(values []int64) bool {
	spare := 64 - b.bits()
	return !slices.ContainsFunc(values, func(v int64) bool { return v<<spare>>spare != v }) && copyWords(b, values)
}

func (b *Builder) hasDistinctKeys(offsets []int32) bool {
	keys := b.Children[0]
	for i, end := range offsets[1:] {
		seen := keySet{first: int(offsets[i])}
		for row := seen.first; row < int(end); row++ {
			if keys.Children != nil || !seen.add(keys, row) {
				return false
			}
		}
	}
	return true
}

func (b *Builder) holdsInts(bits int) bool { return arrow.IsInteger(b.kind) && b.bits() >= bits }

func copyInts[T ~int8 | ~int16 | ~int32 | ~uint8 | ~uint16 | ~uint32](b *Builder, values []T) bool {
	used := len(b.words)
	b.words = slices.Grow(b.words, len(values))[:used+len(values)]
	for i, v := range values {
		b.words[used+i] = int64(v)
	}
	return true
}

func (b *Builder) copyTimes(a *array.Timestamp, start, end int) bool {
	t, ok := a.DataType().(*arrow.TimestampType)
	if zoned := ok && t.TimeZone != ""; !ok || b.kind != arrow.TIMESTAMP || zoned && b.zoneless || !zoned && !b.zoneless && b.rules.Zone != nil {
		return false
	}
	if t.Unit == arrow.Microsecond {
		return copyWords(b, a.Values()[start:end])
	}
	factor := int64(t.Unit.Multiplier() / time.Microsecond)
	for _, v := range a.Values()[start:end] {
		micros, exact := int64(v)/1000, v%1000 == 0
		if factor > 0 {
			micros, exact = int64(v)*factor, v < math.MaxInt64/1_000_000 && v > math.MinInt64/1_000_000 || int64(v)*factor/factor == int64(v)
		}
		if !exact {
			return false
		}
		b.words = append(b.words, micros)
	}
	return true
}

func (b *Builder) copyOffsets(offsets []int32) bool {
	shift := b.offsets[len(b.offsets)-1] - offsets[0]
	b.offsets = append(b.offsets, offsets[1:]...)
	added := b.offsets[len(b.offsets)-len(offsets)+1:]
	for i := range added {
		added[i] += shift
	}
	return true
}

func (b *Builder) copyText(data arrow.ArrayData, offsets []int32) bool {
	var text []byte
	if buffer := data.Buffers()[2]; buffer != nil {
		text = buffer.Bytes()[offsets[0]:offsets[len(offsets)-1]]
	}
	startsMidCharacter := func(offset int32) bool {
		return int(offset-offsets[0]) < len(text) && !utf8.RuneStart(text[offset-offsets[0]])
	}
	if b.kind == arrow.STRING {
		if valid, ascii := scan.CheckUTF8(text); !valid || !ascii && slices.ContainsFunc(offsets, startsMidCharacter) {
			return false
		}
	}
	if b.borrows() {
		b.text = slices.Clip(text)
	} else {
		b.text = append(b.text, text...)
	}
	return b.copyOffsets(offsets)
}

func (b *Builder) copyFields(a *array.Struct, start, end int) bool {
	t, _ := a.DataType().(*arrow.StructType)
	for i := range a.NumField() {
		target := b.Find(t.Field(i).Name)
		if target < 0 && t.Field(i).Type.ID() == arrow.NULL {
			continue
		} else if target < 0 {
			return false
		}
		child := b.Children[target]
		if child.Touched = true; child.Reserved || child.n > b.n || !child.AppendArray(a.Field(i), start, end) {
			return false
		}
	}
	for _, child := range b.Children {
		for !child.Reserved && child.n < b.n+end-start {
			if child.AppendAbsent() != Fits {
				return false
			}
		}
	}
	return true
}
