package parquetio

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

var primitiveTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64, arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Date32,
	arrow.BinaryTypes.String, arrow.BinaryTypes.String, arrow.BinaryTypes.Binary,
	arrow.FixedWidthTypes.Timestamp_us, &arrow.TimestampType{Unit: arrow.Microsecond},
	&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.Decimal128Type{Precision: 18}, &arrow.Decimal128Type{Precision: 38, Scale: 9},
}

func randomFields(r *rand.Rand, depth int) []arrow.Field {
	fields := make([]arrow.Field, 1+r.IntN(3))
	for i := range fields {
		field := arrow.Field{Name: fmt.Sprint("f", i), Type: primitiveTypes[r.IntN(len(primitiveTypes))], Nullable: r.IntN(3) > 0}
		switch kind := r.IntN(6); {
		case depth == 0:
		case kind == 0:
			field.Type = arrow.StructOf(randomFields(r, depth-1)...)
		case kind == 1:
			field.Type = arrow.ListOfField(randomFields(r, depth-1)[0])
		case kind == 2:
			field.Type = arrow.MapOf(field.Type, randomFields(r, depth-1)[0].Type)
		}
		fields[i] = field
	}
	return fields
}

// generator makes values from a set of the given size, or nulls.
type generator struct {
	*rand.Rand
	distinct  uint64
	nullShare float64
}

func (g generator) batch(schema *arrow.Schema, rows int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i, field := range schema.Fields() {
		for range rows {
			g.append(builder.Field(i), field.Nullable)
		}
	}
	return builder.NewRecordBatch()
}

func (g generator) append(builder array.Builder, nullable bool) {
	valid := !nullable || g.Float64() >= g.nullShare
	// Arrow lets a null list have elements, and a null struct has fields.
	switch b := builder.(type) {
	case *array.StructBuilder:
		b.AppendValues([]bool{valid})
		for i, field := range b.Type().(*arrow.StructType).Fields() {
			g.append(b.FieldBuilder(i), field.Nullable)
		}
		return
	case *array.MapBuilder:
		b.Append(valid)
		for range g.IntN(3) {
			g.append(b.KeyBuilder(), false)
			g.append(b.ItemBuilder(), true)
		}
		return
	case *array.ListBuilder:
		b.Append(valid)
		for range g.IntN(4) {
			g.append(b.ValueBuilder(), b.Type().(*arrow.ListType).ElemField().Nullable)
		}
		return
	}
	if !valid {
		builder.AppendNull()
		return
	}
	n := int64(g.Uint64N(g.distinct) * 0x9E3779B97F4A7C15)
	text := strings.Repeat(fmt.Sprintf("%xé", uint64(n)>>(n&63)), int(n>>8&3*(n>>10&3)))
	switch b := builder.(type) {
	case *array.Int8Builder:
		b.Append(int8(n))
	case *array.Int16Builder:
		b.Append(int16(n))
	case *array.Int32Builder:
		b.Append(int32(n))
	case *array.Int64Builder:
		b.Append(n)
	case *array.Float32Builder:
		b.Append(float32(n) / 7)
	case *array.Float64Builder:
		b.Append(float64(n) / math.Pi)
	case *array.BooleanBuilder:
		b.Append(n < 0)
	case *array.Date32Builder:
		b.Append(arrow.Date32(n >> 48))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(n >> 12))
	case *array.StringBuilder:
		b.Append(text)
	case *array.BinaryBuilder:
		b.Append([]byte(text))
	case *array.Decimal128Builder:
		_, number := decimal128.New(n>>1, uint64(n)).Div(decimal128.GetScaleMultiplier(int(b.Type().(*arrow.Decimal128Type).Precision)))
		if n&4 != 0 {
			number = number.Negate()
		}
		b.Append(number)
	}
}

// cell spells one value, whatever lies hidden under its nulls.
func cell(column arrow.Array, row int) string {
	if column.IsNull(row) {
		return "null"
	}
	var parts []string
	switch column := column.(type) {
	case *array.Struct:
		for i := range column.NumField() {
			parts = append(parts, cell(column.Field(i), row))
		}
	case array.ListLike:
		for i, end := column.ValueOffsets(row); i < end; i++ {
			parts = append(parts, cell(column.ListValues(), int(i)))
		}
	case *array.Decimal128:
		return fmt.Sprint(column.Value(row))
	case *array.Timestamp:
		return fmt.Sprint(column.Value(row))
	default:
		return column.ValueStr(row)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

func rowsOf(batch arrow.RecordBatch) []string {
	rows := make([]string, batch.NumRows())
	for i := range rows {
		for _, column := range batch.Columns() {
			rows[i] += cell(column, i) + "|"
		}
	}
	return rows
}
