// Package dialect decides from the start of a CSV file how it is separated and
// where its header is. Of this module it imports column, scalar and scan.
package dialect

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// Hints are what is known before the file is read.
type Hints struct {
	// Syntax has a zero Delimiter if that is to be found.
	Syntax scan.Syntax
	// Likely is the delimiter that the file's extension suggests, or 0.
	Likely   byte
	NoHeader bool
	// NoTitles says that the user has counted the lines above the header.
	NoTitles bool
	// AnyValues says that the user has dealt with words among numbers.
	AnyValues bool
	// Known is a struct of the columns that the table and --schema name.
	Known *column.Field
}

// Dialect is the layout of one file.
type Dialect struct {
	scan.Syntax
	// Names has an element for each column. It is empty where the header has no name.
	Names []string
	// Width is the number of fields in a record. It is more than there are
	// names if every record but the header ends in delimiters.
	Width int
	// Header is the raw text of the header, which starts at HeaderAt. Records start at Start.
	Header          string
	HeaderAt, Start int
	// Titles is the number of records above the header.
	Titles int
	// Ruled says that a line of dashes comes between the header and Start.
	Ruled bool
}

// Unclear is a file whose layout the evidence does not settle.
type Unclear struct {
	At                   int
	Value, Cause, Remedy string
}

func (u *Unclear) Error() string { return u.Cause }

// Sniffer finds dialects. One is reused for many files.
type Sniffer struct {
	csv     scan.CSV
	records []scan.Record
	text    []byte
	scratch []byte
	// cells is the memory of all rows of one Sniff.
	cells [][]byte
	// wordHeader is the last header that had only words, and wordSyntax its syntax. The files of a batch nearly always share it.
	wordHeader []byte
	wordSyntax scan.Syntax
}

// Sniff reads the head of a file, which is all of it if final. It returns nil
// if there is no record. Its error is an *Unclear.
func (s *Sniffer) Sniff(head []byte, final bool, hints Hints) (*Dialect, error) {
	skipped := 0
	s.cells = s.cells[:0]
	if line, next := scan.Line(head[:min(len(head), 64)]); len(line) > 4 && bytes.EqualFold(line[:4], []byte("sep=")) &&
		len(bytes.TrimRight(line[5:], " "+string(line[4]))) == 0 {
		if skipped = next; hints.Syntax.Delimiter == 0 {
			hints.Syntax.Delimiter = line[4]
		}
	}
	d, err := s.sniff(head[skipped:], final, hints)
	if err != nil {
		err.At += skipped
		return nil, err
	} else if d != nil {
		d.HeaderAt, d.Start = d.HeaderAt+skipped, d.Start+skipped
	}
	return d, nil
}

func (s *Sniffer) sniff(head []byte, final bool, hints Hints) (*Dialect, *Unclear) {
	best := s.obvious(head, final, hints)
	if best == nil {
		var err *Unclear
		if best, err = s.choose(head, final, hints); err != nil {
			return nil, err
		}
	}
	if len(best.rows) == 0 {
		return nil, nil
	}
	if hints.Syntax.Quote == '"' && best.rows[best.header].isSingleQuoted() {
		hints.Syntax.Quote = '\''
		return s.sniff(head, final, hints)
	}
	if err := best.check(hints, s.hasOnlyWords(best)); err != nil {
		return nil, err
	}
	return best.dialect(hints), nil
}

const delimiters = ",;\t|\x01" // the last is Hive's

// obvious returns the reading of a file whose first line has one kind of
// delimiter, and whose first rows are as wide as that, or else nil.
func (s *Sniffer) obvious(head []byte, final bool, hints Hints) *reading {
	const enough = 8
	line, _ := scan.Line(head)
	window := max(2048, 2*enough*len(line))
	at := bytes.IndexAny(line, delimiters)
	if at < 0 || hints.Syntax.Delimiter != 0 || bytes.ContainsAny(line, strings.Replace(delimiters, string(line[at]), "", 1)) {
		return nil
	}
	r := s.read(head[:min(len(head), window)], final && len(head) <= window, hints, line[at], enough)
	if len(r.rows) < enough || r.rows[0].filled < len(r.rows[0].cells) || r.agreement() < 1 || r.width() < 3 {
		return nil
	}
	return r
}

