package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

// dataCleanupTime bounds Abort, which outlives its context.
const dataCleanupTime = time.Minute

// DataOptions say how data files are written. The zero value is the default.
type DataOptions struct {
	Compression string // snappy, zstd, gzip or none; "" is the table's delta.parquet.compression.codec, or else snappy
	Encodings   string // v1 ("") or v2
	TargetSize  int64  // of a file, in bytes; 0 is 128 MiB
	Tags        map[string]string
	// StatsColumns get statistics whatever the table's properties say. They are
	// physical paths joined by dots, with backticks around unusual names.
	StatsColumns []string
	// Discard does all the work, but stores nothing.
	Discard bool
}

// Validate reports a value that is not allowed.
func (o DataOptions) Validate() error { return o.parquet().Validate() }

func (o DataOptions) parquet() parquetio.Options {
	return parquetio.Options{Compression: o.Compression, Encodings: o.Encodings, TargetSize: o.TargetSize}
}

// DataWriter writes the data files for a commit.
type DataWriter struct {
	ctx     context.Context
	store   storage.Store
	options DataOptions
	columns dataColumns
	stored  []int // positions of the columns that are in the files
	indexed map[string]bool
	files   *parquetio.Writer

	mu           sync.Mutex
	partitionIDs map[string]int32
	partitions   [][]string // the values of each
	created      []string
	adds         []Add
}

// NewDataWriter returns a writer of rows that have meta's schema. End it with Close or Abort.
func (t *Table) NewDataWriter(ctx context.Context, meta *Metadata, options DataOptions) (*DataWriter, error) {
	columns, err := meta.dataColumns()
	if err != nil {
		return nil, err
	}
	options.Compression = cmp.Or(options.Compression, meta.getCompression())
	w := &DataWriter{ctx: ctx, store: t.Store(), options: options, columns: columns, partitionIDs: map[string]int32{}}
	if len(columns.partitionBy) == 0 {
		w.partitions = [][]string{nil}
	}
	if w.indexed, err = indexedFields(meta, columns, options.StatsColumns); err != nil {
		return nil, err
	}
	var fields []arrow.Field
	for i, field := range columns.physical.Fields() {
		if !slices.Contains(columns.partitionBy, i) {
			w.stored, fields = append(w.stored, i), append(fields, field)
		}
	}
	if w.files, err = parquetio.NewWriter(ctx, arrow.NewSchema(fields, nil), options.parquet(), w.createFile); err != nil {
		return nil, err
	}
	return w, nil
}

// Close returns the files, which are durable. All lanes must be closed first.
// If it fails, it deletes what was written.
func (w *DataWriter) Close() ([]Add, error) {
	if err := w.files.Close(); err != nil {
		if !errors.Is(err, parquetio.ErrEnded) {
			w.Abort()
		}
		return nil, err
	}
	slices.SortFunc(w.adds, func(a, b Add) int { return strings.Compare(a.Path, b.Path) })
	return w.adds, nil
}

// Abort deletes all that was written, even after Close: never call it once a
// commit may have named the files. What it fails to delete is left for vacuum.
func (w *DataWriter) Abort() {
	w.files.Abort()
	w.mu.Lock()
	defer w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), dataCleanupTime)
	defer cancel()
	var deletes errgroup.Group
	deletes.SetLimit(16)
	for _, name := range w.created {
		deletes.Go(func() error { return w.store.Delete(ctx, name) })
	}
	_ = deletes.Wait()
	w.created = nil
}

func (w *DataWriter) createFile(partition int) (parquetio.Output, error) {
	w.mu.Lock()
	values := w.partitions[partition]
	w.mu.Unlock()
	file := &dataFile{Writer: discardedObject{}, owner: w, add: Add{PartitionValues: map[string]*string{}, DataChange: true}}
	names := make([]string, len(values))
	for i, position := range w.columns.partitionBy {
		names[i] = w.columns.physical.Field(position).Name
		file.add.PartitionValues[names[i]] = nil
		if values[i] != "" {
			file.add.PartitionValues[names[i]] = &values[i]
		}
	}
	if len(w.options.Tags) > 0 {
		file.add.Tags = map[string]*string{}
		for key, value := range w.options.Tags {
			file.add.Tags[key] = &value
		}
	}
	// Ids that grow with time keep a folder's files in the order of their writing.
	id, err := uuid.NewV7()
	if err != nil {
		return nil, err
	}
	codec := strings.TrimSuffix("."+cmp.Or(w.options.Compression, "snappy"), ".none")
	name := fmt.Sprintf("%spart-%s%s.parquet", partitionFolders(names, values), id, codec)
	file.add.Path = logPathOf(name)
	if w.options.Discard {
		return file, nil
	}
	if file.Writer, err = w.store.Create(w.ctx, name, storage.Overwrite); err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.created = append(w.created, name)
	return file, nil
}

// dataFile becomes an Add when it is committed. Its name is unique, so it is
// written unconditionally: a retried upload then cannot trip over its first try.
type dataFile struct {
	storage.Writer
	owner *DataWriter
	add   Add
}

func (f *dataFile) Commit(summary parquetio.Summary) (err error) {
	defer f.Abort()
	if f.add.Stats, err = statsJSON(summary, f.owner.indexed); err != nil {
		return err
	}
	if err := f.Writer.Commit(); err != nil {
		return err
	}
	f.add.Size, f.add.ModificationTime = summary.Size, time.Now().UnixMilli()
	f.owner.mu.Lock()
	defer f.owner.mu.Unlock()
	f.owner.adds = append(f.owner.adds, f.add)
	return nil
}

type discardedObject struct{}

func (discardedObject) Write(data []byte) (int, error) { return len(data), nil }
func (discardedObject) Commit() error                  { return nil }
func (discardedObject) Abort()                         {}
