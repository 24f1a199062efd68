package parquetio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/bitpack/unsafecast"
)

// fieldChunk reads a field of one row group.
type fieldChunk interface {
	// read returns the next rows, which the field's leaves must have buffered.
	read(rowCount int) (arrow.ArrayData, error)
	// levels returns the levels of the last batch. They are empty if they can only be 0.
	levels() (defs, reps []int32)
	// levelBytes is the memory that they take, which may be many times that of the values.
	levelBytes() int
}

// nestedChunk reads a struct, a list or a map. Its first leaf determines its nulls and offsets.
type nestedChunk struct {
	maxLevels                     levelInfo
	dataType                      arrow.DataType
	isStruct, nullable, transient bool
	children                      []fieldChunk

	valid   []byte
	offsets []int32
}

// openField opens the selected leaves under node, and returns the field that they form.
func (s *fileScan) openField(node *schemaNode, columnName string, nested bool) (fieldChunk, arrow.Field, error) {
	field := node.field
	if len(node.children) == 0 {
		leaf, err := s.openLeaf(node, columnName, nested)
		return leaf, field, err
	}
	c := &nestedChunk{maxLevels: node.levels, nullable: field.Nullable, transient: s.Transient}
	var fields []arrow.Field
	for _, childNode := range node.children {
		if !s.isSelected(childNode) {
			continue
		}
		child, childField, err := s.openField(childNode, columnName, true)
		if err != nil {
			return nil, field, err
		}
		c.children, fields = append(c.children, child), append(fields, childField)
	}
	if field.Type.ID() == arrow.STRUCT {
		field.Type = arrow.StructOf(fields...)
	}
	c.dataType, c.isStruct = field.Type, field.Type.ID() == arrow.STRUCT || isVariant(field.Type)
	return c, field, nil
}

// isSelected reports whether a leaf under node is to be read.
func (s *fileScan) isSelected(node *schemaNode) bool {
	if len(node.children) == 0 {
		return s.leaves[node.leafIndex]
	}
	return slices.ContainsFunc(node.children, s.isSelected)
}

func (c *nestedChunk) levels() (defs, reps []int32) { return c.children[0].levels() }

func (c *nestedChunk) levelBytes() int {
	defs, _ := c.levels()
	size := 5 * len(defs)
	for _, child := range c.children {
		size += child.levelBytes()
	}
	return size
}

func (c *nestedChunk) read(rows int) (_ arrow.ArrayData, err error) {
	children := make([]arrow.ArrayData, len(c.children))
	for i, child := range c.children {
		if children[i], err = child.read(rows); err != nil {
			return nil, err
		} else if children[i].Len() != children[0].Len() {
			return nil, errLevelsMismatch
		}
	}
	length, isStruct := children[0].Len(), c.isStruct
	if c.dataType.ID() == arrow.MAP {
		if children[0].Children()[0].NullN() > 0 {
			return nil, newConversionError("a map key is null")
		}
		children[0] = retype(children[0], c.dataType.(*arrow.MapType).Elem(), children[0].Children())
	}
	if isStruct && !c.nullable {
		return array.NewData(c.dataType, length, wrap([][]byte{nil}, true), children, 0, 0), nil
	}
	present := c.findPlaces(isStruct)
	elements := int(c.offsets[len(c.valid)])
	if elements != length {
		return nil, errLevelsMismatch
	}
	if length = len(c.valid); !c.nullable {
		present = length
	}
	buffers := [][]byte{validityOf(c.valid, present)}
	if !isStruct {
		buffers = append(buffers, unsafecast.Slice[byte](c.offsets))
	}
	return array.NewData(c.dataType, length, wrap(buffers, c.transient), children, length-present, 0), nil
}

// findPlaces sets valid and offsets for each place of the array, and returns how many are not null.
// A struct is taken as a list of one element.
func (c *nestedChunk) findPlaces(isStruct bool) (present int) {
	defs, reps := c.levels()
	placeDef, elementDef, elementRep := c.maxLevels.slotDef, c.maxLevels.def, c.maxLevels.rep
	validDef, placeRep := elementDef-1, elementRep-1
	if isStruct {
		validDef, elementDef, placeRep = elementDef, placeDef, elementRep
	}
	valid, offsets := reserve(c.valid[:0], len(defs))[:len(defs)], reserve(c.offsets[:0], len(defs)+1)[:len(defs)+1]
	places, elements := 0, 0
	for i, def := range defs {
		var rep int32
		if i < len(reps) {
			rep = reps[i]
		}
		begins, isValid := atLeast(placeRep, rep)&atLeast(def, placeDef), atLeast(def, validDef)
		valid[places], offsets[places] = byte(isValid), int32(elements)
		places, present = places+begins, present+begins&isValid
		elements += atLeast(elementRep, rep) & atLeast(def, elementDef)
	}
	offsets[places] = int32(elements)
	c.valid, c.offsets = valid[:places], offsets[:places+1]
	return present
}
