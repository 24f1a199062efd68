package expr

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// fails stands for a row on which Spark throws.
const fails = "!"

func readLines(t testing.TB, path string) []string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func arrowType(t testing.TB, name string) arrow.DataType {
	t.Helper()
	integer := arrow.PrimitiveTypes.Int32
	switch name {
	case "struct<n:int,t:struct<x:string>>":
		inner := arrow.StructOf(arrow.Field{Name: "x", Type: arrow.BinaryTypes.String, Nullable: true})
		return arrow.StructOf(arrow.Field{Name: "n", Type: integer, Nullable: true}, arrow.Field{Name: "t", Type: inner, Nullable: true})
	case "array<int>":
		return arrow.ListOf(integer)
	case "map<string,int>":
		return arrow.MapOf(arrow.BinaryTypes.String, integer)
	}
	return mustCompile(t, "CAST(NULL AS "+name+")", nil).Type()
}

// edgeRows returns the rows of columns.jsonl, repeated.
func edgeRows(t testing.TB, repeats int) arrow.RecordBatch {
	t.Helper()
	var fields []arrow.Field
	var columns []arrow.Array
	for _, line := range readLines(t, "testdata/columns.jsonl") {
		var column struct {
			Name, Type string
			Values     json.RawMessage
		}
		if err := json.Unmarshal([]byte(line), &column); err != nil {
			t.Fatal(err)
		}
		field := arrow.Field{Name: column.Name, Type: arrowType(t, column.Type), Nullable: true}
		once, _, err := array.FromJSON(memory.DefaultAllocator, field.Type, strings.NewReader(string(column.Values)))
		if err != nil {
			t.Fatal(column.Name, err)
		}
		all, err := array.Concatenate(slices.Repeat([]arrow.Array{once}, repeats), memory.DefaultAllocator)
		if err != nil {
			t.Fatal(err)
		}
		fields, columns = append(fields, field), append(columns, all)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

func mustCompile(t testing.TB, text string, schema *arrow.Schema) *Expr {
	t.Helper()
	e, err := Compile(text, schema)
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return e
}

func floatCell(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

// cells evaluates e, and spells each row as recordedCells does.
func cells(e *Expr, batch arrow.RecordBatch) []string {
	result, failures := e.Eval(batch)
	out := make([]string, result.Len())
	for i := range out {
		switch r := result.(type) {
		case *array.Float32:
			out[i] = floatCell(float64(r.Value(i)))
		case *array.Decimal128:
			out[i] = formatDecimal(r.Value(i), r.DataType().(*arrow.Decimal128Type).Scale)
		case *array.Binary:
			out[i] = fmt.Sprintf("%X", r.Value(i))
		case *array.Date32:
			out[i] = formatYear(r.Value(i).ToTime(), "-01-02")
		case *array.Timestamp:
			out[i] = fmt.Sprint(int64(r.Value(i)))
		default:
			out[i] = r.ValueStr(i)
		}
		if result.IsNull(i) || result.DataType().ID() == arrow.NULL {
			out[i] = "<nil>"
		}
	}
	for _, failure := range failures {
		out[failure.Row] = strings.Replace(out[failure.Row], "<nil>", fails, 1)
	}
	return out
}

func recordedCells(t testing.TB, typeName, list string) []string {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(list))
	decoder.UseNumber()
	var recorded []any
	if err := decoder.Decode(&recorded); err != nil {
		t.Fatal(err)
	}
	out := make([]string, len(recorded))
	for i, value := range recorded {
		out[i] = fmt.Sprint(value)
		if v, err := strconv.ParseFloat(out[i], 64); err == nil && (typeName == "float" || typeName == "double") {
			out[i] = floatCell(v)
		}
	}
	return out
}

// The results in cases.tsv come from Spark: see test/interop/test_expressions.py.
func TestAgreesWithSpark(t *testing.T) {
	const repeats, cut = 100, 5 // more than one chunk, sliced within a byte of the bitmaps
	once, repeated := edgeRows(t, 1), edgeRows(t, repeats)
	sliced := repeated.NewSlice(cut, repeated.NumRows()-1)
	for _, line := range readLines(t, "testdata/cases.tsv") {
		parts := strings.Split(line, "\t")
		if len(parts) != 3 {
			t.Fatalf("%s: no result is recorded", line)
		}
		text, typeName, want := parts[0], parts[1], recordedCells(t, parts[1], parts[2])
		e, err := Compile(text, once.Schema())
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if gotType, got := typeOf(e.Type()).String(), cells(e, once); gotType != typeName || !slices.Equal(got, want) {
			t.Errorf("%s\n got %s %q\nwant %s %q", text, gotType, got, typeName, want)
			continue
		}
		want = slices.Repeat(want, repeats)[cut : repeated.NumRows()-1]
		var running sync.WaitGroup
		for range 2 {
			running.Go(func() {
				if !slices.Equal(cells(e, sliced), want) {
					t.Errorf("%s: differs on a long, sliced batch", text)
				}
			})
		}
		running.Wait()
		if empty := cells(e, once.NewSlice(0, 0)); len(empty) != 0 {
			t.Errorf("%s: got %q for no rows", text, empty)
		}
	}
}
