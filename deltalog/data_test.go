package deltalog

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/internal/storage"
)

// dataTable commits rows, given as a JSON array, to a new table.
func dataTable(t *testing.T, ddl string, partitionBy []string, properties map[string]string, rows string) (*Snapshot, []Add) {
	t.Helper()
	meta, table := sure(NewMetadata(sure(ParseDDL(ddl)), partitionBy, properties)), sure(Open(t.Context(), t.TempDir()))
	w := sure(table.NewDataWriter(t.Context(), meta, DataOptions{}))
	succeed(t, writeJSONRows(w, rows))
	s, adds := table.Empty(), sure(w.Close())
	succeed(t, s.Commit(t.Context(), Commit{Operation: "WRITE", Metadata: meta, Adds: adds}))
	return s, adds
}

func jsonBatch(schema *arrow.Schema, rows string) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return sure(batch, err)
}

func writeJSONRows(w *DataWriter, rows string) error {
	lane := w.NewLane()
	return errors.Join(lane.Write(jsonBatch(w.columns.logical, rows)), lane.Close())
}

func sortedRows(batches ...arrow.RecordBatch) string {
	var text strings.Builder
	for _, batch := range batches {
		sure(0, array.RecordToJSON(batch, &text))
	}
	return strings.Join(slices.Sorted(strings.Lines(text.String())), "")
}

func scanAll(t *testing.T, s *Snapshot) (batches []arrow.RecordBatch) {
	t.Helper()
	for batch, err := range s.Scan(t.Context()) {
		succeed(t, err)
		batches = append(batches, batch)
	}
	return batches
}

func TestPartitionValuesRoundTrip(t *testing.T) {
	for _, c := range []struct{ sqlType, value, logged, folder string }{
		{"STRING", `"a/b +%é"`, "a/b +%é", "p=a%252Fb%20+%2525%C3%A9/"},
		{"STRING", `".."`, "..", "p=.%252E/"},
		{"STRING", `"` + nullFolder + `"`, nullFolder, "p=%255F_HIVE"},
		{"STRING", `"` + strings.Repeat("/", 90) + `"`, strings.Repeat("/", 90), "partition-"},
		{"BINARY", `"AQI="`, "\x01\x02", "p=%2501%2502/"},
		{"BOOLEAN", "false", "false", "p=false/"},
		{"TINYINT", "-8", "-8", "p=-8/"},
		{"FLOAT", "0.1", "0.1", "p=0.1/"},
		{"DOUBLE", `"-Inf"`, "-Infinity", "p=-Infinity/"},
		{"DOUBLE", "1e21", "1E21", "p=1E21/"},
		{"DECIMAL(38,4)", `"-0.5"`, "-0.5000", "p=-0.5000/"},
		{"DATE", `"0001-01-01"`, "0001-01-01", "p=0001-01-01/"},
		{"DATE", "2932897", "+10000-01-01", "p=+10000-01-01/"},
		{"TIMESTAMP", `"1969-12-31T23:59:59.000001Z"`, "1969-12-31T23:59:59.000001Z", "p=1969-12-31T23%253A59%253A59.000001Z/"},
		{"TIMESTAMP_NTZ", `"2024-02-29T01:02:03"`, "2024-02-29 01:02:03.000000", "p=2024-02-29%2001%253A02"},
	} {
		rows := `[{"p":` + c.value + `,"n":1},{"n":2},{"p":` + c.value + `,"n":3}]`
		s, adds := dataTable(t, "p "+c.sqlType+", n INT", []string{"p"}, nil, rows)
		same(t, "files", len(adds), 2)
		if adds[0].PartitionValues["p"] == nil {
			slices.Reverse(adds)
		}
		same(t, "value in the log", *adds[0].PartitionValues["p"], c.logged)
		same(t, "folder", adds[0].Path[:len(c.folder)], c.folder)
		same(t, "folder of null", filepath.Dir(adds[1].Path), "p="+nullFolder)
		same(t, "rows", sortedRows(scanAll(t, s)...), sortedRows(jsonBatch(sure(s.Metadata().Schema()), rows)))
	}
}

