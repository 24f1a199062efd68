package deltalog

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	// A partition with more than maxCells files' worth of rows gets several files for a cell.
	maxCells       = 8192
	samplesPerCell = 256
	maxSamples     = 1 << 18
	// Statistics keep only the start of a text, so more of it cannot help readers.
	maxKeyBytes = 64
)

func (r *Rearranger) orderBy(name string) error {
	position, err := r.columns.position(name)
	if err != nil {
		return err
	}
	field := r.columns.logical.Field(position)
	stored := r.plan.result.FieldIndices(field.Name)
	switch id := field.Type.ID(); {
	case len(stored) == 0:
		return errors.New("it is a partition column, which readers skip by already")
	case slices.Contains(r.zorder, stored[0]):
		return errors.New("it is named twice")
	case arrow.IsNested(id) || id == arrow.NULL || id == arrow.BINARY:
		return errors.New("a column of type " + TypeName(field.Type) + " has no statistics to skip by")
	}
	r.zorder = append(r.zorder, stored[0])
	r.options.StatsColumns = append(r.options.StatsColumns, quoteName(r.columns.physical.Field(position).Name))
	return nil
}

// cell is a box in the space of the ordered columns. It is halved by each
// column in turn, as the Z curve does, but at the median of the rows within it.
// So skew makes no empty boxes, and no file straddles a jump of the curve.
type cell struct {
	column       int
	cut          []byte // the least key of above
	below, above *cell  // nil in a cell that is a file
	number       int32
}

func (c *cell) count() int {
	for c.above != nil {
		c = c.above
	}
	return int(c.number) + 1
}

// sample holds a row's key for each ordered column.
type sample [][]byte

// divide draws a sample of the rows, and cuts it into cells that fill about one file each.
func (r *Rearranger) divide(ctx context.Context, files []*Add, targetSize int64, workers int) (*cell, error) {
	var size int64
	for _, add := range files {
		size += add.Size
	}
	wanted := int(min((size+targetSize-1)/targetSize, maxCells))
	if len(r.zorder) == 0 || wanted < 2 {
		return &cell{}, nil
	}
	plan := *r.plan
	var logical, physical []arrow.Field
	for _, position := range r.zorder {
		logical, physical = append(logical, plan.result.Field(position)), append(physical, plan.stored.Field(position))
	}
	plan.result, plan.stored, plan.partitionKeys = arrow.NewSchema(logical, nil), arrow.NewSchema(physical, nil), make([]string, len(logical))
	drawn := reservoir{size: min(wanted*samplesPerCell, maxSamples), random: rand.New(rand.NewPCG(1, 2))}
	if _, err := plan.readAll(ctx, files, workers, drawn.offer); err != nil {
		return nil, err
	}
	var numbered int32
	root := split(ctx, drawn.rows, wanted, 0, &numbered)
	return root, ctx.Err()
}

// reservoir keeps an even sample of the rows that it is offered.
type reservoir struct {
	mutex  sync.Mutex
	size   int
	random *rand.Rand
	seen   int64
	rows   []sample
}

func (r *reservoir) offer(_ int, batch arrow.RecordBatch) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for row := range int(batch.NumRows()) {
		r.seen++
		at := r.random.Int64N(r.seen)
		if len(r.rows) < r.size {
			at, r.rows = int64(len(r.rows)), append(r.rows, make(sample, batch.NumCols()))
		}
		if at < int64(r.size) {
			for i, column := range batch.Columns() {
				r.rows[at][i] = appendOrderKey(r.rows[at][i][:0], column, row)
			}
		}
	}
	return nil
}

// split cuts rows into about so many cells, trying the columns from first on.
func split(ctx context.Context, rows []sample, cells, first int, numbered *int32) *cell {
	for turn := 0; cells > 1 && len(rows) > 1 && turn < len(rows[0]) && ctx.Err() == nil; turn++ {
		column := (first + turn) % len(rows[0])
		slices.SortFunc(rows, func(a, b sample) int { return bytes.Compare(a[column], b[column]) })
		// Equal keys stay together, so the cut is at the nearer end of the median's run.
		median := len(rows) * (cells / 2) / cells
		order := func(i int) int { return bytes.Compare(rows[i][column], rows[median][column]) }
		at := sort.Search(len(rows), func(i int) bool { return order(i) >= 0 })
		if end := sort.Search(len(rows), func(i int) bool { return order(i) > 0 }); at == 0 || end < len(rows) && end-median < median-at {
			at = end
		}
		if at == len(rows) {
			continue
		}
		below := min(max((cells*at+len(rows)/2)/len(rows), 1), cells-1)
		c := &cell{column: column, cut: rows[at][column]}
		c.below = split(ctx, rows[:at], below, column+1, numbered)
		c.above = split(ctx, rows[at:], cells-below, column+1, numbered)
		return c
	}
	*numbered++
	return &cell{number: *numbered - 1}
}

// router finds the cells of one goroutine's rows.
type router struct {
	keys  sample
	cells []int32
}

// route returns each row's cell, or nil if there is only one.
func (r *router) route(root *cell, batch arrow.RecordBatch, columns []int) []int32 {
	if root.below == nil {
		return nil
	}
	if r.cells = r.cells[:0]; r.keys == nil {
		r.keys = make(sample, len(columns))
	}
	for row := range int(batch.NumRows()) {
		for i, position := range columns {
			r.keys[i] = appendOrderKey(r.keys[i][:0], batch.Column(position), row)
		}
		c := root
		for c.below != nil {
			if bytes.Compare(r.keys[c.column], c.cut) < 0 {
				c = c.below
			} else {
				c = c.above
			}
		}
		r.cells = append(r.cells, c.number)
	}
	return r.cells
}

// appendOrderKey appends bytes that sort as the value does, with null first.
func appendOrderKey(key []byte, column arrow.Array, row int) []byte {
	if column.IsNull(row) {
		return key
	}
	var number int64
	switch column := column.(type) {
	case *array.String:
		text := column.Value(row)
		return append(append(key, 1), text[:min(len(text), maxKeyBytes)]...)
	case *array.Decimal128:
		value := column.Value(row)
		return binary.BigEndian.AppendUint64(appendSigned(key, value.HighBits()), value.LowBits())
	case *array.Boolean:
		if column.Value(row) {
			number = 1
		}
	case *array.Int8:
		number = int64(column.Value(row))
	case *array.Int16:
		number = int64(column.Value(row))
	case *array.Int32:
		number = int64(column.Value(row))
	case *array.Int64:
		number = column.Value(row)
	case *array.Date32:
		number = int64(column.Value(row))
	case *array.Timestamp:
		number = int64(column.Value(row))
	case *array.Float32:
		number = floatRank(float64(column.Value(row)))
	case *array.Float64:
		number = floatRank(column.Value(row))
	}
	return appendSigned(key, number)
}

func appendSigned(key []byte, number int64) []byte {
	return binary.BigEndian.AppendUint64(key, uint64(number)^1<<63)
}

func floatRank(value float64) int64 {
	bits := int64(math.Float64bits(value))
	if bits < 0 {
		return bits ^ math.MaxInt64
	}
	return bits
}
