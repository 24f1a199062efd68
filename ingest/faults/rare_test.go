package faults

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/decode"
	"github.com/deltaload/deltaload/internal/storage"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

// The cases here need a coincidence that a quick run of the histories seldom makes.

// stage is a table in memory.
type stage struct {
	*testing.T
	site
	store *st.Memory
}

func onStage(t *testing.T, play func(stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		play(stage{t, s, st.NewMemory(s.table)})
	})
}

func (s stage) run(commands ...command) {
	s.Helper()
	if err := inTurn(commands...)(inMemory(s.site, s.store), s.site); err != nil {
		s.Fatal(err)
	}
}

// runWith runs a command on a store that arrange has set up to fail.
func (s stage) runWith(run command, arrange func(*st.Faulty)) (*st.Faulty, error) {
	faults := st.NewFaulty(s.store)
	arrange(faults)
	return faults, run(inMemory(s.site, faults), s.site)
}

func (s stage) want(rows, loads string) {
	s.Helper()
	if got, err := viewOf(s.store); got != (view{rows, loads}) {
		s.Fatalf("the table is %v (%v), want %s %s", got, err, rows, loads)
	}
}

// deleting removes the table's objects whose names start in some way.
func deleting(prefix string) command {
	return func(ctx context.Context, s site) error {
		store := must(storage.Open(ctx, s.table))
		for _, object := range must(store.List(ctx, storage.Query{Recursive: true})) {
			if strings.HasPrefix(object.Name, prefix) {
				must0(store.Delete(ctx, object.Name))
			}
		}
		return nil
	}
}

// cleaningLog is another engine's checkpoint and clean-up.
func cleaningLog(ctx context.Context, s site) error {
	snapshot := must(must(deltalog.Open(ctx, s.table)).Snapshot(ctx))
	if err := snapshot.Checkpoint(ctx); err != nil {
		return err
	}
	return must(snapshot.ExpiredLog(ctx, time.Now())).Delete(ctx)
}

func segmentOf(version string) string {
	return "_deltaload/deltaload/segments/" + strings.Repeat("0", 14-len(version)) + version
}

func TestDeleteThatLandsLateCannotBreakARestore(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain, restoring(0), waiting(time.Second))
		faults, _ := s.runWith(vacuuming, func(f *st.Faulty) {
			f.Fail(func(c st.Call) bool { return c.Op == st.OpDelete && strings.HasSuffix(c.Name, ".parquet") }, st.Held)
		})
		if err := restoring(1)(inMemory(s.site, s.store), s.site); err == nil || !strings.Contains(err.Error(), "a vacuum is deleting") {
			s.Errorf("the restore gave %v", err)
		}
		faults.Release()
		s.want("[1 2]", "[a.csv:loaded b.csv:rolled-back]")
	})
}

func TestFolderDeletedUnderTheFirstLoad(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a)
		_, err := s.runWith(plain, func(f *st.Faulty) {
			f.RunBefore(func(c st.Call) bool { return strings.Contains(c.Name, "segments/") }, func() { s.run(deleting("")) })
		})
		if err == nil {
			s.Error("the load succeeded without its data file")
		}
		s.run(plain)
		s.want("[1 2]", "[a.csv:loaded]")
	})
}

func TestTableDeletedUnderAnOptimize(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain)
		_, err := s.runWith(optimizing(), func(f *st.Faulty) {
			f.RunBefore(func(c st.Call) bool { return c.Op == st.OpCommit }, func() { s.run(deleting("")) })
		})
		if !errors.Is(err, deltalog.ErrNoTable) {
			s.Errorf("got %v", err)
		}
	})
}

func TestRepairPassesOverAnEntryOnAFreedNumber(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b)
		_, _ = s.runWith(plain, func(f *st.Faulty) {
			f.RunBefore(isLogCommit, func() { s.run(plain, c, plain, waiting(31*day), cleaningLog) })
		})
		s.run(deleting(segmentOf("2")), repairing)
		s.want("[1 2 3 4 5]", "[a.csv:loaded b.csv:loaded c.csv:loaded]")
	})
}

func TestRepairFindsASegmentThatOnlyAPackNames(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain, deleting(segmentOf("1")), repairing, waiting(31*day), cleaningLog)
		s.run(deleting("_deltaload/deltaload/runs/"), repairing)
		s.want("[1 2 3 4]", "[a.csv:loaded b.csv:loaded]")
	})
}

func TestReplacedFileThatGrewAcrossARestore(t *testing.T) {
	onStage(t, func(s stage) {
		grow := func(ids ...int) command { return inTurn(waiting(time.Second), dropping("a.csv", ids...), replacing) }
		s.run(grow(1), grow(1, 2), restoring(0), grow(1, 2, 3), replaying(ingest.Options{}))
		if got, err := viewOf(s.store); got.rows != "[1 2 3]" {
			s.Errorf("the table is %v (%v)", got, err)
		}
	})
}

