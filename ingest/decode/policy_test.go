package decode

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestPolicies(t *testing.T) {
	const table, csv, json = "a:long b:string", "a,b\n1,x\nno,y\n3\n4,\"z\n\"\n", "{\"a\":1}\n{\"a\":\"no\",\"b\":\"y\"}\n{\"a\":\n{\"a\":4}\n"
	skip, rescued := Options{OnError: skipRow}, Options{OnError: rescue}
	check(t, []example{
		{name: "skip CSV", csv: csv, table: table, opts: skip, rows: "1|x;4|z\n", says: "skipped 3 no,y: column a & skipped 4 3:"},
		{name: "skip JSON", json: json, table: table, opts: skip, rows: "1|∅;4|∅", says: `skipped 2 {"a":"no","b":"y"} & skipped 3 {"a"::`},
		{name: "skipped rows widen nothing", csv: "a,n\n1,2\nno,x\n", table: "a:long", opts: skip, columns: "a:long n:long", rows: "1|2"},
		{name: "nothing but skipped rows", csv: "a,b\n1\n", opts: skip, says: "rejected a.csv:2"},
		{name: "skip among lists", csv: "l,a\n[1],no\n\"[2,3]\",1\n[4],no\n,2\n[5],3\n", table: "l:longs a:long", opts: skip, rows: "[2 3]|1;∅|2;[5]|3"},
		{name: "rescue CSV", csv: "a,b\n1,x\nno,y\n3\n", table: table, opts: rescued, rows: `1|x|∅;∅|y|{"a":"no"};∅|∅|{"_record":"3"}`, says: "2 rows"},
		{name: "rescue JSON", json: json, table: table, opts: rescued, rows: `1|∅|∅;∅|y|{"a":"no"};∅|∅|{"_record":"{\"a\":"};4|∅|∅`},
		{name: "rescue cannot break NOT NULL", csv: "a\nno\n", table: "a:long!", opts: rescued, says: "rejected"},
		{name: "max-errors", csv: csv, table: table, opts: Options{OnError: skipRow, MaxErrors: 1}, says: "rejected a.csv:3 & --max-errors"},
		{name: "max-errors not passed", csv: csv, table: table, opts: Options{OnError: skipRow, MaxErrors: 2}, rows: "1|x;4|z\n"},
		{name: "missing NOT NULL column", csv: "b\nx\n", table: "a:long! b:string", says: "rejected & NOT NULL"},
		{name: "reject new", files: []string{"1.csv", "a,n\n1,2\n", "2.json", `{"a":1,"n":2}`, "3.json", `{"a":3,"n":null}`}, table: "a:long", opts: Options{NewColumns: "reject"}, rows: "3", says: "rejected 1.csv:1: column n & rejected 2.json & --new-columns"},
		{name: "ignore new", files: []string{"1.csv", "a,n\n1,2\n", "2.json", `{"a":2,"n":2}`}, table: "a:long", opts: Options{NewColumns: "ignore"}, columns: "a:long", rows: "1;2"},
		{name: "rescue new", files: []string{"1.csv", "a,n\n1,2\n", "2.json", `{"a":2,"n":[2]}`}, table: "a:long", opts: Options{NewColumns: rescue}, rows: `1|{"n":"2"};2|{"n":[2]}`},
		{name: "a rejected file adds nothing", files: []string{"1.csv", "a,n\nx,1\n2\n", "2.csv", "a\n1\n"}, columns: "a:long", rows: "1", says: "rejected 1.csv:3"},
		{name: "source column in the file", csv: "a,src\n1,x\n", opts: Options{SourceColumn: "src"}, says: "rejected & --source-column"},
	})
}

