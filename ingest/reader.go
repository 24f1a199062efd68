package ingest

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/ingest/internal/plan"
	"github.com/deltaload/deltaload/internal/storage"
)

var (
	errBeingWritten = errors.New("open for writing")
	errSettling     = errors.New("may be unfinished; waiting for it to stay unchanged")
)

// readResult is what one pass has read of a file.
type readResult struct {
	// stored and content are nil until their streams have ended, and if the item already has its fingerprint.
	stored, content *plan.Digest
	isComplete      bool
	activity        storage.Activity
}

// sourceReader reads a file's first bytes as they were when it was planned.
type sourceReader struct {
	storage.File
	item *item
	left int64
	// hasher is nil if the bytes need no hash.
	hasher   *plan.Hasher
	progress *atomic.Int64
}

func (l *Loader) openSource(ctx context.Context, it *item, recipe *compiledRecipe) (*sourceReader, error) {
	file, err := it.store.Open(ctx, it.file.Name)
	if err != nil {
		return nil, err
	}
	if err := it.checkFinished(file, recipe); err != nil {
		_ = file.Close()
		return nil, err
	}
	l.bytesDone.Add(-it.bytesRead.Swap(0)) // an earlier pass is void
	return &sourceReader{File: file, item: it, left: it.getReadSize(), progress: &l.bytesDone}, nil
}

// getReadSize returns how many of the file's stored bytes are read.
func (it *item) getReadSize() int64 {
	if it.recorded != nil && it.recorded.isStoredPrefix {
		return it.entry.Size
	}
	return it.file.Size
}

// readFingerprint hashes a file, with the prefixes that end at offsets.
func (l *Loader) readFingerprint(ctx context.Context, it *item, recipe *compiledRecipe, offsets []int64) (*plan.Fingerprint, error) {
	reader, err := l.openSource(ctx, it, recipe)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return plan.ReadFingerprint(ctx, it.file.Name, reader, offsets)
}

// parallelRequests is how many objects of a bucket are read at once.
const parallelRequests = 64

func (l *Loader) getHashConcurrency() int {
	if l.zone.isLocal() {
		return runtime.GOMAXPROCS(0)
	}
	return parallelRequests / 4
}

// hashAll gives each item its fingerprint, or the outcome of its failure.
func (l *Loader) hashAll(ctx context.Context, items []*item, recipe *compiledRecipe) {
	var reads errgroup.Group
	reads.SetLimit(l.getHashConcurrency())
	for _, it := range items {
		reads.Go(func() error {
			offsets := it.identity.ListOffsets()
			for _, load := range it.relatedLoads {
				offsets = append(offsets, load.Size, load.Content.Size)
			}
			if fingerprint, err := l.readFingerprint(ctx, it, recipe, offsets); err != nil {
				it.fail(err)
			} else {
				it.identity.Fingerprint = fingerprint
			}
			return nil
		})
	}
	_ = reads.Wait()
}

// newDecodeSource returns the source of an item, which hashes the file while it is decoded unless that has been done.
func (l *Loader) newDecodeSource(it *item, recipe *compiledRecipe) decode.Source {
	source := decode.Source{Name: it.entry.Name(), Size: it.getReadSize(), From: it.entry.From}
	needsHash := it.identity.Fingerprint == nil
	source.Open = func(ctx context.Context) (decode.Reader, error) {
		it.lastRead = readResult{}
		reader, err := l.openSource(ctx, it, recipe)
		if err != nil {
			return nil, err
		}
		if needsHash {
			reader.hasher = plan.NewHasher(it.identity.ListOffsets())
		}
		return reader, nil
	}
	switch {
	case it.recorded != nil:
		it.recorded.configureSource(&source, it)
	case needsHash && decode.IsCompressed(source.Name):
		source.Decompress = func(stored io.Reader) (io.Reader, func(), error) {
			content, release, err := decode.Decompress(source.Name, stored)
			return &contentReader{content, plan.NewHasher(it.identity.ListOffsets()), &it.lastRead}, release, err
		}
	}
	return source
}

// contentReader hashes the decompressed bytes of a file.
type contentReader struct {
	io.Reader
	hasher *plan.Hasher
	result *readResult
}

func (r *contentReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	_, _ = r.hasher.Write(p[:n])
	if err == io.EOF {
		r.result.content = r.hasher.Finish()
	}
	return n, err
}

// takeFingerprint keeps the hashes of the latest decoding pass, if that has read the whole file.
func (it *item) takeFingerprint() {
	if read := it.lastRead; read.stored != nil && decode.IsCompressed(it.file.Name) {
		it.identity.Fingerprint = &plan.Fingerprint{Stored: read.stored, Content: read.content}
	} else if read.stored != nil {
		it.identity.Fingerprint = &plan.Fingerprint{Stored: read.stored, Content: read.stored}
	}
}

func (it *item) checkFinished(file storage.File, recipe *compiledRecipe) error {
	activity := file.Activity()
	it.lastRead.activity = activity
	switch {
	case activity == storage.BeingWritten:
		return errBeingWritten
	case !file.Info().SameRevision(it.file.Object):
		return storage.ErrChanged
	case activity == storage.Sealed || !time.Now().Before(it.settledAt):
		return nil
	case activity == storage.Unseen || it.file.Size == 0:
		return errSettling
	}
	if format, compressed := decode.FormatOf(it.file.Name, recipe.Options); format != "csv" || compressed {
		return nil // cut short, these do not parse
	}
	tail := make([]byte, min(2, it.file.Size))
	if _, err := file.ReadAt(tail, it.file.Size-int64(len(tail))); err != nil {
		return errors.Join(err, file.Verify())
	}
	last := tail[len(tail)-1]
	if last == 0 {
		last = tail[0] // UTF-16
	}
	if last != '\n' && last != '\r' {
		return errSettling
	}
	return nil
}

func (r *sourceReader) Read(p []byte) (n int, err error) {
	if r.left > 0 {
		n, err = r.File.Read(p[:min(int64(len(p)), r.left)])
		if r.hasher != nil {
			_, _ = r.hasher.Write(p[:n])
		}
		r.left -= int64(n)
		r.item.bytesRead.Add(int64(n))
		r.progress.Add(int64(n))
	}
	switch ended := errors.Is(err, io.EOF); {
	case err != nil && !ended:
		return n, err
	case r.left > 0 && ended:
		return n, storage.ErrChanged
	case n > 0 || r.left > 0:
		return n, nil
	}
	if err := r.Verify(); err != nil {
		return 0, err
	}
	r.item.lastRead.isComplete = true
	if r.hasher != nil {
		r.item.lastRead.stored = r.hasher.Finish()
	}
	return 0, io.EOF
}
