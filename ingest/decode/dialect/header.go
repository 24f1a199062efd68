package dialect

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// row is a record of the head that is not blank.
type row struct {
	text     []byte
	start    int
	cells    [][]byte
	filled   int
	afterGap bool // follows a blank line
	spaced   bool // has a space after each delimiter
	tight    bool // has an unquoted value straight after a delimiter
	torn     bool // has text after a closing quote
	unclosed bool
	// spacedQuote says that a space comes between a delimiter and a quote.
	spacedQuote bool
	// ruleEnd is the end of a line of dashes straight below, or 0.
	ruleEnd int
}

func (r *row) unclear(cause, remedy string) *Unclear {
	return &Unclear{At: r.start, Value: string(r.text[:min(len(r.text), 200)]), Cause: cause, Remedy: remedy}
}

func (r *row) typed() (cells int) {
	for _, cell := range r.cells {
		if scalar.LooksTyped(cell) {
			cells++
		}
	}
	return cells
}

func isWord(cell []byte) bool {
	return bytes.ContainsFunc(cell, unicode.IsLetter) && column.ShowsType(cell, column.Bare) && !scalar.LooksTyped(cell)
}

// isNames reports whether the filled cells are all different, and none is a number or a date.
func (r *row) isNames() bool {
	if slices.ContainsFunc(r.cells, scalar.LooksTyped) {
		return false
	}
	names := map[string]bool{"": true}
	for _, cell := range r.cells {
		names[string(cell)] = true
	}
	return len(names) == r.filled+1
}

func (r *row) isOneColumn() bool { return len(r.cells) == 1 || r.torn }

func (r *row) isPhrase() bool { return bytes.ContainsAny(r.cells[0], " :") }

func (r *row) isRemark() bool {
	return bytes.HasPrefix(r.text, []byte("# ")) || bytes.HasPrefix(r.text, []byte("##"))
}

// isRule recognises the dashes that database shells print below a header.
func (r *row) isRule(delimiter byte) bool {
	return len(bytes.TrimLeft(r.text, "-=+: "+string(delimiter))) == 0 && (bytes.Contains(r.text, []byte("---")) || bytes.Contains(r.text, []byte("===")))
}

func (r *row) isSingleQuoted() bool {
	return !slices.ContainsFunc(r.cells, func(cell []byte) bool { return len(cell) < 2 || cell[0] != '\'' || cell[len(cell)-1] != '\'' })
}

func (r *row) emptyFrom(column int) bool {
	return !slices.ContainsFunc(r.cells[column:], func(cell []byte) bool { return len(cell) > 0 })
}

// known counts the cells that name columns of the table, if they are at least half of what could.
func (r *row) known(table *column.Field) (cells int) {
	for _, cell := range r.cells {
		if len(table.Children) > 0 && len(cell) > 0 && len(cell) <= scan.MaxName && table.Find(string(cell)) >= 0 {
			cells++
		}
	}
	if 2*cells < min(r.filled, len(table.Children)) {
		return 0
	}
	return cells
}

func (r *row) endsEmpty() bool { return len(r.cells) > 1 && len(r.cells[len(r.cells)-1]) == 0 }

// reading is the head as one delimiter splits it.
type reading struct {
	syntax scan.Syntax
	rows   []row
	header int
	// doubt is a later row that may be the header instead, or 0.
	doubt int
}

// width is the number of fields in a record, allowing for delimiters at the
// end of the header alone, or of the other records alone.
func (r *reading) width() int {
	if len(r.rows) == 0 {
		return 0
	}
	header, data := &r.rows[r.header], r.rows[r.header+1:]
	n := len(header.cells)
	if len(data) == 0 {
		return n
	}
	width := len(data[0].cells)
	differs := func(r row) bool { return len(r.cells) != width || width > n && !r.emptyFrom(n) }
	if slices.ContainsFunc(data, differs) || width < n && !header.emptyFrom(width) {
		return n
	}
	return width
}

// agreement is the share of the rows below the header that are as wide as they should be.
func (r *reading) agreement() float64 {
	data, width, agree := r.rows[r.header+1:], r.width(), 0
	for _, row := range data {
		if len(row.cells) == width && !row.torn {
			agree++
		}
	}
	if len(data) == 0 {
		return 1
	}
	return float64(agree) / float64(len(data))
}

// score ranks readings, by its first element that differs.
func (r *reading) score(hints Hints) []int {
	if len(r.rows) == 0 { // nothing but this delimiter
		return []int{scan.MaxColumns + 1}
	}
	header, delimiter := &r.rows[r.header], r.syntax.Delimiter
	known := header.known(hints.Known)
	if hints.NoHeader {
		known = 0
	}
	if header.isOneColumn() {
		// One column: a later comma is then an error, unless the extension says otherwise.
		return []int{known, rank(r.doubt > 0), 0, rank(delimiter == hints.Likely), rank(delimiter == ',')}
	}
	agreement := int(100 * r.agreement())
	if r.doubt > 0 {
		agreement = 0
	}
	// A mark that has a space after it in the header alone is punctuation.
	punctuation := header.spaced && r.header+1 < len(r.rows) && r.rows[r.header+1].tight
	return []int{known, 2 + agreement, -r.header, rank(delimiter == hints.Likely), rank(delimiter == '\t'), rank(!punctuation)}
}

// tieBreak ranks readings of one score. It parses every cell, and so is left until it is needed.
func (r *reading) tieBreak() []int {
	if len(r.rows) == 0 || r.rows[r.header].isOneColumn() {
		return nil
	}
	typed, width := 0, r.width()
	for _, row := range r.rows[r.header+1:] {
		if len(row.cells) == width {
			typed += row.typed()
		}
	}
	return []int{typed, len(r.rows[r.header].cells)}
}

