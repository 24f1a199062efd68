package rewrite

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

// Tombstones are the sequenced changes that left no row in the table: deletes,
// and in a history the changes that repeated a version. A history also has one
// for each partial change, which lists its columns. A late change is judged against them. They lie in immutable Parquet objects, oldest first.
type Tombstones struct {
	Store storage.Store
	// Dir is the folder that Names are relative to.
	Dir string
	// Names are the objects: before a merge the old ones, and after it the new.
	Names []string

	options Options
	schema  *arrow.Schema // nil where there is no sequence

	mutex   sync.Mutex
	fresh   spool
	pieces  []piece
	rows    int64
	picker  picker
	created []string
}

func (t *Tombstones) open(c *Changes, options Options) {
	t.options = options
	fields := slices.Concat(c.identifying(), []arrow.Field{deletedField}, c.untracked.fields)
	if c.spec.History {
		fields = append(fields, presentField)
	}
	t.schema = arrow.NewSchema(fields, nil)
	t.fresh.room = options.Memory / 8
}

// read visits the tombstones of earlier commits, oldest first.
func (t *Tombstones) read(ctx context.Context, visit func(arrow.RecordBatch) error) error {
	if t.schema == nil {
		return nil
	}
	return t.readObjects(ctx, t.Names, visit)
}

func (t *Tombstones) readObjects(ctx context.Context, names []string, visit func(arrow.RecordBatch) error) error {
	for _, name := range names {
		if err := t.readObject(ctx, name, visit); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tombstones) readObject(ctx context.Context, name string, visit func(arrow.RecordBatch) error) error {
	unreadable := func(err error) error {
		return fmt.Errorf("the record of deleted keys %s/%s: %w; put it back, or rebuild the table with --mode overwrite", t.Dir, name, err)
	}
	file, err := t.Store.Open(ctx, t.Dir+"/"+name)
	if err != nil {
		return unreadable(err)
	}
	defer file.Close()
	reader, err := parquetio.OpenReader(file, file.Info().Size)
	if err != nil {
		return unreadable(err)
	}
	reader.Transient = true
	if had, has := identityOf(reader.Schema()), identityOf(t.schema); had != has {
		return fmt.Errorf("the table's deletes were recorded under %s, not %s; use the same, or rebuild the table with --mode overwrite", had, has)
	}
	for batch, err := range reader.Batches(ctx, nil) {
		if err != nil {
			return unreadable(err)
		}
		if batch, err = Conform(batch, t.schema, t.options.Zone); err == nil {
			err = visit(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func identityOf(schema *arrow.Schema) string {
	var names []string
	for _, field := range schema.Fields()[:max(position(schema.Fields(), DeletedColumn), 1)] {
		names = append(names, strings.ToLower(field.Name))
	}
	last := len(names) - 1
	slices.Sort(names[:last])
	return fmt.Sprintf("--key %s --sequence-by %s", strings.Join(names[:last], ","), names[last])
}

func (t *Tombstones) write(batch arrow.RecordBatch, rows runs) (err error) {
	if t.schema == nil || len(rows) == 0 || t.options.Data.Discard {
		return nil
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if batch, err = Conform(batch, t.schema, t.options.Zone); err != nil {
		return err
	}
	if batch, err = t.picker.pick(batch, rows); err != nil {
		return err
	}
	p, err := t.fresh.put(batch)
	t.pieces, t.rows = append(t.pieces, p), t.rows+batch.NumRows()
	return err
}

// rowsIn reads the count that an object's name starts with.
func rowsIn(name string) int64 {
	count, _, _ := strings.Cut(path.Base(name), "-")
	rows, _ := strconv.ParseInt(count, 10, 64)
	return rows
}

// seal stores the new tombstones. It takes in the last objects that are not much
// larger, so that objects stay few and no tombstone is copied often.
func (t *Tombstones) seal(ctx context.Context) error {
	defer t.fresh.close()
	if t.rows == 0 {
		return nil
	}
	kept, rows := len(t.Names), t.rows
	for ; kept > 0 && rowsIn(t.Names[kept-1]) <= 2*rows; kept-- {
		rows += rowsIn(t.Names[kept-1])
	}
	writer, err := parquetio.NewWriter(ctx, t.schema, parquetio.Options{Compression: "zstd", TargetSize: unlimited}, func(int) (parquetio.Output, error) {
		name := fmt.Sprintf("tombstones/%d-%s.parquet", rows, rand.Text())
		t.created = append(t.created, name)
		object, err := t.Store.Create(ctx, t.Dir+"/"+name, storage.Overwrite)
		return tombstoneObject{object}, err
	})
	if err != nil {
		return err
	}
	defer writer.Abort()
	lane := writer.NewLane()
	write := func(batch arrow.RecordBatch) error { return lane.Write(batch.Columns(), nil) }
	if err := t.readObjects(ctx, t.Names[kept:], write); err != nil {
		return err
	}
	var buffer []byte
	for _, p := range t.pieces {
		batch, err := t.fresh.get(p, &buffer)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			err = write(batch)
		}
		if err != nil {
			return err
		}
	}
	if err := lane.Close(); err != nil {
		return err
	}
	err = writer.Close()
	t.Names = slices.Concat(t.Names[:kept], t.created)
	return err
}

// Abort deletes what a merge wrote.
func (t *Tombstones) Abort(ctx context.Context) {
	t.fresh.close()
	for _, name := range t.created {
		_ = t.Store.Delete(context.WithoutCancel(ctx), t.Dir+"/"+name) // vacuum collects what is left
	}
}

type tombstoneObject struct{ storage.Writer }

func (o tombstoneObject) Commit(parquetio.Summary) error {
	defer o.Abort()
	return o.Writer.Commit()
}
