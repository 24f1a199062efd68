package ingest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/deltaload/deltaload/deltalog"
	"github.com/deltaload/deltaload/ingest/ledger"
)

// zorderTag marks the data files that a clustering wrote, so that no watch mixes them again.
const zorderTag = "deltaload.zorderBy"

// compaction rewrites data files for optimize and for a watch. All but commitCompaction may run beside loads.
type compaction struct {
	*deltalog.Rearranger
	zorder     []string
	targetSize int64
	basis      basis
	// automatic is set if nobody asked for it.
	automatic bool
}

func (t *table) newCompaction(options deltalog.DataOptions, zorder []string, targetSize int64) (c *compaction, err error) {
	c = &compaction{zorder: zorder, targetSize: targetSize, basis: t.basis()}
	options.Tags = map[string]string{}
	// The tag tells of a ledger, so it is only for a table that has one.
	if t.ledger.Marker() != 0 {
		options.Tags[ledger.WriterTag] = t.appID
	}
	if len(zorder) > 0 {
		options.Tags[zorderTag] = strings.Join(zorder, ",")
	}
	c.Rearranger, err = t.snapshot().NewRearranger(options, zorder)
	return c, err
}

// partitions sorts the wanted files by partition. Files that another engine has clustered are never wanted.
func (c *compaction) partitions(snapshot *deltalog.Snapshot, wanted func(*deltalog.Add) bool) map[string][]*deltalog.Add {
	partitions := map[string][]*deltalog.Add{}
	for add := range snapshot.Files() {
		if add.ClusteringProvider == nil && wanted(add) {
			key := c.Partition(add)
			partitions[key] = append(partitions[key], add)
		}
	}
	return partitions
}

// pack fills bins of up to the target size, keeping files of like age together,
// and returns those that are worth a rewrite.
func pack(files []*deltalog.Add, targetSize int64) (bins [][]*deltalog.Add) {
	const openBins = 8
	var sizes []int64
	for _, add := range files {
		at := max(len(bins)-openBins, 0)
		for at < len(bins) && sizes[at]+add.Size > targetSize {
			at++
		}
		if at == len(bins) {
			bins, sizes = append(bins, nil), append(sizes, 0)
		}
		bins[at], sizes[at] = append(bins[at], add), sizes[at]+add.Size
	}
	return slices.DeleteFunc(bins, func(bin []*deltalog.Add) bool { return len(bin) == 1 && bin[0].DeletionVector == nil })
}

func sizeOf(files []*deltalog.Add) (size int64) {
	for _, add := range files {
		size += add.Size
	}
	return size
}

// rewrite writes the new files of each bin. After an error it leaves none behind.
func (c *compaction) rewrite(ctx context.Context, bins [][]*deltalog.Add, workers int) ([]*deltalog.Rearranged, error) {
	rewritten := make([]*deltalog.Rearranged, len(bins))
	// Small bins mostly wait for the store and need little memory, so several share a worker's turn.
	const smallPerWorker, smallBin, filesPerWorker = 4, 1 << 20, 64
	turns := semaphore.NewWeighted(int64(workers * smallPerWorker))
	var group sync.WaitGroup
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	for i, bin := range bins {
		lanes, weight := 1, 1
		if sizeOf(bin) > smallBin || len(bin) > filesPerWorker {
			lanes = min(workers, len(bin), int(sizeOf(bin)/smallBin)+len(bin)/filesPerWorker+1)
			weight = lanes * smallPerWorker
		}
		if turns.Acquire(ctx, int64(weight)) != nil {
			break
		}
		group.Go(func() {
			var err error
			defer turns.Release(int64(weight))
			if rewritten[i], err = c.Rearrange(ctx, bin, c.targetSize, lanes); err != nil {
				cancel(err)
			}
		})
	}
	group.Wait()
	if err := context.Cause(ctx); err != nil {
		discardAll(rewritten)
		return nil, err
	}
	return rewritten, nil
}

func discardAll(rewritten []*deltalog.Rearranged) {
	for _, r := range rewritten {
		if r != nil {
			r.Discard()
		}
	}
}

// commitCompaction commits and returns the rewrites whose old files nobody has touched since. It discards the others.
func (t *table) commitCompaction(ctx context.Context, c *compaction, rewritten []*deltalog.Rearranged) ([]*deltalog.Rearranged, error) {
	// Any action on a file, such as a new deletion vector, makes another Add of it.
	spoilt := func(r *deltalog.Rearranged) bool {
		return slices.ContainsFunc(r.From, func(add *deltalog.Add) bool {
			live, _ := t.snapshot().File(add.Path)
			return live != add
		})
	}
	err := replanning(func() error {
		if err := cmp.Or(ctx.Err(), t.sync(ctx)); err != nil {
			return err
		}
		// New columns do no harm. But a restore can bring back a dropped one, which the new files lack.
		now := t.basis()
		restored := now.epoch != c.basis.epoch || now.marker == 0 && now.metadata != c.basis.metadata
		rewritten = slices.DeleteFunc(rewritten, func(r *deltalog.Rearranged) bool {
			stale := restored || spoilt(r)
			if stale {
				r.Discard()
			}
			return stale
		})
		if len(rewritten) == 0 {
			return nil
		}
		change := c.changeOf(rewritten, now)
		change.survives = func([]*deltalog.Entry) (bool, error) { return !slices.ContainsFunc(rewritten, spoilt), nil }
		return t.commit(ctx, change)
	})
	if err != nil && !isUnknownOutcome(err) {
		discardAll(rewritten)
	}
	return rewritten, err
}

func (c *compaction) changeOf(rewritten []*deltalog.Rearranged, basis basis) change {
	zorder, _ := json.Marshal(append([]string{}, c.zorder...)) // strings always encode
	result := change{basis: basis, Commit: deltalog.Commit{
		Operation:  "OPTIMIZE",
		Parameters: map[string]string{"predicate": "[]", "zOrderBy": string(zorder), "auto": fmt.Sprint(c.automatic)},
	}}
	var record ledger.Record
	var removedBytes, addedBytes int64
	now := time.Now()
	for _, r := range rewritten {
		var rewrite ledger.Rewrite
		for _, add := range r.From {
			remove := add.Remove(now, false)
			remove.Stats, remove.Tags = "", nil // every checkpoint of the next week would repeat them
			result.Removes, removedBytes = append(result.Removes, remove), removedBytes+add.Size
			rewrite.From, rewrite.Thinned = append(rewrite.From, add.Path), rewrite.Thinned || add.DeletionVector != nil
		}
		for _, add := range r.To {
			result.Adds, addedBytes = append(result.Adds, add), addedBytes+add.Size
			rewrite.To = append(rewrite.To, add.Path)
		}
		record.Rewrites = append(record.Rewrites, rewrite)
	}
	result.Metrics = map[string]string{
		"numRemovedFiles": fmt.Sprint(len(result.Removes)), "numRemovedBytes": fmt.Sprint(removedBytes),
		"numAddedFiles": fmt.Sprint(len(result.Adds)), "numAddedBytes": fmt.Sprint(addedBytes),
	}
	if basis.marker != 0 {
		result.record = &record
	}
	return result
}
