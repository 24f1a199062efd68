package faults

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

func (d dice) mishap() step {
	switch n := d.IntN(20); {
	case n < 6:
		return step{"late requests land", (*world).landLateRequests}
	case n < 12:
		days := pick(d.Rand, 2, 8, 31, 31)
		return step{fmt.Sprintf("%d days pass", days), func(w *world) { w.settle(); time.Sleep(time.Duration(days) * day) }}
	case n < 17:
		return step{"another engine cleans the log", (*world).cleanLog}
	case n < 19 || d.twoApps:
		return d.sender()
	}
	folder := pick(d.Rand, "", "_delta_log")
	return step{fmt.Sprintf("table/%s is deleted", folder), func(w *world) { w.dropTable(folder) }}
}

// cleanLog keeps what the ledger still needs: to erase that is beyond the guarantees.
func (w *world) cleanLog() {
	if w.version() > 0 && len(w.damaged) == 0 && !slices.ContainsFunc(w.ledgers(), (*ledger.Ledger).NeedsCommit) {
		w.check(cleaningLog(inMemory(w.site, w.store), w.site))
	}
}

// damageLedger spoils the newest segment or a run, of which the table has other copies.
func (w *world) damageLedger(choice int) {
	w.settle()
	ctx, l := context.Background(), w.ledgers()[0]
	if _, err := l.Snapshot().Table().ReadEntry(ctx, l.Version()); err != nil || l.Marker() == 0 || len(w.damaged) > 0 {
		return
	}
	name := fmt.Sprintf("%s/segments/%020d", l.Dir(), l.Marker())
	if runs := must(w.store.List(ctx, storage.Query{Dir: l.Dir() + "/runs"})); len(runs) > 0 && choice%2 == 0 {
		name = runs[len(runs)-1].Name
	}
	data := must(storage.Get(ctx, w.store, name))
	w.damaged[name] = data
	w.note("    it is %s", name)
	must0(storage.Put(ctx, w.store, name, data[:choice%len(data)], storage.Overwrite))
}

func (w *world) loseDataFile(choice int) {
	if files := slices.Collect(w.ledgers()[0].Snapshot().Files()); len(files) > 0 {
		path := files[choice%len(files)].Path
		w.lostFiles[path] = true
		must0(w.store.Delete(context.Background(), path))
	}
}

// dropTable first lets the writes land that have been sent: no store can make a put depend on another object.
func (w *world) dropTable(folder string) {
	for slot := range slots {
		w.advance(slot, func(c st.Call) bool { return c.Op != st.OpCommit && c.Op != st.OpDelete })
	}
	if w.landLateRequests(); w.version() < 0 {
		return
	}
	must0(deleting(folder)(inMemory(w.site, w.store), w.site))
	w.versions, w.recreated = nil, w.step
	clear(w.dismissed)
	clear(w.damaged)
}
