package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

func add(x, y int64) (int64, state) {
	r := x + y
	return r, failIf((x^r)&(y^r) < 0, overflow)
}

func subtract(x, y int64) (int64, state) {
	r := x - y
	return r, failIf((x^y)&(x^r) < 0, overflow)
}

func multiply(x, y int64) (int64, state) {
	r := x * y
	small := x == int64(int32(x)) && y == int64(int32(y))
	return r, failIf(!small && x != 0 && (r/x != y || x == -1 && y == math.MinInt64), overflow)
}

// dividing is binary for divisions, of which Spark evaluates the divisor first.
func dividing[T comparable](f func(x, y T) (T, state)) kernel {
	swapped := binary(func(y, x T) (zero T, _ state) {
		if y == zero {
			return zero, divisionByZero
		}
		return f(x, y)
	})
	return func(out *vector, in []*vector) { swapped(out, []*vector{in[1], in[0]}) }
}

func integerKernel(op string, t sqlType) kernel {
	f := add
	switch op {
	case "-":
		f = subtract
	case "*":
		f = multiply
	case "%":
		return dividing(func(x, y int64) (int64, state) { return x % y, valid })
	case "div":
		return dividing(func(x, y int64) (int64, state) { return x / y, failIf(x == math.MinInt64 && y == -1, overflow) })
	}
	if t == longType {
		return binary(f)
	}
	return binary(func(x, y int64) (int64, state) {
		r, _ := f(x, y) // narrower operands cannot overflow 64 bits
		return t.fit(r)
	})
}

// narrow rounds to a float's precision if t is one.
func (t sqlType) narrow(v float64) float64 {
	if t.kind == kindFloat {
		return float64(float32(v))
	}
	return v
}

func floatKernel(op string, t sqlType) kernel {
	switch op {
	case "+":
		return binary(func(x, y float64) (float64, state) { return t.narrow(x + y), valid })
	case "-":
		return binary(func(x, y float64) (float64, state) { return t.narrow(x - y), valid })
	case "*":
		return binary(func(x, y float64) (float64, state) { return t.narrow(x * y), valid })
	case "/":
		return dividing(func(x, y float64) (float64, state) { return x / y, valid })
	}
	return dividing(func(x, y float64) (float64, state) { return math.Mod(x, y), valid })
}

// narrowLiteral gives an integer literal next to a decimal only the digits that it needs.
func (b *binder) narrowLiteral(n, other *node) *node {
	if !n.literal || !n.typ.integral() || n.typ.kind == kindByte || other.typ.kind != kindDecimal {
		return n
	}
	digits := strings.TrimPrefix(strconv.FormatInt(values[int64](n.constant)[0], 10), "-")
	return b.cast(n, decimalType(int32(len(digits)), 0))
}

func (b *binder) arithmetic(op string, left, right *node) *node {
	switch {
	case (op == "+" || op == "-") && left.typ == dateType && right.typ.integral():
		return b.addDays(op, left, right)
	case op == "+" && left.typ.integral() && right.typ == dateType:
		return b.addDays(op, right, left)
	}
	t, ok := wider(left.typ, right.typ)
	if !ok || !t.numeric() || op == "div" && !t.integral() {
		return b.refuseTypes(left, right)
	}
	if t.kind == kindDecimal {
		if left.typ.kind == kindNull || right.typ.kind == kindNull {
			return b.refuseTypes(left, right)
		}
		left, right = b.narrowLiteral(left, right), b.narrowLiteral(right, left)
		left, right = b.cast(left, left.typ.asDecimal()), b.cast(right, right.typ.asDecimal())
		result, k := decimalKernel(op, left.typ, right.typ)
		return b.apply(result, k, left, right)
	}
	left, right = b.cast(left, t), b.cast(right, t)
	switch op {
	case "/":
		t = doubleType
	case "div":
		t = longType
	}
	if t.floating() {
		return b.apply(t, floatKernel(op, t), b.cast(left, t), b.cast(right, t))
	}
	return b.apply(t, integerKernel(op, t), left, right)
}

func (b *binder) numeric(n *node) *node {
	if !n.typ.numeric() {
		return b.refuseTypes(n)
	}
	plain := *n
	plain.literal = false
	return &plain
}

// negate builds the minus sign, or abs.
func (b *binder) negate(n *node, abs bool) *node {
	t := b.numeric(n).typ
	switch {
	case t.floating() && abs:
		return b.apply(t, total(math.Abs), n)
	case t.floating():
		return b.apply(t, total(func(v float64) float64 { return -v }), n)
	case t.kind == kindDecimal && abs:
		return b.apply(t, total(decimal.Abs), n)
	case t.kind == kindDecimal:
		return b.apply(t, total(decimal.Negate), n)
	}
	return b.apply(t, unary(func(v int64) (int64, state) {
		if abs && v >= 0 {
			return v, valid
		}
		return -v, failIf(v < -kinds[t.kind].max, overflow)
	}), n)
}

func (b *binder) rescale(n *node, t sqlType, round rounding) *node {
	scale := n.typ.scale
	return b.apply(t, unary(func(d decimal) (decimal, state) { return rescale(d, scale, t, round) }), n)
}

// whole builds floor or ceil.
func (b *binder) whole(n *node, round rounding, roundFloat func(float64) float64) *node {
	switch t := b.numeric(n).typ; {
	case t.kind == kindDecimal:
		return b.rescale(n, decimalType(min(t.precision, t.precision-t.scale+1), 0), round)
	case t.floating():
		return b.apply(longType, unary(func(v float64) (int64, state) {
			return saturate(roundFloat(v)), failIf(v >= 1<<63 || v < -1<<63, overflow)
		}), n)
	}
	return b.cast(n, longType)
}

// saturate converts as Java does; Go leaves values out of range undefined.
func saturate(v float64) int64 {
	switch {
	case math.IsNaN(v):
		return 0
	case v >= math.MaxInt64:
		return math.MaxInt64
	}
	return int64(max(v, math.MinInt64))
}

func (b *binder) round(args []*node) *node {
	n, t, places := args[0], b.numeric(args[0]).typ, int64(0)
	if len(args) > 1 {
		places = fixed[int64](b, args[1], intType, "the number of places")
	}
	switch {
	case places < 0 || places > maxPrecision:
		return b.fail(Unsupported, "the number of places must be from 0 to 38")
	case t.kind == kindDecimal:
		scale := min(t.scale, int32(places))
		return b.rescale(n, decimalType(min(t.precision-t.scale+1+scale, maxPrecision), scale), halfUp)
	case t.floating():
		rounded := decimalType(maxPrecision, int32(places))
		return b.apply(t, total(func(v float64) float64 {
			if !finite(v) {
				return v
			}
			digits := numeralOf(v)
			if digits.digits != "" && digits.scale <= int(places) {
				return v
			}
			d, _ := digits.decimal(rounded) // drops some of at most 17 digits
			return decimalToFloat(d, rounded.scale, t)
		}), n)
	}
	return b.numeric(n)
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

func decimalToFloat(d decimal, scale int32, t sqlType) float64 {
	// Dividing two doubles that are exact rounds rightly.
	if v, ok := asInt64(d); ok && -1<<53 < v && v < 1<<53 && scale <= 22 && t == doubleType {
		return float64(v) / math.Pow10(int(scale))
	}
	v, _ := parseFloat(formatDecimal(d, scale), t)
	return v
}

func integerToDecimal(v int64, t sqlType) (decimal, state) {
	return rescale(decimal128.FromI64(v), 0, t, down)
}
