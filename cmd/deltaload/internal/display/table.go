package display

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A long table is written in stretches, so that memory stays flat. Columns only ever widen.
const rowsPerStretch = 2000

// Table writes aligned columns.
type Table struct {
	out     *bufio.Writer
	numeric map[int]bool
	widths  []int
	pending [][]string
}

// NewTable starts a table. A heading that ends in ">" aligns its column to the right.
func NewTable(w io.Writer, headings ...string) *Table {
	t := &Table{out: bufio.NewWriterSize(w, 64<<10), numeric: map[int]bool{}}
	for i := range headings {
		headings[i], t.numeric[i] = strings.CutSuffix(headings[i], ">")
	}
	if len(headings) > 0 {
		t.Row(headings...)
	}
	return t
}

// Row adds a row, and takes the slice over.
func (t *Table) Row(cells ...string) {
	for i := range cells {
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		cells[i] = Safe(cells[i])
		t.widths[i] = max(t.widths[i], columnsOf(cells[i]))
	}
	if t.pending = append(t.pending, cells); len(t.pending) == rowsPerStretch {
		_ = t.Flush() // the writer keeps its error for the last Flush
	}
}

// Flush writes the rows so far.
func (t *Table) Flush() error {
	for _, cells := range t.pending {
		owed := 0 // spaces, written only if something follows
		for i, cell := range cells {
			padding := t.widths[i] - columnsOf(cell)
			if t.numeric[i] {
				owed, padding = owed+padding, 0
			}
			if cell != "" {
				_, _ = t.out.WriteString(strings.Repeat(" ", owed))
				_, _ = t.out.WriteString(cell)
				owed = 0
			}
			owed += padding + 2
		}
		_ = t.out.WriteByte('\n')
	}
	t.pending = t.pending[:0]
	return t.out.Flush()
}

func columnsOf(text string) (columns int) {
	for _, r := range text {
		if r < utf8.RuneSelf {
			columns++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			columns++
		}
	}
	return columns
}

// List writes records as a table, or as JSON Lines.
type List struct {
	table   *Table
	encoder *json.Encoder // nil for a table
	added   bool
}

// NewList starts a list. The headings are those of NewTable.
func NewList(w io.Writer, asJSON bool, headings ...string) *List {
	if !asJSON {
		return &List{table: NewTable(w, headings...)}
	}
	table := NewTable(w)
	return &List{table: table, encoder: newEncoder(table.out)}
}

// Add writes a record, or the cells that stand for it.
func (l *List) Add(record any, cells func() []string) error {
	if l.added = true; l.encoder != nil {
		return l.encoder.Encode(record)
	}
	l.table.Row(cells()...)
	return nil
}

// Close ends the list, and passes on the error that cut it short, if any.
func (l *List) Close(cause error) error {
	if cause != nil && !l.added {
		return cause
	}
	return cmp.Or(cause, l.table.Flush())
}
