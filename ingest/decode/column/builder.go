package column

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
)

// Rules are how one goroutine reads the values of its current file.
type Rules struct {
	Zone       *time.Location // nil is UTC
	DateLayout *scalar.Layout
	TimeLayout *scalar.Layout
	// OddLayout says that a layout gives a usual spelling another meaning.
	OddLayout bool
	// Nulls stand for null in unquoted CSV fields of any type.
	Nulls []string
	// Mark is the decimal mark if the user stated it, and Order the order of day and month.
	Mark, Order scalar.Clue
	// CommaDecimals says that the file is CSV that commas do not separate.
	CommaDecimals bool
	// Borrowing lets an empty builder share the memory of the array that it is given, until it is emptied again.
	Borrowing bool
	// At is the offset of the current record, for Habit.
	At int

	number scalar.Number
}

// Habit is how a file spells a column's numbers or dates where there are two ways.
type Habit struct {
	// Guess is the way taken for values that read both ways. Firm says that it is settled.
	Guess scalar.Clue
	Firm  bool
	// Clues is what the values have shown.
	Clues scalar.Clue
	// Deferred says that a value was left out because it fits only the other way.
	Deferred bool
	// Doubt is the first value that reads both ways, and DoubtAt its record's offset.
	Doubt   string
	DoubtAt int
}

// Builder gathers the values of one field.
type Builder struct {
	*Field
	Children []*Builder
	Habit    Habit
	// Touched is set when a JSON record names the field.
	Touched bool
	// Named is for the caller, to keep that fact for longer.
	Named bool
	// Default is the text to take when a record lacks the field, or nil. SetDefault sets it.
	Default []byte
	// InPath is set if the file's path gives the field's value, which may be null.
	InPath bool
	// Optional makes the builder remember the records that lack the field. They may lack it even if it is NOT NULL.
	Optional bool
	// Outgrown is set when a value needs the field's next rung.
	Outgrown bool

	kind    arrow.Type
	rules   *Rules
	n       int
	words   []int64 // every fixed-width value, and two for a decimal
	offsets []int32
	text    []byte
	nulls   []int32 // the rows that are null, rising

	absent []int32 // the rows that lack an Optional field, rising

	own *buffers // stand aside while the builder borrows

	defaultWords []int64 // Default, once it has been read
	plainText    bool    // a string with no rule to check
	zoneless     bool
	calendar     scalar.Calendar
	clock        scalar.Clock
	keys         keyCache
	validity     []byte
	narrowed     []byte
}

// NewBuilder returns builders for a field and everything within it.
func NewBuilder(f *Field, rules *Rules) *Builder {
	b := &Builder{Field: f, kind: f.Type.ID(), rules: rules}
	switch b.kind {
	case arrow.STRING, arrow.BINARY, arrow.LIST, arrow.MAP:
		b.offsets = []int32{0}
	case arrow.TIMESTAMP:
		t, ok := f.Type.(*arrow.TimestampType)
		b.zoneless = ok && t.TimeZone == ""
	}
	b.plainText = b.kind == arrow.STRING && !f.Blank && !f.NonEmpty && f.maxChars == 0
	for _, child := range f.Children {
		b.Children = append(b.Children, NewBuilder(child, rules))
	}
	return b
}

// Adopt starts on a file.
func (b *Builder) Adopt(h Habit) { b.Habit, b.calendar = h, scalar.Calendar{} }

// Len is the number of values.
func (b *Builder) Len() int { return b.n }

// Walk visits the builder and all within it.
func (b *Builder) Walk(visit func(*Builder)) {
	visit(b)
	for _, child := range b.Children {
		child.Walk(visit)
	}
}

// Size is roughly the bytes in use.
func (b *Builder) Size() (size int) {
	b.Walk(func(b *Builder) { size += 8*len(b.words) + 4*len(b.offsets) + len(b.text) + 4*len(b.nulls) })
	return size
}

// EndRows counts rows that were appended to each child of a struct.
func (b *Builder) EndRows(rows int) { b.n += rows }

func (b *Builder) appendWord(w int64) {
	b.words = append(b.words, w)
	b.n++
}

func (b *Builder) endText() {
	b.offsets = append(b.offsets, int32(len(b.text)))
	b.n++
}

// AppendNull appends a null or, to a field that cannot be null, a filler for a
// row that is going to be dropped or whose parent is null.
func (b *Builder) AppendNull() {
	if b.Nullable {
		b.nulls = append(b.nulls, int32(b.n))
	}
	b.n++
	switch {
	case b.offsets != nil:
		b.offsets = append(b.offsets, b.offsets[len(b.offsets)-1])
	case b.kind == arrow.STRUCT:
		for _, child := range b.Children {
			child.AppendNull()
		}
	case b.kind == arrow.DECIMAL128:
		b.words = append(b.words, 0, 0)
	default:
		b.words = append(b.words, 0)
	}
}

