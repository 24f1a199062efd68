package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scalar"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// cachedCells is how many cells to index at a time, so that they stay in the processor's cache from column to column.
const cachedCells = 1 << 14

// csvScratch is a worker's state for the slice of records that it is decoding.
type csvScratch struct {
	scan.CSV
	cells   column.Cells
	faults  []*fault
	badRows []int
	rescues []csvRescue
	// wide lists the cells that need a new or a wider column.
	wide []csvCell
}

type csvCell struct{ row, column int }

type csvRescue struct {
	row         int
	name, value string
	fault       *fault // nil for a new column
}

func (l *csvLayout) split(w *worker, text []byte, final bool) (int, int64) {
	w.csv.Syntax = l.Syntax
	return w.csv.Split(text, final)
}

func (l *csvLayout) decode(w *worker) *fault {
	s, text := &w.csv, w.chunk.text
	s.cells.CSV, s.cells.Text, s.cells.Trim = &s.CSV, text[:len(text)+scan.Padding], w.Trim
	w.tally.blankLines = l.Width == 1 && len(text) > 0 && (text[0] == '\n' || text[0] == '\r')
	for {
		records := s.Index(s.cells.Records[:0], min(w.sliceRows(), max(cachedCells/l.Width, 128)))
		if len(records) == 0 {
			return nil
		}
		w.makeRoom()
		s.faults, s.badRows, s.rescues, s.wide = s.faults[:0], s.badRows[:0], s.rescues[:0], s.wide[:0]
		s.cells.Records = l.keepData(w, records)
		if f := l.appendRows(w); f != nil {
			return f
		}
		if rows := s.cells.Records; w.chunk.final && len(rows) > 0 {
			start, end := s.Span(rows[len(rows)-1])
			w.tally.endsInTotal = totalLine.Match(text[start:min(end, start+32)])
		}
		slices.SortStableFunc(s.faults, func(a, b *fault) int { return cmp.Or(a.start-b.start, a.at-b.at) })
		for i, f := range s.faults {
			if i > 0 && f.start == s.faults[i-1].start && !f.fatal {
				continue
			}
			if f = w.badRecord(f, text[f.start:f.end]); f != nil {
				return f
			}
		}
	}
}

var totalLine = regexp.MustCompile(`^[,;|\t" ]*(?i:(grand )?totals?|sum):?"?[,;|\t]`)

// keepData leaves out the records that are not rows, and notes those of the wrong width.
func (l *csvLayout) keepData(w *worker, records []scan.Record) []scan.Record {
	s, text, kept := &w.csv, w.chunk.text, records[:0]
	careful := w.loadedBytes() > 0 || l.Width != len(l.Names) || l.Width == 1 || s.Unclosed
	for _, r := range records {
		start, end := s.Span(r)
		record := text[start:end]
		if c := record[0]; !careful && int(r.Fields) == l.Width && c > ' ' && c != l.Delimiter && c != byteOrderMark[0] && string(record) != l.Header && !l.IsComment(record) {
			kept = append(kept, r)
		} else if isRow, f := l.inspect(w, r, start, end); f != nil {
			f.start, f.end = start, end
			s.faults = append(s.faults, f)
		} else if isRow {
			kept = append(kept, r)
		}
	}
	return kept
}

