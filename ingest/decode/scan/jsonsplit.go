package scan

import (
	"bytes"
	"math/bits"

	"github.com/tidwall/gjson"
)

// LastLineBreak returns the offset of the last object in text that follows a
// closing brace on an earlier line, or 0. In valid JSON that happens only
// between top-level values.
func LastLineBreak(text []byte) int {
	for end := len(text); ; {
		i := bytes.LastIndexByte(text[:end], '\n')
		if i < 0 {
			return 0
		}
		before, after := bytes.TrimRight(text[:i], " \t\r\n"), bytes.TrimLeft(text[i:], " \t\r\n")
		if bytes.HasSuffix(before, []byte{'}'}) && bytes.HasPrefix(after, []byte{'{'}) {
			return len(text) - len(after)
		}
		end = len(before)
	}
}

// Frame finds where the records of a JSON file end, by counting brackets, and
// blanks the arrays and envelopes around them. One Frame serves one file.
type Frame struct {
	// Path holds the keys that lead to the records.
	Path []string
	// Arrays says that an array at the end of Path holds records, rather than being one.
	Arrays bool
	// Astray is the first offset in the last split text of something at the top
	// level that Path does not lead into, or -1.
	Astray int
	// NullEnvelopes holds the end offsets, in the last split text, of the documents with null at Path.
	NullEnvelopes []int
	// Unclosed says that the file ended inside an array or an envelope.
	Unclosed bool

	level  int  // brackets open around the records
	top    int  // where the current document starts, or the last one ended
	found  bool // Path has led somewhere in the current document
	blocks []block
	blanks []int // starts and ends of what is not records, in turn
}

// Split returns the length of the whole records in padded text, which goes on
// from the last call's. At the end of the file that is all of it.
func (f *Frame) Split(text []byte, final bool) (size int) {
	f.blocks = findMasks(f.blocks, text, wanted{'"', '\\', '{', '}', 0x20})
	f.blanks = f.blanks[:0]
	level, depth, isRecord := f.level, 0, false
	f.Astray, f.NullEnvelopes, f.top, f.found = -1, nil, 0, level > 0
	if len(f.Path) > 0 && level <= len(f.Path) {
		f.blanks = append(f.blanks, 0)
	}
	var quoted, escaped uint64
	for i := range f.blocks {
		b := &f.blocks[i]
		for slashes := b[1] &^ escaped; slashes != 0; slashes &^= escaped | slashes&-slashes {
			escaped |= slashes & -slashes << 1
		}
		inside := quoted ^ between(b[0]&^escaped)
		quoted, escaped = uint64(int64(inside)>>63), (b[1]&^escaped)>>63
		for brackets := (b[2] | b[3]) &^ inside; brackets != 0; brackets &= brackets - 1 {
			at := i*64 + bits.TrailingZeros64(brackets)
			opens := b[2]&brackets&-brackets != 0
			switch {
			case opens && depth == 0:
				if level, isRecord, opens = f.open(text, at, level); opens {
					depth = 1
				}
			case opens:
				depth++
			case depth == 0:
				level = f.close(text, at, level)
			case depth == 1 && isRecord:
				depth, size, f.level = 0, at+1, level
				if len(f.Path) > 0 && level <= len(f.Path) {
					f.blanks = append(f.blanks, size)
				}
			default:
				depth--
			}
		}
	}
	if final {
		size, f.Unclosed = len(text), level > 0
		if level == 0 {
			f.checkGap(text, size)
		}
	}
	size = max(size, f.Astray+1)
	f.blank(text[:size])
	return size
}

// open handles a bracket outside any record. If it starts a value that is not
// on the path, nested is true.
func (f *Frame) open(text []byte, at, level int) (_ int, isRecord, nested bool) {
	last := len(f.Path)
	if level == 0 && text[at] == '{' {
		f.checkGap(text, at)
		f.top, f.found = at, false
	}
	switch {
	case level > last:
		return level, true, true
	case level > 0 && !followsKey(text, at, f.Path[level-1]), level < last && text[at] != '{':
		return level, false, true
	case level < last:
		return level + 1, false, false
	}
	f.found = true
	if text[at] == '{' || !f.Arrays {
		if last > 0 {
			f.blanks = append(f.blanks, at)
		}
		return level, true, true
	}
	if last == 0 {
		f.blanks = append(f.blanks, at)
	}
	f.blanks = append(f.blanks, at+1)
	return level + 1, false, false
}

// close handles a bracket that closes no record. A wrong one is left for the parser to find.
func (f *Frame) close(text []byte, at, level int) int {
	if level > len(f.Path) {
		if text[at] != ']' {
			return level
		}
		if f.blanks = append(f.blanks, at); len(f.Path) == 0 {
			f.blanks = append(f.blanks, at+1)
		}
	}
	if level == 1 && len(f.Path) > 0 {
		switch {
		case f.found:
		case isNullAt(text[f.top:at+1], f.Path):
			f.NullEnvelopes = append(f.NullEnvelopes, at+1)
		case f.Astray < 0:
			f.Astray = f.top
		}
		f.top = at + 1
	}
	return max(level-1, 0)
}

// checkGap looks for anything between the last envelope and end.
func (f *Frame) checkGap(text []byte, end int) {
	if len(f.Path) == 0 || f.Astray >= 0 {
		return
	}
	if rest := bytes.TrimLeft(text[f.top:end], " \t\r\n,\ufeff\x1a\x1e"); len(rest) > 0 {
		f.Astray = end - len(rest)
	}
}

// isNullAt recognises the null that many services send for a page with no records.
func isNullAt(document []byte, path []string) bool {
	value := gjson.ParseBytes(document)
	for _, key := range path {
		value = value.Get(gjson.Escape(key))
	}
	return value.Raw == "null"
}

// followsKey reports whether the value at the given offset has this key.
func followsKey(text []byte, at int, key string) bool {
	before, ok := bytes.CutSuffix(bytes.TrimRight(text[:at], " \t\r\n"), []byte{':'})
	if before, _ = bytes.CutSuffix(bytes.TrimRight(before, " \t\r\n"), []byte{'"'}); !ok {
		return false
	}
	start := bytes.LastIndexByte(before, '"')
	for start > 0 && before[start-1] == '\\' {
		start = bytes.LastIndexByte(before[:start], '"')
	}
	if start < 0 {
		return false
	}
	name, end := String(text[:len(text)+Padding], start, new([]byte))
	return end == len(before)+1 && string(name) == key
}

// blank keeps the line ends, so that line numbers hold.
func (f *Frame) blank(text []byte) {
	f.blanks = append(f.blanks, len(text))
	for i := 0; i+1 < len(f.blanks); i += 2 {
		for at := f.blanks[i]; at < min(f.blanks[i+1], len(text)); at++ {
			if text[at] != '\n' && text[at] != '\r' {
				text[at] = ' '
			}
		}
	}
}
