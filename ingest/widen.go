package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// widerTypes lists the types that hold every value of a type, narrowest first.
// A double is among them for integers, though only the table's values can tell.
func widerTypes(from arrow.DataType) []arrow.DataType {
	const digits = 38
	text, double := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Float64
	switch from := from.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		return nil
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type:
		return append([]arrow.DataType{arrow.PrimitiveTypes.Int64}, widerTypes(arrow.PrimitiveTypes.Int64)...)
	case *arrow.Int64Type:
		return []arrow.DataType{double, &arrow.Decimal128Type{Precision: digits, Scale: 18}, &arrow.Decimal128Type{Precision: digits}, text}
	case *arrow.Float32Type:
		return []arrow.DataType{double, text}
	case *arrow.Decimal128Type:
		if from.Precision < digits {
			return []arrow.DataType{&arrow.Decimal128Type{Precision: digits, Scale: from.Scale + (digits-from.Precision)/2}, text}
		}
	case *arrow.Date32Type:
		return []arrow.DataType{&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"}, text}
	}
	return []arrow.DataType{text}
}

func hasFraction(dataType arrow.DataType) bool {
	decimal, isDecimal := dataType.(*arrow.Decimal128Type)
	return arrow.IsFloating(dataType.ID()) || isDecimal && decimal.Scale > 0
}

// canPin reports whether --schema may give a column another type. Whether its values fit shows as they are copied.
func canPin(from, to arrow.DataType) bool {
	isNumber := func(t arrow.DataType) bool { return arrow.IsInteger(t.ID()) || t.ID() == arrow.DECIMAL128 }
	return isNumber(from) && to.ID() == arrow.DECIMAL128 || arrow.IsInteger(from.ID()) && arrow.IsInteger(to.ID()) ||
		slices.ContainsFunc(widerTypes(from), func(wider arrow.DataType) bool { return arrow.TypeEqual(wider, to) })
}

// withWidening lets a decoding give the table's columns wider types, where that changes the meaning of nothing else.
func withWidening(target *decode.Target, base *deltalog.Metadata, b *batch) error {
	rules, err := base.Rules()
	if err != nil {
		return err
	}
	computed, checked := rules.Involved()
	mode := b.recipe.Mode
	allows := func(path string, from, to arrow.DataType) bool {
		isAmong := func(names ...string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return sameColumn(path, name) || strings.HasPrefix(path, name+".") })
		}
		switch {
		case isAmong(computed...) || slices.Contains(b.inexact, path+" "+to.String()):
			return false
		case to.ID() != arrow.STRING:
			return true
		}
		// As text, numbers sort differently, and most values have several spellings.
		oneSpelling := arrow.IsInteger(from.ID()) || from.ID() == arrow.DECIMAL128 && !hasFraction(from) || from.ID() == arrow.DATE32
		return !isAmong(checked...) && (mode.SequenceBy == "" || !isAmong(mode.SequenceBy)) && (oneSpelling || !isAmong(mode.Key...))
	}
	target.Widen = func(path string, from arrow.DataType) []arrow.DataType {
		// In a type with a fraction, the keys 1.1 and 1.10 would be equal.
		isIntegerKey := arrow.IsInteger(from.ID()) && decode.HasColumn(mode.Key, path)
		return slices.DeleteFunc(widerTypes(from), func(to arrow.DataType) bool { return !allows(path, from, to) || isIntegerKey && hasFraction(to) })
	}
	fields := target.Schema.Fields()
	for i, field := range fields {
		if pin, pinned := b.recipe.pin(field.Name); pinned && canPin(field.Type, pin.Type) && allows(field.Name, field.Type, pin.Type) {
			fields[i].Type = pin.Type
		}
	}
	target.Schema = arrow.NewSchema(fields, nil)
	return nil
}

// ruleOut reports whether an error asks for another decoding: without a type
// that the table's values do not fit, or without changes that break its rules.
func (b *batch) ruleOut(err error) bool {
	if invalid, ok := errors.AsType[*rewrite.ViolationError](err); ok {
		return b.addKnownViolations(invalid.Violations)
	}
	inexact, ok := errors.AsType[*rewrite.InexactError](err)
	if !ok {
		return false
	}
	choice := inexact.Path + " " + inexact.To.String()
	if _, pinned := b.recipe.pin(inexact.Path); pinned || slices.Contains(b.inexact, choice) {
		return false
	}
	b.inexact = append(b.inexact, choice)
	return true
}

// checkWidenings returns an error if meta widens a column and the table's data files cannot be rewritten.
func (l *Loader) checkWidenings(b *batch, meta *deltalog.Metadata) error {
	widenings, err := l.widenings(b, meta)
	if err != nil || len(widenings) == 0 || b.recipe.Mode.replacesAllRows() || l.snapshot().NumFiles() == 0 {
		return err
	}
	if err := l.snapshot().CheckRewritable(); err != nil {
		first := widenings[0]
		return fmt.Errorf("column %s cannot be widened from %s to %s: %w", first.Path, deltalog.TypeName(first.From), deltalog.TypeName(first.To), err)
	}
	return nil
}

func (l *Loader) widenings(b *batch, meta *deltalog.Metadata) ([]rewrite.Widening, error) {
	base := l.baseOf(b)
	if !b.recipe.Widen || base == nil || base == meta {
		return nil, nil
	}
	from, err := base.Schema()
	if err != nil {
		return nil, err
	}
	to, err := meta.Schema()
	if err != nil {
		return nil, err
	}
	return rewrite.Widened(from, to), nil
}
