package rewrite

import (
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/deltalog"
)

// openAhead is how many files are opened before their turn, to hide a store's latency.
const openAhead = 8

// group is a row group of a data file.
type group struct {
	*deltalog.GroupReader
	file   *file
	number int
}

// crew runs tasks in the order given, each with a worker to itself.
type crew struct {
	*errgroup.Group
	ctx  context.Context
	idle chan *worker
}

func (r *Rewrite) newCrew(ctx context.Context) *crew {
	c := &crew{idle: make(chan *worker, len(r.workers))}
	c.Group, c.ctx = errgroup.WithContext(ctx)
	for _, w := range r.workers {
		c.idle <- w
	}
	return c
}

func (c *crew) start(task func(*worker) error) {
	w := <-c.idle
	c.Go(func() error {
		defer func() { c.idle <- w }()
		return task(w)
	})
}

// each runs so many tasks on the workers.
func (r *Rewrite) each(ctx context.Context, count int, task func(w *worker, i int) error) error {
	c := r.newCrew(ctx)
	for i := 0; i < count && c.ctx.Err() == nil; i++ {
		c.start(func(w *worker) error { return task(w, i) })
	}
	if err := c.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// eachGroup visits row groups on the workers, nearly in order, so that what is copied stays clustered.
func (r *Rewrite) eachGroup(ctx context.Context, files []*file, visit func(context.Context, *worker, group) error) error {
	c := r.newCrew(ctx)
	var opening []chan *deltalog.GroupReader
	for i, f := range files {
		for len(opening) < min(i+openAhead, len(files)) && c.ctx.Err() == nil {
			opened, add := make(chan *deltalog.GroupReader, 1), files[len(opening)].Add
			opening = append(opening, opened)
			c.Go(func() error {
				reader, err := r.snapshot.OpenGroups(c.ctx, add)
				opened <- reader
				return err
			})
		}
		if i == len(opening) {
			break
		}
		if reader := <-opening[i]; reader != nil {
			c.visitGroups(f, reader, visit)
		}
	}
	if err := c.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *crew) visitGroups(f *file, reader *deltalog.GroupReader, visit func(context.Context, *worker, group) error) {
	var users atomic.Int32
	leave := func() {
		if users.Add(-1) == 0 {
			reader.Close()
		}
	}
	users.Add(1)
	defer leave()
	for number := 0; number < reader.NumGroups() && c.ctx.Err() == nil; number++ {
		users.Add(1)
		c.start(func(w *worker) error {
			defer leave()
			return visit(c.ctx, w, group{reader, f, number})
		})
	}
}

// read visits a group's live rows in the wanted columns and types. first numbers a batch's first row.
func (r *Rewrite) read(ctx context.Context, g group, want *arrow.Schema, visit func(batch arrow.RecordBatch, first int) error) error {
	var stored []arrow.Field
	for _, field := range want.Fields() {
		if at := r.stored.FieldIndices(field.Name); len(at) > 0 {
			stored = append(stored, r.stored.Field(at[0]))
		}
	}
	first := 0
	for batch, err := range g.Batches(ctx, g.number, arrow.NewSchema(stored, nil)) {
		if err == nil {
			batch, err = Conform(batch, want, r.options.Zone)
		}
		if err == nil {
			err = visit(batch, first)
		}
		if err != nil {
			return err
		}
		first += int(batch.NumRows())
	}
	return nil
}
