package parquetio

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// runs decodes the hybrid of repeated and bit-packed runs a piece at a time, so
// that a few bytes that stand for a billion values take no memory.
type runs struct {
	data  []byte // followed by pagePadding
	width uint
	// The current run has repeats of value, or else packed values of which unpacked come first.
	repeats, packed int
	value           int32
	unpacked        []int32
	group           [8]int32
}

func runsUpTo(maximum int32, data []byte) runs {
	return runs{data: data, width: uint(bits.Len32(uint32(maximum)))}
}

func (r *runs) start() error {
	header, used := binary.Uvarint(r.data)
	if used <= 0 || header >= 1<<32 || r.width > 32 {
		return errMalformedPage
	}
	r.data = r.data[used:]
	switch size := int(r.width+7) / 8; {
	case header&1 == 1:
		r.packed = 8 * int(header>>1)
	case size > len(r.data):
		return errMalformedPage
	default:
		r.repeats, r.value, r.data = int(header>>1), int32(head(r.data[:cap(r.data)], 0, size)), r.data[size:]
	}
	return nil
}

// skipRepeats passes over count values if they are one run of value, and reports whether it did.
func (r *runs) skipRepeats(value int32, count int) bool {
	if r.repeats+r.packed+len(r.unpacked) == 0 && r.start() != nil || r.repeats < count || r.value != value {
		return false
	}
	r.repeats -= count
	return true
}

func (r *runs) read(out []int32) error {
	for len(out) > 0 {
		switch {
		case len(r.unpacked) > 0:
			n := copy(out, r.unpacked)
			out, r.unpacked = out[n:], r.unpacked[n:]
		case r.repeats > 0:
			n := min(r.repeats, len(out))
			for i := range out[:n] {
				out[i] = r.value
			}
			out, r.repeats = out[n:], r.repeats-n
		case r.packed > 0:
			into := out[:min(r.packed, len(out))&^7]
			if out = out[len(into):]; len(into) == 0 {
				into, r.unpacked = r.group[:], r.group[:]
			}
			// Some writers leave out the bytes that only fill the last group.
			size := len(into) / 8 * int(r.width)
			if size > len(r.data) {
				if len(r.unpacked) == 0 || 8*len(r.data) < int(r.width) {
					return errMalformedPage
				}
				r.unpacked = r.unpacked[:8*len(r.data)/int(r.width)]
			}
			if r.width == 0 {
				clear(into)
			} else {
				bitpack.Unpack(into, r.data[:size+bitpack.PaddingInt32], r.width)
			}
			r.data, r.packed = r.data[min(size, len(r.data)):], r.packed-len(into)
		default:
			if err := r.start(); err != nil {
				return err
			}
		}
	}
	return nil
}
