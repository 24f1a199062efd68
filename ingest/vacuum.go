package ingest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/internal/storage"
)

// VacuumOptions say how much of the past to keep.
type VacuumOptions struct {
	AppID string
	// Retain is by default the table's retention. A shorter one needs AllowShortRetention.
	Retain              *time.Duration
	AllowShortRetention bool
	DryRun              bool
	Note                func(string)
}

// VacuumResult describes a vacuum, or what it would do.
type VacuumResult struct {
	Version   int64
	Retention time.Duration
	// Deleted names objects within the table.
	Deleted []string
	Bytes   int64
}

const deletesPerRound = 2000

// Vacuum deletes the files that no version within the retention needs, and the garbage of all the table's ledgers.
func Vacuum(ctx context.Context, location string, options VacuumOptions) (VacuumResult, error) {
	store, err := storage.Open(ctx, location)
	if err != nil {
		return VacuumResult{}, err
	}
	return vacuumStore(ctx, store, options)
}

func vacuumStore(ctx context.Context, store storage.Store, options VacuumOptions) (VacuumResult, error) {
	v := vacuum{table: newTable(store, options.AppID, Hooks{Note: options.Note}), options: options}
	err := v.run(ctx)
	if v.ledger != nil {
		v.result.Version = v.snapshot().Version()
	}
	return v.result, err
}

type vacuum struct {
	*table
	options VacuumOptions
	result  VacuumResult
	// objects were listed at now. What was committed meanwhile is in the snapshot, which is newer.
	objects []storage.Object
	now     time.Time
}

func (v *vacuum) run(ctx context.Context) (err error) {
	if err := v.refresh(ctx); err != nil {
		return err
	}
	v.now = time.Now()
	if v.objects, err = v.store.List(ctx, storage.Query{Recursive: true}); err != nil {
		return err
	}
	if err := replanning(func() error { return v.deleteData(ctx) }); err != nil {
		return err
	}
	return eachLedger(ctx, v.snapshot(), func(t *table, fault error) error {
		if fault == nil {
			fault = v.deleteFromLedger(ctx, t)
		}
		if needsRepair(fault) {
			v.hooks.Note(fmt.Sprintf("the ledger of app id %q is left alone, as it needs `deltaload repair`: %v", t.appID, fault))
			return nil
		}
		return fault
	})
}

// refresh catches up with the table, and settles the retention.
func (v *vacuum) refresh(ctx context.Context) error {
	if err := v.sync(ctx); err != nil {
		return err
	}
	if err := v.mustExist(); err != nil {
		return err
	}
	own, err := v.snapshot().Metadata().Retention()
	if v.result.Retention = own; err != nil || v.options.Retain == nil {
		return err
	}
	if v.result.Retention = *v.options.Retain; v.result.Retention < 0 || v.result.Retention < own && !v.options.AllowShortRetention {
		return &UsageError{fmt.Errorf("--retain is shorter than the table's retention of %g hours, which breaks time travel, restores "+
			"and queries that are still reading older versions; if none of them matter, add --allow-short-retention", own.Hours())}
	}
	return nil
}

func (v *vacuum) deleteData(ctx context.Context) error {
	if err := v.refresh(ctx); err != nil {
		return err
	}
	// An earlier attempt may have got some way.
	gone := slices.Sorted(slices.Values(v.result.Deleted))
	v.objects = slices.DeleteFunc(v.objects, func(object storage.Object) bool {
		_, found := slices.BinarySearch(gone, object.Name)
		return found
	})
	garbage, err := v.snapshot().FindGarbage(ctx, v.objects, v.result.Retention, v.now)
	if err != nil {
		return err
	}
	var notice *deltalog.VacuumNotice
	// A delete that failed may yet land, so then the notice stays until it lapses.
	unanswered := false
	if !v.options.DryRun && slices.ContainsFunc(garbage, func(file deltalog.Garbage) bool { return file.Restorable }) {
		notice = v.snapshot().Table().NewVacuumNotice(garbage)
		defer func() {
			if !unanswered {
				notice.Withdraw(ctx)
			}
		}()
		if err := notice.Post(ctx); err != nil {
			return err
		}
		if err := v.commit(ctx, v.announcement(len(garbage))); err != nil {
			return err
		}
	}
	for round := range slices.Chunk(garbage, deletesPerRound) {
		if notice != nil {
			if err := notice.Post(ctx); err != nil {
				return err
			}
		}
		// Other engines' restores know nothing of the notice.
		if others, err := v.ledger.Update(ctx); err != nil {
			return err
		} else if others.Reloaded || slices.ContainsFunc(others.Entries, isRestore) {
			return errStalePlan
		}
		objects := make([]storage.Object, len(round))
		for i, file := range round {
			objects[i] = file.Object
		}
		if err := v.delete(ctx, objects); err != nil {
			unanswered = true
			return err
		}
	}
	return nil
}

func isRestore(entry *deltalog.Entry) bool { return entry.Operation() == "RESTORE" }

// announcement takes the version that a restore planned before the notice would need.
func (v *vacuum) announcement(files int) change {
	return change{
		Commit: deltalog.Commit{
			Operation: "VACUUM START", BlindAppend: true,
			Parameters: map[string]string{"specifiedRetentionMillis": fmt.Sprint(v.result.Retention.Milliseconds())},
			Metrics:    map[string]string{"numFilesToDelete": fmt.Sprint(files)},
		},
		basis:    v.basis(),
		survives: func(others []*deltalog.Entry) (bool, error) { return !slices.ContainsFunc(others, isRestore), nil },
	}
}

func (v *vacuum) deleteFromLedger(ctx context.Context, t *table) error {
	garbage, toPack, err := t.ledger.Garbage(ctx, v.objects, v.now.Add(-max(v.result.Retention, deltalog.UncommittedGrace)))
	if err == nil && len(toPack) > 0 && !v.options.DryRun {
		err = t.ledger.Pack(ctx, toPack)
	}
	if err != nil {
		return err
	}
	return v.delete(ctx, garbage)
}

// delete takes only objects of the listing, so no path in a log or a ledger can lead it out of the table.
func (v *vacuum) delete(ctx context.Context, objects []storage.Object) error {
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(parallelRequests / 2)
	for _, object := range objects {
		v.result.Deleted, v.result.Bytes = append(v.result.Deleted, object.Name), v.result.Bytes+object.Size
		if !v.options.DryRun {
			deletes.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				return v.store.Delete(ctx, object.Name)
			})
		}
	}
	return deletes.Wait()
}