func (l *csvLayout) inspect(w *worker, r scan.Record, start, end int) (isRow bool, _ *fault) {
	s, text := &w.csv, w.chunk.text
	record := text[start:end]
	if loaded, f := w.isLoaded(start, end); loaded {
		return false, f
	}
	switch {
	case s.Unclosed && w.chunk.final && end == len(text):
		return false, fatalAt(start, Rejection{
			Value: string(record[:min(len(record), 200)]), Cause: "has a quote that is never closed",
			Remedy: "send the whole file or, if its quotes are plain text or escaped, load with --quote none or --escape",
		})
	case l.IsComment(record) || l.isFiller(record):
		return false, nil
	case l.Header != "" && l.isHeader(record):
		w.tally.repeatedHeaders++
		return false, nil
	case int(r.Fields) != l.Width || l.Width > len(l.Names) && !l.isFiller(text[s.Bounds[int(r.First)+len(l.Names)]:end]):
		fields := count(int64(r.Fields), "field")
		if r.Fields > scan.MaxColumns {
			fields = fmt.Sprintf("more than %d fields", scan.MaxColumns)
		}
		return false, &fault{at: start, malformed: true, Rejection: Rejection{
			Value:  string(record[:min(len(record), 200)]),
			Cause:  fmt.Sprintf("has %s, but the file has %s", fields, count(int64(len(l.Names)), "column")),
			Remedy: "correct the line, check --delimiter and --skip-lines, or load with --on-error skip-row",
		}}
	}
	if l.Width == 1 {
		gap := len(text[end:]) - len(bytes.TrimLeft(text[end:], "\r\n"))
		w.tally.blankLines = w.tally.blankLines || gap > 1 && scan.CountLines(text[end:end+gap]) > 1
	}
	return true, nil
}

// endOfFileMark is the Ctrl-Z with which some old programs end a file.
const endOfFileMark = 0x1A

func (l *csvLayout) isFiller(text []byte) bool {
	return !slices.ContainsFunc(text, func(c byte) bool { return c != l.Delimiter && c != ' ' && c != '\t' && c != endOfFileMark })
}

// isHeader recognises the header of a file that was joined to this one.
func (l *csvLayout) isHeader(record []byte) bool {
	return string(bytes.TrimPrefix(record, []byte(byteOrderMark))) == l.Header
}

// appendRows appends the slice's records column by column, and then drops the bad ones.
func (l *csvLayout) appendRows(w *worker) *fault {
	s, first := &w.csv, w.builders.Len()
	rows := len(s.cells.Records)
	if rows == 0 {
		return nil
	}
	for i, c := range l.columns {
		if c.target < 0 {
			l.unknownColumn(w, i)
			continue
		}
		b := w.builders.Children[c.target]
		b.Named = true
		b.AppendCells(&s.cells, i, func(row int, value []byte, why column.Misfit) {
			if b.Inferred && why != column.AfterQuote {
				s.wide = append(s.wide, csvCell{row, i})
			} else if b.Outgrows(why) {
				w.widen = true
			} else {
				l.misfit(w, csvCell{row, i}, column.Problem{Misfit: why, Path: b.Path, Field: b.Field, Value: string(value)})
			}
		})
	}
	for _, target := range l.absent {
		if f := w.appendAbsent(w.builders.Children[target], rows); f != nil {
			return f
		}
	}
	slices.Sort(s.badRows)
	s.badRows = slices.Compact(s.badRows)
	l.appendRescued(w)
	l.survey(w)
	w.builders.EndRows(rows)
	if f := w.endRows(rows); f != nil {
		return f
	}
	for row := 0; row < rows && w.tracksRows(); row++ {
		if _, bad := slices.BinarySearch(s.badRows, row); !bad {
			w.appended(s.Span(s.cells.Records[row]))
		}
	}
	for i := range s.badRows {
		s.badRows[i] += first
	}
	w.builders.Drop(s.badRows)
	w.tally.rows -= int64(len(s.badRows))
	return nil
}

// appendAbsent fills a column that the whole file lacks.
func (w *worker) appendAbsent(b *column.Builder, rows int) *fault {
	for range rows {
		if misfit := b.AppendAbsent(); misfit != column.Fits && b.Inferred {
			b.AppendNull()
			w.widen = true
		} else if misfit != column.Fits {
			r := faultOf(column.Problem{Misfit: misfit, Path: b.Path, Field: b.Field, Value: string(b.Default)}, 0, 0).Rejection
			if r.Remedy = "correct the folder's name"; misfit == column.Missing {
				r.Cause, r.Remedy = "is NOT NULL, but the file does not have it", "add the column to the file"
			}
			return fatalAt(wholeFile, r)
		}
	}
	return nil
}

