package ingest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// commitEach commits the files 0.csv and so on one by one, and returns their rows.
func (f *fixture) commitEach(count int) (rows []int64) {
	f.Helper()
	for n := range int64(count) {
		f.drop(fmt.Sprintf("%04d.csv", n), n)
		rows = append(rows, n)
	}
	must(f.loader(f.store, Options{CommitFiles: 1}).Copy(f.Context()))
	return rows
}

func (f *fixture) path(name string) string { return filepath.Join(f.store.Location(), name) }

func (f *fixture) glob(pattern string) []string { return must(filepath.Glob(f.path(pattern))) }

func (f *fixture) write(name string) {
	f.ok(storage.Put(f.Context(), f.store, name, []byte("x"), storage.Overwrite))
}

func (f *fixture) exists(name string) bool {
	_, err := os.Lstat(f.path(name))
	return err == nil
}

// age makes all that is in the table older than any default retention.
func (f *fixture) age() {
	then := time.Now().Add(-40 * 24 * time.Hour)
	f.ok(filepath.WalkDir(f.store.Location(), func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, then, then) }))
}

func (f *fixture) optimize() OptimizeResult {
	return must(Optimize(f.Context(), f.store.Location(), OptimizeOptions{}))
}

var retainNothing = VacuumOptions{Retain: new(time.Duration(0)), AllowShortRetention: true}

func (f *fixture) vacuum(options VacuumOptions) VacuumResult {
	return must(vacuumStore(f.Context(), f.store, options))
}

func (f *fixture) wantGaps(states ...string) {
	f.Helper()
	var got []string
	result := must(f.loader(f.store, Options{}).Verify(f.Context(), true))
	for _, finding := range result.Findings {
		if finding.Gap {
			got = append(got, finding.State)
		}
	}
	if !slices.Equal(got, states) {
		f.Fatalf("verify found %+v, want the gaps %q", result.Findings, states)
	}
}

// commitAsOther changes the table as another engine would, without the ledger.
func (f *fixture) commitAsOther(build func(*deltalog.Snapshot) deltalog.Commit) {
	snapshot := f.snapshot()
	f.ok(snapshot.Commit(f.Context(), build(snapshot)))
}

func (f *fixture) restoreAsOther(version int64) {
	f.commitAsOther(func(s *deltalog.Snapshot) deltalog.Commit { return must(s.PlanRestore(f.Context(), version)) })
}

// interrupting returns the table's store, on which hook runs just before the first matching call.
func (f *fixture) interrupting(op storagetest.Op, inName string, hook func()) storage.Store {
	faulty := storagetest.NewFaulty(f.store)
	var done atomic.Bool
	faulty.RunBefore(func(call storagetest.Call) bool {
		return call.Op == op && strings.Contains(call.Name, inName) && !done.Swap(true)
	}, hook)
	f.Cleanup(func() {
		if !done.Load() {
			f.Errorf("there was no %s of %q", op, inName)
		}
	})
	return faulty
}

func TestOptimizeBesideOtherWriters(t *testing.T) {
	for name, c := range map[string]struct {
		other func(*fixture)
		want  []int64
	}{
		"load":     {func(f *fixture) { f.drop("late.csv", 9); f.copy() }, []int64{0, 1, 2, 9}},
		"delete":   {func(f *fixture) { f.removeAs("DELETE", slices.Collect(f.snapshot().Files())[0].Path) }, []int64{1, 2}},
		"restore":  {func(f *fixture) { f.restoreAsOther(1) }, []int64{0, 1}},
		"optimize": {func(f *fixture) { f.optimize() }, []int64{0, 1, 2}},
	} {
		for _, moment := range []string{"part-", "_delta_log"} {
			t.Run(name+" before "+moment, func(t *testing.T) {
				f := newFixture(t)
				f.commitEach(3)
				table := newTable(f.interrupting(storagetest.OpCommit, moment, func() { c.other(f) }), "", Hooks{})
				f.ok(table.sync(f.Context()))
				must(table.optimize(f.Context(), OptimizeOptions{}))
				f.wantRows(c.want...)
				f.vacuum(retainNothing)
				if live, stored := f.snapshot().NumFiles(), len(f.glob("*.parquet")); live != stored || live > len(c.want)/4+1 {
					t.Errorf("%d data files are live and %d stored", live, stored)
				}
			})
		}
	}
}

