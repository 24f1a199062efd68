package parquetio

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/zeebo/xxh3"
)

const (
	maxDictionaryBytes = 1 << 20
	// shortText is the longest text that fits two words, with its length in the last byte.
	shortText = 15
	// The mixers are odd numbers whose products spread a key's bits.
	firstMixer, secondMixer = 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93
)

// hashSeed keeps chosen values from piling up in one slot. It does not affect the output.
var hashSeed = rand.Uint64() | 1

// dictionary numbers the distinct values of a column chunk. Its small slots stay in the cache.
type dictionary struct {
	entries values
	// keys has a number itself, and a hash of a text. Equal keys and tails make short texts equal.
	keys, tails []uint64
	slots       []uint16 // an entry's index plus one, or 0
	roomy       int      // is the number of slots up to which it is kept nearly empty
	shift       uint
	warmth      uint64 // keeps the compiler from dropping warm
}

func (d *dictionary) reset() {
	d.entries.reset()
	d.keys, d.tails = d.keys[:0], d.tails[:0]
	clear(d.slots)
}

// free is reset, for a dictionary that is not going to be used soon.
func (d *dictionary) free() { *d = dictionary{entries: values{width: d.entries.width}, roomy: d.roomy} }

func slotOf(key, seed uint64, shift uint) int {
	// Folding the product spreads decimal fractions, whose bits repeat, under every seed.
	high, low := bits.Mul64(key^seed, firstMixer)
	return int((high ^ low) * secondMixer >> (shift & 63))
}

func (d *dictionary) grow() {
	d.slots = make([]uint16, max(2*len(d.slots), 64))
	d.shift = uint(65 - bits.Len(uint(len(d.slots))))
	for i, key := range d.keys {
		slot := slotOf(key, hashSeed, d.shift)
		for d.slots[slot] != 0 {
			slot = (slot + 1) & (len(d.slots) - 1)
		}
		d.slots[slot] = uint16(i + 1)
	}
}

// insert adds a value at an empty slot, unless the dictionary is full.
func (d *dictionary) insert(slot int, key uint64, value []byte) bool {
	if len(d.keys) == math.MaxUint16 || len(d.entries.data)+len(value) > maxDictionaryBytes {
		return false
	}
	d.keys = append(reserve(d.keys, 1), key)
	d.slots[slot] = uint16(len(d.keys))
	if d.entries.width == 8 {
		d.entries.data = unsafecast.Slice[byte](d.keys)
	} else {
		d.entries.data = append(reserve(d.entries.data, len(value)), value...)
	}
	if d.entries.width == 0 {
		if len(d.keys) == 1 {
			d.entries.offsets = append(d.entries.offsets, 0)
		}
		d.entries.offsets = append(d.entries.offsets, int32(len(d.entries.data)))
	}
	// A collision costs a mispredicted branch, so a small table is kept nearly empty.
	if 4*len(d.keys) > len(d.slots) || 64*len(d.keys) > len(d.slots) && len(d.slots) < d.roomy {
		d.grow()
	}
	return true
}

// index writes the entry of each value to out. It returns how many it did before it was full.
func (d *dictionary) index(v values, out []int32) int {
	if d.slots == nil {
		d.grow()
	}
	if len(out) > len(d.slots)/128 {
		d.warmth = warm(unsafecast.Slice[uint64](d.slots)) + warm(d.keys)
	}
	switch v.width {
	case 4:
		return indexNumbers(d, unsafecast.Slice[uint32](v.data), out)
	case 8:
		return indexNumbers(d, unsafecast.Slice[uint64](v.data), out)
	}
	for done := 0; ; done++ {
		var slot int
		var key, tail uint64
		if done, slot, key, tail = d.findTexts(&v, out, done); done == len(out) || !d.insert(slot, key, v.at(done)) {
			return done
		}
		out[done], d.tails = int32(len(d.tails)), append(reserve(d.tails, 1), tail)
	}
}

