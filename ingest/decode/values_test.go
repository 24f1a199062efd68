package decode

import (
	"strings"
	"testing"
	"time"
)

// oneColumn is a file with the given values, between which are |, in its column v.
func oneColumn(values string) string {
	return "k\tv\n\t" + strings.ReplaceAll(values, "|", "\n\t") + "\n"
}

func valueExample(values, kind, want string) example {
	e := example{name: kind + " " + values, csv: oneColumn(values), columns: "k:string v:" + kind}
	e.rows = "∅|" + strings.ReplaceAll(want, "|", ";∅|")
	return e
}

func TestInference(t *testing.T) {
	var examples []example
	for _, c := range [][3]string{
		{"4410|0072|0000", "string", "4410|0072|0000"},
		{"1|-0|9223372036854775807|N/A|NULL|\\N", "long", "1|0|9223372036854775807|∅|∅|∅"},
		{"9223372036854775808", "string", "9223372036854775808"},
		{"100000000000000000000|1.5", "string", "100000000000000000000|1.5"},
		{"+4915112345678|5", "string", "+4915112345678|5"},
		{"12|12.75|1e3|.5|NaN|-inf", "double", "12|12.75|1000|0.5|NaN|-Inf"},
		{"9007199254740993|0.5", "string", "9007199254740993|0.5"},
		{"0.10000000000000001|0.30000000000000004", "double", "0.1|0.30000000000000004"},
		{"0.1000000000000000000001", "string", "0.1000000000000000000001"},
		{"1e999", "string", "1e999"},
		{"1e-999", "string", "1e-999"},
		{"12,25|1.234,5|1,234", "double", "12.25|1234.5|1.234"},
		{"1,234|2.5", "double", "1234|2.5"},
		{"1.234|5.678", "double", "1.234|5.678"},
		{"1.234|2,5", "double", "1234|2.5"},
		{"1\u00a0200|15", "long", "1200|15"},
		{"123 456 789", "string", "123 456 789"},
		{"192.168.100.200", "string", "192.168.100.200"},
		{"Nan|Inf", "string", "Nan|Inf"},
		{"NA|NO", "string", "NA|NO"},
		{"TRUE|false", "boolean", "true|false"},
		{"2026-01-05|2026/1/6|7 Jan 2026|January 8, 2026|31.01.2026|01.02.2026", "date", "2026-01-05|2026-01-06|2026-01-07|2026-01-08|2026-01-31|2026-02-01"},
		{"3/4/2026|3/14/2026", "date", "2026-03-04|2026-03-14"},
		{"2026-02-30", "string", "2026-02-30"},
		{"2024-11-03T05:40Z|2024-11-03T07:41:30+02:00|2024-11-03|9999-12-31 23:59:59.999999000|11/23/2024 1:02 PM", "timestamp",
			"2024-11-03T05:40:00|2024-11-03T05:41:30|2024-11-03T00:00:00|9999-12-31T23:59:59.999999|2024-11-23T13:02:00"},
		{"2024-11-03T05:40:00.123456789Z", "string", "2024-11-03T05:40:00.123456789Z"},
	} {
		examples = append(examples, valueExample(c[0], c[1], c[2]))
	}
	check(t, examples)
}

func TestValuesThatFit(t *testing.T) {
	var examples []example
	for _, c := range [][3]string{
		{"12.0|1e3|+5|−7|1 234|1,234,567", "long", "12|1000|5|-7|1234|1234567"},
		{"-128|127", "byte", "-128|127"},
		{"-32768", "short", "-32768"},
		{"2147483647", "integer", "2147483647"},
		{"0.1|16777216", "float", "0.1|1.6777216e+07"},
		{"9999.99|-0.5|1.500|1e2", "money", "9999.99|-0.5|1.5|100"},
		{"-99999999999999999999999999999999999999", "wide", "-99999999999999999999999999999999999999"},
		{"yes|0|T", "boolean", "true|false|true"},
		{"aGk=", "binary", "aGk="},
		{"2026-01-05 00:00:00|0001-01-01", "date", "2026-01-05|0001-01-01"},
		{"2026-01-05 10:00:00", "timestamp_ntz", "2026-01-05T10:00:00"},
		{"NULL", "void", "∅"},
		{"äöü", "varchar3", "äöü"},
		{"[1, 2]|[]", "longs", "[1 2]|[]"},
		{`{"a":1}`, "counts", "[{a 1}]"},
		{`{"X":1}|null`, "point", "{1 ∅}|∅"},
	} {
		e := valueExample(c[0], c[1], c[2])
		e.table, e.columns = e.columns, ""
		examples = append(examples, e)
	}
	check(t, examples)
}