func TestWatchCompactsItsFiles(t *testing.T) {
	f := newFixture(t)
	rows := f.commitEach(sizeTiers[0].files - 1)
	f.watch(f.store, Options{})
	for n := range int64(commitsPerLook) {
		f.drop(fmt.Sprint("late", n, ".csv"), 100+n)
		rows = append(rows, 100+n)
		f.awaitRows(rows...)
	}
	f.await("a compaction", func() bool { return f.snapshot().NumFiles() <= commitsPerLook })
	f.wantRows(rows...)
	f.wantGaps()
}

func TestVacuumDeletesOnlyGarbage(t *testing.T) {
	f := newFixture(t)
	f.ok(os.WriteFile(filepath.Join(f.zone, "rejects.csv"), []byte("n\n7\n1,2\n"), 0o666))
	var options Options
	options.OnError = "skip-row"
	must(f.loader(f.store, options).Copy(f.Context()))
	outside := t.TempDir()
	f.ok(os.WriteFile(filepath.Join(outside, "theirs.parquet"), nil, 0o666))
	f.ok(os.Symlink(outside, f.path("linked")))
	f.commitAsOther(func(*deltalog.Snapshot) deltalog.Commit {
		c := deltalog.Commit{Operation: "DELETE"}
		for _, path := range []string{outside, must(filepath.Rel(f.store.Location(), outside)), "linked"} {
			c.Removes = append(c.Removes, deltalog.Remove{Path: path + "/theirs.parquet", DeletionTimestamp: new(int64(1))})
		}
		return c
	})
	garbage := []string{
		"orphan.parquet", "p=1/.deltaload-X.tmp", "_delta_log/.deltaload-X.tmp", "_change_data/old.parquet", "deletion_vector_0.bin",
		"_deltaload/deltaload/segments/00000000000001000001", "_deltaload/deltaload/runs/00000000000001000001-0", "_deltaload/deltaload/rejects/x",
	}
	kept := []string{
		"notes.txt", "_private/a.parquet", "inner/_delta_log/0.json", "inner/a.parquet",
		"_deltaload/deltaload/segments/00000000000009000001", "_deltaload/unborn/rejects/x",
	}
	for _, name := range slices.Concat(garbage, kept) {
		f.write(name)
	}
	if deleted := f.vacuum(retainNothing).Deleted; len(deleted) > 0 {
		t.Fatalf("deleted the young files %q", deleted)
	}
	f.age()
	if deleted := f.vacuum(VacuumOptions{}).Deleted; !slices.Equal(slices.Sorted(slices.Values(deleted)), slices.Sorted(slices.Values(garbage))) {
		t.Fatalf("deleted %q", deleted)
	}
	if slices.ContainsFunc(garbage, f.exists) || !f.exists("linked/theirs.parquet") || len(f.glob("_deltaload/deltaload/rejects/*")) != 1 {
		t.Fatal("the report is not what happened")
	}
	f.wantGaps()
}

func TestVacuumKeepsALongerPastThanCheckpointsDo(t *testing.T) {
	f := newFixture(t)
	rows := f.commitEach(3)
	f.setProperty("delta.deletedFileRetentionDuration", "interval 0 seconds")
	f.age()
	f.optimize()
	f.ok(f.snapshot().Checkpoint(f.Context()))
	f.vacuum(VacuumOptions{Retain: new(time.Hour)})
	f.restore(2)
	f.wantRows(rows...)
}

