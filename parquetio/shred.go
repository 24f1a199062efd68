package parquetio

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/bitpack/unsafecast"
)

// present is the definition level of a cell in which no null or empty list has been met yet.
const present = 0xFF

// descent is a run of cells on its way from a column down to a leaf.
type descent struct {
	count int
	def   []byte // nil if all are present
	rep   []byte // nil above the first list
	// The present cells are the array's elements from first on, or first plus each of picks.
	first, length int
	picks         []int32
}

func (d *descent) position(i int) int {
	if d.picks != nil {
		return d.first + int(d.picks[i])
	}
	return d.first + i
}

// shredder splits Arrow columns into the cells of their leaves, copying only what it must.
type shredder struct {
	scratch arena
	cells   []cells // by leaf; valid until scratch is reset
}

func (s *shredder) shred(n *node, data arrow.ArrayData, d descent) error {
	d.first += data.Offset()
	if valid := validity(data); valid != nil && d.length > 0 {
		length := d.length
		if d = s.dropNulls(d, valid, n.def-1); d.length < length && !n.optional {
			return fmt.Errorf("column %q must not be null", strings.Join(n.path, "."))
		}
	}
	if n.leaf != nil {
		s.cells[n.leaf.index] = s.leafCells(n.leaf, data, d)
		return nil
	}
	if n.dataType.ID() != arrow.STRUCT {
		d = s.enterLists(n, buffer[int32](data, 1), d)
	}
	for _, child := range n.children {
		if err := s.shred(child, data.Children()[child.source], d); err != nil {
			return err
		}
	}
	return nil
}

func buffer[T any](data arrow.ArrayData, i int) []T {
	if data.Buffers()[i] == nil {
		return nil
	}
	return unsafecast.Slice[T](data.Buffers()[i].Bytes())
}

// dropNulls ends the cells of null elements at the given level.
func (s *shredder) dropNulls(d descent, valid []byte, level byte) descent {
	if d.picks == nil && bitutil.CountSetBits(valid, d.first, d.length) == d.length {
		return d
	}
	def, picks, kept := allocate[byte](&s.scratch, d.count), allocate[int32](&s.scratch, d.length), 0
	if d.def == nil && d.picks == nil {
		for i := range def {
			at := uint(d.first + i)
			bit := valid[at/8] >> (at % 8) & 1
			def[i], picks[kept] = level|-bit, int32(i)
			kept += int(bit)
		}
	} else {
		next := 0
		for i := range def {
			if d.def != nil && d.def[i] != present {
				def[i] = d.def[i]
				continue
			}
			at := d.position(next)
			bit := valid[at/8] >> (at % 8) & 1
			def[i], picks[kept] = level|-bit, int32(at-d.first)
			kept += int(bit)
			next++
		}
	}
	d.def, d.picks, d.length = def, picks[:kept], kept
	return d
}

// enterLists replaces each present cell by those of its list's elements.
func (s *shredder) enterLists(n *node, offsets []int32, d descent) descent {
	var out descent
	span := 0
	if d.length > 0 {
		out.first = int(offsets[d.position(0)])
		span = int(offsets[d.position(d.length-1)+1]) - out.first
	}
	def := fill(allocate[byte](&s.scratch, d.count+span), present)
	rep := fill(allocate[byte](&s.scratch, d.count+span), n.rep+1)
	next := 0
	for i := range d.count {
		rep[out.count] = 0
		if d.rep != nil {
			rep[out.count] = d.rep[i]
		}
		if d.def != nil && d.def[i] != present {
			def[out.count] = d.def[i]
			out.count++
			continue
		}
		at := d.position(next)
		size := int(offsets[at+1] - offsets[at])
		def[out.count] = n.def | byte(-min(size, 1))
		out.count += max(size, 1)
		out.length += size
		next++
	}
	out.def, out.rep = def[:out.count], rep[:out.count]
	if out.length < span { // null lists have elements, which are not to be written
		out.picks = allocate[int32](&s.scratch, out.length)[:0]
		for i := range d.length {
			at := d.position(i)
			for element := offsets[at]; element < offsets[at+1]; element++ {
				out.picks = append(out.picks, element-int32(out.first))
			}
		}
	}
	return out
}

func (s *shredder) leafCells(l *leaf, data arrow.ArrayData, d descent) cells {
	c := cells{count: d.count, rep: d.rep, values: values{width: l.width}}
	if d.length < d.count {
		c.def = allocate[byte](&s.scratch, d.count)
		for i, level := range d.def {
			c.def[i] = byte(min(int(level), int(l.def)))
		}
	}
	if d.length > 0 {
		c.values = s.physicalValues(l, data, d.first, d.position(d.length-1)+1)
		if d.picks != nil {
			c.values = c.gather(d.picks, &s.scratch)
		}
	}
	return c
}

// physicalValues returns the array's slots from lo up to hi, null or not.
func (s *shredder) physicalValues(l *leaf, data arrow.ArrayData, lo, hi int) values {
	if l.width == 0 {
		return values{data: buffer[byte](data, 2), offsets: buffer[int32](data, 1)[lo : hi+1]}
	}
	if l.dataType.ID() != arrow.DECIMAL128 && l.dataType.(arrow.FixedWidthDataType).BitWidth() == 8*l.width {
		return values{width: l.width, data: buffer[byte](data, 1)[lo*l.width : hi*l.width]}
	}
	out := allocate[byte](&s.scratch, (hi-lo)*l.width)
	switch l.dataType.ID() {
	case arrow.BOOL:
		bits := buffer[byte](data, 1)
		for i := range out {
			at := uint(lo + i)
			out[i] = bits[at/8] >> (at % 8) & 1
		}
	case arrow.INT8:
		widen(out, buffer[int8](data, 1)[lo:hi])
	case arrow.INT16:
		widen(out, buffer[int16](data, 1)[lo:hi])
	default:
		storeDecimals(out, buffer[decimal128.Num](data, 1)[lo:hi], l.width)
	}
	return values{width: l.width, data: out}
}

func widen[T int8 | int16](to []byte, from []T) {
	out := unsafecast.Slice[int32](to)
	for i, v := range from {
		out[i] = int32(v)
	}
}

func storeDecimals(out []byte, decimals []decimal128.Num, width int) {
	switch width {
	case 4:
		storeLowBits[uint32](out, decimals)
	case 8:
		storeLowBits[uint64](out, decimals)
	default:
		for i, v := range decimals {
			binary.BigEndian.PutUint64(out[16*i:], uint64(v.HighBits()))
			binary.BigEndian.PutUint64(out[16*i+8:], v.LowBits())
		}
	}
}

func storeLowBits[T uint32 | uint64](to []byte, decimals []decimal128.Num) {
	out := unsafecast.Slice[T](to)[:len(decimals)]
	for i, v := range decimals {
		out[i] = T(v.LowBits())
	}
}

// weigh estimates the bytes that the elements from lo up to hi take once shredded.
func weigh(n *node, data arrow.ArrayData, lo, hi int) int {
	if lo == hi {
		return 0
	}
	lo, hi = lo+data.Offset(), hi+data.Offset()
	size := hi - lo
	if n.leaf != nil && n.leaf.width > 0 {
		return size * (n.leaf.width + 1)
	}
	if n.dataType.ID() != arrow.STRUCT {
		offsets := buffer[int32](data, 1)
		lo, hi = int(offsets[lo]), int(offsets[hi])
	}
	if n.leaf != nil {
		return 5*size + hi - lo
	}
	for _, child := range n.children {
		size += weigh(child, data.Children()[child.source], lo, hi)
	}
	return size
}
