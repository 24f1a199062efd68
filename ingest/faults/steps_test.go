package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/ingest/ledger"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

// step is one event of a history. It makes sense in any world, so that others can be left out.
type step struct {
	text string
	do   func(*world)
}

// dice makes the steps of one history.
type dice struct {
	*rand.Rand
	setup
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (d dice) name() string { return pick(d.Rand, "a.csv", "b.csv", "c.csv", "sub/a.csv") }

func (d dice) draft() draft {
	made := draft{bad: d.IntN(10) == 0, newColumn: d.IntN(8) == 0}
	for range 1 + d.IntN(2) {
		made.rows = append(made.rows, row{key: d.IntN(4), deletes: d.IntN(4) == 0})
	}
	return made
}

func (d dice) sender() step {
	name, to, rows := d.name(), d.name(), d.draft()
	switch n := d.IntN(10); {
	case n < 3:
		return step{fmt.Sprintf("grow %s by %+v", name, rows), func(w *world) { w.edit(name, rows) }}
	case n < 4:
		return step{"touch " + name, func(w *world) { w.edit(name, draft{}) }}
	case n < 6 && d.moves():
		return step{fmt.Sprintf("move %s to %s", name, to), func(w *world) { w.move(name, to) }}
	}
	return step{fmt.Sprintf("drop %s with %+v", name, rows), func(w *world) { w.drop(name, rows) }}
}

// resident is a loader that keeps what it knows of the table, until it crashes.
type resident struct {
	faults *st.Faulty
	loader *ingest.Loader
}

func (w *world) startResident(slot int, p *process) {
	w.finish(slot)
	if r := w.residents[slot]; r == nil || r.faults.Crashed() || !r.faults.Fired() || slices.Contains(w.hauntingFaults(), r.faults) {
		faults := st.NewFaulty(nil)
		w.residents[slot] = &resident{faults, must(newLoader(w.context(faults), w.siteOf(slot), w.loadingIn(slot)))}
	}
	r := w.residents[slot]
	p.faults = r.faults
	w.start(slot, p, func(ctx context.Context, _ site) error { return finished(r.loader.Copy(ctx)) })
}

func (w *world) hauntingFaults() (faults []*st.Faulty) {
	for _, p := range w.haunting {
		faults = append(faults, p.faults)
	}
	return faults
}

func starting(slot int, name string, allows rule, run command) step {
	return step{name, func(w *world) { w.start(slot, &process{name: name, rule: allows}, run) }}
}

func (d dice) firstLoad(slot int, name string) step {
	return step{name + " is dropped and loaded", func(w *world) {
		w.drop(name, draft{rows: []row{{}}})
		starting(slot, "copy", loadsFrom(""), copying(d.loadingIn(slot))).do(w)
		w.finish(slot)
	}}
}

func (d dice) load(slot int) step {
	loads := func(name string) *process { return &process{name: name, rule: loadsFrom(""), loadsAll: true} }
	options := d.loadingIn(slot)
	switch n := d.IntN(10); {
	case n < 4:
		options.CommitFiles = d.IntN(3)
		return step{fmt.Sprint("copy --commit-files ", options.CommitFiles), func(w *world) { w.start(slot, loads("copy"), copying(options)) }}
	case n < 5:
		options.Shard = fmt.Sprint(d.IntN(2), "/2")
		return starting(slot, "copy --shard "+options.Shard, loadsFrom(""), copying(options))
	case n < 8 && d.bucket:
		return starting(slot, "watch", loadsFrom(""), watching(options, 3))
	}
	return step{"resident copy", func(w *world) { w.startResident(slot, loads("resident copy")) }}
}

func (d dice) command(slot int) step {
	back := d.Int64N(4)
	restores := func(name string, run func(int64) command) step {
		return step{fmt.Sprintf("%s %d back", name, back+1), func(w *world) {
			w.finish(slot)
			version := max(w.version()-1-back, 0)
			w.start(slot, &process{name: fmt.Sprint(name, " to ", version), rule: restoresTo(version)}, run(version))
		}}
	}
	switch n := d.IntN(100); {
	case n < 20:
		return d.load(slot)
	case n < 40:
		return starting(slot, "replay", loadsFrom(ledger.StateRolledBack), replaying(ingest.Options{}))
	case n < 52:
		return restores("restore", restoring)
	case n < 60:
		return restores("foreign restore", foreignRestore)
	case n < 62:
		return starting(slot, "foreign truncate", keeps(func(*model, *piece) bool { return false }), foreignTruncate)
	case n < 72:
		if name := d.name(); d.appOf(name) == d.appIn(slot) {
			return starting(slot, "unload "+name, unloads(name), unloading(name))
		}
		return d.load(slot)
	case n < 82:
		// Once a load in several partitions has been compacted, the loss of one is only reported.
		if d.losesFiles() && d.loading.PartitionBy != nil {
			return d.load(slot)
		}
		return starting(slot, "optimize", changesNothing, optimizing())
	case n < 92:
		return starting(slot, "vacuum", changesNothing, vacuuming)
	case n < 96:
		return step{"repair", func(w *world) { w.startRepair(slot) }}
	}
	return step{"fsck", func(w *world) { w.startFsck(slot) }}
}

func (w *world) startRepair(slot int) {
	w.start(slot, &process{name: "repair", rule: changesNothing, mends: true}, repairing)
}

// startFsck lets it roll back any piece, once a file is lost. The rows then show whether it chose well.
func (w *world) startFsck(slot int) {
	w.start(slot, &process{name: "fsck", rule: func(m *model, p *piece, next claims) bool {
		return changesNothing(m, p, next) || len(w.lostFiles) > 0 && keeps(func(*model, *piece) bool { return false })(m, p, next)
	}}, fscking)
}

// progress lets a slot go some way.
func (d dice) progress(slot int) step {
	if d.IntN(5) < 2 {
		return step{"to its end", func(w *world) { w.finish(slot) }}
	}
	return d.partWay(slot)
}

// partWay favours the places around a commit, where races are decided.
func (d dice) partWay(slot int) step {
	until := func(text string, stopsAt func() func(st.Call) bool) step {
		return step{text, func(w *world) { w.advance(slot, stopsAt()) }}
	}
	beyond := func(mark func(st.Call) bool, calls int) func() func(st.Call) bool {
		return func() func(st.Call) bool {
			left, passed := calls, false
			return func(c st.Call) bool {
				if passed = passed || mark(c); passed {
					left--
				}
				return left < 0
			}
		}
	}
	switch n, calls := d.IntN(13), 1+d.IntN(12); {
	case n < 5:
		return until("up to its commit", beyond(isLogCommit, 0))
	case n < 7:
		return until(fmt.Sprintf("to %d calls past its commit", calls/2+1), beyond(isLogCommit, calls/2+1))
	case n < 9:
		return until("up to a write", beyond(func(c st.Call) bool { return c.Op == st.OpCommit || c.Op == st.OpDelete }, 0))
	case n < 10:
		return until("up to a delete", beyond(func(c st.Call) bool { return c.Op == st.OpDelete }, 0))
	default:
		return until(fmt.Sprintf("for %d calls", calls), beyond(func(st.Call) bool { return true }, calls))
	}
}

// fault fails a slot's next call, and may have it die soon after.
func (d dice) fault(slot int) step {
	faults := []st.Fault{pick(d.Rand, st.Before, st.After, st.After, st.Late, st.Held, st.Held, st.DiskFull, st.Crash, st.CrashAfter)}
	if d.IntN(3) == 0 {
		faults = append(faults, pick(d.Rand, st.Before, st.Crash))
	}
	if d.IntN(10) == 0 {
		return step{"is interrupted", func(w *world) {
			if p := w.running[slot]; p != nil {
				p.loadsAll = false
				p.stop()
			}
		}}
	}
	return step{fmt.Sprint("meets the faults ", faults), func(w *world) {
		p := w.running[slot]
		if p == nil {
			return
		}
		p.next()
		w.tally.faults.Add(1)
		w.haunting = append(w.haunting, p)
		for i, fault := range faults {
			p.faults.Fail(st.Nth(len(p.faults.Calls())+i), fault)
		}
	}}
}

// steps returns the next few.
func (d dice) steps() []step {
	slot := d.IntN(slots)
	inSlot := func(steps ...step) []step {
		for i := range steps {
			steps[i].text = fmt.Sprintf("[%d] %s", slot, steps[i].text)
		}
		return steps
	}
	switch n := d.IntN(100); {
	case n < 20:
		return []step{d.sender()}
	case n < 40:
		return append([]step{d.sender()}, inSlot(d.load(slot), d.progress(slot))...)
	case n < 46:
		return append([]step{d.sender()}, inSlot(d.load(slot), d.partWay(slot), d.fault(slot), d.progress(slot))...)
	case n < 72:
		return inSlot(d.command(slot), d.progress(slot))
	case n < 79:
		return inSlot(d.command(slot), d.partWay(slot), d.fault(slot), d.progress(slot))
	case n < 89:
		return inSlot(d.progress(slot))
	case n < 91:
		return inSlot(d.fault(slot), d.progress(slot))
	case n < 93:
		choice := d.IntN(1 << 20)
		damage := step{"a ledger object is damaged", func(w *world) { w.damageLedger(choice) }}
		return slices.Concat([]step{damage}, d.steps(), inSlot(step{"repair", func(w *world) { w.startRepair(slot) }}, d.progress(slot)))
	case n < 95 && d.losesFiles():
		choice := d.IntN(1 << 20)
		loss := step{"a data file is lost", func(w *world) { w.loseDataFile(choice) }}
		return slices.Concat([]step{loss}, d.steps(), inSlot(step{"fsck", func(w *world) { w.startFsck(slot) }}, d.progress(slot)))
	}
	return []step{d.mishap()}
}
