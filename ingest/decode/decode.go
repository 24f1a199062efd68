// Package decode turns source files into Arrow batches of one schema, on all
// cores, and infers the columns that the table lacks. It knows nothing of the
// log or the ledger, and of this module imports only parquetio, columnar and its own sub-packages.
package decode

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
)

// Source is one file to decode.
type Source struct {
	// Name is relative to the zone. It gives the format, the key=value folders,
	// the value of the source column, and the name in messages.
	Name string
	Size int64
	// From is an earlier Outcome.End of the same leading bytes. The records
	// before it are loaded already and are passed over.
	From int64
	// Open is called once for each pass over the file, from any goroutine. An
	// error from it or from reading becomes the Outcome's Err, wrapped.
	Open func(context.Context) (Reader, error)
	// Decompress, if set, replaces the decompression that Name calls for. It is called once in each pass over
	// a text file, and returns the content of the raw bytes and a function that releases its resources.
	Decompress func(raw io.Reader) (io.Reader, func(), error)
}

// Reader gives a source's raw bytes. In the pass that counts, a file that loads
// or is rejected is Read until io.EOF, whatever its format: the caller hashes
// the bytes on the way, and a read error then outranks the rejection.
type Reader interface {
	io.ReadCloser
	io.ReaderAt
}

// Target is what the rows must fit.
type Target struct {
	// Schema is the table's, or nil for a new table.
	Schema *arrow.Schema
	// Pinned holds the columns of --schema, or is nil.
	Pinned *arrow.Schema
	// Declared says that people chose the types of Schema, rather than inference.
	Declared bool
	// PartitionBy names the partition columns, as the user spelled them.
	PartitionBy []string
	// Rules compiles what whole rows must satisfy under a schema. It may be nil.
	Rules func(*arrow.Schema) (Rules, error)
	// Computed names the columns that Rules fills.
	Computed []string
	// Defaults holds, by column, the one value for records that do not name it.
	Defaults map[string]arrow.Array
	// Required names columns in which a null makes a bad row.
	Required []string
	// Keys names the columns that identify a row. They are never inferred as doubles, in which 1.1 equals 1.10.
	Keys []string
	// Sequence names the column that orders the changes of a key, or is "".
	Sequence string
	// IsOptional, unless nil, reports whether a record may lack a column, even one that is NOT NULL.
	// A batch with such a record has the column AbsentColumn, also for Rules.
	IsOptional func(name string) bool
	// KnownViolations holds bad rows that only the sink could detect, by their value of OrderColumn.
	KnownViolations map[int64]*Violation
	// Reserved lists the columns that files may not add.
	Reserved []ReservedColumn
	// Unstored names the columns of Schema that only Rules reads, and that the table does not get.
	Unstored []string
	// CheckSchema, unless nil, returns an error for a schema that NewSink cannot write.
	// The files that need such a schema are rejected.
	CheckSchema func(*arrow.Schema) error
	// HasLaterFiles is set if files outside the run may yet make the new table. If no
	// source has a writable schema, the sources are then rejected, and Run does not fail.
	HasLaterFiles bool
	// Ordered gives each batch a last column, OrderColumn, whose int64 values rise
	// with the source and the place in it. No schema that Run reports has it.
	Ordered bool
	// Widen lists the types, in order, that a table's column or a part of one may
	// take when a value does not fit. It may be nil. Pinned columns never widen.
	Widen func(path string, from arrow.DataType) []arrow.DataType
	// NewSink is called when a pass has its first rows to write.
	NewSink func(*arrow.Schema) (Sink, error)
	// SkipRow receives the rows that --on-error skip-row leaves out, in the pass
	// that writes to sink. Calls may be concurrent.
	SkipRow func(sink Sink, source int, row SkippedRow) error
}

// Rules judge and complete rows, for any number of goroutines.
type Rules interface {
	// Violations returns the rows that break a rule.
	Violations(arrow.RecordBatch) []Violation
	// Complete fills the computed columns, and appends those that the batch lacks. It keeps AbsentColumn.
	Complete(arrow.RecordBatch) arrow.RecordBatch
}

// Violation is a row that breaks a rule. Cause follows the value, or else the column, in a sentence.
type Violation = struct {
	Row           int
	Column, Value string
	Cause         string
}

// Sink takes the rows of one pass.
type Sink interface {
	// NewLane returns a writer for one goroutine.
	NewLane() Lane
	// Abort discards all that was written, when the pass has to be redone or fails.
	Abort()
}

// Lane takes batches, and keeps nothing of one after Write returns.
type Lane = interface {
	Write(arrow.RecordBatch) error
	Close() error
}

// Result is the end of a run.
type Result struct {
	// Schema is the table's columns in their order, followed by the new ones
	// that loaded files need. It is nil if there are none at all.
	Schema *arrow.Schema
	// Sink holds exactly the rows of the files without an Err, with its lanes
	// closed. It is nil if nothing was written or skipped.
	Sink Sink
	// Outcomes has an element for each source.
	Outcomes []Outcome
	// Notes tell people of choices about columns, such as why one is text.
	Notes []string
}

// Outcome is what became of one source.
type Outcome struct {
	Rows        int64
	SkippedRows int64
	// End is the length of the file's text, after decompression and transcoding.
	End int64
	// FirstRecordLine is the line, from 1, on which records start. It is 0 unless the file stays valid when it is cut at a line end.
	FirstRecordLine int64
	// Err is a *Rejection if the content is at fault, else the reader's error.
	Err error
	// Notes tell people of choices about the file, such as skipped title lines.
	Notes []string
}

// SkippedRow is a record that was left out.
type SkippedRow struct {
	Line   int64
	Column string
	Reason string
	Raw    string
}
