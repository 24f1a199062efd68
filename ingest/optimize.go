package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/deltaload/deltaload/deltalog"
)

// DefaultTargetSize is the size of a data file that optimize aims at, unless it is set.
const DefaultTargetSize = 128 << 20

// OptimizeOptions say what to rewrite, and how. The zero value compacts the whole table.
type OptimizeOptions struct {
	AppID string
	// ZOrder names the columns to cluster by. Then every file is rewritten, not only the small ones.
	ZOrder     []string
	TargetSize int64
	// Partitions limits the work to files that have, in each of its columns, one of the values.
	Partitions map[string][]string
	// Compression is by default the table's delta.parquet.compression.codec, or else that of the files which are rewritten.
	Compression string
	DryRun      bool
	// Workers is by default the number of cores.
	Workers int
	Note    func(string)
}

// OptimizeResult describes an optimize, or what it would do. A dry run estimates FilesAdded.
type OptimizeResult struct {
	Version      int64 `json:"version"`
	FilesRemoved int   `json:"data_files_removed"`
	FilesAdded   int   `json:"data_files_added"`
	BytesRemoved int64 `json:"bytes_removed"`
	BytesAdded   int64 `json:"bytes_added"`
}

const (
	// A long optimize commits as it goes, so that an interruption or a conflict wastes little.
	bytesPerCompaction, filesPerCompaction = 8 << 30, 50_000
	// Each pass takes up what other writers spoilt, or what shrank so much that it is still small.
	maxOptimizePasses = 5
)

// Optimize rewrites small data files into large ones, or clusters them, and changes no row.
func Optimize(ctx context.Context, location string, options OptimizeOptions) (result OptimizeResult, err error) {
	if err := (deltalog.DataOptions{Compression: options.Compression, TargetSize: options.TargetSize}).Validate(); err != nil {
		return result, &UsageError{err}
	}
	t, err := openTable(ctx, location, options.AppID)
	if err != nil {
		return result, err
	}
	return t.optimize(ctx, options)
}

func (t *table) optimize(ctx context.Context, options OptimizeOptions) (result OptimizeResult, err error) {
	t.hooks = Hooks{Note: options.Note}.orSilent()
	options.TargetSize, options.Workers = cmp.Or(options.TargetSize, t.defaultFileSize(len(options.ZOrder) > 0)), cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	o := optimizer{table: t, options: options, result: &result, made: map[string]int64{}, done: map[string]bool{}, start: time.Now().UnixMilli()}
	for pass := 0; pass < maxOptimizePasses && err == nil; pass++ {
		var more bool
		if more, err = o.pass(ctx); !more {
			break
		}
	}
	if err == nil && o.spoilt {
		err = errors.New("other writers keep changing the same data files, so some are not optimized; run it again")
	}
	result.Version = t.snapshot().Version()
	return result, err
}

// defaultFileSize is smaller for clustering a small table, since readers skip only whole files.
func (t *table) defaultFileSize(clusters bool) int64 {
	const leastFiles, leastSize = 16, 256 << 10
	if size, err := humanize.ParseBytes(t.snapshot().Metadata().Configuration["delta.targetFileSize"]); err == nil && size > 0 {
		return int64(min(size, 1<<40))
	}
	if !clusters {
		return DefaultTargetSize
	}
	return min(max(sizeOf(slices.Collect(t.snapshot().Files()))/leastFiles, leastSize), DefaultTargetSize)
}

type optimizer struct {
	*table
	options OptimizeOptions
	result  *OptimizeResult
	// made holds the sizes of the files that this run has added.
	made   map[string]int64
	start  int64           // in Unix milliseconds
	done   map[string]bool // partitions
	spoilt bool
}

