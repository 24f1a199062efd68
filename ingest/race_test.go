package ingest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

func isLogCommit(call storagetest.Call) bool {
	return call.Op == storagetest.OpCommit && strings.HasPrefix(call.Name, "_delta_log/") && strings.HasSuffix(call.Name, ".json")
}

// racing returns a loader whose first commit is overtaken by rival.
func (f *fixture) racing(options Options, rival func()) *Loader {
	store := storagetest.NewFaulty(f.store)
	store.RunBefore(isLogCommit, rival)
	f.Cleanup(func() {
		if !store.Fired() {
			f.Error("the rival never ran")
		}
	})
	return f.loader(store, options)
}

func TestRivalLoadsTheSameFile(t *testing.T) {
	for _, tableExists := range []bool{false, true} {
		f := newFixture(t)
		if f.drop("a.csv", 1); tableExists {
			f.copy()
		}
		f.drop("b.csv", 2)
		report := must(f.racing(Options{}, func() { f.copy() }).Copy(t.Context()))
		if f.wantRows(1, 2); report.FilesLoaded != 0 || report.FilesSkipped != 2 {
			t.Errorf("the loser reports %+v", report)
		}
	}
}

func TestRivalLoadsTheSameFileFromAnotherMount(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.drop("b.csv", 2)
	elsewhere := &fixture{T: t, zone: t.TempDir(), store: f.store}
	f.ok(os.Link(filepath.Join(f.zone, "b.csv"), filepath.Join(elsewhere.zone, "b.csv")))
	must(f.racing(Options{}, func() { elsewhere.copy() }).Copy(t.Context()))
	f.wantRows(1, 2)
}

func TestRivalLoadsOtherFiles(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.drop("b.csv", 2)
	f.drop("c.csv", 3)
	only := func(name string) Options { return Options{Selection: Selection{Include: []string{name}}} }
	must(f.racing(only("b.csv"), func() { must(f.loader(f.store, only("c.csv")).Copy(t.Context())) }).Copy(t.Context()))
	if f.wantRows(1, 2, 3); f.copy().FilesSkipped != 3 {
		t.Error("the ledger lost an entry")
	}
}

func TestRestoreOvertakesALoad(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.drop("b.csv", 2)
	f.copy()
	f.drop("c.csv", 3)
	must(f.racing(Options{}, func() { f.restore(0) }).Copy(t.Context()))
	f.wantRows(1, 3)
	must(f.racing(Options{}, func() { f.replay() }).Replay(t.Context(), Period{}))
	f.wantRows(1, 2, 3)
}

func TestTableIsRecreatedUnderALoad(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	loader := f.loader(f.store, Options{})
	must(loader.Copy(t.Context()))
	f.ok(os.RemoveAll(f.store.Location()))
	f.drop("b.csv", 2)
	must(loader.Copy(t.Context()))
	f.wantRows(1, 2)
}
