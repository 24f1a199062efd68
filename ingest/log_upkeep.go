package ingest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// tendLog writes a checkpoint if one is due, and then cleans up the log if that is.
func (t *table) tendLog(ctx context.Context) {
	due, err := t.snapshot().CheckpointDue(ctx)
	if due {
		if err = t.snapshot().Checkpoint(ctx); err == nil && !time.Now().Before(t.cleanAt) {
			t.cleanAt, err = cleanLog(ctx, t.snapshot())
		}
	}
	t.noteLogFailure(ctx, err)
}

func (t *table) noteLogFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, deltalog.ErrConflict) {
		t.hooks.Note(fmt.Sprintf("all is committed, but the upkeep of the log failed: %v", err))
	}
}

// cleanLog deletes the expired part of the log, and returns the time to do so again.
func cleanLog(ctx context.Context, snapshot *deltalog.Snapshot) (next time.Time, err error) {
	expired, err := snapshot.ExpiredLog(ctx, time.Now())
	if err != nil {
		return next, err
	}
	if expired.Keep == 0 {
		return expired.Next, expired.Delete(ctx)
	}
	// Every ledger has to have seen the entries that go, and recorded what they
	// tell of restores. An idle one is brought up to date on its owner's behalf.
	err = eachLedger(ctx, snapshot, func(t *table, fault error) error {
		if fault != nil {
			return fmt.Errorf("it is not cleaned up, as the ledger of app id %q needs it for `deltaload repair`: %s", t.appID, fault.Error())
		}
		return t.recordLog(ctx, expired.Keep-1)
	})
	if err == nil {
		err = expired.Delete(ctx)
	}
	return expired.Next, err
}

// recordLog commits, if need be, so that the ledger no longer relies on the log up to a version.
func (t *table) recordLog(ctx context.Context, version int64) error {
	return replanning(func() error {
		if err := t.sync(ctx); err != nil || t.ledger.Marker() == 0 || t.ledger.Version() >= version && !t.ledger.NeedsCommit() {
			return err
		}
		return t.commit(ctx, t.ledgerChange("UPDATE LEDGER", &ledger.Record{}))
	})
}

// eachLedger visits the table as each application sees it, on a copy of the
// snapshot. A ledger that needs a repair comes with that fault, and cannot be used.
func eachLedger(ctx context.Context, snapshot *deltalog.Snapshot, visit func(t *table, fault error) error) error {
	store := snapshot.Table().Store()
	appIDs, err := ledger.AppIDs(ctx, store)
	if err != nil {
		return err
	}
	for _, appID := range appIDs {
		t := newTable(store, appID, Hooks{})
		t.tend = func(context.Context) {}
		if t.ledger, err = ledger.At(ctx, snapshot.Clone(), appID); err == nil || needsRepair(err) {
			err = visit(t, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func needsRepair(err error) bool {
	_, faulty := errors.AsType[*ledger.RepairNeededError](err)
	return faulty
}
