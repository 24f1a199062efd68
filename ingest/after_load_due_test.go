package ingest

import (
	"context"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// undetectableWriterStore stands for a file system on which a file's writers cannot be detected.
type undetectableWriterStore struct{ *storagetest.Faulty }

type undetectableWriterFile struct{ storage.File }

func (undetectableWriterFile) Activity() storage.Activity { return storage.Unseen }

func (s undetectableWriterStore) Open(ctx context.Context, name string) (storage.File, error) {
	file, err := s.Faulty.Open(ctx, name)
	return undetectableWriterFile{file}, err
}

func TestCleanupWaitsForUndetectableWriters(t *testing.T) {
	f := newFixture(t)
	ctx := storage.WithWrapper(t.Context(), func(store storage.Store) storage.Store {
		return undetectableWriterStore{storagetest.NewFaulty(store)}
	})
	f.drop("recent.csv", 1)
	f.drop("idle.csv", 2)
	f.setAge("idle.csv", 2*time.Hour)
	for range 2 {
		must(f.loader(f.store, Options{DeleteSource: true}).Copy(ctx))
		f.wantNamesIn(f.zone, "recent.csv")
	}
	f.drop("recent.csv", 1, 3)
	must(f.loader(f.store, Options{DeleteSource: true, ClearDelay: new(time.Duration(0))}).Copy(ctx))
	f.wantNamesIn(f.zone)
	f.wantRows(1, 2, 3)
}
