package parquetio

import (
	"context"
	"errors"
	"fmt"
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
)

var textEncodings = []parquet.Encoding{
	parquet.Encodings.RLEDict, parquet.Encodings.Plain, parquet.Encodings.DeltaLengthByteArray, parquet.Encodings.DeltaByteArray,
}

// writeEncoded writes every BYTE_ARRAY column of batch in encoding.
func writeEncoded(t *testing.T, batch arrow.RecordBatch, encoding parquet.Encoding, properties ...parquet.WriterProperty) []byte {
	properties = append(properties, parquet.WithStats(false), parquet.WithDictionaryPageSizeLimit(1<<30), parquet.WithDictionaryDefault(encoding == parquet.Encodings.RLEDict))
	schema, err := pqarrow.ToParquet(batch.Schema(), parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	must(t, err)
	for _, column := range schema.Columns() {
		if column.PhysicalType() == parquet.Types.ByteArray && encoding != parquet.Encodings.RLEDict {
			properties = append(properties, parquet.WithEncodingFor(column.Path(), encoding))
		}
	}
	return writeWithArrow(t, batch, pqarrow.DefaultWriterProps(), properties...)
}

func TestMaxRowBytes(t *testing.T) {
	const limit = 1000
	text := arrow.BinaryTypes.String
	fields := []arrow.Field{
		nullable("n", arrow.PrimitiveTypes.Int64), nullable("s", text), nullable("l", arrow.ListOf(text)),
		nullable("m", arrow.MapOf(text, arrow.StructOf(nullable("s", text)))), nullable("b", arrow.ListOf(arrow.FixedWidthTypes.Boolean)),
	}
	quote := func(length int) string { return `"` + strings.Repeat("x", length) + `"` }
	for row, isAccepted := range map[string]bool{
		`"s":` + quote(limit-20):                                  true,
		`"s":` + quote(limit+1):                                   false,
		`"l":[` + quote(900) + `]`:                                true,
		`"l":[` + strings.Repeat(quote(100)+",", 10) + `null]`:    false,
		`"m":[{"key":"k","value":{"s":` + quote(limit+1) + `}}]`:  false,
		`"s":` + quote(600) + `,"l":[` + quote(600) + `]`:         false,
		`"b":[` + strings.Repeat("true,", 5*leafPiece) + `false]`: false,
	} {
		// The other rows are valid, and together far above the limit.
		filler := strings.Repeat(`{"n":1,"s":`+quote(400)+`,"l":[`+quote(400)+`]},`, 20)
		batch := fromJSON(t, "["+filler+"{"+row+"},"+filler+"{}]", fields...)
		for _, encoding := range textEncodings {
			reader := openBytes(t, writeEncoded(t, batch, encoding))
			reader.MaxRowBytes = limit
			if err := findScanError(t.Context(), reader); isAccepted && err != nil || !isAccepted && !isError[*LimitError](err) {
				t.Errorf("%.40s in %s: unexpected error %v", row, encoding, err)
			}
		}
	}
}

// A leaf that exceeds its budget ends the batch, and the leaves before it keep their surplus rows.
func TestBatchesEndEarlyAtLargeValues(t *testing.T) {
	const rowCount = 120
	text := arrow.BinaryTypes.String
	lists := array.NewListBuilder(memory.DefaultAllocator, text)
	large := strings.Repeat("x", batchBudgetBytes/12)
	for row := range rowCount {
		lists.Append(row%5 > 0)
		for range row % 5 / 2 {
			lists.ValueBuilder().(*array.StringBuilder).Append(large[:len(large)*(row%3)/2])
		}
	}
	largeColumn := lists.NewArray()
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 5))
		small := generator{random, 100, 0.3}.batch(arrow.NewSchema(randomFields(random, 3), nil), rowCount)
		// pqarrow would write the elements that null lists hide, so the small columns take this package's writer first.
		for normalized, err := range openBytes(t, writeBatch(t, small, Options{})[0].Bytes()).Batches(t.Context(), small.Schema()) {
			must(t, err)
			small = normalized
		}
		schema := arrow.NewSchema(append(small.Schema().Fields(), nullable("large", largeColumn.DataType())), nil)
		batch := array.NewRecordBatch(schema, append(slices.Clone(small.Columns()), largeColumn), rowCount)
		reader := openBytes(t, writeEncoded(t, batch, textEncodings[seed%4]))
		reader.Transient = seed < 4
		var start int64
		for actual, err := range reader.Batches(t.Context(), schema) {
			must(t, err)
			expected, last := batch.NewSlice(start, start+actual.NumRows()), len(small.Columns())
			actualSmall := array.NewRecordBatch(small.Schema(), actual.Columns()[:last], actual.NumRows())
			if !slices.Equal(rowsOf(actualSmall), rowsOf(small.NewSlice(start, start+actual.NumRows()))) || !array.Equal(actual.Column(last), expected.Column(last)) {
				t.Fatalf("seed %d: the batch at row %d differs", seed, start)
			}
			if size := actual.Column(last).Data().SizeInBytes(); size > 2*batchBudgetBytes {
				t.Fatalf("seed %d: the batch at row %d has %d bytes", seed, start, size)
			}
			start += actual.NumRows()
		}
		if start != rowCount {
			t.Fatalf("seed %d: %d rows", seed, start)
		}
	}
}

