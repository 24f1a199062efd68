package storage

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// Read keeps this many ranges of this size under way.
	chunkSize   = 4 << 20
	chunksAhead = 8
	// ReadAt serves small reads from blocks, of which each column being read needs one.
	blockSize    = 512 << 10
	cachedBlocks = 128
	ownBlocks    = 16 // the rest are borrowed
	// A reply that nobody reads holds a connection, and on MinIO a lock that stops the object's writers.
	idleReply = 2 * time.Second
)

// largeFile is an object that is read as it is asked for.
type largeFile struct {
	*revision
	ctx    context.Context
	cancel context.CancelFunc

	reading  sync.Mutex
	first    stream // the reply to Open
	ahead    []*chunk
	asked    int64 // where the last chunk asked for ends
	spare    []byte
	forAhead loan // all chunks but one

	caching   sync.Mutex
	blocks    []*chunk // the most recently used is last
	forBlocks loan
}

// chunk is a range that is being fetched until done is closed.
type chunk struct {
	offset int64
	data   []byte
	used   int
	done   chan struct{}
	err    error
}

func newLargeFile(ctx context.Context, cancel context.CancelFunc, source *revision, body io.ReadCloser) *largeFile {
	end := source.info.Size
	if end > 2*chunkSize {
		end = chunkSize
	}
	f := &largeFile{revision: source, ctx: ctx, cancel: cancel, first: stream{source: source, end: end, body: body}, asked: end}
	f.dropIfIdle(0)
	return f
}

// dropIfIdle closes the first reply when Read stops advancing. A later Read resumes it.
func (f *largeFile) dropIfIdle(offset int64) {
	time.AfterFunc(idleReply, func() {
		f.reading.Lock()
		defer f.reading.Unlock()
		if f.first.offset == offset {
			f.first.close()
		} else {
			f.dropIfIdle(f.first.offset)
		}
	})
}

func (f *largeFile) fetch(offset int64, buffer []byte) *chunk {
	c := &chunk{offset: offset, data: buffer[:min(int64(cap(buffer)), f.info.Size-offset)], done: make(chan struct{})}
	go func() {
		defer close(c.done)
		c.err = f.fill(f.ctx, c.data, offset)
	}()
	return c
}

func (f *largeFile) Read(p []byte) (int, error) {
	f.reading.Lock()
	defer f.reading.Unlock()
	if err := f.ctx.Err(); err != nil || len(p) == 0 {
		return 0, err
	}
	// A reader that only looks at the start should not set off the whole window.
	for f.first.offset >= smallObject && len(f.ahead) < chunksAhead && f.asked < f.info.Size && f.forAhead.resize(len(f.ahead)*chunkSize) {
		if f.spare == nil {
			f.spare = make([]byte, chunkSize)
		}
		f.ahead = append(f.ahead, f.fetch(f.asked, f.spare))
		f.asked, f.spare = f.asked+chunkSize, nil
	}
	if f.first.offset < f.first.end {
		return f.first.read(f.ctx, p)
	}
	f.first.close()
	if len(f.ahead) == 0 {
		return 0, io.EOF
	}
	next := f.ahead[0]
	if <-next.done; next.err != nil {
		return 0, next.err
	}
	n := copy(p, next.data[next.used:])
	if next.used += n; next.used == len(next.data) {
		f.ahead, f.spare = slices.Delete(f.ahead, 0, 1), next.data
		f.forAhead.resize((len(f.ahead) - 1) * chunkSize)
	}
	return n, nil
}

func (f *largeFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("read at a negative offset")
	}
	n := int(min(int64(len(p)), max(f.info.Size-offset, 0)))
	read := f.readCached
	if n >= blockSize {
		read = f.readDirect
	}
	if err := read(p[:n], offset); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *largeFile) readDirect(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(f.ctx)
	group.SetLimit(chunksAhead)
	for from := 0; from < len(p); from += chunkSize {
		group.Go(func() error { return f.fill(ctx, p[from:min(from+chunkSize, len(p))], offset+int64(from)) })
	}
	return group.Wait()
}

func (f *largeFile) readCached(p []byte, offset int64) error {
	for len(p) > 0 {
		block := f.block(offset - offset%blockSize)
		if <-block.done; block.err != nil {
			f.caching.Lock()
			defer f.caching.Unlock()
			f.blocks = slices.DeleteFunc(f.blocks, func(c *chunk) bool { return c == block })
			return block.err
		}
		n := copy(p, block.data[offset-block.offset:])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

func (f *largeFile) block(offset int64) *chunk {
	f.caching.Lock()
	defer f.caching.Unlock()
	var block *chunk
	if i := slices.IndexFunc(f.blocks, func(c *chunk) bool { return c.offset == offset }); i >= 0 {
		block = f.blocks[i]
		f.blocks = slices.Delete(f.blocks, i, i+1)
	} else {
		block = f.fetch(offset, make([]byte, blockSize))
		if len(f.blocks) == cachedBlocks || !f.forBlocks.resize((len(f.blocks)+1-ownBlocks)*blockSize) {
			f.blocks = slices.Delete(f.blocks, 0, 1)
		}
	}
	f.blocks = append(f.blocks, block)
	return block
}

func (f *largeFile) Close() error {
	f.cancel() // first, as it frees a Read that holds the lock
	f.reading.Lock()
	defer f.reading.Unlock()
	f.first.close()
	f.ahead, f.spare = nil, nil
	f.forAhead.resize(0)
	f.caching.Lock()
	defer f.caching.Unlock()
	f.blocks = nil
	f.forBlocks.resize(0)
	return nil
}
