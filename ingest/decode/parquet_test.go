package decode

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

func parquetFile(t *testing.T, schema *arrow.Schema, rows string) string {
	t.Helper()
	return parquetGroups(t, schema, rows, 2)
}

func parquetGroups(t *testing.T, schema *arrow.Schema, rows string, groupRows int64) string {
	t.Helper()
	table, err := array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows})
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	if err := pqarrow.WriteTable(table, &file, groupRows, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestParquet(t *testing.T) {
	file := func(columns, rows string) []string {
		return []string{"a.parquet", parquetFile(t, schemaFrom(columns), rows)}
	}
	const (
		plain  = "i:integer f:float d:money s:string b:binary on:date at:timestamp ok:boolean l:longs p:point"
		record = `"i":1,"f":0.1,"d":"-1.50","s":"é","b":"aGk=","on":"2026-01-05","at":"2026-01-05T10:00:00.000001Z","ok":true,"l":[1,2],"p":{"x":1}`
		row    = "1|0.1|-1.5|é|aGk=|2026-01-05|2026-01-05T10:00:00.000001|true|[1 2]|{1 ∅}"
	)
	nanos := arrow.NewSchema([]arrow.Field{{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ns}, {Name: "u", Type: arrow.PrimitiveTypes.Uint64}}, nil)
	check(t, []example{
		{name: "copied", files: file(plain, "[{"+record+"},{},{"+record+"}]"), rows: row + ";" + strings.Repeat("∅|", 9) + "∅;" + row,
			columns: "i:integer f:float d:decimal(6,2) s:string b:binary on:date at:timestamp ok:boolean l:array<element:long> p:struct<x:long y:long>"},
		{name: "spelled", files: file("x:double "+plain+" m:counts", `[{"x":7,`+record+`,"m":[{"key":"k","value":1}]}]`), pinned: "x:long", rows: "7|" + row + "|[{k 1}]"},
		{name: "maps", files: file("m:counts", `[{"m":[{"key":"k","value":1},{"key":"j"}]},{},{"m":[{"key":"k","value":2}]}]`), rows: "[{k 1} {j ∅}];∅;[{k 2}]"},
		{name: "repeated map key", files: file("m:counts", `[{},{"m":[{"key":"k","value":1},{"key":"k","value":2}]}]`), says: "rejected a.parquet:2"},
		{name: "widened between files", files: append(file("N:integer", `[{"N":1}]`), file("n:long s:string", `[{"n":2,"s":"x"}]`)...), columns: "N:long s:string", rows: "1|∅;2|x"},
		{name: "converted", files: file("N:double", `[{"N":1},{"N":2}]`), table: "n:byte", rows: "1;2"},
		{name: "misfit", files: file("n:double", `[{"n":1},{"n":2},{"n":2.5}]`), table: "n:long", says: `rejected a.parquet:3: column n: "2.5"`},
		{name: "skipped", files: file("n:long", `[{"n":1},{},{"n":3}]`), table: "n:long!", opts: Options{OnError: skipRow}, rows: "1;3", says: "skipped 2"},
		{name: "stray", files: file("n:long", `[{"n":1}]`), table: "m:long", says: "rejected & shares no column"},
		{name: "unsigned", files: []string{"a.parquet", parquetFile(t, nanos, `[{"at":1000,"u":7}]`)}, columns: "at:timestamp u:decimal(20,0)", rows: "1970-01-01T00:00:00.000001|7"},
		{name: "nanoseconds", files: []string{"a.parquet", parquetFile(t, nanos, `[{"at":1001,"u":7}]`)}, says: "rejected & finer"},
		{name: "large whole double", files: file("n:double f:float", `[{"n":1152921504606846976,"f":1073741952}]`), table: "n:long f:long", rows: "1152921504606846976|1073741952"},
		{name: "bytes stay the same", files: file("b:binary s:string n:double", `[{"b":"YWJj","s":"abcd","n":1}]`), table: "b:string s:binary n:long", rows: "abc|YWJjZA==|1"},
		{name: "no type yet", files: file("n:long v:void", `[{"n":1}]`), columns: "n:long", rows: "1"},
		{name: "type from another file", files: append(file("n:long v:void", `[{"n":1}]`), file("n:double v:long", `[{"n":2.5,"v":3}]`)...), columns: "n:double v:long", rows: "1|∅;2.5|3"},
		{name: "not Parquet", files: []string{"a.parquet", "a,b\n1,2\n"}, says: "rejected & damaged"},
	})
}

func TestWorkersShareRowGroups(t *testing.T) {
	var records, want []string
	for i := range 400 {
		records, want = append(records, fmt.Sprintf(`{"n":%d,"s":%s}`, i, []string{`"x"`, "null"}[i%2])), append(want, fmt.Sprint(i, "|", []string{"x", "∅"}[i%2]))
	}
	sources := sourcesOf("a.parquet", parquetFile(t, schemaFrom("n:long s:string"), "["+strings.Join(records, ",")+"]"))
	opts := Options{Workers: 4, chunkSize: 16}
	got := load(t, sources, Target{}, opts)
	slices.Sort(got.rows)
	if slices.Sort(want); !slices.Equal(got.rows, want) {
		t.Errorf("got %q: %s", got.rows, got.said)
	}
	if got = load(t, sources, Target{Schema: schemaFrom("n:byte s:string")}, opts); !strings.Contains(got.said, "a.parquet:129:") {
		t.Errorf("the first misfit is in row 129, but it said %q", got.said)
	}
}

// countedReader counts the bytes that are read out of order, and those of them that come after the end.
type countedReader struct {
	*strings.Reader
	ended        atomic.Bool
	sought, late atomic.Int64
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.ended.Store(err != nil)
	return n, err
}

func (r *countedReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.sought.Add(int64(len(p))); r.ended.Load() {
		r.late.Add(int64(len(p)))
	}
	return r.Reader.ReadAt(p, offset)
}

func (*countedReader) Close() error { return nil }

// A reader checks at the end that its file has not changed, which is worth nothing for what is read later.
func TestParquetIsReadOnceAndToItsEndLast(t *testing.T) {
	record := `{"s":"` + strings.Repeat("x", 50_000) + `","ok":true}`
	schema := schemaFrom("s:string ok:boolean")
	file := parquetFile(t, schema, "["+strings.Repeat(record+",", 39)+record+"]")
	reader := &countedReader{Reader: strings.NewReader(file)}
	source := Source{Name: "a.parquet", Size: int64(len(file)), Open: func(context.Context) (Reader, error) { return reader, nil }}
	got := load(t, []Source{source}, Target{Schema: schema}, Options{Workers: 4})
	if len(got.rows) != 40 || !reader.ended.Load() || reader.late.Load() > 0 || reader.sought.Load() > source.Size/4 {
		t.Errorf("%d rows; of %d bytes, %d were read again, and %d after the end", len(got.rows), source.Size, reader.sought.Load(), reader.late.Load())
	}
}

func TestDecimalsBeyondTheirPrecisionAreRejected(t *testing.T) {
	for value, says := range map[int64]string{99: "", -99: "", 100: "rejected a.parquet:1", -100: "rejected a.parquet:1"} {
		values := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 2})
		values.Append(decimal128.FromI64(value))
		schema := arrow.NewSchema([]arrow.Field{{Name: "d", Type: values.Type(), Nullable: true}}, nil)
		var file bytes.Buffer
		table := array.NewTableFromSlice(schema, [][]arrow.Array{{values.NewArray()}})
		if err := pqarrow.WriteTable(table, &file, 2, nil, pqarrow.DefaultWriterProps()); err != nil {
			t.Fatal(err)
		}
		got := load(t, sourcesOf("a.parquet", file.String()), Target{}, Options{})
		if !strings.Contains(got.said, says) || (len(got.rows) == 1) != (says == "") {
			t.Errorf("%d gave %q: %s", value, got.rows, got.said)
		}
	}
}