func TestValuesThatDoNotFit(t *testing.T) {
	var examples []example
	for _, c := range [][3]string{
		{"12.75", "long", "whole number"}, {"1.234", "long", "--decimal-mark"}, {"1,234", "long", "--decimal-mark"},
		{"007", "long", "--schema"}, {"+4915112345678", "long", "--schema"}, {"128", "byte", "out of range"},
		{"9223372036854775808", "long", "out of range"}, {"9007199254740993", "double", "rounded"}, {"16777217", "float", "rounded"},
		{"0.125", "money", "rounded"}, {"10000", "money", "out of range"}, {"NaN", "long", "not of type long"},
		{"maybe", "boolean", "boolean"}, {"!!", "binary", "base64"}, {"x", "void", "void"}, {"abcd", "varchar3", "longer"},
		{"2026-01-05 10:00", "date", "would drop"}, {"03/04/2026", "date", "--date-format"}, {"45000", "date", "--date-format"},
		{"03/04/2026|13/04/2026|04/13/2026", "date", "--date-format"},
		{"2026-01-05T10:00:00Z", "timestamp_ntz", "zone"}, {"2026-01-05T10:00:00.0000001", "timestamp", "finer"},
		{"NA", "long!", "NOT NULL"}, {"[null]", "longs", "array"}, {`{"y":1}`, "point", "struct"}, {`{"x":1,"z":2}`, "point", "struct"},
	} {
		examples = append(examples, example{name: c[1] + " " + c[0], csv: oneColumn(c[0]), table: "k:string v:" + c[1], says: "rejected a.csv:2: column v & " + c[2]})
	}
	check(t, examples)
}

func TestValueOptions(t *testing.T) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Skip("no time zones:", err)
	}
	check(t, []example{
		{name: "pinned zero padding", csv: "a\n007\n", table: "a:long", pinned: "a:long", rows: "7"},
		{name: "the line that made text", csv: "a\n1\n2\nx\n3\n", rows: "1;2;x;3", says: `because of "x" at a.csv:4`},
		{name: "infer none", csv: "a,b\n1,NA\n", opts: Options{Infer: "none"}, columns: "a:string b:string", rows: "1|NA"},
		{name: "European export", files: []string{"b.csv", "Preisliste Januar\n\nart;preis;tag\nNetz;12,25;31.01.2026\n;;\n"}, table: "art:string preis:double tag:date", rows: "Netz|12.25|2026-01-31"},
		{name: "unsettled mark", csv: "a;b\nx;1.234\n", says: "rejected a.csv:2 & --decimal-mark"},
		{name: "mark from another column", csv: "a;b\n0,5;1.234\n", table: "a:double b:long", rows: "0.5|1234"},
		{name: "thousands only by another column", csv: "lat;price\n59.913;1,5\n", says: "rejected a.csv:2 & --decimal-mark"},
		{name: "decimals by another column", csv: "kg;price\n1,125;1,5\n", rows: "1.125|1.5"},
		{name: "thousands or zeros in a whole number", csv: "item\tqty\ny\t12.000\n", table: "item:string qty:long", says: "rejected a.csv:2 & --decimal-mark"},
		{name: "padded month", files: []string{"month=01/a.csv", "n\n1\n", "month=00/a.csv", "n\n2\n"}, table: "n:long month:long", rows: "1|1;2|0"},
		{name: "stated mark", csv: "a,b\nx,\"1,234\"\n", opts: Options{DecimalMark: "comma"}, rows: "x|1.234"},
		{name: "commas in a comma file", csv: "a,b\n\"1,2\",\"1,234\"\n", rows: "1,2|1,234"},
		{name: "order from another file", files: []string{"1.csv", "d\n03/04/2026\n", "2.csv", "d\n03/24/2026\n"}, rows: "2026-03-04;2026-03-24"},
		{name: "each file its own order", files: []string{"1.csv", "d\n03/04/2026\n24/03/2026\n", "2.csv", "d\n03/04/2026\n03/24/2026\n"}, rows: "2026-04-03;2026-03-24;2026-03-04;2026-03-24"},
		{name: "date format", csv: "d,t\n3/4/2026,03/04/2026 10:00\n", opts: Options{DateFormat: "%m/%d/%Y"}, rows: "2026-03-04|2026-03-04T10:00:00"},
		{name: "patterns", csv: "d,t\n20260304,04.03.26 10h05\n", opts: Options{DateFormat: "yyyyMMdd", TimestampFormat: "%d.%m.%y %Hh%M"}, rows: "2026-03-04|2026-03-04T10:05:00"},
		{name: "time zone", csv: "t\n2026-07-01 12:00:00\n2026-10-25 02:30:00\n2026-07-01T12:00:00Z\n", opts: Options{Timezone: oslo}, rows: "2026-07-01T10:00:00;2026-10-25T00:30:00;2026-07-01T12:00:00"},
		{name: "skipped time", csv: "t\n2026-03-29 02:30:00\n", table: "t:timestamp", opts: Options{Timezone: oslo}, says: "rejected & --timezone"},
	})
}

func TestOrderIsRemembered(t *testing.T) {
	first := load(t, sourcesOf("a.csv", "d\n03/24/2026\n"), Target{}, Options{})
	second := load(t, sourcesOf("b.csv", "d\n03/04/2026\n"), Target{Schema: first.Schema}, Options{})
	if got := strings.Join(second.rows, ";"); got != "2026-03-04" {
		t.Fatalf("got %q: %s", got, second.said)
	}
	mixed := load(t, sourcesOf("c.csv", "d\n24/03/2026\n"), Target{Schema: second.Schema}, Options{})
	if last := load(t, sourcesOf("d.csv", "d\n03/04/2026\n"), Target{Schema: mixed.Schema}, Options{}); !strings.Contains(last.said, "--date-format") {
		t.Fatalf("a column with both orders settled %q", last.rows)
	}
}
