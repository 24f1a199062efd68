package rewrite

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// rowsPerBatch bounds the batches that are assembled from a pool.
const rowsPerBatch = 8192

// cellRows describes a row that is assembled from several rows of a pool.
// It holds, for each of the table's columns, the pool row with the value.
type cellRows []int32

func (c cellRows) fill(row int32) {
	for column := range c {
		c[column] = row
	}
}

// selection is a list of rows to assemble from a pool.
type selection struct {
	columns  []runs
	rowCount int
}

func (s *selection) add(cells cellRows) {
	if s.columns == nil {
		s.columns = make([]runs, len(cells))
	}
	for column, row := range cells {
		s.columns[column].add(int(row))
	}
	s.rowCount++
}

// assemble copies the rows, of which there must be at least one, into a batch with the table's columns.
func (s *selection) assemble(pool arrow.RecordBatch, schema *arrow.Schema) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, len(s.columns))
	for i, rows := range s.columns {
		if columns[i], err = new(columnPicker).pick(pool.Column(i), rows); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(schema, columns, int64(s.rowCount)), nil
}
