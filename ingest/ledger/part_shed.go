package ledger

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage"
)

// A local part of this size leaves its blocks on disk. In a bucket a request
// for each lookup would cost more than the memory does.
const minShedSize = 32 << 10

// span is a stretch of a part's object, in memory unless it has been shed.
type span struct {
	data         []byte
	offset, size int
	digest       uint64
}

func sheds(store storage.Store, size int) bool { return size >= minShedSize && !storage.Remote(store) }

// shed lets go of the bytes that a part was parsed from.
func (p *part) shed(store storage.Store, object string) {
	drop := func(s *span) { s.data, s.digest = nil, xxh3.Hash(s.data) }
	for i := range p.blocks {
		drop(&p.blocks[i].span)
	}
	for i := range p.index {
		drop(&p.index[i].span)
	}
	p.filters[0], p.store, p.object = slices.Clone(p.filters[0]), store, object
}

// bytesOf returns a span's bytes, for which it may use buffer.
func (p *part) bytesOf(s *span, buffer *[]byte) ([]byte, error) {
	if s.data != nil || p.store == nil {
		return s.data, nil
	}
	file, err := p.store.Open(context.Background(), p.object) // a local read cannot be cancelled
	if errors.Is(err, storage.ErrNotExist) {
		return nil, damaged(p.name, errMissing)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	*buffer = slices.Grow((*buffer)[:0], s.size)[:s.size]
	if _, err := file.ReadAt(*buffer, int64(s.offset)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if xxh3.Hash(*buffer) != s.digest {
		return nil, damaged(p.name, errChecksum)
	}
	return *buffer, nil
}
