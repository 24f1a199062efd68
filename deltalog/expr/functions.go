package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"math"
	"strings"
	"time"
)

// function says how many arguments a function takes, and builds its node from them.
type function struct {
	least, most int
	build       func(b *binder, args []*node) *node
}

const many = math.MaxInt

// typed is a function with one signature.
func typed(result sqlType, k kernel, parameters ...sqlType) function {
	return function{len(parameters), len(parameters), func(b *binder, args []*node) *node {
		cast := make([]*node, len(args))
		for i, arg := range args {
			cast[i] = b.implicit(arg, parameters[i])
		}
		return b.apply(result, k, cast...)
	}}
}

func ofOne(build func(*binder, *node) *node) function {
	return function{1, 1, func(b *binder, args []*node) *node { return build(b, args[0]) }}
}

func ofTwo(build func(b *binder, x, y *node) *node) function {
	return function{2, 2, func(b *binder, args []*node) *node { return build(b, args[0], args[1]) }}
}

func castTo(t sqlType) function {
	return ofOne(func(b *binder, n *node) *node { return b.cast(n, t) })
}

func textEdit(f func(string) string) function { return typed(stringType, total(f), stringType) }

func textTest(f func(s, part string) bool) function {
	return typed(boolType, binary(func(s, part string) (int64, state) { return truth(f(s, part)), valid }), stringType, stringType)
}

// textLength measures text with f, and bytes by their number.
func textLength(f func(string) int64) function {
	return ofOne(func(b *binder, n *node) *node {
		if n.typ == binaryType {
			return b.apply(intType, total(byteCount), n)
		}
		return b.apply(intType, total(f), b.cast(n, stringType))
	})
}

func byteCount(s string) int64 { return int64(len(s)) }

func datePart(f func(time.Time) int) function {
	return typed(intType, total(func(days int64) int64 { return int64(f(dayTime(days))) }), dateType)
}

func timePart(f func(time.Time) int) function {
	return typed(intType, total(func(micros int64) int64 { return int64(f(microTime(micros))) }), timestampType)
}

func fromEpoch(unit int64) function {
	return typed(timestampType, unary(func(v int64) (int64, state) { return multiply(v, unit) }), longType)
}

