package parquetio

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// firstCorpusRows has the first row of the public files that arrow-go cannot read or reads with other types, as pyarrow reads it.
var firstCorpusRows = map[string]string{
	"hadoop_lz4_compressed.parquet":     `{"c0":1593604800,"c1":"YWJj","v11":42}`,
	"non_hadoop_lz4_compressed.parquet": `{"c0":1593604800,"c1":"YWJj","v11":42}`,
	"old_list_structure.parquet":        `{"a":[[1,2],[3,4]]}`,
	"repeated_no_annotation.parquet":    `{"id":1,"phoneNumbers":null}`,
	"incorrect_map_schema.parquet":      `{"my_map":[{"key":"parent","value":"another"},{"key":"name","value":"report"}]}`,
}

func TestPublicFilesAreReadable(t *testing.T) {
	archive, directory := filepath.FromSlash("../../shared/corpus/parquet-testing.tar.gz"), t.TempDir()
	if _, err := os.Stat(archive); err != nil {
		t.Skip("the public Parquet test files are not available:", err)
	}
	must(t, exec.Command("tar", "-xzf", archive, "-C", directory, "--strip-components=1").Run())
	paths, err := filepath.Glob(filepath.Join(directory, "*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Fatal("the archive has no Parquet files:", err)
	}
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			file, err := os.ReadFile(path)
			must(t, err)
			reference := readWithArrow(t, file)
			var start int64
			for batch, err := range openBytes(t, file).Batches(t.Context(), nil) {
				if name == "int96_from_spark.parquet" && isError[*ConversionError](err) {
					return // it has a value that overflowed in Spark
				}
				must(t, err)
				if expected, ok := firstCorpusRows[name]; ok {
					var actual bytes.Buffer
					must(t, array.RecordToJSON(batch.NewSlice(0, 1), &actual))
					if actual.String() != expected+"\n" {
						t.Errorf("first row %s, expected %s", &actual, expected)
					}
					return
				}
				assertEqualColumns(t, batch, reference, start)
				start += batch.NumRows()
			}
			if reference != nil && start != reference.NumRows() {
				t.Errorf("%d rows, expected %d", start, reference.NumRows())
			}
		})
	}
}

// readWithArrow returns nil if arrow-go cannot read file.
func readWithArrow(t *testing.T, file []byte) (table arrow.Table) {
	defer func() { _ = recover() }()
	table, _ = pqarrow.ReadTable(t.Context(), bytes.NewReader(file), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if table != nil && table.NumCols() > 0 && int64(table.Column(0).Len()) != openBytes(t, file).NumRows() {
		return nil // it stops at a page without values
	}
	return table
}

// assertEqualColumns compares batch with the rows of reference from start, in the columns that have the same type ID.
func assertEqualColumns(t *testing.T, batch arrow.RecordBatch, reference arrow.Table, start int64) {
	for i := 0; reference != nil && i < int(batch.NumCols()); i++ {
		expected, err := array.Concatenate(array.NewChunkedSlice(reference.Column(i).Data(), start, start+batch.NumRows()).Chunks(), memory.DefaultAllocator)
		must(t, err)
		actual := batch.Column(i)
		for row := 0; row < actual.Len() && actual.DataType().ID() == expected.DataType().ID(); row++ {
			if actual.ValueStr(row) != expected.ValueStr(row) {
				t.Fatalf("column %s, row %d: %s, expected %s", batch.ColumnName(i), start+int64(row), actual.ValueStr(row), expected.ValueStr(row))
			}
		}
	}
}
