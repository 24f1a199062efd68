package ingest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/deltaload/deltaload/deltalog"
)

func (f *fixture) setAge(name string, age time.Duration) {
	f.Helper()
	f.ok(os.Chtimes(filepath.Join(f.zone, name), time.Time{}, time.Now().Add(-age)))
}

// newForeignTable returns a fixture whose table another loader has written with commit, and whose source has an older and a newer file.
func newForeignTable(t *testing.T, commit deltalog.Commit) *fixture {
	f := newFixture(t)
	commit.Metadata = must(deltalog.NewMetadata(must(deltalog.ParseDDL("n BIGINT")), nil, nil))
	f.ok(deltalog.New(f.store).Empty().Commit(t.Context(), commit))
	f.drop("old.csv", 1)
	f.setAge("old.csv", time.Hour)
	f.drop("new.csv", 2)
	f.setAge("new.csv", -time.Minute)
	return f
}

func TestFirstLoadStopsAfterAnotherLoader(t *testing.T) {
	for _, commit := range []deltalog.Commit{
		{Operation: "COPY INTO"},
		{Operation: "STREAMING UPDATE"},
		{Operation: "OPTIMIZE", Txns: []deltalog.Txn{{AppID: "5b1d1c0e-6f0a-4f5e-9d53-0c7a3c1f2e11", Version: 3}}},
	} {
		f := newForeignTable(t, commit)
		_, err := f.loader(f.store, Options{}).Copy(t.Context())
		if stop, isStop := errors.AsType[*ForeignLoadError](err); !isStop || stop.FileName != "old.csv" || stop.FileCount != 1 {
			t.Fatalf("after %s, the load returned %v", commit.Operation, err)
		}
		f.wantRows()
		must(f.loader(f.store, Options{ModifiedBefore: time.Now()}).Adopt(t.Context(), ""))
		f.copy()
		f.wantRows(2)
	}
}

func TestFirstLoadProceedsWithoutDoubt(t *testing.T) {
	f := newForeignTable(t, deltalog.Commit{Operation: "COPY INTO"})
	must(f.loader(f.store, Options{LoadDuplicates: true}).Copy(t.Context()))
	f.wantRows(1, 2)

	f = newForeignTable(t, deltalog.Commit{Operation: "WRITE"})
	f.copy()
	f.wantRows(1, 2)
}

func TestOlderFilesStayInDoubtAfterAFilteredFirstLoad(t *testing.T) {
	f := newForeignTable(t, deltalog.Commit{Operation: "COPY INTO"})
	must(f.loader(f.store, Options{ModifiedAfter: time.Now()}).Copy(t.Context()))
	if attention := f.copy().Attention; len(attention) != 1 || !strings.Contains(attention[0].Reason, "deltaload adopt") {
		t.Fatalf("the second load reports %+v", attention)
	}
	must(f.loader(f.store, Options{}).Adopt(t.Context(), ""))
	if attention := f.copy().Attention; len(attention) > 0 {
		t.Fatalf("after the adoption, the load reports %+v", attention)
	}
	f.wantRows(2)
}
