package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

func (b *binder) cast(n *node, to sqlType) *node {
	if n.typ == to && !n.literal {
		return n
	}
	k := castKernel(n.typ, to)
	if k == nil {
		return b.fail(Unsupported, "a cast from %s to %s is not supported", n.typ, to)
	}
	return b.apply(to, k, n)
}

func (b *binder) tryCast(n *node, to sqlType) *node {
	return b.apply(to, func(out *vector, in []*vector) {
		for i, s := range in[0].states {
			if out.copyRow(i, in[1], i); s == valid && out.states[i].failed() && out.states[i] != unreadTimestamp {
				out.states[i] = null
			}
		}
	}, n, b.cast(n, to))
}

// implicit casts a function's argument, where Spark does so and loses nothing but a time of day.
func (b *binder) implicit(n *node, to sqlType) *node {
	from := n.typ
	if from == to || from.kind == kindNull || to == stringType || to == doubleType && from.numeric() ||
		from.integral() && to.integral() ||
		to.temporal() && (from.temporal() || from == stringType) || to == binaryType && from == stringType {
		return b.cast(n, to)
	}
	return b.fail(Unsupported, "needs %s, not %s; add a CAST", to, from)
}

// assign casts a value that is to be stored. Text becomes another type only as a constant, as in a default.
func (b *binder) assign(n *node, want arrow.DataType) *node {
	from, to := n.typ, typeOf(want)
	switch {
	case from.kind == kindNull:
		return n
	case to.kind < kindCollection && (from == to || to == stringType || from.numeric() && to.numeric() ||
		from.temporal() && to.temporal() || from == stringType && n.constant != nil):
		return b.cast(n, to)
	}
	return b.fail(Unsupported, "%s cannot be stored in a column of type %s; add a CAST", from, to)
}

func same[T any](v T) T { return v }

// castKernel returns nil for a cast that Spark forbids, or that is not matched here.
func castKernel(from, to sqlType) kernel {
	switch {
	case from.kind == kindNull:
		return func(out *vector, in []*vector) { copy(out.states, in[0].states) }
	case from == stringType:
		return castFromText(to)
	case from == boolType && to == stringType:
		return total(func(v int64) string { return strconv.FormatBool(v == 1) })
	case from == boolType || from.integral():
		return castFromInteger(from, to)
	case from.floating():
		return castFromFloat(to)
	case from.kind == kindDecimal:
		return castFromDecimal(from, to)
	case from == dateType && to == stringType:
		return total(func(days int64) string { return formatYear(dayTime(days), "-01-02") })
	case from == dateType && to.temporal():
		return unary(func(days int64) (int64, state) { return multiply(days, microsPerDay) })
	case !from.temporal():
		return nil
	case to == stringType:
		return total(func(micros int64) string { return formatYear(microTime(micros), "-01-02 15:04:05.999999") })
	case to == dateType:
		return total(func(micros int64) int64 { return floorDiv(micros, microsPerDay) })
	case to.temporal():
		return total(same[int64])
	case from == timestampType && to.integral():
		return unary(func(micros int64) (int64, state) { return to.fit(floorDiv(micros, microsPerSecond)) })
	}
	return nil
}

func castFromInteger(from, to sqlType) kernel {
	switch {
	case to == boolType:
		return total(func(v int64) int64 { return truth(v != 0) })
	case to.integral():
		return unary(to.fit)
	case to.kind == kindDecimal:
		return unary(func(v int64) (decimal, state) { return integerToDecimal(v, to) })
	case to.kind == kindFloat:
		return total(func(v int64) float64 { return float64(float32(v)) })
	case to == doubleType:
		return total(func(v int64) float64 { return float64(v) })
	case to == stringType:
		return total(func(v int64) string { return strconv.FormatInt(v, 10) })
	case to == timestampType && from.integral():
		return total(func(seconds int64) int64 {
			if micros, s := multiply(seconds, microsPerSecond); s == valid {
				return micros
			}
			return saturate(float64(seconds) * math.MaxInt64)
		})
	}
	return nil
}

// castFromFloat has no cast to text, whose digits differ between versions of Java.
func castFromFloat(to sqlType) kernel {
	switch {
	case to == boolType:
		return total(func(v float64) int64 { return truth(v != 0) })
	case to.integral():
		return unary(func(v float64) (int64, state) {
			if math.Abs(v) <= 1<<63 {
				return to.fit(saturate(v))
			}
			return 0, overflow
		})
	case to.floating():
		return total(to.narrow)
	case to.kind == kindDecimal:
		return unary(func(v float64) (decimal, state) {
			if !finite(v) {
				return decimal{}, null
			}
			return numeralOf(v).decimal(to)
		})
	}
	return nil
}

func castFromDecimal(from, to sqlType) kernel {
	switch {
	case to == boolType:
		return total(func(d decimal) int64 { return truth(d.Sign() != 0) })
	case to.integral():
		return unary(func(d decimal) (int64, state) {
			d, _ = rescale(d, from.scale, decimalType(maxPrecision, 0), down)
			if v, ok := asInt64(d); ok {
				return to.fit(v)
			}
			return 0, overflow
		})
	case to.floating():
		return total(func(d decimal) float64 { return decimalToFloat(d, from.scale, to) })
	case to.kind == kindDecimal:
		return unary(func(d decimal) (decimal, state) { return rescale(d, from.scale, to, halfUp) })
	case to == stringType:
		return total(func(d decimal) string { return formatDecimal(d, from.scale) })
	}
	return nil
}

// Spark trims text for some casts as Java does, and for others takes DEL away too.
func javaTrim(s string) string { return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }) }
func sparkTrim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' || r == 0x7f })
}

func castFromText(to sqlType) kernel {
	switch {
	case to == boolType:
		return unary(parseBool)
	case to.integral():
		return unary(func(s string) (int64, state) {
			if v, err := strconv.ParseInt(sparkTrim(s), 10, 64); err == nil {
				return to.fit(v)
			}
			return 0, badNumber
		})
	case to.floating():
		return unary(func(s string) (float64, state) { return parseFloat(s, to) })
	case to.kind == kindDecimal:
		return unary(func(s string) (decimal, state) {
			if n, ok := parseNumeral(javaTrim(s)); ok {
				return n.decimal(to)
			}
			return decimal{}, badNumber
		})
	case to == binaryType:
		return total(same[string])
	case to == dateType:
		return unary(parseDate)
	case to.temporal():
		return unary(func(s string) (int64, state) { return parseTimestamp(s, to == timestampType) })
	}
	return nil
}

func parseBool(s string) (int64, state) {
	switch strings.ToLower(sparkTrim(s)) {
	case "t", "true", "y", "yes", "1":
		return 1, valid
	case "f", "false", "n", "no", "0":
		return 0, valid
	}
	return 0, badBoolean
}

// parseFloat reads what Go does, but as in Java without underscores and with an optional F or D.
func parseFloat(s string, t sqlType) (float64, state) {
	s = javaTrim(s)
	if s == "+NaN" || s == "-NaN" {
		return math.NaN(), valid
	}
	if last := len(s) - 1; last > 0 && strings.Contains("fFdD", s[last:]) && (isDigit(s, last-1) || s[last-1] == '.') {
		s = s[:last]
	}
	bits := 64
	if t.kind == kindFloat {
		bits = 32
	}
	v, err := strconv.ParseFloat(s, bits)
	return v, failIf(errors.Is(err, strconv.ErrSyntax) || strings.Contains(s, "_"), badNumber)
}
