package scalar

import (
	"errors"
	"strings"
	"time"
)

// Layout is a spelling of dates or times that the user stated.
type Layout struct {
	layout  string
	hasTime bool
	zoned   bool
	// Order is DayFirst or MonthFirst, or 0 if the year leads.
	Order Clue
}

// Fractions need no element, since package time takes one after any seconds.
var (
	fromStrftime = strings.NewReplacer("%Y", "2006", "%y", "06", "%m", "01", "%d", "02", "%e", "02", "%-m", "01", "%-d", "02",
		"%B", "January", "%b", "Jan", "%A", "Monday", "%a", "Mon", "%H", "15", "%I", "03", "%M", "04", "%S", "05", "%p", "PM",
		".%f", "", "%.f", "", "%z", "Z0700", "%:z", "Z07:00", "%F", "2006-01-02", "%T", "15:04:05")
	fromPattern = strings.NewReplacer("yyyy", "2006", "YYYY", "2006", "yy", "06", "YY", "06", "MMMM", "January", "MMM", "Jan",
		"MM", "01", "M", "01", "dd", "02", "DD", "02", "d", "02", "EEEE", "Monday", "EEE", "Mon", "HH", "15", "H", "15",
		"hh", "03", "h", "03", "mm", "04", "ss", "05", ".SSSSSS", "", ".SSS", "", "a", "PM", "XXX", "Z07:00", "XX", "Z0700",
		"X", "Z07", "'Z'", "Z07:00", "Z", "Z0700", "'", "")
	// Before a separator, a leading zero is optional.
	unpad = strings.NewReplacer("2006", "2006", "01/", "1/", "02/", "2/", "01.", "1.", "02.", "2.", "01-", "1-", "02-", "2-",
		"02 ", "2 ", "02,", "2,", "03:", "3:")
)

// NewLayout takes strftime directives (%d/%m/%Y) or a Spark pattern (dd/MM/yyyy).
func NewLayout(format string) (*Layout, error) {
	replacer := fromPattern
	if strings.Contains(format, "%") {
		replacer = fromStrftime
	}
	layout := replacer.Replace(format)
	l := &Layout{layout: unpad.Replace(layout), zoned: strings.Contains(layout, "Z07")}
	sample := time.Date(2031, 11, 25, 17, 48, 0, 0, time.UTC)
	printed := sample.Format(l.layout)
	back, err := time.Parse(l.layout, printed)
	l.hasTime = back.Hour() != 0
	if err != nil || strings.Contains(layout, "%") || back.YearDay() != sample.YearDay() || back.Year() != sample.Year() ||
		l.hasTime && back.Hour() != sample.Hour() {
		return nil, errors.New("give the year, month and day, as in %d/%m/%Y or dd/MM/yyyy HH:mm:ss")
	}
	if day, month := strings.Index(printed, "25"), strings.Index(printed, "11"); month >= 0 && strings.Index(printed, "31") > month {
		if l.Order = MonthFirst; day < month {
			l.Order = DayFirst
		}
	}
	return l, nil
}

// Parse reads trimmed text. A nil Layout reads nothing.
func (l *Layout) Parse(text []byte) (Moment, bool) {
	if l == nil {
		return Moment{}, false
	}
	t, err := time.ParseInLocation(l.layout, view(text), time.UTC)
	if err != nil && l.zoned { // %z stands for offsets with and without a colon
		t, err = time.ParseInLocation(strings.Replace(l.layout, "Z0700", "Z07:00", 1), view(text), time.UTC)
	}
	year, month, day := t.Date()
	days, ok := civilDays(year, int(month), day)
	hour, minute, second := t.Clock()
	_, offset := t.Zone()
	nanos := int64(hour*3600+minute*60+second)*1e9 + int64(t.Nanosecond())
	return Moment{Days: days, Nanos: nanos, Offset: int64(offset), HasTime: l.hasTime, Zoned: l.zoned}, ok && err == nil
}

// IsUsual reports whether the layout reads nothing that a Calendar would read otherwise with this order.
func (l *Layout) IsUsual(order Clue) bool {
	for _, date := range []string{"2031-11-05", "05/11/2031", "05.11.2031", "05-11-2031"} {
		for _, clock := range []string{"", " 07:08", " 07:08:09", "T07:08:09", " 07:08:09Z", "T07:08:09Z", "T07:08:09+01:00", "T07:08:09+0100"} {
			text := []byte(date + clock)
			stated, ok := l.Parse(text)
			usual, _ := ParseMoment(text, order)
			if usual.Clue = 0; ok && stated != usual {
				return false
			}
		}
	}
	return true
}
