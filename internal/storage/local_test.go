package storage_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

func TestLocal(t *testing.T) {
	storagetest.Run(t, func(t *testing.T) storage.Store { return open(t, filepath.Join(t.TempDir(), "new", "store")) })
}

func TestLinks(t *testing.T) {
	store, outside := open(t, t.TempDir()), open(t, t.TempDir())
	put(t, store, "real/a", "a")
	put(t, outside, "b", "b")
	for name, target := range map[string]string{
		"alias": "real", "file": "real/a", "real/self": ".", "out": outside.Location(), "dangling": "nowhere", "loop": "loop",
	} {
		check(t, os.Symlink(target, filepath.Join(store.Location(), name)))
	}
	check(t, os.Symlink(store.Location(), filepath.Join(outside.Location(), "back")))

	found := wantNames(t, store, storage.Query{Recursive: true}, "dangling", "file", "loop", "out/b", "real/a")
	if found[0].Problem == nil || found[2].Problem == nil {
		t.Errorf("broken links have no problem: %+v", found)
	}
	if found[1].Link != filepath.Join(store.Location(), "real/a") || found[3].Link != filepath.Join(outside.Location(), "b") || found[4].Link != "" {
		t.Errorf("wrong link targets: %+v", found)
	}
	wantNames(t, store, storage.Query{Dir: "alias", Recursive: true}, "alias/a")
	if got, want := open(t, store.Location()+"/alias/new").Location(), filepath.Join(store.Location(), "real/new"); got != want {
		t.Errorf("location %s, want %s", got, want)
	}
}

func TestCommitsSurvivePowerCut(t *testing.T) {
	disk := storagetest.NewDisk(t)
	wantAfterCut := func(folder, name, want string) {
		t.Helper()
		disk.PowerCut()
		if got, err := storage.Get(t.Context(), disk.Store(folder), name); string(got) != want {
			t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
		}
	}
	put(t, disk.Store("new/table"), "p=1/q=2/a", "first")
	wantAfterCut("new/table", "p=1/q=2/a", "first")
	check(t, storage.Put(t.Context(), disk.Store("new/table"), "p=1/q=2/a", []byte("second"), storage.Overwrite))
	wantAfterCut("new/table", "p=1/q=2/a", "second")

	// Folders whose maker died before syncing them.
	store := disk.Store("orphan")
	check(t, os.MkdirAll(filepath.Join(store.Location(), "log"), 0o777))
	put(t, store, "log/a", "third")
	wantAfterCut("orphan", "log/a", "third")

	// A name whose writer died between linking and syncing, and on which the loser then relies.
	store = disk.Store("orphan")
	check(t, os.Link(filepath.Join(store.Location(), "log/a"), filepath.Join(store.Location(), "log/b")))
	if err := storage.Put(t.Context(), store, "log/b", nil, storage.IfAbsent); !errors.Is(err, storage.ErrExist) {
		t.Fatal(err)
	}
	wantAfterCut("orphan", "log/b", "third")
}

func TestFailedSyncFailsTheCommit(t *testing.T) {
	broken := errors.New("broken disk")
	// The folder above the store is synced first, and may fail.
	for failing := 2; failing <= 4; failing++ {
		local, err := storage.NewLocal(t.TempDir())
		check(t, err)
		syncs := 0
		store := local.WithSync(func(*os.File) error {
			if syncs++; syncs == failing {
				return broken
			}
			return nil
		})
		if err := storage.Put(t.Context(), store, "dir/a", nil, storage.IfAbsent); !errors.Is(err, broken) {
			t.Errorf("with sync %d failing, got %v", failing, err)
		}
	}
}
