package dialect

import (
	"bytes"
	"slices"

	"github.com/deltaload/deltaload/ingest/decode/scalar"
)

// maxTitleRows is how far down a blank line can still set off a title as wide as the table.
const maxTitleRows = 10

// findHeader passes over title lines, where the evidence shows them to be that.
func (r *reading) findHeader(hints Hints) *reading {
	if hints.NoHeader || hints.NoTitles || len(r.rows) < 2 {
		return r
	}
	best, most := 0, 0
	for i := range r.rows {
		if known := r.rows[i].known(hints.Known); known > most {
			best, most = i, known
		}
		// A later and wider header, as in joined files, makes no title of this one and its rows.
		if most > 1 || most == 1 && i == best+1 && r.rows[i].typed() > 0 {
			break
		}
	}
	if most > 0 && best == 0 {
		return r
	}
	named := most > 1 || most == 1 && len(hints.Known.Children) == 1
	if !named {
		if row, sure := r.firstOverValues(); sure {
			r.header = row
			return r
		} else if r.doubt = row; row > 0 {
			return r
		}
		best = r.firstFullRow()
	}
	switch {
	case best == 0:
	case r.areTitles(best, named):
		r.header = best
	case named || r.rows[0].filled == 1:
		r.doubt = best
	}
	return r
}

// firstOverValues returns the row of names that heads a column of numbers or
// dates, if the rows above it are narrower or a blank line sets them off. Otherwise 0.
// One such column is not sure proof if a row above could be the header.
func (r *reading) firstOverValues() (header int, sure bool) {
	var begun []bool // the columns in which a row above has a cell
	widest := 0
	for i, row := range r.rows[:len(r.rows)-1] {
		if row.isRemark() {
			continue
		}
		begun = append(begun, make([]bool, max(len(row.cells)-len(begun), 0))...)
		next := &r.rows[i+1]
		// A comma with a space after it, where the others have none, is a title's punctuation.
		setOff := i <= maxTitleRows && row.afterGap && !next.afterGap || i == 1 && r.rows[0].spaced && row.tight
		lone := len(row.cells) == 1 && i == 1 && setOff && r.rows[0].isPhrase()
		full := (row.filled > 1 || lone) && len(next.cells) == len(row.cells) && row.filled >= min(len(row.cells)-1, next.filled)
		if i > 0 && full && (row.filled > widest || setOff) && row.isNames() {
			columns, ownColumn := 0, false
			for column := range row.cells {
				// A single value may be chance.
				values := r.valuesBelow(i, column)
				columns, ownColumn = columns+min(values, 1), ownColumn || (!begun[column] || setOff) && values >= min(max(widest, 1), 2)
			}
			if ownColumn {
				return i, columns > 1 || widest < 2 || 2*widest <= row.filled || row.afterGap && (widest < row.filled || len(r.rows[0].cells) != len(row.cells))
			}
		}
		if row.filled > 1 && scalar.LooksTyped(row.cells[0]) {
			break // data
		}
		for column, cell := range row.cells {
			begun[column] = begun[column] || len(cell) > 0
		}
		widest = max(widest, row.filled)
	}
	return 0, false
}

// valuesBelow counts the numbers and dates below a word. It is 0 if there is other text among them.
func (r *reading) valuesBelow(header, column int) (values int) {
	if !isWord(r.rows[header].cells[column]) {
		return 0
	}
	for _, row := range r.rows[header+1:] {
		switch {
		case column >= len(row.cells) || scalar.IsNull(row.cells[column]):
		case scalar.LooksTyped(row.cells[column]):
			values++
		default:
			return 0
		}
	}
	return values
}

// hasSecondHeader reports whether the row below the header would turn several columns of values into text.
func (r *reading) hasSecondHeader() bool {
	if len(r.rows) < r.header+4 {
		return false
	}
	second, columns := &r.rows[r.header+1], 0
	if second.filled < len(second.cells) || !second.isNames() || bytes.Equal(second.text, r.rows[r.header].text) {
		return false
	}
	for column := range second.cells {
		columns += min(r.valuesBelow(r.header+1, column), 1)
	}
	return columns > 1
}

// firstFullRow returns the first row that has the usual width and looks like a
// header, if the rows above it do not belong to the same table. Otherwise 0.
func (r *reading) firstFullRow() int {
	counts, usual := map[int]int{}, 0
	for i, row := range r.rows {
		n := len(row.cells)
		if counts[n]++; counts[n] >= counts[usual] || i > 0 && row.afterGap && n > usual && counts[usual] == i && row.typed() == 0 {
			usual = n
		}
		if row.afterGap && n == usual && counts[n] == 1 {
			counts[n] += i / 2 // a block of settings above a short table must not outvote it
		}
	}
	for i, row := range r.rows {
		// Spreadsheets pad titles with delimiters. An unnamed first column is no such thing.
		// A row of names for groups of columns counts as a title too.
		padded := row.endsEmpty() && len(row.cells[0]) > 0 &&
			(row.filled == 1 && (usual > 2 || row.isPhrase() && r.rows[min(i+1, len(r.rows)-1)].isNames()) || 2*row.filled <= usual+1 && r.gapWithin(i))
		groups := usual > 2 && 2*row.filled <= usual && i+1 < len(r.rows) && r.rows[i+1].filled == usual
		if len(row.cells) != usual || padded || groups {
			continue
		}
		if usual == 1 || row.typed() > 0 && (!row.afterGap || scalar.LooksTyped(row.cells[0])) || 2*row.filled <= usual {
			return 0
		}
		return i
	}
	return 0
}

// gapWithin reports whether the rows from i on are partly empty up to a blank line.
func (r *reading) gapWithin(i int) bool {
	for _, row := range r.rows[i+1:] {
		if row.afterGap || !row.endsEmpty() {
			return row.afterGap
		}
	}
	return false
}

// areTitles reports whether the rows above the given one are surely not data.
func (r *reading) areTitles(header int, named bool) bool {
	h, widest := &r.rows[header], 0
	for _, row := range r.rows[:header] {
		if !row.isRemark() {
			widest = max(widest, row.filled)
		}
	}
	switch {
	case named:
		return h.afterGap || widest < h.filled
	case widest == 0 && len(r.rows[header-1].cells) == len(h.cells):
		return false // the last remark may be the header
	case h.afterGap:
		return widest < h.filled || len(r.rows[0].cells) != len(h.cells)
	case widest > 1 && 2*widest > h.filled:
		return false
	}
	for column := range h.cells {
		if r.valuesBelow(header, column) > 0 {
			return true
		}
	}
	return widest <= 1 && r.headsText(header)
}

// headsText tells a titled table of text from one column that has the delimiter in its values.
func (r *reading) headsText(header int) bool {
	h, data := &r.rows[header], r.rows[header+1:]
	if len(data) == 0 || !h.isNames() || h.spaced || slices.ContainsFunc(data, func(r row) bool { return len(r.cells) != len(h.cells) }) {
		return false
	}
	phrase := len(r.rows[0].cells) > 1 || r.rows[0].isPhrase()
	if d := r.syntax.Delimiter; d != ',' && d != '\t' { // these also join lists within a value
		return len(h.cells) > 2 && len(data) > 1 && (phrase || d == ';' && header == 1)
	}
	return header == 1 && phrase || len(h.cells) > 2 && (header == 1 || phrase)
}
