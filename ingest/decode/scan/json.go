package scan

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions of this file take JSON text together with its Padding.

// MaxDepth is how deeply a JSON record may nest.
const MaxDepth = 100

// Space returns the offset of the first byte from i on that is not white space.
func Space(text []byte, i int) int {
	for text[i] <= ' ' && (text[i] == ' ' || text[i] == '\n' || text[i] == '\r' || text[i] == '\t') {
		i++
	}
	return i
}

// PlainEnd returns the offset of the first quote, backslash or control character from i on.
func PlainEnd(text []byte, i int) int {
	for ; ; i += 8 {
		w := binary.LittleEndian.Uint64(text[i:])
		// Flipping bit 1 moves the quote next to the control characters.
		if m := ((w ^ 2*ones - 0x21*ones) | (w ^ '\\'*ones - ones)) &^ w & highs; m != 0 {
			return i + bits.TrailingZeros64(m)>>3
		}
	}
}

// Stops is PlainEnd with a bit for each byte, which spares a loop of varying length for each string.
type Stops struct {
	blocks []block
	bits   []byte
}

// Mark takes text without its padding.
func (s *Stops) Mark(text []byte) {
	s.blocks = findMasks(s.blocks, text, wanted{'"', '\\', 0x1F, 0x1F, 0x1F})
	s.bits = s.bits[:0]
	for i := range s.blocks {
		b := &s.blocks[i]
		s.bits = binary.LittleEndian.AppendUint64(s.bits, b[0]|b[1]|b[2])
	}
	s.bits = append(s.bits, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"...)
}

// Next is PlainEnd for the marked text.
func (s *Stops) Next(i int) int {
	for ; ; i += 56 {
		if m := binary.LittleEndian.Uint64(s.bits[i>>3:]) >> (i & 7); m != 0 {
			return i + bits.TrailingZeros64(m)
		}
	}
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// AppendString appends the value of the string that opens at i, and returns the
// offset after it. If the string is malformed, end is the fault's offset, inverted.
func AppendString(out, text []byte, i int) (_ []byte, end int) {
	for i++; ; {
		j := PlainEnd(text, i)
		out = append(out, text[i:j]...)
		switch {
		case text[j] == '"':
			return out, j + 1
		case text[j] != '\\':
			return out, ^j
		case unescaped[text[j+1]] != 0:
			out, i = append(out, unescaped[text[j+1]]), j+2
			continue
		}
		r := codeUnit(text[j:])
		if i = j + 6; utf16.IsSurrogate(r) {
			if r, i = utf16.DecodeRune(r, codeUnit(text[i:])), i+6; r == utf8.RuneError {
				return out, ^j
			}
		}
		if r < 0 {
			return out, ^j
		}
		out = utf8.AppendRune(out, r)
	}
}

func codeUnit(text []byte) (unit rune) {
	if text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		if c-'0' > 9 && c|0x20-'a' > 5 {
			return -1
		}
		unit = unit<<4 | rune(c&15+c>>6*9)
	}
	return unit
}

// String returns the value of the string that opens at i, in *scratch if it has
// escapes, and its end as AppendString does.
func String(text []byte, i int, scratch *[]byte) (value []byte, end int) {
	if j := PlainEnd(text, i+1); text[j] == '"' {
		return text[i+1 : j], j + 1
	}
	*scratch, end = AppendString((*scratch)[:0], text, i)
	return *scratch, end
}

func digitsEnd(text []byte, i int) int {
	start := i
	for text[i]-'0' < 10 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// literalEnd returns the offset after a number or a word. It takes NaN and
// Infinity, which Python writes.
func literalEnd(text []byte, i int) int {
	if text[i] > '9' || text[i+1] == 'I' {
		for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
			if string(text[i:i+len(word)]) == word {
				return i + len(word)
			}
		}
		return ^i
	}
	if text[i] == '-' {
		i++
	}
	if text[i] == '0' {
		i++
	} else if i = digitsEnd(text, i); i < 0 {
		return i
	}
	if text[i] == '.' {
		if i = digitsEnd(text, i+1); i < 0 {
			return i
		}
	}
	if text[i]|0x20 != 'e' {
		return i
	}
	if text[i+1] == '+' || text[i+1] == '-' {
		i++
	}
	return digitsEnd(text, i+1)
}

// Colon returns the offset of the value that follows the key ending at i, or a fault's offset, inverted.
func Colon(text []byte, i int) int {
	if i < 0 {
		return i
	}
	if i = Space(text, i); text[i] != ':' {
		return ^i
	}
	return Space(text, i+1)
}

// Next steps from the end of a member or element to the start of the next, or
// past the closing bracket. A fault's offset is inverted, and also ends the loop.
func Next(text []byte, i int, closing byte) (next int, more bool) {
	if i < 0 {
		return i, false
	}
	switch i = Space(text, i); text[i] {
	case ',':
		return Open(text, i, closing) // a comma before the bracket can mean only one thing
	case closing:
		return i + 1, false
	}
	return ^i, false
}

// Open is Next for the opening bracket at i.
func Open(text []byte, i int, closing byte) (next int, more bool) {
	if i = Space(text, i+1); text[i] == closing {
		return i + 1, false
	}
	return i, true
}

// Skipper checks values and finds their ends.
type Skipper struct {
	// Solid is set on passing anything but nulls, objects and arrays.
	Solid bool
	// TooDeep is set when the fault is nesting beyond MaxDepth.
	TooDeep bool
	scratch []byte
}

// Skip returns the offset after the value at i, which lies within depth
// brackets, or a fault's offset, inverted.
func (s *Skipper) Skip(text []byte, i, depth int) int {
	opening := text[i]
	if opening|0x20 != '{' {
		s.Solid = s.Solid || opening != 'n'
		if opening != '"' {
			return literalEnd(text, i)
		}
		_, end := String(text, i, &s.scratch)
		return end
	}
	if depth >= MaxDepth {
		s.TooDeep = true
		return ^i
	}
	i, more := Open(text, i, opening+2)
	for more {
		if opening == '{' {
			if text[i] != '"' {
				return ^i
			}
			_, i = String(text, i, &s.scratch)
			if i = Colon(text, i); i < 0 {
				return i
			}
		}
		i, more = Next(text, s.Skip(text, i, depth+1), opening+2)
	}
	return i
}
