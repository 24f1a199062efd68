package deltalog

import (
	"bytes"
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

// Files up to these sizes are fetched whole and ahead of their turn, as calls to the store are much of their cost.
const wholeObjectSize, wholeFileSize = 1 << 20, 64 << 10

// fetched is a data file on its way to a worker. data is nil for a large one.
type fetched struct {
	add  *Add
	data []byte
}

// readAll shares files out among workers, and returns the number of rows. A batch is valid only during its visit.
func (p *scanPlan) readAll(ctx context.Context, files []*Add, workers int, visit func(worker int, batch arrow.RecordBatch) error) (int64, error) {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan fetched, workers)
	group.Go(func() error {
		defer close(queue)
		for file, err := range prefetch(ctx, files, p.fetch) {
			if err != nil {
				return err
			}
			select {
			case queue <- file:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	var total atomic.Int64
	for worker := range workers {
		group.Go(func() error {
			for file := range queue {
				rows, err := p.readChecked(ctx, file, func(batch arrow.RecordBatch) error { return visit(worker, batch) })
				if total.Add(rows); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return total.Load(), err
}

func (p *scanPlan) fetch(ctx context.Context, add *Add) (fetched, error) {
	if add.Size > wholeObjectSize || add.Size > wholeFileSize && !storage.Remote(p.table.store) {
		return fetched{add: add}, nil
	}
	file, err := p.table.openWhole(ctx, add)
	if err != nil {
		return fetched{}, err
	}
	defer file.Close()
	data := make([]byte, add.Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return fetched{}, &DataFileError{add.Path, err}
	}
	return fetched{add, data}, nil
}

// readChecked reads a file, and makes sure that it is the one that the log describes.
func (p *scanPlan) readChecked(ctx context.Context, file fetched, visit func(arrow.RecordBatch) error) (rows int64, err error) {
	add := file.add
	var content io.ReaderAt = bytes.NewReader(file.data)
	if file.data == nil {
		opened, err := p.table.openWhole(ctx, add)
		if err != nil {
			return 0, err
		}
		defer opened.Close()
		content = opened
	}
	deleted, err := p.table.deletedRows(ctx, add.DeletionVector)
	if err != nil {
		return 0, &DataFileError{add.Path, err}
	}
	reader, err := parquetio.OpenReader(content, add.Size)
	if err != nil {
		return 0, &DataFileError{add.Path, err}
	}
	if stated, known := add.NumRecords(); known && stated != reader.NumRows() {
		return 0, &DataFileError{add.Path, &logMismatchError{"rows", reader.NumRows(), stated}}
	}
	reader.MatchFieldIDs, reader.Transient = p.byID, true
	var visitErr error
	_, err = p.readRows(add, reader.Batches(ctx, p.stored), 0, deleted, func(batch arrow.RecordBatch, _ error) bool {
		rows, visitErr = rows+batch.NumRows(), visit(batch)
		return visitErr == nil
	})
	if err != nil {
		return 0, &DataFileError{add.Path, err}
	}
	return rows, visitErr
}
