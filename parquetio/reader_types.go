package parquetio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

var (
	millisecondUnit = format.TimeUnit{Value: &format.MilliSeconds{}}
	microsecondUnit = format.TimeUnit{Value: &format.MicroSeconds{}}
)

// logicalTypeByConvertedType has the equivalents of the deprecated annotations, except DECIMAL.
var logicalTypeByConvertedType = map[deprecated.ConvertedType]format.LogicalTypeValue{
	deprecated.UTF8:            &format.StringType{},
	deprecated.Enum:            &format.EnumType{},
	deprecated.Json:            &format.JsonType{},
	deprecated.Map:             &format.MapType{},
	deprecated.MapKeyValue:     &format.MapType{},
	deprecated.List:            &format.ListType{},
	deprecated.Date:            &format.DateType{},
	deprecated.TimeMillis:      &format.TimeType{Unit: millisecondUnit},
	deprecated.TimeMicros:      &format.TimeType{Unit: microsecondUnit},
	deprecated.TimestampMillis: &format.TimestampType{IsAdjustedToUTC: true, Unit: millisecondUnit},
	deprecated.TimestampMicros: &format.TimestampType{IsAdjustedToUTC: true, Unit: microsecondUnit},
	deprecated.Int8:            &format.IntType{BitWidth: 8, IsSigned: true},
	deprecated.Int16:           &format.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8:           &format.IntType{BitWidth: 8},
	deprecated.Uint16:          &format.IntType{BitWidth: 16},
	deprecated.Uint32:          &format.IntType{BitWidth: 32},
	deprecated.Uint64:          &format.IntType{BitWidth: 64},
}

var arrowTypeByPhysicalType = map[format.Type]arrow.DataType{
	format.Boolean:   arrow.FixedWidthTypes.Boolean,
	format.Int32:     arrow.PrimitiveTypes.Int32,
	format.Int64:     arrow.PrimitiveTypes.Int64,
	format.Int96:     arrow.FixedWidthTypes.Timestamp_us,
	format.Float:     arrow.PrimitiveTypes.Float32,
	format.Double:    arrow.PrimitiveTypes.Float64,
	format.ByteArray: arrow.BinaryTypes.Binary,
}

var arrowTypeByIntType = map[format.IntType]arrow.DataType{
	{BitWidth: 8, IsSigned: true}:  arrow.PrimitiveTypes.Int8,
	{BitWidth: 16, IsSigned: true}: arrow.PrimitiveTypes.Int16,
	{BitWidth: 8}:                  arrow.PrimitiveTypes.Uint8,
	{BitWidth: 16}:                 arrow.PrimitiveTypes.Uint16,
	{BitWidth: 32}:                 arrow.PrimitiveTypes.Uint32,
	{BitWidth: 64}:                 arrow.PrimitiveTypes.Uint64,
}

// getLogicalType returns nil if the element has no known annotation.
func (e *schemaElement) getLogicalType() format.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &format.DecimalType{Scale: e.Scale, Precision: e.Precision}
	}
	return logicalTypeByConvertedType[e.ConvertedType.V]
}

// getArrowType returns the type of a leaf. The format requires readers to ignore an unknown or inapplicable annotation.
func (e *schemaElement) getArrowType() (arrow.DataType, error) {
	physical, isKnown := arrowTypeByPhysicalType[e.Type.V]
	switch {
	case e.Type.V == format.FixedLenByteArray && e.TypeLength <= 0:
		return nil, newUnsupportedError("FIXED_LEN_BYTE_ARRAY of length %d", e.TypeLength)
	case e.Type.V == format.FixedLenByteArray:
		physical = &arrow.FixedSizeBinaryType{ByteWidth: int(e.TypeLength)}
	case !isKnown:
		return nil, newUnsupportedError("physical type %d", e.Type.V)
	}
	if annotated := e.getAnnotatedType(); annotated != nil {
		return annotated, nil
	}
	return physical, nil
}

// getAnnotatedType returns nil unless the element has an annotation that applies to its physical type.
func (e *schemaElement) getAnnotatedType() arrow.DataType {
	isInt32, isInt64 := e.Type.V == format.Int32, e.Type.V == format.Int64
	isByteArray, isFixedLength := e.Type.V == format.ByteArray, e.Type.V == format.FixedLenByteArray
	var dataType arrow.DataType
	var isApplicable bool
	switch logical := e.getLogicalType().(type) {
	case *format.NullType:
		dataType, isApplicable = arrow.Null, true
	case *format.StringType, *format.EnumType, *format.JsonType:
		dataType, isApplicable = arrow.BinaryTypes.String, isByteArray
	case *format.DateType:
		dataType, isApplicable = arrow.FixedWidthTypes.Date32, isInt32
	case *format.UUIDType:
		dataType, isApplicable = extensions.NewUUIDType(), isFixedLength && e.TypeLength == 16
	case *format.Float16Type:
		dataType, isApplicable = arrow.FixedWidthTypes.Float16, isFixedLength && e.TypeLength == 2
	case *format.IntType:
		dataType, isApplicable = arrowTypeByIntType[*logical], isInt32 && logical.BitWidth < 64 || isInt64 && logical.BitWidth == 64
	case *format.DecimalType:
		dataType = &arrow.Decimal128Type{Precision: logical.Precision, Scale: logical.Scale}
		isApplicable = isInt32 || isInt64 || isByteArray || isFixedLength
		if logical.Precision > decimal128.MaxPrecision {
			dataType = &arrow.Decimal256Type{Precision: logical.Precision, Scale: logical.Scale}
			isApplicable = isByteArray || isFixedLength
		}
		isApplicable = isApplicable && logical.Precision > 0 && logical.Precision <= decimal256.MaxPrecision &&
			logical.Scale >= 0 && logical.Scale <= logical.Precision
	case *format.TimeType:
		unit, isKnown := convertTimeUnit(logical.Unit)
		dataType, isApplicable = &arrow.Time64Type{Unit: unit}, isKnown && isInt64
		if unit == arrow.Millisecond {
			dataType, isApplicable = arrow.FixedWidthTypes.Time32ms, isInt32
		}
	case *format.TimestampType:
		unit, isKnown := convertTimeUnit(logical.Unit)
		timestamp := &arrow.TimestampType{Unit: unit}
		if logical.IsAdjustedToUTC {
			timestamp.TimeZone = "UTC"
		}
		dataType, isApplicable = timestamp, isKnown && isInt64
	}
	if !isApplicable {
		return nil
	}
	return dataType
}

func convertTimeUnit(unit format.TimeUnit) (_ arrow.TimeUnit, isKnown bool) {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return arrow.Millisecond, true
	case *format.MicroSeconds:
		return arrow.Microsecond, true
	case *format.NanoSeconds:
		return arrow.Nanosecond, true
	}
	return arrow.Second, false
}
