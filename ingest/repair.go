package ingest

import (
	"context"
	"errors"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/internal/storage"
)

// RepairOptions say where a repair takes the ledger from. By default it salvages the table's own.
type RepairOptions struct {
	AppID string
	// From and FromVersion name the table and version that this one is a clone of.
	From        string
	FromVersion *int64
	// Reset starts an empty ledger, so that every file loads again.
	Reset  bool
	DryRun bool
}

// RepairResult describes a repair, or what it would do.
type RepairResult struct {
	Version int64 `json:"version"`
	// Fault is what was wrong, or "" if the ledger was sound.
	Fault    string `json:"fault"`
	Repaired bool   `json:"repaired"`
	Loads    int    `json:"files"`
	// LostBefore is set if entries made before that time could not be recovered.
	LostBefore time.Time `json:"lost_before,omitzero"`
}

// Repair mends a ledger that is damaged, has lost its marker, or was left behind by a clone.
func Repair(ctx context.Context, location string, options RepairOptions) (result RepairResult, err error) {
	store, err := storage.Open(ctx, location)
	if err != nil {
		return result, err
	}
	t := newTable(store, options.AppID, Hooks{})
	err = replanning(func() error {
		if result, err = t.rebuildLedger(ctx, options); err != nil || !result.Repaired || options.DryRun {
			return err
		}
		err := t.commit(ctx, t.ledgerChange("REPAIR LEDGER", &ledger.Record{}))
		// Catching up after a conflict meets the fault again.
		if needsRepair(err) {
			return errStalePlan
		}
		return err
	})
	if err == nil && (!result.Repaired || !options.DryRun) {
		err = t.mendSpares(ctx, &result, options.DryRun)
	}
	if err != nil {
		return result, err
	}
	result.Version, result.LostBefore = t.snapshot().Version(), t.ledger.LostBefore()
	return result, t.ledger.AllLoads(func(ledger.Load) bool { result.Loads++; return true })
}

// mendSpares replaces the damaged segments that only a later repair would have missed.
func (t *table) mendSpares(ctx context.Context, result *RepairResult, dryRun bool) error {
	markers, fault, err := t.ledger.Unspared(ctx)
	if err != nil || fault == nil {
		return err
	}
	if !result.Repaired {
		result.Fault, result.Repaired = fault.Error(), true
	}
	if dryRun {
		return nil
	}
	return t.ledger.Pack(ctx, markers)
}

func (t *table) rebuildLedger(ctx context.Context, options RepairOptions) (result RepairResult, err error) {
	snapshot, err := deltalog.New(t.store).Snapshot(ctx)
	if err != nil {
		return result, err
	}
	if t.ledger, err = ledger.At(ctx, snapshot, t.appID); err == nil {
		err = t.ledger.Check()
	}
	fault, faulty := errors.AsType[*ledger.RepairNeededError](err)
	if err != nil && !faulty {
		return result, err
	}
	if faulty {
		result.Fault = fault.Cause
	}
	switch {
	case options.Reset:
		t.ledger, err = ledger.Reset(snapshot, t.appID, t.ledger), nil
	case options.From != "" && !faulty && t.ledger.Marker() != 0:
		return result, errors.New("the table has a sound ledger of its own, which --from would replace")
	case options.From != "" || faulty && fault.Clone:
		t.ledger, err = ledger.Inherit(ctx, snapshot, t.appID, options.From, options.FromVersion)
	case faulty:
		t.ledger, err = ledger.Salvage(ctx, snapshot, t.appID)
	default:
		return result, nil
	}
	result.Repaired = true
	return result, err
}

// ledgerChange is a commit that touches no rows.
func (t *table) ledgerChange(operation string, record *ledger.Record) change {
	return change{Commit: deltalog.Commit{Operation: operation, BlindAppend: true}, record: record, basis: t.basis()}
}
