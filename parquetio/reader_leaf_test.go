package parquetio

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

func TestColumnsOfAnotherWriter(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 2))
		fields := append(randomFields(r, int(seed%4)), nullable("d", &arrow.Decimal128Type{Precision: 1 + int32(seed%38)}))
		batch := generator{r, 1 << r.IntN(14), []float64{0, 0.02, 0.5, 1}[r.IntN(4)]}.batch(arrow.NewSchema(fields, nil), 1+r.IntN(4000))
		var file bytes.Buffer
		w, err := pqarrow.NewFileWriter(batch.Schema(), &file, parquet.NewWriterProperties(
			parquet.WithDataPageVersion([]parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2}[r.IntN(2)]),
			parquet.WithCompression([]compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Lz4Raw}[r.IntN(5)]),
			parquet.WithStoreDecimalAsInteger(r.IntN(2) == 0), parquet.WithEncodingFor("f0", boolEncoding(r, fields[0])),
			parquet.WithDictionaryDefault(r.IntN(3) > 0), parquet.WithDictionaryPageSizeLimit(1<<(8+r.IntN(10))),
			parquet.WithDataPageSize(1<<(6+r.IntN(12))), parquet.WithBatchSize(1+r.Int64N(500)), parquet.WithMaxRowGroupLength(500+r.Int64N(6000)),
		), pqarrow.DefaultWriterProps())
		must(t, err)
		must(t, errors.Join(w.Write(batch), w.Close()))

		reader, err := OpenReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
		must(t, err)
		reader.Transient, reader.readAhead = r.IntN(2) == 0, 1<<r.IntN(16)
		var got []string
		for read, err := range reader.Batches(t.Context(), nil) {
			must(t, err)
			got = append(got, rowsOf(read)...)
		}
		// pqarrow writes the elements that null lists hide, so its own reading is the reference.
		table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(file.Bytes()), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		must(t, err)
		var want []string
		for batches := array.NewTableReader(table, -1); batches.Next(); {
			want = append(want, rowsOf(batches.RecordBatch())...)
		}
		if !slices.Equal(got, want) || len(got) != int(batch.NumRows()) {
			t.Fatalf("seed %d: the rows differ", seed)
		}
	}
}

func boolEncoding(r *rand.Rand, field arrow.Field) parquet.Encoding {
	if field.Type.ID() == arrow.BOOL && r.IntN(2) == 0 {
		return parquet.Encodings.RLE
	}
	return parquet.Encodings.Plain
}

func TestLevelsThatNoRowCanHaveAreDamage(t *testing.T) {
	batch := fromJSON(t, `[{"l":[1,2]},{"l":[3]}]`, nullable("l", arrow.ListOfNonNullable(arrow.PrimitiveTypes.Int64)))
	sound := writeBatch(t, batch, Options{Compression: "none"})[0].Bytes()
	// The repetition levels 0, 1 and 0 are three runs, and the definition levels one.
	const levels = "\x02\x00\x02\x01\x02\x00\x02\x00\x00\x00\x06\x02"
	at := bytes.Index(sound, []byte(levels))
	for _, damage := range []map[int]byte{{1: 1, 3: 0}, {3: 2}, {11: 3}} {
		damaged := slices.Clone(sound)
		for offset, level := range damage {
			damaged[at+offset] = level
		}
		if rows, err := readRows(t, damaged, nil); at < 0 || !errors.Is(err, errMalformedPage) {
			t.Errorf("%v at %d gave %q: %v", damage, at, rows, err)
		}
	}
}

func TestPageChecksumsAreChecked(t *testing.T) {
	type row struct{ Text string }
	for _, encoding := range []encoding.Encoding{&parquetgo.Plain, &parquetgo.DeltaLengthByteArray} {
		var file bytes.Buffer
		must(t, parquetgo.Write(&file, []row{{"sound"}}, parquetgo.DefaultEncodingFor(parquetgo.ByteArray, encoding)))
		_, err := readRows(t, file.Bytes(), nil)
		must(t, err)
		if rows, err := readRows(t, bytes.ReplaceAll(file.Bytes(), []byte("sound"), []byte("wound")), nil); err == nil {
			t.Errorf("a changed %s page was read as %q", encoding, rows)
		}
	}
}

func TestAShortLastGroupGivesOnlyItsWholeValues(t *testing.T) {
	for count := range 17 {
		// Two groups of 3 bits a value, in four bytes of six.
		r := runsUpTo(7, append(make([]byte, 0, pagePadding), 2<<1|1, 0xFF, 0xFF, 0xFF, 0xFF))
		if err := r.read(make([]int32, count)); (err == nil) != (count <= 10) {
			t.Errorf("reading %d values: %v", count, err)
		}
	}
}

func TestS2IsNotTakenForSnappy(t *testing.T) {
	// The second copy is from a distance of 0, by which S2 repeats the distance before.
	const block = "\x0c\x0cabcd\x01\x04\x01\x00"
	header, err := thrift.Marshal(new(thrift.CompactProtocol), &pageHeader{UncompressedSize: 12, CompressedSize: int32(len(block))})
	must(t, err)
	file := append(header, block...)
	p := pageSource{file: bytes.NewReader(file), size: int64(len(file)), decompress: decompressSnappy, limits: &scanLimits{ctx: t.Context()}}
	if err := p.readPage(); !isError[*CorruptionError](err) {
		t.Errorf("got %q: %v", p.content, err)
	}
}

func TestLongListsOfBooleansComeInSmallBatches(t *testing.T) {
	const length = 10_000
	row := fromJSON(t, `[{"l":[`+strings.Repeat("false,", length-1)+`true]}]`, nullable("l", arrow.ListOf(arrow.FixedWidthTypes.Boolean)))
	rows, err := array.Concatenate(slices.Repeat(row.Columns(), 600), memory.DefaultAllocator)
	must(t, err)
	file := writeBatch(t, array.NewRecordBatch(row.Schema(), []arrow.Array{rows}, 600), Options{})[0]
	reader, err := OpenReader(bytes.NewReader(file.Bytes()), file.summary.Size)
	must(t, err)
	for batch, err := range reader.Batches(t.Context(), nil) {
		if must(t, err); batch.NumRows() > firstBatchRows {
			t.Fatalf("a batch has %d rows", batch.NumRows())
		}
	}
}
