package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

func TestErrorClasses(t *testing.T) {
	batch := fromJSON(t, `[{"at":1001},{"at":2002}]`, nullable("at", arrow.FixedWidthTypes.Timestamp_ns))
	write := func(properties ...parquet.WriterProperty) []byte {
		return writeWithArrow(t, batch, pqarrow.DefaultWriterProps(), append(properties, parquet.WithDictionaryDefault(false))...)
	}
	valid := write()
	withPage := func(edit func(*format.ColumnMetaData, *format.PageHeader)) []byte {
		return editFirstPage(t, valid, func(chunk *format.ColumnMetaData, header *format.PageHeader, page []byte) []byte {
			edit(chunk, header)
			return page
		})
	}
	withFooter := func(edit func(*format.FileMetaData)) []byte {
		return editFooter(t, valid, func(footer *format.FileMetaData, _ *[]byte) { edit(footer) })
	}
	const key = "0123456789abcdef"
	corrupt, unsupported := isError[*CorruptionError], isError[*UnsupportedError]
	for name, c := range map[string]struct {
		file       []byte
		isExpected func(error) bool
	}{
		"encrypted footer":  {write(parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key))), unsupported},
		"encrypted columns": {write(parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key, parquet.WithPlaintextFooter()))), unsupported},
		"LZO":               {withPage(func(c *format.ColumnMetaData, _ *format.PageHeader) { c.Codec = format.LZO }), unsupported},
		"future codec":      {withPage(func(c *format.ColumnMetaData, _ *format.PageHeader) { c.Codec = 40 }), unsupported},
		"future encoding":   {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) { h.DataPageHeader.V.Encoding = 40 }), unsupported},
		"future page type":  {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) { h.Type = 9 }), unsupported},
		"bit-packed levels": {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) {
			h.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked
		}), unsupported},
		"future type":    {withFooter(func(f *format.FileMetaData) { f.Schema[1].Type = thrift.New(format.Type(20)) }), unsupported},
		"external chunk": {withFooter(func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].FilePath = "b.parquet" }), unsupported},
		"large page":     {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) { h.UncompressedPageSize = maxPageBytes + 1 }), isError[*LimitError]},
		"large statistics": {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) {
			h.DataPageHeader.V.Statistics.Max = make([]byte, 2*maxHeaderBytes)
		}), isError[*LimitError]},
		"INT96 nanoseconds": {writeWithArrow(t, batch, pqarrow.NewArrowWriterProperties(pqarrow.WithDeprecatedInt96Timestamps(true))), isError[*ConversionError]},
		"truncated":         {valid[:len(valid)-1], corrupt},
		"wrong checksum":    {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) { h.CRC = 1 }), corrupt},
		"not in its codec":  {withPage(func(c *format.ColumnMetaData, _ *format.PageHeader) { c.Codec = format.Zstd }), corrupt},
		"missing dictionary": {withPage(func(_ *format.ColumnMetaData, h *format.PageHeader) {
			h.DataPageHeader.V.Encoding = format.RLEDictionary
		}), corrupt},
		"too few values":      {withFooter(func(f *format.FileMetaData) { f.NumRows, f.RowGroups[0].NumRows = 3, 3 }), corrupt},
		"inconsistent counts": {withFooter(func(f *format.FileMetaData) { f.NumRows = 3 }), corrupt},
	} {
		if _, err := readRows(t, c.file, nil); !c.isExpected(err) || !IsContentError(err) {
			t.Errorf("%s: unexpected error %T: %v", name, err, err)
		}
	}
	if _, err := readRows(t, valid, arrow.NewSchema([]arrow.Field{nullable("at", arrow.BinaryTypes.String)}, nil)); !isError[*ConversionError](err) {
		t.Errorf("type mismatch: unexpected error %v", err)
	}
	assertRows(t, withFooter(func(f *format.FileMetaData) { f.NumRows = 0 }), batch)
	assertRows(t, withFooter(func(f *format.FileMetaData) { f.Schema[1].LogicalType.Value = &format.DateType{} }),
		fromJSON(t, `[{"at":1001},{"at":2002}]`, nullable("at", arrow.PrimitiveTypes.Int64)))
}

// failingReader returns err from the call of ReadAt that follows successCount others.
type failingReader struct {
	io.ReaderAt
	successCount int
	err          error
}

