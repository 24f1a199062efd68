package deltalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/tidwall/gjson"

	"github.com/deltaload/deltaload/deltalog/expr"
)

// Where a table keeps its rules.
const (
	ConstraintPrefix = "delta.constraints."
	GenerationKey    = "delta.generationExpression"
	invariantKey     = "delta.invariants"
	defaultKey       = "CURRENT_DEFAULT"
)

// Rules are what a table demands of each new row: CHECK constraints,
// invariants, generated columns and defaults. They are safe for concurrent use.
type Rules struct {
	schema    *arrow.Schema
	checks    []check
	generated []generatedColumn
	defaults  map[string]*expr.Expr

	partitionColumns []string
}

type check struct {
	what string // as in "the constraint positive (n > 0)"
	*expr.Expr
}

type generatedColumn struct {
	field arrow.Field
	text  string
	value *expr.Expr
	// agrees tests a value that a row brings for the column itself.
	agrees *expr.Expr
}

// Violation is a row that breaks a rule.
type Violation = struct {
	Row int
	// Column and Value are the first that the rule reads, if any.
	Column, Value string
	Cause         string
}

// HasRules reports whether Rules has anything to do.
func (m *Metadata) HasRules() bool {
	return propertyUnder(ConstraintPrefix)(m) || fieldKey(GenerationKey)(m) || fieldKey(invariantKey)(m) || fieldKey(defaultKey)(m)
}

