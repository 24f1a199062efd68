package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

// An object up to this size is read whole by Open, which frees its connection.
const smallObject = 1 << 20

func (b *bucket) Open(ctx context.Context, name string) (File, error) {
	key, err := b.key(name)
	if err != nil {
		return nil, err
	}
	var file File
	err = b.retry(ctx, func() error {
		file, err = b.open(ctx, key)
		return err
	})
	if err != nil {
		return nil, b.failure(ctx, "open", key, b.checkMissing(ctx, err))
	}
	return file, nil
}

func (b *bucket) open(ctx context.Context, key string) (File, error) {
	ctx, cancel := context.WithCancel(ctx)
	body, object, err := b.service.Get(ctx, key, cloud.Range{})
	if err != nil {
		cancel()
		return nil, err
	}
	source := &revision{bucket: b, key: key, tag: object.Tag, info: b.describe(key, object), mayGrow: object.MayGrow}
	if object.Size > smallObject {
		return newLargeFile(ctx, cancel, source, body), nil
	}
	defer cancel()
	defer body.Close()
	if object.IsFolder {
		return nil, errNoObject
	}
	if object.Size < 0 {
		return nil, errors.New("the server does not give the object's size; a proxy may be compressing it")
	}
	// Reading on to the end lets the SDK compare checksums.
	data := bytes.NewBuffer(make([]byte, 0, object.Size+bytes.MinRead))
	if _, err := data.ReadFrom(body); err != nil {
		return nil, err
	}
	return &smallFile{Reader: bytes.NewReader(data.Bytes()), revision: source}, nil
}

type smallFile struct {
	*bytes.Reader
	*revision
}

func (*smallFile) Close() error { return nil }

// revision is one content of an object. Reading it never yields another's bytes.
type revision struct {
	bucket  *bucket
	key     string
	tag     string
	info    Object
	mayGrow bool
	changed atomic.Bool
}

func (r *revision) Info() Object { return r.info }

func (r *revision) Activity() Activity {
	if r.mayGrow {
		return Unseen
	}
	return Sealed
}

func (r *revision) Verify() error {
	if r.changed.Load() {
		return ErrChanged
	}
	return nil
}

// fill reads exactly len(p) bytes at offset.
func (r *revision) fill(ctx context.Context, p []byte, offset int64) error {
	s := stream{source: r, offset: offset, end: offset + int64(len(p))}
	defer s.close()
	for len(p) > 0 {
		n, err := s.read(ctx, p)
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// stream reads a range of a revision, and resumes where a connection breaks.
type stream struct {
	source      *revision
	offset, end int64
	body        io.ReadCloser
}

// read needs offset < end, and returns bytes or an error but never both.
func (s *stream) read(ctx context.Context, p []byte) (int, error) {
	p = p[:min(int64(len(p)), s.end-s.offset)]
	for attempt := 1; ; attempt++ {
		n, err := s.readOnce(ctx, p)
		if err == nil {
			return n, nil
		}
		s.close()
		if status := cloud.Status(err); status == http.StatusPreconditionFailed || status == http.StatusNotFound ||
			status == http.StatusRequestedRangeNotSatisfiable || errors.Is(err, ErrChanged) {
			s.source.changed.Store(true)
			err = ErrChanged
		}
		if !backOff(ctx, attempt, err) {
			return 0, s.source.bucket.failure(ctx, "read", s.source.key, err)
		}
	}
}

func (s *stream) readOnce(ctx context.Context, p []byte) (int, error) {
	if s.body == nil {
		want := cloud.Range{Offset: s.offset, Length: s.end - s.offset, Tag: s.source.tag}
		body, got, err := s.source.bucket.service.Get(ctx, s.source.key, want)
		if err != nil {
			return 0, err
		}
		s.body = body
		if got.Tag != want.Tag {
			return 0, ErrChanged // the server ignored the condition
		}
		if got.Size != want.Length {
			return 0, fmt.Errorf("the server sent %d bytes for a range of %d", got.Size, want.Length)
		}
	}
	n, err := s.body.Read(p)
	switch {
	case err == nil, errors.Is(err, io.EOF) && s.offset+int64(n) == s.end:
	case n > 0 && cloud.Transient(err):
		s.close()
	default:
		return 0, err
	}
	s.offset += int64(n)
	return n, nil
}

func (s *stream) close() {
	if s.body != nil {
		_ = s.body.Close()
		s.body = nil
	}
}
