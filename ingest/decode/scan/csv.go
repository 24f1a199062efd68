package scan

import (
	"bytes"
	"math/bits"
	"slices"
)

// MaxColumns is the most columns that a file or a table may have.
const MaxColumns = 10_000

// MaxName is the most bytes that the name of a column may have.
const MaxName = 4096

// Syntax is how a CSV file separates and quotes its fields.
type Syntax struct {
	Delimiter byte
	Quote     byte // 0 for none
	Escape    byte // 0 if quotes are only doubled
	Comment   string
	// Spaced lets spaces stand between a delimiter and an opening quote.
	Spaced bool
}

// Record is one CSV record. Its field i lies between Bounds[First+i] and
// Bounds[First+i+1], taking in the first and leaving out the last byte.
type Record struct{ First, Fields int32 }

// CSV finds the records and fields of text. One CSV is reused for many texts.
type CSV struct {
	Syntax
	// Bounds holds the offset at which each field starts, and one past the last delimiter or line end.
	Bounds []uint32
	// Unclosed says that the text ends inside quotes.
	Unclosed bool
	// Escaped says that the text has the escape character.
	Escaped bool

	blocks []block // after Split: the ends of fields, and the ends of records
	next   int     // the block at which Index goes on
	start  int     // where the next record starts
	size   int
}

// Split marks the fields of padded text, which starts with a record. It returns
// the length of the whole records and their number of line ends. At the end of
// the file, the last record needs no line end.
func (s *CSV) Split(text []byte, final bool) (size int, lines int64) {
	s.blocks = findMasks(s.blocks, text, wanted{s.Delimiter, s.Quote, '\n', '\r'})
	s.Rewind()
	s.Escaped = s.Escape != 0 && bytes.IndexByte(text, s.Escape) >= 0
	if s.Escaped || s.hasComment(text) {
		s.markSlowly(text)
	} else {
		s.mark(text)
	}
	size = len(text)
	if final {
		if size%64 == 0 {
			s.blocks = append(s.blocks, block{})
		}
		s.blocks[size/64][0] |= 1 << (size % 64)
		s.blocks[size/64][1] |= 1 << (size % 64)
	} else {
		size = s.lastRecordEnd(text)
	}
	s.size = size
	var afterCR uint64
	for i := range s.blocks[:(size+63)/64] {
		lf, cr := s.blocks[i][2], s.blocks[i][3]
		ends := cr | lf&^(cr<<1|afterCR)
		if rest := size - i*64; rest < 64 {
			ends &= 1<<rest - 1
		}
		lines, afterCR = lines+int64(bits.OnesCount64(ends)), cr>>63
	}
	return size, lines
}

// Rewind makes Index start again.
func (s *CSV) Rewind() { s.next, s.start = 0, 0 }

func (s *CSV) lastRecordEnd(text []byte) int {
	for i := len(s.blocks) - 1; i >= 0; i-- {
		for ends := s.blocks[i][1]; ends != 0; ends &^= 1 << (bits.Len64(ends) - 1) {
			// A CR at the very end may have its LF still to come.
			if end := i*64 + bits.Len64(ends); end < len(text) || text[end-1] != '\r' {
				return end
			}
		}
	}
	return 0
}

// mark takes the parity of quotes for what is quoted. That is exact unless a
// quote opens anywhere but at the start of a field, which is checked.
func (s *CSV) mark(text []byte) {
	var quoted uint64    // all ones while a quote is open
	mayOpen := uint64(1) // whether a quote in the block's first byte would open
	anyQuote := -uint64(min(s.Quote, 1))
	for i := range s.blocks {
		b := &s.blocks[i]
		quotes, lineEnds := b[1]&anyQuote, b[2]|b[3]
		ends, inside := b[0]|lineEnds, quoted
		if quotes != 0 {
			inside ^= between(quotes)
			if quotes&inside&^((ends|quotes)<<1|mayOpen) != 0 {
				quotes = s.realQuotes(text, i*64, quotes, ends<<1|mayOpen, quoted != 0)
				inside = quoted ^ between(quotes)
			}
			quoted = uint64(int64(inside) >> 63)
		}
		mayOpen = (ends | quotes) >> 63
		b[0], b[1] = ends&^inside, lineEnds&^inside
	}
	s.Unclosed = quoted != 0
}

