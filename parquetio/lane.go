package parquetio

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	groupRows = 128_000
	// A batch is worked on in pieces, which bounds the memory that it needs.
	pieceRows   = 8192
	pieceBytes  = 1 << 20
	maxRowBytes = 1 << 30
)

// Lane takes the rows of one goroutine, and keeps nothing of a batch after Write.
type Lane struct {
	writer *Writer
	space  *workspace // nil once closed
}

// workspace is the memory of a lane. It passes from a closed lane to the next.
type workspace struct {
	writer *Writer
	shredder
	pager   pager
	columns []columnEncoder
	rows    int // in columns
	stage   stage
	spilled []byte
}

func (w *Writer) newWorkspace() *workspace {
	s := &workspace{writer: w, pager: pager{codec: codecs[w.options.Compression]}}
	s.cells = make([]cells, len(w.layout.leaves))
	s.columns = make([]columnEncoder, len(w.layout.leaves))
	for i, l := range w.layout.leaves {
		s.columns[i] = newColumnEncoder(l, &s.pager, len(s.columns), w.options.Encodings == "v2")
	}
	return s
}

// NewLane returns a lane, which has to be closed before the writer is.
func (w *Writer) NewLane() *Lane {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.openLanes++
	if last := len(w.idle) - 1; last >= 0 {
		space := w.idle[last]
		w.idle = w.idle[:last]
		return &Lane{writer: w, space: space}
	}
	return &Lane{writer: w, space: w.newWorkspace()}
}

// Write adds rows, given as the columns of the writer's schema. Unless it is
// nil, partitions has each row's partition; number them from 0 without gaps.
// A writer's rows must either all have a partition or none.
func (l *Lane) Write(columns []arrow.Array, partitions []int32) error {
	if l.space == nil {
		return ErrEnded
	}
	return l.writer.check(l.space.write(columns, partitions))
}

// Close hands the lane's last rows to the writer.
func (l *Lane) Close() error {
	w, space := l.writer, l.space
	if space == nil {
		return w.check(nil)
	}
	l.space = nil
	var err error
	if space.rows > 0 && w.check(nil) == nil {
		err = space.finishGroup(w.partition(0))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.openLanes--
	w.idle = append(w.idle, space)
	return w.check(err)
}

func (s *workspace) write(columns []arrow.Array, partitions []int32) error {
	w := s.writer
	if err := checkColumns(w.schema, columns, partitions); err != nil {
		return err
	}
	limit := pieceRows
	if partitions != nil {
		limit = stagePieceRows
	}
	for lo, total := 0, columns[0].Len(); lo < total; {
		if err := w.check(nil); err != nil {
			return err
		}
		rows, err := s.fit(columns, lo, min(total-lo, limit))
		if err != nil {
			return err
		}
		s.scratch.reset()
		for _, n := range w.layout.columns {
			if err := s.shred(n, columns[n.source].Data(), descent{count: rows, first: lo, length: rows}); err != nil {
				return err
			}
		}
		if partitions != nil {
			err = s.stageCells(partitions[lo : lo+rows])
		} else {
			err = s.encodeCells(w.partition(0), s.cells, rows)
		}
		if err != nil {
			return err
		}
		lo += rows
	}
	return nil
}

func checkColumns(schema *arrow.Schema, columns []arrow.Array, partitions []int32) error {
	if len(columns) != schema.NumFields() {
		return fmt.Errorf("the batch has %d columns to store, not %d", len(columns), schema.NumFields())
	}
	for i, column := range columns {
		if field := schema.Field(i); !sameShape(column.DataType(), field.Type) {
			return fmt.Errorf("column %q has the type %s, not %s", field.Name, column.DataType(), field.Type)
		}
		if column.Len() != columns[0].Len() || (partitions != nil && len(partitions) != column.Len()) {
			return errors.New("the columns of the batch differ in length")
		}
	}
	return nil
}

// sameShape compares types, but not the names or nullability of their fields.
func sameShape(a, b arrow.DataType) bool {
	if a == b || a.ID() != b.ID() {
		return a == b
	}
	switch a := a.(type) {
	case *arrow.TimestampType:
		return a.Unit == b.(*arrow.TimestampType).Unit
	case *arrow.Decimal128Type:
		return *a == *b.(*arrow.Decimal128Type)
	case arrow.ListLikeType:
		return sameShape(a.Elem(), b.(arrow.ListLikeType).Elem())
	case *arrow.StructType:
		other := b.(*arrow.StructType)
		same := a.NumFields() == other.NumFields()
		for i := 0; same && i < a.NumFields(); i++ {
			same = sameShape(a.Field(i).Type, other.Field(i).Type)
		}
		return same
	}
	return true
}

// fit returns how many of the rows from lo on make one piece.
func (s *workspace) fit(columns []arrow.Array, lo, rows int) (int, error) {
	for ; ; rows /= 2 {
		size := 0
		for _, n := range s.writer.layout.columns {
			size += weigh(n, columns[n.source].Data(), lo, lo+rows)
		}
		if rows == 1 && size > maxRowBytes {
			return 0, fmt.Errorf("a row of %d bytes is above the limit of 1 GiB", size)
		}
		if rows == 1 || size <= min(pieceBytes, s.writer.groupBytes) {
			return rows, nil
		}
	}
}

// encodeCells adds a piece to the row group, and finishes that if it is full.
func (s *workspace) encodeCells(p *partition, piece []cells, rows int) error {
	size, indices := 0, 0
	for i := range s.columns {
		c := &s.columns[i]
		if err := c.add(&piece[i]); err != nil {
			return err
		}
		size, indices = size+c.size(), indices+4*len(c.indices)
	}
	full := size >= s.writer.groupBytes
	if s.rows += rows; s.rows >= groupRows || full && indices < size/4 {
		return s.finishGroup(p)
	}
	// A very wide table fills its room with indices, which shrink severalfold as pages.
	for i := 0; full && i < len(s.columns); i++ {
		if err := s.columns[i].finishPage(); err != nil {
			return err
		}
	}
	return nil
}

func (s *workspace) finishGroup(p *partition) error {
	if s.rows == 0 {
		return nil
	}
	for i := range s.columns {
		if err := s.columns[i].finishChunk(); err != nil {
			return err
		}
	}
	err := s.writer.appendGroup(p, s.columns, s.rows)
	s.rows = 0
	for i := range s.columns {
		s.columns[i].startChunk()
	}
	return err
}
