package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func wantRefusal(t *testing.T, text string, err error, kind ErrorKind, name string) {
	t.Helper()
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Kind != kind || name != "" && refusal.Name != name {
		t.Errorf("%.80s: got %v, want kind %d naming %q", text, err, kind, name)
	}
}

func TestRefusesByName(t *testing.T) {
	schema := edgeRows(t, 1).Schema()
	nest := func(before, core, after string, n int) string {
		return strings.Repeat(before, n) + core + strings.Repeat(after, n)
	}
	for kind, cases := range map[ErrorKind]map[string]string{
		Syntax: {
			"": "", "i +": "", "i j": "j", "(i": "", "'open": "'open", "i & 1": "&", "tags[0]": "[", "i IN ()": ")",
			"1x": "1x", "128Y": "128Y", "1e999": "1e999", "i IS 1": "1", "i NOT j": "j", "CASE i END": "END", "s.": "",
			"X'zz'": "x", `'\uD83D'`: "", `status LIKE 'a\\b'`: "like", "i IN (SELECT 1)": "SELECT", "'\xff'": "",
			strings.Repeat("9", 39): "", "1e99999999BD": "",
		},
		UnknownColumn: {"nope > 1": "nope", "s.nope": "s.nope", "i.n": "i.n", "`current_date`": ""},
		Unsupported: {
			"rand() > 0": "rand", "pow(i, 2)": "pow", "trim('x', status)": "trim", "to_date(dtext, 'yyyy')": "to_date",
			"CAST(g AS STRING)": "cast", "g || ''": "||", "CAST(i AS VARCHAR(3))": "VARCHAR", "CAST(d AS INT)": "cast",
			"CAST(i AS DECIMAL(39))": "DECIMAL", "b = 1": "=", "i AND b": "and", "status + status": "+", "d - d": "-",
			"d + l": "+", "s": "s", "s = s": "=", "m.a": "m.a", "size(i)": "size", `"status" = 'a'`: `"status"`,
			"status LIKE num": "like", "substring(bin, 1)": "substring", "greatest(i, num)": "greatest",
			"date_format(ts, 'YYYY')": "date_format", "date_trunc('eon', ts)": "date_trunc", "trunc(d, 'day')": "trunc",
			"round(amount, -1)": "round", "INTERVAL 1 DAY": "interval", "ts + INTERVAL '1 day'": "INTERVAL",
			"ts + INTERVAL 1 QUARTER": "interval", "extract(second FROM ts)": "second",
			`status RLIKE '(?i)k'`: "rlike", `status RLIKE r'\bx'`: "rlike", `status RLIKE '[a&&b]'`: "rlike",
			`status RLIKE '[[:alpha:]]'`: "rlike", `status RLIKE 'a*+'`: "rlike", `status RLIKE 'a{,2}'`: "rlike",
			`status RLIKE '(a$)b'`: "rlike", `status RLIKE r'(a)\1'`: "rlike",
		},
		AlwaysFails: {"i > 1 / 0": "/", "i = 'abc'": "=", "d > DATE '2023-02-29'": "date", "i IN (1, 'x')": "in"},
		TooComplex: {
			nest("(", "1", ")", 200): "", nest("NOT ", "b", "", 200): "", nest("- ", "i", "", 200): "",
			nest("abs(", "i", ")", 200): "", nest("i + ", "i", "", 20_000): "", "lpad(status, 2000000000)": "lpad",
			nest("replace(", "'a'", ", 'a', 'aaaa')", 30):  "replace",
			nest("concat_ws(", "status", ", 1, 2, 3)", 30): "concat_ws",
		},
	} {
		for text, name := range cases {
			_, err := Compile(text, schema)
			wantRefusal(t, text, err, kind, name)
		}
	}
}

func TestLongAndSharedExpressionsStayLinear(t *testing.T) {
	batch := edgeRows(t, 1)
	for _, text := range []string{
		strings.Repeat("i = 5 OR ", 5000) + "i = 1",
		strings.Repeat("nullif(", 100) + "b" + strings.Repeat(", false)", 100),
	} {
		e := mustCompile(t, text, batch.Schema())
		if got := cells(e, batch)[0]; got != "true" || len(e.steps) > len(text) {
			t.Errorf("%.30s: got %s in %d steps", text, got, len(e.steps))
		}
	}
}

func TestStoreAssignment(t *testing.T) {
	batch := edgeRows(t, 1)
	for _, c := range []struct{ text, want, first, fifth string }{
		{"l", "int", "1", fails},
		{"year(ts)", "bigint", "2024", "9999"},
		{"amount * 1.005", "decimal(10,2)", "1.51", fails},
		{"ts", "date", "2024-02-29", "9999-12-31"},
		{"i", "string", "1", "2147483647"},
		{"'2024-01-01'", "date", "2024-01-01", "2024-01-01"},
		{"0", "double", "0", "0"},
		{"NULL", "string", "<nil>", "<nil>"},
		{"NULL", "array<int>", "<nil>", "<nil>"},
	} {
		want := arrowType(t, c.want)
		e, err := CompileAs(c.text, batch.Schema(), want)
		if err != nil {
			t.Fatal(c.text, err)
		}
		result, _ := e.Eval(batch)
		if got := cells(e, batch); got[0] != c.first || got[4] != c.fifth || !arrow.TypeEqual(result.DataType(), want) {
			t.Errorf("%s as %s: got %s %q", c.text, c.want, result.DataType(), got)
		}
	}
	for text, want := range map[string]string{"num": "int", "b": "int", "i": "timestamp", "tags": "array<int>"} {
		_, err := CompileAs(text, batch.Schema(), arrowType(t, want))
		wantRefusal(t, text, err, Unsupported, text)
	}
}

