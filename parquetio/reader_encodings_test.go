package parquetio

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

func buildRandomColumn(random *rand.Rand, dataType arrow.DataType, rowCount int) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, dataType)
	shift := random.IntN(64)
	for range rowCount {
		number := int64(random.Uint64()) >> shift
		if random.IntN(5) == 0 {
			builder.AppendNull()
			continue
		}
		switch builder := builder.(type) {
		case *array.Int32Builder:
			builder.Append(int32(number))
		case *array.Int64Builder:
			builder.Append(number)
		case *array.Float64Builder:
			builder.Append(float64(number) / 100)
		case *array.StringBuilder:
			builder.Append(fmt.Sprint("prefix", number)[:1+random.IntN(7)])
		case *array.FixedSizeBinaryBuilder:
			builder.Append(fmt.Appendf(nil, "%050d", number)[50-dataType.(*arrow.FixedSizeBinaryType).ByteWidth:])
		case *array.Decimal256Builder:
			builder.Append(decimal256.FromI64(number).Mul(decimal256.GetScaleMultiplier(25)))
		}
	}
	return builder.NewArray()
}

func TestEveryEncodingOfAnotherWriter(t *testing.T) {
	e, random := parquet.Encodings, rand.New(rand.NewPCG(6, 7))
	fixedLengthEncodings := []parquet.Encoding{e.Plain, e.RLEDict, e.ByteStreamSplit}
	for dataType, encodings := range map[arrow.DataType][]parquet.Encoding{
		arrow.PrimitiveTypes.Int32:                     {e.DeltaBinaryPacked, e.ByteStreamSplit},
		arrow.PrimitiveTypes.Int64:                     {e.DeltaBinaryPacked, e.ByteStreamSplit},
		arrow.PrimitiveTypes.Float64:                   {e.ByteStreamSplit},
		arrow.BinaryTypes.String:                       {e.DeltaLengthByteArray, e.DeltaByteArray},
		&arrow.FixedSizeBinaryType{ByteWidth: 3}:       fixedLengthEncodings,
		&arrow.FixedSizeBinaryType{ByteWidth: 40}:      fixedLengthEncodings,
		&arrow.Decimal256Type{Precision: 50, Scale: 2}: fixedLengthEncodings,
	} {
		for _, encoding := range encodings {
			for _, rowCount := range []int{1, 2, 33, 160, 700, 3000} {
				column := buildRandomColumn(random, dataType, rowCount)
				batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{nullable("v", dataType)}, nil), []arrow.Array{column}, int64(rowCount))
				properties := []parquet.WriterProperty{parquet.WithDictionaryDefault(encoding == e.RLEDict), parquet.WithDataPageSize(4096)}
				if encoding != e.RLEDict {
					properties = append(properties, parquet.WithEncoding(encoding))
				}
				var start int64
				for actual, err := range openBytes(t, writeWithArrow(t, batch, pqarrow.DefaultWriterProps(), properties...)).Batches(t.Context(), nil) {
					if err != nil || !array.Equal(actual.Column(0), array.NewSlice(column, start, start+actual.NumRows())) {
						t.Fatalf("%d rows of %s in %s: the batch at row %d differs; error %v", rowCount, dataType, encoding, start, err)
					}
					start += actual.NumRows()
				}
				if start != int64(rowCount) {
					t.Fatalf("%s in %s: %d rows, expected %d", dataType, encoding, start, rowCount)
				}
			}
		}
	}
}