// functions holds every supported function, by each of its names.
var functions = byEachName(map[string]function{
	"coalesce":   {1, many, (*binder).coalesce},
	"nvl ifnull": {2, 2, (*binder).coalesce},
	"if":         {3, 3, (*binder).caseWhen},
	"nvl2": {3, 3, func(b *binder, args []*node) *node {
		return b.caseWhen([]*node{b.not(b.isNull(args[0])), args[1], args[2]})
	}},
	"nullif":    ofTwo(func(b *binder, x, y *node) *node { return b.caseWhen([]*node{b.compare("=", x, y), nullNode(), x}) }),
	"isnull":    ofOne((*binder).isNull),
	"isnotnull": ofOne(func(b *binder, n *node) *node { return b.not(b.isNull(n)) }),
	"greatest":  {2, many, func(b *binder, args []*node) *node { return b.extreme(greater, args) }},
	"least":     {2, many, func(b *binder, args []*node) *node { return b.extreme(less, args) }},
	"size cardinality": ofOne(func(b *binder, n *node) *node {
		if n.typ.kind != kindCollection {
			return b.refuseTypes(n)
		}
		return b.apply(intType, total(same[int64]), n)
	}),

	"abs":          ofOne(func(b *binder, n *node) *node { return b.negate(n, true) }),
	"floor":        ofOne(func(b *binder, n *node) *node { return b.whole(n, floor, math.Floor) }),
	"ceil ceiling": ofOne(func(b *binder, n *node) *node { return b.whole(n, ceiling, math.Ceil) }),
	"round":        {1, 2, (*binder).round},
	"mod":          ofTwo(func(b *binder, x, y *node) *node { return b.arithmetic("%", x, y) }),
	"sqrt":         typed(doubleType, total(math.Sqrt), doubleType),
	"isnan": ofOne(func(b *binder, n *node) *node {
		return b.compare("<=>", b.implicit(n, doubleType), constant(doubleType, math.NaN()))
	}),

	"length len char_length character_length": textLength(characters),

	"octet_length":     textLength(byteCount),
	"upper ucase":      textEdit(upper),
	"lower lcase":      textEdit(lower),
	"trim btrim":       textEdit(func(s string) string { return strings.Trim(s, " ") }),
	"ltrim":            textEdit(func(s string) string { return strings.TrimLeft(s, " ") }),
	"rtrim":            textEdit(func(s string) string { return strings.TrimRight(s, " ") }),
	"substring substr": {2, 3, (*binder).substring},
	"left":             typed(stringType, binary(func(s string, n int64) (string, state) { return prefix(s, n), valid }), stringType, intType),
	"right":            typed(stringType, binary(func(s string, n int64) (string, state) { return substring(s, -n, n) }), stringType, intType),
	"concat":           {1, many, (*binder).concat},
	"concat_ws":        {2, many, func(b *binder, args []*node) *node { return b.join(false, args) }},
	"replace":          {2, 3, (*binder).replace},
	"lpad":             {2, 3, func(b *binder, args []*node) *node { return b.pad(true, args) }},
	"rpad":             {2, 3, func(b *binder, args []*node) *node { return b.pad(false, args) }},
	"startswith":       textTest(strings.HasPrefix),
	"endswith":         textTest(strings.HasSuffix),
	"contains":         textTest(strings.Contains),
	"instr":            typed(intType, binary(instr), stringType, stringType),
	"split_part":       typed(stringType, ternary(splitPart), stringType, stringType, intType),
	"regexp_like":      {2, 2, (*binder).rlike},
	"md5":              digest(md5.New),
	"sha1 sha":         digest(sha1.New),
	"sha2":             {2, 2, (*binder).sha2},

	"current_timestamp now": {0, 0, func(b *binder, _ []*node) *node { return b.clock(timestampType) }},
	"current_date":          {0, 0, func(b *binder, _ []*node) *node { return b.clock(dateType) }},

	"date to_date":           castTo(dateType),
	"timestamp to_timestamp": castTo(timestampType),
	"year":                   datePart(time.Time.Year),
	"quarter":                datePart(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
	"month":                  datePart(func(t time.Time) int { return int(t.Month()) }),
	"weekofyear":             datePart(func(t time.Time) int { _, week := t.ISOWeek(); return week }),
	"day dayofmonth":         datePart(time.Time.Day),
	"dayofweek":              datePart(func(t time.Time) int { return int(t.Weekday()) + 1 }),
	"weekday":                datePart(func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 }),
	"dayofyear":              datePart(time.Time.YearDay),
	"hour":                   timePart(time.Time.Hour),
	"minute":                 timePart(time.Time.Minute),
	"second":                 timePart(time.Time.Second),
	"date_format":            {2, 2, (*binder).dateFormat},
	"date_trunc":             ofTwo(func(b *binder, unit, n *node) *node { return b.truncate(timestampType, n, unit) }),
	"trunc":                  ofTwo(func(b *binder, n, unit *node) *node { return b.truncate(dateType, n, unit) }),
	"date_add":               ofTwo(func(b *binder, date, days *node) *node { return b.addDays("+", date, days) }),
	"date_sub":               ofTwo(func(b *binder, date, days *node) *node { return b.addDays("-", date, days) }),
	"datediff":               typed(intType, integerKernel("-", intType), dateType, dateType),
	"add_months":             typed(dateType, binary(addMonths), dateType, intType),
	"make_date":              typed(dateType, ternary(makeDate), intType, intType, intType),
	"timestamp_seconds":      fromEpoch(microsPerSecond),
	"timestamp_millis":       fromEpoch(1000),
	"timestamp_micros":       fromEpoch(1),
	"last_day": typed(dateType, unary(func(days int64) (int64, state) {
		year, month, _ := dayTime(days).Date()
		return dateType.fit(civilDay(year, month+1, 0))
	}), dateType),
})

func byEachName(grouped map[string]function) map[string]function {
	named := map[string]function{}
	for names, f := range grouped {
		for name := range strings.FieldsSeq(names) {
			named[name] = f
		}
	}
	return named
}
