// Package storagetest holds the suite that every store must pass, and stores
// that fail on demand. It imports only storage of this module.
package storagetest

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"github.com/deltaload/deltaload/internal/storage"
)

// ErrInjected is in every error that a Faulty store makes up.
var ErrInjected = errors.New("injected fault")

// Op is a kind of call.
type Op string

// The calls that a Faulty store counts. OpRead is both Read and ReadAt.
const (
	OpStat   Op = "stat"
	OpOpen   Op = "open"
	OpRead   Op = "read"
	OpList   Op = "list"
	OpCreate Op = "create"
	OpWrite  Op = "write"
	OpCommit Op = "commit"
	OpDelete Op = "delete"
	OpSync   Op = "sync" // within a create or commit, on a Disk
)

// Call is one call to a store, or to one of its files or writers.
type Call struct {
	N     int // counts from 0
	Op    Op
	Name  string // the object, or the folder listed
	Store string // its location
}

// Nth matches the call numbered n.
func Nth(n int) func(Call) bool { return func(c Call) bool { return c.N == n } }

// Fault is a way to fail. On a call that it does not suit, it acts as Before.
type Fault string

// The faults.
const (
	Before     Fault = "before"      // the call has no effect
	After      Fault = "after"       // it takes effect, but the reply is lost
	Late       Fault = "late"        // a commit or delete lands just before the third call after it, or at Release
	Held       Fault = "held"        // a commit or delete lands at Release
	ShortWrite Fault = "short-write" // a write stores half of its bytes
	DiskFull   Fault = "disk-full"   // from this call on, creates, writes and commits fail with ENOSPC
	Crash      Fault = "crash"       // this call and all later ones fail, and Abort cleans nothing up
	CrashAfter Fault = "crash-after" // as Crash, but this call takes effect
)

const lateByCalls = 3

// Faulty wraps a store, records its calls and fails the chosen ones.
type Faulty struct {
	inner storage.Store
	*process
}

// process is what the stores of one program share: its calls, and its fate.
type process struct {
	gate func(Call)

	mu            sync.Mutex
	calls         []Call
	rules         []rule
	delayed       []delayed
	full, crashed bool
}

type rule struct {
	match func(Call) bool
	fault Fault
	hook  func()
}

type delayed struct {
	due    int // a call's number; negative waits for Release
	effect func() error
}

// NewFaulty wraps store. Nothing fails until it is asked for.
func NewFaulty(store storage.Store) *Faulty { return &Faulty{store, &process{}} }

// Wrap returns another store of the same program: their calls count together, and they crash together.
func (f *Faulty) Wrap(store storage.Store) *Faulty { return &Faulty{store, f.process} }

// Gate makes each call wait until gate returns, before it is numbered. Set it before the first call.
func (f *Faulty) Gate(gate func(Call)) { f.gate = gate }

// Fail makes the first call that matches fail. match must not call f.
func (f *Faulty) Fail(match func(Call) bool, fault Fault) { f.add(rule{match: match, fault: fault}) }

// RunBefore runs hook once, just before the first call that matches. hook may call f; match must not.
func (f *Faulty) RunBefore(match func(Call) bool, hook func()) { f.add(rule{match: match, hook: hook}) }

func (f *Faulty) add(r rule) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rules = append(f.rules, r)
}

// Calls returns the calls so far.
func (f *Faulty) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// Fired reports whether every fault and hook has met its call.
func (f *Faulty) Fired() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.rules) == 0
}

// Release lets every Late and Held call land.
func (f *Faulty) Release() { f.land(func(delayed) bool { return true }) }

func (f *Faulty) land(isDue func(delayed) bool) {
	f.mu.Lock()
	due := take(&f.delayed, isDue)
	f.mu.Unlock()
	for _, d := range due {
		_ = d.effect() // nobody is left to hear the reply
	}
}

// take moves the items that match out of list.
func take[T any](list *[]T, match func(T) bool) []T {
	var taken, kept []T
	for _, item := range *list {
		if match(item) {
			taken = append(taken, item)
		} else {
			kept = append(kept, item)
		}
	}
	*list = kept
	return taken
}

// begin records a call and returns its fault with the error to give, if any.
func (f *Faulty) begin(op Op, name string) (Fault, error) {
	call := Call{Op: op, Name: name, Store: f.Location()}
	if f.gate != nil {
		f.gate(call)
	}
	f.mu.Lock()
	call.N = len(f.calls)
	f.calls = append(f.calls, call)
	matched := take(&f.rules, func(r rule) bool { return r.match(call) })
	f.mu.Unlock()

	f.land(func(d delayed) bool { return d.due >= 0 && d.due <= call.N })
	var fault Fault
	for _, r := range matched {
		if r.hook != nil {
			r.hook()
		} else {
			fault = r.fault
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.full = f.full || fault == DiskFull
	switch {
	case f.crashed:
		fault = Crash
	case fault == Crash || fault == CrashAfter:
		f.crashed = true
	case f.full && (op == OpCreate || op == OpWrite || op == OpCommit):
		return DiskFull, fmt.Errorf("%s %s: %w: %w", op, name, ErrInjected, syscall.ENOSPC)
	case fault == "" || fault == DiskFull:
		return "", nil
	}
	return fault, fmt.Errorf("%s %s: %w (%s)", op, name, ErrInjected, fault)
}

func (fault Fault) takesEffect() bool { return fault == "" || fault == After || fault == CrashAfter }

// change runs a commit, a delete or a sync, and reports whether it is still to land.
func (f *Faulty) change(op Op, name string, effect func() error) (pending bool, err error) {
	fault, err := f.begin(op, name)
	switch {
	case err == nil:
		return false, effect()
	case fault.takesEffect():
		_ = effect()
	case op != OpSync && (fault == Late || fault == Held):
		f.mu.Lock()
		defer f.mu.Unlock()
		due := -1
		if fault == Late {
			due = len(f.calls) - 1 + lateByCalls
		}
		f.delayed = append(f.delayed, delayed{due, effect})
		return true, err
	}
	return false, err
}

// Crashed reports whether a Crash or CrashAfter has happened.
func (f *Faulty) Crashed() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.crashed
}
