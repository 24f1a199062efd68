package scalar

import (
	"bytes"
	"math"
	"strings"
	"unsafe"
)

// Clue is what values show of a convention that can go two ways: the decimal
// mark, or the order of day and month.
type Clue uint8

// The two ways of each convention share their bits.
const (
	Point      Clue = 1 // the decimal mark is a point
	Comma      Clue = 2
	DayFirst        = Point
	MonthFirst      = Comma
	Ways            = Point | Comma

	// Doubt is a value that reads both ways, such as 1,234 or 03/04/2026.
	Doubt Clue = 4
	// PointDoubt is a value such as 1.234, which reads both ways only where decimal commas are plausible.
	PointDoubt Clue = 8
	Doubts          = Doubt | PointDoubt
)

// view is text as a string, for calls that do not keep it.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func isAny(text []byte, words ...string) bool {
	for _, word := range words {
		if len(word) == len(text) && strings.EqualFold(view(text), word) {
			return true
		}
	}
	return false
}

// Trim takes spaces of every kind from both ends.
func Trim(text []byte) []byte { return bytes.TrimSpace(text) }

// IsNull reports whether trimmed text stands for no value outside text columns.
func IsNull(text []byte) bool {
	switch len(text) {
	case 2:
		return text[0]|0x20 == 'n' && text[1]|0x20 == 'a' || text[0] == '\\' && text[1]|0x20 == 'n'
	case 3, 4:
		return isAny(text, "n/a", "null")
	}
	return len(text) == 0
}

// Bool reads true or false in any case and, if loose, the usual short forms.
func Bool(text []byte, loose bool) (value, ok bool) {
	if isAny(text, "true") || loose && isAny(text, "1", "t", "y", "yes") {
		return true, true
	}
	return false, isAny(text, "false") || loose && isAny(text, "0", "f", "n", "no")
}

// NonFinite reads NaN and the infinities.
func NonFinite(text []byte) (float64, bool) {
	switch {
	case isAny(text, "nan"):
		return math.NaN(), true
	case isAny(text, "inf", "+inf", "infinity", "+infinity"):
		return math.Inf(1), true
	case isAny(text, "-inf", "-infinity"):
		return math.Inf(-1), true
	}
	return 0, false
}

// LooksTyped reports whether text is a number, a date or a boolean in any spelling.
func LooksTyped(text []byte) bool {
	text = Trim(text)
	var n Number
	if _, ok := Bool(text, false); ok || n.Parse(text, Ways, Point) {
		return true
	}
	_, ok := ParseMoment(text, DayFirst)
	return ok
}
