// Package column parses text into reused Arrow-layout buffers, and says exactly
// which values fit which types. Of this module it imports scalar and scan.
package column

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/unicode/norm"

	"github.com/deltaload/deltaload/internal/columnar"
)

// Position orders the places where columns are mentioned.
type Position struct {
	Source int
	Offset int64
}

// Before reports whether p comes first.
func (p Position) Before(q Position) bool {
	return p.Source < q.Source || p.Source == q.Source && p.Offset < q.Offset
}

// Field is a column, or a part of one, and the rules for its values. It does
// not change once builders use it.
type Field struct {
	arrow.Field
	// Path is the names from the top, joined by dots.
	Path string
	// Children are a struct's fields, a list's element, or a map's key and value.
	Children []*Field
	// Inferred says that this run chose the type, so that a misfit widens it.
	Inferred bool
	// Blank is an inferred text column that has had no value to show its type.
	Blank bool
	// First is the earliest known mention of an inferred field.
	First Position
	// Declared says that people chose the type.
	Declared bool
	// NonEmpty refuses the empty string.
	NonEmpty bool
	// RequiresUTF8 is set for a partition column, whose binary values the log stores as text.
	RequiresUTF8 bool
	// InTable says that the table has the column already.
	InTable bool
	// Reserved is a column that deltaload fills, and files may not.
	Reserved bool
	// Fallback holds the one value for records that do not name the field, or is nil.
	Fallback arrow.Array
	// NextRung numbers the wider type that a misfit asks for. It is 0 if there is none.
	NextRung int

	maxChars int
	leaves   int
	byName   map[string]int
}

// NewField describes an existing column, within the parent at the given path.
func NewField(field arrow.Field, parent string, declared bool) *Field {
	f := &Field{Field: field, Path: Join(parent, field.Name), Declared: declared}
	var children []arrow.Field
	switch t := field.Type.(type) {
	case *arrow.MapType:
		children = []arrow.Field{t.KeyField(), t.ItemField()}
	case arrow.NestedType:
		children = t.Fields()
	}
	for _, child := range children {
		f.Children = append(f.Children, NewField(child, f.Path, declared))
	}
	spelled, _ := field.Metadata.GetValue("__CHAR_VARCHAR_TYPE_STRING")
	f.limitLength(strings.ToLower(spelled))
	f.index()
	return f
}

// limitLength applies the lengths in a type such as array<varchar(8)>. The
// fields of a struct carry their own.
func (f *Field) limitLength(spelled string) {
	name, rest, _ := strings.Cut(strings.TrimSpace(spelled), "<")
	switch id := f.Type.ID(); {
	case id == arrow.LIST && name == "array":
		f.Children[0].limitLength(rest)
	case id == arrow.MAP && name == "map":
		key, value, _ := strings.Cut(rest, ",")
		if strings.HasPrefix(key, "decimal") {
			_, value, _ = strings.Cut(value, ",")
		}
		f.Children[0].limitLength(key)
		f.Children[1].limitLength(value)
	case id == arrow.STRING && rest == "":
		if _, length, ok := strings.Cut(name, "char("); ok {
			f.maxChars, _ = strconv.Atoi(strings.TrimRight(length, ")> "))
		}
	case id == arrow.STRUCT && name == "struct":
		for _, member := range splitMembers(rest) {
			key, kind, _ := strings.Cut(member, ":")
			if i := slices.IndexFunc(f.Children, func(c *Field) bool { return strings.EqualFold(c.Name, strings.Trim(key, "` ")) }); i >= 0 {
				f.Children[i].limitLength(kind)
			}
		}
	}
}

func splitMembers(list string) (members []string) {
	depth, start := 0, 0
	for i, c := range list {
		switch {
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth--
		case c == ',' && depth == 0:
			members, start = append(members, list[start:i]), i+1
		}
	}
	return append(members, list[start:])
}

// Join adds a name to a path.
func Join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// With returns a copy of a struct, list or map that has other children.
func (f *Field) With(children []*Field) *Field {
	g := *f
	g.Children = children
	fields := make([]arrow.Field, len(children))
	for i, child := range children {
		fields[i] = child.Field
	}
	switch f.Type.ID() {
	case arrow.STRUCT:
		g.Type = arrow.StructOf(fields...)
	case arrow.LIST:
		g.Type = arrow.ListOfField(fields[0])
	case arrow.MAP:
		g.Type = arrow.MapOfFields(fields[0], fields[1])
	}
	g.index()
	return &g
}

func (f *Field) index() {
	f.leaves = 0
	for _, child := range f.Children {
		f.leaves += child.Leaves()
	}
	if f.Type.ID() != arrow.STRUCT {
		return
	}
	f.byName = make(map[string]int, len(f.Children))
	for i, child := range f.Children {
		f.byName[Key(child.Name)] = i
	}
	for i, child := range f.Children { // a name that needs no cleaning to match wins
		f.byName[columnar.LowerName(child.Name)] = i
	}
}

// Leaves counts the primitive columns within the field.
func (f *Field) Leaves() int { return max(f.leaves, 1) }

// Find returns the index of the struct's child that a name in a file means, or -1.
func (f *Field) Find(name string) int {
	if i, ok := f.byName[columnar.LowerName(strings.TrimSpace(name))]; ok {
		return i
	}
	if i, ok := f.byName[Key(name)]; ok {
		return i
	}
	return -1
}

// Child is the child that Find finds, or nil. A nil Field has none.
func (f *Field) Child(name string) *Field {
	if f != nil {
		if i := f.Find(name); i >= 0 {
			return f.Children[i]
		}
	}
	return nil
}

// Same reports whether rows built for f are rows of g.
func (f *Field) Same(g *Field) bool {
	return f.Name == g.Name && f.Blank == g.Blank && slices.EqualFunc(f.Children, g.Children, (*Field).Same) &&
		f.Type.ID() == g.Type.ID() && (len(f.Children) > 0 || arrow.TypeEqual(f.Type, g.Type))
}

// Clean makes a column name of a name in a file.
func Clean(name string) string {
	if name = strings.TrimFunc(name, isBlank); name == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r == 0x7F || r == '\u00a0' || strings.ContainsRune(",;{}()=", r) {
			return '_'
		}
		return r
	}, name)
}

// isBlank takes in the zero-width space and the byte-order mark, which copying leaves around names.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

// Key is equal for names that mean the same column. That includes names with the same
// simple or the same full Unicode lower case, since Delta readers use both.
func Key(name string) string {
	lower := strings.ToLower(Clean(name))
	return norm.NFC.String(strings.ReplaceAll(strings.ReplaceAll(lower, "i\u0307", "i"), "ς", "σ"))
}

// TypeName is the type as people write it in --schema.
func TypeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return "timestamp_ntz"
		}
	}
	if name, ok := typeNames[t.ID()]; ok {
		return name
	}
	return t.Name()
}

var typeNames = map[arrow.Type]string{
	arrow.INT8: "byte", arrow.INT16: "short", arrow.INT32: "integer", arrow.INT64: "long", arrow.FLOAT32: "float",
	arrow.FLOAT64: "double", arrow.BOOL: "boolean", arrow.STRING: "string", arrow.DATE32: "date", arrow.LIST: "array", arrow.NULL: "void",
}
