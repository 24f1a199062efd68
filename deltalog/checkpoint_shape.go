package deltalog

import (
	"reflect"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// A shape is an optional column of a checkpoint, and the way from Go values to
// its Parquet values. Struct tags would not do: the typed statistics differ from table to table.
type shape struct {
	name   string
	node   parquet.Node
	leaves int
	get    getter
	// write appends a value that is not null. Its columns are those of its leaves, and level counts its ancestors.
	write func(columns [][]parquet.Value, value reflect.Value, level int)
}

// A getter finds a column's value in its parent's.
type getter func(parent reflect.Value) reflect.Value

// present follows pointers and interfaces. The result is invalid for a null.
func present(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value
}

func appendValue(columns [][]parquet.Value, leaf int, value parquet.Value, repetition, level int) {
	columns[leaf] = append(columns[leaf], value.Level(repetition, level, 0))
}

func appendNulls(columns [][]parquet.Value, level int) {
	for leaf := range columns {
		appendValue(columns, leaf, parquet.Value{}, 0, level)
	}
}

// writeFields appends a struct's value to the columns of its fields.
func writeFields(fields []shape, columns [][]parquet.Value, parent reflect.Value, level int) {
	for i := range fields {
		field := &fields[i]
		value := present(field.get(parent))
		if kind := value.Kind(); kind == reflect.Invalid || (kind == reflect.Map || kind == reflect.Slice) && value.IsNil() {
			appendNulls(columns[:field.leaves], level)
		} else {
			field.write(columns[:field.leaves], value, level)
		}
		columns = columns[field.leaves:]
	}
}

// groupShape sorts fields, in place, into the order of their Parquet columns.
func groupShape(name string, get getter, fields []shape) shape {
	slices.SortFunc(fields, func(a, b shape) int { return strings.Compare(a.name, b.name) })
	group, leaves := parquet.Group{}, 0
	for _, field := range fields {
		group[field.name] = parquet.Optional(field.node)
		leaves += field.leaves
	}
	return shape{name, group, leaves, get, func(columns [][]parquet.Value, value reflect.Value, level int) {
		writeFields(fields, columns, value, level+1)
	}}
}

func leafShape(name string, get getter, node parquet.Node, convert func(reflect.Value) parquet.Value) shape {
	return shape{name, node, 1, get, func(columns [][]parquet.Value, value reflect.Value, level int) {
		converted := convert(value)
		if !converted.IsNull() {
			level++
		}
		appendValue(columns, 0, converted, 0, level)
	}}
}

func textValue(value reflect.Value) parquet.Value { return parquet.ValueOf(value.String()) }

// fieldShapes returns the columns for the fields of an action.
func fieldShapes(goType reflect.Type, omit ...string) []shape {
	var shapes []shape
	for name, field := range storedFields(goType) {
		if slices.Contains(omit, name) {
			continue
		}
		omitEmpty := strings.HasSuffix(field.Tag.Get("json"), ",omitempty") && field.Type.Kind() == reflect.String
		shapes = append(shapes, shapeOf(name, field.Type, func(parent reflect.Value) reflect.Value {
			if value := parent.FieldByIndex(field.Index); !omitEmpty || !value.IsZero() {
				return value
			}
			return reflect.Value{}
		}))
	}
	return shapes
}

func shapeOf(name string, goType reflect.Type, get getter) shape {
	switch goType.Kind() {
	case reflect.Pointer:
		return shapeOf(name, goType.Elem(), get)
	case reflect.Struct:
		return groupShape(name, get, fieldShapes(goType))
	case reflect.Map:
		return shape{name, parquet.Map(parquet.String(), parquet.Optional(parquet.String())), 2, get, writeMap}
	case reflect.Slice:
		return shape{name, parquet.List(parquet.String()), 1, get, writeList}
	case reflect.Bool:
		return leafShape(name, get, parquet.Leaf(parquet.BooleanType), func(v reflect.Value) parquet.Value { return parquet.BooleanValue(v.Bool()) })
	case reflect.Int32:
		return leafShape(name, get, parquet.Int(32), func(v reflect.Value) parquet.Value { return parquet.Int32Value(int32(v.Int())) })
	case reflect.Int64:
		return leafShape(name, get, parquet.Int(64), func(v reflect.Value) parquet.Value { return parquet.Int64Value(v.Int()) })
	default:
		return leafShape(name, get, parquet.String(), textValue)
	}
}

func writeList(columns [][]parquet.Value, list reflect.Value, level int) {
	if list.Len() == 0 {
		appendNulls(columns, level+1)
	}
	for i := range list.Len() {
		appendValue(columns, 0, textValue(list.Index(i)), min(i, 1), level+2)
	}
}

func writeMap(columns [][]parquet.Value, pairs reflect.Value, level int) {
	if pairs.Len() == 0 {
		appendNulls(columns, level+1)
		return
	}
	repetition := 0
	for key, value := range pairs.Seq2() {
		appendValue(columns, 0, textValue(key), repetition, level+2)
		if value = present(value); value.IsValid() {
			appendValue(columns, 1, textValue(value), repetition, level+3)
		} else {
			appendValue(columns, 1, parquet.Value{}, repetition, level+2)
		}
		repetition = 1
	}
}
