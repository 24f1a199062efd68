package parquetio

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// conformer gives what a file holds the shape of a wanted schema.
type conformer struct {
	byID bool
	// maxValueBytes limits the JSON text of a VARIANT.
	maxValueBytes int
}

func fieldID(field arrow.Field) (string, bool) {
	id, ok := field.Metadata.GetValue(FieldIDKey)
	return id, ok && id != "-1"
}

// match returns for each wanted field its index in have, or -1.
func (c conformer) match(have, want []arrow.Field) []int {
	ids, names, folded := map[string]int{}, map[string]int{}, map[string]int{}
	for i, field := range have {
		if id, ok := fieldID(field); ok && c.byID {
			ids[id] = i + 1
		}
		names[field.Name], folded[strings.ToLower(field.Name)] = i+1, i+1
	}
	sources := make([]int, len(want))
	for i, field := range want {
		switch id, ok := fieldID(field); {
		case ok && len(ids) > 0:
			sources[i] = ids[id] - 1
		case i < len(have) && have[i].Name == field.Name: // keeps repeated names apart
			sources[i] = i
		case names[field.Name] > 0:
			sources[i] = names[field.Name] - 1
		default:
			sources[i] = folded[strings.ToLower(field.Name)] - 1
		}
	}
	return sources
}

func (c conformer) conform(data arrow.ArrayData, want arrow.DataType) (arrow.ArrayData, error) {
	if extension, ok := data.DataType().(arrow.ExtensionType); ok {
		if arrow.TypeEqual(extension, want) {
			return data, nil
		}
		if isVariant(extension) && want.ID() == arrow.STRING {
			return formatVariants(data, c.maxValueBytes)
		}
		data = retype(data, extension.StorageType(), data.Children())
	}
	have := data.DataType()
	switch {
	case have.ID() == arrow.NULL || want.ID() == arrow.NULL:
		return nulls(want, data.Len()), nil
	case have.ID() != want.ID():
		return convert(data, want)
	}
	switch want := want.(type) {
	case *arrow.StructType:
		return c.conformFields(data, want, c.match(have.(*arrow.StructType).Fields(), want.Fields()))
	case *arrow.MapType:
		entries, err := c.conformFields(data.Children()[0], want.Elem().(*arrow.StructType), []int{0, 1})
		if err != nil {
			return nil, err
		}
		return retype(data, want, []arrow.ArrayData{entries}), nil
	case *arrow.ListType:
		elements, err := c.conform(data.Children()[0], want.Elem())
		if err != nil {
			return nil, err
		}
		return retype(data, want, []arrow.ArrayData{elements}), nil
	}
	return convert(data, want)
}

func (c conformer) conformFields(data arrow.ArrayData, want *arrow.StructType, sources []int) (_ arrow.ArrayData, err error) {
	children := make([]arrow.ArrayData, len(sources))
	for i, source := range sources {
		field := want.Field(i)
		if source < 0 {
			children[i] = nulls(field.Type, data.Offset()+data.Len())
		} else if children[i], err = c.conform(data.Children()[source], field.Type); err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return retype(data, want, children), nil
}

func nulls(dataType arrow.DataType, length int) arrow.ArrayData {
	return array.MakeArrayOfNull(memory.DefaultAllocator, dataType, length).Data()
}

func retype(data arrow.ArrayData, dataType arrow.DataType, children []arrow.ArrayData) arrow.ArrayData {
	return array.NewData(dataType, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
