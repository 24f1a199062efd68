package column

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

var (
	numbers = []string{
		"0", "7", "-12", "1.234", "-0.125", "0,125", "12,500", "99.5", "1234.567", "-1234.567", "2147483647", "123456789012345", "1234567.12345678", "", "NA", "null", `\N`, "true", "False",
		"1.234e5", "-1,234E-05", "1.000000000000000056e-01", "9.5e22", "9223372036854775807", "-1234567890123456789", "1767225600.125",
		"0.30000000000000004", "-879.1712142300435", "", "-0.0", "1.250", "0.000000000000345584192064786", "1843.9999999999999999", "12345678901234567.0", "0,1234567890123456",
	}
	texts   = []string{"", "a", `""`, `"a;b"`, `"a""b"`, `"""""a"""`, `"a"b"`, `12" hose`, ` "x" `, `"x"y`, strings.Repeat("long ", 13), `"` + strings.Repeat("x", 64) + `"`, `"` + strings.Repeat("é", 150) + `"""`}
	moments = []string{
		"2024-02-29", "13/04/2026", "03.04.2026", "04-13-2026", "04/04/2026 10:30", "2026-01-05T23:59:59.125Z", "1969-12-31 10:00:00",
		"2026-03-29 01:59:59", "2026-10-25 02:30", "2026-01-05T10:00:00.1234560+05:30", "2026-01-05 10:00:00-08", "",
	}
)

// mutated returns an ordinary value, perhaps with a few bytes changed, added or removed.
func mutated(r *rand.Rand, samples []string) string {
	text := samples[r.IntN(len(samples))]
	for range r.IntN(8) - 5 {
		const alphabet = "00112345699-+/.,:e TZ\x14é"
		at := r.IntN(len(text) + 1)
		text = text[:at] + string(alphabet[r.IntN(len(alphabet))])[:r.IntN(2)] + text[min(at+r.IntN(2), len(text)):]
	}
	return text
}

func TestQuickPathsAgreeWithAppend(t *testing.T) {
	defer func(portable bool) { scan.Portable = portable }(scan.Portable)
	native, r := scan.Portable, rand.New(rand.NewPCG(1, 2))
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	types := []arrow.DataType{
		arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Float64, arrow.PrimitiveTypes.Float64,
		arrow.PrimitiveTypes.Float32, &arrow.Decimal128Type{Precision: 6, Scale: 3}, &arrow.Decimal128Type{Precision: 38, Scale: 10},
		arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String,
		arrow.FixedWidthTypes.Date32, arrow.FixedWidthTypes.Timestamp_us, &arrow.TimestampType{Unit: arrow.Microsecond},
	}
	for range 60_000 {
		scan.Portable = native || r.IntN(4) == 0
		field := &Field{Field: arrow.Field{Type: types[r.IntN(len(types))], Nullable: r.IntN(4) > 0}, Inferred: r.IntN(2) == 0}
		rules := &Rules{CommaDecimals: r.IntN(2) == 0, Mark: scalar.Clue(r.IntN(5) % 3), Order: scalar.Clue(r.IntN(5) % 3), Zone: []*time.Location{nil, berlin}[r.IntN(2)]}
		quick, slow := NewBuilder(field, rules), NewBuilder(field, rules)
		samples, habit := numbers, Habit{Guess: scalar.Point}
		if quick.quickMoments() {
			samples, rules.CommaDecimals = moments, true
		}
		if quick.plainText {
			samples, quick.text = texts, make([]byte, 0, r.IntN(1000))
		}
		if rules.CommaDecimals {
			habit.Guess <<= r.IntN(2)
		}
		quick.Adopt(habit)
		slow.Adopt(habit)
		samples = samples[r.IntN(len(samples)):] // runs of like values reach the loops that take several at once
		samples = samples[:1+r.IntN(min(len(samples), 4))]
		var values []string
		for range 9 {
			values = append(values, mutated(r, samples))
		}
		text := scan.Pad([]byte("x;" + strings.Join(values, "\nx;")))
		cells := &Cells{CSV: &scan.CSV{Syntax: scan.Syntax{Delimiter: ';', Quote: '"', Spaced: r.IntN(2) == 0}}, Text: text[:len(text)+scan.Padding]}
		cells.Trim = cells.Spaced && r.IntN(2) == 0
		cells.Split(text, true)
		cells.Records = cells.Index(nil, len(values))
		if slices.ContainsFunc(cells.Records, func(r scan.Record) bool { return r.Fields != 2 }) {
			continue
		}
		quick.AppendCells(cells, 1, func(int, []byte, Misfit) {})
		for row := range cells.Records {
			value, spelling, why := cells.Value(row, 1)
			if slow.clock = (scalar.Clock{}); why != Fits || slow.Append(value, spelling) != Fits {
				slow.AppendNull()
			}
		}
		if !slices.Equal(quick.words, slow.words) || !slices.Equal(quick.nulls, slow.nulls) || string(quick.text) != string(slow.text) || !slices.Equal(quick.offsets, slow.offsets) ||
			quick.Habit.Clues&scalar.Ways != slow.Habit.Clues&scalar.Ways || quick.Habit.Doubt != slow.Habit.Doubt {
			t.Fatalf("%q as %s, %+v: got %v %v %v, want %v %v %v", values, field.Type, rules, quick.words, quick.nulls, quick.Habit, slow.words, slow.nulls, slow.Habit)
		}
	}
}
