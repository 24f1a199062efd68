package ingest

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// watch runs until the test ends. It never polls, so that only events can wake it.
func (f *fixture) watch(store storage.Store, options Options) {
	f.watchOn(Schedule{PollInterval: time.Hour, CommitInterval: new(time.Millisecond)}, store, options)
}

func (f *fixture) watchOn(schedule Schedule, store storage.Store, options Options) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	loader := f.loader(store, options)
	go func() { done <- loader.Watch(ctx, schedule) }()
	f.Cleanup(func() {
		cancel()
		f.ok(<-done)
	})
}

func TestWatchFollowsNewFoldersAndARecreatedZone(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.watch(f.store, Options{})
	f.awaitRows(1)
	f.drop("new/deep/b.csv", 2)
	f.awaitRows(1, 2)
	f.drop("new/deep/c.csv", 3)
	f.awaitRows(1, 2, 3)
	f.ok(os.Rename(filepath.Join(f.zone, "new"), filepath.Join(f.zone, "renamed")))
	f.drop("renamed/deep/d.csv", 4)
	f.awaitRows(1, 2, 3, 4)
	f.drop("renamed/deep/e.csv", 5)
	f.awaitRows(1, 2, 3, 4, 5)
	f.ok(os.RemoveAll(f.zone))
	f.drop("f.csv", 6)
	f.awaitRows(1, 2, 3, 4, 5, 6)
}

func TestWatchWaitsForAWriterToClose(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a file's writers")
	}
	f := newFixture(t)
	file := must(os.Create(filepath.Join(f.zone, "slow.csv")))
	must(file.WriteString("n\n1\n"))
	f.drop("whole.csv", 9)
	f.watch(f.store, Options{})
	f.awaitRows(9)
	must(file.WriteString("2\n"))
	f.drop("other.csv", 10)
	f.awaitRows(9, 10)
	f.ok(file.Close())
	f.awaitRows(1, 2, 9, 10)
}

func TestWatchOutlivesAMissingZoneAndFailingStorage(t *testing.T) {
	f := newFixture(t)
	f.zone = filepath.Join(f.zone, "not-yet")
	store := storagetest.NewFaulty(f.store)
	store.Fail(func(call storagetest.Call) bool { return call.Op == storagetest.OpWrite }, storagetest.Before)
	var failures atomic.Int32
	f.watch(store, Options{Hooks: Hooks{Pass: func(_ *Report, err error) {
		if err != nil {
			failures.Add(1)
		}
	}}})
	f.await("a failure", func() bool { return failures.Load() > 0 })
	f.drop("a.csv", 1)
	if f.awaitRows(1); !store.Fired() {
		t.Error("the storage never failed")
	}
}

func TestWatchReportsARestoreAndCarriesOn(t *testing.T) {
	f := newFixture(t)
	var told atomic.Bool
	f.watchOn(Schedule{PollInterval: 20 * time.Millisecond, CommitInterval: new(time.Millisecond)}, f.store, Options{
		Hooks: Hooks{Note: func(note string) { told.Store(told.Load() || strings.Contains(note, "deltaload replay")) }},
	})
	f.drop("a.csv", 1)
	f.awaitRows(1)
	f.drop("b.csv", 2)
	f.awaitRows(1, 2)
	f.restore(0)
	f.await("the notice", told.Load)
	f.drop("c.csv", 3)
	f.awaitRows(1, 3)
}

func TestWatchGathersAStreamIntoOneCommit(t *testing.T) {
	f := newFixture(t)
	f.watchOn(Schedule{CommitInterval: new(time.Hour)}, f.store, Options{})
	f.drop("a.csv", 1)
	f.awaitRows(1)
	f.drop("b.csv", 2)
	if report := f.copy(); report.FilesLoaded != 1 {
		t.Error("the watch committed again within its interval")
	}
}

func TestWatchRenewsItsMarker(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.setProperty("delta.setTransactionRetentionDuration", "interval 1 second")
	version := f.snapshot().Version()
	f.watch(f.store, Options{})
	f.await("two renewals", func() bool { return f.snapshot().Version() >= version+2 })
	f.wantRows(1)
}
