package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing/synctest"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

const slots = 3

// world runs one history, and holds the table against the model after each commit and each step.
type world struct {
	setup
	site
	model
	tally *tally

	store, archived *st.Memory
	files           map[string]*file
	rowCount        int
	step, recreated int

	running [slots]*process
	// haunting holds the processes whose requests may still land.
	haunting []*process
	// residents are loaders that live from one run to the next, as that of a watch does.
	residents [slots]*resident

	// rowsByFile spares reading data files again, and knows those that are lost.
	rowsByFile map[string][]string
	lostFiles  map[string]bool
	// damaged holds the ledger objects that have been spoilt, as they were.
	damaged map[string][]byte
	seen    uint64 // the store's changes at the last look
	trace   []string
}

// violation is the panic that ends a history.
type violation struct{ error }

func (w *world) check(err error) {
	if err != nil {
		panic(violation{err})
	}
}

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func (w *world) context(faults *st.Faulty) context.Context {
	return storage.WithWrapper(context.Background(), func(store storage.Store) storage.Store {
		switch {
		case store.Location() == w.table:
			return faults.Wrap(w.store)
		case store.Location() == w.archive:
			return faults.Wrap(w.archived)
		case w.bucket:
			return bucketZone{faults.Wrap(store)}
		}
		return faults.Wrap(store)
	})
}

// start begins a command in a slot, once the one before it has ended.
func (w *world) start(slot int, p *process, run command) {
	w.finish(slot)
	if p.began, p.appID = w.step, w.appIn(slot); p.faults == nil {
		p.faults = st.NewFaulty(nil)
	}
	p.faults.Gate(p.park)
	w.running[slot] = p
	w.tally.commands.Add(1)
	p.start(w.context(p.faults), run, w.siteOf(slot))
}

func (w *world) siteOf(slot int) site {
	s := w.site
	s.appID = w.appIn(slot)
	return s
}

// advance lets a slot's calls through until it comes to one that it is to stop at.
func (w *world) advance(slot int, stopsAt func(st.Call) bool) {
	for p := w.running[slot]; p != nil; {
		call, more := p.next()
		if !more {
			w.running[slot] = nil
			w.conclude(p)
			return
		}
		if stopsAt(call) {
			return
		}
		p.proceed()
		w.noticeCommit(p)
	}
}

func (w *world) finish(slot int) { w.advance(slot, func(st.Call) bool { return false }) }

// settle ends all that is under way.
func (w *world) settle() {
	for slot := range slots {
		w.finish(slot)
	}
	w.landLateRequests()
}

func (w *world) landLateRequests() {
	synctest.Wait()
	for _, p := range w.haunting {
		p.faults.Release()
		w.noticeCommit(p)
	}
	w.haunting = slices.DeleteFunc(w.haunting, func(p *process) bool { return p.ended })
}

// kill ends every process without another effect.
func (w *world) kill() {
	for slot, p := range w.running {
		if w.running[slot] = nil; p != nil {
			p.faults.Fail(func(st.Call) bool { return true }, st.Crash)
			p.stop()
			for _, more := p.next(); more; _, more = p.next() {
				p.proceed()
			}
		}
	}
}

func (w *world) conclude(p *process) {
	p.stop()
	if w.noticeCommit(p); p.err != nil {
		w.note("    %s: %v", p.name, p.err)
	}
	if _, panicked := errors.AsType[panicError](p.err); panicked {
		w.check(p.err)
	}
	if p.err == nil && p.mends && p.appID != otherApp {
		clear(w.damaged)
	}
	if p.err != nil || !p.loadsAll || p.began <= w.recreated {
		return
	}
	for name, f := range w.files {
		if f.changed >= p.began || f.bad() || w.appOf(name) != p.appID {
			continue
		}
		f.moved, f.edited = false, false
		for _, piece := range f.pieces {
			if w.now()[piece] == "" {
				w.check(fmt.Errorf("%s succeeded, but left out %v of %s", p.name, piece, name))
			}
		}
	}
}

func (w *world) noticeCommit(by *process) {
	if w.store.Changes() == w.seen {
		return
	}
	entry, err := storage.Get(context.Background(), w.store, fmt.Sprintf("_delta_log/%020d.json", w.version()+1))
	if err != nil {
		return
	}
	w.note("    %s commits version %d", by.name, w.version()+1)
	w.tally.commits.Add(1)
	// Any command may go on to bring a ledger up to date, before it cleans the log.
	if bytes.Contains(entry, []byte(`"operation":"UPDATE LEDGER"`)) {
		w.look(changesNothing)
	} else {
		w.look(by.rule)
	}
}

// look opens the table afresh. allows is the rule of the one commit since the last look, or nil if there was none.
func (w *world) look(allows rule) {
	w.seen = w.store.Changes()
	var loads []ledger.Load
	ledgers := w.ledgers()
	for _, l := range ledgers {
		w.check(l.AllLoads(func(load ledger.Load) bool { loads = append(loads, load); return true }))
	}
	snapshot := ledgers[0].Snapshot()
	claimed, err := w.claimsOf(loads)
	w.check(err)
	if allows != nil {
		w.check(w.model.advance(allows, claimed))
	} else {
		w.check(w.model.advance(changesNothing, claimed))
		w.versions = w.versions[:w.version()]
	}
	if version := snapshot.Version(); version != w.version() {
		w.check(fmt.Errorf("the table is at version %d, want %d", version, w.version()))
	}
	if got, want := w.withoutRemnants(w.rowsIn(snapshot)), w.rows(w.now()); !slices.Equal(got, want) {
		w.check(fmt.Errorf("the table holds %v, want %v", got, want))
	}
}

// ledgers opens those of the applications, the default one first.
func (w *world) ledgers() []*ledger.Ledger {
	first, err := ledger.Open(context.Background(), deltalog.New(w.undamaged()), ingest.DefaultAppID)
	if w.check(err); !w.twoApps {
		return []*ledger.Ledger{first}
	}
	second, err := ledger.At(context.Background(), first.Snapshot().Clone(), otherApp)
	w.check(err)
	return []*ledger.Ledger{first, second}
}

func (w *world) rowsIn(snapshot *deltalog.Snapshot) (rows []string) {
	for add := range snapshot.Files() {
		_, err := w.store.Stat(context.Background(), add.Path)
		if err == nil && w.rowsByFile[add.Path] == nil {
			w.rowsByFile[add.Path], err = rowsOfFile(snapshot, add)
		}
		if !w.lostFiles[add.Path] {
			w.check(err)
		}
		rows = append(rows, w.rowsByFile[add.Path]...)
	}
	return sortRows(rows)
}

// withoutRemnants leaves out, once, the rows that fsck may have left in the other partition.
func (w *world) withoutRemnants(rows []string) []string {
	if len(w.lostFiles) == 0 || w.loading.PartitionBy == nil {
		return rows
	}
	for p, state := range w.now() {
		for _, r := range p.rows {
			if at := slices.Index(rows, strconv.Itoa(r.id)); at >= 0 && state != ledger.StateLoaded {
				rows = slices.Delete(rows, at, at+1)
			}
		}
	}
	return rows
}

// undamaged is the store as it would be had the history not spoilt the ledger.
func (w *world) undamaged() storage.Store {
	if len(w.damaged) == 0 {
		return w.store
	}
	store := w.store.Clone()
	for name, data := range w.damaged {
		must0(storage.Put(context.Background(), store, name, data, storage.Overwrite))
	}
	return store
}
