package parquetio

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxDepth keeps every level within a byte and below present.
const maxDepth = 250

// layout is how a schema is stored in Parquet.
type layout struct {
	columns  []*node
	leaves   []*leaf
	elements []format.SchemaElement
}

// node is a field of the Arrow schema. A map is a list of structs.
type node struct {
	path     []string
	dataType arrow.DataType
	source   int // its place among the Arrow fields of its parent
	optional bool
	def, rep byte // the levels of a value that is not null
	children []*node
	leaf     *leaf
}

// leaf is a Parquet column.
type leaf struct {
	*node
	index    int
	physical format.Type
	width    int // bytes for each value; 0 for byte arrays
}

func newLayout(schema *arrow.Schema) (*layout, error) {
	l := &layout{elements: []format.SchemaElement{{Name: "schema"}}}
	root := &node{}
	err := l.addFields(root, 0, schema.Fields())
	l.columns = root.children
	return l, err
}

// addFields adds the children of the group that elements[at] describes.
func (l *layout) addFields(group *node, at int, fields []arrow.Field) error {
	for i, field := range fields {
		if field.Type.ID() == arrow.NULL {
			if group.rep > 0 {
				return fmt.Errorf("column %q: a void inside an array or map cannot be stored; give it a type", group.path[0])
			}
			continue
		}
		repetition := format.Required
		if field.Nullable {
			repetition = format.Optional
		}
		child, err := l.add(group, field, repetition)
		if err != nil {
			return err
		}
		child.source = i
		group.children = append(group.children, child)
	}
	l.elements[at].NumChildren = thrift.New(int32(len(group.children)))
	switch {
	case len(group.children) > 0:
		return nil
	case at == 0:
		return errors.New("there is no column to store; one must be neither void nor a partition column")
	}
	return fmt.Errorf("column %q: a struct needs a field that is not void", group.path[0])
}

func (l *layout) add(parent *node, field arrow.Field, repetition format.FieldRepetitionType) (*node, error) {
	n := &node{
		path: append(slices.Clip(parent.path), field.Name), dataType: field.Type,
		optional: repetition == format.Optional, def: parent.def, rep: parent.rep,
	}
	if len(n.path) > maxDepth {
		return nil, fmt.Errorf("column %q is nested more than %d deep", n.path[0], maxDepth)
	}
	if repetition != format.Required {
		n.def++
	}
	if repetition == format.Repeated {
		n.rep++
	}
	at := len(l.elements)
	l.elements = append(l.elements, format.SchemaElement{Name: field.Name, RepetitionType: thrift.New(repetition)})
	element := &l.elements[at]
	if id, ok := fieldID(field); ok {
		number, err := strconv.ParseInt(id, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("column %q: field id: %w", n.path[0], err)
		}
		element.FieldID = int32(number)
	}
	switch t := field.Type.(type) {
	case *arrow.StructType:
		return n, l.addFields(n, at, t.Fields())
	case *arrow.ListType:
		annotate(element, &format.ListType{}, deprecated.List)
		item := t.ElemField()
		item.Name = "element"
		entries, err := l.addEntries(n, at, "list", item)
		if err == nil {
			n.children = entries.children
		}
		return n, err
	case *arrow.MapType:
		annotate(element, &format.MapType{}, deprecated.Map)
		key, value := t.KeyField(), t.ItemField()
		key.Name, key.Nullable, value.Name = "key", false, "value"
		entries, err := l.addEntries(n, at, "key_value", key, value)
		n.children = []*node{entries}
		return n, err
	}
	n.leaf = &leaf{node: n, index: len(l.leaves)}
	l.leaves = append(l.leaves, n.leaf)
	return n, n.leaf.describe(element)
}

// addEntries adds the repeated group of a list or map.
func (l *layout) addEntries(parent *node, at int, name string, fields ...arrow.Field) (*node, error) {
	l.elements[at].NumChildren = thrift.New[int32](1)
	return l.add(parent, arrow.Field{Name: name, Type: arrow.StructOf(fields...)}, format.Repeated)
}

func annotate(element *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	element.LogicalType.Value, element.ConvertedType = logical, thrift.New(converted)
}

// describe chooses the physical type, and says in element what it stands for.
func (l *leaf) describe(element *format.SchemaElement) error {
	l.physical, l.width = format.Int32, 4
	switch t := l.dataType.(type) {
	case *arrow.Int8Type:
		annotate(element, &format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case *arrow.Int16Type:
		annotate(element, &format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case *arrow.Int32Type:
	case *arrow.Date32Type:
		annotate(element, &format.DateType{}, deprecated.Date)
	case *arrow.Int64Type:
		l.physical, l.width = format.Int64, 8
	case *arrow.Float32Type:
		l.physical = format.Float
	case *arrow.Float64Type:
		l.physical, l.width = format.Double, 8
	case *arrow.BooleanType:
		l.physical, l.width = format.Boolean, 1
	case *arrow.StringType:
		l.physical, l.width = format.ByteArray, 0
		annotate(element, &format.StringType{}, deprecated.UTF8)
	case *arrow.BinaryType:
		l.physical, l.width = format.ByteArray, 0
	case *arrow.TimestampType:
		if t.Unit != arrow.Microsecond {
			return fmt.Errorf("column %q: timestamps must be in microseconds", l.path[0])
		}
		l.physical, l.width = format.Int64, 8
		element.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: t.TimeZone != "", Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
		if t.TimeZone != "" { // the converted type implies UTC
			element.ConvertedType = thrift.New(deprecated.TimestampMicros)
		}
	case *arrow.Decimal128Type:
		annotate(element, &format.DecimalType{Scale: t.Scale, Precision: t.Precision}, deprecated.Decimal)
		element.Scale, element.Precision = thrift.New(t.Scale), thrift.New(t.Precision)
		if t.Precision > 18 {
			l.physical, l.width = format.FixedLenByteArray, 16
			element.TypeLength = thrift.New[int32](16)
		} else if t.Precision > 9 {
			l.physical, l.width = format.Int64, 8
		}
	default:
		return fmt.Errorf("column %q: the type %s cannot be stored", l.path[0], t)
	}
	element.Type = thrift.New(l.physical)
	return nil
}