func TestVacuumAndRestoreNeverBothWin(t *testing.T) {
	restore := func(store storage.Store, f *fixture) error {
		snapshot := must(deltalog.New(store).Snapshot(f.Context()))
		commit, err := snapshot.PlanRestore(f.Context(), 1)
		if err != nil {
			return err
		}
		return snapshot.Commit(f.Context(), commit)
	}
	vacuum := func(store storage.Store, f *fixture) { must(vacuumStore(f.Context(), store, retainNothing)) }
	for name, race := range map[string]func(*fixture) error{
		"before the announcement": func(f *fixture) (err error) {
			vacuum(f.interrupting(storagetest.OpCommit, ".vacuum", func() { err = restore(f.store, f) }), f)
			return err
		},
		"before the deletes": func(f *fixture) (err error) {
			vacuum(f.interrupting(storagetest.OpOpen, "00000000000000000005.json", func() { err = restore(f.store, f) }), f)
			return err
		},
		"within the restore": func(f *fixture) error {
			return restore(f.interrupting(storagetest.OpCommit, "_delta_log", func() { vacuum(f.store, f) }), f)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			rows := f.commitEach(3)
			f.optimize()
			f.await("the removal to be in the past", func() bool {
				return len(f.vacuum(VacuumOptions{Retain: retainNothing.Retain, AllowShortRetention: true, DryRun: true}).Deleted) == 3
			})
			if race(f) == nil {
				rows = rows[:2]
			}
			f.wantRows(rows...)
		})
	}
}

func TestOldSegmentsArePackedAndStillRepair(t *testing.T) {
	f := newFixture(t)
	f.store = f.store.(*storage.Local).WithSync(func(*os.File) error { return nil })
	rows := f.commitEach(300)
	f.age()
	f.vacuum(VacuumOptions{})
	if left := len(f.glob("_deltaload/*/*/*")); left > 20 {
		t.Fatalf("the ledger still has %d objects", left)
	}
	f.wantGaps()
	f.cleanLog()
	for _, name := range f.glob("_deltaload/*/runs/*") {
		f.ok(os.Remove(name))
	}
	f.wantGaps(StateLedger)
	if result := f.repair(RepairOptions{}); result.Loads != 300 || !result.LostBefore.IsZero() {
		t.Fatalf("the repair gave %+v", result)
	}
	f.copy()
	f.wantRows(rows...)
	f.wantGaps()
}

func TestLogCleanupLetsEveryLedgerRecordARestoreFirst(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.setProperty("delta.checkpointInterval", "2")
	other := &fixture{T: t, zone: t.TempDir(), store: f.store}
	other.drop("theirs.csv", 2)
	must(other.loader(f.store, Options{AppID: "idle app"}).Copy(f.Context()))
	f.restoreAsOther(1)
	f.loadEach(3, 4, 5)
	f.age()

	// A ledger that cannot be read holds the clean-up back.
	f.ok(os.Rename(f.path("_deltaload/idle+app/segments"), f.path("_deltaload/idle+app/away")))
	f.loadEach(6, 7)
	if !f.exists("_delta_log/00000000000000000000.json") {
		t.Fatal("the log was cleaned up")
	}
	f.ok(os.Rename(f.path("_deltaload/idle+app/away"), f.path("_deltaload/idle+app/segments")))
	f.loadEach(8, 9)
	if first := filepath.Base(f.glob("_delta_log/*")[0]); first != "00000000000000000006.checkpoint.parquet" {
		t.Fatalf("the log starts with %s", first)
	}
	status := must(StatusOf(f.Context(), f.store.Location(), "idle app"))
	if status.Files[ledger.StateRolledBack] != 1 || len(status.Unverified) > 0 {
		t.Fatalf("the idle ledger's status is %+v", status)
	}
	f.wantRows(1, 3, 4, 5, 6, 7, 8, 9)
}

