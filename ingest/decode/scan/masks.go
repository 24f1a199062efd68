// Package scan finds the structure of CSV and JSON text: records, fields and
// tokens. It gives no meaning to values, and imports nothing of this module.
package scan

import (
	"encoding/binary"
	"slices"
)

// Padding is how many zero bytes of capacity must follow the text that this
// package is given. They let it read whole words, and end every token.
const Padding = 64

// Pad returns text with zeroed Padding behind it, moving it only if it must.
func Pad(text []byte) []byte {
	text = slices.Grow(text, Padding)
	clear(text[len(text) : len(text)+Padding])
	return text
}

// block has a bit for each of 64 bytes, in one mask for each of four wanted bytes.
type block [4]uint64

// wanted is the four bytes to look for, and then bits to set in each byte
// before it is compared with the last two.
type wanted [5]byte

// Portable makes decoding do without the processor's vector instructions.
// Tests set it, before any scanning starts.
var Portable = !hasVectors

func findMasks(blocks []block, text []byte, want wanted) []block {
	n := (len(text) + 63) / 64
	blocks, text = slices.Grow(blocks[:0], n)[:n], text[:n*64]
	if Portable {
		portableMasks(blocks, text, &want)
	} else if n > 0 {
		vectorMasks(blocks, text, &want)
	}
	return blocks
}

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// zeroBytes has a bit for each byte of w that is zero.
func zeroBytes(w uint64) uint64 {
	return (^(w&^highs + 0x7F*ones | w) & highs) * 0x0002040810204081 >> 56
}

func portableMasks(blocks []block, text []byte, want *wanted) {
	a, b, c, d := uint64(want[0])*ones, uint64(want[1])*ones, uint64(want[2])*ones, uint64(want[3])*ones
	set := uint64(want[4]) * ones
	for i := range blocks {
		var m0, m1, m2, m3 uint64
		part := (*[64]byte)(text[i*64:])
		for at := 56; at >= 0; at -= 8 {
			w := binary.LittleEndian.Uint64(part[at:])
			m0, m1 = m0<<8|zeroBytes(w^a), m1<<8|zeroBytes(w^b)
			m2, m3 = m2<<8|zeroBytes((w|set)^c), m3<<8|zeroBytes((w|set)^d)
		}
		blocks[i] = block{m0, m1, m2, m3}
	}
}

// between sets the bits from each odd set bit up to, but without, the next.
func between(m uint64) uint64 {
	m ^= m << 1
	m ^= m << 2
	m ^= m << 4
	m ^= m << 8
	m ^= m << 16
	return m ^ m<<32
}
