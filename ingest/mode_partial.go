package ingest

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/deltalog/expr"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// newOptionalColumnTest returns a function that reports whether a change that lacks a column keeps its stored
// value. That excludes generated and unstored columns, and those from which the key and the sequence come.
func (l *Loader) newOptionalColumnTest(b *batch) (func(name string) bool, error) {
	generated, err := l.listGeneratedColumns(l.baseOf(b))
	if err != nil {
		return nil, err
	}
	identifying := b.recipe.Mode.identifying()
	excluded := slices.Clone(identifying)
	for _, field := range b.unstored {
		excluded = append(excluded, field.Name)
	}
	for _, column := range generated {
		excluded = append(excluded, column.name)
		if decode.HasColumn(identifying, column.name) {
			inputs, err := expr.Columns(column.text)
			if err != nil {
				return nil, err
			}
			excluded = append(excluded, inputs...)
		}
	}
	return func(name string) bool { return !decode.HasColumn(excluded, name) }, nil
}

// listGeneratedColumns returns the generated columns of base or, if it is nil, those of a new table.
func (l *Loader) listGeneratedColumns(base *deltalog.Metadata) (generated []namedExpression, _ error) {
	if base == nil {
		return l.definition.generated, nil
	}
	schema, err := base.Schema()
	if err != nil {
		return nil, err
	}
	for _, field := range schema.Fields() {
		if text, isGenerated := field.Metadata.GetValue(deltalog.GenerationKey); isGenerated {
			generated = append(generated, namedExpression{field.Name, text})
		}
	}
	return generated, nil
}

// listOptionalColumns returns rewrite.Spec.Optional for a decoded schema.
func listOptionalColumns(decoded *arrow.Schema, isOptional func(name string) bool) []string {
	names := make([]string, decoded.NumFields())
	for i, field := range decoded.Fields() {
		if isOptional(field.Name) {
			names[i] = field.Name
		}
	}
	return names
}

// knownViolations passes the bad rows that a merge detects to the next decoding of the batch,
// which applies --on-error to them and has their lines and text.
type knownViolations struct {
	// decodedItems are the sources of the last decoding.
	decodedItems []*item
	// violationsByItem is keyed by decode.OrderColumn, with a source index of 0.
	violationsByItem map[*item]map[int64]*decode.Violation
}

// addKnownViolations reports whether any of the violations is new.
func (b *batch) addKnownViolations(violations []rewrite.ChangeViolation) (added bool) {
	first := slices.MinFunc(violations, func(a, b rewrite.ChangeViolation) int { return cmp.Compare(a.Order, b.Order) })
	if b.violationsByItem == nil {
		b.violationsByItem = map[*item]map[int64]*decode.Violation{}
	}
	for _, v := range violations {
		index := decode.SourceIndex(v.Order)
		// Once an earlier file is rejected whole, this change may be valid.
		if v.SharesKey && b.recipe.OnError != "skip-row" && index != decode.SourceIndex(first.Order) {
			continue
		}
		it, position := b.decodedItems[index], decode.ReplaceSourceIndex(v.Order, 0)
		if b.violationsByItem[it] == nil {
			b.violationsByItem[it] = map[int64]*decode.Violation{}
		}
		added = added || b.violationsByItem[it][position] == nil
		b.violationsByItem[it][position] = v.Violation
	}
	return added
}

// listKnownViolations returns decode.Target.KnownViolations for a decoding of items.
func (k *knownViolations) listKnownViolations(items []*item) map[int64]*decode.Violation {
	violations := map[int64]*decode.Violation{}
	for index, it := range items {
		for position, violation := range k.violationsByItem[it] {
			violations[decode.ReplaceSourceIndex(position, index)] = violation
		}
	}
	return violations
}