// realQuotes leaves out the quotes that are plain text, such as inch marks.
func (s *CSV) realQuotes(text []byte, base int, quotes, starts uint64, quoted bool) (kept uint64) {
	for ; quotes != 0; quotes &= quotes - 1 {
		bit := quotes & -quotes
		if quoted || bit&(starts|kept<<1) != 0 || s.Spaced && s.startsField(text[:base+bits.TrailingZeros64(bit)]) {
			kept, quoted = kept|bit, !quoted
		}
	}
	return kept
}

func (s *CSV) startsField(before []byte) bool {
	if s.Spaced && s.Delimiter != ' ' {
		before = bytes.TrimRight(before, " ")
	}
	if len(before) == 0 {
		return true
	}
	c := before[len(before)-1]
	return c == s.Delimiter || c == '\n' || c == '\r'
}

// markSlowly goes byte by byte, for escape characters and comments.
func (s *CSV) markSlowly(text []byte) {
	for i := range s.blocks {
		s.blocks[i][0], s.blocks[i][1] = 0, 0
	}
	quoted, recordStart, closedAt := false, 0, -2
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case i == recordStart && s.IsComment(text[i:]):
			line, _ := Line(text[i:])
			i += len(line) - 1
		case c == s.Escape && c != 0:
			i++
		case c == s.Quote && c != 0 && quoted:
			quoted, closedAt = false, i
		case c == s.Quote && c != 0:
			quoted = closedAt == i-1 || s.startsField(text[:i])
		case quoted:
		case c == '\n' || c == '\r':
			s.blocks[i/64][1] |= 1 << (i % 64)
			recordStart = i + 1
			fallthrough
		case c == s.Delimiter:
			s.blocks[i/64][0] |= 1 << (i % 64)
		}
	}
	s.Unclosed = quoted
}

func (s *Syntax) hasComment(text []byte) bool {
	return s.Comment != "" && (s.IsComment(text) || bytes.Contains(text, []byte("\n"+s.Comment)) || bytes.Contains(text, []byte("\r"+s.Comment)))
}

// IsComment reports whether a record is a comment.
func (s *Syntax) IsComment(record []byte) bool {
	return s.Comment != "" && len(record) >= len(s.Comment) && string(record[:len(s.Comment)]) == s.Comment
}

// Index appends the next records of the split text, about limit of them at
// most, and none at the end. It passes over empty lines. Of a record with more
// than MaxColumns fields, only the ends and a count past that limit are right.
func (s *CSV) Index(records []Record, limit int) []Record {
	bounds, first := append(s.Bounds[:0], uint32(s.start)), 0
	for i := s.next; i < len(s.blocks) && i*64 <= s.size; i++ {
		ends, recordEnds := s.blocks[i][0], s.blocks[i][1]
		if s.start > i*64 { // the part of this block that the last call took
			taken := uint64(1)<<(s.start-i*64) - 1
			ends, recordEnds = ends&^taken, recordEnds&^taken
		}
		n := min(len(bounds), first+MaxColumns+2)
		if cap(bounds)-n < 64 {
			bounds = slices.Grow(bounds[:n], 64+n)
		}
		count := bits.OnesCount64(ends)
		spread((*[64]uint32)(bounds[n:n+64]), ends, uint32(i*64+1), count)
		bounds = bounds[:n+count]
		for ; recordEnds != 0; recordEnds &= recordEnds - 1 {
			last := n + bits.OnesCount64(ends&(recordEnds&-recordEnds-1))
			end := int(bounds[last])
			if end > s.size && !s.endsText(end) {
				break
			}
			if end > int(bounds[first])+1 {
				records = append(records, Record{int32(first), int32(last - first)})
			}
			first, s.start = last, end
		}
		if len(records) >= limit {
			s.Bounds, s.next = bounds, s.start/64
			return records
		}
	}
	s.Bounds, s.next = bounds, len(s.blocks)
	return records
}

