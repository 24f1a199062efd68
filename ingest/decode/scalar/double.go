package scalar

import (
	"math"
	"math/bits"
)

// maxPower keeps any 64 bits of digits clear of infinity, and of the doubles that have fewer bits.
const maxPower = 288

// power is high.low × 2^exponent, where high has its top bit set. It is short of the truth by less than 2^-110 of it.
type power struct {
	high, low uint64
	exponent  int
}

// powersOfTen starts at 10^-maxPower.
var powersOfTen = func() (powers [2*maxPower + 1]power) {
	normal := func(high, low uint64, exponent int) power {
		shift := bits.LeadingZeros64(high)
		return power{high<<shift | low>>(64-shift), low << shift, exponent - shift}
	}
	powers[maxPower] = normal(1, 0, 0)
	for i := range maxPower {
		p := powers[maxPower+i]
		carry, low := bits.Mul64(p.high<<60|p.low>>4, 10)
		powers[maxPower+i+1] = normal(p.high>>4*10+carry, low, p.exponent+4)
		p = powers[maxPower-i]
		low, _ = bits.Div64(p.high%10, p.low, 10)
		powers[maxPower-i-1] = normal(p.high/10, low, p.exponent)
	}
	return powers
}()

// SpelledDouble returns the double nearest to digits × 10^exponent, if that is clearly
// the nearest, and clearly gives the same digits when it is printed with as many.
func SpelledDouble(digits uint64, exponent int) (float64, bool) {
	if digits == 0 || exponent < -maxPower || exponent > maxPower {
		return 0, digits == 0
	}
	p, shift := &powersOfTen[exponent+maxPower], bits.LeadingZeros64(digits)&63
	high, low := bits.Mul64(digits<<shift, p.high)
	more, _ := bits.Mul64(digits<<shift, p.low)
	low, carry := bits.Add64(low, more, 0)
	high += carry
	// The product has 63 or 64 bits in high. Below the double's 53 lies rest, in 2^-32 of high's last bit.
	spare := (10 + high>>63) & 63
	half := uint64(1) << 31 << spare
	rest := (high<<32 | low>>32) & (2*half - 1)
	up := rest >> 31 >> spare
	miss := (rest ^ -up) & (half - 1)
	halfDigit := p.high >> (33 - min(shift, 20))
	const margin = 4
	mantissa := high>>spare + up // its top bit, and a carry from it, add to the exponent
	biased := uint64(p.exponent-shift+64+int(spare)) + 1023 + 52 - 1
	return math.Float64frombits(biased<<52 + mantissa), miss+margin < min(half, halfDigit)
}
