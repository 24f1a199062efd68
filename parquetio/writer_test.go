package parquetio

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// shelf keeps a writer's files in memory.
type shelf struct {
	mu             sync.Mutex
	files          []*memoryFile
	open, mostOpen int
	failure        error
}

type memoryFile struct {
	bytes.Buffer
	shelf     *shelf
	partition int
	summary   Summary
}

func (s *shelf) create(partition int) (Output, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	s.mostOpen = max(s.mostOpen, s.open)
	return &memoryFile{shelf: s, partition: partition}, nil
}

func (f *memoryFile) Commit(summary Summary) error {
	f.Abort()
	f.shelf.mu.Lock()
	defer f.shelf.mu.Unlock()
	f.summary, f.shelf.files = summary, append(f.shelf.files, f)
	return f.shelf.failure
}

func (f *memoryFile) Abort() {
	f.shelf.mu.Lock()
	defer f.shelf.mu.Unlock()
	f.shelf.open--
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newShelf(t *testing.T, schema *arrow.Schema, options Options) (*shelf, *Writer) {
	t.Helper()
	s := &shelf{}
	w, err := NewWriter(t.Context(), schema, options, s.create)
	must(t, err)
	t.Cleanup(w.Abort)
	return s, w
}

func writeBatch(t *testing.T, batch arrow.RecordBatch, options Options) []*memoryFile {
	t.Helper()
	s, w := newShelf(t, batch.Schema(), options)
	lane := w.NewLane()
	must(t, errors.Join(lane.Write(batch.Columns(), nil), lane.Close(), w.Close()))
	return s.files
}

func readRows(t *testing.T, data []byte, want *arrow.Schema) (rows []string, err error) {
	reader, err := OpenReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for batch, err := range reader.Batches(t.Context(), want) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, rowsOf(batch)...)
	}
	return rows, nil
}

func wantRows(t *testing.T, file *memoryFile, want []string) {
	t.Helper()
	got, err := readRows(t, file.Bytes(), nil)
	must(t, err)
	if len(got) != len(want) || file.summary.Rows != int64(len(want)) || file.summary.Size != int64(file.Len()) {
		t.Fatalf("read %d rows of %d bytes, want %d; summary %+v", len(got), file.Len(), len(want), file.summary)
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("row %d is %s, want %s", i, got[i], want[i])
		}
	}
}

func fromJSON(t *testing.T, text string, fields ...arrow.Field) arrow.RecordBatch {
	t.Helper()
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(text))
	must(t, err)
	return batch
}

func TestRandomTablesRoundTrip(t *testing.T) {
	for seed := range uint64(64) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 1))
			schema := arrow.NewSchema(randomFields(r, 3), nil)
			s, w := newShelf(t, schema, Options{
				Compression: []string{"snappy", "snappy", "zstd", "gzip", "none"}[r.IntN(5)], Encodings: []string{"v1", "v2"}[r.IntN(2)],
			})
			w.groupBytes, w.stageBytes = 1<<(12+r.IntN(12)), 1<<(12+r.IntN(10))
			partitionCount, lane, want := []int{0, 0, 3, 50}[r.IntN(4)], w.NewLane(), map[int][]string{}
			for range 1 + r.IntN(4) {
				g := generator{r, 1 << r.IntN(20), []float64{0, 0.02, 0.5, 1}[r.IntN(4)]}
				batch := g.batch(schema, 1+r.IntN([]int{10, 300, 300, 9000}[r.IntN(4)]))
				batch = batch.NewSlice(r.Int64N(batch.NumRows()/4+1), batch.NumRows()-r.Int64N(2))
				var partitions []int32
				for _, row := range rowsOf(batch) {
					id := 0
					if partitionCount > 0 {
						id = r.IntN(partitionCount)
						partitions = append(partitions, int32(id))
					}
					want[id] = append(want[id], row)
				}
				must(t, lane.Write(batch.Columns(), partitions))
			}
			must(t, errors.Join(lane.Close(), w.Close()))
			if len(s.files) != len(want) {
				t.Fatalf("%d files for %d partitions", len(s.files), len(want))
			}
			for _, file := range s.files {
				got, err := readRows(t, file.Bytes(), schema)
				must(t, err)
				if partitionCount == 0 {
					wantRows(t, file, want[0])
				} else if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want[file.partition]))) {
					t.Fatalf("partition %d has other rows", file.partition)
				}
			}
		})
	}
}

func TestDictionaryOverflowsWithinAChunk(t *testing.T) {
	for _, dataType := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String} {
		schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: dataType, Nullable: true}}, nil)
		s, w := newShelf(t, schema, Options{})
		r, lane := rand.New(rand.NewPCG(1, 2)), w.NewLane()
		few, many := generator{r, 5, 0.1}.batch(schema, 9000), generator{r, 1 << 40, 0.1}.batch(schema, 100_000)
		must(t, errors.Join(lane.Write(few.Columns(), nil), lane.Write(many.Columns(), nil), lane.Close(), w.Close()))
		wantRows(t, s.files[0], append(rowsOf(few), rowsOf(many)...))
	}
}

func numbers(rows int) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	return generator{rand.New(rand.NewPCG(3, 4)), 1 << 40, 0}.batch(schema, rows)
}

func TestLanesShareFilesThatRoll(t *testing.T) {
	batch := numbers(5000)
	for target, wantFiles := range map[int64]int{0: 1, 70_000: 4} {
		s, w := newShelf(t, batch.Schema(), Options{TargetSize: target})
		var lanes sync.WaitGroup
		for range 8 {
			lanes.Go(func() {
				lane := w.NewLane()
				_, _ = lane.Write(batch.Columns(), nil), lane.Close() // the writer keeps their errors
			})
		}
		lanes.Wait()
		must(t, w.Close())
		if len(s.files) != wantFiles {
			t.Fatalf("target %d gave %d files, want %d", target, len(s.files), wantFiles)
		}
		wantRows(t, s.files[0], slices.Repeat(rowsOf(batch), 8/wantFiles))
	}
}

