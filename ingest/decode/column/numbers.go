package column

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

func (b *Builder) quickInts(c *Cells, records []scan.Record, column int) int {
	out, text, bounds, spare := b.spare(records), c.Text, c.Bounds[column:], uint(64-b.bits())&63
	i, _ := b.vectorCells(c, records, column, out, '.', hasPlaces)
	for ; i < len(records); i++ {
		start, size := cell(text, bounds, records[i], c.Quote)
		v, length := scalar.QuickInt(text[start:])
		if (length != size || size == 0 || v<<spare>>spare != v) && !b.nullCell(text[start:start+size], i) {
			return b.took(i)
		}
		out[i] = v
	}
	return b.took(len(records))
}

// longPlaces in one cell suggest that the next ones spell their doubles in full.
const longPlaces = 8

func (b *Builder) quickFloats(c *Cells, records []scan.Record, column int) int {
	out, text, bounds, width := b.spare(records), c.Text, c.Bounds[column:], b.wordsPerValue()
	mark, way := byte('.'), scalar.Point
	if b.rules.Mark == scalar.Comma || b.rules.Mark == 0 && b.rules.CommaDecimals && b.Habit.Clues&scalar.Ways == scalar.Comma {
		mark, way = ',', scalar.Comma
	}
	// The first doubt has to be noted, and those after it read by the guess.
	var refused uint32
	if b.rules.Mark == 0 && b.rules.CommaDecimals && (b.Habit.Clues&scalar.Doubts == 0 || b.Habit.Guess != way) {
		refused = readsBothWays
	}
	i, seen := b.vectorCells(c, records, column, out, mark, refused)
	for ; i < len(records); i++ {
		start, size := cell(text, bounds, records[i], c.Quote)
		if (size == 0 || text[start] > '9') && b.nullCell(text[start:start+size], i) {
			clear(out[i*width:][:width])
			continue
		}
		v, length, places := scalar.QuickFloat(text[start:], mark)
		sign := int(boolWord(text[start] == '-'))
		traits := traitsOf(size-sign-places-1, places, text[start+sign] == '0')
		word, fits := b.fractionWord(v, length, places)
		if length != size || size == 0 || traits&refused != 0 || !fits {
			break
		}
		out[i*width+width-1] = word >> 63 // a decimal's upper half
		out[i*width], seen = word, seen|traits
		if places >= longPlaces && places != scalar.Scientific {
			next, traits := b.vectorDoubles(c, records, column, out, mark, i+1)
			i, seen = next-1, seen|traits
		}
	}
	if seen&showsMark != 0 && b.rules.Mark == 0 {
		b.Habit.Clues |= way
	}
	return b.took(i)
}

// fractionWord converts what QuickFloat read, if it is short enough to be sure of.
func (b *Builder) fractionWord(v float64, length, places int) (word int64, ok bool) {
	if b.kind == arrow.FLOAT64 {
		return int64(math.Float64bits(v)), true
	}
	return b.narrowFraction(v, length-min(places, 1)-int(math.Float64bits(v)>>63), places)
}

func (b *Builder) narrowFraction(v float64, digits, places int) (word int64, ok bool) {
	t, isDecimal := b.Type.(*arrow.Decimal128Type)
	if !isDecimal {
		return int64(math.Float64bits(float64(float32(v)))), digits <= 6 && places != scalar.Scientific
	}
	scale, whole := int(t.Scale), digits-places
	if places > scale || whole+scale > min(int(t.Precision), 18) || digits > 15 {
		return 0, false
	}
	return int64(math.RoundToEven(v*math.Pow10(places))) * int64(math.Pow10(scale-places)), true
}

// The traits of a plain number.
const (
	showsMark     = 1 << iota // its mark can only be decimal
	readsBothWays             // its mark may separate thousands
	tenDigits                 // or more
	hasPlaces     = showsMark | readsBothWays
)

func traitsOf(wholeDigits, places int, leadingZero bool) uint32 {
	switch {
	case places == 0:
		return 0
	case places == 3 && wholeDigits <= 3 && !leadingZero:
		return readsBothWays
	}
	return showsMark
}
