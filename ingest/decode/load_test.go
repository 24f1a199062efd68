package decode

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// memorySink keeps rows as text, with | between the values.
type memorySink struct {
	mu      sync.Mutex
	rows    []string
	skipped []SkippedRow
	aborted bool
	lanes   int
}

func (s *memorySink) NewLane() Lane {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes++
	return s
}

func (s *memorySink) Abort()       { s.aborted = true }
func (s *memorySink) Close() error { return nil }

func (s *memorySink) Write(batch arrow.RecordBatch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for row := range int(batch.NumRows()) {
		var values []string
		for _, c := range batch.Columns() {
			values = append(values, render(c, row))
		}
		s.rows = append(s.rows, strings.Join(values, "|"))
	}
	return nil
}

func render(values arrow.Array, i int) string {
	if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
		return "∅"
	}
	var parts []string
	switch a := values.(type) {
	case *array.Timestamp:
		return time.UnixMicro(int64(a.Value(i))).UTC().Format("2006-01-02T15:04:05.999999")
	case *array.Struct:
		for field := range a.NumField() {
			parts = append(parts, render(a.Field(field), i))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case array.ListLike:
		for at, end := a.ValueOffsets(i); at < end; at++ {
			parts = append(parts, render(a.ListValues(), int(at)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return strings.Clone(values.ValueStr(i))
}

func describe(fields []arrow.Field) string {
	var parts []string
	for _, f := range fields {
		text := f.Name + ":" + column.TypeName(f.Type)
		if nested, ok := f.Type.(arrow.NestedType); ok {
			text += "<" + describe(nested.Fields()) + ">"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

var testTypes = map[string]arrow.DataType{
	"byte": arrow.PrimitiveTypes.Int8, "short": arrow.PrimitiveTypes.Int16, "integer": arrow.PrimitiveTypes.Int32,
	"long": arrow.PrimitiveTypes.Int64, "float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary, "boolean": arrow.FixedWidthTypes.Boolean,
	"date": arrow.FixedWidthTypes.Date32, "timestamp": arrow.FixedWidthTypes.Timestamp_us, "void": arrow.Null,
	"timestamp_ntz": &arrow.TimestampType{Unit: arrow.Microsecond},
	"money":         &arrow.Decimal128Type{Precision: 6, Scale: 2},
	"wide":          &arrow.Decimal128Type{Precision: 38},
	"longs":         arrow.ListOfField(arrow.Field{Name: "element", Type: arrow.PrimitiveTypes.Int64}),
	"counts":        arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64),
	"point":         arrow.StructOf(arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: "y", Type: arrow.PrimitiveTypes.Int64, Nullable: true}),
	"varchar3":      arrow.BinaryTypes.String,
}

// schemaFrom reads "id:long! name:string", where ! is NOT NULL.
func schemaFrom(text string) *arrow.Schema {
	if text == "" {
		return nil
	}
	var fields []arrow.Field
	for part := range strings.FieldsSeq(text) {
		part, required := strings.CutSuffix(part, "!")
		name, kind, _ := strings.Cut(part, ":")
		field := arrow.Field{Name: name, Type: testTypes[kind], Nullable: !required}
		if kind == "varchar3" {
			field.Metadata = arrow.MetadataFrom(map[string]string{"__CHAR_VARCHAR_TYPE_STRING": "varchar(3)"})
		}
		fields = append(fields, field)
	}
	return arrow.NewSchema(fields, nil)
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

// sourcesOf takes names and contents in turn.
func sourcesOf(files ...string) (sources []Source) {
	for pair := range slices.Chunk(files, 2) {
		data := []byte(pair[1])
		sources = append(sources, Source{Name: pair[0], Size: int64(len(data)), Open: func(context.Context) (Reader, error) {
			return memoryFile{bytes.NewReader(data)}, nil
		}})
	}
	return sources
}

// loaded is all that a run gave.
type loaded struct {
	Result
	*memorySink
	columns string
	// said holds the errors, notes and skipped rows.
	said  string
	sinks int
}

func tryLoad(ctx context.Context, sources []Source, target Target, opts Options) (loaded, error) {
	var sinks []*memorySink
	target.NewSink = func(*arrow.Schema) (Sink, error) {
		sinks = append(sinks, &memorySink{})
		return sinks[len(sinks)-1], nil
	}
	target.SkipRow = func(sink Sink, _ int, row SkippedRow) error {
		s := sink.(*memorySink)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.skipped = append(s.skipped, row)
		return nil
	}
	result, err := Run(ctx, sources, target, opts)
	got := loaded{Result: result, memorySink: &memorySink{}, columns: describe(fieldsOf(result.Schema)), sinks: len(sinks)}
	for _, sink := range sinks {
		if !sink.aborted {
			got.memorySink = sink
		}
		if sink.aborted == (result.Sink == Sink(sink)) {
			return got, fmt.Errorf("a sink is aborted: %v, although the result's is %v", sink.aborted, result.Sink)
		}
	}
	said, rows := slices.Clone(result.Notes), 0
	for _, outcome := range result.Outcomes {
		if said, rows = append(said, outcome.Notes...), rows+int(outcome.Rows); outcome.Err != nil {
			said = append(said, "rejected "+outcome.Err.Error())
		}
	}
	slices.SortFunc(got.skipped, func(a, b SkippedRow) int { return int(a.Line - b.Line) })
	for _, row := range got.skipped {
		said = append(said, fmt.Sprintf("skipped %d %s: %s", row.Line, row.Raw, row.Reason))
	}
	if got.said = strings.Join(said, "\n"); rows != len(got.rows) {
		return got, fmt.Errorf("the outcomes count %d rows, and the sink has %d", rows, len(got.rows))
	}
	return got, err
}

func load(t testing.TB, sources []Source, target Target, opts Options) loaded {
	t.Helper()
	got, err := tryLoad(t.Context(), sources, target, opts)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// example is files, and what loading them must give.
type example struct {
	name string
	// file is short for files named a.csv or a.json.
	csv, json     string
	files         []string
	table, pinned string
	opts          Options
	// columns is checked unless it is empty. rows has ; between rows.
	columns, rows string
	// says has & between texts. No file may be rejected unless the first is "rejected".
	says string
}

func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			files := e.files
			if e.csv != "" {
				files = []string{"a.csv", e.csv}
			} else if e.json != "" {
				files = []string{"a.json", e.json}
			}
			for _, e.opts.chunkSize = range []int{0, 3} {
				e.opts.Workers = 1
				got := load(t, sourcesOf(files...), Target{Schema: schemaFrom(e.table), Pinned: schemaFrom(e.pinned)}, e.opts)
				if rows := strings.Join(got.rows, ";"); rows != e.rows || e.columns != "" && got.columns != e.columns {
					t.Fatalf("chunks of %d:\n got %s\n     %q\nwant %s\n     %q\n%s", e.opts.chunkSize, got.columns, rows, e.columns, e.rows, got.said)
				}
				for text := range strings.SplitSeq(e.says, " & ") {
					if !strings.Contains(got.said, text) || strings.Contains(got.said, "rejected") != strings.HasPrefix(e.says, "rejected") {
						t.Fatalf("chunks of %d: said %q, want %q", e.opts.chunkSize, got.said, e.says)
					}
				}
			}
		})
	}
}

func mustJSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
