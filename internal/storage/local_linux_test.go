package storage_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestPipesNeverBlock(t *testing.T) {
	store := open(t, t.TempDir())
	check(t, unix.Mkfifo(filepath.Join(store.Location(), "pipe"), 0o666))
	_, statErr := store.Stat(t.Context(), "pipe")
	_, openErr := store.Open(t.Context(), "pipe")
	for _, err := range []error{statErr, openErr, wantNames(t, store, storage.Query{}, "pipe")[0].Problem} {
		if !errors.Is(err, storage.ErrNotRegular) {
			t.Errorf("got %v, want ErrNotRegular", err)
		}
	}
	if _, err := store.List(t.Context(), storage.Query{Dir: "pipe"}); !errors.Is(err, unix.ENOTDIR) {
		t.Errorf("listing a pipe gave %v", err)
	}
}

func TestActivity(t *testing.T) {
	store := open(t, t.TempDir())
	writer, err := os.Create(filepath.Join(store.Location(), "a"))
	check(t, err)
	file, err := store.Open(t.Context(), "a")
	check(t, err)
	defer file.Close()
	during := file.Activity()
	check(t, writer.Close())
	if during == storage.Unseen {
		t.Skip("this file system has no leases")
	}
	if after := file.Activity(); during != storage.BeingWritten || after != storage.Closed {
		t.Errorf("activity %v with a writer and %v without", during, after)
	}
	// A lease that was kept would refuse this.
	writer, err = os.OpenFile(writer.Name(), os.O_WRONLY|unix.O_NONBLOCK, 0)
	check(t, err)
	check(t, writer.Close())
}

func TestUnreadableFolder(t *testing.T) {
	store := open(t, t.TempDir())
	put(t, store, "closed/a", "")
	put(t, store, "open/b", "")
	closed := filepath.Join(store.Location(), "closed")
	check(t, os.Chmod(closed, 0))
	t.Cleanup(func() { check(t, os.Chmod(closed, 0o777)) })

	dropCapabilities(t)
	found := wantNames(t, store, storage.Query{Recursive: true}, "closed", "open/b")
	_, listErr := store.List(t.Context(), storage.Query{Dir: "closed"})
	_, statErr := store.Stat(t.Context(), "closed/a")
	for _, err := range []error{found[0].Problem, listErr, statErr} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("got %v, want a permission error", err)
		}
	}
}