// endsText reports whether end closes the last record of a file, which has no line end.
func (s *CSV) endsText(end int) bool {
	b := &s.blocks[s.size/64]
	return end == s.size+1 && (b[2]|b[3])>>(s.size%64)&1 == 0
}

// spread writes the positions of the set bits. It goes in eights, whatever the
// count, because a loop of varying length is mispredicted.
func spread(out *[64]uint32, m uint64, base uint32, count int) {
	for i := 0; i < count && i <= 56; i += 8 {
		o := (*[8]uint32)(out[i:])
		o[0], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[1], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[2], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[3], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[4], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[5], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[6], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
		o[7], m = base+uint32(bits.TrailingZeros64(m)), m&(m-1)
	}
}

// Span returns where a record starts and ends, without its line end.
func (s *CSV) Span(r Record) (start, end int) {
	return int(s.Bounds[r.First]), int(s.Bounds[r.First+r.Fields]) - 1
}

// Field returns the raw text of a record's field.
func (s *CSV) Field(text []byte, r Record, i int) []byte {
	return text[s.Bounds[int(r.First)+i] : s.Bounds[int(r.First)+i+1]-1]
}

// Unquote returns the value of a raw field, in *scratch if it has to be
// rewritten. It is not ok if text follows the closing quote.
func (s *Syntax) Unquote(field []byte, scratch *[]byte) (value []byte, quoted, ok bool) {
	if s.Spaced {
		field = bytes.TrimLeft(field, " ")
	}
	quoted = len(field) > 0 && field[0] == s.Quote && s.Quote != 0
	if !quoted && (s.Escape == 0 || bytes.IndexByte(field, s.Escape) < 0 || string(field) == `\N`) {
		return field, false, true
	}
	if quoted {
		field = field[1:]
	}
	if last := len(field) - 1; s.Escape == 0 && last >= 0 && field[last] == s.Quote {
		*scratch = slices.Grow((*scratch)[:0], last)
		if value, ok = undouble((*scratch)[:last], field[:last], s.Quote); ok {
			return value, true, true
		}
	}
	out := (*scratch)[:0]
	defer func() { *scratch = out }()
	for len(field) > 0 {
		i := s.nextSpecial(field, quoted)
		if i < 0 {
			break
		}
		out = append(out, field[:i]...)
		c, rest := field[i], field[i+1:]
		switch {
		case len(rest) > 0 && c == s.Quote && rest[0] == c, len(rest) > 0 && c == s.Escape && s.isEscapable(rest[0]):
			out, field = append(out, rest[0]), rest[1:]
		case c == s.Quote:
			return out, true, len(bytes.TrimLeft(rest, " \t")) == 0
		default:
			out, field = append(out, c), rest
		}
	}
	out = append(out, field...)
	return out, quoted, !quoted
}

// undouble keeps one quote of each pair, and is not ok if one stands alone. It
// has no branch on quotes, which in JSON within a field come every few bytes.
func undouble(out, text []byte, quote byte) (value []byte, ok bool) {
	var size, open, alone uint
	for _, c := range text {
		isQuote := (uint(c^quote) - 1) >> 31 & 1
		out[size] = c
		size += 1 - open
		alone, open = alone|open&^isQuote, isQuote&^open
	}
	return out[:size], alone|open == 0
}

func (s *Syntax) nextSpecial(field []byte, quoted bool) int {
	if s.Escape == 0 {
		return bytes.IndexByte(field, s.Quote)
	}
	return slices.IndexFunc(field, func(c byte) bool { return c == s.Escape || quoted && c == s.Quote })
}

func (s *Syntax) isEscapable(c byte) bool {
	return c == s.Quote || c == s.Escape || c == s.Delimiter || c == '\n' || c == '\r'
}
