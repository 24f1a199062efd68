package ledger

import (
	"encoding/binary"
	"errors"
	"strings"
)

// The flags of an entry in format 2. Those from hasFileID on announce optional fields, which follow in this order.
const (
	isFormat1 = 1 << iota
	isCleanedUp
	hasFileID
	hasContentHash
	hasSearchKey
	hasOrdinal
	hasSourceTable
)

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func (e *Entry) appendTo(b []byte) []byte {
	var flags int64
	for bit, isSet := range [...]bool{
		e.IsFormat1, e.IsCleanedUp, e.FileID != 0, e.Content.Size != e.Size || e.Content.Hash != e.Hash,
		e.Content.SearchKey != 0, e.Ordinal != 0, e.SourceTableID != "",
	} {
		if isSet {
			flags |= 1 << bit
		}
	}
	b = appendText(appendText(appendText(b, e.Path), e.SameAs), e.Detail)
	for _, number := range [...]int64{
		int64(e.NameStart), int64(e.Kind), e.Size, e.ModTime, int64(e.Revision), e.From, e.End,
		e.Rows, e.SkippedRows, e.Marker, e.Marker - e.First, int64(e.Conditions),
	} {
		b = binary.AppendUvarint(b, uint64(number))
	}
	b = append(b, e.Hash[:]...)
	for _, number := range [...]int64{int64(e.Reason), e.RowsRead - e.Rows - e.SkippedRows, flags} {
		b = binary.AppendUvarint(b, uint64(number))
	}
	if flags&hasFileID != 0 {
		b = binary.AppendUvarint(b, e.FileID)
	}
	if flags&hasContentHash != 0 {
		b = append(binary.AppendUvarint(b, uint64(e.Content.Size)), e.Content.Hash[:]...)
	}
	if flags&hasSearchKey != 0 {
		b = appendText(binary.AppendUvarint(b, uint64(e.Content.SearchKey)), e.Content.PrefixHashes)
	}
	if flags&hasOrdinal != 0 {
		b = binary.AppendUvarint(b, uint64(e.Ordinal))
	}
	if flags&hasSourceTable != 0 {
		b = binary.AppendUvarint(appendText(b, e.SourceTableID), uint64(e.SourceVersion))
	}
	return b
}

var (
	errMalformed = errors.New("its content is malformed")
	errChecksum  = errors.New("its checksum does not match")
	errMissing   = errors.New("it is missing")
)

// cursor reads the binary layout. Past the end it gives zeros and sets failed.
type cursor struct {
	data   []byte
	text   string // a copy of data that decoded strings share
	at     int
	failed bool
}

func newCursor(data []byte) *cursor { return &cursor{data: data, text: string(data)} }

func (c *cursor) more() bool { return !c.failed && c.at < len(c.data) }

func (c *cursor) number() int64 {
	value, size := binary.Uvarint(c.data[c.at:])
	if size <= 0 {
		c.failed = true
		return 0
	}
	c.at += size
	return int64(value)
}

func (c *cursor) take(size int64) string {
	if size < 0 || size > int64(len(c.data)-c.at) {
		c.failed = true
		return ""
	}
	c.at += int(size)
	return c.text[c.at-int(size) : c.at]
}

func (c *cursor) string() string { return c.take(c.number()) }

func (c *cursor) readHash(hash *Hash) { copy(hash[:], c.take(int64(len(hash)))) }

// readEntry decodes the next entry of a block in the given format into e, which must be zero.
func (c *cursor) readEntry(e *Entry, format int) {
	e.Path, e.SameAs, e.Detail = c.string(), c.string(), c.string()
	e.NameStart, e.Kind = int(c.number()), Kind(c.number())
	e.Size, e.ModTime, e.Revision = c.number(), c.number(), uint64(c.number())
	e.From, e.End, e.Rows, e.SkippedRows = c.number(), c.number(), c.number(), c.number()
	e.Marker = c.number()
	e.First, e.Conditions = e.Marker-c.number(), uint64(c.number())
	c.readHash(&e.Hash)
	e.RowsRead, e.Content.Size, e.Content.Hash = e.Rows+e.SkippedRows, e.Size, e.Hash
	if e.NameStart < 0 || e.NameStart > len(e.Path) {
		c.failed = true
		return
	}
	if format == 1 {
		e.IsFormat1, e.Reason, e.Content.SearchKey = true, deriveFormat1Reason(e), e.Hash.Key()
		return
	}
	e.Reason = Reason(c.number())
	e.RowsRead += c.number()
	flags := c.number()
	e.IsFormat1, e.IsCleanedUp = flags&isFormat1 != 0, flags&isCleanedUp != 0
	if flags&hasFileID != 0 {
		e.FileID = uint64(c.number())
	}
	if flags&hasContentHash != 0 {
		e.Content.Size = c.number()
		c.readHash(&e.Content.Hash)
	}
	if flags&hasSearchKey != 0 {
		e.Content.SearchKey, e.Content.PrefixHashes = Key(c.number()), c.string()
	}
	if flags&hasOrdinal != 0 {
		e.Ordinal = c.number()
	}
	if flags&hasSourceTable != 0 {
		e.SourceTableID, e.SourceVersion = c.string(), c.number()
	}
}

// format1Reasons maps the start of a Detail, which is all that format 1 stores of a reason, to that reason.
var format1Reasons = []struct {
	kind   Kind
	prefix string
	reason Reason
}{
	{Unloaded, "replaced by an overwrite", ReasonOverwritten},
	{Unloaded, "replaced by a corrected file", ReasonCorrected},
	{Unloaded, "superseded by a forced load", ReasonSuperseded},
	{Unloaded, "", ReasonRequested},
	{Skipped, "was moved from ", ReasonMoved},
	{Skipped, "has the same bytes as ", ReasonDuplicate},
	{Skipped, "was loaded through the link ", ReasonLinkTarget},
	{Skipped, "has changed since it was loaded", ReasonChanged},
}

func deriveFormat1Reason(e *Entry) Reason {
	for _, candidate := range format1Reasons {
		if e.Kind == candidate.kind && strings.HasPrefix(e.Detail, candidate.prefix) {
			return candidate.reason
		}
	}
	switch {
	case e.Kind == Skipped && e.SameAs == "":
		return ReasonUnchanged
	case e.Kind == Rejected || e.SameAs == "":
		return ReasonNone
	case strings.HasSuffix(e.SameAs, "/"+e.Name()) && !strings.HasPrefix(e.SameAs, e.Root()):
		return ReasonSameFile // the same name under another source root
	}
	return ReasonDuplicate
}
