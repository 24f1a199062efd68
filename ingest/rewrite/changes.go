package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
)

// DeletedColumn is true in a change that deletes its key. Batches need not have it.
const DeletedColumn = "_deltaload_deleted"

var deletedField = arrow.Field{Name: DeletedColumn, Type: arrow.FixedWidthTypes.Boolean, Nullable: true}

// Spec says how changes apply. It names columns of the table.
type Spec struct {
	Key []string
	// Sequence orders the changes of a key, unless it is "".
	Sequence string
	// Order names a further int64 column of the batches, which breaks ties.
	Order string
	// SourceIndex returns the index of the source file that a value of the Order column belongs to.
	SourceIndex func(order int64) int
	// CheckSourceOrder, unless nil, is called with the indexes of two source files that have
	// consecutive changes of a key. Its error ends the merge.
	CheckSourceOrder func(earlier, later int) error
	// Absent names a further column of some batches: a bitmap of the columns that each change lacks,
	// and that keep their earlier values. In those batches, only identifying generated columns are computed.
	Absent string
	// Optional names the column of each bit of Absent, or has "" for a bit that is never set.
	Optional []string
	// History keeps every version of a key, between StartColumn and EndColumn.
	History bool
	// Untracked columns make no new version by changing.
	Untracked []string
}

// Validate returns an error if a key or sequence column of the table has a nested type.
func (s Spec) Validate(meta *deltalog.Metadata) error {
	schema, err := meta.Schema()
	if err != nil {
		return err
	}
	for _, field := range schema.Fields() {
		if (field.Name == s.Sequence || slices.Contains(s.Key, field.Name)) && arrow.IsNested(field.Type.ID()) {
			return fmt.Errorf("column %s is %s, but keys and sequences need plain values", field.Name, deltalog.TypeName(field.Type))
		}
	}
	return nil
}

// Changes holds rows until they are merged. It is safe for concurrent use.
type Changes struct {
	spec                     Spec
	key, sequence, untracked columns
	// whole has all that a change holds, and brief what identifies and orders it.
	whole, brief *arrow.Schema
	rules        *deltalog.Rules
	spool        spool

	mutex sync.Mutex
	all   share
}

// share is the changes of some of the keys.
type share struct {
	parts []part
	rows  int
	// weight is about the memory that merging them takes, and poolWeight what an eventPool adds to it.
	weight, poolWeight int64
	// hasPartial is set if a change lacks columns.
	hasPartial bool
}

// part is a batch of changes. Most passes need only the brief form, which is much smaller.
type part struct {
	whole, brief piece
	rows         int
	weight       int64
	hasPartial   bool
}

func (s *share) add(p part) {
	s.parts, s.rows, s.weight = append(s.parts, p), s.rows+p.rows, s.weight+p.weight
	s.poolWeight, s.hasPartial = s.poolWeight+2*p.whole.size, s.hasPartial || p.hasPartial
}

// The memory that a change takes beside its values.
const rowWeight = 112

// NewChanges prepares for rows of a table. Close it when it has been merged.
func NewChanges(meta *deltalog.Metadata, spec Spec, options Options) (*Changes, error) {
	schema, err := meta.Schema()
	if err != nil {
		return nil, err
	}
	c := &Changes{spec: spec}
	if c.rules, err = meta.Rules(); err != nil {
		return nil, err
	}
	c.spool.room = cmp.Or(options.Memory, defaultMemory) / 4
	order := arrow.Field{Name: spec.Order, Type: arrow.PrimitiveTypes.Int64}
	c.whole = arrow.NewSchema(append(schema.Fields(), deletedField, order), nil)
	var keyErr, sequenceErr error
	c.key, keyErr = columnsOf(meta, schema, spec.Key...)
	if spec.Sequence != "" {
		c.sequence, sequenceErr = columnsOf(meta, schema, spec.Sequence)
	}
	c.untracked, err = columnsOf(meta, schema, spec.Untracked...)
	c.brief = arrow.NewSchema(append(c.identifying(), order), nil)
	return c, cmp.Or(keyErr, sequenceErr, err, spec.Validate(meta))
}

// estimateMemory returns about the bytes that applying a share takes, without the stored rows.
func (c *Changes) estimateMemory(s share) int64 {
	if c.spec.History || s.hasPartial {
		return s.weight + s.poolWeight
	}
	return s.weight
}

func (c *Changes) identifying() []arrow.Field { return slices.Concat(c.key.fields, c.sequence.fields) }

// Write takes rows, whose columns it finds by name, and keeps nothing of the batch.
func (c *Changes) Write(batch arrow.RecordBatch) error {
	schema := c.whole
	if absent, found := batch.Schema().FieldsByName(c.spec.Absent); found {
		schema = arrow.NewSchema(append(c.whole.Fields(), absent[0]), nil)
	}
	batch, err := Conform(batch, schema, time.UTC)
	if err != nil {
		return err
	}
	p, err := c.store(batch)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.all.add(p)
	return err
}

// Close frees the rows.
func (c *Changes) Close() {
	c.spool.close()
	c.all = share{}
}

func (c *Changes) store(batch arrow.RecordBatch) (p part, err error) {
	brief := make([]arrow.Array, c.brief.NumFields())
	for i := range brief {
		brief[i] = columnOf(batch, c.brief.Field(i).Name)
	}
	if p.brief, err = c.spool.put(array.NewRecordBatch(c.brief, brief, batch.NumRows())); err == nil {
		p.whole, err = c.spool.put(batch)
	}
	p.rows, p.weight = int(batch.NumRows()), rowWeight*batch.NumRows()
	if isPartial := FindPartialRows(batch, c.spec.Absent); isPartial != nil {
		deleted := deletions(batch)
		for row := 0; row < p.rows && !p.hasPartial; row++ {
			p.hasPartial = isPartial(row) && !deleted(row)
		}
	}
	for _, column := range brief[:len(brief)-1] {
		p.weight += 2 * int64(column.Data().SizeInBytes())
	}
	return p, err
}

// readBriefs visits the brief form of each part, which is valid only meanwhile.
func (c *Changes) readBriefs(ctx context.Context, s share, visit func(part int, batch arrow.RecordBatch)) error {
	var buffer []byte
	for i, p := range s.parts {
		batch, err := c.spool.get(p.brief, &buffer)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		visit(i, batch)
	}
	return nil
}

func (c *Changes) orderOf(batch arrow.RecordBatch) []int64 {
	return columnOf(batch, c.spec.Order).(*array.Int64).Values()
}

// deletions tells which rows of a batch delete their keys.
func deletions(batch arrow.RecordBatch) func(row int) bool {
	flags := columnOf(batch, DeletedColumn).(*array.Boolean)
	return func(row int) bool { return isTrue(flags, row) }
}