// Rules compiles the table's rules. Its error names the first that cannot be honoured.
func (m *Metadata) Rules() (*Rules, error) {
	schema, err := m.Schema()
	if err != nil {
		return nil, err
	}
	r := &Rules{schema: schema, defaults: map[string]*expr.Expr{}, partitionColumns: m.PartitionColumns}
	for _, key := range slices.Sorted(maps.Keys(m.Configuration)) {
		if strings.HasPrefix(strings.ToLower(key), ConstraintPrefix) {
			if err := r.addCheck("the CHECK constraint "+key[len(ConstraintPrefix):], m.Configuration[key]); err != nil {
				return nil, err
			}
		}
	}
	if err := r.addInvariants(schema.Fields()); err != nil {
		return nil, err
	}
	for _, field := range schema.Fields() {
		if err := r.addColumnRules(field); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Rules) addCheck(name, text string) error {
	what := fmt.Sprintf("%s (%s)", name, text)
	compiled, err := expr.Compile(text, r.schema)
	if err != nil {
		return fmt.Errorf("cannot enforce %s: %w", what, err)
	}
	if compiled.Type().ID() != arrow.BOOL {
		return fmt.Errorf("cannot enforce %s: it is not a condition", what)
	}
	r.checks = append(r.checks, check{what, compiled})
	return nil
}

func (r *Rules) addInvariants(fields []arrow.Field) error {
	for _, field := range fields {
		if stored, ok := field.Metadata.GetValue(invariantKey); ok {
			if err := r.addCheck("the invariant of "+field.Name, gjson.Get(stored, "expression.expression").String()); err != nil {
				return err
			}
		}
		if nested, ok := field.Type.(arrow.NestedType); ok {
			if err := r.addInvariants(nested.Fields()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Rules) addColumnRules(field arrow.Field) (err error) {
	if text, ok := field.Metadata.GetValue(defaultKey); ok {
		if r.defaults[field.Name], err = expr.CompileAs(text, nil, field.Type); err != nil {
			return fmt.Errorf("cannot compute the default of column %s (%s): %w", field.Name, text, err)
		}
	}
	text, ok := field.Metadata.GetValue(GenerationKey)
	if !ok {
		return nil
	}
	column := generatedColumn{field: field, text: text}
	if column.value, err = expr.CompileAs(text, r.schema, field.Type); err == nil {
		name := "`" + strings.ReplaceAll(field.Name, "`", "``") + "`"
		column.agrees, err = expr.Compile(fmt.Sprintf("%s IS NULL OR %[1]s <=> (%s\n)", name, text), r.schema)
	}
	if err != nil {
		return fmt.Errorf("cannot compute the generated column %s (%s): %w", field.Name, text, err)
	}
	r.generated = append(r.generated, column)
	return nil
}

// Generated names the generated columns.
func (r *Rules) Generated() (names []string) {
	for _, column := range r.generated {
		names = append(names, column.field.Name)
	}
	return names
}

// Defaults returns, by column, the value for rows that do not name the column, as an array of one.
func (r *Rules) Defaults() (map[string]arrow.Array, error) {
	values := make(map[string]arrow.Array, len(r.defaults))
	oneRow := array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 1)
	for name, value := range r.defaults {
		var failures []expr.RowError
		if values[name], failures = value.Eval(oneRow); len(failures) > 0 {
			return nil, fmt.Errorf("cannot compute the default of column %s: %s", name, failures[0].Cause)
		}
	}
	return values, nil
}

// Complete returns a batch with the table's columns, the generated ones
// computed. The batch that is given may lack those, or hold nulls in them.
func (r *Rules) Complete(batch arrow.RecordBatch) arrow.RecordBatch {
	return r.complete(batch, func(generatedColumn, arrow.Array, []expr.RowError) {})
}

func (r *Rules) complete(batch arrow.RecordBatch, computed func(generatedColumn, arrow.Array, []expr.RowError)) arrow.RecordBatch {
	if len(r.generated) == 0 {
		return batch
	}
	columns := make([]arrow.Array, r.schema.NumFields())
	fields := r.schema.Fields()
	for i, field := range fields {
		// The batch's own types are kept, as they may differ from the table's in nested metadata.
		if at := batch.Schema().FieldIndices(field.Name); len(at) > 0 {
			columns[i], fields[i] = batch.Column(at[0]), batch.Schema().Field(at[0])
		}
	}
	for _, column := range r.generated {
		values, failures := column.value.Eval(batch)
		computed(column, values, failures)
		columns[r.schema.FieldIndices(column.field.Name)[0]] = values
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, batch.NumRows())
}

// Violations returns the rows of a batch, as Complete takes it, that break a
// rule, in order and each once. As in Spark, a condition that is NULL is broken.
func (r *Rules) Violations(batch arrow.RecordBatch) []Violation {
	var found []Violation
	completed := r.complete(batch, func(column generatedColumn, values arrow.Array, failures []expr.RowError) {
		what := fmt.Sprintf("the generated column %s (%s)", column.field.Name, column.text)
		for _, failure := range failures {
			found = append(found, violation(batch, column.value, failure.Row, "cannot give "+what+": "+failure.Cause))
		}
		stored := r.getStoredValues(column.field.Name, values)
		for row := 0; !column.field.Nullable && stored.NullN() > 0 && row < stored.Len(); row++ {
			if stored.IsNull(row) {
				found = append(found, violation(batch, column.value, row, "gives null for "+what+", which is NOT NULL"))
			}
		}
		if at := batch.Schema().FieldIndices(column.field.Name); len(at) > 0 && batch.Column(at[0]).NullN() < values.Len() {
			found = check{what, column.agrees}.appendViolations(found, batch, "differs from ")
		}
	})
	completed = r.NullifyEmptyPartitionValues(completed)
	for _, c := range r.checks {
		found = c.appendViolations(found, completed, "breaks ")
	}
	slices.SortStableFunc(found, func(a, b Violation) int { return a.Row - b.Row })
	return slices.CompactFunc(found, func(a, b Violation) bool { return a.Row == b.Row })
}

func (c check) appendViolations(found []Violation, batch arrow.RecordBatch, verb string) []Violation {
	values, failures := c.Eval(batch)
	for _, failure := range failures {
		found = append(found, violation(batch, c.Expr, failure.Row, verb+c.what+": "+failure.Cause))
	}
	truths := values.(*array.Boolean)
	for row := range truths.Len() {
		if truths.IsNull(row) {
			found = append(found, violation(batch, c.Expr, row, verb+c.what+", which is NULL"))
		} else if !truths.Value(row) {
			found = append(found, violation(batch, c.Expr, row, verb+c.what))
		}
	}
	return found
}

func violation(batch arrow.RecordBatch, rule *expr.Expr, row int, cause string) Violation {
	v := Violation{Row: row, Cause: cause}
	if columns := rule.Columns(); len(columns) > 0 {
		v.Column = columns[0]
		if at := batch.Schema().FieldIndices(v.Column); len(at) > 0 && batch.Column(at[0]).IsValid(row) {
			v.Value = strings.Clone(batch.Column(at[0]).ValueStr(row)) // the batch's buffers are reused
		}
	}
	return v
}

// CheckRows gives an error if a row of the table breaks a would-be constraint.
// It passes over the data files in passed, and adds those that it has read.
func (s *Snapshot) CheckRows(ctx context.Context, name, condition string, passed map[string]bool) error {
	schema, err := s.metadata.Schema()
	if err != nil {
		return err
	}
	r := &Rules{schema: schema}
	if err := r.addCheck("the CHECK constraint "+name, condition); err != nil {
		return err
	}
	read := r.checks[0].Columns()
	err = s.CheckPartitionTimeZone()
	if unknown, ok := errors.AsType[*PartitionTimeZoneError](err); ok && slices.Contains(read, unknown.Column) {
		return err
	}
	want := arrow.NewSchema(slices.DeleteFunc(schema.Fields(), func(f arrow.Field) bool { return !slices.Contains(read, f.Name) }), nil)
	for file := range s.Files() {
		// Another deletion vector may show rows that were hidden.
		if passed[file.Path] && file.DeletionVector == nil {
			continue
		}
		for batch, err := range s.ScanFile(ctx, file, want) {
			if err != nil {
				return err
			}
			if found := r.Violations(batch); len(found) > 0 {
				return fmt.Errorf("a row in the table (%s = %.80q) %s; correct or delete such rows first", found[0].Column, found[0].Value, found[0].Cause)
			}
		}
		passed[file.Path] = file.DeletionVector == nil
	}
	return nil
}

// WithProperties returns a copy of the metadata with more properties, which it passes through NormalizeProperties.
func (m *Metadata) WithProperties(properties map[string]string) (*Metadata, error) {
	normalized, err := NormalizeProperties(properties)
	if err != nil {
		return nil, err
	}
	changed := m.clone()
	maps.Copy(changed.Configuration, normalized)
	return changed, nil
}
