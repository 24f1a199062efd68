package decode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

// widened returns the table's columns, each as far up its ladder of types as the files need.
func (r *run) widened(files []*file) *column.Field {
	if r.target.Widen == nil {
		return r.fixed
	}
	rungs := map[string]int{}
	for _, f := range files {
		for path, rung := range f.rungs {
			if f.err == nil {
				rungs[path] = max(rungs[path], rung)
			}
		}
	}
	columns := slices.Clone(r.fixed.Children)
	for i, f := range columns {
		pinned := slices.ContainsFunc(fieldsOf(r.target.Pinned), func(pin arrow.Field) bool { return column.Key(pin.Name) == column.Key(f.Name) })
		if !pinned {
			columns[i] = r.climb(f, "", rungs)
		}
	}
	return r.fixed.With(columns)
}

func (r *run) climb(f *column.Field, parent string, rungs map[string]int) *column.Field {
	ladder, rung := r.target.Widen(f.Path, f.Type), rungs[f.Path]
	var wider *column.Field
	if rung > 0 {
		field := f.Field
		field.Type = ladder[rung-1]
		wider = column.NewField(field, parent, f.Declared)
		wider.InTable, wider.Fallback = f.InTable, f.Fallback
	} else {
		children := slices.Clone(f.Children)
		for i, child := range children {
			children[i] = r.climb(child, f.Path, rungs)
		}
		wider = f.With(children)
	}
	if rung < len(ladder) {
		wider.NextRung = rung + 1
	}
	return wider
}

// noteOutgrown records the columns that the chunk's values did not fit.
func (w *worker) noteOutgrown() {
	if w.target.Widen == nil {
		return
	}
	w.builders.Walk(func(b *column.Builder) {
		if !b.Outgrown {
			return
		}
		if w.in.rungs == nil {
			w.in.rungs = map[string]int{}
		}
		w.in.rungs[b.Path], b.Outgrown = b.NextRung, false
	})
}
