package ingest

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Outcome is what a run did about a file.
type Outcome string

// The outcomes of a file.
const (
	Loaded   Outcome = "loaded"
	Skipped  Outcome = "skipped"  // the ledger has it
	Rejected Outcome = "rejected" // its content does not parse or fit
	Waiting  Outcome = "waiting"  // it may be unfinished
	Failed   Outcome = "failed"   // it could not be read
	Missing  Outcome = "missing"  // a replay cannot find the bytes that were loaded
)

// FileResult explains one file.
type FileResult struct {
	Name        string
	Size        int64
	ModTime     time.Time
	Outcome     Outcome
	Rows        int64
	SkippedRows int64
	// Reason explains every outcome but Loaded.
	Reason string
	// Notes tell of choices made in reading the file.
	Notes []string
	// retryAt is when a waiting file may be ready. It is zero if only an event can tell.
	retryAt time.Time
	// busy is set if the file waits for its writer to close it.
	busy bool
	// holdsOrder is set if the files after this one have to wait for it.
	holdsOrder bool
	orderKey   orderKey
	// isUnresolvedSkip is set if the file is skipped, but stays in the source until an operator decides about it.
	isUnresolvedSkip bool
}

// NeedsAttention reports whether the file is neither in the table nor meant to stay out.
func (r FileResult) NeedsAttention() bool {
	return r.Outcome != Loaded && r.Outcome != Skipped || r.isUnresolvedSkip
}

// Report sums up a run.
type Report struct {
	// Version is the table's afterwards, or nil if there is no table.
	Version *int64
	// Schema is the table's afterwards, or in a dry run what it would be.
	Schema *arrow.Schema

	FilesLoaded, FilesSkipped int
	RowsLoaded, RowsRejected  int64
	// FilesCleared counts the loaded files that were archived or deleted.
	FilesCleared int
	BytesLoaded  int64
	// Attention holds the files that are rejected, waiting, failed or missing, and the skipped ones that cleanup has to leave.
	Attention []FileResult
	// RolledBack counts the loads that a replay would bring back.
	RolledBack int
	// Replaced is set in a dry run: the rows that an overwrite or replace-partitions would remove, by partition.
	Replaced []PartitionRows
}

// Count returns how many of the files that need attention have an outcome.
func (r *Report) Count(outcome Outcome) (count int) {
	for _, file := range r.Attention {
		if file.Outcome == outcome {
			count++
		}
	}
	return count
}

func (r *Report) add(file FileResult) {
	switch file.Outcome {
	case Loaded:
		r.FilesLoaded++
		r.RowsLoaded += file.Rows
		r.RowsRejected += file.SkippedRows
		r.BytesLoaded += file.Size
	case Skipped:
		r.FilesSkipped++
	}
	if file.NeedsAttention() {
		r.Attention = append(r.Attention, file)
	}
}

// CommitResult describes one commit of a load.
type CommitResult struct {
	Version int64
	Files   int
	Rows    int64
	Bytes   int64
	// Took is the time from the first attempt to the commit.
	Took time.Duration
}

// Hooks let a caller follow a run. Each is optional, and is called on the goroutine that runs the loader.
type Hooks struct {
	// File hears of each file that is loaded or newly skipped, and of each
	// change in a file that needs attention.
	File   func(FileResult)
	Commit func(CommitResult)
	// Conflict hears that another writer took the version of a commit.
	Conflict func()
	// Note hears of things that people should know, and that are about no one file.
	Note func(string)
	// Pass hears the end of each round of Watch. The report's Attention is the
	// whole zone's. After an error, the loader tries again by itself.
	Pass func(*Report, error)
}

func (h Hooks) orSilent() Hooks {
	if h.File == nil {
		h.File = func(FileResult) {}
	}
	if h.Commit == nil {
		h.Commit = func(CommitResult) {}
	}
	if h.Conflict == nil {
		h.Conflict = func() {}
	}
	if h.Note == nil {
		h.Note = func(string) {}
	}
	if h.Pass == nil {
		h.Pass = func(*Report, error) {}
	}
	return h
}
