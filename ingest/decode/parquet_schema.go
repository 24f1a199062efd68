package decode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/infer"
)

// stateColumns makes evidence of the file's types, and reports whether the plan allows for them.
func (w *worker) stateColumns(record *arrow.StructType) bool {
	if w.newKeys != column.Add || w.in.evidence != nil {
		return true
	}
	stated, at := tableType(record), w.position(0)
	_, found := w.survey()
	found.State(stated, &at)
	if covers(w.root, w.fixed, stated) {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run.lessons++
	w.widen = true
	return false
}

// covers reports whether f has a place for all of t, where fixed is the part that cannot change.
func covers(f, fixed *column.Field, t arrow.DataType) bool {
	if t.ID() == arrow.NULL {
		return true
	}
	if f == nil || fixed != nil && fixed.Type.ID() != t.ID() {
		return f != nil
	}
	switch t := t.(type) {
	case *arrow.StructType:
		return f.Type.ID() == arrow.STRUCT && !slices.ContainsFunc(t.Fields(), func(field arrow.Field) bool {
			return !covers(f.Child(field.Name), fixed.Child(field.Name), field.Type)
		})
	case *arrow.ListType:
		if fixed != nil {
			fixed = fixed.Children[0]
		}
		return f.Type.ID() == arrow.LIST && covers(f.Children[0], fixed, t.Elem())
	}
	return fixed != nil || !f.Inferred && arrow.TypeEqual(f.Type, t)
}

// tableType is the narrowest type of a table that holds every value of t.
func tableType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.StructType:
		fields := t.Fields()
		for i, field := range fields {
			fields[i] = arrow.Field{Name: column.Clean(field.Name), Type: tableType(field.Type), Nullable: true}
		}
		return arrow.StructOf(fields...)
	case *arrow.MapType:
		item := tableType(t.ItemType())
		if !isComplete(item, infer.MaxDepth/3) { // a map's type is taken as it is
			item = arrow.BinaryTypes.String
		}
		return arrow.MapOf(tableType(t.KeyType()), item)
	case arrow.ListLikeType:
		return arrow.ListOfField(arrow.Field{Name: "element", Type: tableType(t.Elem()), Nullable: true})
	case *arrow.TimestampType:
		return arrow.FixedWidthTypes.Timestamp_us
	case *arrow.Uint8Type:
		return arrow.PrimitiveTypes.Int16
	case *arrow.Uint16Type:
		return arrow.PrimitiveTypes.Int32
	case *arrow.Uint32Type:
		return arrow.PrimitiveTypes.Int64
	case *arrow.Uint64Type:
		return &arrow.Decimal128Type{Precision: 20}
	case *arrow.Float16Type:
		return arrow.PrimitiveTypes.Float32
	case *arrow.FixedSizeBinaryType:
		return arrow.BinaryTypes.Binary
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type, *arrow.Float32Type, *arrow.Float64Type,
		*arrow.Decimal128Type, *arrow.BooleanType, *arrow.BinaryType, *arrow.Date32Type, *arrow.NullType:
		return t
	}
	return arrow.BinaryTypes.String
}

// isComplete reports whether every part of t has a type, within the given depth.
func isComplete(t arrow.DataType, depth int) bool {
	if nested, ok := t.(arrow.NestedType); ok {
		return depth > 0 && !slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return !isComplete(f.Type, depth-1) })
	}
	return t.ID() != arrow.NULL
}
