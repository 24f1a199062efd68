package deltalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"
)

// maxNesting bounds the depth of a type, and so every recursion over one.
const maxNesting = 100

const maxDecimalPrecision = 38

// Keys of field metadata.
const (
	keyColumnID     = "delta.columnMapping.id"
	keyPhysicalName = "delta.columnMapping.physicalName"
	keyParquetID    = "PARQUET:field_id"
	keyCharVarchar  = "__CHAR_VARCHAR_TYPE_STRING"
)

var errTooDeep = fmt.Errorf("types are nested more than %d deep", maxNesting)

// A primitive is a type without parameters. The first SQL name is the usual one.
type primitive struct {
	delta string
	arrow arrow.DataType
	sql   []string
}

var primitives = []primitive{
	{"string", arrow.BinaryTypes.String, []string{"STRING"}},
	{"long", arrow.PrimitiveTypes.Int64, []string{"BIGINT", "LONG"}},
	{"integer", arrow.PrimitiveTypes.Int32, []string{"INT", "INTEGER"}},
	{"short", arrow.PrimitiveTypes.Int16, []string{"SMALLINT", "SHORT"}},
	{"byte", arrow.PrimitiveTypes.Int8, []string{"TINYINT", "BYTE"}},
	{"double", arrow.PrimitiveTypes.Float64, []string{"DOUBLE"}},
	{"float", arrow.PrimitiveTypes.Float32, []string{"FLOAT", "REAL"}},
	{"boolean", arrow.FixedWidthTypes.Boolean, []string{"BOOLEAN", "BOOL"}},
	{"binary", arrow.BinaryTypes.Binary, []string{"BINARY"}},
	{"date", arrow.FixedWidthTypes.Date32, []string{"DATE"}},
	{"timestamp", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, []string{"TIMESTAMP", "TIMESTAMP_LTZ"}},
	{"timestamp_ntz", &arrow.TimestampType{Unit: arrow.Microsecond}, []string{"TIMESTAMP_NTZ"}},
	{"void", arrow.Null, []string{"VOID"}},
}

func primitiveOf(dataType arrow.DataType) (primitive, bool) {
	for _, p := range primitives {
		if arrow.TypeEqual(p.arrow, dataType) {
			return p, true
		}
	}
	return primitive{}, false
}

// Schema returns the table's columns under their logical names. Field metadata
// that is not a string is given as JSON text. A variant is the struct that stores it.
func (m *Metadata) Schema() (*arrow.Schema, error) {
	return schemaReader{}.schema(m.SchemaString)
}

// PhysicalSchema is Schema with the names and field ids that data files,
// statistics and partition values use.
func (m *Metadata) PhysicalSchema() (*arrow.Schema, error) {
	return schemaReader{physical: m.mapsColumns()}.schema(m.SchemaString)
}

type schemaReader struct{ physical bool }

func (r schemaReader) schema(text string) (*arrow.Schema, error) {
	if !json.Valid([]byte(text)) {
		return nil, errors.New("the table's schema is not valid JSON")
	}
	fields, err := r.fields(gjson.Parse(text), 0)
	if err != nil {
		return nil, fmt.Errorf("the table's schema: %w", err)
	}
	return arrow.NewSchema(fields, nil), nil
}

