package decode

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
)

// orderKey is the field metadata that remembers a column's order of day and month.
const orderKey = "deltaload.dateOrder"

var orderNames = [...]string{scalar.DayFirst: "day-first", scalar.MonthFirst: "month-first", scalar.Ways: "mixed"}

// habit is how one file spells one column's decimal mark, or its order of day
// and month. Values that read both ways are read by a guess, which is checked
// against the clues once the whole file has been seen.
type habit struct {
	column.Habit
	field *column.Field
	line  int64 // of the doubt
	// corrected says that the guess has cut a pass short, which it may do once.
	corrected bool
}

func isMoment(f *column.Field) bool {
	return f.Type.ID() == arrow.DATE32 || f.Type.ID() == arrow.TIMESTAMP
}

func rememberedOrder(f *column.Field) scalar.Clue {
	name, _ := f.Metadata.GetValue(orderKey)
	return scalar.Clue(max(slices.Index(orderNames[:], name), 0))
}

func isOneWay(c scalar.Clue) bool { return c == scalar.Point || c == scalar.Comma }

// guess returns the habit with which a pass starts on a column of a file.
func (r *run) guess(in *reading, f *column.Field) column.Habit {
	if h := in.habits[f.Path]; h != nil && isMoment(h.field) == isMoment(f) {
		return column.Habit{Guess: h.Guess, Firm: h.Firm}
	}
	way := in.usualMark()
	if isMoment(f) {
		way = rememberedOrder(f) | r.orders[f.Path]
	}
	if !isOneWay(way) {
		way = scalar.DayFirst
	}
	return column.Habit{Guess: way}
}

func (in *reading) usualMark() scalar.Clue {
	if in.delimiter == ';' {
		return scalar.Comma
	}
	return scalar.Point
}

// forgetPlainHabits drops what the review would not change, once a file has been
// read. For thousands of wide files, the habits would take more memory than all else.
func (in *reading) forgetPlainHabits() {
	var kept map[string]*habit
	for path, h := range in.habits {
		settled := h.Clues&scalar.Doubts == 0 || h.Clues&scalar.Ways == h.Guess && in.From == 0
		if settled && !isMoment(h.field) && h.Guess == in.usualMark() && !h.Firm && !h.Deferred && !h.corrected {
			in.marks |= h.Clues & scalar.Ways
			continue
		}
		if kept == nil {
			kept = map[string]*habit{}
		}
		kept[path] = h
	}
	in.habits = kept
}

// noteHabit adds what a builder has seen of a file, and reports whether values have been misread.
func (f *file) noteHabit(b *column.Builder, lineOf func(int) int64) (misread bool) {
	h := f.habits[b.Path]
	if h == nil {
		if f.habits == nil {
			f.habits = map[string]*habit{}
		}
		h = &habit{}
		f.habits[b.Path] = h
	}
	h.field, h.Guess, h.Clues, h.Deferred = b.Field, b.Habit.Guess, h.Clues|b.Habit.Clues, h.Deferred || b.Habit.Deferred
	if b.Habit.Doubt != "" {
		if line := lineOf(b.Habit.DoubtAt); h.Doubt == "" || line < h.line {
			h.Doubt, h.line = b.Habit.Doubt, line
		}
		b.Habit.Doubt = ""
	}
	misread = !h.corrected && h.Clues&scalar.Doubts != 0 && h.Clues&scalar.Ways == scalar.Ways&^h.Guess
	h.corrected = h.corrected || misread
	return misread
}

// reviewHabits corrects the guesses, and reports whether a wrong one mattered.
// If the clues are complete, it rejects the files that they do not settle.
func (r *run) reviewHabits(complete bool) (misread bool) {
	r.orders = map[string]scalar.Clue{}
	for _, f := range r.files {
		for path, h := range f.habits {
			if f.err == nil && isMoment(h.field) {
				r.orders[path] |= h.Clues & scalar.Ways
			}
		}
	}
	for _, f := range r.files {
		if f.err != nil {
			continue
		}
		if f.needsRehearsal() {
			f.rehearsed, misread = true, true
			r.lessons++
			continue
		}
		var open *habit
		wrong := false
		for _, h := range f.habits {
			if h.Clues&scalar.Doubts == 0 {
				continue
			}
			if way := r.decide(f, h); isOneWay(way) {
				wrong = wrong || way != h.Guess || h.Deferred
				h.Guess, h.Firm = way, complete
			} else if open == nil || cmp.Or(cmp.Compare(h.line, open.line), cmp.Compare(h.field.Path, open.field.Path)) < 0 {
				open = h
			}
		}
		if open != nil && complete {
			f.reject(open.rejection())
		} else if wrong {
			misread = true
			r.lessons++
		}
	}
	for _, f := range r.files {
		for _, h := range f.habits {
			h.Habit = column.Habit{Guess: h.Guess, Firm: h.Firm}
		}
	}
	return misread
}

// decide goes by the column's own values, and then by the nearest other evidence.
func (r *run) decide(f *file, h *habit) scalar.Clue {
	if own := h.Clues & scalar.Ways; own != 0 {
		return own
	}
	if isMoment(h.field) {
		return rememberedOrder(h.field) | r.orders[h.field.Path]
	}
	others := f.last.marks
	for _, other := range f.habits {
		if !isMoment(other.field) {
			others |= other.Clues & scalar.Ways
		}
	}
	integer := arrow.IsInteger(h.field.Type.ID()) && !h.field.Inferred
	thousands := others == scalar.Comma && h.Clues&scalar.PointDoubt != 0 || others == scalar.Point && h.Clues&scalar.Doubt != 0
	switch {
	case thousands && !integer:
		return 0 // files do mix marks, as with coordinates beside prices, and the error would be thousandfold
	case others == 0 && h.Clues&scalar.Doubt == 0 && f.last.delimiter != ';' && !integer:
		return scalar.Point
	}
	return others
}

func (h *habit) rejection() Rejection {
	r := Rejection{
		Line: h.line, Column: h.field.Path, Value: h.Doubt,
		Cause: "may have a decimal mark or a thousands separator", Remedy: "say which mark is decimal with --decimal-mark point or comma",
	}
	if isMoment(h.field) {
		r.Cause, r.Remedy = "may have the day or the month first", "say which with --date-format, such as %d/%m/%Y or %m/%d/%Y"
	}
	return r
}

// rememberOrders returns f with the orders that the files showed in its metadata.
func (r *run) rememberOrders(f *column.Field) *column.Field {
	if len(r.orders) == 0 {
		return f
	}
	if len(f.Children) > 0 {
		children := slices.Clone(f.Children)
		for i, child := range children {
			if f.Type.ID() == arrow.STRUCT || len(child.Children) > 0 { // only a struct's fields have metadata in the log
				children[i] = r.rememberOrders(child)
			}
		}
		return f.With(children)
	}
	order := rememberedOrder(f) | r.orders[f.Path]
	if order == rememberedOrder(f) || !isMoment(f) {
		return f
	}
	metadata, marked := f.Metadata.ToMap(), *f
	metadata[orderKey] = orderNames[order]
	marked.Metadata = arrow.MetadataFrom(metadata)
	return &marked
}
