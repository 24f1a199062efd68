package ingest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
	"github.com/deltaload/deltaload/ingest/rewrite"
)

// UnloadOptions select the loads to unload.
type UnloadOptions struct {
	Selection
	AppID  string
	DryRun bool
	// KeepRows leaves the loads that are in the table alone.
	KeepRows bool
	// Note receives warnings.
	Note func(string)
}

// UnloadResult describes an unload, or what it would do.
type UnloadResult struct {
	Version int64
	// Unloaded holds the loads as they were before.
	Unloaded []ledger.Load
	// Rows counts those taken out of the table.
	Rows int64
	// Kept holds the selected files whose rows cannot be taken out.
	Kept []KeptFile
}

// KeptFile is a file whose rows stay in the table.
type KeptFile struct {
	Reason error
	// Dismissed says that the unload did apply to other loads of that name.
	Dismissed bool
}

// ErrOnlyLoadedFiles is the Reason of a KeptFile if an unload with KeepRows selects no load that it could dismiss.
var ErrOnlyLoadedFiles = errors.New("it is loaded, and --keep-rows dismisses only rolled-back and rejected files")

// Unload takes the rows of loaded files out of the table, and dismisses
// rolled-back and rejected files, so that no replay or copy brings them in.
func Unload(ctx context.Context, location string, options UnloadOptions) (result UnloadResult, err error) {
	if err := options.validatePatterns(); err != nil {
		return result, &UsageError{err}
	}
	t, err := openTable(ctx, location, options.AppID)
	if err != nil {
		return result, err
	}
	t.hooks = Hooks{Note: options.Note}.orSilent()
	err = replanning(func() (err error) {
		if result, err = t.planUnload(options); err != nil || len(result.Unloaded) == 0 && !t.ledger.NeedsCommit() {
			return err
		}
		record := &ledger.Record{}
		for _, load := range result.Unloaded {
			entry := newUnloadEntry(load, ledger.ReasonRequested)
			entry.Detail = "dismissed while " + string(load.State)
			if load.State == ledger.StateLoaded {
				entry.Detail = "its rows were taken out"
			}
			record.Entries = append(record.Entries, entry)
		}
		c := t.ledgerChange("UNLOAD", record)
		if loads := withRows(result.Unloaded); len(loads) > 0 {
			result.Rows, err = t.commitWithout(ctx, c, loads, options.DryRun)
		} else if !options.DryRun {
			err = t.commit(ctx, c)
		}
		return err
	})
	result.Version = t.snapshot().Version()
	return result, err
}

func (t *table) planUnload(options UnloadOptions) (result UnloadResult, err error) {
	loaded, dismissed := map[string][]ledger.Load{}, map[string]bool{}
	matched := false
	var keptNames []string
	err = t.ledger.AllLoads(func(load ledger.Load) bool {
		if options.leavesOut(load.Name()) != "" {
			return true
		}
		switch matched = true; {
		case load.State == ledger.StateUnloaded:
		case load.State != ledger.StateLoaded:
			result.Unloaded, dismissed[load.Name()] = append(result.Unloaded, load), true
		case !options.KeepRows:
			loaded[load.Name()] = append(loaded[load.Name()], load)
		default:
			keptNames = append(keptNames, load.Name())
		}
		return true
	})
	if err == nil && !matched {
		return result, errors.New("no load has such a name; `deltaload files` lists them, and a file that was moved goes by the name that it was loaded under")
	}
	if len(result.Unloaded) == 0 && len(keptNames) > 0 {
		result.Kept = []KeptFile{{Reason: fmt.Errorf("%s: %w; without --keep-rows, its rows are deleted", keptNames[0], ErrOnlyLoadedFiles)}}
	}
	for _, name := range slices.Sorted(maps.Keys(loaded)) {
		switch refusal := t.checkSeparable(loaded[name]); {
		case refusal == nil:
			result.Unloaded = append(result.Unloaded, loaded[name]...)
		case errors.Is(refusal, errInseparable):
			result.Kept = append(result.Kept, KeptFile{refusal, dismissed[name]})
		default:
			return result, refusal
		}
	}
	return result, err
}

// commitWithout commits a change that also takes the rows of loads out, and counts them.
func (t *table) commitWithout(ctx context.Context, c change, loads []ledger.Load, dryRun bool) (rows int64, err error) {
	if err := t.snapshot().CheckWritable(); err != nil {
		return 0, err
	}
	recipe, err := t.recipeAt(loads[0].Marker)
	if err != nil {
		return 0, err
	}
	r, err := rewrite.New(ctx, t.snapshot(), t.snapshot().Metadata(), rewrite.Options{Data: t.dataOptions(&compiledRecipe{Recipe: recipe}, dryRun)})
	if err != nil {
		return 0, err
	}
	if err = t.deleteLoads(ctx, r, loads); err == nil {
		c.Adds, c.Removes, err = r.Finish(ctx)
	}
	if err == nil && !dryRun {
		c.Operation, c.BlindAppend, c.record.Copies = "DELETE", false, len(c.Adds)
		c.Metrics = metrics(map[string]int64{
			"numDeletedRows": r.Counts.Deleted, "numCopiedRows": r.Counts.Copied,
			"numAddedFiles": int64(len(c.Adds)), "numRemovedFiles": int64(len(c.Removes)),
		})
		c.survives = func(others []*deltalog.Entry) (bool, error) {
			return t.ledger.Marker() == c.basis.marker && r.Survives(t.snapshot(), others), nil
		}
		err = t.commit(ctx, c)
	}
	if err != nil && !isUnknownOutcome(err) {
		r.Abort()
	}
	return r.Counts.Deleted, err
}