func TestEmptyPartitionValueIsNull(t *testing.T) {
	s, adds := dataTable(t, "p STRING, n INT", []string{"p"}, nil, `[{"p":"","n":1},{"n":2}]`)
	same(t, "files", len(adds), 1)
	same(t, "nulls", scanAll(t, s)[0].Column(0).NullN(), 2)
	required := sure(NewMetadata(sure(ParseDDL("p STRING NOT NULL, n INT")), []string{"p"}, nil))
	w := sure(s.Table().NewDataWriter(t.Context(), required, DataOptions{}))
	defer w.Abort()
	same(t, "refused", writeJSONRows(w, `[{"p":""}]`) != nil, true)
}

func TestStatisticsEncloseEveryRow(t *testing.T) {
	for _, c := range []struct{ sqlType, a, b, bounds string }{
		{"DOUBLE", "1", `"NaN"`, ``},
		{"FLOAT", `"NaN"`, "1", ``},
		{"DOUBLE", "1", `"+Inf"`, `"minValues":{"v":1.0},`},
		{"DOUBLE", `"-Inf"`, `"NaN"`, ``},
		{"FLOAT", "0", "0.1", `"minValues":{"v":-0.0},"maxValues":{"v":0.10000000149011612},`},
		{"DECIMAL(38,2)", `"-0.1"`, `"123456789012345678901234.5"`, `"minValues":{"v":-0.10},"maxValues":{"v":123456789012345678901234.50},`},
		{"TIMESTAMP", "-1", "1", `"minValues":{"v":"1969-12-31T23:59:59.999Z"},"maxValues":{"v":"1970-01-01T00:00:00.001Z"},`},
		{"TIMESTAMP_NTZ", "0", `"9999-12-31T23:59:59.999999"`, `"minValues":{"v":"1970-01-01T00:00:00.000"},`},
		{"DATE", "3000000", "3000001", `"minValues":{"v":"9999-12-31"},`},
		{"STRING", `""`, `"` + strings.Repeat("y", 70) + `"`, `"minValues":{"v":""},"maxValues":{"v":"` + strings.Repeat("y", 63) + `z"},`},
	} {
		_, adds := dataTable(t, "v "+c.sqlType, nil, nil, `[{"v":`+c.a+`},{},{"v":`+c.b+`}]`)
		same(t, c.sqlType, adds[0].Stats, `{"numRecords":3,`+c.bounds+`"nullCount":{"v":1}}`)
	}
}

func TestColumnWithoutBoundsKeepsTheBoundsOfOtherColumns(t *testing.T) {
	for _, values := range [][2]string{{"1", `"NaN"`}, {`"NaN"`, `"NaN"`}, {`"-Inf"`, `"+Inf"`}} {
		rows := `[{"id":1,"s":{"v":` + values[0] + `,"w":2.5}},{"id":7,"s":{"v":` + values[1] + `,"w":3.5}}]`
		_, adds := dataTable(t, "id INT, s STRUCT<v: DOUBLE, w: DOUBLE>", nil, nil, rows)
		same(t, rows, adds[0].Stats,
			`{"numRecords":2,"minValues":{"id":1,"s":{"w":2.5}},"maxValues":{"id":7,"s":{"w":3.5}},"nullCount":{"id":0,"s":{"v":0,"w":0}}}`)
	}
}

func TestPropertiesChooseTheStatistics(t *testing.T) {
	meta := sure(NewMetadata(sure(ParseDDL("p INT, l ARRAY<INT>, s STRUCT<a: INT, `b.c`: INT>, z INT")), []string{"p"}, nil))
	for _, c := range []struct{ key, value, required, want string }{
		{"delta.dataSkippingNumIndexedCols", "2", "", `{"s":{"a":1}}`},
		{"delta.dataSkippingNumIndexedCols", "0", "z", `{"z":1}`},
		{"delta.dataSkippingNumIndexedCols", "-1", "", `{"s":{"a":1,"b.c":1},"z":1}`},
		{"delta.dataSkippingStatsColumns", "S.`b.c` , z", "", `{"s":{"b.c":1},"z":1}`},
		{"delta.dataSkippingStatsColumns", "s", "", `{"s":{"a":1,"b.c":1}}`},
	} {
		meta.Configuration = map[string]string{c.key: c.value}
		folder := t.TempDir()
		w := sure(sure(Open(t.Context(), folder)).NewDataWriter(t.Context(), meta, DataOptions{StatsColumns: []string{c.required}, Discard: true}))
		succeed(t, writeJSONRows(w, `[{}]`))
		same(t, c.value, sure(w.Close())[0].Stats, `{"numRecords":1,"nullCount":`+c.want+`}`)
		same(t, "entries after a dry run", len(sure(os.ReadDir(folder))), 0)
	}
}

