package ingest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// fixture is a zone of files with one column n, and a table for them.
type fixture struct {
	*testing.T
	zone  string
	store storage.Store
}

func newFixture(t *testing.T) *fixture {
	return &fixture{T: t, zone: t.TempDir(), store: must(storage.NewLocal(t.TempDir()))}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// drop renames a finished file into the zone.
func (f *fixture) drop(name string, values ...int64) {
	f.Helper()
	var text strings.Builder
	text.WriteString("n\n")
	for _, value := range values {
		fmt.Fprintln(&text, value)
	}
	path := filepath.Join(f.zone, name)
	f.ok(os.MkdirAll(filepath.Dir(path), 0o777))
	f.ok(os.WriteFile(path+".tmp", []byte(text.String()), 0o666))
	f.ok(os.Rename(path+".tmp", path))
}

func (f *fixture) loader(store storage.Store, options Options) *Loader {
	if options.Settle == nil {
		options.Settle = new(time.Duration(0))
	}
	return must(newLoader(f.zone, store, options))
}

func (f *fixture) copy() *Report {
	f.Helper()
	report, err := f.loader(f.store, Options{}).Copy(f.Context())
	f.ok(err)
	return report
}

func (f *fixture) replay() *Report {
	f.Helper()
	report, err := f.loader(f.store, Options{}).Replay(f.Context(), Period{})
	f.ok(err)
	return report
}

func (f *fixture) restore(version int64) {
	f.Helper()
	_, err := Restore(f.Context(), f.store.Location(), RestoreOptions{Version: &version})
	f.ok(err)
}

func (f *fixture) snapshot() *deltalog.Snapshot {
	return must(deltalog.New(f.store).Snapshot(f.Context()))
}

func (f *fixture) rows() (values []int64) {
	f.Helper()
	snapshot, err := deltalog.New(f.store).Snapshot(f.Context())
	if errors.Is(err, deltalog.ErrNoTable) {
		return nil
	}
	f.ok(err)
	for batch, err := range snapshot.Scan(f.Context()) {
		f.ok(err)
		values = append(values, batch.Column(0).(*array.Int64).Int64Values()...)
	}
	slices.Sort(values)
	return values
}

func (f *fixture) wantRows(want ...int64) {
	f.Helper()
	if got := f.rows(); !slices.Equal(got, want) {
		f.Fatalf("the table holds %v, want %v", got, want)
	}
}

func (f *fixture) await(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (f *fixture) awaitRows(want ...int64) {
	f.Helper()
	f.await(fmt.Sprint("the rows ", want), func() bool { return slices.Equal(f.rows(), want) })
}
