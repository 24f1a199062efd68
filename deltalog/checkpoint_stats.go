package deltalog

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/tidwall/gjson"
)

// A snapshot holds statistics as JSON. This file converts them from and to the
// typed struct that a checkpoint may have instead.

const (
	columnStats    = "stats_parsed"
	secondsPerDay  = 24 * 60 * 60
	julianUnixDay  = 2440588
	zonelessLayout = "2006-01-02T15:04:05.999999999"
)

// statsJSON renders a struct column as one JSON object for each row, or nil where it has no values.
func (r columnReader) statsJSON(group *parquet.Column, rows int) ([][]byte, error) {
	objects := make([][]byte, rows)
	for _, column := range group.Columns() {
		key := quote(column.Name()) + ":"
		add := func(row int, value []byte) {
			if len(value) == 0 || row >= rows {
				return
			}
			object := append(objects[row], '{')
			if len(object) > 1 {
				object = append(object[:len(object)-2], ',') // reopened at its closing brace
			}
			objects[row] = append(append(append(object, key...), value...), '}')
		}
		var err error
		switch {
		case column.MaxRepetitionLevel() > 0: // arrays and maps have no bounds
		case column.Leaf():
			err = r.scan(column, column.MaxDefinitionLevel(), func(row int, value parquet.Value) error {
				text := statText(column.Type(), value)
				// Only dates and timestamps are quoted without being byte arrays. Omitting a bound is always correct.
				isBefore1900 := value.Kind() != parquet.ByteArray && strings.HasPrefix(text, `"`) && text < `"1900`
				if !r.usesLegacyCalendar || !isBefore1900 {
					add(row, []byte(text))
				}
				return nil
			})
		default:
			var nested [][]byte
			nested, err = r.statsJSON(column, rows)
			for row, value := range nested {
				add(row, value)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// statText returns a statistic as JSON, or "" if JSON has no form for it.
func statText(columnType parquet.Type, value parquet.Value) string {
	var logical any
	if annotation := columnType.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch t := logical.(type) {
	case *format.StringType:
		return quote(string(value.ByteArray()))
	case *format.DateType:
		return quote(time.Unix(int64(value.Int32())*secondsPerDay, 0).UTC().Format(time.DateOnly))
	case *format.DecimalType:
		return decimalText(value, int(t.Scale))
	case *format.TimestampType:
		moment := time.UnixMicro(value.Int64())
		switch t.Unit.Value.(type) {
		case *format.MilliSeconds:
			moment = time.UnixMilli(value.Int64())
		case *format.NanoSeconds:
			moment = time.Unix(0, value.Int64())
		}
		if !t.IsAdjustedToUTC {
			return quote(moment.UTC().Format(zonelessLayout))
		}
		return quote(moment.UTC().Format(time.RFC3339Nano))
	}
	switch value.Kind() {
	case parquet.Boolean, parquet.Int32, parquet.Int64:
		return value.String()
	case parquet.Float:
		return floatText(float64(value.Float()))
	case parquet.Double:
		return floatText(value.Double())
	case parquet.Int96:
		words := value.Int96()
		moment := time.Unix((int64(words[2])-julianUnixDay)*secondsPerDay, int64(words[1])<<32|int64(words[0]))
		return quote(moment.UTC().Format(time.RFC3339Nano))
	}
	return ""
}

func floatText(number float64) string {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		return ""
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

func decimalText(value parquet.Value, scale int) string {
	if scale < 0 || scale > maxDecimalPrecision {
		return ""
	}
	unscaled := new(big.Int)
	switch value.Kind() {
	case parquet.Int32:
		unscaled.SetInt64(int64(value.Int32()))
	case parquet.Int64:
		unscaled.SetInt64(value.Int64())
	default:
		digits := value.ByteArray() // big-endian two's complement
		if unscaled.SetBytes(digits); len(digits) > 0 && digits[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
		}
	}
	return new(big.Rat).SetFrac(unscaled, decimal128.GetScaleMultiplier(scale).BigInt()).FloatString(scale)
}

// parsedColumns returns the typed forms of an add's statistics and partition values.
func (s *Snapshot) parsedColumns() ([]shape, error) {
	data, err := s.metadata.dataColumns()
	if err != nil {
		return nil, err
	}
	// A value without an offset is in its writer's time zone, so it has no typed form. Readers then use the text.
	var partitions []arrow.Field
	if s.checkPartitionOffsets(data) == nil {
		for _, position := range data.partitionBy {
			partitions = append(partitions, data.physical.Field(position))
		}
	}
	// A wide table has statistics for few of its columns.
	measured := map[string]bool{}
	for add := range s.Files() {
		for _, kind := range gjson.Parse(add.Stats).ForEach {
			for name := range kind.ForEach {
				measured[name.Str] = true
			}
		}
	}
	var fields []arrow.Field
	for _, field := range data.physical.Fields() {
		if measured[field.Name] {
			fields = append(fields, field)
		}
	}
	bounds := arrow.StructOf(fields...)
	stats := typedShapes([]arrow.Field{
		{Name: "numRecords", Type: arrow.PrimitiveTypes.Int64}, {Name: "tightBounds", Type: arrow.FixedWidthTypes.Boolean},
		{Name: "minValues", Type: bounds}, {Name: "maxValues", Type: bounds}, {Name: "nullCount", Type: countsOf(fields)},
	})
	columns := []shape{groupShape(columnStats, decodeStats, stats)}
	if values := typedShapes(partitions); len(values) > 0 {
		columns = append(columns, groupShape("partitionValues_parsed", func(add reflect.Value) reflect.Value { return add.FieldByName("PartitionValues") }, values))
	}
	return columns, nil
}

func decodeStats(add reflect.Value) reflect.Value {
	var stats map[string]any
	decoder := json.NewDecoder(strings.NewReader(add.FieldByName("Stats").String()))
	decoder.UseNumber()
	if decoder.Decode(&stats) != nil {
		return reflect.Value{} // readers take unreadable statistics for none, too
	}
	return reflect.ValueOf(stats)
}

func countsOf(fields []arrow.Field) arrow.DataType {
	counts := make([]arrow.Field, len(fields))
	for i, field := range fields {
		counts[i] = arrow.Field{Name: field.Name, Type: arrow.PrimitiveTypes.Int64}
		if nested, ok := field.Type.(*arrow.StructType); ok {
			counts[i].Type = countsOf(nested.Fields())
		}
	}
	return arrow.StructOf(counts...)
}

// typedShapes returns columns that take their values, as text, from a map by field name.
func typedShapes(fields []arrow.Field) []shape {
	var shapes []shape
	for _, field := range fields {
		key := reflect.ValueOf(field.Name)
		get := func(parent reflect.Value) reflect.Value {
			if parent.Kind() != reflect.Map {
				return reflect.Value{}
			}
			return parent.MapIndex(key)
		}
		if nested, ok := field.Type.(*arrow.StructType); ok {
			if children := typedShapes(nested.Fields()); len(children) > 0 {
				shapes = append(shapes, groupShape(field.Name, get, children))
			}
		} else if node := typedNode(field.Type); node != nil {
			shapes = append(shapes, leafShape(field.Name, get, node, func(value reflect.Value) parquet.Value {
				typed, err := typedValue(field.Type, fmt.Sprint(value))
				if err != nil {
					return parquet.Value{}
				}
				return typed
			}))
		}
	}
	return shapes
}

func typedNode(dataType arrow.DataType) parquet.Node {
	switch t := dataType.(type) {
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		return parquet.Int(t.(arrow.FixedWidthDataType).BitWidth())
	case *arrow.Float32Type:
		return parquet.Leaf(parquet.FloatType)
	case *arrow.Float64Type:
		return parquet.Leaf(parquet.DoubleType)
	case *arrow.BooleanType:
		return parquet.Leaf(parquet.BooleanType)
	case *arrow.StringType:
		return parquet.String()
	case *arrow.BinaryType:
		return parquet.Leaf(parquet.ByteArrayType)
	case *arrow.Date32Type:
		return parquet.Date()
	case *arrow.TimestampType:
		return parquet.TimestampAdjusted(parquet.Microsecond, t.TimeZone != "")
	case *arrow.Decimal128Type:
		return parquet.Decimal(int(t.Scale), int(t.Precision), parquet.FixedLenByteArrayType(arrow.Decimal128SizeBytes))
	}
	return nil
}

func typedValue(dataType arrow.DataType, text string) (parquet.Value, error) {
	if text == "" && dataType.ID() != arrow.STRING {
		return parquet.Value{}, nil
	}
	switch t := dataType.(type) {
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type:
		number, err := strconv.ParseInt(text, 10, 32)
		return parquet.Int32Value(int32(number)), err
	case *arrow.Int64Type:
		number, err := strconv.ParseInt(text, 10, 64)
		return parquet.Int64Value(number), err
	case *arrow.Float32Type:
		number, err := strconv.ParseFloat(text, 32)
		return parquet.FloatValue(float32(number)), err
	case *arrow.Float64Type:
		number, err := strconv.ParseFloat(text, 64)
		return parquet.DoubleValue(number), err
	case *arrow.BooleanType:
		truth, err := strconv.ParseBool(text)
		return parquet.BooleanValue(truth), err
	case *arrow.Date32Type:
		day, err := parsePartitionTime(text)
		return parquet.Int32Value(int32(day.Unix() / secondsPerDay)), err
	case *arrow.TimestampType:
		moment, err := parsePartitionTime(text)
		return parquet.Int64Value(moment.UnixMicro()), err
	case *arrow.Decimal128Type:
		number, err := decimal128.FromString(text, t.Precision, t.Scale)
		digits := binary.BigEndian.AppendUint64(nil, uint64(number.HighBits()))
		return parquet.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(digits, number.LowBits())), err
	}
	return parquet.ByteArrayValue([]byte(text)), nil
}
