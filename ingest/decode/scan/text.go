package scan

import (
	"bytes"
	"unicode/utf8"

	quickutf8 "github.com/segmentio/asm/utf8"
)

// CheckUTF8 reports whether text is UTF-8, and whether it is all ASCII.
func CheckUTF8(text []byte) (valid, ascii bool) {
	v := quickutf8.Validate(text)
	return v.IsUTF8(), v.IsASCII()
}

// InvalidUTF8 returns the offset of the first byte of text that is not UTF-8, or -1.
func InvalidUTF8(text []byte) int {
	if quickutf8.Valid(text) {
		return -1
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

// CountLines counts the line ends in text: LF, CRLF and CR.
func CountLines(text []byte) int64 {
	n := bytes.Count(text, []byte{'\n'})
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 {
			return int64(n)
		}
		if text = text[i+1:]; len(text) == 0 || text[0] != '\n' {
			n++
		}
	}
}

// Line returns the first line of text without its end, and the offset of the next.
func Line(text []byte) (line []byte, next int) {
	for i, c := range text {
		if c == '\r' && i+1 < len(text) && text[i+1] == '\n' {
			return text[:i], i + 2
		} else if c == '\r' || c == '\n' {
			return text[:i], i + 1
		}
	}
	return text, len(text)
}
