package ledger

import (
	"container/heap"
	"sort"

	"github.com/deltaload/deltaload/internal/storage"
)

// part is a segment or a run: entries sorted by path, in compressed blocks.
type part struct {
	name   string
	header header
	blocks []block
	format int
	// filters hold sorted keys, and always stay in memory.
	filters  [][]byte
	index    []indexPage
	unstored []byte // the encoded form, while a repair has yet to store it
	// store and object are set once the part has been shed.
	store  storage.Store
	object string
	// Lookups come in path order, so one decoded block serves most of them.
	recent blockBuffer
}

type block struct {
	first, last string
	span
}

// blockBuffer holds one decoded block, and reuses its memory for the next.
type blockBuffer struct {
	block       *block
	packed, raw []byte
	entries     []Entry
}

func (buffer *blockBuffer) decode(p *part, number int) ([]Entry, error) {
	b := &p.blocks[number]
	if buffer.block == b {
		return buffer.entries, nil
	}
	packed, err := p.bytesOf(&b.span, &buffer.packed)
	if err != nil {
		return nil, err
	}
	raw, err := decompressor().DecodeAll(packed, buffer.raw[:0])
	buffer.block, buffer.raw, buffer.entries = nil, raw, buffer.entries[:0]
	c := newCursor(raw)
	for err == nil && c.more() {
		buffer.entries = append(buffer.entries, Entry{})
		c.readEntry(&buffer.entries[len(buffer.entries)-1], p.format)
	}
	if err != nil || c.failed || len(buffer.entries) == 0 {
		return nil, damaged(p.name, errMalformed)
	}
	buffer.block = b
	return buffer.entries, nil
}

func (p *part) appendByPath(found []Entry, path string) ([]Entry, error) {
	if len(p.blocks) == 0 || path > p.blocks[len(p.blocks)-1].last {
		return found, nil
	}
	number := sort.Search(len(p.blocks), func(i int) bool { return p.blocks[i].last >= path })
	for ; number < len(p.blocks) && p.blocks[number].first <= path; number++ {
		entries, err := p.recent.decode(p, number)
		if err != nil {
			return nil, err
		}
		at := sort.Search(len(entries), func(i int) bool { return entries[i].Path >= path })
		for ; at < len(entries) && entries[at].Path == path; at++ {
			found = append(found, entries[at])
		}
	}
	return found, nil
}

// walk visits the entries of all parts in sorted order, until visit returns
// false. The entry is only valid during the call.
func walk(parts []*part, visit func(*Entry) bool) error {
	var readers readerHeap
	for _, p := range parts {
		reader := &partReader{part: p}
		if more, err := reader.fill(); err != nil {
			return err
		} else if more {
			readers = append(readers, reader)
		}
	}
	heap.Init(&readers)
	for len(readers) > 0 {
		top := readers[0]
		if !visit(&top.unread[0]) {
			return nil
		}
		top.unread = top.unread[1:]
		if more, err := top.fill(); err != nil {
			return err
		} else if more {
			heap.Fix(&readers, 0)
		} else {
			heap.Pop(&readers)
		}
	}
	return nil
}

type partReader struct {
	part      *part
	nextBlock int
	buffer    blockBuffer
	unread    []Entry
}

func (r *partReader) fill() (more bool, err error) {
	if len(r.unread) == 0 && r.nextBlock < len(r.part.blocks) {
		r.unread, err = r.buffer.decode(r.part, r.nextBlock)
		r.nextBlock++
	}
	return len(r.unread) > 0, err
}

type readerHeap []*partReader

func (h readerHeap) Len() int      { return len(h) }
func (h readerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *readerHeap) Push(x any)   { *h = append(*h, x.(*partReader)) }

func (h readerHeap) Less(i, j int) bool {
	a, b := &h[i].unread[0], &h[j].unread[0]
	if a.Path != b.Path {
		return a.Path < b.Path
	}
	return compareInTime(*a, *b) < 0
}

func (h *readerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