func TestMappedColumnsAndDeletedRows(t *testing.T) {
	const ddl = "p INT, s STRUCT<a: INT, l: ARRAY<STRUCT<b: STRING>>>, m MAP<STRING, INT>"
	const kept, gone = `{"p":1,"s":{"a":1,"l":[{"b":"x"},null]},"m":[{"key":"k","value":2}]}`, `{"p":1,"s":{"l":[{}]}}`
	for _, mode := range []string{"name", "id"} {
		rows := slices.Repeat([]string{kept}, 30)
		for _, row := range []int{3, 4, 7, 11, 18, 29} {
			rows[row] = gone
		}
		s, adds := dataTable(t, ddl, []string{"p"}, map[string]string{propColumnMapping: mode}, "["+strings.Join(rows, ",")+"]")
		vector := []byte("\xd1\xd3\x39\x64\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
			"\x3a\x30\x00\x00\x01\x00\x00\x00\x00\x00\x05\x00\x10\x00\x00\x00\x03\x00\x04\x00\x07\x00\x0b\x00\x12\x00\x1d\x00")
		framed := binary.BigEndian.AppendUint32(append([]byte{1, 0, 0, 0, byte(len(vector))}, vector...), crc32.ChecksumIEEE(vector))
		outside := filepath.Join(t.TempDir(), "vector.bin")
		adds[0].DeletionVector = &DeletionVector{StorageType: "p", PathOrInlineDV: "file:" + outside, SizeInBytes: int32(len(vector)), Cardinality: 6}
		succeed(t, os.WriteFile(outside, framed, 0o600))
		var batches []arrow.RecordBatch
		for batch, err := range s.ScanFile(t.Context(), &adds[0], nil) {
			batches = append(batches, sure(batch, err))
		}
		same(t, "rows", sortedRows(batches...), strings.Repeat(sortedRows(jsonBatch(sure(s.Metadata().Schema()), "["+kept+"]")), 24))

		framed[len(framed)-6]--
		succeed(t, os.WriteFile(outside, framed, 0o600))
		for _, err := range s.ScanFile(t.Context(), &adds[0], nil) {
			failsWith(t, err, errDamagedVector)
		}
	}
}

func TestAbortDeletesEverything(t *testing.T) {
	meta := sure(NewMetadata(sure(ParseDDL("n INT")), nil, nil))
	for _, closed := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		folder := t.TempDir()
		w := sure(sure(Open(ctx, folder)).NewDataWriter(ctx, meta, DataOptions{TargetSize: 40}))
		succeed(t, writeJSONRows(w, "["+strings.Repeat(`{"n":1},`, 50)+"{}]"))
		if closed {
			same(t, "several files", len(sure(w.Close())) > 1, true)
		}
		cancel()
		w.Abort()
		same(t, "files left", len(sure(os.ReadDir(folder))), 0)
	}
}

type locatedStore struct {
	storage.Store
	location string
}

func (s locatedStore) Location() string { return s.location }

func TestObjectNames(t *testing.T) {
	for _, c := range []struct{ table, logPath, want string }{
		{"/no/t", "p=a%252Fb+c/f", "p=a%2Fb+c/f"},
		{"/no/t t", "file:/no/t%20t/f", "f"},
		{"/no/t", "file:///no/t/a/f", "a/f"},
		{"/no/t", "/no/t2/f", ""},
		{"/no/t", "%2E%2E/f", ""},
		{"/no/t", "s3://b/no/t/f", ""},
		{"s3://b/t", "s3a://b/t/f", "f"},
		{"s3://b", "s3://b/f", "f"},
		{"s3://b/t", "s3://b/t/../f", ""},
		{"azblob://c/t", "abfss://c@account.dfs.core.windows.net/t/f", "f"},
	} {
		name, err := New(locatedStore{location: c.table}).ObjectName(c.logPath)
		same(t, c.logPath, name, c.want)
		same(t, "outside", errors.Is(err, ErrOutsideTable), c.want == "")
	}
	name := sure(New(locatedStore{}).VectorObjectName(&DeletionVector{StorageType: "u", PathOrInlineDV: "ab^-aqEH.-t@S}K{vb[*k^"}))
	same(t, "vector", name, "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin")
}