func TestLargeParquetBatchesLoadLikeSmallOnes(t *testing.T) {
	const count, misfit = 40_000, 25_000
	var records, want []string
	for i := range count {
		records = append(records, fmt.Sprintf(`{"n":%d,"s":"s%d","l":[%d]}`, i, i, i))
		if i != misfit {
			want = append(want, fmt.Sprintf("%d|s%d|[%d]", i, i, i))
		}
	}
	records[misfit] = `{"s":"without n"}`
	file := parquetGroups(t, schemaFrom("n:long s:string l:longs"), "["+strings.Join(records, ",")+"]", count)
	sources := sourcesOf("a.parquet", file, "b.csv", "n,s\n-1,after\n")
	got := load(t, sources, Target{Schema: schemaFrom("n:long! s:string l:longs")}, Options{Workers: 1, OnError: skipRow})
	if !slices.Equal(got.rows, append(want, "-1|after|∅")) {
		t.Errorf("got %d rows: %s", len(got.rows), got.said)
	}
}

func TestOversizedParquetValueRejectsOnlyItsFile(t *testing.T) {
	values := array.NewStringBuilder(memory.DefaultAllocator)
	values.Append(strings.Repeat("x", maxRecordSize+1))
	table := array.NewTableFromSlice(schemaFrom("s:string"), [][]arrow.Array{{values.NewArray()}})
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStats(false))
	if err := pqarrow.WriteTable(table, &file, 1, properties, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	sources := sourcesOf("a.parquet", file.String(), "b.parquet", file.String(), "c.parquet", file.String(), "d.csv", "s\nshort\n")
	actual := load(t, sources, Target{}, Options{Workers: 3})
	if !slices.Equal(actual.rows, []string{"short"}) || strings.Count(actual.said, "column s: a value exceeds the limit of 64 MiB") != 3 {
		t.Errorf("rows %.20q: %s", actual.rows, actual.said)
	}
}
