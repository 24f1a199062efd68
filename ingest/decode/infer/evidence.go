// Package infer gathers evidence of the columns that a table lacks, and resolves
// it to the narrowest types that lose nothing. Of this module it imports column and scan.
//
// Evidence is the set of types that all values seen so far fit, and the type
// chosen is the first of them. Values that fit the chosen type cannot change
// the choice, so only text with a misfit in it has to be surveyed, and the
// result is the same whichever text that was.
package infer

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// candidates are the types to infer, in order of preference. Text comes after them all.
var candidates = [...]arrow.DataType{
	arrow.FixedWidthTypes.Boolean,
	arrow.FixedWidthTypes.Date32,
	&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	arrow.PrimitiveTypes.Int64,
	arrow.PrimitiveTypes.Float64,
}

// shape is a set of the kinds of value that a column has had.
type shape uint8

const (
	scalars shape = 1 << iota
	objects
	arrays
)

// Sighting is a value and its place.
type Sighting struct {
	column.Position
	File  string
	Line  int64
	Value string
}

// Evidence is what is known of a column, or of a whole record.
type Evidence struct {
	name  string
	first column.Position
	// kept says that the column is wanted even if it has no value.
	kept bool
	// isKey is set for a column that identifies rows.
	isKey  bool
	shapes shape
	// ruledOut has a bit for each candidate that some value does not fit.
	ruledOut uint8
	// stated is the type that a source with types of its own gives the column.
	stated arrow.DataType
	// statedInteger is set if one of those types was an integer.
	statedInteger bool
	// typed and untyped count the values that fit some candidate, and none.
	typed, untyped int
	// witness is the first value that showed a type, and culprit the first that left only text.
	witness, culprit *Sighting

	members map[string]*Evidence
	element *Evidence
}

const (
	allRuledOut   = 1<<len(candidates) - 1
	allButNumbers = allRuledOut >> 2
)

// Member returns the evidence for a name that is mentioned at a position.
func (e *Evidence) Member(name string, at column.Position) *Evidence {
	key := column.Key(name)
	m := e.members[key]
	if m == nil {
		if e.members == nil {
			e.members = map[string]*Evidence{}
		}
		m = &Evidence{name: column.Clean(name), first: at}
		e.members[key] = m
	} else if at.Before(m.first) {
		m.name, m.first = column.Clean(name), at
	}
	return m
}

// Keep makes a column of the member even if it never has a value.
func (e *Evidence) Keep() { e.kept = true }

func (e *Evidence) elements() *Evidence {
	if e.element == nil {
		e.element = &Evidence{name: "element"}
	}
	return e.element
}

// Merge adds other evidence, of which it keeps no part that changes.
func (e *Evidence) Merge(other *Evidence) {
	if e.ruledOut != allRuledOut && e.ruledOut|other.ruledOut == allRuledOut && other.culprit == nil {
		e.culprit = other.witness
	}
	e.stated, e.statedInteger = commonType(e, other), e.statedInteger || other.statedInteger
	e.kept, e.shapes, e.ruledOut = e.kept || other.kept, e.shapes|other.shapes, e.ruledOut|other.ruledOut
	e.typed, e.untyped = e.typed+other.typed, e.untyped+other.untyped
	e.witness, e.culprit = earlier(e.witness, other.witness), earlier(e.culprit, other.culprit)
	for _, m := range other.members {
		e.Member(m.name, m.first).Merge(m)
	}
	if other.element != nil {
		e.elements().Merge(other.element)
	}
}

func earlier(a, b *Sighting) *Sighting {
	if a == nil || b != nil && b.Before(a.Position) {
		return b
	}
	return a
}

// Beyond counts the columns that e has and known lacks. Known may be nil.
func (e *Evidence) Beyond(known *Evidence) (columns int) {
	if known == nil {
		known = &Evidence{}
		if len(e.members) == 0 && e.element == nil {
			return 1
		}
	}
	for key, m := range e.members {
		columns += m.Beyond(known.members[key])
	}
	if e.element != nil {
		columns += e.element.Beyond(known.element)
	}
	return columns
}

// KeepMember keeps the named member, if it was ever mentioned.
func (e *Evidence) KeepMember(name string) {
	if m := e.members[column.Key(name)]; m != nil {
		m.Keep()
	}
}

// MarkKey prevents the named member from being inferred as a double.
func (e *Evidence) MarkKey(name string) {
	if m := e.members[column.Key(name)]; m != nil {
		m.isKey = true
	}
}

// CreatesColumn reports whether Resolve would make a column of the named member.
func (e *Evidence) CreatesColumn(name string) bool {
	m := e.members[column.Key(name)]
	return m != nil && new(resolver).create(m, "") != nil
}

// HasNestedValue reports whether the named member has had an object or an array.
func (e *Evidence) HasNestedValue(name string) bool {
	m := e.members[column.Key(name)]
	return m != nil && m.shapes&^scalars != 0
}

// FindOutlier returns the value that makes the named member text although most of its values have another type, or nil.
func (e *Evidence) FindOutlier(name string) *Sighting {
	if m := e.members[column.Key(name)]; m != nil && m.hasOutlier() {
		return m.culprit
	}
	return nil
}

func (e *Evidence) hasOutlier() bool { return e.culprit != nil && e.typed >= e.untyped }
