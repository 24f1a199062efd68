package ingest

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
	"github.com/deltaload/deltaload/internal/columnar"
)

// changeRules checks complete changes against the table's rules, and marks the deletes.
// The merge checks partial changes, once it has the values that they lack.
type changeRules struct {
	table     *deltalog.Rules
	validator *rewrite.RowValidator
	// fields are the table's, followed by those that only --delete-when reads.
	fields []arrow.Field
	// deferred names the generated columns that the merge computes for a batch with partial changes.
	deferred   []string
	deleteWhen *expr.Expr
	// readsUnstored is set if deleteWhen reads a column that the table does not get.
	readsUnstored bool
}

func newChangeRules(meta *deltalog.Metadata, b *batch) (*changeRules, error) {
	schema, err := meta.Schema()
	if err != nil {
		return nil, err
	}
	mode := b.recipe.Mode
	r := &changeRules{fields: append(schema.Fields(), b.unstored...), readsUnstored: len(b.unstored) > 0}
	if r.table, err = meta.Rules(); err != nil {
		return nil, err
	}
	r.deferred = slices.DeleteFunc(r.table.Generated(), func(name string) bool { return decode.HasColumn(mode.identifying(), name) })
	if r.validator, err = rewrite.NewRowValidator(meta); err != nil || mode.DeleteWhen == "" {
		return r, err
	}
	r.deleteWhen, err = compileCondition("--delete-when", mode.DeleteWhen, arrow.NewSchema(r.fields, nil))
	return r, err
}

// addMissingColumns gives a batch the columns that it lacks: from another batch, or as nulls.
func (r *changeRules) addMissingColumns(batch, other arrow.RecordBatch) arrow.RecordBatch {
	for _, field := range r.fields {
		if batch.Schema().HasField(field.Name) {
			continue
		}
		if at := other.Schema().FieldIndices(field.Name); len(at) > 0 {
			batch = appendNullableColumn(batch, field.Name, other.Column(at[0]))
		} else {
			batch = appendNullableColumn(batch, field.Name, array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, int(batch.NumRows())))
		}
	}
	return batch
}

func appendNullableColumn(batch arrow.RecordBatch, name string, values arrow.Array) arrow.RecordBatch {
	return columnar.AppendColumn(batch, arrow.Field{Name: name, Type: values.DataType(), Nullable: true}, values)
}

// computeGeneratedColumns takes a batch that has all of r.fields.
func (r *changeRules) computeGeneratedColumns(batch arrow.RecordBatch) arrow.RecordBatch {
	return r.addMissingColumns(r.table.Complete(batch), batch)
}

func (r *changeRules) Complete(batch arrow.RecordBatch) arrow.RecordBatch {
	batch = r.addMissingColumns(batch, batch)
	completed := r.computeGeneratedColumns(batch)
	if r.deleteWhen != nil {
		deleted, _ := r.deleteWhen.Eval(completed) // Violations has rejected the rows that fail
		completed = appendNullableColumn(completed, rewrite.DeletedColumn, deleted)
	}
	absent := batch.Schema().FieldIndices(decode.AbsentColumn)
	if len(absent) == 0 {
		return completed
	}
	// The merge compares the values that the file has for these columns with those that it computes.
	columns := slices.Clone(completed.Columns())
	for _, name := range r.deferred {
		columns[completed.Schema().FieldIndices(name)[0]] = batch.Column(batch.Schema().FieldIndices(name)[0])
	}
	completed = array.NewRecordBatch(completed.Schema(), columns, batch.NumRows())
	if completed.Schema().HasField(decode.AbsentColumn) {
		return completed
	}
	return columnar.AppendColumn(completed, batch.Schema().Field(absent[0]), batch.Column(absent[0]))
}

func (r *changeRules) Violations(batch arrow.RecordBatch) []decode.Violation {
	batch = r.addMissingColumns(batch, batch)
	violations := r.validator.FindViolations(batch)
	if isPartial := rewrite.FindPartialRows(batch, decode.AbsentColumn); isPartial != nil {
		violations = slices.DeleteFunc(violations, func(v decode.Violation) bool { return isPartial(v.Row) })
	}
	if r.deleteWhen == nil {
		return violations
	}
	values, failures := r.deleteWhen.Eval(r.computeGeneratedColumns(batch))
	deleted := values.(*array.Boolean)
	violations = slices.DeleteFunc(violations, func(v decode.Violation) bool { return deleted.IsValid(v.Row) && deleted.Value(v.Row) })
	for _, failure := range failures {
		cause := "cannot be evaluated by --delete-when"
		if !r.readsUnstored { // the failure may quote a value
			cause += ": " + failure.Cause
		}
		violations = append(violations, decode.Violation{Row: failure.Row, Cause: cause})
	}
	return violations
}
