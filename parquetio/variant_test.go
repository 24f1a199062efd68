package parquetio

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/variant"
)

// writeVariant returns a file with one row, in which column v is the value that build appends, and column l a list of it.
func writeVariant(t *testing.T, variantType *extensions.VariantType, build func(*variant.Builder) error) []byte {
	var builder variant.Builder
	must(t, build(&builder))
	value, err := builder.Build()
	must(t, err)
	schema := arrow.NewSchema([]arrow.Field{nullable("v", variantType), nullable("l", arrow.ListOf(variantType))}, nil)
	rows := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	rows.Field(0).(*extensions.VariantBuilder).Append(value)
	list := rows.Field(1).(*array.ListBuilder)
	list.Append(true)
	list.ValueBuilder().(*extensions.VariantBuilder).Append(value)
	return writeWithArrow(t, rows.NewRecordBatch(), pqarrow.DefaultWriterProps())
}

func TestVariantIsReadAsJSON(t *testing.T) {
	local := time.Local
	time.Local = time.FixedZone("UTC+9", 9*3600)
	t.Cleanup(func() { time.Local = local })
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	for expected, build := range map[string]func(*variant.Builder) error{
		`"NaN"`:       func(b *variant.Builder) error { return b.AppendFloat64(math.NaN()) },
		`"-Infinity"`: func(b *variant.Builder) error { return b.AppendFloat32(float32(math.Inf(-1))) },
		`0.5`:         func(b *variant.Builder) error { return b.AppendFloat32(0.5) },
		`{"a":[1,"Infinity",null,[]],"b":{"c":"NaN"},"é":"\""}`: func(b *variant.Builder) error {
			return b.Append(map[string]any{"a": []any{1, math.Inf(1), nil, []any{}}, "b": map[string]any{"c": math.NaN()}, "é": `"`})
		},
		`"2024-02-29 12:00:00Z"`: func(b *variant.Builder) error {
			return b.AppendTimestamp(arrow.Timestamp(noon.UnixMicro()), true, true)
		},
		`"2024-02-29 12:00:00"`: func(b *variant.Builder) error {
			return b.AppendTimestamp(arrow.Timestamp(noon.UnixMicro()), true, false)
		},
		`"2024-02-29 12:00:00.000000001"`: func(b *variant.Builder) error {
			return b.AppendTimestamp(arrow.Timestamp(noon.UnixNano()+1), false, false)
		},
		`"00:00:01.5"`: func(b *variant.Builder) error { return b.AppendTimeMicro(1_500_000) },
	} {
		for _, variantType := range []*extensions.VariantType{extensions.NewDefaultVariantType(), extensions.NewShreddedVariantType(arrow.PrimitiveTypes.Float64)} {
			for batch, err := range openBytes(t, writeVariant(t, variantType, build)).Batches(t.Context(), nil) {
				must(t, err)
				if actual, element := batch.Column(0).ValueStr(0), batch.Column(1).(*array.List).ListValues().ValueStr(0); actual != expected || element != expected {
					t.Errorf("value %s and list element %s, expected %s", actual, element, expected)
				}
			}
		}
	}
}

func TestVariantErrorsAreNotStoredAsText(t *testing.T) {
	file := writeVariant(t, extensions.NewDefaultVariantType(), func(b *variant.Builder) error { return b.AppendString("marker") })
	const shortStringHeader, unknownPrimitiveHeader = "\x19", "\xfc"
	for _, replacement := range []string{unknownPrimitiveHeader + "marker", shortStringHeader + "marke\xff"} {
		if rows, err := readRows(t, []byte(strings.ReplaceAll(string(file), shortStringHeader+"marker", replacement)), nil); !isError[*ConversionError](err) {
			t.Errorf("%q: rows %q, error %v", replacement, rows, err)
		}
	}
}
