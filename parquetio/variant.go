package parquetio

import (
	"encoding/json"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/variant"
)

const (
	maxVariantDepth         = 1000
	zonelessTimeLayout      = "15:04:05.999999999"
	zonelessTimestampLayout = "2006-01-02 " + zonelessTimeLayout
)

func isVariant(dataType arrow.DataType) bool {
	_, ok := dataType.(*extensions.VariantType)
	return ok
}

// replaceVariantTypes returns field with every VARIANT in it replaced by a string.
func replaceVariantTypes(field arrow.Field) arrow.Field {
	switch dataType := field.Type.(type) {
	case *extensions.VariantType:
		field.Type = arrow.BinaryTypes.String
	case *arrow.MapType:
		field.Type = arrow.MapOfFields(replaceVariantTypes(dataType.KeyField()), replaceVariantTypes(dataType.ItemField()))
	case *arrow.ListType:
		field.Type = arrow.ListOfField(replaceVariantTypes(dataType.ElemField()))
	case *arrow.StructType:
		fields := dataType.Fields()
		for i := range fields {
			fields[i] = replaceVariantTypes(fields[i])
		}
		field.Type = arrow.StructOf(fields...)
	}
	return field
}

// formatVariants converts a VARIANT array to JSON strings of at most maxValueBytes each. A variant null becomes null.
func formatVariants(data arrow.ArrayData, maxValueBytes int) (arrow.ArrayData, error) {
	variants := array.MakeFromData(data).(*extensions.VariantArray)
	texts := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
	formatter := variantFormatter{maxBytes: maxValueBytes}
	for i := range variants.Len() {
		if variants.IsNull(i) {
			texts.AppendNull()
			continue
		}
		value, err := variants.Value(i)
		if err != nil {
			return nil, newConversionError("a VARIANT value does not decode: %v", err)
		}
		formatter.text = formatter.text[:0]
		if err := formatter.appendValue(value, 0); err != nil {
			return nil, err
		}
		if texts.DataLen()+len(formatter.text) > defaultMaxRowBytes {
			return nil, &LimitError{"the JSON text of a batch of VARIANT values", defaultMaxRowBytes}
		}
		texts.Append(formatter.text)
	}
	return texts.NewArray().Data(), nil
}

// variantFormatter replaces variant.Value.MarshalJSON, which fails on NaN and formats zoneless times in the local time zone.
type variantFormatter struct {
	text     []byte
	maxBytes int
}

func (f *variantFormatter) appendValue(value variant.Value, depth int) (err error) {
	if depth > maxVariantDepth {
		return newUnsupportedError("a VARIANT value with more than %d levels", maxVariantDepth)
	}
	switch content := value.Value().(type) {
	case variant.ObjectValue:
		err = f.appendObject(content, depth)
	case variant.ArrayValue:
		err = f.appendArray(content, depth)
	default:
		err = f.appendPrimitive(convertVariantPrimitive(value, content))
	}
	if err == nil && len(f.text) > f.maxBytes {
		return &LimitError{"the JSON text of a VARIANT value", f.maxBytes}
	}
	return err
}

func (f *variantFormatter) appendObject(object variant.ObjectValue, depth int) error {
	f.text = append(f.text, '{')
	start := len(f.text)
	for key, value := range object.Values() {
		f.appendSeparator(start)
		if err := f.appendPrimitive(key); err != nil {
			return err
		}
		f.text = append(f.text, ':')
		if err := f.appendValue(value, depth+1); err != nil {
			return err
		}
	}
	f.text = append(f.text, '}')
	return nil
}

func (f *variantFormatter) appendArray(elements variant.ArrayValue, depth int) error {
	f.text = append(f.text, '[')
	start := len(f.text)
	for value := range elements.Values() {
		f.appendSeparator(start)
		if err := f.appendValue(value, depth+1); err != nil {
			return err
		}
	}
	f.text = append(f.text, ']')
	return nil
}

// appendSeparator appends a comma unless the container that begins at start is empty.
func (f *variantFormatter) appendSeparator(start int) {
	if len(f.text) > start {
		f.text = append(f.text, ',')
	}
}

func (f *variantFormatter) appendPrimitive(primitive any) error {
	if text, ok := primitive.(string); ok && !utf8.ValidString(text) {
		return newConversionError("a string in a VARIANT value is not valid UTF-8")
	}
	encoded, err := json.Marshal(primitive)
	if err != nil {
		return newConversionError("a VARIANT value has no JSON representation: %v", err)
	}
	f.text = append(f.text, encoded...)
	return nil
}

// convertVariantPrimitive returns the argument of json.Marshal for value, whose decoded form is content.
func convertVariantPrimitive(value variant.Value, content any) any {
	switch value.Type() {
	case variant.String:
		return content
	case variant.Float:
		return replaceNonFinite(float64(content.(float32)), content)
	case variant.Double:
		return replaceNonFinite(content.(float64), content)
	case variant.Time:
		return content.(arrow.Time64).ToTime(arrow.Microsecond).Format(zonelessTimeLayout)
	case variant.TimestampMicrosNTZ:
		return content.(arrow.Timestamp).ToTime(arrow.Microsecond).Format(zonelessTimestampLayout)
	case variant.TimestampNanosNTZ:
		return content.(arrow.Timestamp).ToTime(arrow.Nanosecond).Format(zonelessTimestampLayout)
	}
	return value
}

// replaceNonFinite returns the string that Spark's to_json has for number, or content if number is finite.
func replaceNonFinite(number float64, content any) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	return content
}
