package parquetio

import "encoding/binary"

// snappyTag is what the first byte of a Snappy element says.
type snappyTag struct {
	// A copy lies as far back as the next two bytes within mask, and high, say.
	mask, high uint32
	length     uint32
	// nearest is the least distance at which one move of 32 bytes does the element.
	nearest uint32
}

var snappyTags = func() (tags [256]snappyTag) {
	for tag := range uint32(len(tags)) {
		t := snappyTag{length: tag>>2 + 1}
		switch tag & 3 {
		case copyShort:
			t = snappyTag{mask: 0xFF, high: tag >> 5 << 8, length: tag>>2&7 + 4, nearest: tag>>2&7 + 4}
		case copyLong:
			t.mask, t.nearest = 0xFFFF, t.length
		}
		if t.length > 32 || tag&3 > copyLong {
			t.nearest = 1 << 16
		}
		tags[tag] = t
	}
	return tags
}()

// unsnappy fills out from a sound Snappy block, if both have pagePadding behind them. The
// library's decoder, which does the rest, branches at each element and takes twice as long on text.
func unsnappy(out, block []byte) bool {
	size, header := binary.Uvarint(block)
	return hasKernels && header > 0 && size == uint64(len(out)) && size > 0 &&
		min(cap(out)-len(out), cap(block)-len(block)) >= pagePadding && expandElements(out, block[header:], &snappyTags)
}