func (l *csvLayout) misfit(w *worker, cell csvCell, p column.Problem) {
	s := &w.csv
	record := s.cells.Records[cell.row]
	start, end := s.Span(record)
	p.At = int(s.Bounds[int(record.First)+cell.column])
	f := faultOf(p, start, end)
	if p.Misfit.IsOtherKind() && !strings.ContainsAny(p.Value, "0123456789") {
		f.Remedy = "if it stands for no value, load with --null; else " + f.Remedy
	}
	if w.OnError == rescue && !f.fatal && (p.Field == nil || p.Field.Nullable) {
		s.rescues = append(s.rescues, csvRescue{cell.row, p.Path, p.Value, f})
	} else {
		s.faults, s.badRows = append(s.faults, f), append(s.badRows, cell.row)
	}
}

func (l *csvLayout) unknownColumn(w *worker, i int) {
	s, c := &w.csv, l.columns[i]
	for row := 0; row < len(s.cells.Records) && w.newKeys != column.Ignore; row++ {
		value, spelling, why := s.cells.Value(row, i)
		isNull := w.fileRules.IsNull(value, spelling) || c.unnamed && len(scalar.Trim(value)) == 0
		switch {
		case w.newKeys == column.Rescue && !isNull:
			s.rescues = append(s.rescues, csvRescue{row: row, name: c.name, value: string(value)})
		case w.newKeys == column.Refuse && !isNull:
			l.misfit(w, csvCell{row, i}, column.Problem{Misfit: column.Unknown, Path: c.name})
		case w.newKeys != column.Add:
		case why != column.Fits && w.OnError != rescue:
			l.misfit(w, csvCell{row, i}, column.Problem{Misfit: why, Path: c.name, Value: string(value)})
		case !isNull || !c.unnamed:
			s.wide = append(s.wide, csvCell{row, i})
		}
	}
}

func (l *csvLayout) appendRescued(w *worker) {
	if w.rescuedData == nil {
		return
	}
	rescues, object := w.csv.rescues, &w.json.Rescued
	slices.SortStableFunc(rescues, func(a, b csvRescue) int { return a.row - b.row })
	for row := range w.csv.cells.Records {
		var first *fault
		for object.Reset(); len(rescues) > 0 && rescues[0].row == row; rescues = rescues[1:] {
			object.AddText(rescues[0].name, rescues[0].value)
			first = cmp.Or(first, rescues[0].fault)
		}
		if object.AppendTo(w.rescuedData); first != nil {
			w.noteRescued(first)
		}
	}
}

// survey classifies the columns that have to be created or widened, leaving out the bad rows.
func (l *csvLayout) survey(w *worker) {
	s, surveyed := &w.csv, -1
	isBad := func(row int) bool {
		_, bad := slices.BinarySearch(s.badRows, row)
		return bad
	}
	mention := func(i int) column.Position { return column.Position{Source: w.in.index, Offset: int64(i)} }
	for _, cell := range s.wide {
		if cell.column == surveyed || isBad(cell.row) {
			continue
		}
		surveyed, w.widen = cell.column, true
		surveyor, found := w.survey()
		e := found.Member(l.columns[surveyed].name, mention(surveyed))
		e.Keep()
		for row, record := range s.cells.Records {
			if value, spelling, why := s.cells.Value(row, surveyed); why == column.Fits && !isBad(row) {
				surveyor.Value(e, value, spelling, int(s.Bounds[record.First]))
			}
		}
	}
	// The first file to have a column gives its spelling and its place.
	for i, c := range l.columns {
		if c.target >= 0 && w.root.Children[c.target].First.Source > w.in.index && len(s.badRows) < len(s.cells.Records) {
			_, found := w.survey()
			if e := found.Member(c.name, mention(i)); !c.unnamed {
				e.Keep()
			}
		}
	}
}
