package ingest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// newCleanupOptions archives files as soon as they are loaded.
func newCleanupOptions(archive string) Options {
	return Options{AfterLoad: AfterLoad{ArchiveTo: archive, ClearDelay: new(time.Duration(0))}}
}

// remoteStore makes a local store pass for a bucket.
type remoteStore struct{ storage.Store }

func (remoteStore) Location() string { return "s3://archive" }

func TestReusedNamesAreArchivedAndReplayed(t *testing.T) {
	longStem := strings.Repeat("x", 251)
	for label, name := range map[string]string{
		"255 bytes": longStem + "dddd/" + longStem + ".csv", "long extension": "a." + longStem[2:] + ".csv", "not UTF-8": "d\xff/a\xfe.csv",
	} {
		t.Run(label, func(t *testing.T) {
			f, archive := newFixture(t), t.TempDir()
			for value := range int64(3) {
				f.drop(filepath.Join(filepath.Dir(name), "new.csv"), value)
				path := filepath.Join(f.zone, name)
				f.ok(os.Rename(filepath.Join(filepath.Dir(path), "new.csv"), path))
				f.ok(os.Chmod(path, 0o600))
				must(f.loader(f.store, newCleanupOptions(archive)).Copy(t.Context()))
				if entries := must(os.ReadDir(filepath.Dir(path))); len(entries) > 0 {
					t.Fatalf("the source still holds %v", entries)
				}
			}
			if mode := must(os.Stat(filepath.Join(archive, name))).Mode(); mode != 0o600 {
				t.Errorf("the archived file has the mode %s, expected that of the source file", mode)
			}
			f.restore(0)
			f.replay()
			f.wantRows(0, 1, 2)
		})
	}
}

func TestNameThatIsNotUTF8IsEscapedInABucket(t *testing.T) {
	f, archive := newFixture(t), t.TempDir()
	f.drop("first.csv", 1)
	f.copy()
	f.drop("é\xff.csv", 2)
	loader := f.loader(f.store, newCleanupOptions(archive))
	loader.archive = remoteStore{must(storage.NewLocal(archive))}
	must(loader.Copy(t.Context()))
	f.wantNamesIn(archive, "first.csv", "é%FF.csv")
	f.restore(0)
	loader = f.loader(f.store, newCleanupOptions(archive))
	loader.archive = remoteStore{must(storage.NewLocal(archive))}
	must(loader.Replay(t.Context(), Period{}))
	f.wantRows(1, 2)
}

func TestCancellingEndsACopyToTheArchive(t *testing.T) {
	f, archive := newFixture(t), t.TempDir()
	f.ok(os.WriteFile(filepath.Join(f.zone, "a.csv"), make([]byte, 8<<20), 0o666))
	loader := f.loader(f.store, newCleanupOptions(archive))
	faulty := storagetest.NewFaulty(must(storage.NewLocal(archive)))
	loader.archive = faulty
	f.ok(loader.openZone(t.Context()))
	ctx, cancel := context.WithCancel(t.Context())
	faulty.RunBefore(func(call storagetest.Call) bool { return call.Op == storagetest.OpWrite }, cancel)
	err := loader.copyObject(ctx, "a.csv", "a.csv", ledger.Hash{})
	if entries := must(os.ReadDir(archive)); !errors.Is(err, context.Canceled) || len(faulty.Calls()) > 2 || len(entries) > 0 {
		t.Errorf("got %v after %d calls, and the archive holds %v; expected the copy to stop after one write", err, len(faulty.Calls()), entries)
	}
}

func TestRootsMayBeLongAndNotUTF8(t *testing.T) {
	name := strings.Repeat("x", 254) + "\xff"
	f := &fixture{T: t, zone: filepath.Join(t.TempDir(), name), store: must(storage.NewLocal(filepath.Join(t.TempDir(), name)))}
	archive := filepath.Join(f.zone, name)
	for value := range int64(2) {
		f.drop("a.csv", value)
		must(f.loader(f.store, newCleanupOptions(archive)).Copy(t.Context()))
	}
	// A run without the option knows the archive from the ledger.
	f.copy()
	f.wantRows(0, 1)
	if version := f.snapshot().Version(); version != 1 {
		t.Errorf("the table is at version %d after two loads, expected 1", version)
	}
	f.restore(0)
	f.replay()
	f.wantRows(0, 1)
}
