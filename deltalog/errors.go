package deltalog

import (
	"errors"
	"fmt"
)

var (
	// ErrNoTable means that the location was reached and holds no Delta log.
	ErrNoTable = errors.New("no Delta table")
	// ErrConflict means that a commit was certainly not made, because the log
	// has moved on. Update the snapshot and decide again.
	ErrConflict = errors.New("another writer changed the table first")
	// ErrAppendOnly means that a commit would take rows out of an append-only table.
	ErrAppendOnly = errors.New("rows cannot be removed while the table property " + propAppendOnly + " is true")
)

// UnknownOutcomeError means that a commit may or may not be in the log, now or
// later. Nothing that it names may be deleted.
type UnknownOutcomeError struct {
	Version int64
	Err     error
}

func (e *UnknownOutcomeError) Error() string {
	return fmt.Sprintf("cannot tell whether version %d was committed: %v", e.Version, e.Err)
}

func (e *UnknownOutcomeError) Unwrap() error { return e.Err }

// CorruptLogError means that a file of the log is unusable or missing.
type CorruptLogError struct {
	Name string // relative to the table
	Err  error
}

func (e *CorruptLogError) Error() string {
	return fmt.Sprintf("the table's log is damaged: %s: %v", e.Name, e.Err)
}

func (e *CorruptLogError) Unwrap() error { return e.Err }

// VersionError means that the log cannot give the table as of a version.
type VersionError struct {
	Version, Earliest, Latest int64
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("version %d is not available; the log holds versions %d to %d", e.Version, e.Earliest, e.Latest)
}

// UnsupportedError names a table feature that stops a read or a write.
type UnsupportedError struct {
	Feature string
	Writing bool
}

func (e *UnsupportedError) Error() string {
	verb := "read"
	if e.Writing {
		verb = "write to"
	}
	return fmt.Sprintf("cannot %s this table: it uses the Delta feature %s, which is not supported", verb, e.Feature)
}

// RestoreTargetError means that the log no longer shows which version a RESTORE, or a CLONE of a backup, went back to.
type RestoreTargetError struct {
	Version int64 // of the RESTORE or CLONE
}

func (e *RestoreTargetError) Error() string {
	return fmt.Sprintf("version %d is a RESTORE or CLONE, but the version that it went back to is no longer in the log", e.Version)
}

// MissingFileError means that a restore needs a file that has gone.
type MissingFileError struct {
	Version int64
	Path    string
}

func (e *MissingFileError) Error() string {
	return fmt.Sprintf("cannot restore version %d: its file %q is gone, probably vacuumed; choose a later version", e.Version, e.Path)
}