func (r schemaReader) fields(node gjson.Result, depth int) ([]arrow.Field, error) {
	list := node.Get("fields")
	if !list.IsArray() {
		return nil, errors.New("a struct has no list of fields")
	}
	var fields []arrow.Field
	for _, item := range list.Array() {
		field, err := r.field(item, depth)
		if err != nil {
			return nil, inColumn(item.Get("name").Str, err)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (r schemaReader) field(node gjson.Result, depth int) (arrow.Field, error) {
	name := node.Get("name")
	if name.Type != gjson.String {
		return arrow.Field{}, errors.New("the field has no name")
	}
	dataType, err := r.dataType(node.Get("type"), depth)
	if err != nil {
		return arrow.Field{}, err
	}
	var keys, values []string
	for key, value := range node.Get("metadata").ForEach {
		text := value.Raw
		if value.Type == gjson.String {
			text = value.Str
		}
		keys, values = append(keys, key.Str), append(values, text)
	}
	field := arrow.Field{Name: name.Str, Type: dataType, Nullable: allowsNull(node, "nullable"), Metadata: arrow.NewMetadata(keys, values)}
	if r.physical {
		physicalName, hasName := field.Metadata.GetValue(keyPhysicalName)
		id, hasID := field.Metadata.GetValue(keyColumnID)
		if !hasName || !hasID {
			return field, errors.New("column mapping is on, but the field has no id or physical name")
		}
		field.Name, field.Metadata = physicalName, arrow.NewMetadata(append(keys, keyParquetID), append(values, id))
	}
	return field, nil
}

func allowsNull(node gjson.Result, key string) bool { return node.Get(key).Type != gjson.False }

func (r schemaReader) dataType(node gjson.Result, depth int) (arrow.DataType, error) {
	if depth > maxNesting {
		return nil, errTooDeep
	}
	if node.Type == gjson.String {
		return namedType(node.Str)
	}
	switch kind := node.Get("type").Str; kind {
	case "struct":
		fields, err := r.fields(node, depth+1)
		return arrow.StructOf(fields...), err
	case "array":
		element, err := r.dataType(node.Get("elementType"), depth+1)
		if err != nil {
			return nil, err
		}
		return listOf(element, allowsNull(node, "containsNull")), nil
	case "map":
		key, err := r.dataType(node.Get("keyType"), depth+1)
		if err != nil {
			return nil, err
		}
		value, err := r.dataType(node.Get("valueType"), depth+1)
		if err != nil {
			return nil, err
		}
		mapType := arrow.MapOf(key, value)
		mapType.SetItemNullable(allowsNull(node, "valueContainsNull"))
		return mapType, nil
	default:
		return nil, fmt.Errorf("the type %q is not supported", kind)
	}
}

func listOf(element arrow.DataType, nullable bool) arrow.DataType {
	return arrow.ListOfField(arrow.Field{Name: "element", Type: element, Nullable: nullable})
}

func namedType(name string) (arrow.DataType, error) {
	for _, p := range primitives {
		if p.delta == name {
			return p.arrow, nil
		}
	}
	switch {
	case name == "variant":
		return arrow.StructOf(
			arrow.Field{Name: "metadata", Type: arrow.BinaryTypes.Binary},
			arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary}), nil
	case strings.HasPrefix(name, "decimal"), strings.HasPrefix(name, "char("), strings.HasPrefix(name, "varchar("):
		parser := ddlParser{text: name}
		if dataType, _, err := parser.dataType(0); err != nil || parser.atEnd() {
			return dataType, err
		}
	}
	return nil, fmt.Errorf("the type %q is not supported", name)
}

func decimalOf(precision, scale int) (arrow.DataType, error) {
	if precision < 1 || precision > maxDecimalPrecision || scale < 0 || scale > precision {
		return nil, fmt.Errorf("DECIMAL(%d,%d) needs a precision of 1 to %d and a scale of 0 to the precision", precision, scale, maxDecimalPrecision)
	}
	return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}, nil
}

// columnError places a fault at a column, which may be nested.
type columnError struct {
	path string
	err  error
}

func (e *columnError) Error() string { return "column " + strconv.Quote(e.path) + ": " + e.err.Error() }
func (e *columnError) Unwrap() error { return e.err }

func inColumn(name string, err error) error {
	if inner, ok := errors.AsType[*columnError](err); ok {
		return &columnError{name + "." + inner.path, inner.err}
	}
	return &columnError{name, err}
}

// anyType reports whether match holds for a type at any depth of the schema.
// It is also given the metadata of the field, if the type is directly a field's.
func (m *Metadata) anyType(match func(name string, metadata gjson.Result) bool) bool {
	var visit func(node, metadata gjson.Result, depth int) bool
	visit = func(node, metadata gjson.Result, depth int) bool {
		if match(node.Str, metadata) {
			return true
		}
		if !node.IsObject() || depth > maxNesting {
			return false
		}
		for _, field := range node.Get("fields").Array() {
			if visit(field.Get("type"), field.Get("metadata"), depth+1) {
				return true
			}
		}
		for _, key := range []string{"elementType", "keyType", "valueType"} {
			if visit(node.Get(key), gjson.Result{}, depth+1) {
				return true
			}
		}
		return false
	}
	return visit(gjson.Parse(m.SchemaString), gjson.Result{}, 0)
}
