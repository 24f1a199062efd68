package parquetio

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// These are the parts of Parquet's Thrift structures that are written. The
// library's own are several times as large, which tells on wide tables, always
// claim a page has no nulls, and cannot say that a bound is inexact.

type fileMetadata struct {
	Version      int32                              `thrift:"1,required"`
	Schema       thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	NumRows      int64                              `thrift:"3,required"`
	RowGroups    thrift.Slice[rowGroupMetadata]     `thrift:"4,required"`
	KeyValues    thrift.Slice[format.KeyValue]      `thrift:"5,required"`
	CreatedBy    string                             `thrift:"6,required"`
	ColumnOrders thrift.Slice[format.ColumnOrder]   `thrift:"7,required"`
}

type rowGroupMetadata struct {
	Columns             thrift.Slice[columnChunk] `thrift:"1,required"`
	TotalByteSize       int64                     `thrift:"2,required"`
	NumRows             int64                     `thrift:"3,required"`
	FileOffset          int64                     `thrift:"5,required"`
	TotalCompressedSize int64                     `thrift:"6,required"`
}

type columnChunk struct {
	FileOffset int64         `thrift:"2,required"` // deprecated, so 0
	Metadata   chunkMetadata `thrift:"3,required"`
}

type chunkMetadata struct {
	Type                  format.Type                   `thrift:"1,required"`
	Encodings             thrift.Slice[format.Encoding] `thrift:"2,required"`
	Path                  thrift.Slice[string]          `thrift:"3,required"`
	Codec                 format.CompressionCodec       `thrift:"4,required"`
	NumValues             int64                         `thrift:"5,required"`
	TotalUncompressedSize int64                         `thrift:"6,required"`
	TotalCompressedSize   int64                         `thrift:"7,required"`
	DataPageOffset        int64                         `thrift:"9,required"`
	DictionaryPageOffset  int64                         `thrift:"11,optional"`
	Statistics            statistics                    `thrift:"12,required"`
}

type statistics struct {
	NullCount  int64  `thrift:"3,required"`
	MaxValue   []byte `thrift:"5,optional"`
	MinValue   []byte `thrift:"6,optional"`
	IsMaxExact *bool  `thrift:"7,optional"`
	IsMinExact *bool  `thrift:"8,optional"`
}

type pageHeader struct {
	Type             format.PageType                          `thrift:"1,required"`
	UncompressedSize int32                                    `thrift:"2,required"`
	CompressedSize   int32                                    `thrift:"3,required"`
	Data             thrift.Null[dataPageHeader]              `thrift:"5,optional"`
	Dictionary       thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
}

type dataPageHeader struct {
	NumValues          int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}
