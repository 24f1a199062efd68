package ingest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

var feed = Mode{Name: ModeMerge, Key: []string{"id"}, SequenceBy: "seq", DeleteWhen: "op = 'D'"}

// only drops a file of changes, and returns options that load it and no other.
func (f *fixture) only(name, rows string, mode Mode) Options {
	f.ok(os.WriteFile(filepath.Join(f.zone, name), []byte("id,seq,op\n"+strings.ReplaceAll(rows, " ", "\n")+"\n"), 0o666))
	return Options{Recipe: Recipe{Mode: mode}, Selection: Selection{Include: []string{name}}}
}

func (f *fixture) run(options Options) { must(f.loader(f.store, options).Copy(f.Context())) }

func countCalls(store *storagetest.Faulty, op storagetest.Op) (count int) {
	for _, call := range store.Calls() {
		if call.Op == op && strings.Contains(call.Name, "part-") {
			count++
		}
	}
	return count
}

func TestRivalsOfARewrite(t *testing.T) {
	for name, c := range map[string]struct {
		mode, rivalMode Mode
		rival, want     string
		// again says that the rival's commit conflicts, so that the data files are written twice.
		again bool
	}{
		"an append of other keys":     {feed, Mode{}, "50,1,U", "1|1 2|5 3|5 50|1 90|1", false},
		"an append of a new key":      {feed, Mode{}, "3,1,U", "1|1 2|5 3|5 90|1", true},
		"a merge in another file":     {feed, feed, "90,2,U", "1|1 2|5 3|5 90|2", false},
		"a merge in the file":         {feed, feed, "1,2,U", "1|2 2|5 3|5 90|1", true},
		"a newer delete":              {feed, feed, "3,9,D", "1|1 2|5 90|1", true},
		"an append, to overwrite":     {Mode{Name: ModeOverwrite}, Mode{}, "50,1,U", "2|5 3|5", true},
		"an append, to replace-where": {Mode{Name: ModeOverwrite, ReplaceWhere: "id BETWEEN 2 AND 50"}, Mode{}, "50,1,U", "1|1 2|5 3|5 90|1", true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.run(f.only("low.csv", "1,1,U 2,1,U", Mode{}))
			f.run(f.only("high.csv", "90,1,U", Mode{}))
			store := storagetest.NewFaulty(f.store)
			store.RunBefore(isLogCommit, func() { f.run(f.only("rival.csv", c.rival, c.rivalMode)) })
			must(f.loader(store, f.only("ours.csv", "2,5,U 3,5,U", c.mode)).Copy(t.Context()))
			if got := f.cells("id", "seq"); !slices.Equal(got, strings.Fields(c.want)) {
				t.Errorf("the table holds %v, want %v", got, c.want)
			}
			if written := countCalls(store, storagetest.OpCreate); written > 1 != c.again {
				t.Errorf("%d data files were written", written)
			}
		})
	}
}

func TestMergeTouchesOnlyTheFilesThatItMust(t *testing.T) {
	f := newFixture(t)
	f.run(f.only("holds.csv", "1,1,U 2,1,U", Mode{}))
	f.run(f.only("between.csv", "10,1,U 20,1,U", Mode{}))
	f.run(f.only("encloses.csv", "30,1,U 50,1,U", Mode{}))
	before := slices.Collect(f.snapshot().Files())
	store := storagetest.NewFaulty(f.store)
	must(f.loader(store, f.only("changes.csv", "1,2,U 40,2,U", feed)).Copy(t.Context()))
	for i, want := range []struct{ read, live bool }{{true, false}, {false, true}, {true, true}} {
		read := slices.ContainsFunc(store.Calls(), func(call storagetest.Call) bool { return call.Name == before[i].Path })
		if _, live := f.snapshot().File(before[i].Path); read != want.read || live != want.live {
			t.Errorf("file %d: read %t and live %t, want %+v", i, read, live, want)
		}
	}
}

func TestMergeFailingAtEachCall(t *testing.T) {
	for n := 0; ; n++ {
		f := newFixture(t)
		f.run(f.only("first.csv", "1,1,U 2,1,U 3,5,D", feed))
		store, changes := storagetest.NewFaulty(f.store), f.only("second.csv", "1,5,D 3,1,U 4,1,U", feed)
		store.Fail(storagetest.Nth(n), storagetest.After)
		_, _ = f.loader(store, changes).Copy(t.Context())
		f.run(changes)
		f.run(f.only("late.csv", "1,2,U 3,2,U", feed))
		if got := f.cells("id", "seq"); !slices.Equal(got, []string{"2|1", "4|1"}) {
			t.Fatalf("after call %d failed the table holds %v", n, got)
		}
		if !store.Fired() {
			return
		}
	}
}