// warm reads a word of each cache line. Other columns have pushed the table out
// of the cache, and in order it comes back many times faster than at random.
func warm(words []uint64) (sum uint64) {
	for i := 0; i < len(words); i += 8 {
		sum += words[i]
	}
	return sum
}

func indexNumbers[T uint32 | uint64](d *dictionary, numbers []T, out []int32) int {
	for start := 0; start < len(out); start += 64 {
		end := min(start+64, len(out))
		for misses := guessNumbers(d, numbers[start:end], out[start:end]); misses != 0; misses &= misses - 1 {
			i := start + bits.TrailingZeros64(misses)
			key := uint64(numbers[i])
			slot := slotOf(key, hashSeed, d.shift)
			for d.slots[slot] != 0 && d.keys[d.slots[slot]-1] != key {
				slot = (slot + 1) & (len(d.slots) - 1)
			}
			if entry := d.slots[slot]; entry != 0 {
				out[i] = int32(entry - 1)
			} else if out[i] = int32(len(d.keys)); !d.insert(slot, key, unsafecast.Slice[byte](numbers[i:i+1])) {
				return i
			}
		}
	}
	return len(out)
}

// guessNumbers takes the entry in the first slot of up to 64 numbers, and has a bit for each
// where that is wrong. With no branch to mispredict, its cache misses overlap.
func guessNumbers[T uint32 | uint64](d *dictionary, numbers []T, out []int32) (misses uint64) {
	slots, keys, shift, seed := d.slots, d.keys, d.shift, hashSeed
	if len(keys) == 0 {
		return 1<<len(numbers) - 1
	}
	if out = out[:len(numbers)]; hasKernels {
		return guessFast(d, seed, (*byte)(unsafe.Pointer(&numbers[0])), int(unsafe.Sizeof(numbers[0])), out)
	}
	for i, number := range numbers {
		entry := int(slots[slotOf(uint64(number), seed, shift)]) - 1
		entry &^= entry >> 63 // an empty slot guesses the first entry
		out[i] = int32(entry)
		difference := keys[entry] ^ uint64(number)
		misses = misses>>1 | (difference|-difference)&(1<<63)
	}
	return misses >> (64 - len(numbers))
}

// findTexts goes from i up to the first new value, and returns its place, slot, key and tail.
func (d *dictionary) findTexts(v *values, out []int32, i int) (_, slot int, key, tail uint64) {
	slots, keys, shift, seed := d.slots, d.keys, d.shift, hashSeed
	data, offsets := v.data, v.offsets[:len(out)+1]
	for ; i < len(out); i++ {
		if hasKernels && offsets[i+1]-offsets[i] <= shortText {
			if i += findShortTexts(d, seed, data[:cap(data)], offsets[i:], out[i:]); i == len(out) {
				break
			}
		}
		start, end := int(offsets[i]), int(offsets[i+1])
		length := end - start
		if length <= shortText {
			tail = head(data, min(start+8, end), end) | uint64(length)<<56
			key = head(data, start, end) ^ tail*seed
		} else {
			key, tail = xxh3.HashSeed(data[start:end], seed), 1<<63
		}
		for slot = slotOf(key, seed, shift); ; slot = (slot + 1) & (len(slots) - 1) {
			entry := int(slots[slot]) - 1
			if entry < 0 {
				return i, slot, key, tail
			}
			if keys[entry] == key && d.tails[entry] == tail && (length <= shortText || bytes.Equal(d.entries.at(entry), data[start:end])) {
				out[i] = int32(entry)
				break
			}
		}
	}
	return i, 0, 0, 0
}

var headMasks = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// head returns the first eight bytes of data[start:end], little-endian and padded with zeros.
func head(data []byte, start, end int) uint64 {
	word := data[start:]
	if len(word) < 8 {
		var padded [8]byte
		copy(padded[:], word)
		word = padded[:]
	}
	return binary.LittleEndian.Uint64(word) & headMasks[min(end-start, 8)]
}
