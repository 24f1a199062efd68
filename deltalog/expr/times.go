package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
	microsPerDay    = secondsPerDay * microsPerSecond
)

var (
	unitMicros = map[string]int64{
		"microsecond": 1, "millisecond": 1000, "second": microsPerSecond, "minute": 60 * microsPerSecond,
		"hour": 3600 * microsPerSecond, "day": microsPerDay, "dd": microsPerDay, "week": 7 * microsPerDay,
	}
	unitMonths = map[string]int64{"month": 1, "mon": 1, "mm": 1, "quarter": 3, "year": 12, "yyyy": 12, "yy": 12}
)

func floorDiv(x, y int64) int64 { return x/y - truth(x%y < 0) }

func dayTime(days int64) time.Time     { return time.Unix(days*secondsPerDay, 0).UTC() }
func microTime(micros int64) time.Time { return time.UnixMicro(micros).UTC() }

// civilDay counts the days since 1970. A month or day out of range carries over.
func civilDay(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
}

func makeDate(year, month, day int64) (int64, state) {
	days := civilDay(int(year), time.Month(month), int(day))
	y, m, d := dayTime(days).Date()
	_, s := dateType.fit(days)
	return days, either(s, failIf(int64(y) != year || int64(m) != month || int64(d) != day, badDate))
}

// addMonths keeps to the last day of a month that is too short.
func addMonths(days, months int64) (int64, state) {
	year, month, day := dayTime(days).Date()
	month += time.Month(months)
	return dateType.fit(min(civilDay(year, month, day), civilDay(year, month+1, 0)))
}

// atTimeOfDay joins a day and the microseconds since its start, which must not be negative.
func atTimeOfDay(days, micros int64) (int64, state) {
	start, s := multiply(days, microsPerDay)
	sum, t := add(start, micros)
	return sum, either(s, t)
}

// Patterns are compiled on first use, to keep the start of the process quick.
var (
	datePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^([+-]?\d{4,7})(?:-(\d\d?)(?:-(\d\d?)(?:[ T].*)?)?)?$`)
	})
	timestampPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)` +
			`(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))?` +
			`[\x00- ]*(?:Z|UTC|GMT|(?:UTC|GMT)?([+-])(?:(\d\d?)(?::(\d\d))?|(\d\d)(\d\d)))?)?)?)?)?)?$`)
	})
)

// group reads digits that a pattern has matched.
func group(digits string, absent int64) int64 {
	if v, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return v
	}
	return absent
}

func matchedDate(m []string) (int64, state) {
	return makeDate(group(m[1], 0), group(m[2], 1), group(m[3], 1))
}

func parseDate(s string) (int64, state) {
	if m := datePattern().FindStringSubmatch(sparkTrim(s)); m != nil {
		return matchedDate(m)
	}
	return 0, badDate
}

// parseTimestamp reads Spark's forms, except for a time alone and the rarer spellings of a zone.
func parseTimestamp(s string, zoned bool) (int64, state) {
	m := timestampPattern().FindStringSubmatch(sparkTrim(s))
	if m == nil {
		return 0, either(failIf(mayBeTimestamp(s), unreadTimestamp), badTimestamp)
	}
	days, dateState := matchedDate(m)
	hour, minute, second := group(m[4], 0), group(m[5], 0), group(m[6], 0)
	zoneMinutes := group(m[10]+m[12], 0)
	zone := group(m[9]+m[11], 0)*60 + zoneMinutes
	if dateState != valid || hour > 23 || minute > 59 || second > 59 || zoneMinutes > 59 || zone > 18*60 {
		return 0, badTimestamp
	}
	if zoned {
		minute -= group(m[8]+"1", 1) * zone
	}
	return atTimeOfDay(days, (hour*3600+minute*60+second)*microsPerSecond+group((m[7] + "000000")[:6], 0))
}

// mayBeTimestamp reports whether Spark might read a text that timestampPattern does not.
func mayBeTimestamp(s string) bool {
	s = strings.TrimPrefix(sparkTrim(s), "T")
	return s != "" && skipDigits(s, 0) == len(s) && len(s) <= 2 ||
		strings.Contains(s, ":") && strings.Contains("0123456789+-", s[:1])
}

// formatYear writes the year as Java does, with a sign if it has five digits, and then the rest of a Go layout.
func formatYear(t time.Time, rest string) string {
	if t.Year() > 9999 {
		return t.Format("+2006" + rest)
	}
	return t.Format("2006" + rest)
}

var patternLayouts = map[string]string{
	"yy": "06", "M": "1", "MM": "01", "MMM": "Jan", "MMMM": "January", "d": "2", "dd": "02", "DDD": "002",
	"E": "Mon", "EE": "Mon", "EEE": "Mon", "EEEE": "Monday", "HH": "15", "h": "3", "hh": "03", "a": "PM",
	"m": "4", "mm": "04", "s": "5", "ss": "05",
}

