package rewrite

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/deltalog"
)

// DropPartitionsOf takes out the partitions that new files, written under the new metadata, lie in.
func (r *Rewrite) DropPartitionsOf(adds []deltalog.Add) error {
	by, err := columnsOf(r.meta, r.schema, r.meta.PartitionColumns...)
	if err != nil {
		return err
	}
	var before, after []func(*deltalog.Add) (lower, upper []byte)
	for _, field := range by.fields {
		bounds, err := r.meta.Bounds(field.Name)
		if err != nil {
			return err
		}
		before, after = append(before, r.boundsOf(field, true)), append(after, r.encodeBounds(bounds, field, true))
	}
	// Engines spell one value in several ways, so the values are compared and not their text.
	partitionOf := func(add *deltalog.Add, values []func(*deltalog.Add) (lower, upper []byte)) (key string) {
		for _, of := range values {
			value, _ := of(add)
			key += fmt.Sprintf("%x ", value)
		}
		return key
	}
	replaced := map[string]bool{}
	for i := range adds {
		replaced[partitionOf(&adds[i], after)] = true
	}
	r.drop(func(add *deltalog.Add) bool { return replaced[partitionOf(add, before)] })
	return nil
}

// Delete takes out the rows in which a text column has one of some distinct values, and counts those of each.
func (r *Rewrite) Delete(ctx context.Context, column string, values []string) ([]int64, error) {
	key, err := columnsOf(r.meta, r.schema, column)
	if err != nil {
		return nil, err
	}
	if key.fields[0].Type.ID() != arrow.STRING {
		return nil, fmt.Errorf("column %s is not text", column)
	}
	texts := array.NewStringBuilder(memory.DefaultAllocator)
	texts.AppendValues(values, nil)
	schema, index := arrow.NewSchema(key.fields, nil), newKeyIndex(key, len(values))
	index.add(array.NewRecordBatch(schema, []arrow.Array{texts.NewArray()}, int64(len(values))), func(int, int) {})
	counts := make([]int64, len(values))
	err = r.killMatches(ctx, index, schema, func(arrow.RecordBatch) func(row, number int) bool {
		return func(_, number int) bool {
			atomic.AddInt64(&counts[number], 1)
			return true
		}
	})
	for _, count := range counts {
		r.Counts.Deleted += count
	}
	return counts, err
}

// killMatches takes out the rows that have one of the keys, and that the judge of their batch condemns.
func (r *Rewrite) killMatches(ctx context.Context, index *keyIndex, want *arrow.Schema, judge func(arrow.RecordBatch) func(row, number int) bool) error {
	return r.eachGroup(ctx, r.candidates(index), func(ctx context.Context, _ *worker, g group) error {
		var dead []uint32
		return r.read(ctx, g, want, func(batch arrow.RecordBatch, first int) error {
			condemns := judge(batch)
			dead = dead[:0]
			index.match(batch, func(row, number int) {
				if condemns(row, number) {
					dead = append(dead, uint32(first+row))
				}
			})
			g.file.kill(g.number, dead...)
			return nil
		})
	})
}