func (o *optimizer) pass(ctx context.Context) (more bool, err error) {
	if err := o.snapshot().CheckWritable(); err != nil {
		return false, err
	}
	c, err := o.newCompaction(deltalog.DataOptions{Compression: o.options.Compression}, o.options.ZOrder, o.options.TargetSize)
	if err != nil && len(o.options.ZOrder) > 0 && o.snapshot().Metadata().AllowsRearranging() {
		return false, &UsageError{err}
	} else if err != nil {
		return false, err
	}
	bins, err := o.plan(ctx, c)
	if o.spoilt = false; err != nil || len(bins) == 0 {
		return false, err
	}
	if o.options.DryRun {
		for _, bin := range bins {
			o.result.FilesRemoved, o.result.BytesRemoved = o.result.FilesRemoved+len(bin), o.result.BytesRemoved+sizeOf(bin)
			o.result.FilesAdded += int((sizeOf(bin) + c.targetSize - 1) / c.targetSize)
		}
		return false, nil
	}
	if err := o.prepareWrite(ctx); err != nil {
		return false, err
	}
	for len(bins) > 0 {
		count, size, files := 0, int64(0), 0
		for ; count < len(bins) && size < bytesPerCompaction && files < filesPerCompaction; count++ {
			size, files = size+sizeOf(bins[count]), files+len(bins[count])
		}
		rewritten, err := c.rewrite(ctx, bins[:count], o.options.Workers)
		if err == nil {
			rewritten, err = o.commitCompaction(ctx, c, rewritten)
		}
		if err != nil {
			return false, err
		}
		o.account(c, rewritten)
		o.spoilt, bins = o.spoilt || len(rewritten) < count, bins[count:]
	}
	return true, nil
}

func (o *optimizer) account(c *compaction, rewritten []*deltalog.Rearranged) {
	for _, r := range rewritten {
		o.done[c.Partition(r.From[0])] = true
		for _, add := range r.From {
			if size, interim := o.made[add.Path]; interim {
				o.result.FilesAdded, o.result.BytesAdded = o.result.FilesAdded-1, o.result.BytesAdded-size
			} else {
				o.result.FilesRemoved, o.result.BytesRemoved = o.result.FilesRemoved+1, o.result.BytesRemoved+add.Size
			}
		}
		for _, add := range r.To {
			o.made[add.Path] = add.Size
			o.result.FilesAdded, o.result.BytesAdded = o.result.FilesAdded+1, o.result.BytesAdded+add.Size
		}
	}
}

// plan returns the groups of files to rewrite together.
func (o *optimizer) plan(ctx context.Context, c *compaction) (bins [][]*deltalog.Add, err error) {
	selected, err := o.snapshot().Metadata().PartitionFilter(o.options.Partitions)
	if err != nil {
		return nil, &UsageError{fmt.Errorf("--partition: %w", err)}
	}
	pinned := map[string]bool{}
	err = eachLedger(ctx, o.snapshot(), func(t *table, fault error) error {
		if fault != nil {
			return nil
		}
		theirs, err := t.ledger.Pinned()
		maps.Copy(pinned, theirs)
		return err
	})
	clusters := len(o.options.ZOrder) > 0
	for partition, files := range c.partitions(o.snapshot(), func(add *deltalog.Add) bool {
		return !pinned[add.Path] && (clusters || add.Size < c.targetSize || add.DeletionVector != nil) && selected(add)
	}) {
		switch {
		case !clusters:
			// Files that loads have added since are no reason to rewrite the same rows again.
			if len(o.done) > 0 && !o.spoilt {
				files = slices.DeleteFunc(files, func(add *deltalog.Add) bool { return add.ModificationTime >= o.start && o.made[add.Path] == 0 })
			}
			bins = append(bins, pack(files, c.targetSize)...)
		case !o.done[partition] && (len(files) > 1 || files[0].Size > c.targetSize):
			bins = append(bins, files)
		}
	}
	slices.SortFunc(bins, func(a, b []*deltalog.Add) int { return strings.Compare(a[0].Path, b[0].Path) })
	return bins, err
}