func TestLargeValuesAreAnnouncedAndReadExactly(t *testing.T) {
	large := strings.Repeat("abcdefg", largeValueBytes/6)
	values := array.NewStringBuilder(memory.DefaultAllocator)
	values.AppendValues([]string{"a", large, "", "z" + large}, []bool{true, true, false, true})
	column := values.NewArray()
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{nullable("s", column.DataType())}, nil), []arrow.Array{column}, 4)
	codecs := []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Lz4Raw}
	for i, encoding := range textEncodings {
		reader := openBytes(t, writeEncoded(t, batch, encoding, parquet.WithCompression(codecs[i])))
		var callCount int
		var start int64
		for actual, err := range reader.GroupBatchesWithOptions(t.Context(), nil, 0, GroupOptions{BeforeLargeAllocation: func() error { callCount++; return nil }}) {
			must(t, err)
			if !array.Equal(actual.Column(0), array.NewSlice(column, start, start+actual.NumRows())) {
				t.Errorf("%s: the batch at row %d differs", encoding, start)
			}
			start += actual.NumRows()
		}
		if callCount != 1 || start != 4 {
			t.Errorf("%s: %d calls and %d rows", encoding, callCount, start)
		}
	}
}

// countdownContext is cancelled once Err has been called checkCount times.
type countdownContext struct {
	context.Context
	checkCount int
}

func (c *countdownContext) Err() error {
	if c.checkCount--; c.checkCount < 0 {
		return context.Canceled
	}
	return nil
}

func TestCancellationInterruptsOneRowOrPage(t *testing.T) {
	longList := fromJSON(t, `[{"v":[`+strings.Repeat("1,", 20*leafPiece)+`1]}]`, nullable("v", arrow.ListOf(arrow.PrimitiveTypes.Int8)))
	longText := fromJSON(t, fmt.Sprintf(`[{"v":%q}]`, strings.Repeat("x", 12<<20)), nullable("v", arrow.BinaryTypes.String))
	for name, file := range map[string][]byte{
		"list":   writeEncoded(t, longList, parquet.Encodings.Plain),
		"gzip":   writeEncoded(t, longText, parquet.Encodings.Plain, parquet.WithCompression(compress.Codecs.Gzip)),
		"brotli": writeEncoded(t, longText, parquet.Encodings.Plain, parquet.WithCompression(compress.Codecs.Brotli)),
	} {
		for _, err := range openBytes(t, file).Batches(&countdownContext{t.Context(), 10}, nil) {
			if !errors.Is(err, context.Canceled) || IsContentError(err) {
				t.Errorf("%s: unexpected error %v", name, err)
			}
		}
	}
}

func TestCancellationDoesNotWaitForABlockCodec(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	blockUntilTestEnds := func(context.Context, []byte, []byte) error {
		cancel()
		<-t.Context().Done()
		return nil
	}
	if err := decompressInBackground(ctx, blockUntilTestEnds, nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("unexpected error %v", err)
	}
}
