package rewrite

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// runs selects rows, as stretches of neighbours.
type runs []struct{ start, end int }

func (r *runs) add(row int) { r.addRange(row, row+1) }

func (r *runs) addRange(start, end int) {
	if last := len(*r) - 1; last >= 0 && (*r)[last].end == start {
		(*r)[last].end = end
	} else if start < end {
		*r = append(*r, runs{{start, end}}...)
	}
}

func (r runs) rows() (count int) {
	for _, run := range r {
		count += run.end - run.start
	}
	return count
}

// picker copies chosen rows. What it returns is valid until it is used again.
type picker struct{ columns []columnPicker }

func (p *picker) pick(batch arrow.RecordBatch, chosen runs) (arrow.RecordBatch, error) {
	if len(chosen) == 1 && chosen.rows() == int(batch.NumRows()) {
		return batch, nil
	}
	return p.copy(batch, chosen)
}

// copy is pick that never shares the batch's memory.
func (p *picker) copy(batch arrow.RecordBatch, chosen runs) (_ arrow.RecordBatch, err error) {
	columns := make([]arrow.Array, batch.NumCols())
	p.columns = slices.Grow(p.columns[:0], len(columns))[:len(columns)]
	for i, column := range batch.Columns() {
		if columns[i], err = p.columns[i].pick(column, chosen); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(chosen.rows())), nil
}

type columnPicker struct {
	validity, values []byte
	offsets          []int32
}

// pick takes at least one row.
func (p *columnPicker) pick(column arrow.Array, chosen runs) (arrow.Array, error) {
	data, rows := column.Data(), chosen.rows()
	buffers := []*memory.Buffer{nil}
	fixed, isFixed := column.DataType().(arrow.FixedWidthDataType)
	switch id := column.DataType().ID(); {
	case id == arrow.NULL || column.NullN() == column.Len():
		return nulls(column.DataType(), rows), nil
	case id == arrow.BOOL:
		p.values = pickBits(p.values, data.Buffers()[1].Bytes(), data.Offset(), chosen)
	case id == arrow.STRING || id == arrow.BINARY:
		p.pickTexts(data, chosen)
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(p.offsets)))
	case isFixed:
		width := fixed.Bytes()
		values := data.Buffers()[1].Bytes()[data.Offset()*width:]
		p.values = slices.Grow(p.values[:0], rows*width)
		for _, run := range chosen {
			p.values = append(p.values, values[run.start*width:run.end*width]...)
		}
	default:
		parts := make([]arrow.Array, len(chosen))
		for i, run := range chosen {
			parts[i] = array.NewSlice(column, int64(run.start), int64(run.end))
		}
		return array.Concatenate(parts, memory.DefaultAllocator)
	}
	absent := 0
	if column.NullN() > 0 {
		p.validity = pickBits(p.validity, column.NullBitmapBytes(), data.Offset(), chosen)
		buffers[0], absent = memory.NewBufferBytes(p.validity), rows-bitutil.CountSetBits(p.validity, 0, rows)
	}
	return array.MakeFromData(array.NewData(column.DataType(), rows, append(buffers, memory.NewBufferBytes(p.values)), nil, absent, 0)), nil
}

func (p *columnPicker) pickTexts(data arrow.ArrayData, chosen runs) {
	offsets := arrow.GetData[int32](data.Buffers()[1].Bytes())[data.Offset():]
	var text []byte
	if buffer := data.Buffers()[2]; buffer != nil {
		text = buffer.Bytes()
	}
	p.values, p.offsets = p.values[:0], append(p.offsets[:0], 0)
	for _, run := range chosen {
		shift := int32(len(p.values)) - offsets[run.start]
		p.values = append(p.values, text[offsets[run.start]:offsets[run.end]]...)
		at := len(p.offsets)
		p.offsets = append(p.offsets, offsets[run.start+1:run.end+1]...)
		for i := range p.offsets[at:] {
			p.offsets[at+i] += shift
		}
	}
}

func pickBits(to, from []byte, offset int, chosen runs) []byte {
	size := (chosen.rows() + 7) / 8
	to = slices.Grow(to[:0], size)[:size]
	at := 0
	for _, run := range chosen {
		if run.end-run.start == 1 {
			bitutil.SetBitTo(to, at, bitutil.BitIsSet(from, offset+run.start))
		} else {
			bitutil.CopyBitmap(from, offset+run.start, run.end-run.start, to, at)
		}
		at += run.end - run.start
	}
	return to
}

func nulls(dataType arrow.DataType, rows int) arrow.Array {
	return array.MakeArrayOfNull(memory.DefaultAllocator, dataType, rows)
}
