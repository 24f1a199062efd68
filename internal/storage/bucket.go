package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/deltaload/deltaload/internal/storage/cloud"
)

const (
	maxAttempts  = 10
	firstBackoff = 25 * time.Millisecond
	maxBackoff   = 3 * time.Second
	// A bucket that answered this recently is taken to be there still.
	reachedFor = 10 * time.Second
)

// bucket is a store under a prefix of S3, Google Cloud Storage or Azure.
type bucket struct {
	service cloud.Service
	root    string // scheme://bucket/
	prefix  string // empty, or ends in a slash
	reached atomic.Pointer[time.Time]

	conditionalDelete probeCache
}

func (b *bucket) Location() string { return strings.TrimSuffix(b.root+b.prefix, "/") }

func (b *bucket) key(name string) (string, error) {
	if name == "" || name == "." || name[0] == '/' || slices.Contains(strings.Split(name, "/"), "..") {
		return "", fmt.Errorf("%q leads outside %s", name, b.Location())
	}
	if !utf8.ValidString(name) {
		return "", fmt.Errorf("%q cannot be a name in %s: it is not UTF-8", name, b.Location())
	}
	return b.prefix + name, nil
}

// describe cuts the time to seconds, which is all that HTTP headers carry.
func (b *bucket) describe(key string, object cloud.Object) Object {
	return Object{
		Name: key[len(b.prefix):], Size: object.Size, tagged: object.Tag != "",
		ModTime: object.ModTime.Truncate(time.Second).UTC(), Revision: xxh3.HashString(object.Tag),
	}
}

func (b *bucket) Stat(ctx context.Context, name string) (Object, error) {
	key, err := b.key(name)
	if err != nil {
		return Object{}, err
	}
	object, err := b.head(ctx, key)
	if err != nil {
		return Object{}, b.failure(ctx, "stat", key, err)
	}
	return b.describe(key, object), nil
}

func (b *bucket) head(ctx context.Context, key string) (object cloud.Object, err error) {
	err = b.retry(ctx, func() error {
		object, err = b.service.Head(ctx, key)
		return err
	})
	if err == nil && object.IsFolder {
		err = errNoObject
	}
	return object, b.checkMissing(ctx, err)
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	key, err := b.key(name)
	if err != nil {
		return err
	}
	err = b.checkMissing(ctx, b.retry(ctx, func() error { return b.service.Delete(ctx, key, "") }))
	if errors.Is(err, errNoObject) {
		return nil
	}
	return b.failure(ctx, "delete", key, err)
}

// retry sends a request until it succeeds or fails for good.
func (b *bucket) retry(ctx context.Context, request func() error) error {
	for attempt := 1; ; attempt++ {
		err := request()
		if err == nil {
			b.reached.Store(new(time.Now()))
		}
		if !backOff(ctx, attempt, err) {
			return err
		}
	}
}

// backOff waits before the next attempt, and reports whether there is to be one.
func backOff(ctx context.Context, attempt int, err error) bool {
	if attempt >= maxAttempts || !cloud.Transient(err) {
		return false
	}
	pause := min(firstBackoff<<(attempt-1), maxBackoff)
	select {
	case <-time.After(pause/2 + rand.N(pause/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// These stand for ErrNotExist and ErrExist until failure, as an SDK's error may
// wrap those for reasons of its own.
var (
	errNoObject  = errors.New("no such object")
	errNameTaken = errors.New("the name is taken")
)

// checkMissing turns a 404 into errNoObject, if it is about the object. Where
// the reply does not say, a listing tells whether the bucket is there.
func (b *bucket) checkMissing(ctx context.Context, err error) error {
	refusal, ok := errors.AsType[*cloud.Refusal](err)
	if !ok || refusal.Status != http.StatusNotFound || refusal.Code == "NoSuchBucket" || refusal.Code == "ContainerNotFound" {
		return err
	}
	if last := b.reached.Load(); !refusal.Missing && (last == nil || time.Since(*last) > reachedFor) {
		if _, err := b.listPage(ctx, cloud.Query{Prefix: b.prefix, Recursive: true, Limit: 1}); err != nil {
			return err
		}
	}
	return errNoObject
}

// failure is the error that callers see.
func (b *bucket) failure(ctx context.Context, op, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNoObject):
		err = ErrNotExist
	case errors.Is(err, errNameTaken):
		err = ErrExist
	case errors.Is(err, ErrChanged), errors.Is(err, ErrNoConditionalPut):
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		err = withoutSecrets(err)
	}
	return &fs.PathError{Op: op, Path: b.root + key, Err: err}
}
