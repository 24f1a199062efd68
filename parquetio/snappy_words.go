package parquetio

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
)

const (
	copyShort, copyLong = 1, 2 // tags of copies with one and two bytes of offset
	// leadWords start a page as they are, so that each later word has two before it.
	leadWords = 2
	wordReach = 1 << 13
)

// wordShape is how to write a word whose high bytes are those of the word before.
type wordShape struct {
	limit uint64 // just above the low bytes, or 0 if all are written
	frame uint64 // the tags around them
	tail  uint64 // the number of high bytes that are copied
	size  uint64
}

// wordShapes goes by the number of equal high bytes.
var wordShapes = func() (shapes [9]wordShape) {
	for equal := range shapes {
		shapes[equal] = wordShape{frame: 7 << 2, size: 9}
		if high := uint64(min(equal, 7)); high >= 4 { // a copy is of four bytes or more
			low := 8 - high
			highCopy := (high-4)<<2 | copyShort | 8<<8
			shapes[equal] = wordShape{limit: 1 << (8 * low), frame: (low-1)<<2 | highCopy<<(8+8*low), tail: high, size: low + 3}
		}
	}
	return shapes
}()

// compressWords looks for just two kinds of match, so that it need not search or
// guess at branches: a whole recent word, and the high bytes of the word before.
func (p *pager) compressWords(body []byte) []byte {
	words := unsafecast.Slice[uint64](body)
	if len(words) <= leadWords {
		return nil
	}
	out := reserve(p.shortened[:0], 9*len(words)+16)
	out = append(appendLiteralTag(out, 8*leadWords), body[:8*leadWords]...)
	match := matchWords
	if hasKernels {
		match = matchWordsFast
	}
	// Stale places do no harm, since every match is checked.
	p.shortened = out[:len(out)+match(out[len(out):cap(out)], words, p.recentPlaces(), &wordShapes)]
	return p.shortened
}

// matchWords writes the elements for all but the leading words.
func matchWords(out []byte, words []uint64, recent *recentPlaces, shapes *[9]wordShape) (written int) {
	var limit, tail uint64 // of the last element
	for i := leadWords; i < len(words); i++ {
		word, before := words[i], words[i-1]
		place := &recent[word*firstMixer>>(64-recentBits)]
		back := (i - int(*place)) & (wordReach - 1)
		if *place = uint16(i); back == 0 || back >= i {
			back = 1
		}
		if words[i-back] == word {
			length := uint64(8)
			if words[i-back-1]^before < limit {
				written, length = written-2, 8+tail
			}
			binary.LittleEndian.PutUint64(out[written:], uint64(8*back)<<8|(length-1)<<2|copyLong)
			written, limit = written+3, 0
			continue
		}
		shape := &shapes[bits.LeadingZeros64(word^before)/8]
		binary.LittleEndian.PutUint64(out[written+1:], word)
		binary.LittleEndian.PutUint64(out[written:], word&(shape.limit-1)<<8|shape.frame)
		written, limit, tail = written+int(shape.size), shape.limit, shape.tail
	}
	return written
}
