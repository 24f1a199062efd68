package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"path"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

const (
	cleanupTimeout = 5 * time.Second
	// cleanupGracePeriod keeps a server that does not respond from delaying shutdown.
	cleanupGracePeriod = 300 * time.Millisecond
)

// newCleanupContext returns the context for a request that removes what a failed operation left behind.
// It ends after cleanupTimeout, or cleanupGracePeriod after ctx ends.
func newCleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cleanupGracePeriod, cancel) })
	return cleanupCtx, func() {
		stop()
		cancel()
	}
}

func (b *bucket) Create(ctx context.Context, name string, mode WriteMode) (Writer, error) {
	key, err := b.key(name)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &bucketWriter{bucket: b, callerCtx: ctx, limit: cloud.PartSize, target: cloud.Target{Key: key, IfAbsent: mode == IfAbsent, WriteID: rand.Text()}}
	// Some servers ignore the condition on an upload in parts, and a commit must never rest on that.
	if path.Base(path.Dir(key)) == "_delta_log" && path.Ext(key) == ".json" {
		w.limit = math.MaxInt
	}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	return w, nil
}

// bucketWriter sends one request if the object fits limit, and otherwise parts as they fill.
type bucketWriter struct {
	bucket *bucket
	target cloud.Target
	limit  int
	ctx    context.Context
	cancel context.CancelCauseFunc // with the first failure, or fs.ErrClosed
	buffer []byte
	// callerCtx is the parent of ctx, which a failure of the write does not end.
	callerCtx context.Context

	upload  cloud.Upload
	parts   int
	sending errgroup.Group
}

func (w *bucketWriter) Write(p []byte) (int, error) {
	written := 0
	for written < len(p) && w.ctx.Err() == nil {
		if len(w.buffer) == w.limit {
			w.sendPart()
			continue
		}
		n := min(len(p)-written, w.limit-len(w.buffer))
		if need := len(w.buffer) + n; need > cap(w.buffer) {
			size := min(max(need, 2*cap(w.buffer)), w.limit)
			if w.upload != nil {
				size = w.limit
			}
			w.buffer = append(make([]byte, 0, size), w.buffer...)
		}
		w.buffer = append(w.buffer, p[written:written+n]...)
		written += n
	}
	return written, context.Cause(w.ctx)
}

func (w *bucketWriter) fail(err error) {
	if err != nil {
		w.cancel(w.bucket.failure(w.ctx, "write", w.target.Key, err))
	}
}

// sendPart hands the buffer over for good: a request that failed may still be reading it.
func (w *bucketWriter) sendPart() {
	if w.upload == nil {
		err := w.bucket.retry(w.ctx, func() (err error) {
			w.upload, err = w.bucket.service.StartUpload(w.ctx, w.target)
			return err
		})
		if w.fail(err); err != nil {
			return
		}
		w.sending.SetLimit(w.upload.Concurrency())
	}
	if w.parts == cloud.MaxParts {
		w.fail(fmt.Errorf("an object cannot be larger than %d GiB", int64(cloud.MaxParts)*cloud.PartSize>>30))
		return
	}
	index, data := w.parts, w.buffer
	w.parts, w.buffer = index+1, nil
	var borrowed loan
	overlaps := borrowed.resize(len(data))
	w.sending.Go(func() error {
		defer borrowed.resize(0)
		w.fail(w.bucket.retry(w.ctx, func() error { return w.upload.Part(w.ctx, index, data) }))
		return nil
	})
	if !overlaps {
		_ = w.sending.Wait() // before the next buffer is filled
	}
}

func (w *bucketWriter) Commit() error {
	defer w.Abort()
	if w.upload != nil && w.ctx.Err() == nil {
		w.sendPart()
		_ = w.sending.Wait() // failures are in the context
	}
	if err := context.Cause(w.ctx); err != nil {
		return err
	}
	publish := w.put
	if w.upload != nil {
		publish = w.finish
	}
	return w.bucket.failure(w.ctx, "write", w.target.Key, publish())
}

func (w *bucketWriter) put() error {
	attempts := 0
	err := w.bucket.retry(w.ctx, func() error {
		attempts++
		return w.bucket.service.Put(w.ctx, w.target, w.buffer)
	})
	switch status := cloud.Status(err); {
	case !w.target.IfAbsent:
	case status == http.StatusNotImplemented:
		return ErrNoConditionalPut
	case status == http.StatusPreconditionFailed && attempts == 1:
		return errNameTaken
	case status == http.StatusPreconditionFailed:
		return w.settle(errNameTaken)
	}
	return err
}

func (w *bucketWriter) finish() error {
	// For the servers that ignore the condition on parts, this is the next best thing.
	if w.target.IfAbsent {
		if _, err := w.bucket.head(w.ctx, w.target.Key); err == nil {
			return errNameTaken
		}
	}
	err := w.bucket.retry(w.ctx, func() error { return w.upload.Finish(w.ctx, w.parts) })
	if err != nil {
		return w.settle(err)
	}
	w.upload = nil
	return nil
}

// settle looks at whose object is there, as an earlier attempt may have landed unheard.
func (w *bucketWriter) settle(failure error) error {
	object, err := w.bucket.head(w.ctx, w.target.Key)
	switch {
	case err == nil && object.WriteID == w.target.WriteID:
		return nil
	case err == nil && w.target.IfAbsent:
		return errNameTaken
	case err != nil && errors.Is(failure, errNameTaken) && !errors.Is(err, errNoObject):
		return err
	}
	return failure
}

func (w *bucketWriter) Abort() {
	w.cancel(fs.ErrClosed)
	_ = w.sending.Wait()
	if w.upload != nil {
		ctx, cancel := newCleanupContext(w.callerCtx)
		defer cancel()
		w.upload.Abort(ctx)
	}
	w.upload, w.buffer = nil, nil
}
