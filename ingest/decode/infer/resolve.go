package infer

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// Resolve returns the fixed struct with the fields that the evidence adds to
// it, at any depth, and notes on the choices.
func Resolve(fixed *column.Field, e *Evidence) (*column.Field, []string) {
	var r resolver
	return r.extend(fixed, e), r.notes
}

// MaxDepth is how deeply new types nest. Readers of Delta tables fail on schemas that are not much deeper.
const MaxDepth = 30

type resolver struct {
	notes []string
	depth int
}

func (r *resolver) extend(f *column.Field, e *Evidence) *column.Field {
	if e == nil {
		return f
	}
	r.depth++
	defer func() { r.depth-- }()
	children := slices.Clone(f.Children)
	switch f.Type.ID() {
	case arrow.LIST, arrow.MAP:
		last := len(children) - 1
		children[last] = r.extend(children[last], e.element)
	case arrow.STRUCT:
		for _, m := range slices.SortedFunc(maps.Values(e.members), byFirstMention) {
			if i := f.Find(m.name); i >= 0 {
				children[i] = r.extend(children[i], m)
			} else if child := r.create(m, f.Path); child != nil {
				children = append(children, child)
			}
		}
	default:
		return f
	}
	return f.With(children)
}

func byFirstMention(a, b *Evidence) int {
	if a.first.Before(b.first) {
		return -1
	}
	return 1
}

// create returns nil for a column that is left out until a value shows its type.
func (r *resolver) create(e *Evidence, parent string) *column.Field {
	f := &column.Field{
		Field: arrow.Field{Name: e.name, Type: arrow.BinaryTypes.String, Nullable: true},
		Path:  column.Join(parent, e.name), Inferred: true, First: e.first,
	}
	// Any plain value but a word for null rules out some type.
	nested := e.ruledOut == 0 && (e.shapes == objects || e.shapes == arrays)
	if nested && r.depth > MaxDepth {
		r.note("column %s is JSON text, since it is nested more than %d deep", f.Path, MaxDepth)
		return f
	} else if nested {
		if filled := r.createNested(*f, e); filled != nil {
			return filled
		}
	}
	switch {
	case nested || e.shapes == 0:
		if !e.kept {
			return nil
		}
		f.Blank = true
		r.note("column %s has no value to show its type, so it is text; --schema can give it another", f.Path)
	case e.shapes != scalars:
		r.note("column %s is text, since it mixes objects, arrays and plain values", f.Path)
	case e.isKey && e.infersDouble():
		r.note("column %s is text, since it is a key and a double would make 1.1 equal to 1.10; --schema can give it another type", f.Path)
	case e.stated != nil:
		f = column.NewField(arrow.Field{Name: e.name, Type: e.stated, Nullable: true}, parent, false)
		f.First = e.first
	case e.ruledOut != allRuledOut:
		f.Type = e.getFirstCandidate()
	case e.hasOutlier():
		r.note("column %s is text because of %.60q at %s:%d", f.Path, e.culprit.Value, e.culprit.File, e.culprit.Line)
	}
	return f
}

func (e *Evidence) getFirstCandidate() arrow.DataType {
	return candidates[bits.TrailingZeros8(^e.ruledOut)]
}

// infersDouble reports whether the column would be a double although not every source declares a floating-point type.
func (e *Evidence) infersDouble() bool {
	if e.stated != nil {
		return e.statedInteger && e.stated.ID() == arrow.FLOAT64
	}
	return e.ruledOut != allRuledOut && e.getFirstCandidate().ID() == arrow.FLOAT64
}

// createNested returns nil if there is no plain value anywhere within.
func (r *resolver) createNested(f column.Field, e *Evidence) *column.Field {
	if e.shapes == objects {
		f.Type = arrow.StructOf()
		if filled := r.extend(&f, e); len(filled.Children) > 0 {
			return filled
		}
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	if element := r.create(e.elements(), f.Path); element != nil {
		f.Type = arrow.ListOf(element.Type)
		return f.With([]*column.Field{element})
	}
	return nil
}

func (r *resolver) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}
