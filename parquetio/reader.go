package parquetio

import (
	"context"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	firstBatchRows = 128
	readBatchRows  = 8192
	readBatchBytes = 4 << 20
	// readAheadBytes is shared by a file's columns. Long reads spare a bucket many requests.
	readAheadBytes = 16 << 20
)

// Reader reads one Parquet file.
type Reader struct {
	// MatchFieldIDs makes Batches match fields by id, where both sides have ids.
	MatchFieldIDs bool
	// Transient lets a batch be overwritten by the next, or once the loop ends, which is much quicker.
	Transient bool
	// MaxRowBytes limits the strings, binaries, lists and maps of one row. The default is 1 GiB.
	MaxRowBytes int

	source    io.ReaderAt
	size      int64
	readAhead int
	footer    *parsedFooter
	rowCount  int64
	nodes     []*schemaNode // of the top-level columns
	schema    *arrow.Schema
}

// OpenReader reads the footer of a file of the given size. It does not take over closing r.
func OpenReader(r io.ReaderAt, size int64) (_ *Reader, err error) {
	defer recoverPanic(&err)
	reader := &Reader{source: r, size: size}
	if reader.footer, err = readFooter(r, size); err != nil {
		return nil, err
	}
	builder := schemaBuilder{calendars: detectCalendars(reader.footer.KeyValues)}
	if reader.nodes, err = builder.buildColumns(reader.footer.Schema); err != nil {
		return nil, err
	}
	if reader.rowCount, err = reader.footer.validateRowGroups(builder.leafCount, size); err != nil {
		return nil, err
	}
	fields := collectFields(reader.nodes)
	for i := range fields {
		fields[i] = replaceVariantTypes(fields[i])
	}
	reader.schema, reader.readAhead = arrow.NewSchema(fields, nil), max(readAheadBytes/(builder.leafCount+1), 4096)
	return reader, nil
}

// Schema returns the file's own types. INT96 is a UTC timestamp in microseconds, and VARIANT is a string of JSON.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// NumRows is the number of rows in the file.
func (r *Reader) NumRows() int64 { return r.rowCount }

// Batches yields the rows in order, in batches that the caller may keep and
// need not release. It reads only the columns of want and conforms them to it:
// names match ignoring case, a missing field is null, and a value that cannot be
// converted exactly is an error. A nil want stands for Schema. Dates and
// timestamps are in the proleptic Gregorian calendar, whichever the file uses.
func (r *Reader) Batches(ctx context.Context, want *arrow.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		scan := r.newScan(ctx, want)
		defer scan.close()
		for {
			batch, err := scan.next()
			if (batch == nil && err == nil) || !yield(batch, err) || err != nil {
				return
			}
		}
	}
}

// fileScan is a position in one pass over a file.
type fileScan struct {
	conformer
	*Reader
	want    *arrow.Schema
	sources []int // for each wanted column, the file's, or -1
	leaves  map[int]bool

	nextGroup       int
	held            Held
	piece           *pieceScratch
	limits          scanLimits
	columns         []fieldChunk
	openLeaves      []*leafChunk
	left, batchRows int64
}

func (r *Reader) newScan(ctx context.Context, want *arrow.Schema) *fileScan {
	if want == nil {
		want = r.schema
	}
	s := &fileScan{Reader: r, want: want, leaves: map[int]bool{}, batchRows: firstBatchRows, piece: pieceScratches.Get().(*pieceScratch)}
	s.limits = scanLimits{ctx: ctx, maxRowBytes: r.MaxRowBytes}
	s.conformer = conformer{byID: r.MatchFieldIDs, maxValueBytes: s.limits.getMaxRowBytes()}
	s.sources = s.match(r.schema.Fields(), want.Fields())
	s.columns = make([]fieldChunk, len(s.sources))
	for i, source := range s.sources {
		if source >= 0 {
			s.selectLeaves(r.nodes[source], want.Field(i).Type)
		}
	}
	return s
}

// selectLeaves marks the leaves under node that want needs; all of them if want is nil.
func (s *fileScan) selectLeaves(node *schemaNode, want arrow.DataType) {
	if len(node.children) == 0 {
		s.leaves[node.leafIndex] = true
		return
	}
	have, haveStruct := node.field.Type.(*arrow.StructType)
	wanted, wantStruct := want.(*arrow.StructType)
	before := len(s.leaves)
	if haveStruct && wantStruct {
		for i, source := range s.match(have.Fields(), wanted.Fields()) {
			if source >= 0 {
				s.selectLeaves(node.children[source], wanted.Field(i).Type)
			}
		}
	}
	// Even a struct without a wanted field has to tell where it is null.
	if len(s.leaves) == before {
		for _, child := range node.children {
			s.selectLeaves(child, nil)
		}
	}
}

func (s *fileScan) openGroup() error {
	group := &s.footer.RowGroups[s.nextGroup]
	s.left = group.NumRows
	rowBytes := group.TotalByteSize/max(s.left, 1) + 8*int64(len(s.leaves)) + 1
	s.batchRows = min(s.batchRows, max(readBatchBytes/max(rowBytes, 1), 16))
	s.release()
	for i, source := range s.sources {
		if source < 0 || s.left == 0 {
			continue
		}
		name := s.want.Field(i).Name
		chunk, _, err := s.openField(s.nodes[source], name, false)
		if err != nil {
			return &ColumnError{name, err}
		}
		s.columns[i] = chunk
	}
	s.nextGroup++
	return nil
}

// next returns nil at the end.
func (s *fileScan) next() (_ arrow.RecordBatch, err error) {
	defer recoverPanic(&err)
	if err := s.limits.ctx.Err(); err != nil {
		return nil, err
	}
	for s.left == 0 {
		if s.nextGroup == len(s.footer.RowGroups) {
			return nil, nil
		}
		if err := s.openGroup(); err != nil {
			return nil, err
		}
	}
	rows := s.batchRows
	if s.left < rows || s.left < 2*firstBatchRows && rows >= firstBatchRows { // a small file makes one batch
		rows = s.left
	}
	buffered, err := s.bufferBatch(int(rows))
	if err != nil {
		return nil, err
	}
	isRepresentative := rows == s.batchRows || int64(buffered) < rows
	rows = int64(buffered)
	s.left -= rows
	columns, size := make([]arrow.Array, len(s.columns)), int64(1)
	for i := range columns {
		field := s.want.Field(i)
		if columns[i], err = s.readColumn(s.columns[i], field.Type, int(rows)); err != nil {
			return nil, &ColumnError{field.Name, err}
		}
		size += int64(columns[i].Data().SizeInBytes())
		if s.columns[i] != nil {
			size += int64(s.columns[i].levelBytes())
		}
	}
	// The footer does not tell how much text a dictionary expands to, so batches grow by what was read.
	if isRepresentative {
		s.batchRows = min(max(readBatchBytes*rows/size, 16), 8*rows, readBatchRows)
	}
	return array.NewRecordBatch(s.want, columns, rows), nil
}

func (s *fileScan) readColumn(column fieldChunk, want arrow.DataType, rows int) (arrow.Array, error) {
	if column == nil {
		return array.MakeFromData(nulls(want, rows)), nil
	}
	data, err := column.read(rows)
	if err != nil {
		return nil, err
	}
	if data.Len() != rows {
		return nil, errMissingRows
	}
	if data, err = s.conform(data, want); err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}
