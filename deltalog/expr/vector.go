package expr

import "github.com/apache/arrow-go/v18/arrow/decimal128"

// state says whether a row has a value, is NULL, or has failed and why.
type state uint8

const (
	valid state = iota
	null
	overflow
	divisionByZero
	badNumber
	badBoolean
	badDate
	badTimestamp
	unreadTimestamp // may be valid in Spark, so TRY_CAST must not make it NULL
	badArgument
	missingColumn
	tooMuchText
)

var causes = [...]string{
	overflow:        "overflow: the value does not fit its type",
	divisionByZero:  "division by zero",
	badNumber:       "the text is not a number of the type needed",
	badBoolean:      "the text is not a boolean",
	badDate:         "not a valid date such as 2024-12-31",
	badTimestamp:    "the text is not a timestamp such as 2024-12-31 23:59:59.5+01:00",
	unreadTimestamp: "the text is not a timestamp in a supported form, such as 2024-12-31 23:59:59.5+01:00",
	badArgument:     "a function's argument is out of range",
	missingColumn:   "a column is missing from the batch or has another type",
	tooMuchText:     "the results for one batch exceed 2 GiB",
}

func (s state) failed() bool { return s > null }

func failIf(condition bool, cause state) state {
	if condition {
		return cause
	}
	return valid
}

// either returns the first state that is not valid: Spark stops at the first operand that is NULL or fails.
func either(first, second state) state {
	if first != valid {
		return first
	}
	return second
}

func truth(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

type decimal = decimal128.Num

// vector holds a chunk of rows. A value means nothing unless its state is valid.
type vector struct {
	states []state
	// data is []float64 for floats and doubles, []decimal, []string for text and bytes, and else []int64:
	// integers, booleans (0 or 1 in every row), days or microseconds since 1970, and the sizes of collections.
	data any
}

func newVector(t sqlType, rows int) vector {
	v := vector{states: make([]state, rows)}
	switch t.kind {
	case kindFloat, kindDouble:
		v.data = make([]float64, rows)
	case kindDecimal:
		v.data = make([]decimal, rows)
	case kindString, kindBinary:
		v.data = make([]string, rows)
	default:
		v.data = make([]int64, rows)
	}
	return v
}

func values[T any](v *vector) []T { return v.data.([]T)[:len(v.states)] }

func (v *vector) copyRow(row int, from *vector, fromRow int) {
	v.states[row] = from.states[fromRow]
	switch data := v.data.(type) {
	case []int64:
		data[row] = from.data.([]int64)[fromRow]
	case []float64:
		data[row] = from.data.([]float64)[fromRow]
	case []decimal:
		data[row] = from.data.([]decimal)[fromRow]
	case []string:
		data[row] = from.data.([]string)[fromRow]
	}
}

// kernel computes out from its operands, which have as many rows.
type kernel func(out *vector, in []*vector)

// total is unary for a function that cannot fail.
func total[A, R any](f func(A) R) kernel {
	return unary(func(a A) (R, state) { return f(a), valid })
}

// unary, binary and ternary apply f to the rows in which every operand is valid.
func unary[A, R any](f func(A) (R, state)) kernel {
	return func(out *vector, in []*vector) {
		a, r := values[A](in[0]), values[R](out)
		for i, s := range in[0].states {
			if s == valid {
				r[i], s = f(a[i])
			}
			out.states[i] = s
		}
	}
}

func binary[A, B, R any](f func(A, B) (R, state)) kernel {
	return func(out *vector, in []*vector) {
		a, b, r, second := values[A](in[0]), values[B](in[1]), values[R](out), in[1].states
		for i, s := range in[0].states {
			if s = either(s, second[i]); s == valid {
				r[i], s = f(a[i], b[i])
			}
			out.states[i] = s
		}
	}
}

func ternary[A, B, C, R any](f func(A, B, C) (R, state)) kernel {
	return func(out *vector, in []*vector) {
		a, b, c, r := values[A](in[0]), values[B](in[1]), values[C](in[2]), values[R](out)
		for i, s := range in[0].states {
			if s = either(s, either(in[1].states[i], in[2].states[i])); s == valid {
				r[i], s = f(a[i], b[i], c[i])
			}
			out.states[i] = s
		}
	}
}

// firstFailure is the state of a row for an operation that evaluates all of its operands.
func firstFailure(in []*vector, row int) state {
	for _, v := range in {
		if v.states[row].failed() {
			return v.states[row]
		}
	}
	return valid
}
