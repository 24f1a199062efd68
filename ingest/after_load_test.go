package ingest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

func (f *fixture) namesIn(dir string) (names []string) {
	for _, object := range must(must(storage.NewLocal(dir)).List(f.Context(), storage.Query{Recursive: true})) {
		if hiddenReason(object.Name) == "" {
			names = append(names, object.Name)
		}
	}
	return names
}

func (f *fixture) wantNamesIn(dir string, want ...string) {
	f.Helper()
	if got := f.namesIn(dir); !slices.Equal(got, want) {
		f.Fatalf("%s holds %q, want %q", dir, got, want)
	}
}

// archiveAfterFailure fails one call to the table or the archive, and reports whether the run got that far.
func archiveAfterFailure(t *testing.T, inArchive bool, call int, fault storagetest.Fault) bool {
	f, archive := newFixture(t), t.TempDir()
	options := Options{AfterLoad: AfterLoad{ArchiveTo: archive}}
	f.drop("a.csv", 1)
	f.copy()
	f.drop("b.csv", 2)

	faulty := storagetest.NewFaulty(f.store)
	loader := f.loader(faulty, options)
	if inArchive {
		faulty = storagetest.NewFaulty(must(storage.NewLocal(archive)))
		loader.archive = faulty
	}
	faulty.Fail(storagetest.Nth(call), fault)
	_, _ = loader.Copy(t.Context())
	for value, name := range map[int64]string{1: "a.csv", 2: "b.csv"} {
		if !slices.Contains(f.namesIn(f.zone), name) && (!slices.Contains(f.rows(), value) || !slices.Contains(f.namesIn(archive), name)) {
			t.Fatalf("%s at call %d: %s left the zone too early", fault, call, name)
		}
	}

	must(f.loader(f.store, options).Copy(t.Context()))
	f.wantNamesIn(f.zone)
	f.wantNamesIn(archive, "a.csv", "b.csv")
	f.wantRows(1, 2)
	f.restore(0)
	f.replay()
	f.wantRows(1, 2)
	return faulty.Fired()
}

func TestArchivingIsFinishedAfterAnyFailure(t *testing.T) {
	for name, inArchive := range map[string]bool{"table": false, "archive": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, fault := range []storagetest.Fault{storagetest.Crash, storagetest.CrashAfter} {
				for call := 0; archiveAfterFailure(t, inArchive, call, fault); {
					call++
				}
			}
		})
	}
}

func TestFileThatIsReplacedWhileItIsArchivedStays(t *testing.T) {
	for _, op := range []storagetest.Op{storagetest.OpCreate, storagetest.OpCommit} {
		f, archive := newFixture(t), t.TempDir()
		f.drop("a.csv", 1)
		loader := f.loader(f.store, Options{AfterLoad: AfterLoad{ArchiveTo: archive}})
		faulty := storagetest.NewFaulty(must(storage.NewLocal(archive)))
		faulty.RunBefore(func(c storagetest.Call) bool { return c.Op == op }, func() { f.drop("a.csv", 2) })
		loader.archive = faulty
		must(loader.Copy(t.Context()))
		f.wantNamesIn(f.zone, "a.csv")
		must(loader.Copy(t.Context()))
		f.wantNamesIn(f.zone)
		f.wantRows(1, 2)
	}
}

func TestArchiveThatIsDownIsNotTriedForEveryFile(t *testing.T) {
	const files = 5 * maxClearingFaults
	f := newFixture(t)
	for i := range files {
		f.drop(fmt.Sprint(i, ".csv"), int64(i))
	}
	loader := f.loader(f.store, Options{AfterLoad: AfterLoad{ArchiveTo: t.TempDir()}})
	down := storagetest.NewFaulty(must(storage.NewLocal(t.TempDir())))
	down.Fail(storagetest.Nth(0), storagetest.Crash)
	loader.archive = down
	report, err := loader.Copy(t.Context())
	if err == nil || report.FilesLoaded != files || len(f.namesIn(f.zone)) != files || len(down.Calls()) > maxClearingFaults+parallelClearing {
		t.Errorf("got %v after %d calls, with %d files loaded", err, len(down.Calls()), report.FilesLoaded)
	}
}

func TestWatchDeletesWhenTheDelayIsOver(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.watchOn(Schedule{PollInterval: 50 * time.Millisecond}, f.store, Options{AfterLoad: AfterLoad{DeleteSource: true, ClearDelay: new(200 * time.Millisecond)}})
	f.await("the file to go", func() bool {
		_, err := os.Stat(filepath.Join(f.zone, "a.csv"))
		return err != nil
	})
	f.wantRows(1)
}
