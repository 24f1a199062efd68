package column

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Batch presents a struct's children as columns. It shares the builders'
// buffers, so it is valid until they next change.
func (b *Builder) Batch(schema *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, len(b.Children))
	for i, child := range b.Children {
		columns[i] = array.MakeFromData(child.data())
	}
	return array.NewRecordBatch(schema, columns, int64(b.n))
}

// BuildAbsentBitmaps returns, for each row of a struct, a bitmap of the Optional children that it lacks, or nil if no row lacks one.
// A row that lacks one also lacks the child rescued, which may be nil, if it is null there.
func (b *Builder) BuildAbsentBitmaps(rescued *Builder) arrow.Array {
	if !slices.ContainsFunc(b.Children, func(child *Builder) bool { return len(child.absent) > 0 }) {
		return nil
	}
	width := (len(b.Children) + 7) / 8
	bitmaps := b.room(width * b.n)
	clear(bitmaps)
	for i, child := range b.Children {
		for _, row := range child.absent {
			bitutil.SetBit(bitmaps[width*int(row):], i)
		}
	}
	if index := slices.Index(b.Children, rescued); index >= 0 && rescued.Optional {
		for _, row := range rescued.nulls {
			if bitmap := bitmaps[width*int(row):][:width]; slices.Max(bitmap) > 0 {
				bitutil.SetBit(bitmap, index)
			}
		}
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(bitmaps)}
	return array.MakeFromData(array.NewData(&arrow.FixedSizeBinaryType{ByteWidth: width}, b.n, buffers, nil, 0, 0))
}

func (b *Builder) data() arrow.ArrayData {
	if b.kind == arrow.NULL {
		return array.NewData(b.Type, b.n, []*memory.Buffer{nil}, nil, b.n, 0)
	}
	var children []arrow.ArrayData
	for _, child := range b.Children {
		children = append(children, child.data())
	}
	if t, ok := b.Type.(*arrow.MapType); ok {
		children = []arrow.ArrayData{array.NewData(t.Elem(), b.Children[0].n, []*memory.Buffer{nil}, children, 0, 0)}
	}
	buffers := append(make([]*memory.Buffer, 0, 3), b.validityBuffer())
	switch {
	case b.offsets != nil:
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(b.offsets)))
		if b.Children == nil {
			buffers = append(buffers, memory.NewBufferBytes(b.text))
		}
	case b.kind != arrow.STRUCT:
		buffers = append(buffers, memory.NewBufferBytes(b.values()))
	}
	return array.NewData(b.Type, b.n, buffers, children, len(b.nulls), 0)
}

func (b *Builder) validityBuffer() *memory.Buffer {
	if len(b.nulls) == 0 {
		return nil
	}
	size := (b.n + 7) / 8
	b.validity = slices.Grow(b.validity[:0], size)[:size]
	memory.Set(b.validity, 0xFF)
	for _, row := range b.nulls {
		bitutil.ClearBit(b.validity, int(row))
	}
	return memory.NewBufferBytes(b.validity)
}

func (b *Builder) values() []byte {
	switch b.kind {
	case arrow.INT8:
		return narrow[int8](b, 1)
	case arrow.INT16:
		return narrow[int16](b, 2)
	case arrow.INT32, arrow.DATE32:
		return narrow[int32](b, 4)
	case arrow.FLOAT32:
		out := arrow.GetData[float32](b.room(4 * b.n))
		for i, w := range b.words {
			out[i] = float32(math.Float64frombits(uint64(w)))
		}
		return b.narrowed
	case arrow.BOOL:
		out := b.room((b.n + 7) / 8)
		clear(out)
		for i, w := range b.words {
			out[i>>3] |= byte(w) << (i & 7)
		}
		return out
	}
	return arrow.GetBytes(b.words)
}

func (b *Builder) room(size int) []byte {
	b.narrowed = slices.Grow(b.narrowed[:0], size+8)[:size]
	return b.narrowed
}

func narrow[T int8 | int16 | int32](b *Builder, size int) []byte {
	out := arrow.GetData[T](b.room(size * b.n))
	for i, w := range b.words {
		out[i] = T(w)
	}
	return b.narrowed
}
