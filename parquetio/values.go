package parquetio

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
)

// values is a run of values without nulls, in their physical type. Like Arrow's
// buffers, it takes the processor to be little-endian.
type values struct {
	width   int // bytes for each value; 0 if offsets delimit them
	data    []byte
	offsets []int32
}

// cells is what some whole rows hold in one leaf column.
type cells struct {
	count int
	def   []byte // nil if every cell has a value
	rep   []byte // nil unless the leaf is repeated
	values
}

func (v *values) len() int {
	if v.width > 0 {
		return len(v.data) / v.width
	}
	return max(len(v.offsets)-1, 0)
}

func (v *values) at(i int) []byte {
	if v.width > 0 {
		return v.data[i*v.width : (i+1)*v.width]
	}
	return v.data[v.offsets[i]:v.offsets[i+1]]
}

// slice returns the values from lo up to hi, without copying.
func (v *values) slice(lo, hi int) values {
	if v.width > 0 {
		return values{width: v.width, data: v.data[lo*v.width : hi*v.width]}
	}
	return values{data: v.data, offsets: v.offsets[lo : hi+1]}
}

func (v *values) reset() { v.data, v.offsets = recycle(v.data), recycle(v.offsets) }

// gather returns the picked values.
func (v *values) gather(picks []int32, scratch *arena) values {
	if v.width == 0 {
		return v.gatherBytes(picks, scratch)
	}
	out := values{width: v.width, data: allocate[byte](scratch, len(picks)*v.width)}
	v.gatherInto(out.data, picks)
	return out
}

func (v *values) gatherInto(to []byte, picks []int32) {
	switch v.width {
	case 1:
		gatherFixed[byte](to, v.data, picks)
	case 2:
		gatherFixed[uint16](to, v.data, picks)
	case 4:
		gatherFixed[uint32](to, v.data, picks)
	case 8:
		gatherFixed[uint64](to, v.data, picks)
	case 16:
		gatherFixed[[16]byte](to, v.data, picks)
	default:
		entries := slices.Clip(v.data)
		for i, pick := range picks {
			copy(to[i*v.width:], entries[int(pick)*v.width:][:v.width])
		}
	}
}

func gatherFixed[T any](to, from []byte, picks []int32) {
	out, in := unsafecast.Slice[T](to)[:len(picks)], unsafecast.Slice[T](from)
	for i, pick := range picks {
		out[i] = in[pick]
	}
}

func (v *values) gatherBytes(picks []int32, scratch *arena) values {
	from, offsets := v.offsets, allocate[int32](scratch, len(picks)+1)
	var first, gaps int32
	if len(picks) > 0 {
		first = from[picks[0]]
	}
	end := first
	offsets[0] = 0
	for i, pick := range picks {
		gaps |= from[pick] ^ end
		end += from[pick+1] - from[pick]
		offsets[i+1] = end - first
	}
	// Nulls rarely take up bytes, so leaving them out rarely needs a copy.
	if gaps == 0 {
		return values{data: v.data[first:], offsets: offsets}
	}
	data := allocate[byte](scratch, int(end-first))
	for i, pick := range picks {
		copy(data[offsets[i]:], v.data[from[pick]:from[pick+1]])
	}
	return values{data: data, offsets: offsets}
}

// append copies more to the end of v.
func (v *values) append(more values) {
	if v.width > 0 {
		v.data = append(reserve(v.data, len(more.data)), more.data...)
		return
	}
	if len(v.offsets) == 0 {
		v.offsets = append(v.offsets, 0)
	}
	first, last := more.offsets[0], more.offsets[len(more.offsets)-1]
	shift := int32(len(v.data)) - first
	for _, offset := range more.offsets[1:] {
		v.offsets = append(v.offsets, offset+shift)
	}
	v.data = append(reserve(v.data, int(last-first)), more.data[first:last]...)
}
