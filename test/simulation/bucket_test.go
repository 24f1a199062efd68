package simulation

import (
	"context"

	"github.com/deltaload/deltaload/internal/storage"
)

// bucketStore presents a directory as a bucket: its location is a URL, its objects have no FileID, and they appear atomically.
type bucketStore struct{ storage.Store }

// Location returns a file URL, which counts as remote, and which storage.Open resolves to the same directory.
func (b bucketStore) Location() string { return "file://" + b.Store.Location() }

func (b bucketStore) Unwrap() storage.Store { return b.Store }

func (bucketStore) Deleting(_ string, effect func() error) error { return effect() }

func (b bucketStore) Stat(ctx context.Context, name string) (storage.Object, error) {
	object, err := b.Store.Stat(ctx, name)
	object.FileID = 0
	return object, err
}

func (b bucketStore) List(ctx context.Context, query storage.Query) ([]storage.Object, error) {
	objects, err := b.Store.List(ctx, query)
	for i := range objects {
		objects[i].FileID = 0
	}
	return objects, err
}

func (b bucketStore) Open(ctx context.Context, name string) (storage.File, error) {
	file, err := b.Store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return bucketFile{file}, nil
}

type bucketFile struct{ storage.File }

func (bucketFile) Activity() storage.Activity { return storage.Sealed }

func (f bucketFile) Info() storage.Object {
	object := f.File.Info()
	object.FileID = 0
	return object
}