// choose reads the head with each delimiter that occurs in it, and takes the reading that explains most.
func (s *Sniffer) choose(head []byte, final bool, hints Hints) (*reading, *Unclear) {
	const sample = 50
	if hints.Syntax.Delimiter != 0 {
		return s.read(head, final, hints, hints.Syntax.Delimiter, sample).findHeader(hints), nil
	}
	var readings []*reading
	for _, delimiter := range []byte(delimiters) {
		if delimiter == ',' || delimiter == hints.Likely || bytes.IndexByte(head, delimiter) >= 0 {
			readings = append(readings, s.read(head, final, hints, delimiter, sample).findHeader(hints))
		}
	}
	order := func(a, b *reading) int {
		if order := slices.Compare(b.score(hints), a.score(hints)); order != 0 {
			return order
		}
		return slices.Compare(b.tieBreak(), a.tieBreak())
	}
	slices.SortStableFunc(readings, order)
	best := readings[0]
	if len(readings) > 1 && best.width() > 1 && order(best, readings[1]) == 0 {
		cause := fmt.Sprintf("may be separated by %q or by %q", best.syntax.Delimiter, readings[1].syntax.Delimiter)
		return nil, best.rows[best.header].unclear(cause, "say which with --delimiter")
	}
	return best, nil
}

// read splits the first records that are not blank.
func (s *Sniffer) read(head []byte, final bool, hints Hints, delimiter byte, limit int) *reading {
	r := &reading{syntax: hints.Syntax, rows: make([]row, 0, min(limit, 16))}
	r.syntax.Delimiter = delimiter
	s.text = scan.Pad(append(s.text[:0], head...))
	s.csv.Syntax = r.syntax
	s.csv.Spaced = true // harmless here, and needed to see a header of the form "a", "b"
	s.csv.Split(s.text, final)
	afterGap, lastEnd, cells := false, 0, 0
	for len(r.rows) < limit && cells < 4*scan.MaxColumns {
		if s.records = s.csv.Index(s.records[:0], limit); len(s.records) == 0 {
			break
		}
		for _, record := range s.records {
			start, end := s.csv.Span(record)
			afterGap = afterGap || scan.CountLines(s.text[lastEnd:start]) > 1
			lastEnd = end
			if len(r.rows) == limit || s.csv.IsComment(s.text[start:end]) {
				continue
			}
			row := s.row(record, head[start:end])
			if row.filled == 0 && bytes.IndexByte(row.text, r.syntax.Quote) < 0 {
				afterGap = true
				continue
			}
			if above := len(r.rows) - 1; above >= 0 && !afterGap && !hints.NoHeader && len(r.rows[above].cells) > 1 && r.rows[above].ruleEnd == 0 && row.isRule(delimiter) {
				r.rows[above].ruleEnd = end
				continue
			}
			row.start, row.afterGap, afterGap = start, afterGap, false
			row.unclosed = s.csv.Unclosed && end == len(head)
			r.rows, cells = append(r.rows, row), cells+len(row.cells)
		}
	}
	return r
}

func (s *Sniffer) row(record scan.Record, text []byte) row {
	width := int(min(record.Fields, scan.MaxColumns+1))
	s.cells = slices.Grow(s.cells, width)[:len(s.cells)+width]
	r := row{text: text, cells: s.cells[len(s.cells)-width:], spaced: record.Fields > 1}
	start, _ := s.csv.Span(record)
	for i := range r.cells {
		raw := s.csv.Field(s.text, record, i)
		from := int(s.csv.Bounds[int(record.First)+i]) - start
		value, quoted, ok := s.csv.Unquote(text[from:from+len(raw)], &s.scratch)
		if quoted || s.csv.Escape != 0 {
			value = bytes.Clone(value)
		}
		if !ok {
			value, r.torn = text[from:from+len(raw)], true
		}
		if r.cells[i] = bytes.TrimSpace(value); len(r.cells[i]) > 0 {
			r.filled++
		}
		r.spacedQuote = r.spacedQuote || i > 0 && quoted && ok && raw[0] == ' '
		// Names with a space on both sides were padded one by one, which says nothing of the values.
		if i > 0 && len(raw) > 0 && (raw[0] != ' ' || raw[len(raw)-1] == ' ' && i+1 < len(r.cells)) {
			r.spaced, r.tight = false, r.tight || !quoted && raw[0] != ' '
		}
	}
	return r
}
