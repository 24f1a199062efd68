package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// table is a Delta table with one application's ledger, and the one way to change either.
type table struct {
	store  storage.Store
	appID  string
	hooks  Hooks
	ledger *ledger.Ledger // nil until the first sync
	proven bool           // the store honours put-if-absent
	// required is set for work that makes no sense once the table is gone.
	required bool
	// tend follows each commit. A watch replaces it, to do that work in the background.
	tend func(context.Context)
	// cleanAt is the earliest time for the next clean-up of the log.
	cleanAt   time.Time
	manifests manifestMonitor
}

func newTable(store storage.Store, appID string, hooks Hooks) *table {
	t := &table{store: store, appID: cmp.Or(appID, DefaultAppID), hooks: hooks.orSilent()}
	t.tend = t.tendLog
	return t
}

// openTable opens a table that must exist.
func openTable(ctx context.Context, location, appID string) (*table, error) {
	store, err := storage.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	t := newTable(store, appID, Hooks{})
	t.required = true
	return t, t.sync(ctx)
}

func (t *table) mustExist() error {
	if t.snapshot().Metadata() == nil {
		return fmt.Errorf("%s: %w", t.store.Location(), deltalog.ErrNoTable)
	}
	return nil
}

func (t *table) snapshot() *deltalog.Snapshot { return t.ledger.Snapshot() }

// sync catches up with other writers.
func (t *table) sync(ctx context.Context) (err error) {
	if t.ledger == nil {
		t.ledger, err = ledger.Open(ctx, deltalog.New(t.store), t.appID)
	} else {
		_, err = t.ledger.Update(ctx)
	}
	if err == nil && t.required {
		return t.mustExist()
	}
	return err
}

// openAhead does the first sync beside other work, and returns a function that
// waits for it. If it fails, the next sync tries again and reports why.
func (t *table) openAhead(ctx context.Context) (wait func()) {
	if t.ledger != nil {
		return func() {}
	}
	opened := make(chan *ledger.Ledger, 1)
	go func() {
		l, _ := ledger.Open(ctx, deltalog.New(t.store), t.appID)
		opened <- l
	}()
	return func() { t.ledger = <-opened }
}

// prepareWrite refuses, before any work is done, a table or store that cannot take our commits.
func (t *table) prepareWrite(ctx context.Context) error {
	if err := t.snapshot().CheckWritable(); err != nil || t.proven {
		return err
	}
	err := storage.ProveConditionalPut(ctx, t.store, ledger.Root+"/.put-if-absent")
	t.proven = err == nil
	return err
}

// basis is the state of the table that a plan was made for.
type basis struct {
	epoch    ledger.Epoch
	marker   int64
	metadata *deltalog.Metadata
}

func (t *table) basis() basis {
	return basis{t.ledger.Epoch(), t.ledger.Marker(), t.snapshot().Metadata()}
}

// change is a commit in the making.
type change struct {
	deltalog.Commit
	// record is nil for a change that the ledger need not know of.
	record *ledger.Record
	basis  basis
	// survives reports whether the change is still right after other writers'
	// commits that left the metadata alone and rolled nothing back. nil means never.
	survives func(others []*deltalog.Entry) (bool, error)
}

// errStalePlan means that other writers made a change wrong. Nothing was committed.
var errStalePlan = errors.New("the table changed under the plan")

// Each conflict means that some writer succeeded, so only a fault gets this far.
const maxConflicts = 1000

// commit is the one function that changes a table. Unless its error is a
// *deltalog.UnknownOutcomeError, an error means that nothing was committed.
func (t *table) commit(ctx context.Context, c change) error {
	for conflicts := 0; ; conflicts++ {
		err := t.prepareWrite(ctx)
		if err == nil && c.record == nil {
			err = t.snapshot().Commit(ctx, c.Commit)
		} else if err == nil {
			err = t.ledger.Commit(ctx, *c.record, c.Commit)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, deltalog.ErrConflict) || conflicts == maxConflicts {
			return err
		}
		t.hooks.Conflict()
		// Random pauses keep racing writers from meeting again.
		if err := pause(ctx, rand.N(time.Duration(min(conflicts, 20))*10*time.Millisecond+1)); err != nil {
			return err
		}
		if err := t.catchUp(ctx, c); err != nil {
			return err
		}
	}
	t.manifests.checkCommit(ctx, t.snapshot(), c.Commit, t.hooks.Note)
	t.tend(ctx)
	return nil
}

func (t *table) catchUp(ctx context.Context, c change) error {
	others, err := t.ledger.Update(ctx)
	if err == nil && t.required {
		err = t.mustExist()
	}
	if err != nil {
		return err
	}
	if now := t.basis(); now.epoch != c.basis.epoch || now.metadata != c.basis.metadata || c.survives == nil {
		return errStalePlan
	}
	if survives, err := c.survives(others.Entries); err != nil || survives {
		return err
	}
	return errStalePlan
}

// replanning runs attempt, and again for as long as other writers make its plan stale.
func replanning(attempt func() error) error {
	for range maxConflicts {
		if err := attempt(); !errors.Is(err, errStalePlan) {
			return err
		}
	}
	return errStalePlan
}

func isUnknownOutcome(err error) bool {
	_, unknown := errors.AsType[*deltalog.UnknownOutcomeError](err)
	return unknown
}

func pause(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
