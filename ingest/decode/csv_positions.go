package decode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/deltaload/deltaload/ingest/decode/column"
)

func positionalName(i int) string { return "_c" + strconv.Itoa(i) }

// nameByPosition names the fields of a file without a header: in the order
// of --schema if it names them all, and otherwise in the order of the table.
func (w *worker) nameByPosition(names []string) *Rejection {
	var tableNames, pinnedNames []string
	for _, f := range w.root.Children[:len(w.fixed.Children)] {
		if w.isFileColumn(f) {
			tableNames = append(tableNames, f.Name)
		}
	}
	for _, pin := range fieldsOf(w.target.Pinned) {
		if f := w.root.Child(pin.Name); w.isFileColumn(f) {
			pinnedNames = append(pinnedNames, f.Name)
		}
	}
	for i := range names {
		names[i] = positionalName(i)
	}
	isPositional := func(name string) bool {
		index, err := strconv.Atoi(strings.TrimPrefix(column.Key(name), "_c"))
		return err == nil && index < len(names) && column.Key(name) == positionalName(index)
	}
	pinsPositions := slices.ContainsFunc(pinnedNames, isPositional)
	fieldCount := count(int64(len(names)), "field")
	switch firstPositional := slices.IndexFunc(tableNames, isPositional); {
	case len(pinnedNames) == len(names) && !pinsPositions:
		copy(names, pinnedNames)
	case !pinsPositions && !slices.Equal(pinnedNames, tableNames[:len(pinnedNames)]):
		return &Rejection{
			Cause:  fmt.Sprintf("has %s and no header, and --schema names %s in another order than the table", fieldCount, count(int64(len(pinnedNames)), "column")),
			Remedy: "name every field in --schema in the order of the file, or omit --schema to use the order of the table",
		}
	case firstPositional >= 0:
		// A table made with a --schema for the first fields continues with numbered columns.
		if column.Key(tableNames[firstPositional]) == positionalName(firstPositional) {
			copy(names, tableNames[:firstPositional])
		}
	case len(names) < len(tableNames):
		return &Rejection{
			Cause:  fmt.Sprintf("has %s for the table's %d columns, and no header to say which", fieldCount, len(tableNames)),
			Remedy: "add a header, name every field in --schema, or check --delimiter",
		}
	default:
		copy(names, tableNames)
	}
	return nil
}

// isFileColumn reports whether a column takes its values from the fields of the worker's file.
func (w *worker) isFileColumn(f *column.Field) bool {
	isInPath := func(d folder) bool { return column.Key(d.key) == column.Key(f.Name) }
	return !f.Reserved && !w.isComputed(f.Name) && !slices.ContainsFunc(w.in.folders, isInPath)
}
