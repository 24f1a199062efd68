package ingest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// The values of Schedule.Compact.
const (
	CompactAuto = "auto" // in tables that deltaload created
	CompactOn   = "on"
	CompactOff  = "off"
)

// sizeTiers say how many files below a size a partition gathers before they are
// merged. Merging like with like rewrites each row only a few times.
var sizeTiers = [...]struct {
	below int64
	files int
}{{1 << 20, 32}, {8 << 20, 8}, {DefaultTargetSize / 2, 8}}

const (
	// Looking for small files goes through all the table's, so it waits for this many commits.
	commitsPerLook                         = 8
	bytesPerBackground, filesPerBackground = 1 << 30, 10_000
	compactionBackoff                      = time.Minute
)

// backgroundTurns keeps the memory of compactions from growing with the number of watches in a process.
var backgroundTurns = semaphore.NewWeighted(2)

// upkeep runs a watch's checkpoints and compactions beside its loads. Only a
// compaction's commit is made between two rounds, so that it never races one.
type upkeep struct {
	*Loader
	compact string
	jobs    sync.WaitGroup
	// wake tells that a job has ended.
	wake chan struct{}
	// A job is nil while idle. At its end it sends what is left to do on the watch's goroutine.
	checkpointJob, cleanupJob, compactionJob chan func(context.Context)

	compactAt  time.Time
	lookedAt   int64
	unreadable map[string]bool
	// pinned is the ledger's answer in the epoch pinnedIn.
	pinned   map[string]bool
	pinnedIn ledger.Epoch
}

func (l *Loader) newUpkeep(compact string) *upkeep {
	return &upkeep{Loader: l, compact: compact, wake: make(chan struct{}, 1), lookedAt: -commitsPerLook, unreadable: map[string]bool{}}
}

func (u *upkeep) start(job func() (finish func(context.Context))) chan func(context.Context) {
	done := make(chan func(context.Context), 1)
	u.jobs.Go(func() {
		done <- job()
		select {
		case u.wake <- struct{}{}:
		default:
		}
	})
	return done
}

// idle finishes a job that has ended, and reports whether none is running.
func idle(ctx context.Context, job *chan func(context.Context)) bool {
	select {
	case finish := <-*job:
		*job = nil
		finish(ctx)
	default:
	}
	return *job == nil
}

// stop waits for the jobs, whose context has ended, and discards their files.
func (u *upkeep) stop(ctx context.Context) {
	u.jobs.Wait()
	idle(ctx, &u.compactionJob)
}

// afterCommit is the watch's tendLog.
func (u *upkeep) afterCommit(ctx context.Context) {
	if !idle(ctx, &u.checkpointJob) {
		return
	}
	due, err := u.snapshot().CheckpointDue(ctx)
	if u.noteLogFailure(ctx, err); !due {
		return
	}
	snapshot := u.snapshot().Clone()
	u.checkpointJob = u.start(func() func(context.Context) {
		err := snapshot.Checkpoint(ctx)
		return func(ctx context.Context) {
			if u.noteLogFailure(ctx, err); err == nil {
				u.cleanUp(ctx, snapshot)
			}
			if err == nil && u.snapshot().Version() > snapshot.Version() {
				u.afterCommit(ctx) // another may have fallen due meanwhile
			}
		}
	})
}

// cleanUp is a job of its own, as a day's entries can take a bucket long to delete.
func (u *upkeep) cleanUp(ctx context.Context, snapshot *deltalog.Snapshot) {
	if !idle(ctx, &u.cleanupJob) || time.Now().Before(u.cleanAt) {
		return
	}
	u.cleanupJob = u.start(func() func(context.Context) {
		next, err := cleanLog(ctx, snapshot)
		return func(ctx context.Context) {
			u.cleanAt = next
			u.noteLogFailure(ctx, err)
		}
	})
}

func (u *upkeep) afterRound(ctx context.Context) {
	idle(ctx, &u.checkpointJob)
	idle(ctx, &u.cleanupJob)
	if !idle(ctx, &u.compactionJob) || !u.compacts() || time.Now().Before(u.compactAt) {
		return
	}
	version := u.snapshot().Version()
	if version >= u.lookedAt && version < u.lookedAt+commitsPerLook {
		return
	}
	u.lookedAt = version
	c, err := u.newCompaction(u.recipe.dataOptions(), nil, DefaultTargetSize)
	var bins [][]*deltalog.Add
	if err == nil {
		bins, err = u.dueBins(c)
	}
	if u.noteFailure(ctx, err); err != nil || len(bins) == 0 {
		return
	}
	c.automatic = true
	u.compactionJob = u.start(func() func(context.Context) {
		var rewritten []*deltalog.Rearranged
		err := backgroundTurns.Acquire(ctx, 1)
		if err == nil {
			rewritten, err = c.rewrite(ctx, bins, 1)
			backgroundTurns.Release(1)
		}
		return func(ctx context.Context) {
			if err == nil {
				_, err = u.commitCompaction(ctx, c, rewritten)
			}
			u.lookedAt = -commitsPerLook // the next tier may be full now
			u.noteFailure(ctx, err)
		}
	})
}

func (u *upkeep) compacts() bool {
	meta := u.snapshot().Metadata()
	if meta == nil || u.compact == CompactOff || u.ledger.Marker() == 0 {
		return false
	}
	return u.compact == CompactOn || meta.Configuration[ledger.CreatorProperty] != "" && meta.AllowsRearranging()
}

func (u *upkeep) noteFailure(ctx context.Context, err error) {
	if err == nil || ctx.Err() != nil {
		return
	}
	// One damaged file must not keep all the others small.
	if fault, ok := errors.AsType[*deltalog.DataFileError](err); ok && fault.IsPersistent() {
		u.unreadable[fault.Path] = true
	} else {
		u.compactAt = time.Now().Add(compactionBackoff)
	}
	u.hooks.Note(fmt.Sprintf("loading goes on, but compacting small data files failed: %v", err))
}

// dueBins returns the application's own small files, of the tiers that are full.
func (u *upkeep) dueBins(c *compaction) (bins [][]*deltalog.Add, err error) {
	if u.pinned == nil || u.pinnedIn != c.basis.epoch {
		if u.pinned, err = u.ledger.Pinned(); err != nil {
			return nil, err
		}
		u.pinnedIn = c.basis.epoch
	}
	var size int64
	var count int
	for partition, files := range c.partitions(u.snapshot(), func(add *deltalog.Add) bool {
		if add.Size >= sizeTiers[len(sizeTiers)-1].below {
			return false
		}
		writer := add.Tags[ledger.WriterTag]
		return writer != nil && *writer == u.appID && add.Tags[zorderTag] == nil && !u.pinned[add.Path] && !u.unreadable[add.Path]
	}) {
		var tiers [len(sizeTiers)][]*deltalog.Add
		for _, add := range files {
			tier := 0
			for add.Size >= sizeTiers[tier].below {
				tier++
			}
			tiers[tier] = append(tiers[tier], add)
		}
		// Replicas share the partitions out, but step in for one that is not there.
		patience := 1
		if !u.shard.owns(partition) {
			patience = 3
		}
		for tier, files := range tiers {
			if len(files) < patience*sizeTiers[tier].files {
				continue
			}
			for _, bin := range pack(files[:min(len(files), filesPerBackground)], c.targetSize) {
				if size < bytesPerBackground && count < filesPerBackground {
					bins, size, count = append(bins, bin), size+sizeOf(bin), count+len(bin)
				}
			}
		}
	}
	return bins, nil
}
