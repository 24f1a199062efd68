package decode

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/dialect"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// csvLayout is a CSV file's dialect, and where its fields go.
type csvLayout struct {
	*dialect.Dialect
	columns []csvColumn
	// absent lists the plan's columns that the file lacks.
	absent []int
}

type csvColumn struct {
	name string
	// target is the index in the plan, or -1.
	target int
	// unnamed columns are left out unless they have a value.
	unnamed bool
}

func (in *reading) startCSV(w *worker) (f *fault) {
	if f = in.skipLines(w); f != nil {
		return f
	}
	const enoughLines, enoughBytes = 20, 1 << 20
	extension, _ := extensionsOf(in.Name)
	hints := dialect.Hints{Syntax: w.syntax, Likely: likelyDelimiters[extension], NoHeader: w.NoHeader, NoTitles: w.SkipLines > 0, Known: w.fixed}
	hints.AnyValues = w.Infer == "none" || len(w.Null) > 0
	var head []byte
	for size := headSize; size > 0; size = grown(size) {
		if head, f = in.take(w, head, size); f != nil {
			return f
		}
		final := in.stream.ended()
		if !final && size < enoughBytes && scan.CountLines(head) < enoughLines {
			continue
		}
		w.chunk = chunk{text: head, offset: in.offset, line: in.line, transcoded: in.stream.transcoded}
		d, err := w.sniffer.Sniff(head, final, hints)
		if unclear, ok := errors.AsType[*dialect.Unclear](err); ok {
			if f = w.chunk.checkText(); f != nil && f.at < len(head)-scan.Padding/8 { // the head may end within a character
				return f
			}
			return fatalAt(unclear.At, Rejection{Value: unclear.Value, Cause: unclear.Cause, Remedy: unclear.Remedy})
		}
		if d != nil {
			return in.passHeader(w, d)
		}
		if final {
			in.advance(head, len(head), 0)
			return nil
		}
	}
	return fatalAt(0, recordTooLong)
}

func (in *reading) skipLines(w *worker) *fault {
	for left, size := w.SkipLines, headSize; left > 0 && !in.stream.ended(); {
		text, f := in.take(w, nil, size)
		if f != nil {
			return f
		}
		used, lines := 0, int64(0)
		for ; left > 0 && used < len(text); left-- {
			_, next := scan.Line(text[used:])
			if used+next == len(text) && !in.stream.ended() {
				break
			}
			used, lines = used+next, lines+1
		}
		if in.advance(text, used, lines); used == 0 {
			if size = grown(size); size == 0 {
				return fatalAt(0, recordTooLong)
			}
		}
	}
	return nil
}

func (in *reading) passHeader(w *worker, d *dialect.Dialect) *fault {
	head, start := w.chunk.text, d.Start
	if !w.NoHeader {
		_, lineEnd := scan.Line(head[start:])
		start += lineEnd
	}
	in.advance(head, start, scan.CountLines(head[:start]))
	w.chunk.text = scan.Pad(head[:start])
	if f := w.chunk.checkText(); f != nil {
		return f
	}
	if d.Titles > 0 {
		in.notes = append(in.notes, "skipped "+count(w.chunk.lineOf(d.HeaderAt)-w.chunk.line, "line")+" above the header")
	}
	if d.Ruled {
		in.notes = append(in.notes, "skipped the line of dashes below the header")
	}
	in.folders = foldersOf(in.Name)
	l := &csvLayout{Dialect: d}
	if w.NoHeader {
		if r := w.nameByPosition(d.Names); r != nil {
			return fatalAt(d.HeaderAt, *r)
		}
	}
	if r := l.bind(w); r != nil {
		return fatalAt(d.HeaderAt, *r)
	}
	in.layout, in.delimiter = l, l.Delimiter
	return nil
}

// bind matches the header with the plan.
func (l *csvLayout) bind(w *worker) *Rejection {
	root := w.root
	present := make([]bool, len(root.Children))
	l.columns = nameColumns(l.Names, root)
	var refused *Rejection
	related := false
	for _, c := range l.columns {
		if len(w.in.folders) > 0 {
			w.in.folders = withoutFolder(w.in.folders, c.name)
		}
		misfit := column.Fits
		if c.target >= 0 {
			present[c.target], related = true, related || root.Children[c.target].InTable
			if root.Children[c.target].Reserved {
				misfit = column.Reserved
			}
		} else if w.newKeys == column.Refuse && !c.unnamed {
			misfit = column.Unknown
		}
		if misfit != column.Fits && refused == nil {
			refused = &faultOf(column.Problem{Misfit: misfit, Path: c.name}, 0, 0).Rejection
		}
	}
	if !related && w.target.Schema != nil {
		return &stray
	}
	for i, f := range root.Children {
		if !present[i] && !f.Reserved {
			l.absent = append(l.absent, i)
		}
	}
	return refused
}

// nameColumns numbers the names that are empty or repeated.
func nameColumns(names []string, root *column.Field) []csvColumn {
	columns := make([]csvColumn, len(names))
	taken, distinct := make([]bool, len(root.Children)), true
	for i, name := range names {
		target := root.Find(name)
		if distinct = name != "" && target >= 0 && !taken[target]; !distinct {
			break
		}
		columns[i], taken[target] = csvColumn{name: name, target: target}, true
	}
	if distinct {
		return columns
	}
	spelled, copies := map[string]bool{}, map[string]int{}
	for _, name := range names {
		spelled[column.Key(name)] = true
	}
	// Names that only cleaning makes equal get the same numbers in any order.
	order := make([]int, len(names))
	for i := range order {
		order[i] = i
	}
	unclean := func(i int) string {
		if column.Clean(names[i]) == names[i] {
			return ""
		}
		return strings.ToLower(names[i])
	}
	slices.SortStableFunc(order, func(a, b int) int { return strings.Compare(unclean(a), unclean(b)) })
	for _, i := range order {
		name := names[i]
		c := csvColumn{name: name, unnamed: name == ""}
		if c.unnamed {
			name, c.name = positionalName(i), positionalName(i)
		}
		key := column.Key(name)
		for copies[key]++; copies[key] > 1 || c.unnamed && spelled[key]; copies[key]++ {
			if c.name = name + "_" + strconv.Itoa(max(copies[key], 2)); !spelled[column.Key(c.name)] {
				break
			}
		}
		c.target = root.Find(c.name)
		columns[i] = c
	}
	return columns
}
