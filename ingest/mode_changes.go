package ingest

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

var periodColumns = []string{rewrite.StartColumn, rewrite.EndColumn}

// asChanges makes a decoding give the changes of a merge. They differ from the table's
// rows: they lack a history's period, and a delete needs no more than its key.
func (l *Loader) asChanges(target *decode.Target, b *batch, addsColumns bool) error {
	mode := b.recipe.Mode
	target.Ordered, target.Required = true, mode.identifying()
	target.Keys, target.Sequence = mode.Key, mode.SequenceBy
	named, err := mode.deleteColumns()
	if err != nil {
		return err
	}
	if b.unstored = nil; target.Schema != nil {
		fields := slices.DeleteFunc(target.Schema.Fields(), func(f arrow.Field) bool {
			return mode.Name == ModeSCD2 && decode.HasColumn(periodColumns, f.Name)
		})
		for _, name := range named {
			if !addsColumns && columnIndex(fields, name) < 0 {
				field := arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}
				if pin, pinned := b.recipe.pin(name); pinned {
					field.Type = pin.Type
				}
				b.unstored, fields = append(b.unstored, field), append(fields, field)
				target.Unstored = append(target.Unstored, name)
			}
		}
		target.Schema = arrow.NewSchema(fields, nil)
	}
	if target.IsOptional, err = l.newOptionalColumnTest(b); err != nil {
		return err
	}
	if mode.DeleteWhen != "" {
		target.Schema, target.Pinned = allNullable(target.Schema), allNullable(target.Pinned)
	} else if target.Rules == nil {
		return nil
	}
	target.Rules = func(schema *arrow.Schema) (decode.Rules, error) {
		meta, err := l.metadataFor(l.baseOf(b), schema, b)
		if err != nil {
			return nil, err
		}
		rules, err := newChangeRules(meta, b)
		if err != nil {
			return nil, err
		}
		return rules, nil
	}
	return nil
}

func allNullable(schema *arrow.Schema) *arrow.Schema {
	if schema == nil {
		return nil
	}
	fields := schema.Fields()
	for i := range fields {
		fields[i].Nullable = true
	}
	return arrow.NewSchema(fields, nil)
}

// storedColumns undoes asChanges: it gives the table's columns for those that were decoded.
func (b *batch) storedColumns(decoded *arrow.Schema) (*arrow.Schema, error) {
	mode := b.recipe.Mode
	fields := slices.DeleteFunc(decoded.Fields(), func(f arrow.Field) bool { return columnIndex(b.unstored, f.Name) >= 0 })
	for i, field := range fields {
		if pin, pinned := b.recipe.pin(field.Name); pinned {
			fields[i].Nullable = pin.Nullable
		}
		if mode.Name == ModeSCD2 && decode.HasColumn(periodColumns, field.Name) {
			return nil, fmt.Errorf("column %s is filled by --mode scd2; leave it out of --schema", field.Name)
		}
	}
	if at := columnIndex(fields, mode.SequenceBy); mode.Name == ModeSCD2 && at >= 0 {
		for _, name := range periodColumns {
			fields = append(fields, arrow.Field{Name: name, Type: fields[at].Type, Nullable: true})
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// mergeSpec spells the mode's columns as the table does.
func mergeSpec(meta *deltalog.Metadata, recipe *compiledRecipe) (rewrite.Spec, error) {
	mode := recipe.Mode
	spec := rewrite.Spec{Order: decode.OrderColumn, SourceIndex: decode.SourceIndex, Absent: decode.AbsentColumn, History: mode.Name == ModeSCD2}
	schema, err := meta.Schema()
	if err != nil {
		return spec, err
	}
	for i, name := range mode.identifying() {
		switch at := columnIndex(schema.Fields(), name); {
		case at < 0:
			return spec, fmt.Errorf("--key or --sequence-by: the table has no column %q", name)
		case i < len(mode.Key):
			spec.Key = append(spec.Key, schema.Field(at).Name)
		default:
			spec.Sequence = schema.Field(at).Name
		}
	}
	if !spec.History {
		return spec, nil
	}
	if !schema.HasField(rewrite.StartColumn) || !schema.HasField(rewrite.EndColumn) {
		return spec, fmt.Errorf("--mode scd2 needs columns spelt %q, and a --sequence-by column that is not generated", periodColumns)
	}
	if at := columnIndex(schema.Fields(), recipe.SourceColumn); at >= 0 && recipe.SourceColumn != "" && !decode.HasColumn(mode.identifying(), recipe.SourceColumn) {
		spec.Untracked = []string{schema.Field(at).Name}
	}
	return spec, nil
}

// changeLane lets every decoding worker write to the one set of changes.
type changeLane struct{ *rewrite.Changes }

func (changeLane) Close() error { return nil }
