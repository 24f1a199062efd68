package ledger

import (
	"cmp"
	"strings"
)

// Kind says what an entry records. The numbers are stored.
type Kind uint8

// The kinds of entry.
const (
	Loaded      Kind = 1 // the rows of a byte range are in the table
	Rejected    Kind = 2 // the file was rejected; Detail is the message
	Skipped     Kind = 3 // this revision needs no load, because of its content
	Unloaded    Kind = 4 // the load with this ID was deleted, replaced or dismissed
	commitKind  Kind = 5 // no file: Detail holds a Commit
	Moved       Kind = 6 // the content of the entry with this ID was found at the path SameAs
	CleanedUp   Kind = 7 // the file of the entry with this ID is about to be archived or deleted
	rootKind    Kind = 8 // no file: the path names a source root
	archiveKind Kind = 9 // no file: the path names an archive
)

// Reason says why an entry was made. The numbers are stored.
type Reason uint8

// The reasons of an entry. A Loaded entry with SameAs has the reason for which its first records were not loaded.
const (
	ReasonNone        Reason = 0
	ReasonUnchanged   Reason = 1  // it has the content of an earlier load of its path
	ReasonMoved       Reason = 2  // it is the file that has left SameAs
	ReasonSameFile    Reason = 3  // it is the file that is also at SameAs
	ReasonDuplicate   Reason = 4  // it is another file with the content of SameAs
	ReasonLinkTarget  Reason = 5  // it was loaded through the symbolic link SameAs
	ReasonChanged     Reason = 6  // it has other content than the earlier loads of its path
	ReasonResent      Reason = 7  // it has the content of a file that was cleaned up or moved away
	ReasonTruncated   Reason = 8  // it appears to be the start of a loaded file
	ReasonAmbiguous   Reason = 9  // it may be the file at SameAs, or another with the same records
	ReasonAdopted     Reason = 10 // another loader wrote its rows
	ReasonOverwritten Reason = 11 // an overwrite replaced its rows
	ReasonCorrected   Reason = 12 // a corrected file replaced its rows
	ReasonSuperseded  Reason = 13 // a forced load repeated it
	ReasonRequested   Reason = 14 // an operator unloaded it
	ReasonForced      Reason = 15 // it was loaded whatever the ledger had
)

// Hash is an XXH3-128.
type Hash [16]byte

// Content identifies the decompressed bytes of a file.
type Content struct {
	Size int64
	Hash Hash
	// SearchKey is the key of a prefix of the content, under which the index lists the entry, so that
	// longer content that starts with it can find it. It is 0 for content without records.
	SearchKey Key
	// PrefixHashes holds the encoded hashes by which a truncated copy is recognized.
	PrefixHashes string
}

// Entry is one immutable fact about a file.
type Entry struct {
	// Path is the source root's location, a slash and the name. Keyed this way, a file
	// is the same whichever of its parent directories is given as the source.
	Path      string
	NameStart int
	Kind      Kind
	Reason    Reason
	// IsCleanedUp is set if the file was due to be archived or deleted right after the commit.
	IsCleanedUp bool
	// IsFormat1 is set if the entry was first stored in format 1, where Content describes the stored bytes even if they are compressed.
	IsFormat1 bool

	Size     int64
	ModTime  int64 // Unix nanoseconds
	Revision uint64
	FileID   uint64
	Hash     Hash // of the Size stored bytes
	Content  Content

	// From and End bound the loaded part of the file's decoded text.
	From, End int64
	// RowsRead counts the records in that part, Rows those that were written, and SkippedRows the bad ones.
	RowsRead, Rows, SkippedRows int64

	// Marker names the commit that made the entry.
	Marker int64
	// First is the marker of the entry that this one replays, unloads or annotates, else its own.
	First int64
	// Ordinal tells apart the loads of one path in one commit, in ascending order of age.
	Ordinal int64

	// SameAs is the other path that Kind and Reason refer to.
	SameAs string
	Detail string
	// Conditions digests the options and schema under which a file was rejected.
	Conditions uint64

	// SourceTableID and SourceVersion identify the input if Path is a Delta table.
	SourceTableID string
	SourceVersion int64
}

// ID identifies a load or a skip among the entries of one path.
type ID struct{ First, Ordinal int64 }

// ID returns the ID of the load or skip that the entry records or refers to.
func (e *Entry) ID() ID { return ID{e.First, e.Ordinal} }

// Name is the file's name within its source root.
func (e *Entry) Name() string { return e.Path[e.NameStart:] }

// Root is the location of the file's source root, with a trailing slash.
func (e *Entry) Root() string { return e.Path[:e.NameStart] }

// Version is the table version that made the entry.
func (e *Entry) Version() int64 { return versionOf(e.Marker) }

// IsAnnotation reports whether the entry only adds a fact to an earlier one, and describes no revision of the file.
func (e *Entry) IsAnnotation() bool { return e.Kind == Moved || e.Kind == CleanedUp }

// Annotate returns an entry of kind Moved or CleanedUp that refers to e.
func (e *Entry) Annotate(kind Kind, sameAs string) Entry {
	return Entry{Path: e.Path, NameStart: e.NameStart, Kind: kind, First: e.First, Ordinal: e.Ordinal, SameAs: sameAs}
}

func compareEntries(a, b Entry) int {
	return cmp.Or(strings.Compare(a.Path, b.Path), compareInTime(a, b))
}

func compareInTime(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Marker, b.Marker), cmp.Compare(a.First, b.First), cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(a.Kind, b.Kind))
}