// patternPart turns a run of one letter in a pattern of date_format into a function. It is nil if unsupported.
func patternPart(letters string) func([]byte, time.Time) []byte {
	switch layout, known := patternLayouts[letters]; {
	case known:
		return func(out []byte, t time.Time) []byte { return t.AppendFormat(out, layout) }
	case letters == "yyyy":
		return func(out []byte, t time.Time) []byte { return append(out, formatYear(t, "")...) }
	case letters == "H":
		return func(out []byte, t time.Time) []byte { return strconv.AppendInt(out, int64(t.Hour()), 10) }
	case letters[0] == 'S' && len(letters) <= 9:
		return func(out []byte, t time.Time) []byte {
			return fmt.Appendf(out, "%09d", t.Nanosecond())[:len(out)+len(letters)]
		}
	}
	return nil
}

func (b *binder) dateFormat(args []*node) *node {
	var parts []func([]byte, time.Time) []byte
	for rest := b.pattern(args[1]); rest != ""; {
		text, length := rest[:1], 1
		part := func(out []byte, _ time.Time) []byte { return append(out, text...) }
		switch c := rest[0]; {
		case c == '\'':
			if length, text = scanQuoted(rest, false); length == 0 || strings.HasPrefix(rest, "''") || strings.Contains(text, "'") {
				return b.fail(Unsupported, "the pattern has a quote that is unclosed or doubled")
			}
		case 'a' <= c|0x20 && c|0x20 <= 'z' || strings.Contains("[]{}#", text):
			length = len(rest) - len(strings.TrimLeft(rest, text))
			if part = patternPart(rest[:length]); part == nil {
				return b.fail(Unsupported, "%q in a pattern is not supported", rest[:length])
			}
		}
		parts, rest = append(parts, part), rest[length:]
	}
	return b.apply(stringType, total(func(micros int64) string {
		out, t := make([]byte, 0, 32), microTime(micros)
		for _, part := range parts {
			out = part(out, t)
		}
		return string(out)
	}), b.implicit(args[0], timestampType))
}

// truncate builds trunc, for dates, or date_trunc, for timestamps.
func (b *binder) truncate(t sqlType, value, unitName *node) *node {
	unit := strings.ToLower(fixed[string](b, unitName, stringType, "the unit"))
	value = b.implicit(value, t)
	var start kernel
	switch months, micros := unitMonths[unit], unitMicros[unit]; {
	case months > 0:
		start = unary(func(days int64) (int64, state) {
			year, month, _ := dayTime(days).Date()
			return dateType.fit(civilDay(year, month-(month-1)%time.Month(months), 1))
		})
	case unit == "week":
		start = unary(func(days int64) (int64, state) { return dateType.fit(floorDiv(days+3, 7)*7 - 3) })
	case micros > 0 && t == timestampType:
		return b.apply(t, unary(func(v int64) (int64, state) { return multiply(floorDiv(v, micros), micros) }), value)
	default:
		return b.fail(Unsupported, "%q is not a supported unit", unit)
	}
	return b.cast(b.apply(dateType, start, b.cast(value, dateType)), t)
}

func (b *binder) addDays(op string, date, days *node) *node {
	if days.typ == longType {
		return b.refuseTypes(date, days)
	}
	return b.apply(dateType, integerKernel(op, dateType), b.implicit(date, dateType), b.implicit(days, intType))
}

func (b *binder) addInterval(n *node, op string, interval *syntax) *node {
	b.at = interval
	count, err := strconv.ParseInt(interval.args[0].value, 10, 32)
	count *= group(op+"1", 1)
	unit := strings.TrimSuffix(interval.value, "s")
	micros, s := multiply(count, unitMicros[unit])
	switch months := count * unitMonths[unit]; {
	case !n.typ.temporal():
		return b.refuseTypes(n)
	case err != nil || s != valid || months != int64(int32(months)):
		return b.fail(Unsupported, "the count must be a whole number within the range of an interval")
	case (unit == "year" || unit == "month") && n.typ == dateType:
		return b.apply(dateType, binary(addMonths), n, constant(longType, months))
	case unit == "year" || unit == "month":
		return b.apply(n.typ, unary(func(v int64) (int64, state) {
			day := floorDiv(v, microsPerDay)
			moved, s := addMonths(day, months)
			sum, t := atTimeOfDay(moved, v-day*microsPerDay)
			return sum, either(s, t)
		}), n)
	case (unit == "week" || unit == "day") && n.typ == dateType:
		return b.addDays("+", n, constant(intType, micros/microsPerDay))
	case unitMicros[unit] == 0 || unit == "dd":
		return b.fail(Unsupported, "%q is not a supported unit", interval.value)
	case n.typ == dateType:
		n = b.cast(n, timestampType)
	}
	return b.apply(n.typ, binary(add), n, constant(longType, micros))
}

func (b *binder) clock(t sqlType) *node {
	b.usesClock = true
	now := &node{typ: timestampType, load: func(out *vector, src source) { fill(values[int64](out), src.now) }}
	return b.cast(now, t)
}
