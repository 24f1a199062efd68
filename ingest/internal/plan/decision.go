package plan

import "github.com/deltaload/deltaload/ingest/ledger"

// Location is a path in the ledger's form: a source root followed by a relative name.
type Location struct {
	Path      string
	NameStart int
}

// Name returns the part of the path below the source root.
func (l Location) Name() string { return l.Path[l.NameStart:] }

// Root returns the source root, with a trailing slash.
func (l Location) Root() string { return l.Path[:l.NameStart] }

// File describes a source file whose revision the ledger does not have.
type File struct {
	Location
	ModTime int64
	FileID  uint64
	// LinkTarget is the resolved path if the file is reached through a symbolic link.
	LinkTarget string
	// ArchivedName is the name that the file had before cleanup, if it lies in a copy of an archive.
	ArchivedName string
	// WasAmbiguous is set if this revision has been rejected as a possible copy of another path.
	WasAmbiguous bool
	// MayBeDeferred is set while the file can wait for a move that may be under way.
	MayBeDeferred bool
}

// Relation says how the content of a file relates to that of a generation.
type Relation uint8

// The relations.
const (
	Unrelated     Relation = iota
	Equal                  // the same bytes
	Extends                // the generation's bytes, followed by more
	EqualsEarlier          // the bytes of an earlier load within the generation
	Truncated              // shorter, and matches every stored prefix hash that fits in it
	Incomplete             // ends within a line before the end of the first record, so that no stored hash fits in it
	Unproven               // has the length of a compressed file whose content hash was not stored
)

// isShorter reports whether the file appears to be the start of the generation.
func (r Relation) isShorter() bool { return r == Truncated || r == EqualsEarlier }

// Presence says what has become of a generation's content at its path.
type Presence uint8

// The values of Presence.
const (
	Present   Presence = iota // the path holds it, or cannot be reached
	Appended                  // the path holds it, followed by more
	Lost                      // removed, replaced or truncated other than by cleanup
	CleanedUp                 // archived or deleted by cleanup
	Moved                     // found at another path, whose generation now represents it
)

// Generation is a series of loads in which each content extends the one before, as last seen at Location.
type Generation struct {
	Location
	// LoadPath is the path under which its last records were loaded.
	LoadPath string
	ModTime  int64
	FileID   uint64
	Size     int64
	Hash     ledger.Hash
	Relation Relation
	Presence Presence
	// IsLatest is set if no later generation at its path counts.
	IsLatest   bool
	HasRecords bool
	// HasRowsInTable is set if one of its loads is neither rolled back nor unloaded, and wrote rows.
	HasRowsInTable bool
	// IsUnloaded is set if its last load was unloaded, so that content which extends it loads whole.
	IsUnloaded bool
	// IsResent is set if its content came again after its file had left the path. That may be a new delivery, so it proves nothing.
	IsResent bool
	// Lineage is equal for generations that descend from the same first load, as a file and its copies do. 0 is unknown.
	Lineage int
	// WasRotated is set if it has moved away to a rotated form of its name.
	WasRotated bool
	// IsInLiveLog is set if its name and the file's are rotated forms of one name, and the file with that name starts with its content.
	IsInLiveLog bool
}

// Semantics says what a file's content means to the table.
type Semantics uint8

// The values of Semantics.
const (
	Records        Semantics = iota // each record counts once
	OrderedChanges                  // changes that apply in load order, so older content applies again
	Correctable                     // other content replaces the rows of the same path
	State                           // the whole content replaces what was there
)

// DuplicatePolicy says what to do with content that may have been loaded already.
type DuplicatePolicy uint8

// The values of DuplicatePolicy.
const (
	RejectAmbiguous DuplicatePolicy = iota
	LoadDuplicates
	SkipDuplicates
)

// Policy holds the options that bear on a decision.
type Policy struct {
	Semantics  Semantics
	Duplicates DuplicatePolicy
	// ReplacesAllRows is set if a State is the whole table's, so that a load with rows in the table is the current one.
	ReplacesAllRows bool
	// IsIdempotent is set if records that load a second time replace their earlier rows.
	IsIdempotent bool
	// SkipChanged skips other content under a loaded path.
	SkipChanged bool
}

// Action is what happens to a file.
type Action uint8

// The actions.
const (
	Load   Action = iota // all records load
	Resume               // the records beyond the matching generation load
	Skip
	Defer  // a move may be under way
	Reject // the file is ambiguous
)

// NoMatch is the Match of a Decision that refers to no generation.
const NoMatch = -1

// Decision is the result of Decide.
type Decision struct {
	Action Action
	Reason ledger.Reason
	// Match is the index of the generation that decided, or NoMatch.
	Match int
}
