package decode

import (
	"errors"

	"github.com/deltaload/deltaload/parquetio"
)

// convertParquetError returns the rejection for an error of parquetio. After an I/O error, conclude replaces it with that error.
func convertParquetError(err error) *fault {
	var rejection Rejection
	if columnErr, ok := errors.AsType[*parquetio.ColumnError](err); ok {
		rejection.Column, err = columnErr.Column, columnErr.Err
	}
	rejection.Cause = err.Error()
	if corruption, ok := errors.AsType[*parquetio.CorruptionError](err); ok {
		rejection.Cause, rejection.Remedy = "is damaged or cut short: "+corruption.Reason, "send the whole file again"
	} else if _, ok := errors.AsType[*parquetio.LimitError](err); ok {
		rejection.Remedy = "write the file with smaller values or pages"
	} else if _, ok := errors.AsType[*parquetio.UnsupportedError](err); ok {
		rejection.Remedy = "write the file without that feature"
	} else if _, ok := errors.AsType[*parquetio.ConversionError](err); ok {
		rejection.Remedy = "write the file again with a current engine, or store the column as text"
	}
	return fatalAt(wholeFile, rejection)
}
