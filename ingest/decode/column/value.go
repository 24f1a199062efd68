package column

import (
	"cmp"
	"encoding/base64"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Spelling is the form that a value had in its file.
type Spelling uint8

// The spellings.
const (
	Bare    Spelling = iota // a CSV field without quotes
	Quoted                  // a CSV field in quotes, or a folder's value
	String                  // a JSON string
	Literal                 // any other JSON value but null
)

// IsNull reports whether a value is null in a column of any type.
func (r *Rules) IsNull(value []byte, spelling Spelling) bool {
	return spelling == Bare && (len(value) == 0 || slices.ContainsFunc(r.Nulls, func(null string) bool { return null == string(value) }))
}

// ShowsType reports whether a value says anything of its column's type. Words
// for null and NaN do not, since they may as well be text.
func ShowsType(value []byte, spelling Spelling) bool {
	if spelling >= String {
		return true
	}
	value = scalar.Trim(value)
	_, nonFinite := scalar.NonFinite(value)
	return !nonFinite && !scalar.IsNull(value)
}

// Append appends a value, or nothing if it does not fit. This is the definition
// of what fits: the quick paths take only what it takes, with the same result.
func (b *Builder) Append(value []byte, spelling Spelling) Misfit {
	if b.rules.IsNull(value, spelling) {
		return b.null()
	}
	if b.kind == arrow.STRING {
		return b.appendString(value, spelling)
	}
	value = scalar.Trim(value)
	if b.kind == arrow.BINARY {
		return b.appendBase64(value, spelling)
	}
	if b.Inferred && spelling == String && b.kind != arrow.DATE32 && b.kind != arrow.TIMESTAMP {
		return notType // the sender chose to make it a string
	}
	if scalar.IsNull(value) && (spelling != String || !b.Inferred) {
		return b.null()
	}
	switch b.kind {
	case arrow.BOOL:
		truth, ok := scalar.Bool(value, !b.Inferred)
		if !ok {
			return notType
		}
		b.appendWord(boolWord(truth))
		return Fits
	case arrow.DATE32, arrow.TIMESTAMP:
		return b.appendMoment(value, spelling)
	case arrow.STRUCT, arrow.LIST, arrow.MAP:
		return b.appendJSONText(value, spelling)
	case arrow.NULL:
		return notType
	}
	return b.appendNumber(value, spelling)
}

func boolWord(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}

func (b *Builder) appendString(value []byte, spelling Spelling) Misfit {
	switch {
	case b.Blank && ShowsType(value, spelling):
		return notType
	case b.NonEmpty && len(value) == 0:
		return empty
	case b.maxChars > 0 && len(value) > b.maxChars && utf8.RuneCount(value) > b.maxChars:
		return tooLong
	}
	b.text = append(b.text, value...)
	b.endText()
	return Fits
}

func (b *Builder) appendBase64(value []byte, spelling Spelling) Misfit {
	if spelling == Bare && (string(value) == "NULL" || string(value) == `\N`) {
		return b.null()
	}
	if b.NonEmpty && len(value) == 0 {
		return empty
	}
	text, err := base64.StdEncoding.AppendDecode(b.text, value)
	if err != nil || spelling == Literal {
		return notBase64
	}
	if b.RequiresUTF8 && !utf8.Valid(text[len(b.text):]) {
		return notUTF8
	}
	b.text = text
	b.endText()
	return Fits
}

func (b *Builder) appendJSONText(value []byte, spelling Spelling) Misfit {
	if b.Inferred || spelling == Literal || value[0]|0x20 != '{' {
		return notType
	}
	n, rules := b.n, *b.rules
	d := JSON{NewKeys: Refuse}
	d.Reset(scan.Pad(slices.Clone(value)))
	b.rules.CommaDecimals = false
	end := d.value(b, 0, 0)
	b.rules.CommaDecimals = rules.CommaDecimals
	if end == len(value) && !d.Widen {
		return Fits
	}
	b.Truncate(n)
	return notType
}

func (b *Builder) note(clue scalar.Clue, value []byte) {
	if clue&scalar.Doubts != 0 && b.Habit.Clues&scalar.Doubts == 0 {
		b.Habit.Doubt, b.Habit.DoubtAt = string(value), b.rules.At
	}
	b.Habit.Clues |= clue
}

func (b *Builder) appendNumber(value []byte, spelling Spelling) Misfit {
	n, r := &b.rules.number, b.rules
	marks := scalar.Ways
	if spelling == Literal {
		marks = scalar.Point
	} else if r.Mark != 0 {
		marks = r.Mark
	}
	if !n.Parse(value, marks, b.Habit.Guess) {
		f, ok := scalar.NonFinite(value)
		if !ok || b.kind != arrow.FLOAT64 && b.kind != arrow.FLOAT32 {
			return notType
		}
		b.appendWord(int64(math.Float64bits(f)))
		return Fits
	}
	if marks == scalar.Ways && !r.CommaDecimals {
		if n.Clue == scalar.PointDoubt {
			n.Parse(value, scalar.Point, scalar.Point)
			n.Clue = 0
		} else if n.Clue == scalar.Comma || n.Clue == scalar.Doubt && b.Inferred {
			return grouped
		}
	}
	clue := n.Clue
	doubtful := clue&scalar.Doubts != 0
	switch {
	case !b.Declared && (n.Padded || n.Plus && n.Whole && (b.Inferred || n.Magnitude() >= phoneDigits)):
		return padded
	case b.Inferred && b.kind == arrow.INT64 && (!n.Whole || doubtful):
		return notWhole
	case b.Inferred && !doubtful && n.Whole && (n.Grouped && !n.Typeset && r.Mark == 0 || !fitsLong(n)):
		return notType // an address, a telephone number or a long identifier
	}
	misfit := b.appendParsed(n)
	if misfit != Fits && doubtful && !b.Habit.Firm {
		b.AppendNull()
		b.Habit.Deferred, misfit = true, Fits
	}
	if misfit == Fits && marks == scalar.Ways {
		b.note(clue, value)
	}
	return misfit
}

func fitsLong(n *scalar.Number) bool {
	_, ok := n.Int()
	return ok
}

// phoneDigits is the length from which a plus sign is taken for part of a telephone number.
const phoneDigits = 7

func (b *Builder) appendParsed(n *scalar.Number) Misfit {
	switch t := b.Type.(type) {
	case *arrow.Float64Type, *arrow.Float32Type:
		f, ok := n.Float(b.bits())
		if !ok {
			return rounded
		}
		b.appendWord(int64(math.Float64bits(f)))
	case *arrow.Decimal128Type:
		d, ok := n.Decimal(int(t.Precision), int(t.Scale))
		if !ok && n.Magnitude() > int(t.Precision-t.Scale) {
			return outOfRange
		} else if !ok {
			return rounded
		}
		b.words = append(b.words, int64(d.LowBits()))
		b.appendWord(d.HighBits())
	default:
		v, ok := n.Int()
		if !n.Integral() {
			return notWhole
		} else if spare := 64 - b.bits(); !ok || v<<spare>>spare != v {
			return outOfRange
		}
		b.appendWord(v)
	}
	return Fits
}

func (b *Builder) bits() int {
	switch b.kind {
	case arrow.INT8:
		return 8
	case arrow.INT16:
		return 16
	case arrow.INT32, arrow.FLOAT32:
		return 32
	}
	return 64
}

func (b *Builder) appendMoment(value []byte, spelling Spelling) Misfit {
	r := b.rules
	m, ok := r.TimeLayout.Parse(value)
	if !ok {
		m, ok = r.DateLayout.Parse(value)
	}
	guess := cmp.Or(r.Order, b.Habit.Guess)
	if !ok {
		m, ok = scalar.ParseMoment(value, guess)
		ok = ok && (r.Order == 0 || m.Clue&scalar.Ways&^r.Order == 0)
	}
	ok = ok && (spelling != Literal || !b.Inferred)
	word := m.Days
	switch {
	case b.kind == arrow.DATE32 && !ok:
		return notDate
	case b.kind == arrow.DATE32:
		if m.HasTime && (b.Inferred || m.Nanos != 0 || m.Offset != 0) {
			return hasTime
		}
	case !ok:
		return notTime
	case m.Nanos%1000 != 0:
		return tooFine
	case b.zoneless && m.Zoned:
		return hasZone
	case b.zoneless || m.Zoned || r.Zone == nil:
		word = m.Wall() - m.Offset*1e6
	default:
		if word, ok = b.clock.Instant(m.Wall(), r.Zone); !ok {
			return skippedTime
		}
	}
	b.calendar.Guess, b.calendar.Known = guess, r.Order|scalar.Doubt
	if r.Order == 0 {
		b.note(m.Clue, value)
		b.calendar.Known = b.Habit.Clues
	}
	b.appendWord(word)
	return Fits
}
