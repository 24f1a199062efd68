package faults

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/deltaload/deltaload/internal/storage"
	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

// suited leaves out the faults that would act just like another on a kind of call.
func suited(op st.Op) []st.Fault {
	switch op {
	case st.OpCreate:
		return []st.Fault{st.Before, st.DiskFull, st.Crash}
	case st.OpWrite:
		return []st.Fault{st.Before, st.After, st.ShortWrite, st.DiskFull, st.Crash}
	case st.OpCommit:
		return []st.Fault{st.Before, st.After, st.Late, st.Held, st.DiskFull, st.Crash, st.CrashAfter, powerCut, powerCutAfter}
	case st.OpDelete:
		return []st.Fault{st.Before, st.After, st.Late, st.Held, st.Crash, st.CrashAfter, powerCut, powerCutAfter}
	case st.OpSync:
		return []st.Fault{st.Before, st.After, st.Crash, powerCut, powerCutAfter}
	}
	return []st.Fault{st.Before, st.Crash}
}

// These are crashes that also lose all that was not synced.
const (
	powerCut      st.Fault = "power-cut"
	powerCutAfter st.Fault = "power-cut-after"
)

// place names a call in a way that holds from run to run, though workers race and names are random.
type place struct {
	call string
	nth  int
}

var randomPart = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}|[A-Z2-7]{26}|((?:segments|runs)/\d{14})\d{6}`)

func describe(c st.Call) string {
	return fmt.Sprintf("%s %s/%s", c.Op, filepath.Base(c.Store), randomPart.ReplaceAllString(c.Name, "$1*"))
}

func (p place) match() func(st.Call) bool {
	seen := 0
	return func(c st.Call) bool {
		if describe(c) == p.call {
			seen++
		}
		return seen == p.nth
	}
}

func isLogCommit(c st.Call) bool { return c.Op == st.OpCommit && filepath.Ext(c.Name) == ".json" }

// machine has the table and the archive on a disk that can lose power. What leaves its zone is gone at once.
type machine struct {
	*testing.T
	scenario
	site
	disk *st.Disk
}

func newMachine(t *testing.T, sc scenario) *machine {
	m := &machine{T: t, scenario: sc, disk: st.NewDisk(t)}
	m.site = newSite(t)
	m.table, m.archive = m.disk.Store("table").Location(), m.disk.Store("archive").Location()
	m.mustRun(inTurn(sc.before...))
	m.disk.Sync()
	return m
}

func (m *machine) start() (context.Context, *st.Faulty) {
	faults := st.NewFaulty(nil)
	return storage.WithWrapper(m.Context(), func(store storage.Store) storage.Store {
		switch {
		case store.Location() == m.table || store.Location() == m.archive:
			return m.disk.Mount(faults, store.(*storage.Local))
		case m.bucket:
			return bucketZone{faults.Wrap(store)}
		}
		return faults.Wrap(store)
	}), faults
}

func (m *machine) mustRun(run command) {
	m.Helper()
	if ctx, _ := m.start(); run != nil {
		if err := run(ctx, m.site); err != nil {
			m.Fatalf("without a fault: %v", err)
		}
	}
}

func (m *machine) view() (view, error) { return viewOf(must(storage.NewLocal(m.table))) }

func (m *machine) wantOneOf(when string, allowed ...view) {
	m.Helper()
	if got, err := m.view(); !slices.Contains(allowed, got) {
		m.Fatalf("%s the table is %v (%v), want one of %v", when, got, err, allowed)
	}
}

// rehearse runs a scenario without a fault. It returns its calls, and the table before each commit and at the end.
func rehearse(t *testing.T, sc scenario) (calls []st.Call, views []view) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, sc)
		ctx, faults := m.start()
		look := func() {
			v, _ := m.view()
			views = append(views, v)
		}
		faults.Gate(func(c st.Call) {
			if isLogCommit(c) {
				look()
			}
		})
		if err := sc.run(ctx, m.site); err != nil {
			t.Fatal(err)
		}
		look()
		calls = faults.Calls()
		m.disk.PowerCut()
		m.wantOneOf("after a power cut that followed success", views[len(views)-1])
		m.mustRun(sc.then)
		m.wantOneOf("in the end", sc.want)
	})
	return calls, views
}

// survive fails one call, and reports whether the command made it this time too.
func (m *machine) survive(at place, fault st.Fault, views []view) (fired bool) {
	ctx, faults := m.start()
	crash, cutsPower := map[st.Fault]st.Fault{powerCut: st.Crash, powerCutAfter: st.CrashAfter}[fault]
	if cutsPower {
		fault = crash
	}
	faults.Fail(at.match(), fault)
	err := m.run(ctx, m.site)
	if cutsPower {
		m.disk.PowerCut()
	}
	switch {
	case err == nil && !faults.Crashed():
		m.wantOneOf("after success", views[len(views)-1])
	case errors.Is(err, errUnfinished) && !m.allOrNone:
		// A file that cannot be read does not hold up the others.
		if _, err := m.view(); err != nil {
			m.Fatal(err)
		}
	default:
		m.wantOneOf(fmt.Sprintf("after the error %q", err), views...)
	}
	m.mustRun(m.run)
	faults.Release()
	m.wantOneOf("after the rerun", views[len(views)-1])
	// The rerun must not have built on what the first run left unsynced.
	m.disk.PowerCut()
	m.mustRun(m.run)
	m.mustRun(m.then)
	m.wantOneOf("after a power cut and another run", m.want)
	return faults.Fired()
}

func TestEachFaultInTurn(t *testing.T) {
	var cases, missed atomic.Int64
	t.Cleanup(func() { t.Logf("%d cases; in %d more the call did not come again", cases.Load(), missed.Load()) })
	// A quick run takes one case in so many, and more of those at the commit itself.
	oneIn, oneCommitIn := effort(200, 40, 1), effort(16, 4, 1)
	for number, sc := range scenarios() {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			calls, views := rehearse(t, sc)
			seen := map[string]int{}
			for _, call := range calls {
				seen[describe(call)]++
				at := place{describe(call), seen[describe(call)]}
				for _, fault := range suited(call.Op) {
					if number++; number%oneIn != 0 && (!isLogCommit(call) || number%oneCommitIn != 0) {
						continue
					}
					t.Run(fmt.Sprintf("%s at %s #%d", fault, at.call, at.nth), func(t *testing.T) {
						synctest.Test(t, func(t *testing.T) {
							if newMachine(t, sc).survive(at, fault, views) {
								cases.Add(1)
							} else {
								missed.Add(1)
							}
						})
					})
				}
			}
		})
	}
}