func (b *Builder) null() Misfit {
	if !b.Nullable {
		return Missing
	}
	b.AppendNull()
	return Fits
}

// SetDefault sets Default.
func (b *Builder) SetDefault(text []byte) { b.Default, b.defaultWords = text, b.defaultWords[:0] }

// AppendAbsent appends the value for a record that lacks the field.
func (b *Builder) AppendAbsent() Misfit {
	if len(b.defaultWords) > 0 {
		b.words = append(b.words, b.defaultWords...)
		b.n++
		return Fits
	}
	if b.Default != nil {
		words, nulls := len(b.words), len(b.nulls)
		misfit := b.Append(b.Default, Quoted)
		if len(b.nulls) == nulls && !b.Habit.Deferred {
			b.defaultWords = append(b.defaultWords, b.words[words:]...)
		}
		return misfit
	}
	isAbsent := b.Optional && !b.InPath
	if isAbsent {
		b.absent = append(b.absent, int32(b.n))
	}
	if b.Fallback == nil || b.Fallback.IsNull(0) {
		if !isAbsent || b.Nullable {
			return b.null()
		}
		b.nulls = append(b.nulls, int32(b.n))
		b.AppendNull()
		return Fits
	}
	if text, ok := b.Fallback.(*array.String); ok {
		return b.appendString([]byte(text.Value(0)), Quoted)
	}
	if n := b.n; !b.AppendArray(b.Fallback, 0, 1) {
		b.Truncate(n)
		return notType
	}
	return Fits
}

// Outgrows reports whether a wider type is to be tried for a misfit, and notes it if so.
func (b *Builder) Outgrows(why Misfit) bool {
	outgrows := b.NextRung > 0 && why >= notType && why != skippedTime
	b.Outgrown = b.Outgrown || outgrows
	return outgrows
}

func (b *Builder) wordsPerValue() int {
	switch {
	case b.offsets != nil || b.kind == arrow.STRUCT:
		return 0
	case b.kind == arrow.DECIMAL128:
		return 2
	}
	return 1
}

// Truncate keeps the first n values, and drops any unfinished one.
func (b *Builder) Truncate(n int) {
	if n == 0 && b.own != nil {
		b.words, b.text, b.own = b.own.words, b.own.text, nil
	}
	b.n, b.words = n, b.words[:n*b.wordsPerValue()]
	b.nulls, b.absent = truncateRowList(b.nulls, n), truncateRowList(b.absent, n)
	if b.offsets != nil {
		b.offsets = b.offsets[:n+1]
		if n = int(b.offsets[n]); b.Children == nil {
			b.text = b.text[:n]
		}
	}
	for _, child := range b.Children {
		child.Truncate(n)
	}
}

// Drop removes the given rows, which rise.
func (b *Builder) Drop(rows []int) {
	if len(rows) == 0 {
		return
	}
	var inner []int
	width, to := b.wordsPerValue(), rows[0]
	var removed int32
	for i, row := range rows {
		end := b.n
		if i+1 < len(rows) {
			end = rows[i+1]
		}
		copy(b.words[to*width:], b.words[(row+1)*width:end*width])
		if b.offsets != nil {
			start, next := b.offsets[to]+removed, b.offsets[row+1]
			if b.Children == nil {
				copy(b.text[b.offsets[to]:], b.text[next:b.offsets[end]])
			}
			for element := start; b.Children != nil && element < next; element++ {
				inner = append(inner, int(element))
			}
			removed += next - start
			for j, offset := range b.offsets[row+2 : end+1] {
				b.offsets[to+1+j] = offset - removed
			}
		}
		to += end - row - 1
	}
	b.nulls, b.absent = dropFromRowList(b.nulls, rows), dropFromRowList(b.absent, rows)
	if b.kind == arrow.STRUCT {
		inner = rows
	}
	for _, child := range b.Children {
		child.Drop(inner)
	}
	b.Truncate(to)
}

// truncateRowList removes the rows from n on from a rising list.
func truncateRowList(list []int32, n int) []int32 {
	if n == 0 {
		return list[:0]
	}
	for len(list) > 0 && int(list[len(list)-1]) >= n {
		list = list[:len(list)-1]
	}
	return list
}

// dropFromRowList removes the dropped rows from a rising list, and renumbers the others.
func dropFromRowList(list []int32, dropped []int) []int32 {
	kept, passed := list[:0], 0
	for _, row := range list {
		for passed < len(dropped) && dropped[passed] < int(row) {
			passed++
		}
		if passed == len(dropped) || dropped[passed] != int(row) {
			kept = append(kept, row-int32(passed))
		}
	}
	return kept
}
