package scalar

import (
	"bytes"
	"slices"
	"time"
)

const microsPerDay = 86400e6

// Moment is a date, or a date and time, as it was written.
type Moment struct {
	Days    int64 // since 1970
	Nanos   int64 // since midnight
	Offset  int64 // seconds east of UTC, if Zoned
	HasTime bool
	Zoned   bool
	Clue    Clue
}

// Wall is the time on the clock, in microseconds since 1970.
func (m Moment) Wall() int64 { return m.Days*microsPerDay + m.Nanos/1000 }

// cursor walks over the text of a moment.
type cursor []byte

func (c *cursor) take(set string) bool {
	for i := 0; i < len(set) && len(*c) > 0; i++ {
		if (*c)[0] == set[i] {
			*c = (*c)[1:]
			return true
		}
	}
	return false
}

func (c *cursor) word(word string) bool {
	if len(*c) < len(word) || (*c)[0]|0x20 != word[0]|0x20 || !isAny((*c)[:len(word)], word) {
		return false
	}
	*c = (*c)[len(word):]
	return true
}

// number takes at most limit digits, and says how many there were.
func (c *cursor) number(limit int) (value, width int) {
	text := *c
	for ; width < limit && width < len(text) && isDigit(text[width]); width++ {
		value = value*10 + int(text[width]-'0')
	}
	*c = text[width:]
	return value, width
}

func (c *cursor) monthName() int {
	if len(*c) < 3 || isDigit((*c)[0]) {
		return 0
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); c.word(name) || month == time.September && c.word("sept") || c.word(name[:3]) {
			return int(month)
		}
	}
	return 0
}

// ParseMoment reads trimmed text: a date with a four-digit year, then perhaps a
// time and a zone. guess is the order to take for a date that reads both ways.
func ParseMoment(text []byte, guess Clue) (m Moment, ok bool) {
	if len(text) >= len("20060102T150405") && text[8] == 'T' && digitRun(text) == 8 && digitRun(text[9:]) == 6 { // ISO 8601 without separators
		text = slices.Concat(text[:4], []byte{'-'}, text[4:6], []byte{'-'}, text[6:11], []byte{':'}, text[11:13], []byte{':'}, text[13:])
	}
	c := cursor(text)
	c.weekday()
	year, month, day, clue := c.date(guess)
	if m.Days, ok = civilDays(year, month, day); !ok || len(c) == 0 {
		m.Clue = clue
		return m, ok
	}
	m.Clue, m.HasTime = clue, true
	c.take(",")
	return m, c.take("Tt ") && c.clock(&m) && c.zone(&m) && len(c) == 0
}

// date returns a zero year if there is no date.
func (c *cursor) date(guess Clue) (year, month, day int, clue Clue) {
	if month = c.monthName(); month != 0 {
		c.take(" ")
		day, _ = c.number(2)
		c.take(",")
		return c.year(" "), month, day, 0
	}
	first, width := c.number(4)
	if width == 0 || width == 3 || len(*c) == 0 {
		return 0, 0, 0, 0
	}
	separator := view((*c)[:1])
	if !c.take("-/. ") {
		return 0, 0, 0, 0
	}
	month = c.monthName()
	named := month != 0
	if !named && separator != " " {
		month, _ = c.number(2)
	}
	if width == 4 {
		if c.take(separator) {
			day, _ = c.number(2)
		}
		return first, month, day, 0
	}
	if year = c.year(separator); named {
		return year, month, first, 0
	}
	month, day, clue = monthAndDay(first, month, guess)
	return year, month, day, clue
}

// monthAndDay orders the two numbers before a year.
func monthAndDay(first, second int, guess Clue) (month, day int, clue Clue) {
	switch {
	case first == second:
		return second, first, 0
	case first > 12:
		return second, first, DayFirst
	case second > 12:
		return first, second, MonthFirst
	case guess == MonthFirst:
		return first, second, Doubt
	}
	return second, first, Doubt
}

// weekday passes the name of a day, as mail and HTTP write before the date.
func (c *cursor) weekday() {
	for day := time.Sunday; day <= time.Saturday && len(*c) > 0 && !isDigit((*c)[0]); day++ {
		if name := day.String(); c.word(name) || c.word(name[:3]) {
			c.take(",")
			c.take(" ")
			return
		}
	}
}

func (c *cursor) year(separator string) int {
	if c.take(separator) {
		if year, width := c.number(4); width == 4 {
			return year
		}
	}
	return 0
}

func (c *cursor) clock(m *Moment) bool {
	hour, width := c.number(2)
	if width == 0 || !c.take(":") {
		return false
	}
	minute, width := c.number(2)
	second, nanos := 0, 0
	if width == 2 && c.take(":") {
		if second, width = c.number(2); c.take(".,") {
			var places int
			if nanos, places = c.number(9); places == 0 {
				return false
			}
			nanos *= int(tens[9-places])
			*c = bytes.TrimLeft(*c, "0")
		}
	}
	c.take(" ")
	if afternoon := c.word("pm"); afternoon || c.word("am") {
		if hour < 1 || hour > 12 {
			return false
		}
		if hour %= 12; afternoon {
			hour += 12
		}
		c.take(" ")
	}
	m.Nanos = int64(hour*3600+minute*60+second)*1e9 + int64(nanos)
	return width == 2 && hour < 24 && minute < 60 && second < 60
}

func (c *cursor) zone(m *Moment) bool {
	m.Zoned = len(*c) > 0
	if c.take("Zz") {
		return true
	}
	_ = c.word("utc") || c.word("gmt")
	return len(*c) == 0 || c.offset(m)
}

func (c *cursor) offset(m *Moment) bool {
	west := c.take("-")
	if !west && !c.take("+") {
		return false
	}
	hours, width := c.number(2)
	minutes := 0
	if width == 2 && (c.take(":") || len(*c) > 0 && isDigit((*c)[0])) {
		minutes, width = c.number(2)
	}
	if m.Offset = int64(hours*3600 + minutes*60); west {
		m.Offset = -m.Offset
	}
	return width == 2 && hours <= 18 && minutes < 60
}
