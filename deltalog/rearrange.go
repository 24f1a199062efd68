package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/parquetio"
)

// Rearranger moves a table's rows into other data files, unchanged. It is
// safe for concurrent use, and stays usable while its snapshot moves on.
type Rearranger struct {
	meta    *Metadata
	columns dataColumns
	plan    *scanPlan // of the stored columns
	options DataOptions
	zorder  []int // positions among the stored columns
}

// AllowsRearranging is false for a table whose rows have ids, which they would lose.
func (m *Metadata) AllowsRearranging() bool { return !m.enabled(propRowTracking) }

// NewRearranger prepares a compaction, or with columns to order by, a
// clustering. Without a compression in the options or the table's properties, the old files' is kept.
func (s *Snapshot) NewRearranger(options DataOptions, zorder []string) (*Rearranger, error) {
	if !s.metadata.AllowsRearranging() {
		return nil, fmt.Errorf("rows cannot be moved to other files while the table property %s is true, "+
			"since deltaload does not carry their ids along; use Spark's OPTIMIZE", propRowTracking)
	}
	columns, err := s.metadata.dataColumns()
	if err != nil {
		return nil, err
	}
	var stored []arrow.Field
	for i, field := range columns.logical.Fields() {
		if !slices.Contains(columns.partitionBy, i) {
			stored = append(stored, field)
		}
	}
	r := &Rearranger{meta: s.metadata, columns: columns, options: options}
	if r.plan, err = s.planScan(arrow.NewSchema(stored, nil)); err != nil {
		return nil, err
	}
	if r.options.StatsColumns = s.ClusteringColumns(); len(zorder) > 0 && len(r.options.StatsColumns) > 0 {
		return nil, errors.New("the table has clustering columns of its own (CLUSTER BY), so it cannot be Z-ordered")
	}
	for _, name := range zorder {
		if err := r.orderBy(name); err != nil {
			return nil, fmt.Errorf("cannot Z-order by %q: %w", name, err)
		}
	}
	return r, nil
}

// Rearranged is the outcome of rewriting some files of one partition.
type Rearranged struct {
	From []*Add
	To   []Add
	// Discard deletes the new files. Never call it once a commit may have named them.
	Discard func()
}

// Rearrange rewrites files of one partition, with so many goroutines. A
// compaction makes one file of them; a clustering makes files of about the target size.
func (r *Rearranger) Rearrange(ctx context.Context, files []*Add, targetSize int64, workers int) (*Rearranged, error) {
	cells, err := r.divide(ctx, files, targetSize, workers)
	if err != nil {
		return nil, err
	}
	options := r.options
	options.Compression = cmp.Or(options.Compression, r.meta.getCompression(), detectCompression(files))
	options.TargetSize = 2 * targetSize // a little over the target is better than a sliver
	w, err := r.plan.table.NewDataWriter(ctx, r.meta, options)
	if err != nil {
		return nil, err
	}
	// The values keep their spelling: a timestamp without a zone means what its writer meant.
	w.partitions = slices.Repeat([][]string{r.columns.partitionTexts(files[0])}, cells.count())
	lanes, routers := make([]*parquetio.Lane, workers), make([]router, workers)
	for i := range lanes {
		lanes[i] = w.files.NewLane()
	}
	rows, err := r.plan.readAll(ctx, files, workers, func(worker int, batch arrow.RecordBatch) error {
		return lanes[worker].Write(batch.Columns(), routers[worker].route(cells, batch, r.zorder))
	})
	var closing errgroup.Group
	for _, lane := range lanes {
		closing.Go(lane.Close)
	}
	if closeErr := closing.Wait(); err == nil {
		err = closeErr
	}
	out := &Rearranged{From: files, Discard: w.Abort}
	if err == nil {
		out.To, err = w.Close()
	}
	for i := range out.To {
		written, _ := out.To[i].NumRecords()
		out.To[i].DataChange, rows = false, rows-written
	}
	if err == nil && rows != 0 {
		err = errors.New("the new data files do not hold as many rows as the old ones")
	}
	if err != nil {
		w.Abort()
		return nil, err
	}
	return out, nil
}

func (c dataColumns) partitionTexts(add *Add) []string {
	texts := make([]string, len(c.partitionBy))
	for i, position := range c.partitionBy {
		texts[i] = partitionText(add, c.physical.Field(position).Name)
	}
	return texts
}

// Partition names a file's partition. Files that share the name can be rearranged together.
func (r *Rearranger) Partition(add *Add) string {
	if len(r.columns.partitionBy) == 0 {
		return ""
	}
	return fmt.Sprintf("%q", r.columns.partitionTexts(add))
}

// PartitionFilter returns a test for files that have, in each column, one of its values. "" is null.
func (m *Metadata) PartitionFilter(wanted map[string][]string) (func(*Add) bool, error) {
	type test struct {
		bounds ColumnBounds
		values []string
	}
	spelling := func(value arrow.Array) string {
		text, _ := formatPartitionValue(value, 0) // it was parsed from text
		return text
	}
	var tests []test
	for column, texts := range wanted {
		bounds, err := m.Bounds(column)
		if err != nil || !bounds.partition {
			return nil, fmt.Errorf("%q is not a partition column; the table is partitioned by [%s]", column, strings.Join(m.PartitionColumns, ", "))
		}
		t := test{bounds: bounds}
		for _, text := range texts {
			if text == nullFolder {
				text = ""
			}
			value := bounds.parse(applyPartitionTimeZone(text, bounds.field.Type, bounds.timeZone), 0)
			if value == nil {
				return nil, inColumn(column, fmt.Errorf("%q is not a valid %s", text, TypeName(bounds.field.Type)))
			}
			t.values = append(t.values, spelling(value))
		}
		tests = append(tests, t)
	}
	return func(add *Add) bool {
		return !slices.ContainsFunc(tests, func(t test) bool {
			value, _ := t.bounds.Of(add)
			return value == nil || !slices.Contains(t.values, spelling(value))
		})
	}, nil
}