func rank(preferred bool) int {
	if preferred {
		return 1
	}
	return 0
}

func (r *reading) check(hints Hints, hasOnlyWords bool) *Unclear {
	h := &r.rows[r.header]
	switch {
	case bytes.IndexByte(h.text, 0) >= 0:
		return h.unclear("has NUL bytes, so it is not UTF-8 text", "name the file's encoding with --encoding, such as utf-16le")
	case len(h.cells) > scan.MaxColumns:
		return h.unclear(fmt.Sprintf("has more than %d columns", scan.MaxColumns), "split the file, or check --delimiter")
	case hints.NoHeader:
	case h.unclosed:
		return h.unclear("has a quote that is never closed", "send the whole file, or load with --quote none")
	case slices.ContainsFunc(h.cells, func(name []byte) bool { return len(name) > scan.MaxName }):
		return h.unclear(fmt.Sprintf("has a name of more than %d bytes", scan.MaxName), "check --delimiter, or load with --no-header")
	case r.doubt > 0:
		return r.rows[r.doubt].unclear("may be the header, below lines that are not data, or may be data",
			"give the number of lines above the header with --skip-lines, the separator with --delimiter, or the columns with --schema")
	case h.known(hints.Known) > 0:
	case !hasOnlyWords && r.headerIsData():
		return h.unclear("looks like data rather than a header", "load with --no-header, or name its columns in --schema if it is one")
	case !hints.NoTitles && !hints.AnyValues && r.hasSecondHeader():
		return r.rows[r.header+1].unclear("has words above columns of numbers or dates, so it may be the header, a line of units or data",
			"if it is the header, load with --skip-lines; if not, give the columns' types in --schema, and leave it out with --on-error skip-row")
	}
	return nil
}

// headerIsData spares the years or dates that head the later columns of a wide table.
func (r *reading) headerIsData() bool {
	h := &r.rows[r.header]
	if scalar.LooksTyped(h.cells[0]) {
		return !r.countsColumns()
	}
	if r.countsColumns() {
		return false
	}
	data := r.rows[r.header+1:]
	for i, cell := range h.cells {
		kind := kindOf(cell)
		sameKind := func(r row) bool { return i < len(r.cells) && kindOf(r.cells[i]) == kind }
		switch {
		case kind == word:
		case len(data) == 0:
			if kind == number || kind == address {
				return true
			}
		case kind == year:
			if !slices.ContainsFunc(data, func(r row) bool { return !sameKind(r) }) {
				return true
			}
		case sameKind(data[0]) || kind == number && i < len(data[0].cells) && kindOf(data[0].cells[i]) == year:
			return true
		}
	}
	return false
}

// The kinds of cell that tell data from names.
const (
	word = iota
	year
	number
	address
	otherValue
)

func kindOf(cell []byte) int {
	var n scalar.Number
	switch at := bytes.IndexByte(cell, '@'); {
	case at > 0 && bytes.IndexByte(cell[at:], '.') > 1 && bytes.IndexByte(cell, ' ') < 0:
		return address
	case !scalar.LooksTyped(cell):
		return word
	case !n.Parse(cell, scalar.Ways, scalar.Point):
		return otherValue
	case n.Whole && len(cell) == 4 && string(cell) >= "1800" && string(cell) < "2200":
		return year
	}
	return number
}

// countsColumns reports whether the header is 0,1,2 and so on, as data frames without names have.
func (r *reading) countsColumns() bool {
	cells := r.rows[r.header].cells
	if len(cells[0]) == 0 {
		cells = cells[1:]
	}
	for i, cell := range cells {
		if string(cell) != fmt.Sprint(i) {
			return false
		}
	}
	return len(cells) > 3
}

func (r *reading) dialect(hints Hints) *Dialect {
	h := &r.rows[r.header]
	d := &Dialect{Syntax: r.syntax, Width: r.width(), HeaderAt: h.start, Start: h.start, Titles: r.header}
	d.Spaced = d.Spaced || h.spaced && h.filled > 1 && !slices.ContainsFunc(r.rows[r.header:], func(r row) bool { return r.tight })
	if data := r.rows[r.header+1:]; slices.ContainsFunc(data, func(r row) bool { return r.spacedQuote }) {
		d.Spaced = d.Spaced || !slices.ContainsFunc(data, func(r row) bool { return !r.spaced })
	}
	if hints.NoHeader {
		d.Width, d.Names = len(h.cells), make([]string, len(h.cells))
		return d
	}
	d.Header, d.Start = string(h.text), max(h.start+len(h.text), h.ruleEnd)
	d.Ruled = h.ruleEnd > 0
	d.Names = make([]string, min(len(h.cells), d.Width))
	for i := range d.Names {
		d.Names[i] = string(h.cells[i])
	}
	return d
}

// hasOnlyWords reports whether no cell of a reading's header could be a value, so that headerIsData is false.
func (s *Sniffer) hasOnlyWords(r *reading) bool {
	header := &r.rows[r.header]
	if r.syntax == s.wordSyntax && bytes.Equal(header.text, s.wordHeader) {
		return true
	}
	isValue := func(cell []byte) bool { return kindOf(cell) != word }
	if scalar.LooksTyped(header.cells[0]) || slices.ContainsFunc(header.cells, isValue) {
		return false
	}
	s.wordHeader, s.wordSyntax = append(s.wordHeader[:0], header.text...), r.syntax
	return true
}
