package expr

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

func pow10(n int32) decimal { return decimal128.GetScaleMultiplier(int(n)) }

func bigPow10(n int32) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func asInt64(d decimal) (int64, bool) {
	v := int64(d.LowBits())
	return v, d.HighBits() == v>>63
}

// rounding returns what to add to a quotient that was cut towards zero. The sign is the remainder's,
// and half says whether the remainder is at least half of the divisor.
type rounding func(sign int64, half bool) int64

func halfUp(sign int64, half bool) int64 { return sign * truth(half) }
func down(int64, bool) int64             { return 0 }
func floor(sign int64, _ bool) int64     { return min(sign, 0) }
func ceiling(sign int64, _ bool) int64   { return max(sign, 0) }

// quotient returns the unscaled value n/d in type t. It overwrites n.
func quotient(n, d *big.Int, t sqlType, round rounding) (decimal, state) {
	_, rest := n.QuoRem(n, d, new(big.Int))
	sign := int64(rest.Sign() * d.Sign())
	n.Add(n, big.NewInt(round(sign, rest.Lsh(rest, 1).CmpAbs(d) >= 0)))
	if n.BitLen() > 127 {
		return decimal{}, overflow
	}
	return fitDecimal(decimal128.FromBigInt(n), t)
}

func fitDecimal(d decimal, t sqlType) (decimal, state) {
	return d, failIf(!d.FitsInPrecision(t.precision), overflow)
}

// rescale converts d, which has the given scale, to type t.
func rescale(d decimal, scale int32, t sqlType, round rounding) (decimal, state) {
	if gain := t.scale - scale; gain >= 0 {
		return d.Mul(pow10(gain)), failIf(!d.Abs().Less(pow10(t.precision-gain)), overflow)
	}
	unit := pow10(scale - t.scale)
	v, small := asInt64(d)
	if u, smallUnit := asInt64(unit); small && smallUnit {
		rest := v % u
		sign := truth(rest > 0) - truth(rest < 0)
		return fitDecimal(decimal128.FromI64(v/u+round(sign, 2*rest*sign >= u)), t)
	}
	return quotient(d.BigInt(), unit.BigInt(), t, round)
}

// decimalResult returns the type of an operation by Spark's rules, and whether that type holds every result.
func decimalResult(op string, x, y sqlType) (t sqlType, exact bool) {
	wholeX, wholeY := x.precision-x.scale, y.precision-y.scale
	whole, scale := max(wholeX, wholeY)+1, max(x.scale, y.scale)
	switch op {
	case "*":
		whole, scale = wholeX+wholeY+1, x.scale+y.scale
	case "/":
		whole, scale = wholeX+y.scale, max(6, x.scale+y.precision+1)
	case "%":
		whole = min(wholeX, wholeY)
	}
	if whole+scale <= maxPrecision {
		return decimalType(whole+scale, scale), true
	}
	return decimalType(maxPrecision, max(maxPrecision-whole, min(scale, 6))), false
}

func decimalKernel(op string, x, y sqlType) (sqlType, kernel) {
	t, exact := decimalResult(op, x, y)
	scale := max(x.scale, y.scale)
	liftX, liftY := pow10(scale-x.scale), pow10(scale-y.scale)
	if op == "-" {
		liftY = liftY.Negate()
	}
	switch {
	case exact && op == "*":
		return t, binary(func(a, b decimal) (decimal, state) { return a.Mul(b), valid })
	case exact && (op == "+" || op == "-"):
		return t, binary(func(a, b decimal) (decimal, state) { return a.Mul(liftX).Add(b.Mul(liftY)), valid })
	case op == "*":
		excess := bigPow10(x.scale + y.scale - t.scale)
		return t, binary(func(a, b decimal) (decimal, state) {
			return quotient(times(a, b.BigInt()), excess, t, halfUp)
		})
	case op == "/":
		liftA, liftB := bigPow10(t.scale+y.scale), bigPow10(x.scale)
		return t, dividing(func(a, b decimal) (decimal, state) {
			return quotient(times(a, liftA), times(b, liftB), t, halfUp)
		})
	}
	liftA, liftB, excess := liftX.BigInt(), liftY.BigInt(), bigPow10(scale-t.scale)
	if op == "%" {
		return t, dividing(func(a, b decimal) (decimal, state) {
			return quotient(new(big.Int).Rem(times(a, liftA), times(b, liftB)), excess, t, halfUp)
		})
	}
	return t, binary(func(a, b decimal) (decimal, state) {
		return quotient(new(big.Int).Add(times(a, liftA), times(b, liftB)), excess, t, halfUp)
	})
}

func times(d decimal, factor *big.Int) *big.Int {
	n := d.BigInt()
	return n.Mul(n, factor)
}

func formatDecimal(d decimal, scale int32) string {
	digits := d.Abs().BigInt().String()
	if scale > 0 {
		digits = strings.Repeat("0", max(0, int(scale)+1-len(digits))) + digits
		point := len(digits) - int(scale)
		digits = digits[:point] + "." + digits[point:]
	}
	if d.Sign() < 0 {
		return "-" + digits
	}
	return digits
}

// numeral is a decimal number of any size: digits / 10^scale.
type numeral struct {
	negative bool
	digits   string // without leading zeros
	scale    int
}

// parseNumeral reads the syntax of Java's BigDecimal.
func parseNumeral(s string) (n numeral, ok bool) {
	if at := strings.IndexAny(s, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(s[at+1:], 10, 30)
		if err != nil {
			return n, false
		}
		s, n.scale = s[:at], -int(exponent)
	}
	if n.negative = strings.HasPrefix(s, "-"); n.negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	digits := whole + fraction
	n.digits, n.scale = strings.TrimLeft(digits, "0"), n.scale+len(fraction)
	return n, digits != "" && skipDigits(digits, 0) == len(digits)
}

// numeralOf gives the shortest digits that identify a finite v, from which Spark too rounds a double.
func numeralOf(v float64) numeral {
	n, _ := parseNumeral(strconv.FormatFloat(v, 'e', -1, 64))
	return n
}

// decimal rounds half up to type t.
func (n numeral) decimal(t sqlType) (d decimal, s state) {
	keep := len(n.digits) - n.scale + int(t.scale)
	if n.digits == "" || keep < 0 {
		return d, valid
	}
	if keep > int(t.precision) {
		return d, overflow
	}
	for i := range keep {
		if d = d.Mul(pow10(1)); i < len(n.digits) {
			d = d.Add(decimal128.FromU64(uint64(n.digits[i] - '0')))
		}
	}
	if keep < len(n.digits) && n.digits[keep] >= '5' {
		d = d.Add(pow10(0))
	}
	if n.negative {
		d = d.Negate()
	}
	return fitDecimal(d, t)
}
