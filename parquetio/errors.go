package parquetio

import (
	"errors"
	"fmt"
)

// A Reader returns the errors of its io.ReaderAt and of its context unchanged. An
// error about the file's content has one of the four types below.

// CorruptionError means that the file provably violates the Parquet format.
// No other error implies that the file is invalid.
type CorruptionError struct{ Reason string }

func (e *CorruptionError) Error() string { return "corrupt Parquet file: " + e.Reason }

// UnsupportedError means that the file uses a feature that the reader does not implement.
type UnsupportedError struct{ Feature string }

func (e *UnsupportedError) Error() string { return "unsupported Parquet feature: " + e.Feature }

// LimitError means that a part of the file exceeds a size limit of the reader.
type LimitError struct {
	Subject    string // such as "a page"
	LimitBytes int
}

func (e *LimitError) Error() string {
	return fmt.Sprintf("%s exceeds the limit of %d MiB", e.Subject, e.LimitBytes>>20)
}

// ConversionError means that a type or a value has no exact equivalent in the requested type.
type ConversionError struct{ Reason string }

func (e *ConversionError) Error() string { return e.Reason }

// ColumnError wraps an error that occurred in a top-level column.
type ColumnError struct {
	Column string
	Err    error
}

func (e *ColumnError) Error() string { return fmt.Sprintf("column %q: %v", e.Column, e.Err) }
func (e *ColumnError) Unwrap() error { return e.Err }

// IsContentError reports whether err is one of the four errors about a file's content, which a retry cannot resolve.
func IsContentError(err error) bool {
	return isError[*CorruptionError](err) || isError[*UnsupportedError](err) || isError[*LimitError](err) || isError[*ConversionError](err)
}

func isError[T error](err error) bool {
	_, ok := errors.AsType[T](err)
	return ok
}

var (
	errMissingRows    = &CorruptionError{"a column chunk ends before its last row"}
	errMalformedPage  = &CorruptionError{"a page is malformed"}
	errLevelsMismatch = &CorruptionError{"the leaves of a nested column have inconsistent levels"}
)

func newCorruptionError(format string, args ...any) error {
	return &CorruptionError{fmt.Sprintf(format, args...)}
}

func newUnsupportedError(format string, args ...any) error {
	return &UnsupportedError{fmt.Sprintf(format, args...)}
}

func newConversionError(format string, args ...any) error {
	return &ConversionError{fmt.Sprintf(format, args...)}
}

// recoverPanic stores a panic in err. A panic may be a bug in a decoder, so it does not prove corruption.
func recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = newUnsupportedError("data that causes a decoder panic (%v)", cause)
	}
}
