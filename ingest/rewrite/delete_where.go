package rewrite

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
)

// DeleteWhere deletes the rows for which condition, compiled for the new schema, is true.
// It reads only the data files whose partition values do not decide the condition.
func (r *Rewrite) DeleteWhere(ctx context.Context, condition *expr.Expr) error {
	readPartition, err := r.newPartitionReader()
	if err != nil {
		return err
	}
	// Eval fails for a row that needs a column which the batch lacks, so a result holds for the whole file.
	evaluatePartition := func(add *deltalog.Add) (matches, decided bool) {
		partition, err := r.widenPartition(readPartition(add))
		if err != nil {
			return false, false
		}
		values, failures := condition.Eval(partition)
		return isTrue(values.(*array.Boolean), 0), len(failures) == 0
	}
	r.concerns = append(r.concerns, func(add *deltalog.Add) bool {
		matches, decided := evaluatePartition(add)
		return matches || !decided
	})
	var undecided []*file
	for _, f := range r.files {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch matches, decided := evaluatePartition(f.Add); {
		case f.dropped:
		case !decided:
			f.read, undecided = true, append(undecided, f)
		case matches:
			f.read, f.dropped = true, true
		}
	}
	inputs := condition.Columns()
	schema := arrow.NewSchema(slices.DeleteFunc(r.schema.Fields(), func(f arrow.Field) bool { return !slices.Contains(inputs, f.Name) }), nil)
	return r.eachGroup(ctx, undecided, func(ctx context.Context, _ *worker, g group) error {
		return r.read(ctx, g, schema, func(batch arrow.RecordBatch, first int) error {
			values, failures := condition.Eval(batch)
			if len(failures) > 0 {
				return fmt.Errorf("cannot evaluate the condition for a row of the table: %s", failures[0].Cause)
			}
			var deletedRows []uint32
			for row := range values.Len() {
				if isTrue(values.(*array.Boolean), row) {
					deletedRows = append(deletedRows, uint32(first+row))
				}
			}
			g.file.kill(g.number, deletedRows...)
			atomic.AddInt64(&r.Counts.Deleted, int64(len(deletedRows)))
			return nil
		})
	})
}

// widenPartition converts stored partition values to the types of the new schema.
func (r *Rewrite) widenPartition(partition arrow.RecordBatch) (arrow.RecordBatch, error) {
	fields := partition.Schema().Fields()
	for i, field := range fields {
		fields[i].Type = r.schema.Field(position(r.schema.Fields(), field.Name)).Type
	}
	return Conform(partition, arrow.NewSchema(fields, nil), r.options.Zone)
}

func isTrue(values *array.Boolean, row int) bool { return values.IsValid(row) && values.Value(row) }
