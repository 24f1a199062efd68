package ingest

import (
	"context"
	"fmt"
	"time"

	"github.com/deltaload/deltaload/deltalog"
)

// FsckOptions say how hard to look for damaged data files.
type FsckOptions struct {
	AppID        string
	Deep, DryRun bool
	// Note receives warnings.
	Note func(string)
}

// FsckResult describes the removal of damaged data files, or what it would do.
type FsckResult struct {
	Version int64    `json:"version"`
	Dropped []string `json:"data_files_dropped"`
	// Unreadable lists the data files that stay in the table: they cannot be read, but are not proven to be corrupt.
	Unreadable []UnreadableFile `json:"data_files_unreadable"`
	// RolledBack counts the loads that wait for a replay afterwards. A dry run leaves it 0.
	RolledBack int `json:"files_rolled_back"`
}

// UnreadableFile is a data file that Fsck could not check completely.
type UnreadableFile struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Fsck takes the data files that are missing or corrupt out of a table, so that
// it can be read again, and so that a replay can bring their loads back.
func Fsck(ctx context.Context, location string, options FsckOptions) (result FsckResult, err error) {
	t, err := openTable(ctx, location, options.AppID)
	if err != nil {
		return result, err
	}
	t.hooks = Hooks{Note: options.Note}.orSilent()
	err = replanning(func() error {
		faults, err := t.snapshot().CheckFiles(ctx, options.Deep)
		if err != nil {
			return err
		}
		c := change{Commit: deltalog.Commit{Operation: "FSCK"}, basis: t.basis()}
		result.Dropped, result.Unreadable = []string{}, []UnreadableFile{}
		for _, fault := range faults {
			if !fault.IsPersistent() {
				return fmt.Errorf("%w; it may be valid, so nothing is dropped", fault)
			}
			if !fault.Lost() {
				result.Unreadable = append(result.Unreadable, UnreadableFile{fault.Name(), fault.Err.Error()})
				continue
			}
			add, _ := t.snapshot().File(fault.Path)
			c.Removes, result.Dropped = append(c.Removes, add.Remove(time.Now(), true)), append(result.Dropped, fault.Name())
		}
		if len(c.Removes) == 0 || options.DryRun {
			return nil
		}
		c.survives = func(others []*deltalog.Entry) (bool, error) { return onlyAppends(others), nil }
		return t.commit(ctx, c)
	})
	if err == nil && !options.DryRun {
		// The ledger learns of it from the log, as it does of other engines' FSCK.
		if err = t.recordLog(ctx, 0); err == nil {
			result.RolledBack, err = t.ledger.RolledBack()
		}
	}
	result.Version = t.snapshot().Version()
	return result, err
}

func onlyAppends(entries []*deltalog.Entry) bool {
	for _, entry := range entries {
		for _, action := range entry.Actions {
			if action.Remove != nil {
				return false
			}
		}
	}
	return true
}
