// Package scalar reads numbers, times and words from text, exactly or not at
// all. It imports nothing of this module.
package scalar

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Slack is how many readable bytes the Quick functions need after a value.
const Slack = 56

const (
	ones   = 0x0101010101010101
	zeroes = '0' * ones
)

var (
	tens      = [17]uint64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16}
	floatTens = [16]float64{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}
)

// nonDigits takes eight bytes less '0' each, and marks those that were not digits.
func nonDigits(w uint64) uint64 { return (w + 0x76*ones | w) & (0x80 * ones) }

func countDigits(w uint64) int { return bits.TrailingZeros64(nonDigits(w)) >> 3 }

var foldShifts = [16]uint64{0, 1 << 56, 1 << 48, 1 << 40, 1 << 32, 1 << 24, 1 << 16, 1 << 8, 1}

// fold gives the value of the first n digits of w, for n up to 8.
func fold(w uint64, n int) uint64 {
	w *= foldShifts[n&15]
	w = (w * 2561 >> 8) & 0x00FF00FF00FF00FF
	w = (w * 6553601 >> 16) & 0x0000FFFF0000FFFF
	return w * 42949672960001 >> 32
}

// minusSigns is 1 or 0. A branch would be mispredicted on half of many columns' values.
func minusSigns(c byte) int { return int((uint32(c^'-') - 1) >> 31) }

// QuickInt reads a plain integer of up to 19 digits at the start of text, and
// returns its length, or 0. The caller checks that the value ends there.
func QuickInt(text []byte) (value int64, length int) {
	t := (*[Slack]byte)(text)
	sign := minusSigns(t[0])
	w := binary.LittleEndian.Uint64(t[sign:]) ^ zeroes
	n := countDigits(w)
	if n == 0 || byte(w) == 0 && n > 1 {
		return 0, 0
	}
	v := fold(w, n)
	if n == 8 {
		w = binary.LittleEndian.Uint64(t[sign+8:]) ^ zeroes
		if more := countDigits(w); more > 0 {
			v = v*tens[more&15] + fold(w, more)
			n += more
		}
		if n == 16 {
			w = binary.LittleEndian.Uint64(t[sign+16:]) ^ zeroes
			more := countDigits(w)
			if more > 3 || v >= math.MaxInt64/tens[more&15] {
				return 0, 0
			} else if more > 0 {
				v, n = v*tens[more]+fold(w, more), n+more
			}
		}
	}
	return (int64(v) ^ -int64(sign)) + int64(sign), n + sign
}

// Scientific stands for the places of a number that has an exponent.
const Scientific = 100

// QuickFloat reads a plain decimal, with up to 15 digits before the mark, at the start of text. It
// returns its length, or 0, and how many digits follow the mark, or Scientific. The caller
// checks that the value ends there.
func QuickFloat(text []byte, mark byte) (value float64, length, places int) {
	t := (*[Slack]byte)(text)
	sign := minusSigns(t[0])
	w := binary.LittleEndian.Uint64(t[sign:]) ^ zeroes
	n := countDigits(w) & 15
	if n == 0 || byte(w) == 0 && n > 1 {
		return 0, 0, 0
	}
	v := fold(w, n)
	if n == 8 {
		w = binary.LittleEndian.Uint64(t[sign+8:]) ^ zeroes
		more := countDigits(w) & 7 // after eight, the caller finds that the value goes on
		v, n = v*tens[more]+fold(w, more), n+more
	}
	length = sign + n
	if t[length] == mark {
		w = binary.LittleEndian.Uint64(t[length+1:]) ^ zeroes
		places = countDigits(w) & 15
		if places == 0 {
			return 0, 0, 0
		} else if places == 8 || n+places > 15 || t[length+1+places]|0x20 == 'e' {
			value, length, places = longFloat(t, v, length+1)
			return signed(value, sign), length, places
		}
		v = v*tens[places] + fold(w, places)
		length += places + 1
	}
	// Both operands are exact, so the quotient is rounded correctly.
	return signed(float64(int64(v))/floatTens[places], sign), length, places
}

func signed(value float64, sign int) float64 {
	return math.Float64frombits(math.Float64bits(value) | uint64(sign)<<63)
}

// longFloat goes on from QuickFloat with a fraction that starts at the given offset, and perhaps an exponent.
func longFloat(t *[Slack]byte, whole uint64, at int) (value float64, length, places int) {
	fraction := (*[24]byte)(t[at:])
	w1, w2, w3 := binary.LittleEndian.Uint64(fraction[:])^zeroes, binary.LittleEndian.Uint64(fraction[8:])^zeroes, binary.LittleEndian.Uint64(fraction[16:])^zeroes
	n1 := countDigits(w1)
	n2 := countDigits(w2) & -(n1 >> 3)
	n3 := countDigits(w3) & -(n2 >> 3)
	digits, over1 := shiftIn(whole, tens[n1+n2], fold(w1, n1)*tens[n2]+fold(w2, n2))
	digits, over2 := shiftIn(digits, tens[n3], fold(w3, n3))
	if over1|over2 != 0 {
		return 0, 0, 0
	}
	places = n1 + n2 + n3
	length, exponent := at+places, -places
	if t[length]|0x20 == 'e' {
		negative := t[length+1] == '-'
		if length++; negative || t[length] == '+' {
			length++
		}
		w := binary.LittleEndian.Uint64(t[length:]) ^ zeroes
		n := countDigits(w)
		if n == 0 || n > 3 {
			return 0, 0, 0
		}
		power := int(fold(w, n))
		if negative {
			power = -power
		}
		length, exponent, places = length+n, exponent+power, Scientific
	}
	value, ok := SpelledDouble(digits, exponent)
	if !ok {
		return 0, 0, 0
	}
	return value, length, places
}

// shiftIn returns digits × scale + more, and what of that does not fit.
func shiftIn(digits, scale, more uint64) (low, high uint64) {
	high, low = bits.Mul64(digits, scale)
	low, carry := bits.Add64(low, more, 0)
	return low, high | carry
}
