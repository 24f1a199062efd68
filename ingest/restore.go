package ingest

import (
	"context"
	"time"

	"github.com/deltaload/deltaload/ingest/ledger"
)

// RestoreOptions name the state to go back to: Version, or else the one at Time.
type RestoreOptions struct {
	AppID   string
	Version *int64
	Time    time.Time
	DryRun  bool
	// Note receives warnings.
	Note func(string)
}

// RestoreResult describes a restore, or what it would do.
type RestoreResult struct {
	Version           int64 `json:"version"`
	RestoredVersion   int64 `json:"restored_version"`
	DataFilesRestored int   `json:"data_files_restored"`
	DataFilesRemoved  int   `json:"data_files_removed"`
	// RolledBack counts the loads that wait for a replay afterwards.
	RolledBack int `json:"files_rolled_back"`
}

// Restore takes a table back to an earlier state, and records that in the ledger with the same commit.
func Restore(ctx context.Context, location string, options RestoreOptions) (result RestoreResult, err error) {
	t, err := openTable(ctx, location, options.AppID)
	if err != nil {
		return result, err
	}
	t.hooks = Hooks{Note: options.Note}.orSilent()
	if options.Version != nil {
		result.RestoredVersion = *options.Version
	} else if result.RestoredVersion, err = t.snapshot().Table().VersionAt(ctx, options.Time); err != nil {
		return result, err
	}
	err = replanning(func() error {
		commit, err := t.snapshot().PlanRestore(ctx, result.RestoredVersion)
		if err != nil {
			return err
		}
		result.DataFilesRestored, result.DataFilesRemoved = len(commit.Adds), len(commit.Removes)
		if options.DryRun {
			t.ledger.AssumeRestore(result.RestoredVersion)
			return nil
		}
		c := change{Commit: commit, basis: t.basis()}
		if t.ledger.Marker() != 0 {
			c.record = &ledger.Record{RestoredTo: &result.RestoredVersion}
		}
		return t.commit(ctx, c)
	})
	if err != nil {
		return result, err
	}
	result.Version = t.snapshot().Version()
	result.RolledBack, err = t.ledger.RolledBack()
	return result, err
}
