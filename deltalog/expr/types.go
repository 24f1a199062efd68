package expr

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// kind is a Spark type. Among numbers and among times, a later kind is the wider one.
type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindByte
	kindShort
	kindInt
	kindLong
	kindDecimal
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindDate
	kindNTZ
	kindTimestamp
	kindCollection // a list or map, of which only the size is read
	kindOpaque     // a struct or any other type, of which only the nulls are read
)

const maxPrecision = 38

type sqlType struct {
	kind             kind
	precision, scale int32
}

var (
	boolType      = sqlType{kind: kindBool}
	intType       = sqlType{kind: kindInt}
	longType      = sqlType{kind: kindLong}
	doubleType    = sqlType{kind: kindDouble}
	stringType    = sqlType{kind: kindString}
	binaryType    = sqlType{kind: kindBinary}
	dateType      = sqlType{kind: kindDate}
	timestampType = sqlType{kind: kindTimestamp}
)

var kinds = [...]struct {
	names  string // Spark's own first
	arrow  arrow.DataType
	max    int64 // of a kind that is a whole number
	digits int32 // the precision of an integer as a decimal
}{
	kindNull:       {names: "void", arrow: arrow.Null},
	kindBool:       {names: "boolean", arrow: arrow.FixedWidthTypes.Boolean},
	kindByte:       {"tinyint byte", arrow.PrimitiveTypes.Int8, math.MaxInt8, 3},
	kindShort:      {"smallint short", arrow.PrimitiveTypes.Int16, math.MaxInt16, 5},
	kindInt:        {"int integer", arrow.PrimitiveTypes.Int32, math.MaxInt32, 10},
	kindLong:       {"bigint long", arrow.PrimitiveTypes.Int64, math.MaxInt64, 20},
	kindDecimal:    {names: "decimal dec numeric"},
	kindFloat:      {names: "float real", arrow: arrow.PrimitiveTypes.Float32},
	kindDouble:     {names: "double", arrow: arrow.PrimitiveTypes.Float64},
	kindString:     {names: "string", arrow: arrow.BinaryTypes.String},
	kindBinary:     {names: "binary", arrow: arrow.BinaryTypes.Binary},
	kindDate:       {names: "date", arrow: arrow.FixedWidthTypes.Date32, max: math.MaxInt32},
	kindNTZ:        {names: "timestamp_ntz", arrow: &arrow.TimestampType{Unit: arrow.Microsecond}},
	kindTimestamp:  {names: "timestamp timestamp_ltz", arrow: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}},
	kindCollection: {names: "array/map"},
	kindOpaque:     {names: "struct/other"},
}

// namedKinds holds the types that CAST accepts.
var namedKinds = func() map[string]kind {
	named := map[string]kind{}
	for k := kindBool; k < kindCollection; k++ {
		for name := range strings.FieldsSeq(kinds[k].names) {
			named[name] = k
		}
	}
	return named
}()

func decimalType(precision, scale int32) sqlType { return sqlType{kindDecimal, precision, scale} }

func typeOf(dataType arrow.DataType) sqlType {
	switch t := dataType.(type) {
	case *arrow.Decimal128Type:
		if 0 <= t.Scale && t.Scale <= t.Precision && 0 < t.Precision && t.Precision <= maxPrecision {
			return decimalType(t.Precision, t.Scale)
		}
	case *arrow.TimestampType:
		if t.Unit == arrow.Microsecond && t.TimeZone != "" {
			return timestampType
		}
	case *arrow.ListType, *arrow.MapType:
		return sqlType{kind: kindCollection}
	}
	for k, info := range kinds {
		if info.arrow != nil && arrow.TypeEqual(info.arrow, dataType) {
			return sqlType{kind: kind(k)}
		}
	}
	return sqlType{kind: kindOpaque}
}

func (t sqlType) arrow() arrow.DataType {
	if t.kind == kindDecimal {
		return &arrow.Decimal128Type{Precision: t.precision, Scale: t.scale}
	}
	return kinds[t.kind].arrow
}

func (t sqlType) String() string {
	if t.kind == kindDecimal {
		return fmt.Sprintf("decimal(%d,%d)", t.precision, t.scale)
	}
	name, _, _ := strings.Cut(kinds[t.kind].names, " ")
	return name
}

func (t sqlType) integral() bool { return kindByte <= t.kind && t.kind <= kindLong }
func (t sqlType) floating() bool { return t.kind == kindFloat || t.kind == kindDouble }
func (t sqlType) numeric() bool  { return kindByte <= t.kind && t.kind <= kindDouble }
func (t sqlType) temporal() bool { return kindDate <= t.kind && t.kind <= kindTimestamp }

// fit checks a whole number against the range of t.
func (t sqlType) fit(v int64) (int64, state) {
	limit := kinds[t.kind].max
	return v, failIf(v > limit || v < -limit-1, overflow)
}

func (t sqlType) asDecimal() sqlType {
	if t.integral() {
		return decimalType(kinds[t.kind].digits, 0)
	}
	return t
}

// wider returns the type at which Spark's ANSI coercion makes a and b meet.
func wider(a, b sqlType) (sqlType, bool) {
	if a.kind > b.kind {
		a, b = b, a
	}
	switch {
	case b.kind >= kindCollection:
		return b, false
	case a == b || a.kind == kindNull:
		return b, true
	case a.integral() && b.kind == kindString:
		return longType, true
	case a.numeric() && (b.floating() || b.kind == kindString):
		return doubleType, true
	case a.numeric() && b.kind == kindDecimal:
		a = a.asDecimal()
		whole := max(a.precision-a.scale, b.precision-b.scale)
		scale := min(max(a.scale, b.scale), maxPrecision-whole)
		return decimalType(whole+scale, scale), true
	case a.kind == kindBool && b.kind == kindString:
		return a, true
	}
	return b, a.kind == kindString || a.integral() && b.integral() || a.temporal() && b.temporal()
}