// The spellings are those that deltalake 1.8 stores for constraints.
func TestDeltaRSSpellings(t *testing.T) {
	batch := edgeRows(t, 1)
	const id, sparkID = "\"Order `Id`\"", "`Order ``Id```"
	for stored, spark := range map[string]string{
		id + " > '2.50'::decimal(3, 2) AND i >= -1":                                            sparkID + " > 2.5 AND i >= -1",
		"get_field(get_field(s, 't'), 'x') = 'a'":                                              "s.t.x = 'a'",
		"arrow_cast(i, 'Float64') < 1000":                                                      "i < 1000",
		"arrow_cast(i, 'Decimal128(12, 2)')":                                                   "CAST(i AS DECIMAL(12,2))",
		`ts > arrow_cast('2020-01-01T00:00:00.000000', 'Timestamp(Microsecond, Some("UTC"))')`: "ts > '2020-01-01'",
	} {
		got, want := mustCompile(t, stored, batch.Schema()), mustCompile(t, spark, batch.Schema())
		if !slices.Equal(cells(got, batch), cells(want, batch)) || got.SparkReadable() || !want.SparkReadable() {
			t.Errorf("%s: got %q, want %q", stored, cells(got, batch), cells(want, batch))
		}
	}
	for text, name := range map[string]string{
		"status = " + id:                      id,
		"if(b, " + id + `, "other")`:          `"other"`,
		id + ` > 0 AND status = 'b\c'`:        `'b\c'`,
		"arrow_cast(i, 'UInt8')":              "arrow_cast",
		"arrow_cast(i, 'Decimal128(99, -1)')": "arrow_cast",
	} {
		_, err := Compile(text, batch.Schema())
		wantRefusal(t, text, err, Unsupported, name)
	}
}

func TestColumns(t *testing.T) {
	const text = "S.n + `order ``id``` > year(current_date) AND s.t.x = STATUS"
	if got, err := Columns(text); err != nil || !slices.Equal(got, []string{"S", "order `id`", "STATUS"}) {
		t.Errorf("without a schema: got %q, %v", got, err)
	}
	if got := mustCompile(t, text, edgeRows(t, 1).Schema()).Columns(); !slices.Equal(got, []string{"s", "Order `Id`", "status"}) {
		t.Errorf("with a schema: got %q", got)
	}
	_, err := Columns("a b")
	wantRefusal(t, "a b", err, Syntax, "b")
}

func TestClockIsReadOnceForABatch(t *testing.T) {
	e := mustCompile(t, "current_timestamp()", nil)
	if e.Deterministic() || !mustCompile(t, "1", nil).Deterministic() {
		t.Error("only the clock is not deterministic")
	}
	before := time.Now().UnixMicro()
	result, _ := e.Eval(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 3000))
	times := result.(*array.Timestamp).TimestampValues()
	if now := int64(times[0]); now < before || now > time.Now().UnixMicro() || times[2999] != times[0] {
		t.Errorf("got %d to %d after %d", times[0], times[2999], before)
	}
}

func TestFailuresGiveRowAndCause(t *testing.T) {
	batch := edgeRows(t, 1)
	_, got := mustCompile(t, "(i + 1) / j", batch.Schema()).Eval(batch.NewSlice(3, 6))
	if want := []RowError{{0, causes[divisionByZero]}, {1, causes[overflow]}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFindsColumnsByNameAndType(t *testing.T) {
	batch := edgeRows(t, 1).NewSlice(0, 1)
	for name, want := range map[string]string{"J": "2", "l": fails, "absent": fails} {
		schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: arrow.PrimitiveTypes.Int32}}, nil)
		if got := cells(mustCompile(t, name, schema), batch); got[0] != want {
			t.Errorf("%s: got %s, want %s", name, got[0], want)
		}
	}
}

// Spark reads these forms, so NULL would be a wrong answer.
func TestTryCastDoesNotHideUnsupportedTimestamps(t *testing.T) {
	for _, value := range []string{"2024-01-05 10:20:30 Europe/Paris", "10:20:30", "T10"} {
		_, err := Compile("try_cast('"+value+"' AS TIMESTAMP)", nil)
		wantRefusal(t, value, err, AlwaysFails, "try_cast")
	}
}

func FuzzExpression(f *testing.F) {
	for _, line := range readLines(f, "testdata/cases.tsv") {
		text, _, _ := strings.Cut(line, "\t")
		f.Add(text)
	}
	batch := edgeRows(f, 1)
	f.Fuzz(func(t *testing.T, text string) {
		_, syntaxErr := Columns(text)
		e, err := Compile(text, batch.Schema())
		if _, typed := errors.AsType[*Error](err); typed {
			return
		}
		if err != nil || syntaxErr != nil {
			t.Fatal(err, syntaxErr)
		}
		result, failures := e.Eval(batch)
		if result.Len() != int(batch.NumRows()) || !arrow.TypeEqual(result.DataType(), e.Type()) {
			t.Fatalf("got %d rows of %s", result.Len(), result.DataType())
		}
		for _, failure := range failures {
			if failure.Cause == "" || result.IsValid(failure.Row) && e.Type().ID() != arrow.NULL {
				t.Fatalf("%v is not a null with a cause", failure)
			}
		}
	})
}

func BenchmarkEval(b *testing.B) {
	batch := edgeRows(b, 700)
	for _, text := range []string{
		"l > 0", "amount > 0 AND status IN ('a', 'b')", "g BETWEEN 0 AND 100", "status LIKE 'a%'",
		"amount * j", "CAST(ts AS DATE)", "year(ts)", "date_format(ts, 'yyyy-MM')",
	} {
		e := mustCompile(b, text, batch.Schema())
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				e.Eval(batch)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(batch.NumRows()), "ns/row")
		})
	}
}