func TestUnloadedFileThatGrewAcrossARestore(t *testing.T) {
	onStage(t, func(s stage) {
		load, replay := copying(with(ingest.Recipe{Options: decode.Options{SourceColumn: "source"}})), replaying(ingest.Options{})
		s.run(b, load, dropping("a.csv", 1), load, unloading("a.csv"), waiting(time.Second), a, load)
		s.run(restoring(1), replay)
		s.want("[1 2 3 4]", "[a.csv:loaded a.csv:loaded b.csv:loaded]")
		s.run(restoring(0), replay)
		s.want("[1 2 3 4]", "[a.csv:unloaded a.csv:loaded b.csv:loaded]")
	})
}

func TestRestoreOnAFreedNumberRollsNothingBack(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain)
		_, _ = s.runWith(foreignRestore(0), func(f *st.Faulty) {
			f.RunBefore(isLogCommit, func() { s.run(foreignNothing, foreignNothing, waiting(31*day), cleaningLog) })
		})
		s.run(replaying(ingest.Options{}))
		s.want("[1 2 3 4]", "[a.csv:loaded b.csv:loaded]")
	})
}

var foreignNothing = asAnotherEngine(func(context.Context, *deltalog.Snapshot) (deltalog.Commit, error) {
	return deltalog.Commit{Operation: "WRITE"}, nil
})

func TestCleanupSparesTheLogOfARecreatedTable(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain, c, plain, waiting(31*day))
		snapshot := must(deltalog.New(s.store).Snapshot(s.Context()))
		must0(snapshot.Checkpoint(s.Context()))
		expired := must(snapshot.ExpiredLog(s.Context(), time.Now()))
		s.run(deleting(""), plain)
		if err := expired.Delete(s.Context()); !errors.Is(err, deltalog.ErrConflict) {
			s.Errorf("got %v", err)
		}
		s.want("[1 2 3 4 5]", "[a.csv:loaded b.csv:loaded c.csv:loaded]")
	})
}

func TestRepeatedPutOnAFreedNumberIsNoAnchor(t *testing.T) {
	onStage(t, func(s stage) {
		faults := st.NewFaulty(s.store)
		ctx := inMemory(s.site, faults)
		s.run(a, plain, b)
		resident := must(newLoader(ctx, s.site, ingest.Options{}))
		faults.Fail(isLogCommit, st.Held)
		must(resident.Copy(ctx))
		s.run(foreignNothing, foreignNothing, waiting(31*day), cleaningLog, c)
		faults.Release()
		must(resident.Copy(ctx))
		s.want("[1 2 3 4 5]", "[a.csv:loaded b.csv:loaded c.csv:loaded]")
	})
}

func TestRotatedFileIsNotMergedAgain(t *testing.T) {
	onStage(t, func(s stage) {
		merge := inTurn(waiting(time.Second), copying(with(ingest.Recipe{Mode: ingest.Mode{Name: ingest.ModeMerge, Key: []string{"key"}}})))
		s.run(dropping("b.csv", 11), merge, moving("b.csv", "a.csv"), dropping("b.csv", 21), merge, dropping("a.csv", 11, 12), merge)
		s.want("[12 21]", "[a.csv:loaded b.csv:loaded b.csv:loaded]")
	})
}

func TestWhatFsckLeftIsNotDoubled(t *testing.T) {
	replay := replaying(ingest.Options{})
	for want, then := range map[string]command{
		"[1 2]": inTurn(replay, restoring(2), replay),
		"[2 3]": inTurn(unloading("a.csv"), waiting(time.Second), dropping("a.csv", 1, 2, 3), plain),
	} {
		onStage(t, func(s stage) {
			s.run(a, copying(with(ingest.Recipe{PartitionBy: []string{"part"}})), deleting("part=1"), fscking, then)
			if got, err := viewOf(s.store); got.rows != want {
				s.Errorf("the table is %v (%v), want %s", got, err, want)
			}
		})
	}
}

func TestVacuumOfForgottenFilesBeatsARestore(t *testing.T) {
	onStage(t, func(s stage) {
		s.run(a, plain, b, plain, optimizing(), waiting(31*day))
		_, err := s.runWith(restoring(0), func(f *st.Faulty) {
			f.RunBefore(isLogCommit, func() { s.run(cleaningLog, vacuuming) })
		})
		if err == nil {
			s.Error("the restore succeeded without its data file")
		}
		s.want("[1 2 3 4]", "[a.csv:loaded b.csv:loaded]")
	})
}
