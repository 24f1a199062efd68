package ingest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// countingStore counts the files that are opened or examined.
type countingStore struct {
	storage.Store
	callCount *atomic.Int64
}

func (s countingStore) Stat(ctx context.Context, name string) (storage.Object, error) {
	s.callCount.Add(1)
	return s.Store.Stat(ctx, name)
}

func (s countingStore) Open(ctx context.Context, name string) (storage.File, error) {
	s.callCount.Add(1)
	return s.Store.Open(ctx, name)
}

// countSourceCalls returns the number of calls that run makes to the source.
func countSourceCalls(t *testing.T, run func(context.Context) (*Report, error)) (int64, *Report) {
	var callCount atomic.Int64
	ctx := storage.WithWrapper(t.Context(), func(store storage.Store) storage.Store { return countingStore{store, &callCount} })
	report := must(run(ctx))
	return callCount.Load(), report
}

func newMemoryFixture(t *testing.T) *fixture {
	return &fixture{T: t, zone: t.TempDir(), store: storagetest.NewMemory("test://table")}
}

func TestRenamingEqualFilesTakesLinearWork(t *testing.T) {
	const fileCount = 200
	f, modTime := newMemoryFixture(t), time.Now().Add(-time.Hour)
	writeFiles := func(directory string) {
		for i := range fileCount {
			name := fmt.Sprintf("%s/%d.csv", directory, i)
			f.drop(name, 1)
			f.ok(os.Chtimes(filepath.Join(f.zone, name), modTime, modTime))
		}
	}
	writeFiles("0")
	f.copy()
	for step := range 3 {
		from, to := filepath.Join(f.zone, fmt.Sprint(step)), filepath.Join(f.zone, fmt.Sprint(step+1))
		if step == 1 { // a move to another file system keeps only the modification times
			writeFiles("2")
			f.ok(os.RemoveAll(from))
		} else {
			f.ok(os.Rename(from, to))
		}
		callCount, report := countSourceCalls(t, f.loader(f.store, Options{}).Copy)
		if report.FilesSkipped != fileCount || callCount > 3*fileCount {
			t.Fatalf("move %d skipped %d of %d files with %d calls", step, report.FilesSkipped, fileCount, callCount)
		}
	}
}

func TestReplayReadsAnAppendedFileTwice(t *testing.T) {
	f := newMemoryFixture(t)
	var values []int64
	for value := range int64(50) {
		values = append(values, value)
		f.drop("a.csv", values...)
		f.copy()
	}
	snapshot := f.snapshot()
	f.ok(snapshot.Commit(t.Context(), must(snapshot.PlanRestore(t.Context(), 0))))
	callCount, report := countSourceCalls(t, func(ctx context.Context) (*Report, error) { return f.loader(f.store, Options{}).Replay(ctx, Period{}) })
	if report.FilesLoaded != len(values)-1 || callCount > 2 {
		t.Errorf("the replay of %d loads took %d calls", report.FilesLoaded, callCount)
	}
	f.wantRows(values...)
}

func TestSegmentsDoNotGrowWithRootsOrArchives(t *testing.T) {
	f := newMemoryFixture(t)
	base := f.zone
	var sizes []int64
	for day := range int64(60) {
		f.zone = filepath.Join(base, fmt.Sprint("day-", day))
		f.drop("a.csv", day)
		must(f.loader(f.store, Options{ArchiveTo: filepath.Join(base, fmt.Sprint("archive-", day))}).Copy(t.Context()))
		segments := must(f.store.List(t.Context(), storage.Query{Dir: "_deltaload/deltaload/segments"}))
		sizes = append(sizes, segments[len(segments)-1].Size)
	}
	if early, late := sizes[7], sizes[len(sizes)-1]; late > early*3/2 {
		t.Errorf("a segment has grown from %d to %d bytes", early, late)
	}
}
