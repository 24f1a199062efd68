package ingest

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

func (f *fixture) setProperty(key, value string) {
	snapshot := f.snapshot()
	old := snapshot.Metadata()
	meta := &deltalog.Metadata{
		ID: old.ID, Format: old.Format, SchemaString: old.SchemaString, PartitionColumns: old.PartitionColumns,
		Configuration: maps.Clone(old.Configuration),
	}
	meta.Configuration[key] = value
	f.ok(snapshot.Commit(f.Context(), deltalog.Commit{Operation: "SET TBLPROPERTIES", Metadata: meta}))
}

// removeAs commits, as another engine would, the removal of the data files whose path holds a text.
func (f *fixture) removeAs(operation, pathPart string) {
	snapshot := f.snapshot()
	commit := deltalog.Commit{Operation: operation}
	for add := range snapshot.Files() {
		if strings.Contains(add.Path, pathPart) {
			commit.Removes = append(commit.Removes, add.Remove(time.Now(), true))
		}
	}
	f.ok(snapshot.Commit(f.Context(), commit))
}

// cleanLog checkpoints, and removes every log entry before the newest.
func (f *fixture) cleanLog() {
	snapshot := f.snapshot()
	f.ok(snapshot.Checkpoint(f.Context()))
	for version := range snapshot.Version() {
		f.ok(f.store.Delete(f.Context(), fmt.Sprintf("_delta_log/%020d.json", version)))
	}
}

func (f *fixture) wantRepairNeeded() {
	f.Helper()
	_, err := f.loader(f.store, Options{}).Copy(f.Context())
	if _, needed := errors.AsType[*ledger.RepairNeededError](err); !needed {
		f.Fatalf("copy gave %v, want a call for repair", err)
	}
}

func (f *fixture) repair(options RepairOptions) RepairResult {
	f.Helper()
	result, err := Repair(f.Context(), f.store.Location(), options)
	f.ok(err)
	return result
}

func (f *fixture) loadEach(values ...int64) {
	for _, value := range values {
		f.drop(fmt.Sprintf("%d.csv", value), value)
		f.copy()
	}
}

func TestTruncateRollsBackAndDeleteDoesNot(t *testing.T) {
	for operation, want := range map[string][]int64{"TRUNCATE": {1, 2}, "DELETE": nil} {
		f := newFixture(t)
		f.loadEach(1, 2)
		f.removeAs(operation, "")
		f.copy()
		f.wantRows()
		f.cleanLog() // copy has recorded what it saw
		f.replay()
		f.wantRows(want...)
	}
}

func TestFsckOfOnePartitionReplaysTheWholeFileOnce(t *testing.T) {
	f := newFixture(t)
	f.ok(os.WriteFile(filepath.Join(f.zone, "a.csv"), []byte("n,p\n1,x\n2,y\n"), 0o666))
	must(f.loader(f.store, Options{Recipe: Recipe{PartitionBy: []string{"p"}}}).Copy(t.Context()))
	f.removeAs("FSCK", "p=x")
	f.wantRows(2)
	f.replay()
	f.replay()
	f.wantRows(1, 2)
}

func TestRollbackHiddenByCleanupIsUnverified(t *testing.T) {
	f := newFixture(t)
	f.loadEach(1, 2)
	snapshot := f.snapshot()
	f.ok(snapshot.Commit(t.Context(), must(snapshot.PlanRestore(t.Context(), 0))))
	f.setProperty("later", "commit")
	f.cleanLog()
	f.copy()
	if status := must(StatusOf(t.Context(), f.store.Location(), "")); !slices.Equal(status.Unverified, []string{"2.csv"}) {
		t.Errorf("unverified: %v", status.Unverified)
	}
	f.wantRows(1)
	if report := must(f.loader(f.store, Options{AfterLoad: AfterLoad{DeleteSource: true}}).Copy(t.Context())); report.FilesCleared != 1 {
		t.Errorf("%d files were deleted, but the unverified one may be the only copy of its rows", report.FilesCleared)
	}
}

func TestExpiredMarkerStopsTheLoadUntilRepaired(t *testing.T) {
	for _, loaded := range [][]int64{{1}, {1, 2, 3}} {
		f := newFixture(t)
		f.loadEach(loaded...)
		f.setProperty("delta.setTransactionRetentionDuration", "interval 1 millisecond")
		f.await("the marker to age", func() bool {
			txn, _ := f.snapshot().Txn(DefaultAppID)
			return time.Now().UnixMilli() > *txn.LastUpdated+1
		})
		f.cleanLog()
		f.wantRepairNeeded()
		if result := f.repair(RepairOptions{}); result.Loads != len(loaded) || !result.LostBefore.IsZero() {
			t.Errorf("repair gave %+v", result)
		}
		f.loadEach(9)
		f.wantRows(append(loaded, 9)...)
	}
}

func TestFilesOfALostSegmentAreHeldBack(t *testing.T) {
	f := newFixture(t)
	f.loadEach(1, 2, 3)
	f.cleanLog()
	segments := must(f.store.List(t.Context(), storage.Query{Dir: "_deltaload/deltaload/segments"}))
	f.ok(storage.Put(t.Context(), f.store, segments[1].Name, []byte("noise"), storage.Overwrite))
	f.wantRepairNeeded()
	lostBefore := f.repair(RepairOptions{}).LostBefore
	f.drop("4.csv", 4)
	f.ok(os.Chtimes(filepath.Join(f.zone, "4.csv"), lostBefore, lostBefore))
	if report := f.copy(); len(report.Attention) != 1 || report.Attention[0].Name != "2.csv" {
		t.Errorf("needs attention: %+v", report.Attention)
	}
	f.wantRows(1, 2, 3, 4)
}

func TestCloneInheritsTheLedgerOfItsVersion(t *testing.T) {
	original := newFixture(t)
	original.loadEach(1, 2)
	original.restore(0)
	original.loadEach(3)

	clone := &fixture{T: t, zone: original.zone, store: must(storage.NewLocal(t.TempDir()))}
	source := original.snapshot()
	commit := deltalog.Commit{Operation: "CLONE", Metadata: source.Metadata(), Parameters: map[string]string{
		"source": "delta.`file:" + original.store.Location() + "`", "sourceVersion": "3",
	}}
	for add := range source.Files() {
		clone.ok(storage.Put(t.Context(), clone.store, add.Path, must(storage.Get(t.Context(), original.store, add.Path)), storage.IfAbsent))
		commit.Adds = append(commit.Adds, *add)
	}
	clone.ok(deltalog.New(clone.store).Empty().Commit(t.Context(), commit))
	original.loadEach(4)

	clone.wantRepairNeeded()
	clone.repair(RepairOptions{})
	clone.copy()
	clone.wantRows(1, 3, 4)
	clone.restore(0)
	clone.replay()
	clone.wantRows(1, 2, 3, 4)
}
