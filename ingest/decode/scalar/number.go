package scalar

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Number is a decimal number held exactly, with facts about its spelling. One
// Number is reused for many values.
type Number struct {
	Clue    Clue
	Whole   bool // spelled without a fraction or an exponent
	Padded  bool // has a leading zero that the value does not keep
	Plus    bool
	Grouped bool // has separators between thousands
	Typeset bool // has such separators that only number formats use, as the no-break space

	negative bool
	digits   []byte // without zeros at either end
	exponent int    // the value is digits × 10^exponent
	scratch  []byte
}

func isDigit(c byte) bool { return c-'0' < 10 }

func digitRun(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

// Parse reads trimmed text. marks says which decimal marks are possible, and
// guess which of them to take for a value that reads both ways.
func (n *Number) Parse(text []byte, marks, guess Clue) bool {
	asPoint := marks&Point != 0 && n.parse(text, '.', ',')
	if asPoint && (marks == Point || n.Clue == 0 && !n.Grouped) {
		return true
	}
	if asPoint && n.Clue != 0 && !n.threePlaces(text) {
		return true
	}
	asComma := marks&Comma != 0 && n.parse(text, ',', '.')
	if !asPoint {
		return asComma
	}
	if !asComma || guess != Comma {
		n.parse(text, '.', ',')
	}
	if asComma && bytes.IndexByte(text, ',') >= 0 {
		n.Clue = Doubt
	} else if asComma && bytes.IndexByte(text, '.') >= 0 {
		n.Clue = PointDoubt
	}
	return true
}

// threePlaces reports whether the last mark in text could also separate thousands.
func (n *Number) threePlaces(text []byte) bool {
	return len(text) > 4 && (text[len(text)-4] == '.' || text[len(text)-4] == ',')
}

var (
	minusSign  = []byte("\u2212")
	groupMarks = [][]byte{{' '}, {'\''}, []byte("\u00a0"), []byte("\u202f"), []byte("\u2019")}
)

func (n *Number) parse(text []byte, mark, group byte) bool {
	*n = Number{digits: n.digits[:0], scratch: n.scratch, Whole: true}
	if len(text) == 0 {
		return false
	}
	switch {
	case text[0] == '-':
		n.negative, text = true, text[1:]
	case text[0] == '+':
		n.Plus, text = true, text[1:]
	case bytes.HasPrefix(text, minusSign):
		n.negative, text = true, text[len(minusSign):]
	}
	run := digitRun(text)
	n.Padded = run > 1 && text[0] == '0'
	n.digits, text = append(n.digits, text[:run]...), text[run:]
	way := Point
	if mark == ',' {
		way = Comma
	}
	if run > 0 && run <= 3 && n.digits[0] != '0' && len(text) > 3 && text[0] != mark {
		rest := n.takeGroups(text, group)
		if n.Grouped && text[0] == group {
			n.Clue = way
		}
		text = rest
	}
	if len(text) > 0 && text[0] == mark {
		run = digitRun(text[1:])
		n.digits, text = append(n.digits, text[1:1+run]...), text[1+run:]
		n.Whole, n.exponent, n.Clue = false, -run, way
	}
	if len(n.digits) == 0 || len(text) > 0 && (n.Grouped || !n.takeExponent(text)) {
		return false
	}
	kept := bytes.TrimRight(n.digits, "0")
	n.exponent += len(n.digits) - len(kept)
	n.digits = n.digits[:copy(n.digits, bytes.TrimLeft(kept, "0"))]
	if len(n.digits) == 0 {
		n.exponent = 0
	}
	return true
}

func (n *Number) takeGroups(text []byte, group byte) []byte {
	separator := []byte{group}
	for _, other := range groupMarks {
		if bytes.HasPrefix(text, other) {
			separator, n.Typeset = other, len(other) > 1
		}
	}
	for bytes.HasPrefix(text, separator) && digitRun(text[len(separator):]) == 3 {
		text = text[len(separator):]
		n.digits, text, n.Grouped = append(n.digits, text[:3]...), text[3:], true
	}
	return text
}

func (n *Number) takeExponent(text []byte) bool {
	if text[0]|0x20 != 'e' || len(text) > 8 {
		return false
	}
	exponent, err := strconv.Atoi(view(text[1:]))
	n.Whole, n.exponent = false, n.exponent+exponent
	return err == nil
}

// Magnitude is the number of digits before the decimal mark.
func (n *Number) Magnitude() int { return len(n.digits) + n.exponent }

// Integral reports whether the value has no fraction.
func (n *Number) Integral() bool { return n.exponent >= 0 }

// Int returns the value if an int64 holds it exactly.
func (n *Number) Int() (int64, bool) {
	d, ok := n.Decimal(19, 0)
	v := int64(d.LowBits())
	return v, ok && d.HighBits() == v>>63
}

// Decimal returns the value times 10^scale, if it has at most precision digits and no fraction.
func (n *Number) Decimal(precision, scale int) (d decimal128.Num, ok bool) {
	if len(n.digits) == 0 {
		return d, true
	}
	if n.exponent+scale < 0 || n.Magnitude()+scale > precision {
		return d, false
	}
	var high, low uint64
	for i := range n.Magnitude() + scale {
		var carry, digit uint64
		if i < len(n.digits) {
			digit = uint64(n.digits[i] - '0')
		}
		over, tenfold := bits.Mul64(low, 10)
		low, carry = bits.Add64(tenfold, digit, 0)
		high = high*10 + over + carry
	}
	d = decimal128.New(int64(high), low)
	if n.negative {
		d = d.Negate()
	}
	return d, true
}

// Float returns the nearest float of the given size, if the number is a
// spelling of it: printed with as many digits, the float gives the same digits.
func (n *Number) Float(size int) (float64, bool) {
	text := append(append(append(n.scratch[:0], '0'), n.digits...), 'e')
	n.scratch = strconv.AppendInt(text, int64(n.exponent), 10)
	f, err := strconv.ParseFloat(view(n.scratch), size)
	if err != nil || f == 0 && len(n.digits) > 0 {
		return 0, false
	}
	safe := size == 64 && len(n.digits) <= 15 && f > 1e-300 || f == 0
	if !safe && !n.spells(f, -1, size) && !n.spells(f, len(n.digits)-1, size) {
		return 0, false
	}
	if n.negative {
		f = math.Copysign(f, -1)
	}
	return f, true
}

func (n *Number) spells(f float64, places, size int) bool {
	n.scratch = strconv.AppendFloat(n.scratch[:0], f, 'e', places, size)
	mantissa := n.scratch[:bytes.IndexByte(n.scratch, 'e')]
	return mantissa[0] == n.digits[0] && bytes.Equal(mantissa[min(2, len(mantissa)):], n.digits[1:])
}
