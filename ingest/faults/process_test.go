package faults

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing/synctest"

	st "github.com/deltaload/deltaload/internal/storage/storagetest"
)

// process is a running command that makes each storage call only when it is let.
type process struct {
	name, appID string
	rule        rule
	faults      *st.Faulty
	// began is the step that started it.
	began int
	// loadsAll is set if its success means that no file of the zone is left.
	loadsAll bool
	// mends is set if its success means that the ledger is sound.
	mends bool
	stop  context.CancelFunc

	mu     sync.Mutex
	parked []parkedCall
	ended  bool
	err    error
	stirs  chan struct{}
}

type parkedCall struct {
	st.Call
	release chan struct{}
}

type panicError struct{ error }

func (p *process) start(ctx context.Context, run command, s site) {
	ctx, p.stop = context.WithCancel(ctx)
	p.stirs = make(chan struct{}, 1)
	go func() {
		var err error
		defer func() {
			if cause := recover(); cause != nil {
				err = panicError{fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}
			}
			p.update(func() { p.ended, p.err = true, err })
		}()
		err = run(ctx, s)
	}()
}

func (p *process) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	select {
	case p.stirs <- struct{}{}:
	default:
	}
}

// isPrivate picks the calls whose order no other process can notice, and the opening
// of sources. They may be made under a lock, where to wait would stop the clock.
func isPrivate(c st.Call) bool {
	inLog := strings.HasPrefix(c.Name, "_delta_log/")
	switch c.Op {
	case st.OpCreate:
		return !inLog
	case st.OpCommit:
		return strings.HasSuffix(c.Name, ".parquet") && !inLog || strings.HasSuffix(c.Name, ".put-if-absent")
	case st.OpOpen:
		return strings.HasSuffix(c.Name, ".csv")
	}
	return c.Op == st.OpRead || c.Op == st.OpWrite
}

func (p *process) park(c st.Call) {
	if isPrivate(c) {
		return
	}
	release := make(chan struct{})
	p.update(func() { p.parked = append(p.parked, parkedCall{c, release}) })
	<-release
}

// next waits until the process can do no more by itself, and returns the call to let through, unless it has ended.
func (p *process) next() (st.Call, bool) {
	for {
		synctest.Wait()
		if call, parked, ended := p.peek(); parked || ended {
			return call, parked
		}
		<-p.stirs // it is asleep, so the clock moves on
	}
}

func (p *process) peek() (first st.Call, parked, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.parked) == 0 {
		return first, false, p.ended
	}
	// The order in which its workers came must not matter.
	slices.SortStableFunc(p.parked, func(a, b parkedCall) int {
		return cmp.Or(cmp.Compare(a.Store, b.Store), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Op, b.Op))
	})
	return p.parked[0].Call, true, p.ended
}

// proceed lets the next call through.
func (p *process) proceed() {
	p.mu.Lock()
	close(p.parked[0].release)
	p.parked = p.parked[1:]
	p.mu.Unlock()
	synctest.Wait()
}
