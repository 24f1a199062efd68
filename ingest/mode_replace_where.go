package ingest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// compileCondition compiles the text of a flag as a boolean expression that depends on the row alone.
func compileCondition(flag, text string, schema *arrow.Schema) (*expr.Expr, error) {
	condition, err := expr.Compile(text, schema)
	compileErr, isCompileErr := errors.AsType[*expr.Error](err)
	switch {
	case isCompileErr && compileErr.Kind == expr.UnknownColumn:
		return nil, fmt.Errorf("%s: %w; if only later files have that column, name it in --schema", flag, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	case condition.Type().ID() != arrow.BOOL:
		return nil, fmt.Errorf("%s: it is not a condition", flag)
	case !condition.Deterministic():
		return nil, fmt.Errorf("%s: it depends on the clock, so a replay would delete other rows", flag)
	}
	return condition, nil
}

func (m Mode) compileReplaceWhere(meta *deltalog.Metadata) (*expr.Expr, error) {
	schema, err := meta.Schema()
	if err != nil {
		return nil, err
	}
	return compileCondition("--replace-where", m.ReplaceWhere, schema)
}

// deleteReplacedRows deletes the rows that match Mode.ReplaceWhere.
func (m Mode) deleteReplacedRows(ctx context.Context, r *rewrite.Rewrite, meta *deltalog.Metadata) error {
	condition, err := m.compileReplaceWhere(meta)
	if err != nil {
		return err
	}
	if err := r.DeleteWhere(ctx, condition); err != nil {
		return fmt.Errorf("--replace-where: %w", err)
	}
	return nil
}

// replaceWhereRules adds to a table's rules that each row must match Mode.ReplaceWhere.
type replaceWhereRules struct {
	*deltalog.Rules
	text      string
	condition *expr.Expr
}

func (r replaceWhereRules) Violations(batch arrow.RecordBatch) []decode.Violation {
	violations := r.Rules.Violations(batch)
	batch = r.NullifyEmptyPartitionValues(r.Complete(batch))
	values, failures := r.condition.Eval(batch)
	for _, failure := range failures {
		violations = append(violations, decode.Violation{Row: failure.Row, Cause: "cannot be evaluated by --replace-where: " + failure.Cause})
	}
	matches := values.(*array.Boolean)
	for row := range matches.Len() {
		if matches.IsNull(row) || !matches.Value(row) {
			violations = append(violations, r.describeMismatch(batch, row))
		}
	}
	return violations
}

// describeMismatch names a column and its value only if the condition reads no other.
func (r replaceWhereRules) describeMismatch(batch arrow.RecordBatch, row int) decode.Violation {
	violation := decode.Violation{Row: row, Cause: fmt.Sprintf("does not match --replace-where (%s)", r.text)}
	if columns := r.condition.Columns(); len(columns) == 1 {
		violation.Column = columns[0]
		if values := batch.Column(batch.Schema().FieldIndices(columns[0])[0]); values.IsValid(row) {
			violation.Value = strings.Clone(values.ValueStr(row)) // the batch's buffers are reused
		}
	}
	return violation
}
