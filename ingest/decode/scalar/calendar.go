package scalar

import (
	"encoding/binary"
	"math"
	"time"
)

// Calendar reads the usual spellings of dates and times quickly, by remembering the last date.
type Calendar struct {
	// Guess is the order for dates that read both ways. Those that give a clue
	// beyond Known are not read, so that the caller can take note of them.
	Guess, Known Clue

	head uint64
	tail uint16
	days int64
}

// QuickDate reads YYYY-MM-DD, DD/MM/YYYY or MM/DD/YYYY from the first ten bytes of text, as days since 1970.
func (c *Calendar) QuickDate(text []byte) (days int64, ok bool) {
	head, tail := binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint16(text[8:])
	if head == c.head && tail == c.tail && head != 0 {
		return c.days, true
	}
	w, d := head^0x2D30302D30303030, uint64(tail^0x3030)
	if nonDigits(w)|nonDigits(d)|w&0xFF0000FF00000000 == 0 {
		days, ok = civilDays(int(fold(w, 4)), pair(w>>40), pair(d))
	} else if mark := text[2]; mark-'-' <= '/'-'-' && text[5] == mark {
		const marks = 0xFF0000FF0000
		w = (head ^ zeroes) &^ marks
		month, day, clue := monthAndDay(pair(w), pair(w>>24), c.Guess)
		days, ok = civilDays(100*pair(w>>48)+pair(d), month, day)
		ok = ok && nonDigits(w)|nonDigits(d) == 0 && clue&^c.Known == 0
	}
	if ok {
		c.head, c.tail, c.days = head, tail, days
	}
	return days, ok
}

// pair is the value of the first two digits of w.
func pair(w uint64) int { return int(w&15*10 + w>>8&15) }

// QuickTime reads a date at the start of text, then T or a space, hh:mm, perhaps
// seconds with up to six places, and perhaps Z or an offset. It returns the length, or 0.
func (c *Calendar) QuickTime(text []byte) (micros int64, length int, zoned bool) {
	t := (*[Slack]byte)(text)
	days, ok := c.QuickDate(t[:])
	w, length := binary.LittleEndian.Uint64(t[11:])^0x30303A30303A3030, 19
	if t[16] != ':' {
		w, length = w&(1<<40-1), 16
	}
	if !ok || t[10] != 'T' && t[10] != ' ' || nonDigits(w)|w&0x0000FF0000FF0000 != 0 {
		return 0, 0, false
	}
	w = w*10 + w>>8
	hour, minute, second := int64(w&255), int64(w>>24&255), int64(w>>48&255)
	if hour > 23 || minute > 59 || second > 59 {
		return 0, 0, false
	}
	micros = (days*86400 + hour*3600 + minute*60 + second) * 1e6
	if length == 19 && t[19] == '.' {
		w = binary.LittleEndian.Uint64(t[20:]) ^ zeroes
		n := countDigits(w)
		if n == 0 || n > 7 || n == 7 && t[26] != '0' { // .NET writes seven places
			return 0, 0, false
		}
		length += n + 1
		n = min(n, 6)
		micros += int64(fold(w, n) * tens[6-n])
	}
	switch t[length] {
	case 'Z':
		return micros, length + 1, true
	case '+', '-':
		var m Moment
		rest := cursor(t[length:])
		if !rest.offset(&m) {
			return 0, 0, false
		}
		return micros - m.Offset*1e6, Slack - len(rest), true
	}
	return micros, length, false
}

// Clock turns the times on one zone's clocks into instants, by remembering the last offset.
type Clock struct {
	// The offset holds for wall times from start until end.
	start, end, offset int64
}

// Instant takes and gives microseconds since 1970. It is not ok if the clocks
// skipped the time, and gives the earlier if they passed it twice.
func (c *Clock) Instant(wall int64, zone *time.Location) (_ int64, ok bool) {
	if c.start <= wall && wall < c.end {
		return wall - c.offset, true
	}
	offsetAt := func(micros int64) int64 {
		_, seconds := time.UnixMicro(micros).In(zone).Zone()
		return int64(seconds) * 1e6
	}
	*c = Clock{math.MinInt64, math.MaxInt64, offsetAt(wall)}
	start, end := time.UnixMicro(wall).In(zone).ZoneBounds()
	if !start.IsZero() {
		c.start = start.UnixMicro() + microsPerDay
	}
	if !end.IsZero() {
		c.end = end.UnixMicro() - microsPerDay
	}
	if c.start <= wall && wall < c.end {
		return wall - c.offset, true
	}
	for _, near := range [...]int64{wall - microsPerDay, wall + microsPerDay} {
		if offset := offsetAt(near); offsetAt(wall-offset) == offset {
			return wall - offset, true
		}
	}
	return 0, false
}

var monthDays = [13]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// civilDays counts days since 1970 in the proleptic Gregorian calendar.
func civilDays(year, month, day int) (int64, bool) {
	if year < 1 || month < 1 || month > 12 || day < 1 || day > monthDays[month] {
		return 0, false
	}
	if month == 2 && day == 29 && (year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	if month < 3 { // a year that starts in March has its leap day last
		year, month = year-1, month+12
	}
	return int64(365*year + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 719469), true
}
