package deltalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/deltaload/deltaload/internal/storage"
	"github.com/deltaload/deltaload/parquetio"
)

// DataFileError means that a data file cannot be read as the log describes it.
type DataFileError struct {
	Path string // as the log spells it
	Err  error
}

func (e *DataFileError) Error() string { return fmt.Sprintf("data file %q: %v", e.Name(), e.Err) }
func (e *DataFileError) Unwrap() error { return e.Err }

// Name is the file's path, fit for messages.
func (e *DataFileError) Name() string {
	_, name, _ := splitLocation(e.Path)
	return pathKey(name)
}

// Lost reports whether the file is proven to be missing or corrupt. After any other error it may be valid.
func (e *DataFileError) Lost() bool {
	_, isCorrupt := errors.AsType[*parquetio.CorruptionError](e.Err)
	return isCorrupt || errors.Is(e.Err, errDataMissing)
}

// IsPersistent reports whether the error follows from the content of the file or the log, so that a retry cannot resolve it.
func (e *DataFileError) IsPersistent() bool {
	return e.Lost() || parquetio.IsContentError(e.Err) || e.isLogMismatch() || errors.Is(e.Err, errDamagedVector)
}

func (e *DataFileError) isLogMismatch() bool {
	_, ok := errors.AsType[*logMismatchError](e.Err)
	return ok
}

// logMismatchError means that a file and its add action disagree. Either of them may be wrong.
type logMismatchError struct {
	unit           string
	actual, logged int64
}

func (e *logMismatchError) Error() string {
	return fmt.Sprintf("it has %d %s, and the log says %d", e.actual, e.unit, e.logged)
}

var errDataMissing = errors.New("it is missing")

// checkSize judges the answer to opening or describing a data file.
func checkSize(add *Add, object storage.Object, err error) error {
	switch {
	case errors.Is(err, storage.ErrNotExist):
		return &DataFileError{add.Path, errDataMissing}
	case err != nil:
		return &DataFileError{add.Path, &fs.PathError{Op: "open", Path: "it", Err: err}}
	case object.Size != add.Size:
		return &DataFileError{add.Path, &logMismatchError{"bytes", object.Size, add.Size}}
	}
	return nil
}

// openWhole opens a data file that has the size which the log says.
func (t *Table) openWhole(ctx context.Context, add *Add) (storage.File, error) {
	file, err := t.openData(ctx, add.Path)
	if err != nil {
		return nil, checkSize(add, storage.Object{}, err)
	}
	if err := checkSize(add, file.Info(), nil); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// CheckFiles returns the live data files that are not there with their size
// and deletion vector. If deep is set, it also decodes and counts every row.
func (s *Snapshot) CheckFiles(ctx context.Context, deep bool) ([]*DataFileError, error) {
	check, workers := s.table.checkPresence, maxParallelReads
	if deep {
		plan, err := s.planScan(nil)
		if err != nil {
			return nil, err
		}
		if !storage.Remote(s.table.store) {
			workers = runtime.GOMAXPROCS(0)
		}
		check = func(ctx context.Context, add *Add) error {
			_, err := plan.readChecked(ctx, fetched{add: add}, func(arrow.RecordBatch) error { return nil })
			return err
		}
	}
	files := slices.Collect(s.Files())
	faults := make([]*DataFileError, len(files))
	var checks errgroup.Group
	for worker := range min(workers, len(files)) {
		checks.Go(func() error {
			for i := worker; i < len(files) && ctx.Err() == nil; i += workers {
				faults[i], _ = errors.AsType[*DataFileError](check(ctx, files[i]))
				if faults[i] != nil && faults[i].isLogMismatch() {
					// Only the content can prove that the file is the wrong one of the two.
					if err := s.table.decodeFile(ctx, files[i]); err != nil {
						faults[i].Err = fmt.Errorf("%w: %w", faults[i].Err, err)
					}
				}
			}
			return ctx.Err()
		})
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(faults, func(fault *DataFileError) bool { return fault == nil }), nil
}

// decodeFile reads every column of a data file with its own size and types.
func (t *Table) decodeFile(ctx context.Context, add *Add) error {
	file, err := t.openData(ctx, add.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := parquetio.OpenReader(file, file.Info().Size)
	if err != nil {
		return err
	}
	reader.Transient = true
	for _, err := range reader.Batches(ctx, nil) {
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) checkPresence(ctx context.Context, add *Add) error {
	if err := t.checkObject(ctx, add); err != nil || add.DeletionVector == nil {
		return err
	}
	if _, err := t.deletedRows(ctx, add.DeletionVector); err != nil {
		return &DataFileError{add.Path, err}
	}
	return nil
}

func (t *Table) checkObject(ctx context.Context, add *Add) error {
	if name, err := t.ObjectName(add.Path); err == nil {
		object, err := t.store.Stat(ctx, name)
		return checkSize(add, object, err)
	}
	file, err := t.openWhole(ctx, add)
	if err == nil {
		_ = file.Close()
	}
	return err
}
