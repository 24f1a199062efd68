package infer

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// State records the type that a source with types of its own gives a column.
// Its fields are placed from *at on.
func (e *Evidence) State(t arrow.DataType, at *column.Position) {
	var other Evidence
	switch t := t.(type) {
	case *arrow.StructType:
		other.shapes = objects
		for _, field := range t.Fields() {
			at.Offset++
			other.Member(field.Name, *at).State(field.Type, at)
		}
	case *arrow.ListType:
		other.shapes = arrays
		other.elements().State(t.Elem(), at)
	case *arrow.NullType: // like a JSON key that is only ever null
	default:
		other.shapes, other.stated, other.statedInteger = scalars, t, arrow.IsInteger(t.ID())
	}
	e.Merge(&other)
}

// commonType is the stated type that holds the values of both, or nil if neither states one.
func commonType(a, b *Evidence) arrow.DataType {
	s, t := a.stated, b.stated
	switch {
	case s == nil:
		return t
	case t == nil || arrow.TypeEqual(s, t):
		return s
	case arrow.IsInteger(s.ID()) && arrow.IsInteger(t.ID()):
		return arrow.PrimitiveTypes.Int64
	case isBinaryNumber(s) && isBinaryNumber(t):
		return arrow.PrimitiveTypes.Float64
	}
	p, isDecimal := s.(*arrow.Decimal128Type)
	if q, ok := t.(*arrow.Decimal128Type); ok && isDecimal {
		scale := max(p.Scale, q.Scale)
		if precision := scale + max(p.Precision-p.Scale, q.Precision-q.Scale); precision <= decimal128.MaxPrecision {
			return &arrow.Decimal128Type{Precision: precision, Scale: scale}
		}
	}
	return arrow.BinaryTypes.String
}

func isBinaryNumber(t arrow.DataType) bool {
	return arrow.IsInteger(t.ID()) || arrow.IsFloating(t.ID())
}