func (r *failingReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.successCount--; r.successCount == -1 {
		return 0, r.err
	}
	return r.ReaderAt.ReadAt(buffer, offset)
}

func TestReadFailuresAreNotContentErrors(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{nullable("s", arrow.BinaryTypes.String), nullable("l", arrow.ListOf(arrow.PrimitiveTypes.Int64))}, nil)
	file := writeBatch(t, generator{rand.New(rand.NewPCG(1, 2)), 500, 0.2}.batch(schema, 2000), Options{})[0].Bytes()
	for _, failure := range []error{errors.New("connection reset"), io.ErrUnexpectedEOF, io.EOF} {
		for successCount := 0; ; successCount++ {
			source := &failingReader{bytes.NewReader(file), successCount, failure}
			reader, err := OpenReader(source, int64(len(file)))
			if err == nil {
				reader.readAhead = 16
				err = findScanError(t.Context(), reader)
			}
			if source.successCount >= 0 {
				must(t, err)
				break
			}
			if err == nil || IsContentError(err) {
				t.Fatalf("%v in read %d became %v", failure, successCount, err)
			}
		}
	}
}

func TestCorruptBytesNeverPanicADecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	schema := arrow.NewSchema([]arrow.Field{
		nullable("s", arrow.BinaryTypes.String), nullable("m", arrow.MapOf(arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64)),
		nullable("b", arrow.FixedWidthTypes.Boolean), nullable("d", &arrow.Decimal128Type{Precision: 30}),
	}, nil)
	for _, encodings := range []string{"v1", "v2"} {
		valid := writeBatch(t, generator{random, 1 << 10, 0.2}.batch(schema, 40), Options{Compression: "none", Encodings: encodings})[0].Bytes()
		for i := range 8 * len(valid) {
			file := slices.Clone(valid)
			file[i/8] ^= 1 << (i % 8)
			reader, err := OpenReader(bytes.NewReader(file), int64(len(file)))
			if err == nil {
				err = findScanError(t.Context(), reader)
			}
			if err != nil && (!IsContentError(err) || strings.Contains(err.Error(), "panic")) {
				t.Fatalf("%s, bit %d: %v", encodings, i, err)
			}
		}
	}
}

func TestLegacyLZ4Framings(t *testing.T) {
	batch := fromJSON(t, "["+strings.Repeat(`{"s":"abcabcabc"},{},`, 100)+"{}]", nullable("s", arrow.BinaryTypes.String))
	file := writeWithArrow(t, batch, pqarrow.DefaultWriterProps(), parquet.WithDictionaryDefault(false))
	codec, err := compress.GetCodec(compress.Codecs.Lz4Raw)
	must(t, err)
	encodeRaw := func(data []byte) []byte { return codec.Encode(nil, data) }
	encodeBlock := func(parts ...[]byte) []byte {
		block := binary.BigEndian.AppendUint32(nil, uint32(len(slices.Concat(parts...))))
		for _, part := range parts {
			block = append(binary.BigEndian.AppendUint32(block, uint32(len(encodeRaw(part)))), encodeRaw(part)...)
		}
		return block
	}
	for name, encode := range map[string]func([]byte) []byte{
		"raw":                  encodeRaw,
		"Hadoop block":         func(page []byte) []byte { return encodeBlock(page) },
		"several blocks":       func(page []byte) []byte { return append(encodeBlock(page[:500]), encodeBlock(page[500:])...) },
		"a block in two parts": func(page []byte) []byte { return append(encodeBlock(page[:500], page[500:]), encodeBlock()...) },
		"frame": func(page []byte) []byte {
			var frame bytes.Buffer
			writer := lz4.NewWriter(&frame)
			_, err := writer.Write(page)
			must(t, errors.Join(err, writer.Close()))
			return frame.Bytes()
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, removedBytes := range []int{0, 9} {
				edited := editFirstPage(t, file, func(chunk *format.ColumnMetaData, _ *format.PageHeader, page []byte) []byte {
					chunk.Codec, page = format.Lz4, encode(page)
					return page[:len(page)-removedBytes]
				})
				if removedBytes == 0 {
					assertRows(t, edited, batch)
				} else if _, err := readRows(t, edited, nil); !isError[*CorruptionError](err) {
					t.Errorf("truncated page: %v", err)
				}
			}
		})
	}
}
