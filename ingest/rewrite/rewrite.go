// Package rewrite takes rows out of a table's data files and puts changed rows
// in, in bounded memory. It writes files and says which they replace, but never
// commits. Of this module it imports deltalog, parquetio, columnar and storage.
package rewrite

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/deltalog"
)

const defaultMemory = 64 << 20

// Options say how a rewrite works. The zero value is the default.
type Options struct {
	Data    deltalog.DataOptions
	Workers int
	// Memory is about how many bytes of keys and rows are held at once.
	Memory int64
	// Zone says when a day starts, for dates that become timestamps. nil is UTC.
	Zone *time.Location
}

// Rewrite gathers what one commit does to a table's rows. End it with Finish or Abort.
type Rewrite struct {
	options  Options
	snapshot *deltalog.Snapshot
	meta     *deltalog.Metadata
	// stored is the schema that the data files have, and schema the one that they get.
	stored, schema *arrow.Schema
	files          []*file
	// concerns tell whether a data file that was not seen could have changed the outcome.
	concerns []func(*deltalog.Add) bool
	// dropsAll means that the outcome depends on no stored value.
	dropsAll bool

	out     *deltalog.DataWriter
	workers []*worker
	copied  atomic.Int64
	// Counts has what has been decided so far.
	Counts Counts
}

// Counts are numbers of rows.
type Counts struct{ Inserted, Updated, Deleted, Copied int64 }

// add counts the last change of a key. matched is set if the table has the key.
func (c *Counts) add(deletes, matched bool) {
	switch {
	case deletes && matched:
		c.Deleted++
	case deletes:
	case matched:
		c.Updated++
	default:
		c.Inserted++
	}
}

// file is a live data file and its fate.
type file struct {
	*deltalog.Add
	// read says that the outcome depends on the file, and dropped that all its rows go.
	read, dropped bool

	mutex sync.Mutex
	// dead numbers, by row group, the rows that go among those that are live.
	dead map[int]*roaring.Bitmap
	// keyRanges holds the range of keys of the row groups that a merge has measured.
	keyRanges map[int]keyRange
}

