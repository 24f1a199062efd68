package column

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Cells is some records of CSV text, all of one width.
type Cells struct {
	*scan.CSV
	// Text includes its padding.
	Text    []byte
	Records []scan.Record
	// Trim takes the spaces from around unquoted values.
	Trim bool

	scratch []byte
}

// Value returns a cell's value, which is valid until the next call.
func (c *Cells) Value(row, column int) (value []byte, spelling Spelling, misfit Misfit) {
	raw := c.Field(c.Text, c.Records[row], column)
	value, quoted, ok := c.Unquote(raw, &c.scratch)
	switch {
	case !ok:
		return raw, Quoted, AfterQuote
	case quoted:
		return value, Quoted, Fits
	case c.Trim:
		value = scalar.Trim(value)
	}
	return value, Bare, Fits
}

// AppendCells appends a column of cells. For each that does not fit, it appends
// a null and calls misfit.
func (b *Builder) AppendCells(c *Cells, column int, misfit func(row int, value []byte, why Misfit)) {
	quick := b.quickCells(c)
	for row := 0; row < len(c.Records); row++ {
		if quick != nil {
			if row += quick(b, c, c.Records[row:], column); row == len(c.Records) {
				return
			}
		}
		b.rules.At = int(c.Bounds[c.Records[row].First])
		value, spelling, why := c.Value(row, column)
		if why == Fits {
			why = b.Append(value, spelling)
		}
		if why != Fits {
			b.AppendNull()
			misfit(row, value, why)
		}
	}
}

// quickCells returns a loop that appends cells for as long as they are plain,
// and says how many that were.
func (b *Builder) quickCells(c *Cells) func(*Builder, *Cells, []scan.Record, int) int {
	r := b.rules
	switch {
	case c.Escaped || b.kind != arrow.STRING && slices.ContainsFunc(r.Nulls, looksTyped):
	case b.plainText:
		return (*Builder).quickStrings
	case b.Blank:
		return (*Builder).quickBlanks
	case b.kind == arrow.INT64 || b.kind == arrow.INT32 || b.kind == arrow.INT16 || b.kind == arrow.INT8:
		return (*Builder).quickInts
	case b.kind == arrow.FLOAT64 || b.kind == arrow.FLOAT32 || b.kind == arrow.DECIMAL128:
		return (*Builder).quickFloats
	case b.kind == arrow.BOOL:
		return (*Builder).quickBools
	case b.quickMoments():
		return (*Builder).quickTimes
	}
	return nil
}

func looksTyped(null string) bool { return scalar.LooksTyped([]byte(null)) }

func (b *Builder) quickMoments() bool {
	return (b.kind == arrow.DATE32 || b.kind == arrow.TIMESTAMP) && !b.rules.OddLayout
}

// spare returns room for the values of records.
func (b *Builder) spare(records []scan.Record) []int64 {
	size := len(records) * b.wordsPerValue()
	b.words = slices.Grow(b.words, size)
	return b.words[len(b.words):][:size]
}

func (b *Builder) took(rows int) int {
	b.n += rows
	b.words = b.words[:b.n*b.wordsPerValue()]
	return rows
}

// nullCell marks a coming row null, if the cell stands for no value and the field allows it.
func (b *Builder) nullCell(value []byte, row int) bool {
	if !b.Nullable || !scalar.IsNull(value) {
		return false
	}
	b.nulls = append(b.nulls, int32(b.n+row))
	return true
}

// cell returns the start and size of a field, within its quotes or after one space.
func cell(text []byte, bounds []uint32, r scan.Record, quote byte) (start, size int) {
	start = int(bounds[r.First])
	size = int(bounds[r.First+1]) - start - 1
	if c := text[start]; c == quote && size > 1 && text[start+size-1] == quote && c != 0 {
		return start + 1, size - 2
	} else if c == ' ' && size > 1 {
		return start + 1, size - 1
	}
	return start, size
}

const (
	trueWord  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	falseWord = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	nullWord  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
)

