package decode

import (
	"bytes"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"

	"github.com/deltaload/deltaload/ingest/decode/column"
	"github.com/deltaload/deltaload/ingest/decode/scan"
)

// With --new-columns ignore, rejections and skipped rows must not contain the ignored columns,
// since both are stored with the table. Text that cannot be attributed to a stored column is omitted.

func (w *worker) ignoresColumns() bool { return w.newKeys == column.Ignore }

// isStored reports whether a field of the plan goes into the table. f may be nil.
func (w *worker) isStored(f *column.Field) bool {
	return f != nil && !slices.Contains(w.target.Unstored, f.Path)
}

func startsNestedValue(text string) bool {
	text = strings.TrimLeft(text, " \t\"")
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// redactValue returns the value that the rejection for f may quote.
func (w *worker) redactValue(f *fault) string {
	if w.ignoresColumns() && (f.Column == "" || f.misaligned || slices.Contains(w.target.Unstored, f.Column) || startsNestedValue(f.Value)) {
		return ""
	}
	return f.Value
}

// redactRecord returns the text of the bad record of f that may be stored, and false if there is none.
func (w *worker) redactRecord(f *fault, record []byte) (string, bool) {
	if !w.ignoresColumns() {
		return string(record), true
	}
	if layout, isCSV := w.in.layout.(*csvLayout); isCSV {
		return layout.redactRecord(w, f, record)
	}
	if f.malformed {
		return "", false
	}
	return string(w.appendStoredJSON(nil, gjson.ParseBytes(record), w.root)), true
}

// redactRecord empties the fields of ignored columns.
func (l *csvLayout) redactRecord(w *worker, f *fault, record []byte) (string, bool) {
	getField := func(i int) *column.Field {
		if i >= len(l.columns) || l.columns[i].target < 0 {
			return nil
		}
		return w.root.Children[l.columns[i].target]
	}
	text, splitter := scan.Pad(slices.Clone(record)), scan.CSV{Syntax: l.Syntax}
	splitter.Split(text, true)
	records := splitter.Index(nil, 1)
	if len(records) == 0 {
		return "", false
	}
	fields := make([][]byte, min(int(records[0].Fields), scan.MaxColumns))
	misaligned := f.malformed
	for i := range fields {
		value := splitter.Field(text, records[0], i)
		_, _, wellQuoted := splitter.Unquote(value, new([]byte))
		misaligned = misaligned || !wellQuoted
		if field := getField(i); w.isStored(field) && len(field.Children) == 0 {
			fields[i] = value
		}
	}
	// In a misaligned record, any field may belong to any column.
	for i := 0; misaligned && i < max(len(fields), len(l.columns)); i++ {
		if !w.isStored(getField(i)) {
			return "", false
		}
	}
	return string(bytes.Join(fields, []byte{l.Delimiter})), true
}

// appendStoredJSON appends value without the keys that the field f lacks, at any depth.
func (w *worker) appendStoredJSON(out []byte, value gjson.Result, f *column.Field) []byte {
	switch {
	case len(f.Children) == 0 || value.Type != gjson.JSON:
		return append(out, value.Raw...)
	case value.IsArray():
		if f.Type.ID() != arrow.STRUCT {
			f = f.Children[len(f.Children)-1]
		}
		out = append(out, '[')
		for _, element := range value.ForEach {
			out = append(w.appendStoredJSON(out, element, f), ',')
		}
		return closeJSON(out, ']')
	case f.Type.ID() == arrow.LIST:
		return w.appendStoredJSON(out, value, f.Children[0])
	}
	out = append(out, '{')
	for key, member := range value.ForEach {
		child := f.Child(key.Str)
		if f.Type.ID() == arrow.MAP {
			child = f.Children[1]
		}
		if w.isStored(child) {
			out = append(w.appendStoredJSON(append(append(out, key.Raw...), ':'), member, child), ',')
		}
	}
	return closeJSON(out, '}')
}
