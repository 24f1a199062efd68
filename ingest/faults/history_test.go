package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

type history struct {
	setup
	prologue, steps []step
}

func newHistory(seed int) (h history) {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	h.setup = newSetup(r)
	if d := (dice{r, h.setup}); h.twoApps {
		// Log clean-up makes a first commit that failed look like one whose marker has expired.
		h.prologue = []step{d.firstLoad(0, "a.csv"), d.firstLoad(slots-1, "sub/a.csv")}
	} else if r.IntN(5) > 0 {
		h.steps = []step{d.sender(), d.sender(), d.load(0), d.progress(0)}
	}
	for length := 25 + r.IntN(75); len(h.steps) < length; {
		h.steps = append(h.steps, dice{r, h.setup}.steps()...)
	}
	return h
}

// run returns what the history did, and the first thing that went wrong.
func (h history) run(t *testing.T, count *tally) (trace []string, err error) {
	dir := must(os.MkdirTemp("", "history"))
	defer func() { _ = os.RemoveAll(dir) }()
	synctest.Test(t, func(*testing.T) {
		w := &world{
			setup: h.setup, site: siteIn(dir), tally: count, files: map[string]*file{}, recreated: -1,
			model:      model{options: h.loading, contents: map[ledger.Hash]content{}, dismissed: map[*piece]bool{}},
			rowsByFile: map[string][]string{}, lostFiles: map[string]bool{}, damaged: map[string][]byte{},
		}
		must0(os.Mkdir(w.zone, 0o777))
		if w.store, w.archived = st.NewMemory(w.table), st.NewMemory(w.archive); h.bucket {
			w.store = st.NewMemory("test://table")
		}
		defer func() {
			cause := recover()
			if found, ok := cause.(violation); ok {
				trace, err = w.trace, found.error
				w.kill()
			} else if cause != nil {
				panic(cause)
			}
		}()
		for _, s := range slices.Concat(h.prologue, h.steps, []step{{"all is put right", (*world).recover}}) {
			w.take(s)
		}
	})
	return trace, err
}

func (w *world) take(s step) {
	w.step++
	w.note("%s", s.text)
	time.Sleep(time.Second)
	synctest.Wait()
	s.do(w)
	synctest.Wait()
	if w.store.Changes() != w.seen {
		w.look(nil)
	}
	for _, f := range w.forgetCleared() {
		switch last := f.pieces[len(f.pieces)-1]; {
		case w.now()[last] == "" && w.recreated < 0:
			w.check(fmt.Errorf("%v has left the zone, and was never loaded", last))
		case !w.loading.DeleteSource && !slices.Contains(w.archivedPieces(), last):
			w.check(fmt.Errorf("%v has left the zone, and is not in the archive", last))
		}
	}
}

// recover does what an operator would. Then every piece that can still be had must be in the table, unless it was unloaded.
func (w *world) recover() {
	w.settle()
	succeed := func(slot int) {
		p := w.running[slot]
		if w.finish(slot); p.err != nil && !errors.Is(p.err, errUnfinished) {
			w.check(fmt.Errorf("%s fails: %w", p.name, p.err))
		}
	}
	if len(w.damaged) > 0 {
		w.startRepair(0)
		succeed(0)
	}
	if len(w.lostFiles) > 0 && w.version() >= 0 {
		w.startFsck(0)
		succeed(0)
	}
	w.forgetCleared()
	w.step++
	// A replay says so if it cannot leave out the middle of a file, or needs a file that is gone to replace what fsck left.
	refused := false
	noting := ingest.Options{Hooks: ingest.Hooks{File: func(file ingest.FileResult) {
		refused = refused || strings.Contains(file.Reason, "from the middle of it") || strings.Contains(file.Reason, "loads together with")
	}}}
	for _, slot := range []int{0, slots - 1} {
		w.start(slot, &process{name: "copy", rule: loadsFrom(""), loadsAll: true}, copying(w.loadingIn(slot)))
		if succeed(slot); w.version() >= 0 {
			w.start(slot, &process{name: "replay", rule: loadsFrom(ledger.StateRolledBack)}, replaying(noting))
			succeed(slot)
		}
	}
	w.look(nil)
	for _, l := range w.ledgers() {
		w.check(l.Check())
	}
	for _, f := range w.files {
		for _, p := range f.pieces {
			if state := w.now()[p]; state == ledger.StateRolledBack && !refused || state == "" && !f.bad() {
				w.check(fmt.Errorf("%v is in the zone, but stays %q", p, state))
			}
		}
	}
	for _, p := range w.archivedPieces() {
		if w.now()[p] == ledger.StateRolledBack && w.recreated < 0 && !w.replaces() && !refused {
			w.check(fmt.Errorf("%v is in the archive, but stays rolled back", p))
		}
	}
}

// shrink leaves out ever smaller stretches of steps, as long as the history still fails.
func (h history) shrink(t *testing.T) (trace []string, err error) {
	for size, shrunk := len(h.steps)/2, false; size > 0; shrunk = false {
		for at := len(h.steps) - size; at >= 0; at = min(at, len(h.steps)) - size {
			shorter := history{h.setup, h.prologue, slices.Delete(slices.Clone(h.steps), at, at+size)}
			if itsTrace, itsErr := shorter.run(t, &tally{}); itsErr != nil {
				h, trace, err, shrunk = shorter, itsTrace, itsErr, true
			}
		}
		if size > 1 || !shrunk {
			size /= 2
		}
	}
	return trace, err
}

type tally struct{ histories, commands, commits, faults atomic.Int64 }

func TestHistories(t *testing.T) {
	first, count := setting("DELTALOAD_SEED", 1), setting("DELTALOAD_HISTORIES", effort(15, 100, 10_000))
	var total tally
	t.Cleanup(func() {
		t.Logf("%d histories from seed %d: %d commands, %d commits, %d faults",
			total.histories.Load(), first, total.commands.Load(), total.commits.Load(), total.faults.Load())
	})
	var taken, failures atomic.Int64
	for worker := range runtime.GOMAXPROCS(0) {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			for n := taken.Add(1); n <= int64(count) && failures.Load() < int64(setting("DELTALOAD_FAILURES", 1)); n = taken.Add(1) {
				seed := first + int(n) - 1
				h := newHistory(seed)
				trace, err := h.run(t, &total)
				if total.histories.Add(1); err == nil {
					continue
				}
				failures.Add(1)
				if shortTrace, shortErr := h.shrink(t); shortErr != nil {
					trace, err = shortTrace, shortErr
				}
				t.Errorf("DELTALOAD_SEED=%d DELTALOAD_HISTORIES=1: %v\n%s\n=> %v", seed, h.setup, strings.Join(trace, "\n"), err)
			}
		})
	}
}
