package rewrite

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
)

// RowValidator checks rows against a table's rules and its NOT NULL columns.
type RowValidator struct {
	rules *deltalog.Rules
	// notNull omits the generated columns, which rules checks, and the period columns of a history.
	notNull []string
}

// NewRowValidator returns a validator for the table that meta describes.
func NewRowValidator(meta *deltalog.Metadata) (*RowValidator, error) {
	schema, err := meta.Schema()
	if err != nil {
		return nil, err
	}
	v := &RowValidator{}
	if v.rules, err = meta.Rules(); err != nil {
		return nil, err
	}
	exempt := append(v.rules.Generated(), StartColumn, EndColumn)
	for _, field := range schema.Fields() {
		if !field.Nullable && !slices.Contains(exempt, field.Name) {
			v.notNull = append(v.notNull, field.Name)
		}
	}
	return v, nil
}

// FindViolations returns the violations of a batch that has the table's columns. A row may have several.
func (v *RowValidator) FindViolations(batch arrow.RecordBatch) (violations []deltalog.Violation) {
	stored := v.rules.NullifyEmptyPartitionValues(batch)
	for _, name := range v.notNull {
		values := columnOf(stored, name)
		for row := 0; values.NullN() > 0 && row < values.Len(); row++ {
			if values.IsNull(row) {
				violations = append(violations, deltalog.Violation{Row: row, Column: name, Cause: "has no value, but is NOT NULL"})
			}
		}
	}
	return append(violations, v.rules.Violations(batch)...)
}

// ChangeViolation is a partial change that breaks a rule once it is combined with the earlier values of its key.
type ChangeViolation struct {
	// Order is the change's value in the column Spec.Order.
	Order int64
	// Violation has no Row.
	Violation *deltalog.Violation
	// SharesKey is set if another source file also changes the key, so that the result may differ without that file.
	SharesKey bool
}

// ViolationError lists the changes that a merge cannot apply. It is to be repeated without them.
type ViolationError struct{ Violations []ChangeViolation }

func (e *ViolationError) Error() string {
	first := e.Violations[0].Violation
	return fmt.Sprintf("%d changes break the table's rules; column %s of the first %s", len(e.Violations), first.Column, first.Cause)
}

// acceptFunc reports whether a row that a partial change produces may be applied. order identifies the change.
type acceptFunc func(cells cellRows, order int64) bool

func acceptAll(cellRows, int64) bool { return true }

// validateChanges adds the violations of the pool's keys to those of the merge.
// replay must pass accept each row that it derives from a key's events, and change nothing.
func (p *eventPool) validateChanges(ctx context.Context, replay func(events []event, accept acceptFunc)) error {
	validator, err := NewRowValidator(p.meta)
	if err != nil || len(validator.notNull) == 0 && !p.meta.HasRules() {
		return err
	}
	// The rows of all keys are checked in batches, on the assumption that none is rejected.
	var pending selection
	var pendingKeys []int32
	invalidKeys := map[int32]bool{}
	flush := func() {
		var violations []deltalog.Violation
		if err == nil {
			violations, err = p.findViolations(ctx, validator, &pending)
		}
		for _, violation := range violations {
			invalidKeys[pendingKeys[violation.Row]] = true
		}
		pending, pendingKeys = selection{}, pendingKeys[:0]
	}
	for events := range p.groupByKey() {
		replay(events, func(cells cellRows, _ int64) bool {
			pending.add(cells)
			pendingKeys = append(pendingKeys, events[0].key)
			if pending.rowCount == rowsPerBatch {
				flush()
			}
			return true
		})
	}
	flush()
	for events := range p.groupByKey() {
		if err == nil && invalidKeys[events[0].key] {
			err = p.validateKey(ctx, validator, events, replay)
		}
	}
	return err
}

// validateKey checks the changes of a key one at a time, since a rejected one affects the rows of those after it.
func (p *eventPool) validateKey(ctx context.Context, validator *RowValidator, events []event, replay func([]event, acceptFunc)) (err error) {
	sources := map[int]bool{}
	for _, e := range events {
		if e.origin == fromChange {
			sources[p.spec.SourceIndex(e.order)] = true
		}
	}
	replay(events, func(cells cellRows, order int64) bool {
		if err != nil {
			return true
		}
		var row selection
		var violations []deltalog.Violation
		row.add(cells)
		violations, err = p.findViolations(ctx, validator, &row)
		if len(violations) > 0 {
			p.violations.add(violations[0], order, len(sources) > 1)
		}
		return len(violations) == 0
	})
	return err
}

func (p *eventPool) findViolations(ctx context.Context, validator *RowValidator, rows *selection) ([]deltalog.Violation, error) {
	if err := ctx.Err(); err != nil || rows.rowCount == 0 {
		return nil, err
	}
	batch, err := rows.assemble(p.pool, p.schema)
	if err != nil {
		return nil, err
	}
	return validator.FindViolations(batch), nil
}

// violationList collects the violations of one merge. Equal ones share their text.
type violationList struct {
	changes  []ChangeViolation
	interned map[deltalog.Violation]*deltalog.Violation
}

func (l *violationList) add(violation deltalog.Violation, order int64, sharesKey bool) {
	if l.interned[violation] == nil {
		l.interned[violation] = &violation
	}
	l.changes = append(l.changes, ChangeViolation{order, l.interned[violation], sharesKey})
}

func (l *violationList) isEmpty() bool { return len(l.changes) == 0 }