func TestCommitOnANumberThatCleanupFreedIsNotASuccess(t *testing.T) {
	f := newFixture(t)
	f.drop("a.csv", 1)
	f.copy()
	f.setProperty("delta.checkpointInterval", "1")
	f.setProperty("delta.logRetentionDuration", "interval 0 seconds")
	f.drop("b.csv", 2)
	other := &fixture{T: t, zone: t.TempDir(), store: f.store}
	store := f.interrupting(storagetest.OpCommit, "_delta_log", func() { other.commitEach(2) })
	if _, err := f.loader(store, Options{}).Copy(f.Context()); !isUnknownOutcome(err) {
		t.Fatalf("got %v", err)
	}
	f.copy()
	f.wantRows(0, 1, 1, 2)
}

func TestCompactedLoadsStayVerifiedAcrossAGap(t *testing.T) {
	f := newFixture(t)
	f.commitEach(3)
	f.optimize()
	f.setProperty("a", "1")
	f.setProperty("a", "2")
	f.cleanLog()
	if status := must(StatusOf(f.Context(), f.store.Location(), "")); len(status.Unverified) > 0 {
		t.Fatalf("%q are unverified", status.Unverified)
	}
}

func TestVerifyCatchesDamage(t *testing.T) {
	overwrite := func(f *fixture, name string, at int64) {
		file := must(os.OpenFile(name, os.O_WRONLY, 0))
		must(file.WriteAt([]byte("\xff\xff\xff\xff"), at))
		f.ok(file.Close())
	}
	for state, damages := range map[string][]func(*fixture){
		StateDataLost: {
			func(f *fixture) { f.ok(os.Truncate(f.glob("*.parquet")[0], 10)) },
			func(f *fixture) { overwrite(f, f.glob("*.parquet")[0], 4) },
		},
		StateLedger: {
			func(f *fixture) { overwrite(f, f.glob("_deltaload/*/segments/*")[0], 40) },
			func(f *fixture) { overwrite(f, f.glob("_deltaload/*/segments/*")[9], 40) },
			func(f *fixture) { overwrite(f, f.glob("_deltaload/*/runs/*")[0], 40) },
		},
	} {
		for _, damage := range damages {
			f := newFixture(t)
			rows := f.commitEach(10)
			damage(f)
			f.wantGaps(state)
			f.repair(RepairOptions{})
			must(Fsck(f.Context(), f.store.Location(), FsckOptions{Deep: true}))
			f.replay()
			f.wantGaps()
			f.wantRows(rows...)
		}
	}
}

func TestALostCompactedFileCostsLaterCommitsNothing(t *testing.T) {
	f := newFixture(t)
	rows := f.commitEach(40)
	f.optimize()
	f.ok(os.Remove(f.path(slices.Collect(f.snapshot().Files())[0].Path)))
	if result := must(Fsck(f.Context(), f.store.Location(), FsckOptions{})); result.RolledBack != len(rows) {
		t.Fatalf("fsck gave %+v", result)
	}
	f.loadEach(99)
	head := string(must(os.ReadFile(slices.Max(f.glob("_deltaload/*/segments/*")))))
	if strings.Contains(head, `"markers"`) {
		t.Error("the header lists the lost commits")
	}
	f.ok(os.RemoveAll(f.path("_deltaload/deltaload/runs")))
	f.repair(RepairOptions{})
	f.replay()
	f.wantRows(append(rows, 99)...)
	f.wantGaps()
}

func TestWatchCheckpointsAndCleansUp(t *testing.T) {
	f := newFixture(t)
	f.loadEach(0)
	f.setProperty("delta.checkpointInterval", "2")
	f.setProperty("delta.logRetentionDuration", "interval 0 seconds")
	f.watch(f.store, Options{})
	f.drop("1.csv", 1)
	f.await("the clean-up", func() bool { return !f.exists("_delta_log/00000000000000000002.json") })
	f.drop("2.csv", 2)
	f.awaitRows(0, 1, 2)
}
