package parquetio

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// createdBy has the form that parquet-java needs before it trusts statistics.
	createdBy = "deltaload version 1.0.0 (build parquetio)"
)

// Output receives the bytes of one file. One of Commit and Abort ends it.
type Output interface {
	io.Writer
	Commit(Summary) error
	Abort()
}

// Summary describes a finished file.
type Summary struct {
	Size, Rows int64
	Columns    []ColumnStats
}

// openFile is a Parquet file that row groups are being appended to.
type openFile struct {
	layout *layout
	output Output
	// buffer joins small chunks into one write. It keeps the first error for Flush.
	buffer     *bufio.Writer
	size, rows int64
	groups     []rowGroupMetadata
	bounds     []bounds
	nulls      []int64
}

func newOpenFile(l *layout, output Output) *openFile {
	f := &openFile{
		layout: l, output: output, buffer: bufio.NewWriterSize(output, 32<<10),
		bounds: make([]bounds, len(l.leaves)), nulls: make([]int64, len(l.leaves)),
	}
	_, _ = f.Write([]byte(magic))
	return f
}

func (f *openFile) Write(data []byte) (int, error) {
	f.size += int64(len(data))
	return f.buffer.Write(data)
}

// append writes the finished chunks of a row group.
func (f *openFile) append(columns []columnEncoder, rows int) error {
	group := rowGroupMetadata{Columns: make([]columnChunk, len(columns)), NumRows: int64(rows), FileOffset: f.size}
	for i := range columns {
		c := &columns[i]
		group.Columns[i].Metadata = c.metadata(f.size)
		group.TotalByteSize += group.Columns[i].Metadata.TotalUncompressedSize
		f.bounds[i].merge(c.leaf, c.bounds)
		f.nulls[i] += c.nulls
		if err := cmp.Or(c.dictionaryPage.writeTo(f), c.pages.writeTo(f)); err != nil {
			return err
		}
	}
	group.TotalCompressedSize = f.size - group.FileOffset
	f.groups = append(f.groups, group)
	f.rows += group.NumRows
	return nil
}

// commit writes the footer and ends the output.
func (f *openFile) commit() error {
	if err := f.writeFooter(); err != nil {
		f.output.Abort()
		return err
	}
	summary := Summary{Size: f.size, Rows: f.rows}
	for i, l := range f.layout.leaves {
		if l.rep == 0 {
			summary.Columns = append(summary.Columns, f.bounds[i].columnStats(l, f.nulls[i]))
		}
	}
	return f.output.Commit(summary)
}

func (f *openFile) writeFooter() error {
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &fileMetadata{
		Version: 1, Schema: f.layout.elements, NumRows: f.rows, RowGroups: f.groups, KeyValues: prolepticMetadata, CreatedBy: createdBy,
		ColumnOrders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(f.layout.leaves)),
	})
	if err != nil {
		return err
	}
	if _, err := f.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)); err != nil {
		return err
	}
	return f.buffer.Flush()
}
