package parquetio

import (
	"io"
	"sync"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"
)

// arena hands out memory that is all given back at once.
type arena struct {
	block []uint64
	used  int
}

func (a *arena) reset() { a.used = 0 }

// allocate returns n elements of any content. T must hold no pointers.
func allocate[T any](a *arena, n int) []T {
	var element T
	words := n*int(unsafe.Sizeof(element))/8 + 1
	if a.used+words > len(a.block) {
		a.block, a.used = make([]uint64, max(2*len(a.block), words)), 0
	}
	a.used += words
	return unsafecast.Slice[T](a.block[a.used-words : a.used])[:n:n]
}

// reserve makes room for n more elements. Doubling leaves less garbage than
// append does, but would leave too much of a large buffer unused.
func reserve[T any](buffer []T, n int) []T {
	if len(buffer)+n <= cap(buffer) {
		return buffer
	}
	const large = 1 << 20
	growth := max(min(cap(buffer), large), cap(buffer)/3)
	return append(make([]T, 0, max(cap(buffer)+growth, len(buffer)+n)), buffer...)
}

// recycle empties a buffer, and lets go of one that has become far too large.
func recycle[T any](buffer []T) []T {
	if cap(buffer) > 8*len(buffer)+(256<<10) {
		return nil
	}
	return buffer[:0]
}

// fill sets every byte of buffer.
func fill(buffer []byte, value byte) []byte {
	if len(buffer) > 0 {
		buffer[0] = value
	}
	for n := 1; n < len(buffer); n *= 2 {
		copy(buffer[n:], buffer[:n])
	}
	return buffer
}

const blockBytes = 256 << 10

var spareBlocks = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// blocks is a buffer that, past its first block, grows without copying and gives its memory back when reset.
type blocks struct {
	first []byte
	more  [][]byte
}

func (b *blocks) add(data []byte) {
	n := min(len(data), blockBytes-len(b.first))
	b.first = append(reserve(b.first, n), data[:n]...)
	for data = data[n:]; len(data) > 0; data = data[n:] {
		if len(b.more) == 0 || len(b.more[len(b.more)-1]) == blockBytes {
			b.more = append(b.more, spareBlocks.Get().(*[blockBytes]byte)[:0])
		}
		last := &b.more[len(b.more)-1]
		n = min(len(data), blockBytes-len(*last))
		*last = append(*last, data[:n]...)
	}
}

func (b *blocks) len() int {
	if last := len(b.more) - 1; last >= 0 {
		return len(b.first) + last*blockBytes + len(b.more[last])
	}
	return len(b.first)
}

func (b *blocks) writeTo(w io.Writer) error {
	_, err := w.Write(b.first)
	for i := 0; i < len(b.more) && err == nil; i++ {
		_, err = w.Write(b.more[i])
	}
	return err
}

func (b *blocks) reset() {
	for _, block := range b.more {
		spareBlocks.Put((*[blockBytes]byte)(block[:blockBytes]))
	}
	b.first, b.more = recycle(b.first), nil
}
