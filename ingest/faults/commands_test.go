package faults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest"
	"github.com/deltaload/deltaload/internal/storage/storagetest"
)

// command is one run of the program. It gives an error unless it has done all that it was asked to.
type command func(context.Context, site) error

var (
	mergeMode = ingest.Mode{Name: ingest.ModeMerge, Key: []string{"key"}, SequenceBy: "id", DeleteWhen: "op = 'delete'"}
	scd2Mode  = ingest.Mode{Name: ingest.ModeSCD2, Key: []string{"key"}, SequenceBy: "id", DeleteWhen: "op = 'delete'"}
)

func newLoader(ctx context.Context, s site, options ingest.Options) (*ingest.Loader, error) {
	options.Settle, options.Schema, options.AppID = new(time.Duration(0)), schema, s.appID
	if options.ArchiveTo != "" {
		options.ArchiveTo = s.archive
	}
	return ingest.NewLoader(ctx, s.zone, s.table, options)
}

var errUnfinished = errors.New("a file is left over")

func finished(report *ingest.Report, err error) error {
	for _, file := range report.Attention {
		if err == nil && file.Outcome != ingest.Rejected {
			err = fmt.Errorf("%w: %s is %s: %s", errUnfinished, file.Name, file.Outcome, file.Reason)
		}
	}
	return err
}

func copying(options ingest.Options) command {
	return func(ctx context.Context, s site) error {
		loader, err := newLoader(ctx, s, options)
		if err != nil {
			return err
		}
		return finished(loader.Copy(ctx))
	}
}

func replaying(options ingest.Options) command {
	return func(ctx context.Context, s site) error {
		loader, err := newLoader(ctx, s, options)
		if err != nil {
			return err
		}
		return finished(loader.Replay(ctx, ingest.Period{}))
	}
}

// watching stops after some rounds, and gives the last one's error.
func watching(options ingest.Options, rounds int) command {
	return func(ctx context.Context, s site) (last error) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		options, left := options, rounds
		options.Hooks.Pass = func(report *ingest.Report, err error) {
			last = finished(report, err)
			if left--; left == 0 {
				stop()
			}
		}
		loader, err := newLoader(ctx, s, options)
		if err == nil {
			err = loader.Watch(ctx, ingest.Schedule{})
		}
		return errors.Join(err, last)
	}
}

func restoring(version int64) command {
	return func(ctx context.Context, s site) error {
		_, err := ingest.Restore(ctx, s.table, ingest.RestoreOptions{AppID: s.appID, Version: &version})
		return err
	}
}

func unloading(name string) command {
	return func(ctx context.Context, s site) error {
		_, err := ingest.Unload(ctx, s.table, ingest.UnloadOptions{AppID: s.appID, Selection: ingest.Selection{Include: []string{"/" + name}}})
		return err
	}
}

func repairing(ctx context.Context, s site) error {
	_, err := ingest.Repair(ctx, s.table, ingest.RepairOptions{AppID: s.appID})
	return err
}

func fscking(ctx context.Context, s site) error {
	_, err := ingest.Fsck(ctx, s.table, ingest.FsckOptions{AppID: s.appID})
	return err
}

func optimizing(zorder ...string) command {
	return func(ctx context.Context, s site) error {
		_, err := ingest.Optimize(ctx, s.table, ingest.OptimizeOptions{AppID: s.appID, ZOrder: zorder})
		return err
	}
}

// vacuuming keeps nothing of the past, which is the hardest case.
func vacuuming(ctx context.Context, s site) error {
	_, err := ingest.Vacuum(ctx, s.table, ingest.VacuumOptions{AppID: s.appID, Retain: new(time.Duration(0)), AllowShortRetention: true})
	return err
}

// asAnotherEngine commits without a word to the ledger.
func asAnotherEngine(plan func(context.Context, *deltalog.Snapshot) (deltalog.Commit, error)) command {
	return func(ctx context.Context, s site) error {
		snapshot, err := must(deltalog.Open(ctx, s.table)).Snapshot(ctx)
		if err != nil {
			return err
		}
		commit, err := plan(ctx, snapshot)
		if err != nil {
			return err
		}
		return snapshot.Commit(ctx, commit)
	}
}

func foreignRestore(version int64) command {
	return asAnotherEngine(func(ctx context.Context, snapshot *deltalog.Snapshot) (deltalog.Commit, error) {
		return snapshot.PlanRestore(ctx, version)
	})
}

var foreignTruncate = asAnotherEngine(func(_ context.Context, snapshot *deltalog.Snapshot) (deltalog.Commit, error) {
	commit := deltalog.Commit{Operation: "TRUNCATE"}
	for add := range snapshot.Files() {
		commit.Removes = append(commit.Removes, add.Remove(time.Now(), true))
	}
	return commit, nil
})

// bucketZone passes a folder off as a bucket, which a watch polls: a fake clock stands still while it waits for the kernel's events.
type bucketZone struct{ *storagetest.Faulty }

func (bucketZone) Location() string { return "test://zone" }
