package storage_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestCancellingEndsALocalRead(t *testing.T) {
	store := open(t, t.TempDir())
	put(t, store, "a", string(make([]byte, 2<<20)))
	ctx, cancel := context.WithCancel(t.Context())
	file, err := store.Open(ctx, "a")
	check(t, err)
	defer file.Close()
	cancel()
	_, copyErr := io.Copy(io.Discard, file)
	_, readAtErr := file.ReadAt(make([]byte, 1), 0)
	if !errors.Is(copyErr, context.Canceled) || !errors.Is(readAtErr, context.Canceled) {
		t.Errorf("got %v and %v, expected context.Canceled", copyErr, readAtErr)
	}
}

func TestCancellingEndsALocalListing(t *testing.T) {
	store := open(t, t.TempDir())
	put(t, store, "a/1", "")
	put(t, store, "b/1", "")
	ctx, cancel := context.WithCancel(t.Context())
	directoryCount := 0
	_, err := store.List(ctx, storage.Query{Recursive: true, SkipDir: func(string) bool {
		directoryCount++
		cancel()
		return false
	}})
	if !errors.Is(err, context.Canceled) || directoryCount != 1 {
		t.Errorf("got %v after %d directories, expected context.Canceled after 1", err, directoryCount)
	}
}
