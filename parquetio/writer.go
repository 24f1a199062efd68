package parquetio

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"
)

const (
	defaultTargetSize = 128 << 20
	// laneMemory is divided among the cores, for row groups and again for stages.
	laneMemory = 48 << 20
	// maxEarlyFiles is how many partitions may have an open file before Close.
	maxEarlyFiles = 16
	maxCommits    = 16
	// maxFileChunks ends the file of a very wide table early, since its footer waits in memory.
	maxFileChunks = 100_000
)

// ErrEnded is the answer of a writer or lane after Close or Abort.
var ErrEnded = errors.New("the Parquet writer has been closed or aborted")

// Options say how files are written. The zero value is the default.
type Options struct {
	Compression string // snappy (""), zstd, gzip or none
	Encodings   string // v1 (""): dictionary and PLAIN; v2: the delta encodings in place of PLAIN
	TargetSize  int64  // a file ends once it has this many bytes; 0 is 128 MiB
}

// Validate reports a value that is not allowed.
func (o Options) Validate() error {
	if _, ok := codecs[o.Compression]; !ok {
		return fmt.Errorf("unknown compression %q; use snappy, zstd, gzip or none", o.Compression)
	}
	if o.Encodings != "" && o.Encodings != "v1" && o.Encodings != "v2" {
		return fmt.Errorf("unknown encodings %q; use v1 or v2", o.Encodings)
	}
	if o.TargetSize < 0 {
		return fmt.Errorf("the target file size %d is negative", o.TargetSize)
	}
	return nil
}

// Writer writes rows from many goroutines into as few files as their size and
// partitions allow. After any error it only fails, and has to be aborted.
type Writer struct {
	ctx     context.Context // its cause is the first error
	fail    context.CancelCauseFunc
	schema  *arrow.Schema
	layout  *layout
	options Options
	create  func(partition int) (Output, error)

	groupBytes, stageBytes int
	commits                errgroup.Group
	earlyFiles             atomic.Int32
	spill                  spillFile

	mu         sync.Mutex
	partitions []*partition
	idle       []*workspace // of closed lanes
	openLanes  int
}

// partition is the place that a partition's rows go to.
type partition struct {
	id      int
	mu      sync.Mutex
	file    *openFile
	early   bool // it counts among the early files
	spilled []extent
}

// NewWriter returns a writer that calls create, from any goroutine, for each
// file that it needs. Void fields are left out of the files.
func NewWriter(ctx context.Context, schema *arrow.Schema, options Options, create func(partition int) (Output, error)) (*Writer, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	l, err := newLayout(schema)
	if err != nil {
		return nil, err
	}
	options.TargetSize = cmp.Or(options.TargetSize, defaultTargetSize)
	share := max(laneMemory/runtime.GOMAXPROCS(0), 8<<20)
	w := &Writer{
		schema: schema, layout: l, options: options, create: create,
		groupBytes: int(min(int64(share), 12<<20, options.TargetSize)), stageBytes: min(share, 16<<20),
	}
	w.ctx, w.fail = context.WithCancelCause(ctx)
	w.commits.SetLimit(maxCommits)
	return w, nil
}

// check records err, and returns the writer's first error.
func (w *Writer) check(err error) error {
	if err != nil {
		w.fail(err)
	}
	return context.Cause(w.ctx)
}

func (w *Writer) partition(id int) *partition {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id >= len(w.partitions) {
		w.partitions = append(w.partitions, &partition{id: len(w.partitions)})
	}
	return w.partitions[id]
}

// appendGroup adds a finished row group to the partition's file.
func (w *Writer) appendGroup(p *partition, columns []columnEncoder, rows int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := w.check(nil); err != nil {
		return err
	}
	if p.file == nil {
		output, err := w.create(p.id)
		if err != nil {
			return w.check(err)
		}
		p.file = newOpenFile(w.layout, output)
	}
	if err := p.file.append(columns, rows); err != nil {
		return w.check(err)
	}
	if p.file.size >= w.options.TargetSize || len(p.file.groups)*len(columns) >= maxFileChunks {
		w.endFile(p)
	}
	return nil
}

// endFile commits in the background, because that mostly waits. The caller holds p.mu.
func (w *Writer) endFile(p *partition) {
	if file := p.file; file != nil {
		p.file = nil
		w.commits.Go(func() error { return w.check(file.commit()) })
	}
}

// Close writes what is left and commits every file. All lanes must be closed.
func (w *Writer) Close() error {
	defer w.Abort()
	w.mu.Lock()
	idle, open := w.idle, w.openLanes
	w.mu.Unlock()
	if open > 0 {
		return w.check(errors.New("a lane of the Parquet writer is still open"))
	}
	var stages []*stage
	for _, space := range idle {
		if len(space.stage.rows) > 0 {
			space.stage.sort()
			w.partition(len(space.stage.ends) - 1)
			stages = append(stages, &space.stage)
		}
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	// More workers than cores, since creating a file waits for the store.
	for i := range min(runtime.GOMAXPROCS(0)+2, len(w.partitions)) {
		workers.Go(func() {
			var space *workspace
			if i < len(idle) {
				space = idle[i]
			} else {
				space = w.newWorkspace()
			}
			for id := next.Add(1) - 1; id < int64(len(w.partitions)); id = next.Add(1) - 1 {
				if w.check(space.finishPartition(w.partitions[id], stages)) != nil {
					return
				}
			}
		})
	}
	workers.Wait()
	return w.check(w.commits.Wait())
}

// Abort discards the unfinished files. Once it returns, no Output is created or committed.
func (w *Writer) Abort() {
	w.fail(ErrEnded)
	w.mu.Lock()
	partitions := w.partitions
	w.idle = nil
	w.mu.Unlock()
	for _, p := range partitions {
		p.mu.Lock()
		if p.file != nil {
			p.file.output.Abort()
			p.file = nil
		}
		p.mu.Unlock()
	}
	_ = w.commits.Wait()
	w.spill.close()
}
