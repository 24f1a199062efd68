package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// writeWithArrow returns a file that arrow-go wrote, as an independent writer.
func writeWithArrow(t *testing.T, batch arrow.RecordBatch, arrowProperties pqarrow.ArrowWriterProperties, properties ...parquet.WriterProperty) []byte {
	t.Helper()
	var file bytes.Buffer
	table := array.NewTableFromRecords(batch.Schema(), []arrow.RecordBatch{batch})
	must(t, pqarrow.WriteTable(table, &file, batch.NumRows(), parquet.NewWriterProperties(properties...), arrowProperties))
	return file.Bytes()
}

// editFooter returns a copy of file with the footer that edit produces. edit may append pages to body.
func editFooter(t *testing.T, file []byte, edit func(footer *format.FileMetaData, body *[]byte)) []byte {
	t.Helper()
	end := len(file) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(file[end:]))
	var footer format.FileMetaData
	must(t, thrift.Unmarshal(new(thrift.CompactProtocol), file[start:end], &footer))
	body := slices.Clone(file[:start])
	edit(&footer, &body)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	must(t, err)
	return append(binary.LittleEndian.AppendUint32(append(body, encoded...), uint32(len(encoded))), magic...)
}

// editFirstPage moves the only page of a file's first column to the end of the body, after edit has changed it.
func editFirstPage(t *testing.T, file []byte, edit func(chunk *format.ColumnMetaData, header *format.PageHeader, page []byte) []byte) []byte {
	t.Helper()
	return editFooter(t, file, func(footer *format.FileMetaData, body *[]byte) {
		chunk := &footer.RowGroups[0].Columns[0].MetaData
		input := new(thrift.CompactProtocol).NewReaderFromBytes(file[chunk.DataPageOffset:])
		var header format.PageHeader
		must(t, thrift.NewDecoder(input).Decode(&header))
		page := edit(chunk, &header, slices.Clone(file[int(chunk.DataPageOffset)+input.BytesRead():][:header.CompressedPageSize]))
		header.CompressedPageSize = int32(len(page))
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		must(t, err)
		chunk.DataPageOffset, chunk.TotalCompressedSize = int64(len(*body)), int64(len(encoded)+len(page))
		*body = slices.Concat(*body, encoded, page)
	})
}

func openBytes(t *testing.T, file []byte) *Reader {
	t.Helper()
	reader, err := OpenReader(bytes.NewReader(file), int64(len(file)))
	must(t, err)
	return reader
}

func assertRows(t *testing.T, file []byte, expected arrow.RecordBatch) {
	t.Helper()
	actual, err := readRows(t, file, nil)
	if err != nil || !slices.Equal(actual, rowsOf(expected)) {
		t.Errorf("rows %.200q, error %v; expected %.200q", actual, err, rowsOf(expected))
	}
}

// findScanError reads every batch, and returns the first error.
func findScanError(ctx context.Context, reader *Reader) error {
	for _, err := range reader.Batches(ctx, nil) {
		if err != nil {
			return err
		}
	}
	return nil
}
