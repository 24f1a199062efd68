package parquetio

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	encryptedMagic = "PARE"
	// trailerBytes is the size of the footer length and the magic number that end a file.
	trailerBytes   = 8
	maxFooterBytes = 256 << 20
)

// parsedFooter has the fields of Parquet's FileMetaData that reading needs.
// The decoder skips the others, so their content cannot make a file unreadable.
type parsedFooter struct {
	Schema    thrift.Slice[schemaElement]   `thrift:"2,required"`
	NumRows   int64                         `thrift:"3,required"`
	RowGroups thrift.Slice[parsedRowGroup]  `thrift:"4,required"`
	KeyValues thrift.Slice[format.KeyValue] `thrift:"5,optional"`
}

// schemaElement differs from format.SchemaElement in distinguishing field ID 0 from an absent ID.
type schemaElement struct {
	Type          thrift.Null[format.Type]              `thrift:"1,optional"`
	TypeLength    int32                                 `thrift:"2,optional"`
	Repetition    format.FieldRepetitionType            `thrift:"3,optional"`
	Name          string                                `thrift:"4,required"`
	NumChildren   int32                                 `thrift:"5,optional"`
	ConvertedType thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
	Scale         int32                                 `thrift:"7,optional"`
	Precision     int32                                 `thrift:"8,optional"`
	FieldID       thrift.Null[int32]                    `thrift:"9,optional"`
	LogicalType   format.LogicalType                    `thrift:"10,optional"`
}

type parsedRowGroup struct {
	Columns       thrift.Slice[parsedColumnChunk] `thrift:"1,required"`
	TotalByteSize int64                           `thrift:"2,optional"`
	NumRows       int64                           `thrift:"3,required"`
}

type parsedColumnChunk struct {
	FilePath       string                `thrift:"1,optional"`
	Metadata       parsedChunkMetadata   `thrift:"3,optional"`
	CryptoMetadata thrift.Null[struct{}] `thrift:"8,optional"`
}

type parsedChunkMetadata struct {
	Codec                 format.CompressionCodec `thrift:"4,required"`
	NumValues             int64                   `thrift:"5,required"`
	TotalUncompressedSize int64                   `thrift:"6,required"`
	TotalCompressedSize   int64                   `thrift:"7,required"`
	DataPageOffset        int64                   `thrift:"9,required"`
	DictionaryPageOffset  int64                   `thrift:"11,optional"`
}

// getByteRange returns the file offsets of the chunk. Writers store 0 for a page that does not exist.
func (m *parsedChunkMetadata) getByteRange() (start, end int64) {
	start = m.DataPageOffset
	if m.DictionaryPageOffset > 0 && (start == 0 || m.DictionaryPageOffset < start) {
		start = m.DictionaryPageOffset
	}
	return start, start + m.TotalCompressedSize
}

// readFullAt fills buffer from offset. A file that is shorter than its stated size is an I/O error.
func readFullAt(file io.ReaderAt, buffer []byte, offset int64) error {
	count, err := file.ReadAt(buffer, offset)
	switch {
	case count == len(buffer):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func readFooter(file io.ReaderAt, size int64) (*parsedFooter, error) {
	if size < int64(len(magic))+trailerBytes {
		return nil, newCorruptionError("%d bytes are too few for a footer", size)
	}
	var trailer [trailerBytes]byte
	if err := readFullAt(file, trailer[:], size-trailerBytes); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch ending := string(trailer[4:]); {
	case ending == encryptedMagic:
		return nil, newUnsupportedError("encryption")
	case ending != magic:
		return nil, newCorruptionError("it does not end with the magic number %s", magic)
	case length > size-trailerBytes:
		return nil, newCorruptionError("the footer length %d exceeds the file size %d", length, size)
	case length > maxFooterBytes:
		return nil, &LimitError{"the footer", maxFooterBytes}
	}
	data := make([]byte, length)
	if err := readFullAt(file, data, size-trailerBytes-length); err != nil {
		return nil, err
	}
	// Unlike thrift.Unmarshal, a Decoder accepts the signature that follows the footer of a file with encrypted columns.
	footer := &parsedFooter{}
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(data)).Decode(footer); err != nil {
		return nil, newCorruptionError("the footer does not decode: %v", err)
	}
	return footer, nil
}

// validateRowGroups checks the footer's counts and offsets, and returns the file's row count.
func (f *parsedFooter) validateRowGroups(leafCount int, fileSize int64) (rowCount int64, _ error) {
	for index, group := range f.RowGroups {
		rowCount += group.NumRows
		if group.NumRows < 0 || rowCount < 0 || len(group.Columns) != leafCount {
			return 0, newCorruptionError("row group %d has %d rows and %d of %d columns", index, group.NumRows, len(group.Columns), leafCount)
		}
		for i := range group.Columns {
			column := &group.Columns[i]
			if group.NumRows == 0 || column.FilePath != "" || column.CryptoMetadata.Valid {
				continue
			}
			if start, end := column.Metadata.getByteRange(); start <= 0 || start > fileSize || end < start || end-start > fileSize {
				return 0, newCorruptionError("column chunk %d of row group %d is outside the file", i, index)
			}
		}
	}
	// Some writers leave the total at 0.
	if f.NumRows != 0 && f.NumRows != rowCount {
		return 0, newCorruptionError("the footer has a row count of %d, and its row groups of %d", f.NumRows, rowCount)
	}
	return rowCount, nil
}
