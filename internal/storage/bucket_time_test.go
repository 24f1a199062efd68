package storage_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/deltaload/deltaload/internal/storage"
)

func TestGCSTimeIsNotDerivedFromTheGeneration(t *testing.T) {
	// serveObject sends this time as Last-Modified, and generation 1.
	expected := time.Unix(1e9, 0).UTC()
	resource := fmt.Sprintf(`{"name":"a","size":"0","generation":"1","timeCreated":%q,"updated":%q}`,
		expected.Format(time.RFC3339), expected.Add(time.Hour).Format(time.RFC3339))
	mockBuckets(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/o") && !strings.Contains(r.URL.Query().Get("fields"), "timeCreated"):
			t.Errorf("the listing does not request timeCreated: %s", r.URL)
		case strings.HasSuffix(r.URL.Path, "/o"):
			fmt.Fprintf(w, `{"items":[%s]}`, resource)
		case strings.HasPrefix(r.URL.Path, "/storage/v1/"):
			fmt.Fprint(w, resource)
		default:
			serveObject(w, r, nil)
		}
	})
	store := open(t, "gs://lake")
	listed := wantNames(t, store, storage.Query{}, "a")[0]
	described, err := store.Stat(t.Context(), "a")
	check(t, err)
	file, err := store.Open(t.Context(), "a")
	check(t, err)
	defer file.Close()
	for operation, object := range map[string]storage.Object{"List": listed, "Stat": described, "Open": file.Info()} {
		if !object.ModTime.Equal(expected) || !object.SameRevision(listed) {
			t.Errorf("%s returned %+v, expected the time %s and the listed revision", operation, object, expected)
		}
	}
}