func TestManyPartitionsKeepFewFilesOpen(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	batch, partitions := numbers(400), make([]int32, 400)
	s, w := newShelf(t, batch.Schema(), Options{})
	w.stageBytes = 20_000
	lane := w.NewLane()
	for i := range int32(1000) {
		for row := range partitions {
			partitions[row] = i % 500
		}
		must(t, lane.Write(batch.Columns(), partitions))
	}
	must(t, errors.Join(lane.Close(), w.Close()))
	left, _ := os.ReadDir(scratch)
	if len(s.files) != 500 || s.mostOpen > maxEarlyFiles+maxCommits+runtime.GOMAXPROCS(0)+2 || w.spill.size == 0 || len(left) > 0 {
		t.Fatalf("%d files, %d open at once, %d bytes spilled, %d scratch files", len(s.files), s.mostOpen, w.spill.size, len(left))
	}
}

func TestSmallAndWideWritesAllocateLittle(t *testing.T) {
	for columns, limit := range map[int]uint64{5: 200 << 10, 10_000: 80 << 20} {
		fields := make([]arrow.Field, columns)
		for i := range fields {
			fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: primitiveTypes[i%len(primitiveTypes)], Nullable: true}
		}
		batch := generator{rand.New(rand.NewPCG(5, 6)), 9, 0.1}.batch(arrow.NewSchema(fields, nil), 3)
		writeBatch(t, numbers(1), Options{})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		files := writeBatch(t, batch, Options{})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; used > limit {
			t.Errorf("%d columns allocated %d bytes", columns, used)
		}
		wantRows(t, files[0], rowsOf(batch))
	}
}

func TestFailuresEndTheWriter(t *testing.T) {
	batch := fromJSON(t, `[{"n":1},{"n":null}]`, arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true})
	text := fromJSON(t, `[{"n":"1"}]`, arrow.Field{Name: "n", Type: arrow.BinaryTypes.String})
	for _, bad := range []arrow.RecordBatch{batch, text} {
		s, w := newShelf(t, numbers(0).Schema(), Options{})
		lane := w.NewLane()
		if lane.Write(bad.Columns(), nil) == nil || lane.Close() == nil || w.Close() == nil || len(s.files)+s.open > 0 {
			t.Errorf("a NOT NULL number column took %v", rowsOf(bad))
		}
	}
	s, w := newShelf(t, batch.Schema(), Options{})
	s.failure = errors.New("disk full")
	lane := w.NewLane()
	must(t, errors.Join(lane.Write(batch.Columns(), nil), lane.Close()))
	if err := w.Close(); !errors.Is(err, s.failure) {
		t.Errorf("Close gave %v", err)
	}
}

func TestVoidIsLeftOut(t *testing.T) {
	void := arrow.Field{Name: "v", Type: arrow.Null, Nullable: true}
	batch := fromJSON(t, `[{"s":{"n":1}}]`, void, arrow.Field{Name: "s", Type: arrow.StructOf(void, numbers(0).Schema().Field(0))})
	wantRows(t, writeBatch(t, batch, Options{})[0], []string{"[1]|"})
	for _, dataType := range []arrow.DataType{arrow.Null, arrow.StructOf(void), arrow.ListOf(arrow.Null)} {
		if _, err := newLayout(arrow.NewSchema([]arrow.Field{{Name: "c", Type: dataType}}, nil)); err == nil {
			t.Errorf("%s was accepted", dataType)
		}
	}
}

func TestTextBounds(t *testing.T) {
	long, top := strings.Repeat("a", 63), strings.Repeat("\U0010FFFF", 20)
	for text, want := range map[string][2]any{
		"": {"", ""}, long + "b": {long + "b", long + "b"}, long + "bc": {long + "b", long + "c"},
		long + "é": {long, long[1:] + "b"}, "a\xffz": {"a", "b"}, "a" + top: {"a" + top[:60], "b"}, top: {top[:64], nil},
	} {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil))
		builder.Field(0).(*array.StringBuilder).Append(text)
		if got := writeBatch(t, builder.NewRecordBatch(), Options{})[0].summary.Columns[0]; got.Min != want[0] || got.Max != want[1] {
			t.Errorf("%q has the bounds %q and %q", text, got.Min, got.Max)
		}
	}
}

func TestBoundsCoverEveryRowGroup(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "s", Type: arrow.BinaryTypes.String}}, nil)
	for _, distinct := range []uint64{20, 1 << 40} {
		batch := generator{rand.New(rand.NewPCG(7, 8)), distinct, 0}.batch(schema, 20_000)
		s, w := newShelf(t, schema, Options{})
		w.groupBytes = 50_000
		lane := w.NewLane()
		must(t, errors.Join(lane.Write(batch.Columns(), nil), lane.Close(), w.Close()))
		stats, integers, greatest := s.files[0].summary.Columns, batch.Column(0).(*array.Int64).Int64Values(), ""
		for row := range 20_000 {
			greatest = max(greatest, batch.Column(1).ValueStr(row))
		}
		if stats[0].Min != slices.Min(integers) || stats[0].Max != slices.Max(integers) || stats[1].Min != "" || stats[1].Max != string(upperText([]byte(greatest))) {
			t.Errorf("wrong bounds: %+v", stats)
		}
	}
}
