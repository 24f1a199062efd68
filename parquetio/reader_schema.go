package parquetio

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/parquet-go/parquet-go/format"
)

const maxSchemaDepth = 1000

// levelInfo has the maximum levels of a node. For a list or a map, def and rep are those of its elements.
type levelInfo struct {
	def, rep int32
	// slotDef is the least definition level at which the node's array has a slot, null or not.
	slotDef int32
}

// enterRepeated returns the levels of the elements of a repeated node.
func (l levelInfo) enterRepeated() levelInfo {
	return levelInfo{def: l.def + 1, rep: l.rep + 1, slotDef: l.def + 1}
}

// schemaNode maps a field of the file's schema to Arrow.
type schemaNode struct {
	field    arrow.Field
	levels   levelInfo
	children []*schemaNode
	// These are set only in a leaf.
	leafIndex int
	storage   storage
}

// elementTree is a schema element with its children.
type elementTree struct {
	*schemaElement
	children []elementTree
}

// parseElementTree returns the tree at the start of a depth-first list, and the remaining elements.
func parseElementTree(elements []schemaElement, depth int) (tree elementTree, rest []schemaElement, err error) {
	if len(elements) == 0 {
		return tree, nil, newCorruptionError("the schema has too few elements")
	}
	if depth > maxSchemaDepth {
		return tree, nil, newUnsupportedError("a schema with more than %d levels", maxSchemaDepth)
	}
	tree, rest = elementTree{schemaElement: &elements[0]}, elements[1:]
	if depth > 0 && (tree.Repetition < format.Required || tree.Repetition > format.Repeated) {
		return tree, nil, newUnsupportedError("repetition type %d", tree.Repetition)
	}
	for range tree.NumChildren {
		var child elementTree
		if child, rest, err = parseElementTree(rest, depth+1); err != nil {
			return tree, nil, err
		}
		tree.children = append(tree.children, child)
	}
	return tree, rest, nil
}

// schemaBuilder converts element trees to schemaNodes, and numbers the leaves.
type schemaBuilder struct {
	calendars calendars
	leafCount int
}

// buildColumns returns the top-level nodes of a footer's schema.
func (b *schemaBuilder) buildColumns(elements []schemaElement) ([]*schemaNode, error) {
	root, rest, err := parseElementTree(elements, 0)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, newCorruptionError("the schema has %d elements outside its root", len(rest))
	}
	return b.buildFields(root.children, levelInfo{})
}

func (b *schemaBuilder) buildFields(trees []elementTree, parent levelInfo) (_ []*schemaNode, err error) {
	nodes := make([]*schemaNode, len(trees))
	for i, tree := range trees {
		if nodes[i], err = b.buildField(tree, parent); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// buildField applies the element's repetition type to its value.
func (b *schemaBuilder) buildField(tree elementTree, parent levelInfo) (*schemaNode, error) {
	levels := parent
	switch tree.Repetition {
	case format.Optional:
		levels.def++
	case format.Repeated:
		levels = parent.enterRepeated()
	}
	node, err := b.buildValue(tree, levels)
	if err != nil {
		return nil, err
	}
	if tree.Repetition == format.Repeated {
		node = newListNode(tree, arrow.ListOfField(node.field), node, parent)
	}
	node.field.Nullable = tree.Repetition == format.Optional
	return node, nil
}

func newField(tree elementTree, dataType arrow.DataType) arrow.Field {
	id := "-1"
	if tree.FieldID.Valid {
		id = strconv.Itoa(int(tree.FieldID.V))
	}
	return arrow.Field{Name: tree.Name, Type: dataType, Metadata: arrow.NewMetadata([]string{FieldIDKey}, []string{id})}
}

// newListNode returns a list or a map, which is not null at levels.def.
func newListNode(tree elementTree, dataType arrow.DataType, element *schemaNode, levels levelInfo) *schemaNode {
	levels.def, levels.rep = levels.def+1, levels.rep+1
	return &schemaNode{field: newField(tree, dataType), levels: levels, children: []*schemaNode{element}}
}

// buildValue returns a non-nullable node. It ignores an annotation that does not apply to the element.
func (b *schemaBuilder) buildValue(tree elementTree, levels levelInfo) (*schemaNode, error) {
	if len(tree.children) == 0 {
		return b.buildLeaf(tree, levels)
	}
	logicalType, first := tree.getLogicalType(), tree.children[0]
	isCollection := len(tree.children) == 1 && first.Repetition == format.Repeated
	_, isList := logicalType.(*format.ListType)
	_, isMap := logicalType.(*format.MapType)
	switch {
	case isCollection && isMap && len(first.children) == 2:
		return b.buildMap(tree, levels)
	case isCollection && (isList || isMap && len(first.children) == 1): // a map without values is a list of keys
		return b.buildList(tree, levels)
	}
	node, err := b.buildStruct(tree, levels)
	if _, isVariant := logicalType.(*format.VariantType); isVariant && err == nil {
		if node.field.Type, err = extensions.NewVariantType(node.field.Type); err != nil {
			return nil, newUnsupportedError("the layout of VARIANT %q: %v", tree.Name, err)
		}
	}
	return node, err
}

func (b *schemaBuilder) buildLeaf(tree elementTree, levels levelInfo) (*schemaNode, error) {
	if !tree.Type.Valid {
		return nil, newUnsupportedError("group %q, which has no fields", tree.Name)
	}
	dataType, err := tree.getArrowType()
	if err != nil {
		return nil, err
	}
	b.leafCount++
	return &schemaNode{
		field: newField(tree, dataType), levels: levels,
		leafIndex: b.leafCount - 1, storage: selectStorage(tree.schemaElement, dataType, b.calendars),
	}, nil
}

func (b *schemaBuilder) buildStruct(tree elementTree, levels levelInfo) (*schemaNode, error) {
	children, err := b.buildFields(tree.children, levels)
	if err != nil {
		return nil, err
	}
	return &schemaNode{field: newField(tree, arrow.StructOf(collectFields(children)...)), levels: levels, children: children}, nil
}

func collectFields(nodes []*schemaNode) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.field
	}
	return fields
}

// buildList follows the format's backward-compatibility rules for lists of two levels.
func (b *schemaBuilder) buildList(tree elementTree, levels levelInfo) (_ *schemaNode, err error) {
	repeated := tree.children[0]
	hasThreeLevels := len(repeated.children) == 1 && repeated.children[0].Repetition != format.Repeated &&
		repeated.Name != "array" && repeated.Name != tree.Name+"_tuple"
	var element *schemaNode
	if hasThreeLevels {
		element, err = b.buildField(repeated.children[0], levels.enterRepeated())
	} else {
		element, err = b.buildValue(repeated, levels.enterRepeated())
	}
	if err != nil {
		return nil, err
	}
	return newListNode(tree, arrow.ListOfField(element.field), element, levels), nil
}

// buildMap accepts an optional key field, which some writers declare. A null key is an error when it is read.
func (b *schemaBuilder) buildMap(tree elementTree, levels levelInfo) (*schemaNode, error) {
	entries, err := b.buildStruct(tree.children[0], levels.enterRepeated())
	if err != nil {
		return nil, err
	}
	key := entries.children[0].field
	key.Nullable = false
	return newListNode(tree, arrow.MapOfFields(key, entries.children[1].field), entries, levels), nil
}