func (b *Builder) quickBools(c *Cells, records []scan.Record, column int) int {
	out, text, bounds := b.spare(records), c.Text, c.Bounds[column:]
	for i, r := range records {
		start, size := cell(text, bounds, r, c.Quote)
		w := (binary.LittleEndian.Uint64(text[start:]) | 0x2020202020) & (1<<(8*uint(min(size, 7))) - 1)
		want := uint64(falseWord)
		if size == 4 {
			want = trueWord
		}
		if (w != want || size > 5) && !b.nullCell(text[start:start+size], i) {
			return b.took(i)
		}
		out[i] = boolWord(w == trueWord)
	}
	return b.took(len(records))
}

func (b *Builder) quickTimes(c *Cells, records []scan.Record, column int) int {
	out, text, bounds := b.spare(records), c.Text, c.Bounds[column:]
	for i, r := range records {
		start, size := cell(text, bounds, r, c.Quote)
		v, length := b.quickMoment(text[start:])
		if (length != size || size == 0) && !b.nullCell(text[start:start+size], i) {
			return b.took(i)
		}
		out[i] = v
	}
	return b.took(len(records))
}

// quickMoment reads a date or a time at the start of text, and returns its length, or 0.
func (b *Builder) quickMoment(text []byte) (word int64, length int) {
	if b.kind == arrow.DATE32 {
		if days, ok := b.calendar.QuickDate(text); ok {
			return days, len("2006-01-02")
		}
		return 0, 0
	}
	word, length, zoned := b.calendar.QuickTime(text)
	ok := !zoned || !b.zoneless
	if b.rules.Zone != nil && length > 0 && !zoned && !b.zoneless {
		word, ok = b.clock.Instant(word, b.rules.Zone)
	}
	if !ok {
		return 0, 0
	}
	return word, length
}

func (b *Builder) quickBlanks(c *Cells, records []scan.Record, column int) int {
	bounds := c.Bounds[column:]
	for i, r := range records {
		if bounds[r.First+1]-bounds[r.First] > 1 {
			return i
		}
		b.AppendNull()
	}
	return len(records)
}

func (b *Builder) quickStrings(c *Cells, records []scan.Record, column int) int {
	text, bounds, quote := c.Text, c.Bounds[column:], c.Quote
	plain := !c.Spaced && len(b.rules.Nulls) == 0
	b.offsets = slices.Grow(b.offsets, len(records))
	i := 0
	if plain {
		i = b.vectorTexts(c, records, column)
	}
	offsets, out, used := b.offsets[b.n+1:][:len(records)], b.text[:cap(b.text)], len(b.text)
	for ; i < len(records); i++ {
		first := records[i].First
		start, end := int(bounds[first]), int(bounds[first+1])-1
		if !plain && c.Spaced && text[start] == ' ' && end-start > 1 {
			start++
		}
		if text[start] == quote && quote != 0 {
			start, end = start+1, end-1
			if start > end || bytes.IndexByte(text[start:end+1], quote) != end-start {
				break
			}
		} else if start == end {
			if !b.nullCell(nil, i) {
				break
			}
		} else if !plain && (c.Spaced && text[start] == ' ' || c.Trim && len(scalar.Trim(text[start:end])) < end-start || b.rules.IsNull(text[start:end], Bare)) {
			break
		}
		if used+end-start+shortText > len(out) {
			out = slices.Grow(out[:used], end-start+shortText+used/2)
			out = out[:cap(out)]
		}
		copyShort(out[used:], text[start:], end-start)
		used += end - start
		offsets[i] = int32(used)
	}
	b.n += i
	b.text, b.offsets = out[:used], b.offsets[:b.n+1]
	return i
}

// shortText is the length up to which a copy of fixed size beats one of the exact size.
const shortText = 32

// copyShort copies size bytes, and perhaps more: both slices must have shortText bytes at least.
func copyShort(to, from []byte, size int) {
	if size > shortText {
		copy(to, from[:size])
		return
	}
	// Halves are moved directly, where the whole would go by way of the stack.
	t, f := (*[shortText]byte)(to), (*[shortText]byte)(from)
	*(*[shortText / 2]byte)(t[:]) = [shortText / 2]byte(f[:])
	*(*[shortText / 2]byte)(t[shortText/2:]) = [shortText / 2]byte(f[shortText/2:])
}
