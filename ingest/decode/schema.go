package decode

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/infer"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

const rescuedColumn = "_rescued_data"

// plan is the schema with which one pass decodes.
type plan struct {
	root   *column.Field
	schema *arrow.Schema
	notes  []string
	// rowRules is nil if there are none.
	rowRules Rules
	// unwritable is why rows cannot be written with this schema, or nil.
	unwritable error
}

// fixedColumns joins the table's columns with those of --schema.
func fixedColumns(target Target) (*column.Field, error) {
	empty := column.NewField(arrow.Field{Type: arrow.StructOf()}, "", false)
	var columns []*column.Field
	for _, field := range fieldsOf(target.Schema) {
		f := column.NewField(field, "", target.Declared)
		f.InTable = true
		columns = append(columns, f)
	}
	table := empty.With(slices.Clone(columns))
	for _, pin := range fieldsOf(target.Pinned) {
		i := table.Find(pin.Name)
		switch {
		case i < 0 && !pin.Nullable && target.Schema != nil:
			return nil, fmt.Errorf("--schema: column %s cannot be added as NOT NULL, since the table's rows lack it", pin.Name)
		case i < 0:
			columns = append(columns, column.NewField(pin, "", true))
		case !holds(columns[i], column.NewField(pin, "", true)):
			return nil, fmt.Errorf("--schema: column %s is %s in the table, not %s; leave it out of --schema, or load into a new table",
				pin.Name, column.TypeName(columns[i].Type), column.TypeName(pin.Type))
		default:
			columns[i] = column.NewField(columns[i].Field, "", true)
			columns[i].InTable = true
		}
	}
	for _, f := range columns {
		f.Fallback, f.Nullable = target.Defaults[f.Name], f.Nullable || HasColumn(target.Computed, f.Name)
	}
	return empty.With(columns), nil
}

func fieldsOf(schema *arrow.Schema) []arrow.Field {
	if schema == nil {
		return nil
	}
	return schema.Fields()
}

// holds reports whether a column has the pinned type, perhaps with more struct fields.
func holds(f, pin *column.Field) bool {
	if f == nil || f.Type.ID() != pin.Type.ID() {
		return false
	}
	if f.Type.ID() == arrow.STRUCT {
		return !slices.ContainsFunc(pin.Children, func(child *column.Field) bool { return !holds(f.Child(child.Name), child) })
	}
	if len(f.Children) > 0 {
		return slices.EqualFunc(f.Children, pin.Children, holds)
	}
	return arrow.TypeEqual(f.Type, pin.Type)
}

// reservedNames lists the columns that deltaload fills.
func (r *run) reservedNames() (names []string) {
	if r.SourceColumn != "" {
		names = append(names, r.SourceColumn)
	}
	if r.OnError == rescue || r.newKeys == column.Rescue {
		names = append(names, rescuedColumn)
	}
	return names
}

// mergeEvidence joins the evidence of the files that are not rejected. It rejects
// those that add a reserved column or too many columns.
func (r *run) mergeEvidence(files []*file) *infer.Evidence {
	all, columns := &infer.Evidence{}, 0
	for _, f := range files {
		if f.err != nil || f.evidence == nil {
			continue
		}
		if rejection := r.findReservedColumn(f); rejection != nil {
			f.reject(*rejection)
		} else if more := f.evidence.Beyond(all); columns+more > scan.MaxColumns {
			f.reject(tooManyColumns)
		} else {
			columns += more
			all.Merge(f.evidence)
		}
	}
	for _, name := range slices.Concat(r.target.PartitionBy, r.target.Required) {
		all.KeepMember(name)
	}
	for _, name := range r.target.Keys {
		all.MarkKey(name)
	}
	return all
}

func (r *run) resolve() (*plan, error) { return r.resolveFiles(r.files) }

// resolveFiles returns the plan for some of the run's files.
func (r *run) resolveFiles(files []*file) (*plan, error) {
	evidence := r.mergeEvidence(files) // it may reject files, whose wider types then do not count
	root, notes := infer.Resolve(r.widened(files), evidence)
	columns := root.Children
	for _, name := range r.reservedNames() {
		reserved := column.NewField(arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true}, "", false)
		if i := root.Find(name); i < 0 {
			columns = append(columns, reserved)
		} else if *reserved = *columns[i]; reserved.Type.ID() == arrow.STRING {
			columns[i] = reserved
		} else {
			return nil, fmt.Errorf("column %s must be a string for deltaload to fill it, but is %s", name, column.TypeName(reserved.Type))
		}
		reserved.Reserved = true
	}
	p := &plan{root: root.With(columns), notes: notes}
	for _, name := range r.target.PartitionBy {
		switch i := p.root.Find(name); {
		case r.isComputed(name):
		case i < 0:
			p.unwritable = fmt.Errorf("--partition-by: there is no column %q in the files or in --schema", name)
		case arrow.IsNested(columns[i].Type.ID()):
			p.unwritable = fmt.Errorf("--partition-by: column %s is a %s; partition by a column of plain values", name, column.TypeName(columns[i].Type))
		default:
			partition := *columns[i]
			partition.NonEmpty, partition.RequiresUTF8, columns[i] = !partition.Nullable, true, &partition
		}
	}
	if len(root.Children) > 0 {
		if p.schema = schemaOf(p.root); p.unwritable == nil {
			r.compileRules(p)
		}
	}
	return p, nil
}

func schemaOf(root *column.Field) *arrow.Schema {
	fields := make([]arrow.Field, len(root.Children))
	for i, child := range root.Children {
		fields[i] = child.Field
	}
	return arrow.NewSchema(fields, nil)
}
