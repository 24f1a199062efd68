package rewrite

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/parquetio"
)

// Widening is a column, or a part of one, that changes its type.
type Widening struct {
	Path     string // the names from the top, joined by dots
	From, To arrow.DataType
}

// InexactError means that a value in the table would not survive a widening.
type InexactError struct {
	Widening
	Err error
}

func (e *InexactError) Error() string {
	return fmt.Sprintf("column %s cannot become %s: %v", e.Path, deltalog.TypeName(e.To), e.Err)
}

func position(fields []arrow.Field, name string) int {
	return slices.IndexFunc(fields, func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) })
}

// Widened lists the places where two schemas both have a type, and not the same.
func Widened(from, to *arrow.Schema) []Widening { return widened("", from.Fields(), to.Fields()) }

func widened(prefix string, from, to []arrow.Field) (found []Widening) {
	for i, field := range from {
		at := i
		if i >= len(to) || to[i].Name != field.Name {
			at = position(to, field.Name)
		}
		switch {
		case at < 0:
		case field.Type.ID() == to[at].Type.ID() && arrow.IsNested(field.Type.ID()):
			found = append(found, widened(prefix+field.Name+".", partsOf(field.Type), partsOf(to[at].Type))...)
		case !arrow.TypeEqual(field.Type, to[at].Type):
			found = append(found, Widening{prefix + field.Name, field.Type, to[at].Type})
		}
	}
	return found
}

func partsOf(dataType arrow.DataType) []arrow.Field {
	if t, ok := dataType.(*arrow.MapType); ok {
		return []arrow.Field{t.KeyField(), t.ItemField()}
	}
	return dataType.(arrow.NestedType).Fields()
}

// Conform gives a batch the columns and types of a schema. What it lacks is null.
func Conform(batch arrow.RecordBatch, want *arrow.Schema, zone *time.Location) (_ arrow.RecordBatch, err error) {
	have, columns := batch.Schema().Fields(), make([]arrow.Array, want.NumFields())
	for i, field := range want.Fields() {
		at := i
		if i >= len(have) || have[i].Name != field.Name {
			at = position(have, field.Name)
		}
		if at < 0 {
			columns[i] = nulls(field.Type, int(batch.NumRows()))
		} else if columns[i], err = conform(batch.Column(at), field.Type, field.Name, zone); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(want, columns, batch.NumRows()), nil
}

func conform(column arrow.Array, want arrow.DataType, path string, zone *time.Location) (arrow.Array, error) {
	have := column.DataType()
	dates, isDate := column.(*array.Date32)
	switch {
	case arrow.TypeEqual(have, want):
		return column, nil
	case column.NullN() == column.Len():
		return nulls(want, column.Len()), nil
	case have.ID() == want.ID() && arrow.IsNested(have.ID()):
		return conformParts(column.Data(), want.(arrow.NestedType), path, zone)
	case want.ID() == arrow.STRING:
		return build(column, array.NewStringBuilder(memory.DefaultAllocator), func(row int) string { return textOf(column, row) }), nil
	case isDate && want.ID() == arrow.TIMESTAMP:
		moments := want.(*arrow.TimestampType)
		if moments.TimeZone == "" {
			zone = time.UTC
		}
		return build(column, array.NewTimestampBuilder(memory.DefaultAllocator, moments), func(row int) arrow.Timestamp {
			year, month, day := dates.Value(row).ToTime().Date()
			return arrow.Timestamp(time.Date(year, month, day, 0, 0, 0, 0, zone).UnixMicro())
		}), nil
	}
	converted, err := parquetio.Convert(column, want)
	if err != nil {
		return nil, &InexactError{Widening{path, have, want}, err}
	}
	return converted, nil
}

func conformParts(data arrow.ArrayData, want arrow.NestedType, path string, zone *time.Location) (arrow.Array, error) {
	have := data.DataType().(arrow.NestedType).Fields()
	var parts []arrow.ArrayData
	for _, field := range want.Fields() {
		at, partPath := 0, path+"."+field.Name
		switch want.ID() {
		case arrow.STRUCT:
			at = position(have, field.Name)
		case arrow.MAP:
			partPath = path // its entries are no part of a path
		}
		if at < 0 {
			parts = append(parts, nulls(field.Type, data.Offset()+data.Len()).Data())
			continue
		}
		part, err := conform(array.MakeFromData(data.Children()[at]), field.Type, partPath, zone)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part.Data())
	}
	return array.MakeFromData(array.NewData(want, data.Len(), data.Buffers(), parts, data.NullN(), data.Offset())), nil
}

type builderOf[T any] interface {
	array.Builder
	Append(T)
}

func build[T any](like arrow.Array, builder builderOf[T], value func(row int) T) arrow.Array {
	for row := range like.Len() {
		if like.IsNull(row) {
			builder.AppendNull()
		} else {
			builder.Append(value(row))
		}
	}
	return builder.NewArray()
}

// textOf spells a value so that it reads back as the same. Nested values become JSON.
func textOf(column arrow.Array, row int) string {
	var parts []string
	switch column := column.(type) {
	case *array.Float32:
		return floatText(float64(column.Value(row)), 32)
	case *array.Float64:
		return floatText(column.Value(row), 64)
	case *array.Decimal128:
		return deltalog.FormatDecimal(column.Value(row), column.DataType())
	case *array.Timestamp:
		text := time.UnixMicro(int64(column.Value(row))).UTC().Format(time.RFC3339Nano)
		if column.DataType().(*arrow.TimestampType).TimeZone == "" {
			return strings.TrimSuffix(text, "Z")
		}
		return text
	case *array.Struct:
		for i, field := range partsOf(column.DataType()) {
			parts = append(parts, quoted(field.Name)+":"+jsonOf(column.Field(i), row))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case *array.Map:
		for i, end := column.ValueOffsets(row); i < end; i++ {
			parts = append(parts, quoted(textOf(column.Keys(), int(i)))+":"+jsonOf(column.Items(), int(i)))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case *array.List:
		for i, end := column.ValueOffsets(row); i < end; i++ {
			parts = append(parts, jsonOf(column.ListValues(), int(i)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return column.ValueStr(row)
}

func floatText(value float64, bits int) string {
	if size := math.Abs(value); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.FormatFloat(value, 'f', -1, bits)
	}
	return strings.Replace(strings.TrimPrefix(strconv.FormatFloat(value, 'e', -1, bits), "+"), "Inf", "Infinity", 1)
}

func jsonOf(column arrow.Array, row int) string {
	id := column.DataType().ID()
	if id == arrow.NULL || column.IsNull(row) {
		return "null"
	}
	text := textOf(column, row)
	if id == arrow.STRING || id == arrow.BINARY || !json.Valid([]byte(text)) {
		return quoted(text)
	}
	return text
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}