func (f *file) kill(group int, rows ...uint32) {
	if len(rows) == 0 {
		return
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.dead == nil {
		f.dead = map[int]*roaring.Bitmap{}
	}
	if f.dead[group] == nil {
		f.dead[group] = roaring.New()
	}
	f.dead[group].AddMany(rows)
	if len(rows) > 1 {
		f.dead[group].RunOptimize()
	}
}

// worker is the memory of one goroutine.
type worker struct {
	lane deltalog.DataLane
	picker
	spooled []byte
}

// New starts a rewrite of a table, which need not exist, whose metadata becomes meta.
func New(ctx context.Context, snapshot *deltalog.Snapshot, meta *deltalog.Metadata, options Options) (_ *Rewrite, err error) {
	options.Workers, options.Memory = cmp.Or(options.Workers, runtime.GOMAXPROCS(0)), cmp.Or(options.Memory, defaultMemory)
	options.Zone = cmp.Or(options.Zone, time.UTC)
	r := &Rewrite{options: options, snapshot: snapshot.WithPartitionTimeZoneOf(meta), meta: meta}
	if r.schema, err = meta.Schema(); err != nil {
		return nil, err
	}
	if r.stored, err = cmp.Or(snapshot.Metadata(), meta).Schema(); err != nil {
		return nil, err
	}
	for add := range snapshot.Files() {
		r.files = append(r.files, &file{Add: add})
	}
	if r.out, err = snapshot.Table().NewDataWriter(ctx, meta, options.Data); err != nil {
		return nil, err
	}
	for range options.Workers {
		r.workers = append(r.workers, &worker{lane: r.out.NewLane()})
	}
	return r, nil
}

// choose returns the files that meet a condition, and makes the outcome depend on it.
func (r *Rewrite) choose(condition func(*deltalog.Add) bool) (chosen []*file) {
	for _, f := range r.files {
		if !f.dropped && condition(f.Add) {
			f.read, chosen = true, append(chosen, f)
		}
	}
	return chosen
}

func (r *Rewrite) drop(condition func(*deltalog.Add) bool) {
	r.concerns = append(r.concerns, condition)
	for _, f := range r.choose(condition) {
		f.dropped = true
	}
}

func always(*deltalog.Add) bool { return true }

// DropAll takes every row out.
func (r *Rewrite) DropAll() {
	r.dropsAll = true
	r.drop(always)
}

// DropFiles takes whole data files out.
func (r *Rewrite) DropFiles(adds []*deltalog.Add) {
	paths := make(map[string]bool, len(adds))
	for _, add := range adds {
		paths[add.Path] = true
	}
	r.drop(func(add *deltalog.Add) bool { return paths[add.Path] })
}

// Finish copies the rows that stay out of the files that lose some, or out of
// all if a column widens. It returns the files written, which are durable, and those that go.
func (r *Rewrite) Finish(ctx context.Context) (adds []deltalog.Add, removes []deltalog.Remove, err error) {
	if err := r.snapshot.CheckPartitionTimeZone(); err != nil && !r.dropsAll {
		return nil, nil, err
	}
	widens := len(Widened(r.stored, r.schema)) > 0
	if widens {
		r.concerns = append(r.concerns, always)
	}
	var copies []*file
	now := time.Now()
	for _, f := range r.files {
		if f.dropped || f.dead != nil || widens {
			f.read, removes = true, append(removes, f.Remove(now, true))
			if !f.dropped {
				copies = append(copies, f)
			}
		}
	}
	if err := r.snapshot.CheckRemovable(); err != nil && len(removes) > 0 {
		return nil, nil, err
	}
	if err := r.eachGroup(ctx, copies, r.copyGroup); err != nil {
		return nil, nil, err
	}
	r.Counts.Copied = r.copied.Load()
	if err := r.each(ctx, len(r.workers), func(_ *worker, i int) error { return r.workers[i].lane.Close() }); err != nil {
		return nil, nil, err
	}
	adds, err = r.out.Close()
	return adds, removes, err
}

func (r *Rewrite) copyGroup(ctx context.Context, w *worker, g group) error {
	dead := cmp.Or(g.file.dead[g.number], roaring.New())
	if int64(dead.GetCardinality()) == g.LiveRows(g.number) {
		return nil
	}
	if err := r.snapshot.CheckRewritable(); err != nil {
		return err
	}
	deaths := dead.Iterator()
	var kept runs
	return r.read(ctx, g, r.schema, func(batch arrow.RecordBatch, first int) error {
		start, end := 0, int(batch.NumRows())
		for kept = kept[:0]; deaths.HasNext() && int(deaths.PeekNext()) < first+end; {
			row := int(deaths.Next()) - first
			kept.addRange(start, row)
			start = row + 1
		}
		kept.addRange(start, end)
		r.copied.Add(int64(kept.rows()))
		return w.write(batch, kept)
	})
}

func (w *worker) write(batch arrow.RecordBatch, rows runs) error {
	if len(rows) == 0 {
		return nil
	}
	picked, err := w.pick(batch, rows)
	if err != nil {
		return err
	}
	return w.lane.Write(picked)
}

// Abort deletes what was written, even after Finish.
func (r *Rewrite) Abort() { r.out.Abort() }

// Survives reports whether the rewrite is still right now that the snapshot has
// moved past other writers' commits, which left the metadata alone. As Delta's
// serializable isolation asks, it is not if they removed a file that it read,
// or added rows that it would have read.
func (r *Rewrite) Survives(now *deltalog.Snapshot, others []*deltalog.Entry) bool {
	for _, f := range r.files {
		if live, _ := now.File(f.Path); f.read && live != f.Add {
			return false
		}
	}
	for _, entry := range others {
		for _, action := range entry.Actions {
			concerned := func(concerns func(*deltalog.Add) bool) bool { return concerns(action.Add) }
			if action.Add != nil && action.Add.DataChange && slices.ContainsFunc(r.concerns, concerned) {
				return false
			}
		}
	}
	return r.dropsAll || now.CheckPartitionTimeZone() == nil
}
