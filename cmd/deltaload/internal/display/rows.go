package display

import (
	"encoding/base64"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Rows writes a table's rows, aligned or as JSON Lines.
type Rows struct {
	*List
	keys [][]byte
}

// NewRows starts the rows of a schema.
func NewRows(w io.Writer, asJSON bool, schema *arrow.Schema) *Rows {
	rows := &Rows{}
	var headings []string
	for _, field := range schema.Fields() {
		rows.keys = append(rows.keys, append(appendString(nil, field.Name), ':'))
		heading := field.Name
		if id := field.Type.ID(); arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) || strings.HasSuffix(heading, ">") {
			heading += ">"
		}
		headings = append(headings, heading)
	}
	rows.List = NewList(w, asJSON, headings...)
	return rows
}

// Add writes the first count rows of a batch.
func (r *Rows) Add(batch arrow.RecordBatch, count int) error {
	r.added = true
	var line []byte
	for row := range count {
		if r.encoder == nil {
			r.table.Row(cellsOf(batch, row)...)
			continue
		}
		line = append(line[:0], '{')
		for i, column := range batch.Columns() {
			line = appendJSON(append(appendComma(line, i), r.keys[i]...), column, row)
		}
		line = append(line, '}', '\n')
		if _, err := r.table.out.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func cellsOf(batch arrow.RecordBatch, row int) []string {
	cells := make([]string, batch.NumCols())
	for i, column := range batch.Columns() {
		if cells[i] = "NULL"; !isNull(column, row) {
			cells[i] = Clip(textOf(column, row))
		}
	}
	return cells
}

func isNull(column arrow.Array, row int) bool {
	return column.IsNull(row) || column.DataType().ID() == arrow.NULL
}

// textOf is a value without the quotes that JSON would give it.
func textOf(column arrow.Array, row int) string {
	if text, ok := column.(*array.String); ok {
		return text.Value(row)
	}
	return strings.Trim(string(appendJSON(nil, column, row)), `"`)
}

func appendComma(b []byte, index int) []byte {
	if index > 0 {
		return append(b, ',')
	}
	return b
}

// appendJSON keeps every digit: longs and decimals are written as exact numbers.
func appendJSON(b []byte, column arrow.Array, row int) []byte {
	if isNull(column, row) {
		return append(b, "null"...)
	}
	switch c := column.(type) {
	case *array.String:
		return appendString(b, c.Value(row))
	case *array.Int64:
		return strconv.AppendInt(b, c.Value(row), 10)
	case *array.Float64:
		return appendFloat(b, c.Value(row), 64)
	case *array.Float32:
		return appendFloat(b, float64(c.Value(row)), 32)
	case *array.Decimal128:
		return appendDecimal(b, c.Value(row).BigInt().String(), int(c.DataType().(*arrow.Decimal128Type).Scale))
	case *array.Binary:
		return append(base64.StdEncoding.AppendEncode(append(b, '"'), c.Value(row)), '"')
	case *array.Date32:
		return append(c.Value(row).ToTime().AppendFormat(append(b, '"'), time.DateOnly), '"')
	case *array.Timestamp:
		b = time.UnixMicro(int64(c.Value(row))).UTC().AppendFormat(append(b, '"'), time.RFC3339Nano)
		if c.DataType().(*arrow.TimestampType).TimeZone == "" {
			b = b[:len(b)-1]
		}
		return append(b, '"')
	case *array.Struct:
		b = append(b, '{')
		for i := range c.NumField() {
			b = appendString(appendComma(b, i), c.DataType().(*arrow.StructType).Field(i).Name)
			b = appendJSON(append(b, ':'), c.Field(i), row)
		}
		return append(b, '}')
	case *array.Map:
		b = append(b, '{')
		from, to := c.ValueOffsets(row)
		for i := range int(to - from) {
			b = appendString(appendComma(b, i), textOf(c.Keys(), int(from)+i))
			b = appendJSON(append(b, ':'), c.Items(), int(from)+i)
		}
		return append(b, '}')
	case *array.List:
		b = append(b, '[')
		from, to := c.ValueOffsets(row)
		for i := range int(to - from) {
			b = appendJSON(appendComma(b, i), c.ListValues(), int(from)+i)
		}
		return append(b, ']')
	}
	return append(b, column.ValueStr(row)...) // booleans and small integers
}

func appendDecimal(b []byte, unscaled string, scale int) []byte {
	digits, negative := strings.CutPrefix(unscaled, "-")
	if negative {
		b = append(b, '-')
	}
	if scale == 0 {
		return append(b, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(append(append(b, digits[:point]...), '.'), digits[point:]...)
}

func appendFloat(b []byte, value float64, bits int) []byte {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(b, `"NaN"`...)
	case math.IsInf(value, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(value, -1):
		return append(b, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(b, value, 'e', -1, bits)
	case value == math.Trunc(value):
		return append(strconv.AppendFloat(b, value, 'f', -1, bits), ".0"...)
	}
	return strconv.AppendFloat(b, value, 'f', -1, bits)
}

func appendString(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c > '~' {
			return appendEscaped(b, text)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

func appendEscaped(b []byte, text string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case unicode.IsControl(r):
			b = append(b, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}
