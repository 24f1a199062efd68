package ingest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/deltaload/deltaload/deltalog"
)

// encodeParquetColumn returns a file whose column n has the given type and JSON rows.
func encodeParquetColumn(dataType arrow.DataType, rows string, properties ...parquet.WriterProperty) []byte {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: dataType, Nullable: true}}, nil)
	var file bytes.Buffer
	table := must(array.TableFromJSON(memory.DefaultAllocator, schema, []string{rows}))
	must(0, pqarrow.WriteTable(table, &file, 100, parquet.NewWriterProperties(properties...), pqarrow.DefaultWriterProps()))
	return file.Bytes()
}

// commitDataFile adds content to the table as another engine would. edit may change the add action.
func (f *fixture) commitDataFile(name string, content []byte, edit func(*deltalog.Add)) {
	f.ok(os.WriteFile(f.path(name), content, 0o600))
	add := deltalog.Add{Path: name, Size: int64(len(content)), DataChange: true, PartitionValues: map[string]*string{}}
	if edit != nil {
		edit(&add)
	}
	f.ok(f.snapshot().Commit(f.Context(), deltalog.Commit{Operation: "WRITE", Adds: []deltalog.Add{add}}))
}

func TestFsckDropsOnlyCorruptFiles(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	valid := encodeParquetColumn(arrow.PrimitiveTypes.Int64, `[{"n":2}]`)
	encryption := parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties("0123456789abcdef"))
	f.commitDataFile("encrypted.parquet", encodeParquetColumn(arrow.PrimitiveTypes.Int64, `[{"n":2}]`, encryption), nil)
	f.commitDataFile("other-type.parquet", encodeParquetColumn(arrow.BinaryTypes.String, `[{"n":"x"}]`), nil)
	f.commitDataFile("wrong-count.parquet", valid, func(add *deltalog.Add) { add.Stats = `{"numRecords":5}` })
	f.commitDataFile("wrong-size.parquet", valid, func(add *deltalog.Add) { add.Size++ })
	f.commitDataFile("truncated.parquet", valid[:len(valid)/2], func(add *deltalog.Add) { add.Size = int64(len(valid)) })
	f.commitDataFile("without-page.parquet", slices.Concat(valid[:4], valid[20:]), func(add *deltalog.Add) { add.Size = int64(len(valid)) })
	f.commitDataFile("zeroed.parquet", slices.Concat(valid[:4], make([]byte, 16), valid[20:]), nil)

	expectedDropped := []string{"truncated.parquet", "without-page.parquet", "zeroed.parquet"}
	expectedUnreadable := []string{"encrypted.parquet", "other-type.parquet", "wrong-count.parquet", "wrong-size.parquet"}
	namesByState := map[string][]string{}
	for _, finding := range must(f.loader(f.store, Options{}).Verify(f.Context(), true)).Findings {
		namesByState[finding.State] = append(namesByState[finding.State], finding.Name)
	}
	result := must(Fsck(f.Context(), f.store.Location(), FsckOptions{Deep: true}))
	var kept []string
	for _, file := range result.Unreadable {
		kept = append(kept, file.Name)
	}
	for subject, names := range map[string][2][]string{
		StateDataLost: {namesByState[StateDataLost], expectedDropped}, StateUnreadable: {namesByState[StateUnreadable], expectedUnreadable},
		"dropped": {result.Dropped, expectedDropped}, "kept": {kept, expectedUnreadable},
	} {
		if actual := slices.Sorted(slices.Values(names[0])); !slices.Equal(actual, names[1]) {
			t.Errorf("%s: %q, expected %q", subject, actual, names[1])
		}
	}
	if again := must(Fsck(f.Context(), f.store.Location(), FsckOptions{Deep: true})); again.Version != result.Version || f.snapshot().NumFiles() != 5 {
		t.Errorf("a second run returned %+v, and the table has %d files", again, f.snapshot().NumFiles())
	}
}

func TestCancelledFsckDropsNothing(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	ctx, cancel := context.WithCancel(f.Context())
	cancel()
	if faults, err := f.snapshot().CheckFiles(ctx, true); !errors.Is(err, context.Canceled) || len(faults) > 0 {
		t.Errorf("errors %v and %v", faults, err)
	}
}
