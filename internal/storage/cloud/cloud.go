// Package cloud gives S3, Google Cloud Storage and Azure Blob Storage one shape,
// in which a call is one request. Retries and buffering are the caller's.
//
// gocloud.dev/blob opens each bucket, but requests go through the SDK client
// inside it: its portable calls rewrite keys, and report a refusal or a missing
// bucket as a missing object. The package imports nothing else of this module.
package cloud

import (
	"context"
	"io"
	"net/url"
	"time"
)

// Config names a bucket.
type Config struct {
	Bucket  string
	Options url.Values // gocloud's, for the bucket's scheme
	// StallTimeout ends a request that moves no bytes for this long.
	StallTimeout time.Duration
}

// Service is one bucket. A reply that refuses a request is a *Refusal.
type Service interface {
	// Name is the bucket's, or CONTAINER@ACCOUNT, as containers are named within an account.
	Name() string
	Head(ctx context.Context, key string) (Object, error)
	// Get reads a range, or the whole object if the range is zero. The Object's
	// Size is the number of bytes in the reply, or -1 if the server does not say.
	Get(ctx context.Context, key string, r Range) (io.ReadCloser, Object, error)
	List(ctx context.Context, query Query) (Page, error)
	Put(ctx context.Context, target Target, data []byte) error
	StartUpload(ctx context.Context, target Target) (Upload, error)
	// Delete takes only the revision that tag names, or any if tag is "".
	Delete(ctx context.Context, key, tag string) error
}

// Object describes an object.
type Object struct {
	Key      string
	Size     int64
	ModTime  time.Time
	Tag      string // the ETag without its quotes, or the generation
	WriteID  string // from Head only
	IsFolder bool
	// MayGrow, from Get only, tells that the object can be seen while it is being written.
	MayGrow bool
}

// Range is a part of the revision that Tag names.
type Range struct {
	Offset, Length int64
	Tag            string
}

// Query asks for one page of a listing.
type Query struct {
	Prefix    string
	After     string // a hint: the page may hold this key and earlier ones
	Token     string
	Recursive bool
	Limit     int32
}

// Page is a part of a listing.
type Page struct {
	Objects []Object
	Token   string // empty on the last page
	// Ordered tells that every later page holds only greater keys.
	Ordered bool
}

// Target is an object to be written.
type Target struct {
	Key      string
	IfAbsent bool
	// WriteID is stored with the object, for a writer that lost the reply to recognise it by.
	WriteID string
}

const (
	writeIDKey  = "deltaloadwrite"
	contentType = "application/octet-stream"
)

// Sizes that all three services accept for an Upload.
const (
	PartSize = 8 << 20
	MaxParts = 10_000
)

// Upload is an object being sent in parts, which count from 0.
type Upload interface {
	// Concurrency is how many parts may be under way. With 1, they must come in order.
	Concurrency() int
	Part(ctx context.Context, index int, data []byte) error
	Finish(ctx context.Context, parts int) error
	Abort(ctx context.Context)
}

const concurrentParts = 4

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func replyLength(header *int64) int64 {
	if header == nil {
		return -1
	}
	return *header
}
