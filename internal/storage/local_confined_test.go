package storage_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestConfinedStoreFollowsOnlyInternalLinks(t *testing.T) {
	outside, root := open(t, t.TempDir()), t.TempDir()
	put(t, outside, "a", secret)
	store, err := storage.OpenConfined(t.Context(), root)
	check(t, err)
	put(t, store, "real/a", "text")
	for name, target := range map[string]string{
		"directory": outside.Location(), "file": "directory/a", "internal": filepath.Join(root, "real/a"), "loop": "loop", "missing": "directory/b",
	} {
		check(t, os.Symlink(target, filepath.Join(root, name)))
	}

	isExternal := func(err error) bool {
		_, found := errors.AsType[*storage.ExternalLinkError](err)
		return found
	}
	for _, object := range wantNames(t, store, storage.Query{Recursive: true}, "directory", "file", "internal", "loop", "missing", "real/a") {
		expected := object.Name == "directory" || object.Name == "file" || object.Name == "missing"
		if isExternal(object.Problem) != expected || expected && (object.Size != 0 || object.Link != "") {
			t.Errorf("listed %+v, expected an external link: %v", object, expected)
		}
	}
	for _, name := range []string{"file", "missing", "directory/a", "directory/b"} {
		_, statErr := store.Stat(t.Context(), name)
		_, openErr := store.Open(t.Context(), name)
		_, listErr := store.List(t.Context(), storage.Query{Dir: name})
		deleteErr := storage.DeleteIfUnchanged(t.Context(), store, storage.Object{Name: name})
		for _, err := range []error{statErr, openErr, listErr, deleteErr} {
			if !isExternal(err) {
				t.Errorf("%s: got %v, expected an ExternalLinkError", name, err)
			}
		}
	}
	if content, err := storage.Get(t.Context(), store, "internal"); string(content) != "text" {
		t.Errorf("reading through an internal link returned %q, %v", content, err)
	}
}
