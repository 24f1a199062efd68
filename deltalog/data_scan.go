package deltalog

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/deltaload/deltaload/parquetio"
)

// dataColumns is a table's schema as data files see it.
type dataColumns struct {
	logical, physical *arrow.Schema
	partitionBy       []int          // positions, in the order of the folders
	partitionTimeZone *time.Location // nil if unknown
}

func (m *Metadata) dataColumns() (c dataColumns, err error) {
	if c.logical, err = m.Schema(); err != nil {
		return c, err
	}
	if c.physical, err = m.PhysicalSchema(); err != nil {
		return c, err
	}
	if c.partitionTimeZone, err = m.loadPartitionTimeZone(); err != nil {
		return c, err
	}
	for _, name := range m.PartitionColumns {
		position, err := c.position(name)
		if err != nil {
			return c, err
		}
		c.partitionBy = append(c.partitionBy, position)
	}
	return c, nil
}

func (c dataColumns) position(name string) (int, error) {
	if exact := c.logical.FieldIndices(name); len(exact) > 0 {
		return exact[0], nil
	}
	position := slices.IndexFunc(c.logical.Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
	if position < 0 {
		return 0, fmt.Errorf("the table has no column %q", name)
	}
	return position, nil
}

// Scan yields the table's rows under their logical names, file by file. The
// caller may keep the batches, and need not release them.
func (s *Snapshot) Scan(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return s.scan(ctx, nil, s.Files())
}

// ScanFile is Scan for one file, and for the top-level columns that want names,
// or all if it is nil. Files may be scanned concurrently.
func (s *Snapshot) ScanFile(ctx context.Context, file *Add, want *arrow.Schema) iter.Seq2[arrow.RecordBatch, error] {
	return s.scan(ctx, want, slices.Values([]*Add{file}))
}

func (s *Snapshot) scan(ctx context.Context, want *arrow.Schema, files iter.Seq[*Add]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		plan, err := s.planScan(want)
		if err != nil {
			yield(nil, err)
			return
		}
		for file := range files {
			more, err := plan.read(ctx, file, yield)
			if err != nil {
				_, name, _ := splitLocation(file.Path)
				yield(nil, fmt.Errorf("data file %q: %w", name, err))
			}
			if !more {
				return
			}
		}
	}
}

// scanPlan says where each column of a scan comes from.
type scanPlan struct {
	table          *Table
	byID           bool
	result, stored *arrow.Schema
	partitionKeys  []string // for each result column, its key in PartitionValues, or "" if it is stored
	timeZone       *time.Location
}

func (s *Snapshot) planScan(want *arrow.Schema) (*scanPlan, error) {
	if err := s.CheckReadable(); err != nil {
		return nil, err
	}
	columns, err := s.Metadata().dataColumns()
	if err != nil {
		return nil, err
	}
	if want == nil {
		want = columns.logical
	}
	plan := &scanPlan{table: s.Table(), byID: s.Metadata().propertyIs(propColumnMapping, "id"), timeZone: columns.partitionTimeZone}
	var result, stored []arrow.Field
	for _, field := range want.Fields() {
		position, err := columns.position(field.Name)
		if err != nil {
			return nil, err
		}
		key := ""
		if physical := columns.physical.Field(position); slices.Contains(columns.partitionBy, position) {
			key = physical.Name
		} else {
			stored = append(stored, physical)
		}
		result, plan.partitionKeys = append(result, columns.logical.Field(position)), append(plan.partitionKeys, key)
	}
	plan.result, plan.stored = arrow.NewSchema(result, nil), arrow.NewSchema(stored, nil)
	return plan, nil
}

// read yields the rows of one file, and reports whether to go on to the next.
func (p *scanPlan) read(ctx context.Context, add *Add, yield func(arrow.RecordBatch, error) bool) (bool, error) {
	deleted, err := p.table.deletedRows(ctx, add.DeletionVector)
	if err != nil {
		return false, err
	}
	file, err := p.table.openData(ctx, add.Path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	reader, err := parquetio.OpenReader(file, file.Info().Size)
	if err != nil {
		return false, err
	}
	reader.MatchFieldIDs = p.byID
	return p.readRows(add, reader.Batches(ctx, p.stored), 0, deleted, yield)
}

// readRows completes the stored columns of a file's rows from first on, and leaves out the deleted ones.
func (p *scanPlan) readRows(
	add *Add, batches iter.Seq2[arrow.RecordBatch, error], first int64, deleted *roaring64.Bitmap, yield func(arrow.RecordBatch, error) bool,
) (bool, error) {
	constants, err := p.partitionValues(add)
	if err != nil {
		return false, err
	}
	deletions := deleted.Iterator()
	deletions.AdvanceIfNeeded(uint64(first))
	for stored, err := range batches {
		if err != nil {
			return false, err
		}
		runs, rows := keptRuns(deletions, first, stored.NumRows())
		if first += stored.NumRows(); rows == 0 {
			continue
		}
		batch, err := p.assemble(stored.Columns(), constants, runs, rows)
		if err != nil || !yield(batch, nil) {
			return false, err
		}
	}
	return true, nil
}

// partitionValues returns the file's value for each result column, or nil where that is stored.
func (p *scanPlan) partitionValues(add *Add) (_ []scalar.Scalar, err error) {
	constants := make([]scalar.Scalar, len(p.partitionKeys))
	for i, key := range p.partitionKeys {
		if key == "" {
			continue
		}
		text, field := partitionText(add, key), p.result.Field(i)
		if constants[i], err = parsePartitionValue(applyPartitionTimeZone(text, field.Type, p.timeZone), field.Type); err != nil {
			reason := fmt.Sprintf("the partition value %q is not a valid %s", text, TypeName(field.Type))
			return nil, inColumn(field.Name, &parquetio.ConversionError{Reason: reason})
		}
	}
	return constants, nil
}

func (p *scanPlan) assemble(stored []arrow.Array, constants []scalar.Scalar, runs [][2]int64, rows int64) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, len(constants))
	for i, constant := range constants {
		if constant != nil {
			columns[i], err = scalar.MakeArrayFromScalar(constant, int(rows), memory.DefaultAllocator)
		} else {
			columns[i], err = keepRuns(array.MakeFromData(renameFields(stored[0].Data(), p.result.Field(i).Type)), runs)
			stored = stored[1:]
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(p.result, columns, rows), nil
}

// renameFields gives data a type of the same shape.
func renameFields(data arrow.ArrayData, dataType arrow.DataType) arrow.ArrayData {
	nested, ok := dataType.(arrow.NestedType)
	if !ok {
		return data
	}
	children := make([]arrow.ArrayData, nested.NumFields())
	for i, field := range nested.Fields() {
		children[i] = renameFields(data.Children()[i], field.Type)
	}
	return array.NewData(dataType, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