func TestRunErrors(t *testing.T) {
	sources := sourcesOf("a.json", `{"a":1,"p":{"x":1}}`)
	for want, target := range map[string]Target{
		"is long in the table": {Schema: schemaFrom("a:long"), Pinned: schemaFrom("a:string")},
		"as NOT NULL":          {Schema: schemaFrom("a:long"), Pinned: schemaFrom("n:long!")},
		`no column "zone"`:     {PartitionBy: []string{"zone"}},
		"plain values":         {PartitionBy: []string{"P"}},
	} {
		if _, err := tryLoad(t.Context(), sources, target, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := tryLoad(t.Context(), sourcesOf("a.csv", "a\n1\n", "b.csv", "a\n12.5\n"), Target{Schema: schemaFrom("a:long")}, Options{OnError: abort})
	if r, ok := errors.AsType[*Rejection](err); !ok || !strings.HasPrefix(r.Error(), `b.csv:2: column a: "12.5" is not a whole number`) {
		t.Errorf("abort gave %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := tryLoad(cancelled, sources, Target{}, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
	full := errors.New("disk full")
	if _, err := Run(t.Context(), sources, Target{NewSink: func(*arrow.Schema) (Sink, error) { return nil, full }}, Options{}); !errors.Is(err, full) {
		t.Errorf("a failing sink gave %v", err)
	}
}

func TestEmptyPartitionValue(t *testing.T) {
	got := load(t, sourcesOf("a.csv", "p,n\n\"\",1\n"), Target{Schema: schemaFrom("p:string! n:long"), PartitionBy: []string{"p"}}, Options{})
	if !strings.Contains(got.said, "is empty") {
		t.Errorf("got %q, %s", got.rows, got.said)
	}
}

func TestValidate(t *testing.T) {
	for flag, opts := range map[string]Options{
		"--format": {Format: "xml"}, "--delimiter": {Delimiter: "ab"}, "--encoding": {Encoding: "runes"}, "--on-error": {OnError: "x"},
		"--date-format": {DateFormat: "%d/%m"}, "--timestamp-format": {TimestampFormat: "%F %Q"}, "--skip-lines": {SkipLines: -1},
		"--source-column": {SourceColumn: "a b"}, "--decimal-mark": {DecimalMark: ";"},
	} {
		if err := opts.Validate(); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

func TestFrom(t *testing.T) {
	for _, c := range []struct{ name, old, more, rows, says string }{
		{"a.csv", "Title\n\na,b\n1,2\n", "3,4\n", "3|4", ""},
		{"a.csv", "a,b\n1,2", "\n3,4\n", "3|4", ""},
		{"a.csv", "a,b\r1,2\r", "\n3,x\n", "", "a.csv:3"},
		{"a.csv", "a,b\n1,2", "5\n3,4\n", "", "copy --force --include"},
		{"a.csv", "a,b\n", "3,4\n", "3|4", ""},
		{"a.json", `{"a":1}`, `{"a":2}`, "2|∅", ""},
		{"a.json", "[{\"a\":1}]\n", `[{"a":2}]`, "2|∅", ""},
	} {
		for _, size := range []int{0, 2} {
			target := Target{Schema: schemaFrom("a:long b:long")}
			sources := sourcesOf(c.name, c.old+c.more)
			sources[0].From = load(t, sourcesOf(c.name, c.old), target, Options{}).Outcomes[0].End
			if got := load(t, sources, target, Options{chunkSize: size}); strings.Join(got.rows, ";") != c.rows || !strings.Contains(got.said, c.says) {
				t.Errorf("%q then %q: got %q, %s", c.old, c.more, got.rows, got.said)
			}
		}
	}
}

// failingFile fails instead of ending.
type failingFile struct {
	io.Reader
	io.ReaderAt
	open *atomic.Int64
}

func (f failingFile) Close() error {
	f.open.Add(-1)
	return nil
}

func TestReadErrorsOutrankRejections(t *testing.T) {
	changed := errors.New("changed while being read")
	var open atomic.Int64
	rows := strings.Repeat("1,2\n", 100_000)
	sources := sourcesOf("bad.csv", "a,b\n1\n"+rows, "good.csv", "a,b\n"+rows, "other.dat", "x", "gone.csv", "", "ok.csv", "a,b\n5,6\n")
	for i, source := range sources[:3] {
		sources[i].Open = func(ctx context.Context) (Reader, error) {
			r, err := source.Open(ctx)
			open.Add(1)
			return failingFile{io.MultiReader(r, iotest.ErrReader(changed)), r, &open}, err
		}
	}
	sources[3].Open = func(context.Context) (Reader, error) { return nil, changed }
	got := load(t, sources, Target{}, Options{Prefetch: 2})
	for i, outcome := range got.Outcomes[:4] {
		if !errors.Is(outcome.Err, changed) {
			t.Errorf("source %d: got %v", i, outcome.Err)
		}
	}
	if strings.Join(got.rows, ";") != "5|6" || open.Load() != 0 {
		t.Errorf("got %d rows, with %d readers left open", len(got.rows), open.Load())
	}
}

func TestGrownFilesKeepTheirHabits(t *testing.T) {
	for _, c := range []struct{ name, head, tail, table, rows, says string }{
		{"a.csv", "id;p\n1;1.234,50\n", "2;1.234\n", "id:long p:double", "2|1234", ""},
		{"a.csv", "id,d\n1,01/25/2020\nbad\n", "2,02/03/2020\n", "id:long d:date", "2|2020-02-03", ""},
		{"a.csv", "id,d\n1,25/01/2020\n", "2,02/03/2020\n3,03/25/2020\n", "id:long d:date", "", "a.csv:3: column d"},
		{"a.json", `{"d":"01/25/2020"}` + "\n", `{"d":"02/03/2020"}` + "\n", "d:date", "2020-02-03", ""},
	} {
		for _, chunkSize := range []int{0, 3} {
			sources := sourcesOf(c.name, c.head+c.tail)
			sources[0].From = int64(len(c.head))
			got := load(t, sources, Target{Schema: schemaFrom(c.table)}, Options{Workers: 1, chunkSize: chunkSize})
			if strings.Join(got.rows, ";") != c.rows || !strings.Contains(got.said, c.says) {
				t.Errorf("%q then %q: got %q, %s", c.head, c.tail, got.rows, got.said)
			}
		}
	}
}
